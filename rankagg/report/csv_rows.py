"""Rows of a sweep as a CSV file."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from rankagg.report.terminal import inert

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    guard = "'" if value.lstrip().startswith(_FORMULA_STARTS) else ""
    return guard + inert(value)


def csv_file(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """The first row's keys are the header. Text that a spreadsheet would run gets an apostrophe in front."""
    if not rows:
        return b""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode(errors="backslashreplace")
