"""JSON and JSON Lines as tables."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from rankagg.errors import InputError
from rankagg.reading import cells
from rankagg.reading.tables import Table, counted, grid, lazy_table

if TYPE_CHECKING:
    import polars as pl


def _decode(source: str, document: bytes, line: int = 0) -> Any:
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {line + error.lineno}: not valid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source}: the JSON is nested too deeply, or holds a number that is too long") from error


def is_json(source: str, opening: bytes) -> bool:
    """Whether the name `source`, or the `opening` of its content, shows JSON."""
    opening = b"".join(opening.split())
    return opening.startswith((b'{"', b"[{", b"[[", b"[]", b"{}")) or source.lower().endswith((".json", ".jsonl"))


def _streamed(source: str, content: bytes) -> Table | None:
    """JSON Lines without a Python object for each record, if polars can parse them all."""
    import polars as pl

    try:
        names = pl.scan_ndjson(content, infer_schema_length=None).collect_schema().names()
        frame = pl.read_ndjson(content, schema=dict.fromkeys(names, pl.String))
    except pl.exceptions.PolarsError:
        return None
    return lazy_table(source, "JSON Lines", frame.lazy())


def _is_json_lines(content: bytes) -> bool:
    """Whether the first line is a whole object or list, and the second starts another."""
    filled = (line.strip() for line in io.BytesIO(content) if line.strip())
    lines = list(islice(filled, 2))
    if len(lines) < 2:
        return False
    first, second = lines
    return first[:1] + first[-1:] in (b"{}", b"[]") and second[:1] == first[:1]


def _records_in(document: dict[str, Any]) -> list[Any]:
    """The records that one object holds."""
    values = list(document.values())
    nested = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(nested) == 1:  # {"version": 1, "battles": [{...}, ...]}
        return nested[0]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        # {"winner": ["A", ...], "loser": ["B", ...]}
        return [dict(zip(document, row)) for row in zip(*values)]
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        # {"winner": {"0": "A", ...}, "loser": {"0": "B", ...}}, as pandas writes a frame
        return [{key: column[label] for key, column in document.items()} for label in values[0]]
    return [document]


def json_table(source: str, content: bytes) -> Table:
    """Records in a list, under one key or one a line; an object of columns; or a list of rows."""
    if _is_json_lines(content):
        kind = "JSON Lines"
        holds_objects = re.match(rb"\s*\{", content)
        table = _streamed(source, content) if holds_objects else None
        if table:
            return table
        document = [_decode(source, line, k) for k, line in enumerate(io.BytesIO(content)) if line.strip()]
    else:
        kind = "JSON"
        document = _decode(source, content)
    if isinstance(document, dict):
        document = _records_in(document)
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

    def scan(skip: int, width: int, columns: Sequence[int]) -> Iterator["pl.DataFrame"]:
        import polars as pl

        chosen = {str(k): [cells.text(record.get(names[k])) for record in document] for k in columns}
        yield counted(pl.LazyFrame(chosen, schema=dict.fromkeys(chosen, pl.String)))

    return Table(source, kind, rows, scan, named=True)
