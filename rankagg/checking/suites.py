"""Where our own claims are, and what they say, without running them."""

import runpy
from collections.abc import Sequence
from pathlib import Path

from rankagg.checking.ledger import Row, in_order, selects, unmatched
from rankagg.errors import InputError

SUITES = ("theorems", "properties")


def suites_folder() -> Path:
    """Where `theorems/` and `properties/` are: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_suites" if (package / "_suites").is_dir() else package.parent


def suite_paths() -> list[Path]:
    return [suites_folder() / suite for suite in SUITES]


def is_ours(file: Path) -> bool:
    return file.resolve().parent in suite_paths()


def catalogue(ids: Sequence[str] = ()) -> list[Row]:
    """The blank rows of the claims that `ids` select, or of all."""
    rows = []
    for suite in suite_paths():
        for file in sorted(suite.glob("test_*.py")):
            tests = [value for name, value in runpy.run_path(str(file)).items() if name.startswith("test_")]
            rows += [claim.blank_row() for test in tests for claim in getattr(test, "claims", ())]
    if error := unmatched(ids, [row.id for row in rows]):
        raise InputError(error)
    return in_order(row for row in rows if not ids or any(selects(selector, row.id) for selector in ids))


def full_place(row: Row) -> str:
    """The path of the row's check, and its line."""
    name, _, line = row.place.partition(":")
    return next(f"{suite / name}:{line}" for suite in suite_paths() if (suite / name).exists())
