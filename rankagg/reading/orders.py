"""Rankings as people write them, and the steps from those to comparisons."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Floats, Ints
from rankagg.reading import fields
from rankagg.reading.comparisons import Comparisons, Reading, from_tally
from rankagg.reading.options import Options
from rankagg.reading.records import Ballots, Order, decimals, rounded, tally
from rankagg.reading.rows import Rows
from rankagg.reading.structure import check_notes
from rankagg.wording import listed, plural

Groups = list[list[str]]
"""A ranking as groups of tied names, best first."""
Place = Callable[[], str]
"""Says where a ranking stands. It is called only for an error, since finding a line reads the file again."""

LAYOUTS = (
    "give the table a header: 'rank 1', 'rank 2', ... above items, the items' names above their places, "
    "'ranking' above lists, or 'voter', 'item', 'rank'; other columns may stay"
)
"""The remedy for a table that is in no layout of rankings."""
_BRACKETED = re.compile(r"\[(.*)\]|c?\(([^()]*|[\"'].*[\"'],?)\)")
"""A list as JSON or Python writes it, a tuple, or a vector of R."""
_MAPPING = re.compile(r"\{[^{:]*+(?:(?<=[\"']):|: ?[\d.]++ ?[,}])")
_NUMBERED = re.compile(r"(\d+)(?:[.:] |\) ?|\.(?=\D))(.+)")


def by_place(names: Sequence[Any], places: Floats) -> list[list[Any]]:
    """The ranking in which these `names` have these `places`, the lowest first. NaN is no place."""
    groups = defaultdict(list)
    for name, place in zip(names, places.tolist()):
        if place == place:
            groups[place].append(name)
    return [groups[place] for place in sorted(groups)]


def tied_groups(entries: Iterable[str], place: Place) -> Groups:
    """Entries such as `2`, `{1`, `4}` as groups of tied items."""
    groups: Groups = []
    inside = False
    for entry in entries:
        opens = entry.startswith("{")
        closes = entry.endswith("}") and (inside or opens)
        if opens and inside:
            raise InputError(f"{place()}: a brace opens inside another")
        if not inside:
            groups.append([])
        bare = entry.removeprefix("{").removesuffix("}" if closes else "")
        names = bare.split(",") if opens and closes else [bare]  # one quoted field may hold a whole group
        groups[-1] += [name.strip() for name in names]
        inside = (inside or opens) and not closes
    if inside:
        raise InputError(f"{place()}: a brace is not closed")
    return groups


def listed_ranking(field: str, place: Place) -> Groups:
    """`A > B = C`, a list in brackets, or names between separators, which may be numbered."""
    fault = f'{fields.shown(field)} is not a list of names; write A > B = C or ["A", "B", "C"], best first'
    if _MAPPING.search(field) or ("=" in field and "," in field and ">" not in field):
        raise InputError(f"{place()}: {fault}")
    if bracketed := _BRACKETED.fullmatch(field):
        inside = bracketed[1] or bracketed[2] or ""
        try:
            entries = ast.literal_eval(f"[{inside}]")
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if re.search("[\"']", field):
                raise InputError(f"{place()}: {fault}") from None
            return listed_ranking(inside.strip("[]()"), place)
        nested = [entry if isinstance(entry, list | tuple | set) else [entry] for entry in entries]
        if any(len({isinstance(name, str) for name in tied}) > 1 for tied in nested):  # such as ("A", 0.9)
            raise InputError(f"{place()}: {fault}")
        return [[fields.name(fields.text(name)) for name in tied] for tied in nested]
    if ">" in field or "=" in field:
        groups = [[name.strip() for name in tied.split("=")] for tied in re.split("(?<![-=])[-=]*+>+", field)]
    else:
        separator = next((sign for sign in ";|→" if sign in field), ",")
        groups = tied_groups(filter(None, map(str.strip, field.split(separator))), place)
    numbered = [found for tied in groups if (found := _NUMBERED.fullmatch(tied[0]))]
    if len(groups) < 2 or len(numbered) < len(groups):
        return groups
    if [found[1] for found in numbered] != [str(k + 1) for k in range(len(groups))]:
        raise InputError(f"{place()}: {fault}")
    return [[found[2], *tied[1:]] for found, tied in zip(numbered, groups)]


def as_order(groups: Groups, index: dict[str, int], place: Place) -> Order:
    """The `groups` of tied names as their numbers in `index`."""
    names = [name for tied in groups for name in tied]
    for unknown in (name for name in names if name not in index):
        found = f"{fields.shown(unknown)} is not one of the {len(index)} items" if unknown else "a place is empty"
        raise InputError(f"{place()}: {found}; correct the ranking")
    if len(set(names)) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise InputError(f"{place()}: {fields.shown(repeated)} is ranked twice; keep one")
    return tuple(tuple(sorted(index[name] for name in tied)) for tied in groups)


def from_orders(items: Sequence[str], ballots: Ballots, reading: Reading) -> Comparisons:
    """The comparisons in these `ballots`, of which some may be equal. The `reading` gets what the user must be told."""
    totals: dict[Order, float] = defaultdict(float)
    for order, count in zip(ballots.orders, ballots.counts.tolist()):
        if order and count:
            totals[order] += count
    places = decimals(ballots.counts)
    ballots = replace(ballots, orders=tuple(totals), counts=rounded(np.array(list(totals.values())), places))
    if not ballots.size:
        remedy = "" if reading.format == "PrefLib" else f"; {LAYOUTS}"
        raise InputError(f"{reading.source} holds no ranking of two items or more{remedy}")
    notes = list(reading.notes)
    if not ballots.complete:
        ignored = f"not compared ({option('unranked', 'last')} puts it below)"
        meaning = "below all that it ranks" if ballots.unranked == "last" else ignored
        notes.append(f"An item that a ranking leaves out counts as {meaning}.")
    ranked = {item for order in totals for tied in order for item in tied}
    if len(ranked) < len(items):
        notes.append(f"Nobody ranked {listed(name for k, name in enumerate(items) if k not in ranked)}.")
    summary = f"{plural(ballots.counts.sum(), 'ranking')} of {plural(len(items), 'item')}, {reading.summary}"
    pairs = tally(ballots.n, ballots.counted(), ballots.size, places)
    return from_tally(items, pairs, replace(reading, summary=summary, notes=tuple(notes)), ballots)


def _spellings(rows: Rows, rankings: dict[int, Groups], counts: np.ndarray, options: Options) -> dict[str, str]:
    """For each name in the `rankings`, which have these `counts`, the item that it stands for."""
    listings = [(k, name) for k, own in enumerate(rankings.values()) for tied in own for name in tied if name]
    if not listings:
        return {}
    names = sorted({name for _, name in listings})
    number = {name: k for k, name in enumerate(names)}
    ranking, items = np.array([(k, number[name]) for k, name in listings]).T
    row_of = np.array(list(rankings))[ranking]
    if options.weight is None:
        check_notes(rows, names, items, row_of)
    chosen = range(len(names)) if options.keep_case else rows.spellings(names, items, row_of, counts[ranking])
    return {name: names[k] for name, k in zip(names, chosen)}


def from_rows(
    rows: Rows, rankings: dict[int, Groups], copy_of: Ints, summary: str, options: Options, items: Sequence[str] = ()
) -> Comparisons:
    """Each of the `rows` is a ballot: a `copy_of` one of the `rankings`, which are listed by their first rows.

    The table may list the `items`.
    """
    counts = rows.counts()
    spelling = dict(zip(items, items)) or _spellings(rows, rankings, np.bincount(copy_of, counts), options)
    number = {item: k for k, item in enumerate(items or sorted(set(spelling.values())))}
    index = {name: number[item] for name, item in spelling.items()}
    orders = [as_order(groups, index, partial(rows.place, r)) for r, groups in rankings.items()]
    ballots = Ballots(len(number), tuple(orders[k] for k in copy_of.tolist()), counts, options.unranked)
    clusters = rows.clusters(rows.hashed, ballots, named=options.cluster is not None)
    rows.notes += [f"Column {rows.header.shown([k])} counts each ranking." for k in rows.weight]
    reading = rows.reading("rankings", summary, (rows.header.names.index(own.column) for own in clusters))
    return replace(from_orders(list(number), ballots, reading), clusters=clusters)
