"""JSON and JSON Lines as tables."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import polars as pl

from rankagg.errors import InputError
from rankagg.reading.formats.sources import Content
from rankagg.reading.formats.tables import HEAD, Table, trimmed

_OPENING = re.compile(rb'\s*(\{\s*["}]|\[\s*[][{])')
_LINES = re.compile(rb"\s*(\{.*\}\s*\n\s*\{|\[.*\]\s*\n\s*\[)")
"""The first line is a whole object or list, and the second starts another."""


def is_json(content: Content) -> bool:
    return bool(_OPENING.match(content.opening)) or content.name.lower().endswith((".json", ".jsonl"))


def _decode(source: str, document: str, line: int = 0) -> Any:
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {line + error.lineno}: not valid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source}: the JSON is nested too deeply, or holds a number that is too long") from error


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


def _all_of(shape: Any, source: str, records: Iterable[Any]) -> Iterator[Any]:
    for k, record in enumerate(records, 1):
        if not isinstance(record, shape):
            raise InputError(f"{source}, record {k}: expected {'an object' if shape is dict else 'a list'}")
        yield record


class Objects(Table):
    """Each key of any of the `records()` is a column."""

    named = True

    def __init__(self, source: str, kind: str, records: Callable[[], Iterable[Any]]) -> None:
        self._records = records
        self._keys = list(dict.fromkeys(chain.from_iterable(_all_of(dict, source, records()))))
        super().__init__(source, kind, [self._keys])

    @cached_property
    def head(self) -> list[list[str]]:
        rows = (map(record.get, self._keys) for _, record in zip(range(HEAD), self._records()))
        return [trimmed(row) for row in (self._keys, *rows)]

    def parts(self, columns: Sequence[int]) -> Iterator[pl.LazyFrame]:
        keys = [self._keys[k] if k < len(self._keys) else None for k in columns]
        values = [[key] for key in keys]
        for record in self._records():
            for key, column in zip(keys, values):
                column.append(record.get(key))
        yield self.frame(dict(zip(columns, values)))


def from_records(source: str, kind: str, records: Callable[[], Iterable[Any]]) -> Table:
    """A table of objects, or of lists that are its rows."""
    first = next(iter(records()), None)
    if first is None:
        raise InputError(f"{source} is empty")
    if isinstance(first, list | tuple):
        return Table(source, kind, list(_all_of(list | tuple, source, records())))
    return Objects(source, kind, records)


def json_table(content: Content) -> Table:
    """Records in a list, under one key or one a line; an object of columns; or a list of rows."""

    def by_line() -> Iterator[Any]:
        start = 0
        for block in content.blocks():
            lines = block.decode().removesuffix("\n").split("\n")
            try:
                records = json.loads(f"[{','.join(filter(str.strip, lines))}]")
            except (RecursionError, ValueError):  # one line at a time is slower, but finds the line
                records = [_decode(content.name, line, k) for k, line in enumerate(lines, start) if line.strip()]
            yield from records
            start += len(lines)

    if _LINES.match(content.opening):
        return from_records(content.name, "JSON Lines", by_line)
    document = _decode(content.name, content.read().decode())
    if isinstance(document, dict):
        document = _records_in(document)
    if not isinstance(document, list):
        raise InputError(f'{content.name} holds one value, not records such as [{{"winner": "A", "loser": "B"}}]')
    return from_records(content.name, "JSON", lambda: document)
