"""The text of a cell as a name, a keyword or a number."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Floats

_PADDING = re.compile("^[\\s\0\u200b\ufeff]+|[\\s\0\u200b\ufeff]+$")
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' ’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' ’]\d{3})+(,\d*)?"),
}


def text(value: object) -> str:
    """A value from JSON or a frame as a CSV would hold it."""
    if value is None:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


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
    return re.sub(r"[\W_]", "", folded) if re.search(r"[^\W\d_]", folded) else folded.replace(" ", "")


def shown(cell: str) -> str:
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")


def _parse(cell: str, mark: str) -> float | None:
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(rf"[^\d+\-{mark}]", "", cell)
    if mark == ",":
        cell = cell.translate(str.maketrans(".,", ",."))
    return float(cell) if _PLAIN.fullmatch(cell) else None


def is_number(cell: str) -> bool:
    return any(_parse(unicodedata.normalize("NFKC", name(cell)), mark) is not None for mark in ".,")


def numbers(cells: Sequence[str], place: Callable[[int], str], *, semicolons: bool, signed: bool = False) -> Floats:
    """Finite numbers that share one decimal mark. `place(k)` says where `cells[k]` stands.

    `1,234` is read as the other cells show. If none does, it is an error, and so is `1.234` between semicolons.
    """
    try:
        if semicolons or "_" in "".join(cells):
            raise ValueError
        values = np.array(cells, dtype=float)
    except ValueError:
        values = _local_numbers([unicodedata.normalize("NFKC", name(cell)) for cell in cells], place, semicolons)
    for k in np.flatnonzero(~np.isfinite(values) | ((values < 0) & (not signed)))[:1]:
        if np.isfinite(values[k]):
            raise InputError(f"{place(k)}: {shown(cells[k])} is negative; a count or a weight must be 0 or more")
        found = f"{shown(cells[k])} is not a finite number" if name(cells[k]) else "the number is missing"
        raise InputError(f"{place(k)}: {found}; correct it or delete the row")
    return values


def _local_numbers(cells: list[str], place: Callable[[int], str], semicolons: bool) -> Floats:
    cells = [cell.replace("−", "-") for cell in cells]
    readings = {mark: np.array([_parse(cell, mark) for cell in cells], dtype=float) for mark in ".,"}
    point, comma = (np.isnan(readings[other]) & ~np.isnan(readings[mark]) for mark, other in (".,", ",."))
    if point.any() and comma.any():
        k = int(max(point.argmax(), comma.argmax()))
        raise InputError(f"{place(k)}: {shown(cells[k])} has another decimal mark than the numbers before it; use one")
    if not point.any() and not comma.any():
        for k, cell in enumerate(cells):
            if _EITHER_WAY.fullmatch(cell) and (semicolons or "," in cell):
                whole, fraction = re.split("[.,]", cell)
                raise InputError(
                    f"{place(k)}: {shown(cell)} may be a decimal or {whole}{fraction}; "
                    f"write {whole}{fraction}, or add a 0 to the decimal"
                )
    return readings["," if comma.any() else "."]
