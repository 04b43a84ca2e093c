"""Tables of rankings. Each layout is recognised by its header or its cells, and a table that fits none is refused."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading import cells, ranking_headers, strays
from rankagg.reading.ballots import Groups, Place, as_order, from_orders, tied_groups
from rankagg.reading.comparisons import COUNT_CAP, MAX_DENSE_ITEMS, Comparisons, Order, Reading, listed
from rankagg.reading.layouts import Header
from rankagg.reading.options import Choices
from rankagg.reading.ranking_cells import check_names, listed_ranking
from rankagg.reading.ranking_headers import LAYOUTS, NOT_FINISHED, NOT_RANKED
from rankagg.reading.records import MAX_DECIMALS, decimals
from rankagg.reading.rows import BLANK, Rows, distinct
from rankagg.reading.spellings import merge_case, plain
from rankagg.reading.tables import Table

_NO_ITEM = {"", "-", "–", "—", "n/a", "undervote", "skipped"}
_MOSTLY = 0.75
"""A column separates rankings if at least this share of its parts have a first place. Some may lack rows."""
Parse = Callable[[int, Place], Groups]
"""Gives the ranking that starts in a row."""


def _by_item(rows: Rows, columns: Sequence[int], *, is_list: bool) -> Parse:
    """Rows that name the items best first, one a cell, or all in one cell if that is a chain or `is_list`."""
    rows.check_names(columns, None)
    codes = rows.cells(columns).T

    def parse(r: int, place: Place) -> Groups:
        filled = [rows.values[code] for code in codes[r].tolist() if rows.values[code].casefold() not in _NO_ITEM]
        if len(filled) == 1 and (is_list or ranking_headers.is_list(filled[0]) or " = " in filled[0]):
            return listed_ranking(filled[0], place)
        return tied_groups(filled, place)

    return parse


def _places(rows: Rows, columns: Sequence[int], most: int) -> Floats:
    """The places in these `columns`, columns by rows: infinite for a runner who did not finish, and NaN for none."""

    def meaning(cell: str) -> float:
        if cell.casefold() in NOT_FINISHED:
            return np.inf
        if cell.casefold() in NOT_RANKED:
            return np.nan
        place = ranking_headers.place_in(cell)
        return -1 if place is None else place

    places = rows.map(rows.cells(columns), meaning, float)
    for k, own in zip(columns, places):
        rows.refuse(
            (own < 0) | (np.isfinite(own) & (own > most)),
            k,
            f"{{cell}} is not a place from 1 to {most}; "
            "if the cells are items, name the columns 'rank 1', 'rank 2', ...",
        )
    return places


def _check_start(source: str, places: Floats, ranking: Ints) -> None:
    """The `places`, each in that `ranking`, must count from 1, so that a 0 can only mean unranked."""
    has_places = np.bincount(ranking, places > 0) > 0
    zeros = np.bincount(ranking, places == 0)[has_places]
    if zeros.all() and 2 * (zeros == 1).sum() >= len(zeros) > 0:
        raise InputError(
            f"{source}: every ranking has a 0, which may be first place or no place; "
            "number the places from 1, and leave the cell of an unranked item empty"
        )
    if 2 * len(np.unique(ranking[(places >= 1) & (places < 2)])) < has_places.sum():
        raise InputError(f"{source}: most rankings have no first place, so the numbers seem to be ratings; {LAYOUTS}")


def _by_place(names: Sequence[str], places: Floats) -> Groups:
    groups = defaultdict(list)
    for name, place in zip(names, places.tolist()):
        if place > 0:
            groups[place].append(name)
    return [groups[place] for place in sorted(groups)]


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
    if any(map(ranking_headers.is_list, uses)):
        rows.refuse(np.count_nonzero(codes, axis=0) > 1, None, f"a whole ranking stands beside other cells; {LAYOUTS}")
        text = " ".join(filter(ranking_headers.is_list, uses))
        is_prose = rows.map(codes.max(0), lambda cell: not re.search("[>=[]", cell) and cell not in text)
        rows.refuse(is_prose, None, f"this shares no item with the other rows; delete it, or {LAYOUTS}")
        return
    if rows.table.separator == b" " and header is None and len(columns) == 3 and 3 < len(uses) == len(numbers):
        remedy = f"add the header 'winner loser weight', or say {option('header', False)} for rankings"
        raise InputError(f"{source}: the rows may be weighted edges or rankings; {remedy}")
    # Under names that we do not know, even a column that never changes may be anything.
    is_unknown = not header and len(ranking_headers.stems(rows.header[k] for k in columns)) > 1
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
        rows.refuse(is_apart, None, f"this shares no item with the other rows; delete it, or {LAYOUTS}")


def _separators(rows: Rows, columns: list[int]) -> list[int]:
    """The unused columns that split what the long form's `columns` take for one ranking, as years split races."""
    _, place, *voters = columns
    unused = [k for k in range(rows.table.index, len(rows.header)) if rows.header[k] and k not in rows.columns]
    if not unused:
        return []
    [places] = _places(rows, [place], MAX_DENSE_ITEMS)
    is_first = (places >= 1) & (places < 2)
    texts = rows.table.texts(unused)[rows.row]
    _, spelled = np.unique(list(map(plain, rows.values)), return_inverse=True)  # a slip must not hide a column

    def split(more: list[int]) -> Ints:
        keys = [*spelled[rows.cells(voters)], *(texts[str(k)].rank("dense").to_numpy() for k in more)]
        return np.unique(np.array([np.zeros(len(places)), *keys]), axis=1, return_inverse=True)[1].ravel()

    def separates(k: int) -> bool:
        parts = split([k])
        has_first = np.bincount(parts, is_first) > 0
        return bool(rankings < has_first.sum() and len(has_first) < len(parts) and has_first.mean() >= _MOSTLY)

    rankings = len(np.unique(split([])[is_first]))
    found = list(filter(separates, unused))
    parts = split(found)
    if len(voters) + len(found) == 1 or (voters and not found):
        return found
    # The names did not say this, so the parts must bear it out: none has a place beyond its number of rows.
    is_sound = (np.nan_to_num(places, posinf=0) <= np.bincount(parts)[parts]).all()
    if not is_sound or (not found and is_first.sum() > 1):
        either = listed(repr(rows.header[k]) for k in found or unused)
        raise InputError(
            f"{rows.table.source}: it is not clear which of {either} tell one ranking from another; "
            "call each column that does 'race', 'round' or 'voter', and delete the others"
        )
    return found


def _long_form(rows: Rows, columns: list[int], ranking: Ints) -> Parse:
    """One row for each item of a `ranking`. The `columns` hold the item, its place and the voter."""
    item, place, *voters = columns
    rows.check_names([item], "item")
    rows.check_names(voters, "voter")
    [places] = _places(rows, [place], MAX_DENSE_ITEMS)
    _check_start(rows.table.source, places, ranking)
    lacks_first = np.bincount(ranking, (places >= 1) & (places < 2))[ranking] == 0
    for k in voters:  # a slip in a voter's name breaks a ranking in two
        spellings = Counter(plain(rows.values[code]) for code in distinct(rows[k]))
        has_twin = rows.map(rows[k], lambda cell: spellings[plain(cell)] > 1)  # noqa: B023
        rows.refuse(lacks_first & has_twin, k, "{cell} has no first place, and another spelling; spell it in one way")
    members = np.split(ranking.argsort(kind="stable"), np.bincount(ranking).cumsum())

    def parse(r: int, _: Place) -> Groups:
        own = members[ranking[r]]
        return _by_place([rows.values[code] for code in rows[item][own]], places[own])

    return parse


def _spelled(rankings: list[Groups], counts: Floats, source: str, keep_case: bool) -> tuple[dict[str, str], list[str]]:
    """The spelling under which each name in the `rankings` counts, and any note on that."""
    within = defaultdict(list)
    for k, groups in enumerate(rankings):
        for tied in groups:
            for name in tied:
                within[name].append(k)
    names = sorted(within.keys() - {""})

    def meet(group: list[int]) -> bool:
        each = [set(within[names[k]]) for k in group]
        return keep_case or len(set().union(*each)) < sum(map(len, each))

    chosen, notes = merge_case(source, names, lambda: np.array([counts[within[name]].sum() for name in names]), meet)
    return {name: names[k] for name, k in zip(names, chosen)}, notes


def _is_strict(places: Floats) -> Bools:
    """For each row of `places`, whether they are 1, 2, 3, ... once each, apart from the unranked."""
    ordered = np.sort(np.where(places > 0, places, np.inf))
    return np.asarray((np.isinf(ordered) | (ordered == np.arange(1, places.shape[1] + 1))).all(1))


def _check_columns(source: str, names: list[str], places: Floats) -> None:
    """Ties among the `places` may be a sign that the table is turned, or that a column is no item."""
    has_ties = ~_is_strict(places)
    if has_ties.any() and len(places) > 2 and _is_strict(places.T).all():
        raise InputError(f"{source}: each column is a ranking, and not each row; swap the rows and the columns")
    if has_ties.sum() < 2 or len(names) < 3:
        return
    # A place that is one too many in its row is what the row's sum has over 1 + 2 + 3 + ...
    is_placed = np.isfinite(places) & (places > 0)
    count = is_placed.sum(1, keepdims=True)
    excess = places.sum(1, where=is_placed, keepdims=True) - count * (count - 1) / 2
    is_extra = ((places == excess) & has_ties[:, None]) | ~is_placed
    for k in np.flatnonzero(is_extra.all(0) & is_placed.any(0)):
        if _is_strict(np.delete(places, k, 1)).all():
            raise InputError(
                f"{source}: the column {names[k]!r} seems to be no item, since the others rank each row without it; "
                "delete it or call it 'voter', or if it is tied, write the rankings as A > B = C"
            )


def _wide_form(rows: Rows, columns: list[int], starts: Ints) -> Parse:
    """Each item's place, under its name. Only the rows `starts` differ."""
    places = _places(rows, columns, len(columns)).T
    names = [rows.header[k] for k in columns]
    _check_start(rows.table.source, places[starts].ravel(), np.arange(len(starts)).repeat(len(columns)))
    _check_columns(rows.table.source, names, places)
    return lambda r, _: _by_place(names, places[r])


def _equal_rows(rows: Rows, columns: Sequence[int]) -> Ints:
    """For each row, the first that has the same cells in these `columns`."""
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(row.tobytes(), r) for r, row in enumerate(rows.cells(columns).T)])


def read_rankings(table: Table, chosen: Choices) -> Comparisons:
    """The rankings in a `table` that is in no layout of pairs."""
    start = ranking_headers.first_ranking(table, chosen.header)
    top = Header(table.head[start - 1] if start else [], table.source)
    weight = top.weight(chosen.weight)
    for k in {0, table.index}:
        strays.check_remarks(table, start, k)
    kind, columns = ranking_headers.find_columns(table, start, top, weight, named=chosen.weight is not None)
    names = [*top.names, *[""] * (max(columns) + 1 - len(top.names))]
    rows = Rows(table, start, names, [*columns, *weight], unit="line")
    if kind == "long" and (more := _separators(rows, columns)):
        columns += more
        rows = Rows(table, start, names, [*columns, *weight], unit="line")
    weights = np.ones(len(rows.row))
    if weight:
        [weights] = rows.numbers(weight).clip(max=COUNT_CAP)
        rows.notes.append(f"Column {names[weight[0]]!r} counts each ranking.")
    if kind in ("long", "places") and any(value.casefold() in NOT_FINISHED for value in rows.values):
        rows.notes.append("Those who did not finish share last place.")

    # A ranking is parsed once, from the first of its rows, or of the rows that are equal.
    first = _equal_rows(rows, columns[2:] if kind == "long" else columns)
    starts = np.unique(first)
    counts: np.ndarray = np.bincount(first, weights)[starts]
    summary = "best first"
    if kind == "long":
        rows.refuse(weights != weights[first], None, "the rows of one ranking must have one weight")
        counts = weights[starts]
        parse = _long_form(rows, columns, np.searchsorted(starts, first))
        item, place, *voters = (repr(names[k]) for k in columns)
        summary = f"as the {place} of each {item}" + "".join(f", for each {voter}" for voter in voters)
    elif kind == "places":
        parse = _wide_form(rows, columns, starts)
        summary = "as each item's place, 1 being best"
    else:
        if kind == "unnamed":
            _check_items(rows, columns, chosen.header)
        parse = _by_item(rows, columns, is_list=kind == "list")
    if kind == "unnamed" and any(names) and not table.named:
        rows.notes.append(f"Took row {start} as the header.")

    where = [partial(rows.place, r) for r in starts.tolist()]
    rankings = [parse(r, at) for r, at in zip(starts.tolist(), where)]
    if kind not in ("long", "places"):
        check_names(rankings, where)
    spelling, notes = _spelled(rankings, counts, table.source, chosen.keep_case or kind == "places")
    items = [names[k] for k in columns] if kind == "places" else sorted(set(spelling.values()))
    number = {item: k for k, item in enumerate(items)}
    index = {name: number[item] for name, item in spelling.items()}
    tallied: dict[Order, float] = defaultdict(float)
    for groups, at, count in zip(rankings, where, counts.tolist()):
        tallied[as_order(groups, index, at)] += count
    if (digits := decimals(weights)) <= MAX_DECIMALS:
        tallied = {order: round(count, digits) for order, count in tallied.items()}
    reading = Reading(table.source, table.format, "rankings", summary, (*rows.notes, *notes))
    data = from_orders(items, tallied, chosen.unranked, reading)
    if not len(data.i):
        raise InputError(f"{table.source} holds no ranking of two items or more; {LAYOUTS}")
    return data
