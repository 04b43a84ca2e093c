"""One row for each item of each ranking: the voter, the item and its place."""

import re
from collections import Counter

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading import cells
from rankagg.reading.ballots import MAX_DENSE_ITEMS
from rankagg.reading.rankings import words
from rankagg.reading.rankings.places import by_place, check_start, is_first, read_places
from rankagg.reading.rankings.sample import Found, Sample, first_equal
from rankagg.reading.rows import Rows, distinct
from rankagg.reading.spellings import plain
from rankagg.wording import listed

_MOSTLY = 0.75
"""A column separates rankings if at least this share of its parts have a first place. Some may lack rows."""


def _columns(sample: Sample) -> list[int]:
    """Those of the item and of its place, and any that surely tell rankings apart. None, in another layout."""
    top = sample.top
    items, place, voters = ([k for k in columns if k not in sample.weight] for columns in words.long_columns(top))
    if not (items and place and sample.mostly(place[0], words.is_place)):
        return []
    if sample.is_wide and set(items) <= set(sample.placed):
        return []
    may_be_score = not words.ITEM.fullmatch(top.keys[items[0]]) and sample.mostly(items[0], cells.is_number)
    nouns = {re.sub("(name|id)$", "", top.keys[k]) for k in items}
    if may_be_score or len(nouns) > 1:
        either = " or ".join(repr(top.names[k]) for k in items)
        raise InputError(f"{top.source}: the items may be in {either}; call the column that is ranked 'item'")
    is_sure = len(voters) == 1 or all(words.VOTER.fullmatch(top.keys[k]) for k in voters)
    return [items[0], *place, *(voters if is_sure else [])]


def _separators(rows: Rows, voters: list[int], places: Floats) -> list[int]:
    """The unused columns that split what the `voters` take for one ranking, as years split races."""
    unused = [k for k in range(rows.table.index, len(rows.header)) if rows.header[k] and k not in rows.columns]
    if not unused:
        return []
    firsts = is_first(places)
    texts = rows.table.texts(unused)[rows.row]
    _, spelled = np.unique(list(map(plain, rows.values)), return_inverse=True)  # a slip must not hide a column

    def split(more: list[int]) -> Ints:
        """For each row, the number of its part: the rows that agree in the `voters` and in `more`."""
        keys = [*spelled[rows.cells(voters)], *(texts[str(k)].rank("dense").to_numpy() for k in more)]
        return np.unique(np.array([np.zeros(len(places)), *keys]), axis=1, return_inverse=True)[1].ravel()

    rankings = len(np.unique(split([])[firsts]))

    def separates(k: int) -> bool:
        has_first = np.bincount(split([k]), firsts) > 0
        is_row_id = len(has_first) == len(places)
        return bool(has_first.sum() > rankings and has_first.mean() >= _MOSTLY and not is_row_id)

    found = list(filter(separates, unused))
    if len(voters) + len(found) == 1 or (voters and not found):
        return found
    # The names did not say this, so the parts must bear it out: none has a place beyond its number of rows.
    parts = split(found)
    is_sound = (np.nan_to_num(places, posinf=0) <= np.bincount(parts)[parts]).all()
    if not is_sound or (not found and firsts.sum() > 1):
        either = listed(repr(rows.header[k]) for k in found or unused)
        raise InputError(
            f"{rows.table.source}: it is not clear which of {either} tell one ranking from another; "
            "call each column that does 'race', 'round' or 'voter', and delete the others"
        )
    return found


def _check_spelling(rows: Rows, voter: int, lacks_first: Bools) -> None:
    """A slip in a voter's name breaks a ranking in two, of which one `lacks_first` place."""
    spellings = Counter(plain(rows.values[code]) for code in distinct(rows[voter]))
    has_twin = rows.map(rows[voter], lambda cell: spellings[plain(cell)] > 1)
    rows.refuse(lacks_first & has_twin, voter, "{cell} has no first place, and another spelling; spell it in one way")


def read_long_form(sample: Sample) -> Found | None:
    columns = _columns(sample)
    if not columns:
        return None
    item, place, *voters = columns
    rows, weights = sample.read(columns)
    [places] = read_places(rows, [place], MAX_DENSE_ITEMS)
    if more := _separators(rows, voters, places):
        voters += more
        rows, weights = sample.read([item, place, *voters])
        [places] = read_places(rows, [place], MAX_DENSE_ITEMS)

    first = first_equal(rows, voters)
    starts, ranking = np.unique(first, return_inverse=True)
    rows.refuse(weights != weights[first], None, "the rows of one ranking must have one weight")
    rows.check_names([item], "item")
    rows.check_names(voters, "voter")
    check_start(rows.table.source, places, ranking)
    has_first = np.bincount(ranking, is_first(places)) > 0
    for voter in voters:
        _check_spelling(rows, voter, ~has_first[ranking])

    members = np.split(ranking.argsort(kind="stable"), np.bincount(ranking).cumsum()[:-1])
    rankings = [by_place([rows.values[code] for code in rows[item][own]], places[own]) for own in members]
    names = rows.header
    summary = f"as the {names[place]!r} of each {names[item]!r}" + "".join(f", for each {names[k]!r}" for k in voters)
    return Found(rows, starts, rankings, weights[starts], summary)
