"""The options that a refusal proposes, from what the first rows hold."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, pairwise, product

from rankagg.errors import option
from rankagg.reading import fields
from rankagg.reading.fields import is_ranking
from rankagg.reading.header import ITEM, SIDES, TIES, Header
from rankagg.reading.options import to_paste

_CODES = "1,-1 1,2 1,0 w,l win,loss win,lose won,lost true,false yes,no l,r h,a"
"""Likely codes for the first item's win and the second's, where the alphabet would mislead."""


def for_ratings(header: Header) -> str:
    """How to read a table of numbers. A column of items, or a first one of voters, tells which way round it is."""
    texts = list(filter(header.filled, header.besides(header.numbers)))
    ways = ["rows", "columns"]
    if header.matching(f"{ITEM}s?(name)?"):
        ways = ["rows"]
    elif all(k in header.labels and header.keys[k] not in ("", "name") for k in texts[:1]):
        ways = ["columns"]
    either = " or ".join(f"{option('ratings', way)} for an item in each {way[:-1]}" for way in ways)
    return f"for ratings or scores say {either}, with {option('lower_is_better', True)} if 1 is best"


def for_outcomes(said: Sequence[str], header: Header, first: int, known: Sequence[str] = ()) -> tuple[str, str]:
    """The likely `outcomes` of a column in which these are `said`, and what that takes them to mean.

    The codes for the two sides' wins may be `known`.
    """
    codes = {field.casefold().removeprefix("+"): field for field, _ in Counter(said).most_common() if field}
    won = f"means that the item in {header.shown([first])} won"
    if len(codes) > 4 and all(map(fields.is_number, codes)):
        low, *_, high = sorted(map(fields.number, codes))
        return f"{high:g}..{low:g}", f"if {high:g} {won}, and less is a share of a win"
    likely = [[*map(str.casefold, known)]] if known else [*(pair.split(",") for pair in _CODES.split()), *SIDES]
    recurring = sorted({*list(codes)[:3]} - {"tie", "draw"})[:2] if len(codes) < max(len(said), 3) else []
    sides = next((pair for pair in likely if set(pair) <= set(codes)), recurring)
    if len(sides) < 2 or len(codes) > 4:
        return "FIRST,SECOND,TIE", "for labels of your own"
    # Only the commonest of the rest is taken for a tie. A rarer one, such as `error`, then gets a refusal of its own.
    labels = [codes[code] for code in (*sides, *(code for code in codes if code not in sides))][:3]
    tie = "".join(f", {fields.shown(label)} a tie" for label in labels[2:])
    return ",".join(labels), f"if {fields.shown(labels[0])} {won}, {fields.shown(labels[1])} that it lost{tie}"


def _item_columns(header: Header, columns: list[int]) -> list[int]:
    """The two of the `columns` that draw most on the same names, and hardly ever agree in a row."""
    values = {k: header.column(k) for k in columns[:100]}  # caps the work

    def shared(pair: tuple[int, int]) -> int:
        a, b = (values[k] for k in pair)
        return len(set(a) & set(b) - {""}) if 10 * sum(x == y for x, y in zip(a, b)) <= len(a) else 0

    best = max(combinations(values, 2), key=shared, default=None)
    return list(best) if best and shared(best) else []


def for_pairs(header: Header, items: list[int], given: str = "") -> list[str]:
    """The likeliest ways to name the result of these `items`, which the user may have `given` in other words."""

    def say(**result: str) -> str:
        return "say " + to_paste(items=given or header.joined(items), **result)

    others = list(filter(header.filled, header.besides(items, header.labels)))
    for k, sides in product(header.besides(items), SIDES):
        has_sides = sides[0].isalpha() and set(sides) <= set(map(str.casefold, header.column(k)))
        if has_sides and not header.share_names(k, items):
            labels, meaning = for_outcomes(header.filled(k), header, items[0])
            return [f"{meaning}, {say(winner=header.names[k], outcomes=labels)}"]
    numbers = [k for k in others if k in header.numbers and k not in header.matching(TIES)]
    ways = [
        f"if the higher of {header.shown(pair)} wins, {say(scores=header.joined(pair))}, "
        f"and if they count wins, {say(wins=header.joined(pair))}"
        for pair in pairwise(numbers)
        if header.share_names(pair[0], pair) or len(numbers) == 2
    ]
    for k in reversed(others):
        if header.names_one_of(k, items) or header.mostly(k, re.compile(r"\d+ ?[-–:] ?\d+").fullmatch):
            return [f"if {header.shown([k])} says who won, {say(winner=header.names[k])}"]
        if 1 < len(set(header.filled(k))) < min(5, len(header.sample)) and not header.share_names(k, items):
            labels, meaning = for_outcomes(header.filled(k), header, items[0])
            ways.append(f"{meaning}, {say(winner=header.names[k], outcomes=labels)}")
    return ways[:2] or [f"if the item in {header.shown([k])} always won, {say(winner=header.names[k])}" for k in items]


def propose(header: Header) -> list[str]:
    """The options that the values suggest for a table in no known layout, if it has a header at all."""
    numbers = header.numbers
    if header.is_data or any(fields.is_number(header.names[k]) for k in numbers):
        return []
    texts = header.besides(numbers)
    if items := _item_columns(header, texts):
        whole = sorted(set(header.column(items[0])))
        if len(whole) > 2 and all(sorted(header.column(k)) == whole for k in texts if k not in header.labels):
            return ["if each column is a ranking, swap the rows and the columns", *for_pairs(header, items)[:1]]
        places = [k for k in texts if k in items or header.share_names(k, items)]
        if len(places) > 2 and not any(header.names_one_of(k, set(places) - {k}) for k in places):
            return [f"if each row lists items, best first, say {to_paste(rankings=True, items=header.joined(places))}"]
        return for_pairs(header, items)
    if len(numbers) < 2:
        return []
    if is_ranking(header.values(numbers)).all():
        return [f"if each row gives the places of the columns, say {option('rankings', True)}", for_ratings(header)]
    may_be_items = len(numbers) < 5 and not header.matching(ITEM)  # or else they are likelier ratings
    items = _item_columns(header, numbers) if may_be_items else []
    return [*(for_pairs(header, items) if items else []), for_ratings(header)]
