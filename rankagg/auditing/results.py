"""What an audit reports."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rankagg.json_values import as_plain
from rankagg.model.types import Floats
from rankagg.rankers.pasted import PastedTest
from rankagg.rankers.shapes import RowOrder

CELL_CONDITIONS = ("btl", "ln", "gln")
SAMPLINGS = ("uniform", "skewed")
NESTED_CELLS = tuple(f"{under}/{sampling}" for under in CELL_CONDITIONS for sampling in SAMPLINGS)
"""The cells in which every pair meets. None contains a later one."""
SPARSE_CELL = "btl/sparse"
CELLS = (*NESTED_CELLS, SPARSE_CELL)
PLAINEST_CELL = CELLS[0]
COMPARISONS = ("same-order", "same-gaps", "same-state")
"""The checks against another ranker. Only two online raters have the last."""

AuditVerdict = Literal["passes", "fails", "inconclusive", "not applicable"]
Cause = Literal[
    "wrong-limit",
    "extreme-skew",
    "noise",
    "reversed",
    "ties-or-nan",
    "crash",
    "time-out",
    "depends-on-labels",
    "depends-on-row-order",
    "wrong-order",
    "ranks-across-groups",
    "mutates-input",
    "unequal-scores",
    "draw-favours-a-side",
    "depends-on-sides",
    "depends-on-size",
    "overflow",
    "drops-rows",
    "out-of-range",
    "not-complementary",
    "miscalibrated",
    "bad-interval",
    "undercovers",
    "wrong-update",
    "wrong-on-average",
    "draw-counts-twice",
    "depends-on-level",
    "different-state",
    "different-order",
    "different-gaps",
]


@dataclass(frozen=True, eq=False)
class AuditWitness:
    """A witness: counts on which the ranker was seen to fail."""

    wins: Floats
    seed: RowOrder
    """The order of the rows or the games themselves, for a ranker that takes rows."""
    scores: Floats
    order: list[int] | None = None
    """The right order, if there is one."""
    pair: tuple[int, int] | None = None
    """The first item belongs above the second, and does not score higher."""
    read: list[int] | None = None
    """The items whose scores count, if not all."""
    refusable: bool = False
    """Whether a clear refusal or a warning would do."""
    P: list[list[str]] | None = None
    """The matrix of which `wins` are the expected counts, to the nearest game."""
    claim: str | None = None
    """The body of its test, if the check writes its own. It may use `ranker`, `wins`, `seed` and any helper."""
    recipe: str | None = None
    """Python that builds `wins`, where they are too many to print."""
    other_scores: Floats | None = None
    """What another ranker gave, or this one on the other form of the same games."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "wins": self.wins.astype(np.int64).tolist(),
            "P": self.P,
            "order": self.order,
            "scores": as_plain(self.scores),
            "pair": as_plain(self.pair),
            "row_order": None if isinstance(self.seed, list) else self.seed,
            "games": as_plain(self.seed) if isinstance(self.seed, list) else None,
            "other_scores": as_plain(self.other_scores),
        }


@dataclass
class Coverage:
    """The cases of a cell that the ranker got right, those that were not reached, and those left in doubt."""

    cases: int = 0
    most_items: int = 0
    most_skew: int = 0
    least_gap: float = 1
    skipped: int = 0
    unsettled: int = 0


@dataclass
class Outcome:
    """The result of one check."""

    verdict: AuditVerdict
    detail: str
    cause: Cause | None = None
    witness: AuditWitness | None = None
    coverage: Coverage | None = None
    found_in: str | None = None
    """The narrower cell whose witness this is, if it is not the cell's own."""
    regression: PastedTest | None = None
    of_the_method: bool = False
    """Whether a correct ranker of this kind may fail a probe in this way, so that it is no bug."""
    cut_short: bool = False
    """Whether time or memory ran out before the check was done."""

    @property
    def test(self) -> str | None:
        """A pytest module that fails until the fault is mended."""
        return self.regression.source if self.regression else None

    def unfinished(self, reason: str) -> "Outcome":
        """What stands if the search was cut short for `reason`: a failure does, and a pass does not."""
        remark = f"; the search did not finish, since {reason}"
        verdict: AuditVerdict = "fails" if self.verdict == "fails" else "inconclusive"
        return replace(self, verdict=verdict, detail=self.detail.removesuffix(remark) + remark, cut_short=True)

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "cause": self.cause,
            "detail": self.detail,
            "cut_short": self.cut_short,
            "witness": self.witness and self.witness.to_dict(),
            "found_in": self.found_in,
            "coverage": as_plain(self.coverage),
            "test": self.test,
        }


@dataclass
class SampleNeed:
    """How many comparisons reach the target with probability 1 - `delta`, under BTL with these weights."""

    weights: list[int]
    delta: float
    m: int | None = None
    interval: list[int] | None = None
    reason: str | None = None
    """Why `m` is missing."""
    references: dict[str, int | None] = field(default_factory=dict)
