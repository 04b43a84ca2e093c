"""One ranking a row, as the items best first: under `rank 1, rank 2, ...`, in one cell, or with no telling header."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Floats
from rankagg.reading import cells
from rankagg.reading.rankings import words
from rankagg.reading.rankings.in_cell import check_names, listed_ranking
from rankagg.reading.rankings.orders import tied_groups
from rankagg.reading.rankings.sample import Found, Sample, distinct_rows
from rankagg.reading.rankings.words import LAYOUTS
from rankagg.reading.rows import BLANK, Rows
from rankagg.wording import listed

_NO_ITEM = {"", "-", "–", "—", "n/a", "undervote", "skipped"}
_APART = f"this shares no item with the other rows; delete it, or {LAYOUTS}"


def _found(rows: Rows, columns: Sequence[int], weights: Floats, *, is_list: bool = False) -> Found:
    """The items are one a cell, or all in one cell if that is a chain or `is_list`."""
    rows.check_names(columns, None)
    starts, counts = distinct_rows(rows, columns, weights)
    where = [partial(rows.place, r) for r in starts.tolist()]
    rankings = []
    for codes, place in zip(rows.cells(columns).T[starts].tolist(), where):
        filled = [rows.values[code] for code in codes if rows.values[code].casefold() not in _NO_ITEM]
        if len(filled) == 1 and (is_list or words.is_list(filled[0]) or " = " in filled[0]):
            rankings.append(listed_ranking(filled[0], place))
        else:
            rankings.append(tied_groups(filled, place))
    check_names(rankings, where)
    return Found(rows, starts, rankings, counts, "best first")


def _check_unused(sample: Sample, columns: list[int]) -> None:
    """Refuse if another column shows that the `columns` are not the items in order."""
    top = sample.top
    for k in sample.others:
        if k in columns or not sample.body:
            continue
        said = [(row.get(k, ""), [row.get(own, "") for own in columns]) for row in sample.body]
        if all(cell and cell in items for cell, items in said) and any(cell != items[0] for cell, items in said):
            raise InputError(
                f"{top.source}: {top.names[k]!r} always names one of its row's items, so they may not be in order; "
                f"if it is the winner of two, say {option('items', 'A,B')} and {option('winner', top.names[k])}, "
                "and if the rows are rankings, delete it"
            )
        if all(cell.startswith("[") and re.fullmatch(r"[][()\d., ]+", items[0]) for cell, items in said):
            raise InputError(
                f"{top.source}: the numbers in {top.names[columns[0]]!r} may be places or indices for the list in "
                f"{top.names[k]!r}; list the names themselves, best first, or delete {top.names[k]!r}"
            )


def read_numbered(sample: Sample) -> Found | None:
    """Items under `rank 1, rank 2, ...`, in any order of the columns."""
    top = sample.top
    medals = set(top.among(words.MEDALS))
    if sample.is_wide and medals == set(sample.placed):
        raise InputError(f"{sample.header_place}: {words.EITHER_WAY}")
    are_metals = sample.is_wide and medals and medals < set(sample.placed)
    numbered = words.numbered(top)
    if are_metals or not numbered:
        return None
    columns = [k for _, k in numbered]
    places = [place for place, _ in numbered]
    counted = [place for place in places if place < words.MIDDLE]
    if len(set(places)) < len(places) or counted not in ([*range(len(counted))], [*range(1, len(counted) + 1)]):
        names = listed(repr(top.names[k]) for k in columns)
        raise InputError(f"{sample.header_place}: the columns {names} repeat or skip a place; number them from 1")
    _check_unused(sample, columns)
    rows, weights = sample.read(columns)
    return _found(rows, columns, weights)


def read_lists(sample: Sample) -> Found | None:
    """A whole ranking in each cell of one column."""
    columns = sample.top.among(words.LISTS) or [k for k in sample.others if sample.mostly(k, words.is_list)]
    if len(columns) != 1:
        return None
    _check_unused(sample, columns)
    if columns[0] == len(sample.top.names) - 1:  # a list that is not quoted runs on into further cells
        columns = list(range(columns[0], sample.table.width()))
    rows, weights = sample.read(columns)
    return _found(rows, columns, weights, is_list=True)


def _names_in(cell: str) -> list[str]:
    """The names in a cell that may be, open or close a group of tied items."""
    if "{" in cell or "}" in cell:
        return [name.strip() for name in cell.strip("{}").split(",")]
    return [] if cell.casefold() in _NO_ITEM else [cell]


def _check_items(rows: Rows, columns: Sequence[int], header: bool | None) -> None:
    """Without a header that names places, a column of voters or counts could pass for items.

    Items show themselves by standing in several columns. Only one that is always in the same place does not.
    `header` is what the user said of the first row.
    """
    source = rows.table.source
    codes = rows.cells(columns)
    in_column = [{rows.values[code] for code in column.tolist()} - {""} for column in codes]
    names = [{name for cell in column for name in _names_in(cell)} for column in in_column]
    uses = Counter(name for column in names for name in column)
    numbers = set(filter(cells.is_number, uses))
    if any(map(words.is_list, uses)):
        rows.refuse(np.count_nonzero(codes, axis=0) > 1, None, f"a whole ranking stands beside other cells; {LAYOUTS}")
        text = " ".join(filter(words.is_list, uses))
        is_prose = rows.map(codes.max(0), lambda cell: not re.search("[>=[]", cell) and cell not in text)
        rows.refuse(is_prose, None, _APART)
        return
    if rows.table.separator == b" " and header is None and len(columns) == 3 and 3 < len(uses) == len(numbers):
        remedy = f"add the header 'winner loser weight', or say {option('header', False)} for rankings"
        raise InputError(f"{source}: the rows may be weighted edges or rankings; {remedy}")
    # Under names that we do not know, even a column that never changes may be anything.
    is_unknown = not header and len(words.stems(rows.header[k] for k in columns)) > 1
    if is_unknown and all(own == names[0] and len(own) == len(rows.row) > 1 for own in names):
        raise InputError(
            f"{source}: each of {listed(repr(rows.header[k]) for k in columns)} lists every item once, so the rankings "
            "may be the columns or the rows; give one ranking a row, under 'rank 1', 'rank 2', ... or as lists"
        )
    for k, own, own_cells in zip(columns, names, in_column):
        if own and all(uses[name] == 1 for name in own):
            is_counts = own <= numbers and len(numbers) < len(uses)
            if is_counts or is_unknown or len(own_cells) > 1:
                raise InputError(
                    f"{source}: column {k + 1} seems to hold {'counts' if is_counts else 'voters'} or remarks, "
                    f"not items, since it shares nothing with the others; {LAYOUTS}"
                )
    # A footer, or a line of prose, shares nothing with rankings that share items with each other.
    times = np.bincount(codes.ravel())
    times[BLANK] = 0
    is_apart = np.asarray((times[codes] <= 1).all(0))
    if len(is_apart) > 2 and not is_apart[:-1].any():
        rows.refuse(is_apart, None, _APART)


def read_unnamed(sample: Sample) -> Found:
    """Items with no header that says so. The cells must then show that every column holds items."""
    top = sample.top
    table = sample.table
    named = sample.others
    if len(words.stems(top.keys[k] for k in named)) == 1:  # such as x3, x2, x1
        named = sorted(named, key=lambda k: [int(number) for number in re.findall(r"\d{1,9}", top.names[k])])
    columns = [*named, *range(len(top.names), table.width())]
    if not columns:
        raise InputError(f"{table.source} has no column of items; {LAYOUTS}")
    rows, weights = sample.read(columns)
    _check_items(rows, columns, sample.chosen.header)
    if any(top.names) and not table.named:
        rows.notes.append(f"Took row {sample.start} as the header.")
    return _found(rows, columns, weights)
