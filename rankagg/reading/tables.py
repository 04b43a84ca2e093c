"""Files and frames as tables of text. What the cells mean is decided elsewhere."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO

from rankagg.errors import InputError
from rankagg.reading import cells
from rankagg.reading.comparisons import listed
from rankagg.reading.sources import Content, blocks

if TYPE_CHECKING:
    import polars as pl

HEAD = 50
"""The first rows, in which we look for the header and the separator. A title block is far shorter."""
SEPARATORS = {"\t": "TSV", ";": "CSV with semicolons", ",": "CSV", "|": "CSV with bars"}
OVERFLOW = "overflow"
"""The column of a scan that holds what a row has beyond the header's width."""
_LONGEST_HEAD_LINE = 1_000_000
"""In bytes. A file without line breaks is not read whole just to find its separator."""
_LONGEST_CELL = 2**31 - 1
"""The most that `csv` takes on every platform. Its default would refuse a long prompt in a column that we ignore."""
_PARTS_AT_ONCE = 32
"""So many parts of a file are merged before more are read, so that memory follows the distinct rows."""
Scan = Callable[[int, int, Sequence[int]], Iterable["pl.DataFrame"]]


@dataclass(eq=False)
class Table:
    """Rows of text. `scan(skip, width, columns)` gives those columns after `skip` rows, in `counted` parts.

    If `named`, the format keeps column names apart from the data, and the first row holds them.
    """

    source: str
    format: str
    rows: Callable[[], Iterator[list[str]]]
    scan: Scan
    named: bool = False
    separator: str = ""
    line_of: Callable[[int], int] | None = None

    @cached_property
    def head(self) -> list[list[str]]:
        return list(islice(self.rows(), HEAD))

    def place(self, row: int, unit: str = "row") -> str:
        """Where `rows()[row]` stands, as a spreadsheet ("row") or an editor ("line") counts."""
        if self.named:
            return f"{self.source}, record {row}" if row else f"{self.source}, column names"
        as_row = f"{self.source}, row {row + 1}"
        if not self.line_of:
            return as_row
        line = self.line_of(row)
        if unit == "line":
            return f"{self.source}, line {line}"
        if line != row + 1:  # a cell above holds a line break
            return f"{as_row} (line {line})"
        return as_row

    def filled(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold something, with their numbers."""
        return ((k, row) for k, row in enumerate(self.rows()) if any(map(cells.name, row)))


def tables(content: Content, sheet: str | None = None) -> list[Table]:
    """The ways to see `content` as a table, likeliest first: one for each separator, or for each sheet."""
    if content.binary in ("xlsx", "xls"):
        return _sheets(content.name, content.binary, content.read(), sheet)
    if sheet is not None:
        raise InputError(f"{content.name} is not a workbook, so it has no sheet {sheet!r}")
    if content.binary:
        import polars as pl

        try:
            return [lazy_table(content.name, content.binary, pl.scan_parquet(content.read()))]
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{content.name} is not a whole Parquet file: {error}") from error
    with content.open() as stream:
        lines = [stream.readline(_LONGEST_HEAD_LINE).decode(errors="ignore") for _ in range(HEAD)]
    lines = [line for line in lines if line]

    def likelihood(separator: str) -> tuple[int, bool]:
        return sum(separator in line for line in lines), separator == ","

    return [_delimited(content, separator, lines) for separator in sorted(SEPARATORS, key=likelihood, reverse=True)]


def _delimited(content: Content, separator: str, first_lines: list[str]) -> Table:
    def parse(lines: Iterable[str], *, strict: bool = False) -> Any:
        csv.field_size_limit(_LONGEST_CELL)
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    def skip_rows(stream: BinaryIO, count: int) -> int:
        """Gives the lines that they took."""
        reader = parse(map(bytes.decode, stream))
        for _ in range(count):
            next(reader, None)
        return int(reader.line_num)

    def line_of(row: int) -> int:
        with content.open() as stream:
            return skip_rows(stream, row) + 1

    def rows() -> Iterator[list[str]]:
        with content.open() as stream:
            reader = parse(map(bytes.decode, stream), strict=True)
            line = 1  # where the next row starts
            try:
                for row in reader:
                    yield row
                    line = reader.line_num + 1
            except csv.Error as error:
                raise InputError(
                    f"{content.name}, line {line}: a quotation mark is not closed at the end of its cell; "
                    'write one inside a cell as ""'
                ) from error

    def scan(skip: int, width: int, columns: Sequence[int]) -> Iterator["pl.DataFrame"]:
        import polars as pl

        # Two spare columns catch a row that is wider than the header, which would otherwise be read shifted.
        names = [str(k) for k in range(width + 2)]
        wanted = [*(pl.col(names[k]) for k in columns), pl.coalesce(names[width:]).alias(OVERFLOW)]
        header = separator.join(names).encode() + b"\n"
        with content.open() as stream:
            skip_rows(stream, skip)
            for block in blocks(stream):
                text = header + block + _rest_of_row(stream, block)
                frame = pl.scan_csv(text, separator=separator, infer_schema=False, truncate_ragged_lines=True)
                yield counted(frame.select(wanted))

    table = Table(content.name, SEPARATORS[separator], rows, scan, separator=separator, line_of=line_of)
    table.head = list(parse(first_lines))  # not strictly, since under a wrong separator any quote seems misplaced
    return table


def _rest_of_row(stream: BinaryIO, block: bytes) -> bytes:
    """If `block` ends inside a quoted cell, the further lines of the `stream` that finish its row."""
    quotes = block.count(b'"')
    lines = []
    while quotes % 2:
        line = stream.readline()
        if not line:
            break
        lines.append(line)
        quotes += line.count(b'"')
    return b"".join(lines)


def counted(frame: "pl.LazyFrame") -> "pl.DataFrame":
    """The distinct rows, with the `row` at which each first stands and the `len` of its occurrences."""
    import polars as pl

    names = frame.collect_schema().names()
    distinct = frame.with_row_index("row").group_by(names).agg(pl.col("row").min(), pl.len())
    return distinct.collect(engine="streaming")


def joined(counts: Iterable["pl.DataFrame"], first_row: int) -> "pl.DataFrame":
    """Consecutive `counted` parts as one, from `first_row` on. Equal rows of two parts may stay apart."""
    import polars as pl

    def merged() -> "pl.DataFrame":
        whole = pl.concat(parts) if parts else pl.DataFrame()
        mostly_distinct = 2 * whole.height > offset  # then counting them together would save little
        if len(parts) < 2 or mostly_distinct:
            return whole
        return whole.group_by(pl.exclude("row", "len")).agg(pl.col("row").min(), pl.col("len").sum())

    parts: list[pl.DataFrame] = []
    offset = first_row
    for part in counts:
        parts.append(part.with_columns(pl.col("row") + offset))
        offset += int(part["len"].sum())
        if len(parts) == _PARTS_AT_ONCE:
            parts = [merged()]
    return merged()


def scan_rows(rows: Callable[[], Iterator[list[str]]]) -> Scan:
    """A `Table.scan` that goes row by row."""

    def scan(skip: int, width: int, columns: Sequence[int]) -> Iterator["pl.DataFrame"]:
        import polars as pl

        body = []
        for row in islice(rows(), skip, None):
            chosen = [row[k] if k < len(row) else "" for k in columns]
            body.append((*chosen, "".join(row[width:])))
        schema = dict.fromkeys([*map(str, columns), OVERFLOW], pl.String)
        yield counted(pl.LazyFrame(body, schema, orient="row"))

    return scan


def grid(source: str, kind: str, rows: Sequence[Sequence[Any]], *, named: bool = False) -> Table:
    """A table of `rows` that are already in memory."""

    def as_text() -> Iterator[list[str]]:
        return ([cells.text(cell) for cell in row] for row in rows)

    return Table(source, kind, as_text, scan_rows(as_text), named)


def _sheets(source: str, kind: str, content: bytes, sheet: str | None) -> list[Table]:
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{source} has no sheet {sheet!r}; its sheets are {listed(book.sheet_names)}")
        frames = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for title in (book.sheet_names if sheet is None else [sheet])
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{source} is not a workbook that can be opened: {str(error).splitlines()[0]}") from error
    found = [grid(source, f"{kind}, sheet {title!r}", frame.rows()) for title, frame in frames.items() if frame.height]
    if not found:
        raise InputError(f"{source} is empty")
    return found


def lazy_table(source: str, kind: str, frame: "pl.LazyFrame") -> Table:
    """A table of a polars `frame`, whose columns become text only when they are asked for."""
    import polars as pl

    schema = frame.collect_schema()
    names = schema.names()

    def column(k: int) -> "pl.Expr":
        values = pl.nth(k)
        dtype = schema[names[k]]
        if dtype.is_float():  # 2.0 is the same item as the 2 in a column of integers
            values = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        elif dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration):
            values = values.map_elements(cells.text, return_dtype=pl.String)
        return values.cast(pl.String).alias(str(k))

    def rows() -> Iterator[list[str]]:
        yield names
        for part in (frame.head(HEAD), frame.slice(HEAD)):  # most callers stop after the head
            for row in part.select(*map(column, range(len(names)))).collect().iter_rows():
                yield [cell or "" for cell in row]

    def scan(skip: int, width: int, columns: Sequence[int]) -> Iterator["pl.DataFrame"]:
        yield counted(frame.select(*map(column, columns)))

    return Table(source, kind, rows, scan, named=True)


def _index_holds_data(frame: Any) -> bool:
    """Whether a pandas index is a matrix's row labels or a named column, and does not merely number the rows."""
    if len(frame) == frame.shape[1]:
        return set(frame.index) == set(frame.columns)
    return any(frame.index.names)


def from_frame(frame: Any) -> Table:
    """A polars or pandas frame. The index of a pandas frame is a first column, unless it only numbers the rows."""
    import polars as pl

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return lazy_table("the frame", "polars", frame.lazy())
    if _index_holds_data(frame):
        frame = frame.reset_index(allow_duplicates=True)
    names = [cells.text(label) for label in frame.columns]

    def column(k: int, length: int | None = None) -> "pl.Series":
        values = frame.iloc[:length, k]
        try:
            codes, distinct = values.factorize()
        except TypeError:  # lists and dicts
            codes, distinct = values.astype(str).factorize()
        # A missing value has the code -1, which picks the empty text at the end.
        return pl.Series(str(k), [*map(cells.text, distinct), ""], dtype=pl.String).gather(codes)

    def rows() -> Iterator[list[str]]:
        yield names
        for start, stop in ((0, HEAD), (HEAD, None)):  # most callers stop after the head
            columns = [column(k, stop)[start:] for k in range(len(names))]
            yield from map(list, zip(*columns))

    def scan(skip: int, width: int, columns: Sequence[int]) -> Iterator["pl.DataFrame"]:
        yield counted(pl.LazyFrame([column(k) for k in columns]))

    return Table("the frame", "pandas", rows, scan, named=True)
