"""Workbooks, Parquet files and frames as tables of text. What the cells mean is decided elsewhere."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from rankagg.errors import InputError
from rankagg.reading import cells
from rankagg.reading.formats.sources import Content
from rankagg.wording import listed

HEAD = 50
"""The first rows, in which we look for the header and the separator. A title block is far shorter."""


class Table:
    """Rows of text. This one holds them as lists of any values, and other formats override `parts` and `head`."""

    named = False
    """Whether the format keeps the column names apart from the data. They are row 0 all the same."""
    separator = b""
    """What separates the cells, if the table is text."""
    index = 0
    """How many of the first columns are a frame's index."""
    local = False
    """Whether numbers may have been typed with local marks, so that 1.200 could be 1200."""
    stored: frozenset[str] = frozenset()
    """The cells that a workbook stores as numbers, and that no mark is in doubt for."""

    def __init__(self, source: str, kind: str, rows: Sequence[Sequence[Any]] = ()) -> None:
        self.source = source
        self.format = kind
        self._rows = rows

    @cached_property
    def head(self) -> list[list[str]]:
        return [trimmed(row) for row in self._rows[:HEAD]]

    def width(self) -> int:
        """The most cells in a row."""
        return max(map(len, self._rows))

    def parts(self, columns: Sequence[int]) -> Iterator[pl.LazyFrame]:
        """These `columns` of all rows, as text, a part at a time. A row that is too short has empty cells."""
        yield self.frame({k: [row[k] if k < len(row) else None for row in self._rows] for k in columns})

    def texts(self, columns: Sequence[int]) -> pl.DataFrame:
        """These `columns` of all rows at once, without the spaces around a cell."""
        return pl.concat(
            [part.select(pl.all().fill_null("").str.strip_chars()).collect() for part in self.parts(columns)]
        )

    def frame(self, columns: dict[int, list[Any]], first_row: int = 0) -> pl.LazyFrame:
        """A part with these values in its `columns`."""
        texts = {str(k): list(map(cells.text, values)) for k, values in columns.items()}
        try:
            return pl.LazyFrame(texts, dict.fromkeys(texts, pl.String))
        except UnicodeEncodeError as error:
            row = next(k for k, row in enumerate(zip(*texts.values())) if error.object in row)
            raise InputError(
                f"{self.place(first_row + row)}: {cells.shown(error.object)} holds half a character; correct it"
            ) from error

    def place(self, row: int, unit: str = "row") -> str:
        """Where a row stands, as a spreadsheet ("row") or an editor ("line") counts."""
        if self.named:
            return f"{self.source}, record {row}" if row else f"{self.source}, column names"
        return f"{self.source}, row {row + 1}"

    def check_quotes(self, is_row: Callable[[list[str]], bool]) -> None:
        """Refuse a quoted cell in which most lines are rows, as `is_row` judges from their cells."""


def padded(part: pl.LazyFrame, columns: Sequence[int], width: int) -> pl.LazyFrame:
    """These `columns` of a `part`, with empty ones past the table's `width`."""
    return part.select(pl.col(str(k)) if k < width else pl.lit("").alias(str(k)) for k in columns)


def trimmed(row: Iterable[Any]) -> list[str]:
    """The cleaned cells, without the empty ones at the end."""
    names = [cells.name(cells.text(cell)) for cell in row]
    while names and not names[-1]:
        names.pop()
    return names


def sheets(content: Content, sheet: str | None) -> list[Table]:
    """The chosen `sheet` of a workbook, or all that hold something."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content.read()))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{content.name} has no sheet {sheet!r}; its sheets are {listed(book.sheet_names)}")
        titles = book.sheet_names if sheet is None else [sheet]
        chosen = [book.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
        grids = [own.to_python(skip_empty_area=False, preserve_errors=True) for own in chosen]
    except CalamineError as error:
        raise InputError(f"{content.name} is not a workbook that can be opened: {error}") from error
    found = []
    for title, rows in zip(titles, grids):
        if rows:
            table = Table(content.name, f"{content.binary}, sheet {title!r}", rows)
            values = {cell for row in rows for cell in row if isinstance(cell, float | str)}
            table.local = True
            table.stored = frozenset({cells.text(cell) for cell in values if isinstance(cell, float)} - values)
            found.append(table)
    if not found:
        raise InputError(f"{content.name} is empty")
    return found


class Columns(Table):
    """Named columns, which become text only when they are asked for."""

    named = True

    def __init__(self, source: str, kind: str, names: list[str], column: Callable[[int, int | None], pl.Series]):
        """`column(k, length)` gives the first so many values of column k as text, or all for None."""
        super().__init__(source, kind, [names])
        self._column = column

    @cached_property
    def head(self) -> list[list[str]]:
        rows = zip(*(self._column(k, HEAD) for k in range(self.width())))
        return [trimmed(row) for row in (*self._rows, *rows)]

    def parts(self, columns: Sequence[int]) -> Iterator[pl.LazyFrame]:
        yield from super().parts(columns)
        present = pl.LazyFrame({str(k): self._column(k, None) for k in columns if k < self.width()})
        yield padded(present, columns, self.width())


def from_polars(source: str, kind: str, frame: pl.LazyFrame, index: Sequence[str] = ()) -> Table:
    """The columns of the `index` come first, as pandas would write them in a CSV."""
    names = [*index, *(name for name in frame.collect_schema() if name not in index)]

    def column(k: int, length: int | None) -> pl.Series:
        values = frame.select(pl.selectors.by_name(names[k])).slice(0, length).collect().to_series()
        if values.dtype.is_float():  # 2.0 is the same item as the 2 in a column of integers
            return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object, pl.Duration):
            return pl.Series([cells.text(value) for value in values.to_list()], dtype=pl.String)
        return values.cast(pl.String)

    table = Columns(source, kind, ["" if name.startswith("__index_level_") else name for name in names], column)
    table.index = len(index)
    return table


def from_parquet(content: Content) -> Table:
    data = content.read()
    by_pandas = json.loads(pl.read_parquet_metadata(io.BytesIO(data)).get("pandas", "{}"))
    index = [name for name in by_pandas.get("index_columns", []) if isinstance(name, str)]  # a range is not stored
    return from_polars(content.name, "Parquet", pl.scan_parquet(data), index)


def from_pandas(frame: Any) -> Table:
    """The index comes first, as in a CSV."""
    names = [cells.text(label) for label in (*frame.index.names, *frame.columns)]
    levels = frame.index.nlevels

    def column(k: int, length: int | None) -> pl.Series:
        values = frame.index.get_level_values(k)[:length] if k < levels else frame.iloc[:length, k - levels]
        try:
            codes, distinct = values.factorize()
        except TypeError:  # lists and dicts
            codes, distinct = values.map(cells.text).factorize()
        # A missing value has the code -1, which picks the empty text at the end.
        return pl.Series([*map(cells.text, distinct), ""], dtype=pl.String).gather(codes)

    table = Columns("the frame", "pandas", names, column)
    table.index = levels
    return table
