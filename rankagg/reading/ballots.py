"""Whole rankings: tables with one ranking a row, and the steps that they share with PrefLib's files."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from rankagg.errors import InputError, option
from rankagg.reading import cells
from rankagg.reading.comparisons import Ballots, Comparisons, Order, Reading, from_tally, listed, plural
from rankagg.reading.layouts import Header
from rankagg.reading.tables import Table

_ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|last|best|worst|gold|silver|bronze"
_NOUNS = "rank|ranking|place|position|pos|choice|preference|pref|pick"
_PLACE = re.compile(rf"({_NOUNS})\d+|(\d+(st|nd|rd|th)|{_ORDINALS})({_NOUNS})?|ranking|order")
_LABEL = re.compile(r"(voter|judge|ballot|user|respondent|rater|annotator|participant)?(id|name)?|timestamp|date|email")
INTEGER = re.compile("[0-9]{1,9}")
"""Long enough for any item's number or place, and short enough to convert at once."""
_HEADER_WITHIN = 10
"""The header of a table of rankings is among its first so many filled rows."""
Place = Callable[[], str]
"""Says where a ranking stands. It is called only for an error, since finding a line reads the file again."""


def tied_groups(entries: Iterable[str], place: Place) -> list[list[str]]:
    """Entries such as `2`, `{1`, `4}` as groups of tied items."""
    groups: list[list[str]] = []
    inside = False
    for entry in entries:
        opens = entry.startswith("{")
        closes = entry.endswith("}") and (inside or opens)
        if opens and inside:
            raise InputError(f"{place()}: a brace opens inside another")
        if not inside:
            groups.append([])
        bare = entry.removeprefix("{")
        if closes:
            bare = bare.removesuffix("}")
        names = bare.split(",") if opens and closes else [bare]  # one quoted cell may hold a whole group
        groups[-1] += [name.strip() for name in names]
        inside = (inside or opens) and not closes
    if inside:
        raise InputError(f"{place()}: a brace is not closed")
    return groups


def as_order(groups: list[list[str]], index: dict[str, int], place: Place) -> Order:
    """The `groups` of tied names as their numbers in `index`."""
    names = [name for tied in groups for name in tied]
    unknown = [name for name in names if name not in index]
    if unknown:
        found = f"{cells.shown(unknown[0])} is not one of the {len(index)} items" if unknown[0] else "a place is empty"
        raise InputError(f"{place()}: {found}; correct the ranking")
    if len(set(names)) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise InputError(f"{place()}: {cells.shown(repeated)} is ranked twice; keep one")
    return tuple(tuple(sorted(index[name] for name in tied)) for tied in groups)


def from_orders(items: Sequence[str], counts: dict[Order, float], unranked: str, reading: Reading) -> Comparisons:
    """The comparisons in rankings with these `counts`, with what the reader must be told added to the `reading`."""
    counts = {order: count for order, count in counts.items() if count}
    if not counts:
        raise InputError(f"{reading.source} holds no rankings")
    ballots = Ballots(len(items), tuple(counts), np.array(list(counts.values()), dtype=float), unranked)
    notes = list(reading.notes)
    if not ballots.complete and unranked == "last":
        notes.append("An item that a ranking leaves out counts as below all that it ranks.")
    elif not ballots.complete:
        remedy = option("unranked", "last")
        notes.append(f"An item that a ranking leaves out counts as not compared ({remedy} puts it below).")
    ranked = {item for order in counts for tied in order for item in tied}
    if len(ranked) < len(items):
        notes.append(f"Nobody ranked {listed(name for k, name in enumerate(items) if k not in ranked)}.")
    summary = f"{plural(ballots.counts.sum(), 'ranking')} of {plural(len(items), 'item')}, {reading.summary}"
    reading = replace(reading, summary=summary, notes=tuple(notes))
    return from_tally(items, ballots.pairs(), reading, ballots=ballots)


def _names_places(row: Sequence[str]) -> bool:
    """Whether `row` is a header such as `rank 1, rank 2`, or has the one column `ranking`."""
    places = [key for key in map(cells.keyword, row) if _PLACE.fullmatch(key)]
    return len(places) > 1 or places in (["ranking"], ["order"])


def looks_like_rankings(table: Table) -> bool:
    """Whether the table says by itself that it holds rankings: by `rank 1, rank 2, ...` or by `A > B > C`."""
    rows = [row for row in table.head if any(row)]
    if any(map(_names_places, rows[:_HEADER_WITHIN])):
        return True
    chains = sum(len(row) == 1 and ">" in row[0] for row in rows)
    return 2 * chains > len(rows)


def _find_header(table: Table, rows: list[tuple[int, list[str]]], header: bool | None) -> int:
    """How many rows stand above the rankings. The last of them is the header, or a title."""
    if table.named:
        return 1
    if header is False:
        return 0
    # Items recur from row to row, and the words of a header or a title do not.
    uses = Counter(cell for _, row in rows for cell in {*map(str.casefold, row)} if cell)

    def recurs(row: list[str]) -> bool:
        return any(uses[cell.casefold()] > 1 for cell in row)

    for at, (_, row) in enumerate(rows[:_HEADER_WITHIN]):
        if _names_places(row) and not recurs(row):
            return at + 1
    filled = [[cell for cell in row if cell] for _, row in rows]
    if header:  # it is the first row of several cells, and any above it are a title
        return next((at for at, row in enumerate(filled) if len(row) > 1), 0) + 1
    start = next((at for at, row in enumerate(filled) if ">" in row[0] or recurs(row)), 0)
    if start == 0:
        return 0

    # The rows above `start` could still be rankings of items that nobody else ranked. Any of these says otherwise.
    rankings = {tuple(row) for row in filled[start:]}
    after_empty_row = rows[start][0] > rows[start - 1][0] + 1
    is_title = after_empty_row and all(len(row) == 1 for row in filled[:start])
    words_above = not any(map(cells.is_number, filled[start - 1]))
    numbers_below = all(cells.is_number(row[-1]) for row in rankings)
    same_items = len({frozenset(row) for row in rankings}) == 1
    all_chains = all(">" in row[0] for row in rankings)
    if is_title or (words_above and numbers_below) or same_items or all_chains:
        return start
    raise InputError(
        f"{table.place(rows[start - 1][0], 'line')} shares no item with the other rows; "
        f"say {option('header', True)} if it names the columns, or {option('header', False)} if it is a ranking"
    )


def _by_place(names: Sequence[str], row: Sequence[str], place: Place) -> list[list[str]]:
    """A row that gives each item's place, as forms export it."""
    for cell in row:
        if cell and not (INTEGER.fullmatch(cell) and 1 <= int(cell) <= len(names)):
            raise InputError(
                f"{place()}: {cells.shown(cell)} is not a place from 1 to {len(names)}; "
                "if the cells are items, name the columns 'rank 1', 'rank 2', ..."
            )
    places = sorted(set(row) - {""}, key=int)
    return [[name for name, cell in zip(names, row) if cell == at] for at in places]


def _by_item(row: Sequence[str], place: Place) -> list[list[str]]:
    """A row that lists the items best first: one a cell, or all in one cell as `A > B = C`."""
    filled = [cell for cell in row if cell]
    if len(filled) == 1 and ">" in filled[0]:
        return [[cells.name(name.strip()) for name in tied.split("=")] for tied in filled[0].split(">")]
    return tied_groups(filled, place)


def _unused_columns(top: Header, weight_column: int | None) -> list[int]:
    """Under `rank 1, rank 2, ...`, every other column. Otherwise those that label the row, such as `voter`."""
    if _names_places(top.names):
        unused = [k for k, key in enumerate(top.keys) if not _PLACE.fullmatch(key)]
    else:  # a column without a name is a label only if it is the first, as a frame's index is
        unused = [k for k, key in enumerate(top.keys) if _LABEL.fullmatch(key) and (key or k == 0)]
    return [k for k in unused if k != weight_column]


def _best_first(top: Header, columns: list[int]) -> list[int]:
    """The `columns` in the order of the numbers in their names, if each name has one."""
    numbered = []
    for k in columns:
        if k < len(top.keys):
            number = re.search(r"\d{1,9}", top.keys[k])
            if not number:
                return columns
            numbered.append((int(number[0]), k))
    beyond_header = columns[len(numbered) :]
    return [k for _, k in sorted(numbered)] + beyond_header


def read_rankings(table: Table, *, header: bool | None, weight: str | None, unranked: str) -> Comparisons:
    """One ranking a row: the items in order, or each item's place under a header of items. Options are as in `read`."""
    clean = cache(cells.name)
    cleaned = ([clean(cell) for cell in row] for row in table.rows())
    rows = [(k, row) for k, row in enumerate(cleaned) if any(row)]
    above = _find_header(table, rows, header)
    top = Header(rows[above - 1][1] if above else [], table.source)
    width = max((len(row) for _, row in rows), default=0)
    body = [(k, row + [""] * (width - len(row))) for k, row in rows[above:]]
    if not body:
        raise InputError(f"{table.source} has a header but no rankings")
    notes = []
    if above and not table.named:
        notes.append(f"Skipped {plural(above, 'row')} above them, as the header.")

    counts = np.ones(len(body))
    weight_column = top.weight(weight)
    if weight_column is not None:
        entries = [row[weight_column] for _, row in body]
        counts = cells.numbers(entries, lambda at: table.place(body[at][0], "line"), semicolons=table.separator == ";")
        notes.append(f"Column {top.names[weight_column]!r} counts each ranking.")

    unused = _unused_columns(top, weight_column)
    unused_names = [repr(top.names[k]) for k in unused if top.names[k]]
    if unused_names:
        notes.append(f"Not used: {listed(unused_names)}.")
    columns = [k for k in range(width) if k != weight_column and k not in unused]
    names_places = _names_places(top.names)
    if names_places:
        columns = _best_first(top, columns)

    # Equal rows are parsed once.
    totals: dict[tuple[str, ...], float] = {}
    places: dict[tuple[str, ...], Place] = {}
    for (k, row), count in zip(body, counts.tolist()):
        ranking = tuple([row[column] for column in columns])
        if ranking not in totals:
            totals[ranking] = 0.0
            places[ranking] = partial(table.place, k, "line")
        totals[ranking] += count

    names = [top.names[k] for k in columns if k < len(top.names) and top.names[k]]
    values = {cell for ranking in totals for cell in ranking if cell}
    if len(names) > 1 and not names_places and all(map(cells.is_number, values)):
        _check_places(table, names, rows[above - 1][0])
        groups = {ranking: _by_place(names, ranking, place) for ranking, place in places.items()}
        items = names
        summary = "as each item's place, 1 being best"
    else:
        if not names_places:
            _check_no_labels(table, [[row[column] for column in columns] for _, row in body])
        groups = {ranking: _by_item(ranking, place) for ranking, place in places.items()}
        items = sorted({name for order in groups.values() for tied in order for name in tied} - {""})
        summary = "best first"

    index = {name: k for k, name in enumerate(items)}
    tallied: dict[Order, float] = {}
    for ranking, count in totals.items():
        order = as_order(groups[ranking], index, places[ranking])
        tallied[order] = tallied.get(order, 0) + count
    reading = Reading(table.source, table.format, "rankings", summary, tuple(notes))
    return from_orders(items, tallied, unranked, reading)


def _check_places(table: Table, names: Sequence[str], row: int) -> None:
    """Names that repeat, or differ only in a number as `x1, x2` do, need not be items."""
    stems = {re.sub(r"\d+$", "", name) for name in names}
    if len(set(names)) < len(names) or len(stems) == 1:
        raise InputError(
            f"{table.place(row)}: the numbers below may be items in order, or the places of these columns; "
            "name the columns 'rank 1', 'rank 2', ... for the first, or after the items for the second"
        )


def _check_no_labels(table: Table, rows: list[list[str]]) -> None:
    """A column of voters or counts would pass for items that are always first or last."""
    if len(rows) < 2 or len(rows[0]) < 3:
        return
    for k in (0, len(rows[0]) - 1):
        own = {row[k] for row in rows}
        rest = [frozenset(row[:k] + row[k + 1 :]) - {""} for row in rows]
        others = frozenset().union(*rest)
        if "" in own or own & others:
            continue
        others_recur = len(others) < sum(map(len, rest))
        voters = len(rows) > 2 and len(own) == len(rows) and others_recur
        counts = all(map(cells.is_number, own)) and not any(map(cells.is_number, others))
        if voters or counts:
            raise InputError(
                f"{table.source}: column {k + 1} seems to hold {'counts' if counts else 'voters'}, not items; "
                "add a header that calls it 'voter' or 'count', and the others 'rank 1', 'rank 2', ..."
            )
