"""A table with one comparison, or one pair's counts, in each row.

Equal rows are counted first, and each distinct cell is cleaned once, so the work in Python does not grow with the rows.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from rankagg.errors import InputError, option
from rankagg.model.types import Floats, Ints
from rankagg.reading import cells, outcomes
from rankagg.reading.comparisons import (
    COUNT_CAP,
    MAX_ITEMS,
    Clusters,
    Comparisons,
    Reading,
    Records,
    from_tally,
    listed,
    plural,
    tally,
)
from rankagg.reading.layouts import Layout
from rankagg.reading.tables import OVERFLOW, Table, joined, scan_rows

_FLAGS = {"true": 1, "yes": 1, "1": 1, "false": 0, "no": 0, "0": 0, "": 0}
_TRUTH_AS_NUMBER = {"true": "1", "false": "0"}


class Column(NamedTuple):
    """Row k holds `values[codes[k]]`."""

    values: list[str]
    codes: Ints

    def where(self, wanted: Sequence[bool]) -> np.ndarray:
        """For each row, the entry of `wanted` that goes with its value."""
        return np.array(wanted, dtype=bool)[self.codes]


def _encode(column: pl.Series) -> Column:
    distinct = column.fill_null("").unique(maintain_order=True)
    codes = column.fill_null("").cast(pl.Enum(distinct)).to_physical()
    return Column(distinct.to_list(), codes.to_numpy().astype(np.int64, copy=False))


class Rows:
    """The distinct rows below a header, each with how often it occurs and where it first does."""

    def __init__(self, table: Table, header_row: int, layout: Layout) -> None:
        self.table = table
        self.layout = layout
        self.skip = header_row + 1
        self.notes: list[str] = []
        above = sum(any(map(cells.name, row)) for row in table.head[:header_row])
        if above:
            self.notes.append(f"Skipped {plural(above, 'row')} above the header.")
        frame = self._collect(layout.columns)
        if OVERFLOW in frame.columns:
            wide = frame.filter(pl.col(OVERFLOW).str.strip_chars() != "")
            if wide.height:
                raise InputError(
                    f"{table.place(wide['row'][0])}: more cells than the header has; "
                    "put quotation marks around a value that holds the separator"
                )
        self._keep(frame)
        blank = np.all([self._is_blank(k) for k in layout.columns], axis=0)
        header = np.all([self._repeats_header(k) for k in layout.columns], axis=0)
        if blank.any():
            self._check_blank_rows()
        if header.any():
            self.notes.append(f"Skipped {plural(self.count[header].sum(), 'repeated header row')}.")
        skipped = blank | header
        if skipped.all():
            raise InputError(f"{table.source} has a header but no comparisons")
        if skipped.any():
            self._keep(frame.filter(~skipped))

    def _collect(self, columns: Sequence[int]) -> pl.DataFrame:
        def collect(scanned: Iterable[pl.DataFrame]) -> pl.DataFrame:
            frame = joined(scanned, self.skip)
            if not frame.height:
                raise InputError(f"{self.table.source} has a header but no comparisons")
            return frame.sort("row")

        width = len(self.layout.header)
        try:
            return collect(self.table.scan(self.skip, width, columns))
        except pl.exceptions.PolarsError as error:
            if not self.table.separator:
                raise InputError(f"cannot read {self.table.source}: {str(error).splitlines()[0]}") from error
            # polars takes only strict quoting. `12" pizza` is fine in a typed file, and a real fault needs its line.
            return collect(scan_rows(self.table.rows)(self.skip, width, columns))

    def _keep(self, frame: pl.DataFrame) -> None:
        self.row = frame["row"].to_numpy()
        self.count = frame["len"].to_numpy().astype(float)
        self.columns = {k: _encode(frame[str(k)]) for k in self.layout.columns}
        if max(len(self.columns[k].values) for k in self.layout.items) > MAX_ITEMS:
            raise InputError(f"{self.table.source} has more than the limit of {MAX_ITEMS:,} items")

    def _is_blank(self, k: int) -> np.ndarray:
        return self.columns[k].where([not cells.name(value) for value in self.columns[k].values])

    def _repeats_header(self, k: int) -> np.ndarray:
        return self.columns[k].where([value.strip() == self.layout.header[k] for value in self.columns[k].values])

    def _check_blank_rows(self) -> None:
        """A row with nothing in the columns that we use must have nothing in the others."""
        every = range(len(self.layout.header))
        others = [k for k in every if k not in self.columns]
        if not others:
            return
        empty = {k: pl.col(str(k)).fill_null("").str.strip_chars() == "" for k in every}
        used_are_empty = pl.all_horizontal(empty[k] for k in self.columns)
        others_are_empty = pl.all_horizontal(empty[k] for k in others)
        stray = self._collect(every).filter(used_are_empty & ~others_are_empty)
        if stray.height:
            place = self.table.place(stray["row"][0])
            raise InputError(f"{place}: the items are missing; fill them in or delete the row")

    def place(self, k: int, column: int | None = None) -> str:
        """Where distinct row `k`, or its cell in `column`, first stands."""
        where = self.table.place(int(self.row[k]))
        return where if column is None else f"{where}, column {self.layout.header[column]!r}"

    def names(self, columns: Sequence[int], what: str) -> tuple[list[str], list[Ints]]:
        """The sorted names in these `columns`, and each column as indices into them. An error calls a name `what`."""
        cleaned = {k: [cells.name(value) for value in self.columns[k].values] for k in columns}
        names = sorted({name for values in cleaned.values() for name in values})
        index = {name: k for k, name in enumerate(names)}
        indices = []
        for k in columns:
            self._check_names(k, cleaned[k], what)
            by_value = np.array([index[name] for name in cleaned[k]])
            indices.append(by_value[self.columns[k].codes])
        return names, indices

    def _check_names(self, k: int, cleaned: list[str], what: str) -> None:
        column = self.columns[k]
        missing = column.where([not name for name in cleaned])
        if missing.any():
            message = f"{self.place(int(missing.argmax()), k)}: the {what} is missing; fill it in or delete the row"
            if self.table.format == "pandas":
                message += " (pandas reads a name such as NA as missing, unless keep_default_na=False)"
            raise InputError(message)
        separator = self.table.separator
        if not separator:
            return
        # Two stray quotation marks make one valid cell of all the rows between them.
        runs_on = column.where(["\n" in value and separator in value for value in column.values])
        if runs_on.any():
            place = self.place(int(runs_on.argmax()), k)
            raise InputError(f"{place}: the {what} runs over rows; close its quotation mark")

    def numbers(self, columns: Sequence[int], *, signed: bool = False) -> list[Floats]:
        """These `columns` as numbers, negative only if `signed`. They are parsed together, to share a decimal mark."""
        chosen = [self.columns[k] for k in columns]
        starts = np.cumsum([0, *(len(column.values) for column in chosen)])

        def place(at: int) -> str:
            which = int(np.searchsorted(starts, at, side="right")) - 1
            holds_it = chosen[which].codes == at - starts[which]
            return self.place(int(holds_it.argmax()), columns[which])

        values = [value for column in chosen for value in column.values]
        values = [_TRUTH_AS_NUMBER.get(value.lower(), value) for value in values]
        parsed = cells.numbers(values, place, semicolons=self.table.separator == ";", signed=signed)
        return [parsed[start + column.codes] for start, column in zip(starts, chosen)]


def _marked_ties(rows: Rows) -> np.ndarray:
    """In a `winner, loser` table, the rows that another column marks as ties."""
    tied = np.zeros(len(rows.row), dtype=bool)
    tie_words = outcomes.vocabulary({}, None)
    for k in rows.layout.results:
        column = rows.columns[k]
        keys = [cells.keyword(value) for value in column.values]
        tied |= column.where([key in tie_words for key in keys])
        if cells.keyword(rows.layout.header[k]) in ("outcome", "result"):
            continue  # any other text there, such as a score, leaves the winner the winner
        unknown = column.where([key not in _FLAGS and key not in tie_words for key in keys])
        if unknown.any():
            raise InputError(
                f"{rows.place(int(unknown.argmax()), k)}: expected true or false; "
                f"for counts, name the columns with {option('wins', 'A,B,TIES')}"
            )
        tied |= column.where([_FLAGS.get(key) == 1 for key in keys])
    return tied


def _results(rows: Rows, items: list[str], sides: list[Ints], labels: Sequence[str] | None) -> list[Floats]:
    """The wins of the first item, those of the second, and the ties, in one copy of each row."""
    layout = rows.layout
    if labels is not None and layout.kind != "winner":
        raise InputError(f"{option('outcomes')} needs a column that says who won, but {rows.table.source} has {layout}")
    if layout.kind == "counts":
        wins, losses, *ties = rows.numbers(layout.results)
        return [wins, losses, sum(ties, np.zeros(len(wins)))]
    if layout.kind == "scores":
        a, b = rows.numbers(layout.results, signed=True)
        result = np.select([a > b, a < b], [outcomes.FIRST, outcomes.SECOND], outcomes.TIE)
    elif layout.kind == "winner":
        values, codes = rows.columns[layout.results[0]]
        said = [cells.name(value) for value in values]
        result = outcomes.decide(items, sides[0], sides[1], said, codes, layout.side_words(), labels, rows.place)
    else:
        result = np.where(_marked_ties(rows), outcomes.TIE, outcomes.FIRST)
    return [(result == kind).astype(float) for kind in (outcomes.FIRST, outcomes.SECOND, outcomes.TIE)]


def read_pairs(table: Table, header_row: int, layout: Layout, labels: Sequence[str] | None) -> Comparisons:
    """The comparisons below the `table`'s `header_row`, in this `layout`. `labels` are the user's outcomes."""
    rows = Rows(table, header_row, layout)
    items, sides = rows.names(layout.items, "item")
    weight = rows.count
    if layout.weight is not None:
        [stated] = rows.numbers([layout.weight])
        weight = weight * stated.clip(max=COUNT_CAP)
    wins, losses, ties = (weight * counts.clip(max=COUNT_CAP) for counts in _results(rows, items, sides, labels))
    records = Records(sides[0], sides[1], wins, losses, ties)
    if layout.cluster is not None:
        _, [cluster] = rows.names([layout.cluster], "value")
        records = records._replace(unit=cluster)

    own = records.first == records.second
    self_comparisons = float((wins + losses + ties)[own].sum())
    if own.any():
        who = listed(items[k] for k in np.unique(records.first[own]))
        rows.notes.append(f"Left out {plural(self_comparisons, 'self-comparison')}, of {who}.")
        records = records.take(~own)
    clusters = None
    if layout.cluster is not None:
        # Numbered afresh, since a cluster of nothing but self-comparisons is gone.
        units, unit = np.unique(np.asarray(records.unit), return_inverse=True)
        clusters = Clusters(layout.header[layout.cluster], np.ones(len(units)), records._replace(unit=unit))
    summary = f"{plural(rows.count.sum(), 'row')} of {layout}"
    reading = Reading(table.source, table.format, layout.kind, summary, tuple(rows.notes), self_comparisons)
    return from_tally(items, tally(len(items), [records]), reading, clusters=clusters)
