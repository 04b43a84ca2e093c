"""The ledger: one row of evidence for each claim. It needs only the standard library, as the pytest plugin loads it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

PROPERTY = "rankagg"
"""The key under which a row travels, as JSON, in a test's `user_properties`."""
STREAM_PREFIX = "rankagg-row "
UNKNOWN_CLAIM = "no claim matches"
_AFTER_THE_PAPER = ("beyond", "sharp", "mallows", "property")


@dataclass
class Row:
    id: str
    statement: str
    expected: str
    verdict: str = "error"
    """One of "supported", "refuted", "inconclusive" and "error"."""
    cases: int = 0
    """Distinct instances tried."""
    trials: int = 0
    """Random samples drawn, over all cases."""
    tests: int = 0
    """Statistical tests made, each of which may give a false alarm."""
    witness: dict[str, Any] | None = None
    note: str = ""
    digest: str = ""
    """A hash of the cases, to show that two runs tried the same ones."""
    place: str = ""
    """The check's file and line."""

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.expected


def selects(selector: str, claim_id: str) -> bool:
    """`lemma-3` selects `lemma-3.5`, and `figure-1` selects `figure-1/borda/ln`."""
    selector = selector.lower().rstrip("/")
    return claim_id == selector or claim_id.startswith((f"{selector}/", f"{selector}."))


def _position(row: Row) -> tuple[int, str, int, str]:
    family, (file, _, line) = row.id.split("/")[0], row.place.partition(":")
    return _AFTER_THE_PAPER.index(family) if family in _AFTER_THE_PAPER else -1, file, int(line or 0), row.id


class Ledger:
    """The rows of one run, in the papers' order."""

    def __init__(self, rows: Iterable[Row], seed: int, thorough: bool) -> None:
        self.rows, self.seed, self.thorough = sorted(rows, key=_position), seed, thorough

    @property
    def passed(self) -> bool:
        return all(row.as_expected for row in self.rows)

    def replay(self, row: Row) -> str:
        """The command that runs this row's cases again."""
        return f"rankagg verify {row.id} --seed {self.seed}" + " --thorough" * self.thorough

    def to_dict(self) -> dict[str, Any]:
        claims = [asdict(row) for row in self.rows]
        return {"seed": self.seed, "thorough": self.thorough, "passed": self.passed, "claims": claims}
