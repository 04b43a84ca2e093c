"""Rows of a sweep as a CSV file."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from rankagg.report.terminal import inert

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def csv_text(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    guard = "'" if text.lstrip().startswith(_FORMULA_STARTS) else ""
    return guard + inert(text)


def _cell(value: Any) -> Any:
    return csv_text(value) if isinstance(value, str) else value


def csv_file(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """The first row's keys are the header."""
    if not rows:
        return b""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode(errors="backslashreplace")
