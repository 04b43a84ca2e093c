"""The header and the first rows of a table of rankings, from which each layout judges whether the table is its own."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import COUNT_CAP
from rankagg.reading.formats.tables import Table
from rankagg.reading.header import Header
from rankagg.reading.options import Choices
from rankagg.reading.rankings import words
from rankagg.reading.rankings.orders import Groups
from rankagg.reading.records import rounded_like
from rankagg.reading.rows import Rows


class Found(NamedTuple):
    """What a layout read: `rankings[k]` starts in row `starts[k]` of the `rows`, and counts `counts[k]` times."""

    rows: Rows
    starts: Ints
    rankings: list[Groups]
    counts: Floats
    summary: str
    items: list[str] | None = None
    """The items, if the header names them."""


class Sample:
    def __init__(self, table: Table, start: int, chosen: Choices) -> None:
        """The rankings begin in row `start`. The row above it, if any, is their header."""
        self.table = table
        self.start = start
        self.chosen = chosen
        self.top = top = Header(table.head[start - 1] if start else [], table.source)
        self.weight = top.weight(chosen.weight)
        self.body = [dict(enumerate(row)) for row in table.head[start:] if row and row != top.names]

        self.labels = {*self.weight, *top.among(filter(words.LABEL.fullmatch, top.keys))}
        """The columns that, by their names, are no part of a ranking."""
        if top.keys[:1] == [""]:  # an index that pandas wrote
            self.labels.add(0)
        self.others = [k for k in range(table.index, len(top.keys)) if k not in self.labels]
        self.placed = [k for k in self.others if top.keys[k] and self._may_hold_places(k)]
        """The columns that are items, if the header names the items."""
        self.is_wide = len(self.placed) > 1 and self.are_places(self.placed)
        """Whether the cells show that it does, so that even a name such as Gold or Finish is an item's."""

    def _filled(self, k: int) -> list[str]:
        return [row[k] for row in self.body if row.get(k, "").casefold() not in words.NOT_RANKED]

    def _may_hold_places(self, k: int) -> bool:
        """One place is enough, and makes any other cell an error. An empty column is an item that nobody ranked."""
        return not self._filled(k) or any(map(words.is_place, self._filled(k)))

    def mostly(self, k: int, test: Callable[[str], bool]) -> bool:
        """Whether most filled cells of column `k` pass the `test`."""
        return 2 * sum(map(test, self._filled(k))) > len(self._filled(k))

    def are_places(self, columns: Sequence[int]) -> bool:
        """Whether each row has 1, 2, 3, ... in these `columns`, once each."""
        for row in self.body:
            places = sorted(filter(None, (words.place_in(row.get(k, "")) for k in columns)))
            if places != list(range(1, len(places) + 1)):
                return False
        return all(self.mostly(k, words.is_place) for k in columns)

    @property
    def header_place(self) -> str:
        return self.table.place(self.start - 1)

    def read(self, columns: Sequence[int]) -> tuple[Rows, Floats]:
        """These `columns` of all the rows, and how many times each row counts."""
        unnamed = [""] * (max(columns) + 1 - len(self.top.names))
        rows = Rows(self.table, self.start, [*self.top.names, *unnamed], [*columns, *self.weight], unit="line")
        if not self.weight:
            return rows, np.ones(len(rows.row))
        rows.notes.append(f"Column {self.top.names[self.weight[0]]!r} counts each ranking.")
        return rows, rows.numbers(self.weight)[0].clip(max=COUNT_CAP)


def first_equal(rows: Rows, columns: Sequence[int]) -> Ints:
    """For each row, the first that has the same cells in these `columns`."""
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(row.tobytes(), r) for r, row in enumerate(rows.cells(columns).T)])


def distinct_rows(rows: Rows, columns: Sequence[int], weights: Floats) -> tuple[Ints, Floats]:
    """The first of each set of equal rows, and the set's weight. So a ranking is parsed only once."""
    first = first_equal(rows, columns)
    starts = np.unique(first)
    totals: np.ndarray = np.bincount(first, weights)
    return starts, rounded_like(totals[starts], weights)
