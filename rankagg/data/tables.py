"""Files and frames as tables of text. What the cells mean is decided elsewhere."""

import csv
import io
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from charset_normalizer import from_bytes

from rankagg.data import cells
from rankagg.data.comparisons import listed
from rankagg.errors import InputError

if TYPE_CHECKING:
    import polars as pl

MAX_BYTES = 4_000_000_000
HEAD = 50
SEPARATORS = {"\t": "TSV", ";": "CSV with semicolons", ",": "CSV", "|": "CSV with bars"}
OVERFLOW = "overflow"


@dataclass(eq=False)
class Table:
    """Rows of text. `scan(skip, width, columns)` gives those columns, named by index, after the first `skip` rows.

    If `named`, the format keeps column names apart from the data, and the first row holds them.
    """

    source: str
    format: str
    rows: Callable[[], Iterator[list[str]]]
    scan: Callable[[int, int, Sequence[int]], "pl.LazyFrame"]
    named: bool = False
    separator: str = ""
    content: bytes = b""

    @cached_property
    def head(self) -> list[list[str]]:
        return list(islice(self.rows(), HEAD))

    def place(self, row: int) -> str:
        """Where `rows()[row]` stands, as an editor or a spreadsheet counts."""
        if self.named:
            return f"{self.source}, record {row}" if row else f"{self.source}, column names"
        if not self.separator:
            return f"{self.source}, row {row + 1}"
        reader = _reader(self.content, self.separator, strict=False)
        next(islice(reader, row, row), None)
        line = reader.line_num + 1
        return f"{self.source}, row {row + 1} (line {line})"

    def filled(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold something, with their numbers."""
        return ((k, row) for k, row in enumerate(self.rows()) if any(map(cells.name, row)))


def load(source: Any) -> tuple[str, bytes]:
    """The name and content of a path, an open file or "-". Text comes as UTF-8, with line feeds."""
    if hasattr(source, "read") or source == "-":
        stream = sys.stdin.buffer if source == "-" else source
        label, raw = "standard input" if source == "-" else "the stream", stream.read()
        raw = raw.encode() if isinstance(raw, str) else raw
    else:
        label = str(source)
        try:
            if Path(source).stat().st_size > MAX_BYTES:
                raise InputError(f"{label} is larger than the limit of {MAX_BYTES / 1e9:g} GB; drop the unused columns")
            raw = Path(source).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {label}: {error.strerror}") from error
    if _binary_format(raw):
        return label, raw
    encodings = ["utf_8", "utf_16", "cp1252"]
    decoded = from_bytes(raw, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False).best()
    if decoded is None or raw.startswith(b"\x1f\x8b"):
        raise InputError(f"{label} is not text, Parquet or a workbook; unpack it, or save it as UTF-8")
    if decoded.encoding != "utf_8" or decoded.bom:
        raw = str(decoded).encode()
    del decoded
    if not raw or raw.isspace():
        raise InputError(f"{label} is empty")
    return label, raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw


def _binary_format(raw: bytes) -> str | None:
    return {b"PAR1": "Parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls"}.get(raw[:4])


def tables(source: str, content: bytes, sheet: str | None = None) -> list[Table]:
    """The ways to see `content` as a table, likeliest first: one for each separator, or for each sheet."""
    kind = _binary_format(content)
    if kind in ("xlsx", "xls"):
        return _sheets(source, kind, content, sheet)
    if sheet is not None:
        raise InputError(f"{source} is not a workbook, so it has no sheet {sheet!r}")
    if kind:
        import polars as pl

        try:
            return [_lazy(source, kind, pl.scan_parquet(content))]
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{source} is not a whole Parquet file: {error}") from error
    opening = b"".join(content[:4096].split())
    if opening.startswith((b'{"', b"[{", b"[[", b"[]", b"{}")):
        return [_json(source, content)]
    found = [_delimited(source, content, separator) for separator in SEPARATORS]
    first_lines = content[:1_000_000].split(b"\n", HEAD)[:HEAD]
    return sorted(found, key=lambda t: (-sum(t.separator.encode() in line for line in first_lines), t.separator != ","))


def _reader(content: bytes, separator: str, *, strict: bool) -> Any:
    csv.field_size_limit(2**31 - 1)
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _delimited(source: str, content: bytes, separator: str) -> Table:
    def rows() -> Iterator[list[str]]:
        reader, line = _reader(content, separator, strict=True), 1
        try:
            for row in reader:
                yield row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f'{source}, line {line}: a quotation mark is not closed at the end of its cell; write one inside as ""'
            ) from error

    def scan(skip: int, width: int, columns: Sequence[int]) -> "pl.LazyFrame":
        import polars as pl

        reader = _reader(content, separator, strict=False)
        next(islice(reader, skip, skip), None)
        start = sum(map(len, islice(io.BytesIO(content), reader.line_num)))
        # Two spare columns catch a row that is wider than the header, which would otherwise be read shifted.
        header = separator.join(map(str, range(width + 2))).encode() + b"\n"
        body = header + memoryview(content)[start:]
        frame = pl.scan_csv(body, separator=separator, infer_schema=False, truncate_ragged_lines=True)
        return frame.select(*map(str, columns), pl.coalesce(str(width), str(width + 1)).alias(OVERFLOW))

    table = Table(source, SEPARATORS[separator], rows, scan, separator=separator, content=content)
    table.head = list(
        islice(_reader(content[:1_000_000].decode(errors="ignore").encode(), separator, strict=False), HEAD)
    )
    return table


def scan_rows(rows: Callable[[], Iterator[list[str]]]) -> Callable[[int, int, Sequence[int]], "pl.LazyFrame"]:
    """A `Table.scan` that goes row by row."""

    def scan(skip: int, width: int, columns: Sequence[int]) -> "pl.LazyFrame":
        import polars as pl

        body = [
            (*(row[k] if k < len(row) else "" for k in columns), "".join(row[width:]))
            for row in islice(rows(), skip, None)
        ]
        return pl.LazyFrame(body, schema=dict.fromkeys([*map(str, columns), OVERFLOW], pl.String), orient="row")

    return scan


def grid(source: str, kind: str, rows: Sequence[Sequence[Any]], *, named: bool = False) -> Table:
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


def _lazy(source: str, kind: str, frame: "pl.LazyFrame") -> Table:
    import polars as pl

    schema = frame.collect_schema()
    names = schema.names()

    def column(k: int) -> "pl.Expr":
        values, dtype = pl.nth(k), schema[names[k]]
        if dtype.is_float():
            values = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        elif dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration):
            values = values.map_elements(cells.text, return_dtype=pl.String)
        return values.cast(pl.String).alias(str(k))

    def rows() -> Iterator[list[str]]:
        yield names
        for part in (frame.head(HEAD), frame.slice(HEAD)):
            for row in part.select(*map(column, range(len(names)))).collect().iter_rows():
                yield [cell or "" for cell in row]

    return Table(source, kind, rows, lambda skip, width, columns: frame.select(*map(column, columns)), named=True)


def from_frame(frame: Any) -> Table:
    """A polars or pandas frame. The index of a pandas frame is a first column, unless it only numbers the rows."""
    import polars as pl

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _lazy("the frame", "polars", frame.lazy())
    if set(frame.index) == set(frame.columns) if len(frame) == frame.shape[1] else any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [cells.text(label) for label in frame.columns]

    def column(k: int, length: int | None = None) -> "pl.Series":
        values = frame.iloc[:length, k]
        try:
            codes, distinct = values.factorize()
        except TypeError:  # lists and dicts
            codes, distinct = values.astype(str).factorize()
        return pl.Series(str(k), [*map(cells.text, distinct), ""], dtype=pl.String).gather(codes)

    def rows() -> Iterator[list[str]]:
        yield names
        for start, stop in ((0, HEAD), (HEAD, None)):
            yield from map(list, zip(*(column(k, stop)[start:] for k in range(len(names)))))

    return Table("the frame", "pandas", rows, lambda skip, width, columns: pl.LazyFrame([*map(column, columns)]), True)


def _decode(source: str, document: bytes, line: int = 0) -> Any:
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {line + error.lineno}: not valid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source}: the JSON is nested too deeply, or holds a number that is too long") from error


def _json(source: str, content: bytes) -> Table:
    lines = list(islice((line.strip() for line in io.BytesIO(content) if line.strip()), 2))
    if len(lines) == 2 and lines[0][:1] + lines[0][-1:] in (b"{}", b"[]") and lines[1][:1] == lines[0][:1]:
        kind = "JSON Lines"
        document = [_decode(source, line, k) for k, line in enumerate(io.BytesIO(content)) if line.strip()]
    else:
        kind, document = "JSON", _decode(source, content)
    if isinstance(document, dict):
        values = list(document.values())
        nested = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(nested) == 1:
            document = nested[0]
        elif values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
            document = [dict(zip(document, row)) for row in zip(*values)]
        elif values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
            document = [{key: column[label] for key, column in document.items()} for label in values[0]]
        else:
            document = [document]
    if not document:
        raise InputError(f"{source} is empty")
    shape = list if isinstance(document[0], list) else dict
    for k, record in enumerate(document):
        if not isinstance(record, shape):
            raise InputError(f"{source}, record {k + 1}: expected {'a list' if shape is list else 'an object'}")
    if shape is list:
        return grid(source, kind, document)
    names = list({key: None for record in document for key in record})

    def rows() -> Iterator[list[str]]:
        yield names
        yield from ([cells.text(record.get(key)) for key in names] for record in document)

    def scan(skip: int, width: int, columns: Sequence[int]) -> "pl.LazyFrame":
        import polars as pl

        chosen = {str(k): [cells.text(record.get(names[k])) for record in document] for k in columns}
        return pl.LazyFrame(chosen, schema=dict.fromkeys(chosen, pl.String))

    return Table(source, kind, rows, scan, named=True)
