"""JSON and JSON Lines as tables."""

import io
import json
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


def json_table(source: str, content: bytes) -> Table:
    """Records in a list, under one key or one a line; an object of columns; or a list of rows."""
    lines = list(islice((line.strip() for line in io.BytesIO(content) if line.strip()), 2))
    if len(lines) == 2 and lines[0][:1] + lines[0][-1:] in (b"{}", b"[]") and lines[1][:1] == lines[0][:1]:
        kind = "JSON Lines"
        if lines[0][:1] == b"{" and (table := _streamed(source, content)):
            return table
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

    def scan(skip: int, width: int, columns: Sequence[int]) -> Iterator["pl.DataFrame"]:
        import polars as pl

        chosen = {str(k): [cells.text(record.get(names[k])) for record in document] for k in columns}
        yield counted(pl.LazyFrame(chosen, schema=dict.fromkeys(chosen, pl.String)))

    return Table(source, kind, rows, scan, named=True)
