"""The text of a cell as a name, a keyword or a number."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Floats

_PADDING = re.compile("^[\\s\0\u200b\ufeff]+|[\\s\0\u200b\ufeff]+$")
"""Spaces, NULs, zero-width spaces and byte order marks at either end."""
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
"""Such as 1,234, whose mark may be a decimal one or may group thousands."""
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' ’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' ’]\d{3})+(,\d*)?"),
}
"""For each decimal mark, a number whose thousands are grouped."""
_LETTER = re.compile(r"[^\W\d_]")
_SHOWN_LENGTH = 60
"""The most characters of a cell that a message quotes."""


def text(value: object) -> str:
    """A value from JSON or a frame as a CSV would hold it."""
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def name(cell: str) -> str:
    """An item's name, without differences that cannot be seen."""
    bare = _PADDING.sub("", cell)
    if cell[:1] == " " and len(bare) > 1 and bare[0] == bare[-1] == '"':  # `a, "b"`: the space hid the quotes
        bare = bare[1:-1].replace('""', '"')
    return " ".join(unicodedata.normalize("NFC", bare).split())


def loose(item: str) -> str:
    """What two names share if one may be a slip for the other."""
    return unicodedata.normalize("NFKC", item).casefold().rstrip(".")


def keyword(cell: str) -> str:
    """A header or an outcome, without its case, spaces and punctuation. A number keeps its sign and point."""
    folded = unicodedata.normalize("NFKC", name(cell)).casefold()
    if _LETTER.search(folded):
        return re.sub(r"[\W_]", "", folded)
    return folded.replace(" ", "")


def shown(cell: str) -> str:
    """A cell as a message quotes it."""
    if len(cell) > _SHOWN_LENGTH:
        cell = cell[: _SHOWN_LENGTH - len("...")] + "..."
    return repr(cell)


def _parse(cell: str, mark: str) -> float | None:
    """The number in `cell` if `mark` is its decimal mark, or None."""
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(rf"[^\d+\-{mark}]", "", cell)
    if mark == ",":
        cell = cell.translate(str.maketrans(".,", ",."))
    return float(cell) if _PLAIN.fullmatch(cell) else None


def is_number(cell: str) -> bool:
    """Whether `cell` is a number under either decimal mark."""
    cell = _normalised(cell)
    return any(_parse(cell, mark) is not None for mark in ".,")


def _normalised(cell: str) -> str:
    """With full-width digits and narrow spaces as ordinary ones."""
    return unicodedata.normalize("NFKC", name(cell))


def numbers(cells: Sequence[str], place: Callable[[int], str], *, semicolons: bool, signed: bool = False) -> Floats:
    """Finite numbers that share one decimal mark. `place(k)` says where `cells[k]` stands.

    `1,234` is read as the other cells show. If none does, it is an error, and so is `1.234` between `semicolons`.
    Only if `signed` may a number be negative.
    """
    # Between semicolons a point may group thousands, so those cells are never taken at face value.
    values = None if semicolons else _plain_numbers(cells)
    if values is None:
        values = _local_numbers([_normalised(cell) for cell in cells], place, semicolons)
    bad = ~np.isfinite(values)
    if not signed:
        bad |= values < 0
    if not bad.any():
        return values
    k = int(bad.argmax())
    if np.isfinite(values[k]):
        raise InputError(f"{place(k)}: {shown(cells[k])} is negative; a count or a weight must be 0 or more")
    found = f"{shown(cells[k])} is not a finite number" if name(cells[k]) else "the number is missing"
    raise InputError(f"{place(k)}: {found}; correct it or delete the row")


def _plain_numbers(cells: Sequence[str]) -> Floats | None:
    """The numbers, if all are written as Python writes them."""
    if "_" in "".join(cells):  # Python would read 1_0 as 10
        return None
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        return None


def _local_numbers(cells: list[str], place: Callable[[int], str], semicolons: bool) -> Floats:
    """The numbers under the decimal mark that the cells show, with NaN for a cell that is none."""
    cells = [cell.replace("−", "-") for cell in cells]
    with_point = np.array([_parse(cell, ".") for cell in cells], dtype=float)
    with_comma = np.array([_parse(cell, ",") for cell in cells], dtype=float)
    only_point = np.isnan(with_comma) & ~np.isnan(with_point)
    only_comma = np.isnan(with_point) & ~np.isnan(with_comma)
    if only_point.any() and only_comma.any():
        k = int(max(only_point.argmax(), only_comma.argmax()))
        raise InputError(f"{place(k)}: {shown(cells[k])} has another decimal mark than the numbers before it; use one")
    if not only_point.any() and not only_comma.any():
        for k, cell in enumerate(cells):
            if _EITHER_WAY.fullmatch(cell) and (semicolons or "," in cell):
                whole, fraction = re.split("[.,]", cell)
                raise InputError(
                    f"{place(k)}: {shown(cell)} may be a decimal or {whole}{fraction}; "
                    f"write {whole}{fraction}, or add a 0 to the decimal"
                )
    return with_comma if only_comma.any() else with_point
