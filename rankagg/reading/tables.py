"""A source, unpacked and decoded, as a table of text. What its fields mean is decided elsewhere."""

import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, TypedDict

import msgspec
import numpy as np
import polars as pl
from xopen import xopen

from rankagg.errors import InputError, option
from rankagg.reading import fields
from rankagg.wording import listed

MAX_BYTES = 4_000_000_000
BLOCK = 4_000_000
"""How many bytes are read at a time."""
OPENING = 1_000_000
"""The size of the first block, in which we look for the format and the header."""
_BINARY = {b"PAR1": "Parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls"}
"""Formats by their first four bytes."""
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_MARKDOWN = re.compile(rb"\n(```\w*|\|[:| ]*+-[-:| ]*+) *+(?=\r?\n|\Z)")
"""The fence around text that was pasted from a chat, and the rule under a table's header."""


class Content:
    """A source that is a Parquet file or a workbook, as `binary` says, or else text."""

    def __init__(self, source: Any, encoding: str | None = None) -> None:
        self._held: bytes | None = None
        self._encoding = None if isinstance(source, io.TextIOBase) else encoding
        self.is_legacy = False
        """Whether any text so far was no Unicode."""
        if isinstance(source, str) and source == "-":
            self.name = "standard input"
            self._hold(sys.stdin.buffer)
        elif isinstance(source, str | os.PathLike):
            self.name = str(source)
            if Path(source).is_fifo() or Path(source).is_char_device():
                with Path(source).open("rb") as stream:
                    self._hold(stream)
            elif Path(source).is_file():
                self._check_size(Path(source).stat().st_size)
        elif hasattr(source, "read"):
            self.name = "the stream"
            self._hold(source)
        else:
            raise InputError(f"cannot read a {type(source).__name__}; give a path, an open file or a frame")
        self.binary = _BINARY.get(next(self._unpacked(), b"")[:4])
        if self.binary:
            return
        if not self.opening.strip():
            raise InputError(f"{self.name} is empty")
        if b"\0" in self.opening.lstrip().partition(b"\n")[0].rstrip(b"\0"):
            remedy = f"save it as CSV in UTF-8, or name its encoding, as in {option('encoding', 'utf-16-le')}"
            raise InputError(f"{self.name} is not text, Parquet or a workbook; {remedy}")

    def _check_size(self, size: int) -> None:
        if size > MAX_BYTES:
            raise InputError(f"{self.name} is larger than the limit of {MAX_BYTES / 1e9:g} GB; drop the unused columns")

    def _hold(self, stream: Any) -> None:
        """Keep in memory what can be read only once."""
        buffer = io.BytesIO()
        while part := stream.read(BLOCK):
            buffer.write(part.encode(errors="surrogateescape") if isinstance(part, str) else part)
            self._check_size(buffer.tell())
        self._held = buffer.getvalue()

    def _unpacked(self) -> Iterator[bytes]:
        size = 0
        try:
            with xopen(self.name if self._held is None else io.BytesIO(self._held), "rb", threads=0) as stream:
                while block := stream.read(BLOCK if size else OPENING):
                    # A block ends with a line. In some encodings one byte does not show where, so there is one block.
                    finish = stream.read if self._encoding or block.startswith(_UTF16_MARKS) else stream.readline
                    block += finish(MAX_BYTES)
                    size += len(block)
                    self._check_size(size)
                    yield block
        except InputError:
            raise
        except Exception as error:  # each compression library has errors of its own for a damaged file
            cause = getattr(error, "strerror", None) or f"it cannot be unpacked ({error})"
            if not size and (suffix := re.search(r"\.(gz|bz2|xz|zst)$", self.name)) and Path(self.name).is_file():
                cause += f"; if it is not compressed, take {suffix[0]} off its name"
            raise InputError(f"cannot read {self.name}: {cause}") from error

    def _as_utf8(self, block: bytes) -> bytes:
        if self._encoding:
            try:
                return block.decode(self._encoding).removeprefix("\ufeff").encode()
            except (LookupError, ValueError) as error:
                raise InputError(f"cannot read {self.name} as {self._encoding!r}: {error}") from error
        if block.isascii():
            return block
        from bs4 import UnicodeDammit

        # These are tried after any byte order mark. The last fits all bytes, so no encoding is ever guessed at.
        decoded = UnicodeDammit(block, user_encodings=["utf-8", "cp1252", "latin-1"])
        self.is_legacy |= decoded.original_encoding in ("cp1252", "latin-1")
        return str(decoded.unicode_markup).encode()

    def blocks(self) -> Iterator[bytes]:
        """The text as UTF-8, in whole lines that end in a line feed."""
        for block in map(self._as_utf8, self._unpacked()):
            if b"\r" in block:
                block = re.sub(rb"\r(?!\n)", b"\n", block)
            if b"`" in block or b"|" in block:
                block = _MARKDOWN.sub(b"\n", b"\n" + block)[1:]
            yield block

    @cached_property
    def opening(self) -> bytes:
        """The first block."""
        return next(self.blocks(), b"")

    def read(self) -> bytes:
        return b"".join(self._unpacked() if self.binary else self.blocks())


HEAD = 50
"""The first rows, in which we look for the header and the separator. A title block is far shorter."""
POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)

Batches = Callable[[Any], Iterable[list[Any]]]
"""Gives all records, a list at a time. Its argument is a type that says how much of each is needed."""
Body = Callable[[Sequence[int], int | None], Iterator[list[Any]]]
"""Gives the values of some columns, a batch at a time: the first so many of each batch, or all for None."""


@dataclass(eq=False)
class RawTable:
    """Rows of text: the `rows`, which are lists of any values, and then those in the `body`."""

    source: str
    format: str
    rows: Sequence[Sequence[Any]] = ()
    body: Body = lambda columns, length: iter(())
    named: bool = False
    """Whether the format keeps the column names apart from the data. They are row 0 all the same."""
    index: int = 0
    """How many of the first columns are a frame's index."""
    separator: bytes = b""
    local: bool = False
    """Whether numbers may have been typed with local marks, so that 1.200 could be 1200."""
    stored: frozenset[str] = frozenset()
    """The fields that a workbook stores as numbers, and that no mark is in doubt for."""

    @cached_property
    def head(self) -> list[list[str]]:
        below = (row for batch in self.body(range(self.width()), HEAD) for row in zip_longest(*batch))
        return [trimmed(row) for row in (*self.rows[:HEAD], *islice(below, HEAD))]

    def width(self) -> int:
        return max(map(len, self.rows))

    def parts(self, columns: Sequence[int]) -> Iterator[pl.LazyFrame]:
        """These `columns` of all rows, as text, a part at a time. A row that is too short has empty fields."""
        width = self.width()
        present = [k for k in columns if k < width]
        top = [[row[k] if k < len(row) else None for row in self.rows] for k in present]
        done = 0
        for batch in chain([top], self.body(present, None)):
            try:
                part = pl.LazyFrame({str(k): _as_text(values) for k, values in zip(present, batch)})
            except UnicodeEncodeError as error:
                row = done + next(k for k, row in enumerate(zip(*batch)) if error.object in map(fields.text, row))
                raise InputError(f"{self.place(row)}: {fields.shown(error.object)} holds half a character") from error
            yield part.with_columns(pl.lit("").alias(str(k)) for k in columns if k >= width)
            done += len(batch[0])
            del batch  # or the garbage collector walks through it again and again while the next is parsed

    def place(self, row: int) -> str:
        """Where a row stands, as a spreadsheet counts."""
        if self.named:
            return f"{self.source}, record {row}" if row else f"{self.source}, column names"
        return f"{self.source}, row {row + 1}"


def _as_text(values: Any) -> pl.Series:
    is_text = isinstance(values, pl.Series) or set(map(type, values)) == {str}
    return pl.Series(values if is_text else list(map(fields.text, values)), dtype=pl.String)


def trimmed(row: Iterable[Any]) -> list[str]:
    """The cleaned fields, without the empty ones at the end."""
    names = [fields.name(fields.text(field)) for field in row]
    while names and not names[-1]:
        names.pop()
    return names


def sheets(content: Content, sheet: str | None) -> list[RawTable]:
    """The chosen `sheet` of a workbook, or all that hold something."""
    from python_calamine import CalamineError, CalamineWorkbook

    found = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content.read()))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{content.name} has no sheet {sheet!r}; its sheets are {listed(book.sheet_names)}")
        for title in book.sheet_names if sheet is None else [sheet]:
            own = book.get_sheet_by_name(title, load_merged_cells=False)
            if rows := own.to_python(skip_empty_area=False, preserve_errors=True):
                values = {field for row in rows for field in row if isinstance(field, float | str)}
                stored = frozenset({fields.text(field) for field in values if isinstance(field, float)} - values)
                kind = f"{content.binary}, sheet {title!r}"
                found.append(RawTable(content.name, kind, rows, local=True, stored=stored))
    except CalamineError as error:
        raise InputError(f"{content.name} is not a workbook that can be opened: {error}") from error
    if not found:
        raise InputError(f"{content.name} is empty")
    return found


def _by_columns(column: Callable[[int, int | None], Any]) -> Body:
    """The body of a frame, whose columns are read one by one."""
    return lambda columns, length: iter([[column(k, length) for k in columns]])


def from_polars(source: str, kind: str, frame: pl.LazyFrame) -> RawTable:
    """The rows' names come first, as in a CSV. Parquet has them last: as pandas' index, or beside numbers only."""
    types = frame.collect_schema()
    index = [name for name in types if name.startswith("__index_level_")]
    texts = [name for name in types if not types[name].is_numeric()]
    names = sorted(types, key=lambda name: name not in index and [name] != texts)

    def column(k: int, length: int | None) -> pl.Series | list[Any]:
        try:
            values = frame.select(pl.selectors.by_name(names[k])).slice(0, length).collect().to_series()
        except POLARS_ERRORS:
            if length is None:
                raise
            return []  # it matters only if the column is used, and then it comes again
        if values.dtype.is_float():  # 2.0 is the same item as the 2 in a column of integers
            return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if values.dtype == pl.Datetime:  # in UTC, since polars cannot write every time zone
            values = values.to_physical().cast(pl.Datetime(values.dtype.time_unit))  # type: ignore[attr-defined]
        if values.dtype.is_numeric() or values.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Datetime):
            return values.cast(pl.String)
        return values.to_list()

    header = ["" if name in index else name for name in names]
    return RawTable(source, kind, [header], _by_columns(column), named=True, index=len(index))


def from_pandas(frame: Any) -> RawTable:
    """The index comes first, as in a CSV."""
    levels = frame.index.nlevels

    def column(k: int, length: int | None) -> pl.Series:
        values = frame.index.get_level_values(k)[:length] if k < levels else frame.iloc[:length, k - levels]
        try:
            codes, distinct = values.factorize()
        except TypeError:  # lists and dicts
            codes, distinct = values.map(fields.text).factorize()
        # A missing value has the code -1, which picks the empty text at the end.
        return pl.Series([*map(fields.text, distinct), ""], dtype=pl.String).gather(codes)

    header = [*frame.index.names, *frame.columns]
    return RawTable("the frame", "pandas", [header], _by_columns(column), named=True, index=levels)


def _checked(shape: Any, source: str, batches: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """The `batches`, all of whose records must be of this `shape`."""
    done = 1
    for records in batches:
        if not all(issubclass(kind, shape) for kind in set(map(type, records))):
            k = next(k for k, record in enumerate(records, done) if not isinstance(record, shape))
            raise InputError(f"{source}, record {k}: expected {'an object' if shape is dict else 'a list'}")
        done += len(records)
        yield records


def from_records(source: str, kind: str, batches: Batches) -> RawTable:
    """A table of objects, of which each key is a column, or of lists that are its rows."""
    first = next(chain.from_iterable(batches(Any)), None)
    if first is None:
        raise InputError(f"{source} is empty")
    if isinstance(first, list | tuple):
        return RawTable(source, kind, list(chain.from_iterable(_checked(list | tuple, source, batches(Any)))))
    keys: list[Any] = []
    for records in _checked(dict, source, batches(dict[str, msgspec.Raw])):  # the values are left unparsed
        if not set().union(*records).issubset(keys):  # which is quicker than keeping their order
            keys = list(dict.fromkeys(chain(keys, *records)))

    def body(columns: Sequence[int], length: int | None) -> Iterator[list[Any]]:
        names = [keys[k] for k in columns]
        wanted = TypedDict("wanted", dict.fromkeys(names, Any), total=False)  # type: ignore[misc]
        for records in filter(None, batches(wanted)):
            yield [[record.get(name) for record in islice(records, length)] for name in names]

    return RawTable(source, kind, [keys], body, named=True)


def _decode(source: str, document: str, line: int = 0) -> Any:
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {line + error.lineno}: not valid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source}: the JSON is nested too deeply, or holds a number that is too long") from error


def _lines(content: Content, shape: Any) -> Iterator[list[Any]]:
    """The records of JSON Lines, as `Batches` gives them."""
    start = 0
    for block in content.blocks():
        try:
            yield msgspec.json.Decoder(shape).decode_lines(block)
        except (RecursionError, ValueError, msgspec.DecodeError):
            # Python's own parser names the line, and takes the NaN that it writes.
            lines = enumerate(block.decode().split("\n"), start)
            yield [_decode(content.name, line, k) for k, line in lines if line.strip()]
        start += block.count(b"\n")


def _records_in(document: dict[str, Any]) -> list[Any]:
    """The records that one object holds."""
    values = list(document.values())
    nested = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(nested) == 1:  # {"version": 1, "battles": [{...}, ...]}
        return nested[0]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row)) for row in zip(*values)]  # {"winner": ["A", ...], "loser": ["B", ...]}
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        # {"winner": {"0": "A", ...}, "loser": {"0": "B", ...}}, as pandas writes a frame
        return [{key: column[label] for key, column in document.items()} for label in values[0]]
    return [document]


def from_json(content: Content) -> RawTable | None:
    """Records in a list, under one key or one a line; an object of columns; or a list of rows. None if no JSON."""
    is_named = content.name.lower().endswith((".json", ".jsonl"))
    if not is_named and not re.match(rb'\s*(\{\s*["}]|\[\s*[][{])', content.opening):
        return None
    if re.match(rb"\s*+(\{.*\}[^\S\n]*+\n\s*+\{|\[.*\][^\S\n]*+\n\s*+\[)", content.opening):  # a record on each line
        return from_records(content.name, "JSON Lines", partial(_lines, content))
    document = _decode(content.name, content.read().decode())
    records = _records_in(document) if isinstance(document, dict) else document
    if not isinstance(records, list):
        raise InputError(f'{content.name} holds one value, not records such as [{{"winner": "A", "loser": "B"}}]')
    return from_records(content.name, "JSON", lambda _: [records])


def from_memory(source: Any, *, is_pairs: bool) -> RawTable | None:
    """A frame, an array or a list as a table. If it `is_pairs`, a list of rows holds (winner, loser)."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return from_polars("the frame", "polars", source.lazy())
    if hasattr(source, "iloc") and hasattr(source, "columns"):  # told by its attributes, since pandas may be absent
        return from_pandas(source)
    if not isinstance(source, np.ndarray | list | tuple):
        return None
    rows = np.atleast_1d(source).tolist() if isinstance(source, np.ndarray) else list(source)
    if is_pairs and rows and not isinstance(rows[0], dict):
        if not all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
            raise InputError(f"a list must hold (winner, loser), or whole rankings with {option('rankings', True)}")
        return RawTable("the list", "Python", [("winner", "loser"), *rows], named=True)
    return from_records("the list", "Python", lambda _: [rows])
