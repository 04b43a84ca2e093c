"""A table with one comparison, or one pair's counts, in each row.

Equal rows are counted first, and each distinct cell is cleaned once, so the work in Python does not grow with the rows.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from rankagg.errors import InputError
from rankagg.model.types import Floats, Ints
from rankagg.reading import cells, outcomes
from rankagg.reading.comparisons import MAX_ITEMS, Clusters, Comparisons, Reading, Records, listed, plural, tally
from rankagg.reading.layouts import Layout
from rankagg.reading.tables import OVERFLOW, Table, joined, scan_rows

_FLAGS = {"true": 1, "yes": 1, "1": 1, "false": 0, "no": 0, "0": 0, "": 0}


class Column(NamedTuple):
    """Row k holds `values[codes[k]]`."""

    values: list[str]
    codes: Ints

    def where(self, wanted: Sequence[bool]) -> np.ndarray:
        return np.array(wanted, dtype=bool)[self.codes]


def _encode(column: pl.Series) -> Column:
    distinct = column.fill_null("").unique(maintain_order=True)
    codes = column.fill_null("").cast(pl.Enum(distinct)).to_physical()
    return Column(distinct.to_list(), codes.to_numpy().astype(np.int64, copy=False))


class Rows:
    """The distinct rows below a header, each with how often it occurs and where it first does."""

    def __init__(self, table: Table, header_row: int, layout: Layout) -> None:
        self.table, self.layout, self.skip, self.notes = table, layout, header_row + 1, list[str]()
        if above := sum(any(map(cells.name, row)) for row in table.head[:header_row]):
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
        blank = np.all([c.where([not cells.name(v) for v in c.values]) for c in self.columns.values()], axis=0)
        header = np.all([self._repeats_header(k) for k in layout.columns], axis=0)
        if blank.any():
            self._check_blank_rows()
        if header.any():
            self.notes.append(f"Skipped {plural(self.count[header].sum(), 'repeated header row')}.")
        if (blank | header).all():
            raise InputError(f"{table.source} has a header but no comparisons")
        if (blank | header).any():
            self._keep(frame.filter(~(blank | header)))

    def _collect(self, columns: Sequence[int]) -> pl.DataFrame:
        def collect(scanned: Iterable[pl.DataFrame]) -> pl.DataFrame:
            if not (frame := joined(scanned, self.skip)).height:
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
        self.row, self.count = frame["row"].to_numpy(), frame["len"].to_numpy().astype(float)
        self.columns = {k: _encode(frame[str(k)]) for k in self.layout.columns}
        if max(len(self.columns[k].values) for k in self.layout.items) > MAX_ITEMS:
            raise InputError(f"{self.table.source} has more than the limit of {MAX_ITEMS:,} items")

    def _repeats_header(self, k: int) -> np.ndarray:
        return self.columns[k].where([value.strip() == self.layout.header[k] for value in self.columns[k].values])

    def _check_blank_rows(self) -> None:
        """A row with nothing in the columns that we use must have nothing in the others."""
        every = range(len(self.layout.header))
        if others := [k for k in every if k not in self.columns]:
            empty = {k: pl.col(str(k)).fill_null("").str.strip_chars() == "" for k in every}
            stray = pl.all_horizontal(empty[k] for k in self.columns) & ~pl.all_horizontal(empty[k] for k in others)
            for row in self._collect(every).filter(stray)["row"]:
                raise InputError(f"{self.table.place(row)}: the items are missing; fill them in or delete the row")

    def place(self, k: int, column: int | None = None) -> str:
        where = self.table.place(int(self.row[k]))
        return where if column is None else f"{where}, column {self.layout.header[column]!r}"

    def names(self, columns: Sequence[int], what: str) -> tuple[list[str], list[Ints]]:
        """The sorted names in these columns, and each column as indices into them."""
        cleaned = {k: [cells.name(value) for value in self.columns[k].values] for k in columns}
        names = sorted({name for values in cleaned.values() for name in values})
        index = {name: k for k, name in enumerate(names)}
        for k in columns:
            column = self.columns[k]
            for row in np.flatnonzero(column.where([not name for name in cleaned[k]]))[:1]:
                hint = " (pandas reads a name such as NA as missing, unless keep_default_na=False)"
                hint *= self.table.format == "pandas"
                raise InputError(f"{self.place(row, k)}: the {what} is missing; fill it in or delete the row{hint}")
            if separator := self.table.separator:
                for row in np.flatnonzero(column.where(["\n" in v and separator in v for v in column.values]))[:1]:
                    raise InputError(f"{self.place(row, k)}: the {what} runs over rows; close its quotation mark")
        return names, [np.array([index[name] for name in cleaned[k]])[self.columns[k].codes] for k in columns]

    def numbers(self, columns: Sequence[int], *, signed: bool = False) -> list[Floats]:
        chosen = [self.columns[k] for k in columns]
        starts = np.cumsum([0, *(len(column.values) for column in chosen)])

        def place(at: int) -> str:
            which = int(np.searchsorted(starts, at, side="right")) - 1
            return self.place(int((chosen[which].codes == at - starts[which]).argmax()), columns[which])

        values = [value for column in chosen for value in column.values]
        values = [{"true": "1", "false": "0"}.get(value.lower(), value) for value in values]
        parsed = cells.numbers(values, place, semicolons=self.table.separator == ";", signed=signed)
        return [parsed[start + column.codes] for start, column in zip(starts, chosen)]


def _marked_ties(rows: Rows) -> np.ndarray:
    """In a `winner, loser` table, the rows that another column marks as ties."""
    tied = np.zeros(len(rows.row), dtype=bool)
    for k in rows.layout.results:
        column, words = rows.columns[k], outcomes.vocabulary({}, None)
        keys = [cells.keyword(value) for value in column.values]
        is_flag = cells.keyword(rows.layout.header[k]) not in ("outcome", "result")
        for row in np.flatnonzero(column.where([is_flag and key not in _FLAGS | words for key in keys]))[:1]:
            raise InputError(f"{rows.place(row, k)}: expected true or false; for counts, name the columns with --wins")
        tied |= column.where([key in words or (is_flag and _FLAGS[key] == 1) for key in keys])
    return tied


def _results(rows: Rows, items: list[str], sides: list[Ints], labels: Sequence[str] | None) -> list[Floats]:
    """The wins of the first item, those of the second, and the ties, in one copy of each row."""
    layout = rows.layout
    if labels is not None and layout.kind != "winner":
        raise InputError(f"--outcomes needs a column that says who won, but {rows.table.source} has {layout}")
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
    rows = Rows(table, header_row, layout)
    items, sides = rows.names(layout.items, "item")
    weight = rows.count * (1 if layout.weight is None else rows.numbers([layout.weight])[0].clip(max=1e100))
    wins, losses, ties = (weight * counts.clip(max=1e100) for counts in _results(rows, items, sides, labels))
    records = Records(sides[0], sides[1], wins, losses, ties)
    if layout.cluster is not None:
        records = records._replace(unit=rows.names([layout.cluster], "value")[1][0])

    own = records.first == records.second
    self_comparisons = float((wins + losses + ties)[own].sum())
    if own.any():
        who = listed(items[k] for k in np.unique(records.first[own]))
        rows.notes.append(f"Left out {plural(self_comparisons, 'self-comparison')}, of {who}.")
        records = records.take(~own)
    clusters = None
    if layout.cluster is not None:
        units, unit = np.unique(np.asarray(records.unit), return_inverse=True)
        clusters = Clusters(layout.header[layout.cluster], np.ones(len(units)), records._replace(unit=unit))
    summary = f"{plural(rows.count.sum(), 'row')} of {layout}"
    reading = Reading(table.source, table.format, layout.kind, summary, tuple(rows.notes), self_comparisons)
    return Comparisons(tuple(items), *tally(len(items), [records])[:5], reading, clusters=clusters)
