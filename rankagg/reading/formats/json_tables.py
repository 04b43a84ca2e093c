"""JSON and JSON Lines as tables."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, TypedDict

import msgspec
import polars as pl

from rankagg.errors import InputError
from rankagg.reading.formats.sources import Content
from rankagg.reading.formats.tables import HEAD, Table, padded, trimmed

_OPENING = re.compile(rb'\s*(\{\s*["}]|\[\s*[][{])')
_LINES = re.compile(rb"\s*(\{.*\}\s*\n\s*\{|\[.*\]\s*\n\s*\[)")
"""The first line is a whole object or list, and the second starts another."""

Batches = Callable[[Any], Iterable[list[Any]]]
"""Gives all records, a list at a time. Its argument is a type that says how much of each is needed."""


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


def _check_shape(shape: Any, source: str, records: list[Any], done: int = 0) -> None:
    """All `records`, which follow so many that are `done`, must be of this `shape`."""
    if all(issubclass(kind, shape) for kind in set(map(type, records))):
        return
    k = next(k for k, record in enumerate(records) if not isinstance(record, shape))
    raise InputError(f"{source}, record {done + k + 1}: expected {'an object' if shape is dict else 'a list'}")


class Objects(Table):
    """Each key of any record is a column."""

    named = True

    def __init__(self, source: str, kind: str, batches: Batches) -> None:
        self._batches = batches
        keys: dict[Any, None] = {}
        done = 0
        for records in batches(dict[str, msgspec.Raw]):  # the values are left unparsed
            _check_shape(dict, source, records, done)
            keys |= dict.fromkeys(chain.from_iterable(records))
            done += len(records)
        self._keys = list(keys)
        super().__init__(source, kind, [self._keys])

    @cached_property
    def head(self) -> list[list[str]]:
        records = islice(chain.from_iterable(self._batches(Any)), HEAD)
        return [trimmed(self._keys), *(trimmed(map(record.get, self._keys)) for record in records)]

    def parts(self, columns: Sequence[int]) -> Iterator[pl.LazyFrame]:
        yield from super().parts(columns)
        keys = {k: self._keys[k] for k in columns if k < len(self._keys)}
        wanted = TypedDict("wanted", dict.fromkeys(keys.values(), Any), total=False)  # type: ignore[misc]
        done = 1
        for records in self._batches(wanted):
            frame = self.frame({k: [record.get(key) for record in records] for k, key in keys.items()}, done)
            yield padded(frame, columns, self.width())
            done += len(records)


def from_records(source: str, kind: str, batches: Batches) -> Table:
    """A table of objects, or of lists that are its rows."""
    first = next(chain.from_iterable(batches(Any)), None)
    if first is None:
        raise InputError(f"{source} is empty")
    if not isinstance(first, list | tuple):
        return Objects(source, kind, batches)
    rows = list(chain.from_iterable(batches(Any)))
    _check_shape(list | tuple, source, rows)
    return Table(source, kind, rows)


def _lines(content: Content, shape: Any) -> Iterator[list[Any]]:
    """The records of JSON Lines, as `Batches` gives them."""
    decoder = msgspec.json.Decoder(shape)
    start = 0
    for block in content.blocks():
        try:
            records = decoder.decode_lines(block)
        except (RecursionError, ValueError, msgspec.DecodeError):
            # Python's own parser names the line, and takes the NaN that it writes.
            lines = enumerate(block.decode().split("\n"), start)
            records = [_decode(content.name, line, k) for k, line in lines if line.strip()]
        yield records
        start += block.count(b"\n")


def json_table(content: Content) -> Table:
    """Records in a list, under one key or one a line; an object of columns; or a list of rows."""
    if _LINES.match(content.opening):
        return from_records(content.name, "JSON Lines", partial(_lines, content))
    document = _decode(content.name, content.read().decode())
    if isinstance(document, dict):
        document = _records_in(document)
    if not isinstance(document, list):
        raise InputError(f'{content.name} holds one value, not records such as [{{"winner": "A", "loser": "B"}}]')
    return from_records(content.name, "JSON", lambda _: [document])
