"""What an audit reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Floats
from rankagg.plain import as_plain
from rankagg.rankers.conventions import Convention
from rankagg.rankers.pasted import pytest_source
from rankagg.rankers.shapes import RowOrder

CLASSES = ("btl", "ln", "gln")
SAMPLINGS = ("uniform", "skewed")
NESTED_CELLS = tuple(f"{under}/{sampling}" for under in CLASSES for sampling in SAMPLINGS)
"""The cells in which every pair meets. None contains a later one."""
SPARSE_CELL = "btl/sparse"
CELLS = (*NESTED_CELLS, SPARSE_CELL)
PLAINEST_CELL = CELLS[0]
PROBES = (
    *("relabelling", "row-order", "unbeaten", "winless", "disconnected", "two-items", "mutates-input"),
    *("no-upsets", "equal-records", "draws", "sides", "many-items", "large-counts"),
    *("probabilities", "calibration", "intervals", "updates", "on-average"),
)
CHECKS = CELLS + PROBES
COMPARISONS = ("same-order", "same-gaps")
"""The checks against another ranker."""

Verdict = Literal["passes", "fails", "inconclusive", "not applicable"]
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
    "different-order",
    "different-gaps",
]


def named(names: str | Iterable[str]) -> list[str]:
    """The checks that `names` stand for, which may be joined by commas.

    "btl" is its uniform and its skewed cell, and there are "sparse", "cells", "probes", "all" and "against".
    """
    groups: dict[str, tuple[str, ...]] = {
        "all": CHECKS,
        "cells": CELLS,
        "probes": PROBES,
        "sparse": (SPARSE_CELL,),
        "against": COMPARISONS,
    }
    for check in CHECKS + COMPARISONS:
        groups[check] = (check,)
    for part in CLASSES + SAMPLINGS:
        groups[part] = tuple(cell for cell in NESTED_CELLS if part in cell.split("/"))

    if isinstance(names, str):
        names = [names]
    chosen: set[str] = set()
    for name in names:
        for word in name.lower().split(","):
            word = word.strip()
            if word not in groups:
                raise InputError(f"unknown check {word!r}: choose from {', '.join(groups)}")
            chosen.update(groups[word])
    return [check for check in CHECKS + COMPARISONS if check in chosen]


@dataclass(frozen=True, eq=False)
class Example:
    """A witness: counts on which the ranker was seen to fail."""

    wins: Floats
    seed: RowOrder
    """The order of the rows or the games themselves, for a ranker that takes rows."""
    scores: Floats
    order: list[int] | None = None
    """The right order, if there is one."""
    pair: tuple[int, int] | None = None
    """The first item belongs above the second, and does not score higher."""
    other: tuple[list[int], RowOrder] | None = None
    """Other labels and another order of the rows, which gave another ranking."""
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


@dataclass(frozen=True)
class RegressionTest:
    """The parts of a pytest module with one test."""

    name: str
    body: list[str]
    imports: list[str]
    helpers: list[str]
    """The source of each function that the body calls."""

    @property
    def source(self) -> str:
        return pytest_source(self.name, self.body, self.imports, self.helpers)


@dataclass
class Outcome:
    """The result of one check."""

    verdict: Verdict
    detail: str
    cause: Cause | None = None
    witness: Example | None = None
    coverage: Coverage | None = None
    found_in: str | None = None
    """The narrower cell whose witness this is, if it is not the cell's own."""
    regression: RegressionTest | None = None

    @property
    def test(self) -> str | None:
        """A pytest module that fails until the fault is mended."""
        return self.regression.source if self.regression else None

    def unfinished(self, reason: str) -> "Outcome":
        """This failure, with a word that its search was cut short for `reason`. A whole one may find a plainer one."""
        remark = f"; the search did not finish, since {reason}"
        return replace(self, detail=self.detail.removesuffix(remark) + remark)

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "cause": self.cause,
            "detail": self.detail,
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


@dataclass
class Audit:
    """The result of `audit`."""

    ranker: str
    convention: Convention
    seed: int
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    need: SampleNeed | None = None
    notes: list[str] = field(default_factory=list)
    top: int | None = None
    version: str = ""
    """That of the ranker's package, where it ran."""
    against: str | None = None
    """The ranker that it was compared with."""

    @property
    def cells(self) -> dict[str, Outcome]:
        return {name: self.outcomes[name] for name in CELLS if name in self.outcomes}

    @property
    def probes(self) -> dict[str, Outcome]:
        return {name: self.outcomes[name] for name in PROBES if name in self.outcomes}

    @property
    def comparisons(self) -> dict[str, Outcome]:
        return {name: self.outcomes[name] for name in COMPARISONS if name in self.outcomes}

    @property
    def checks(self) -> dict[str, Outcome]:
        """All the outcomes, in the order of the report."""
        return self.cells | self.probes | self.comparisons

    def unmet(self, required: str | Iterable[str]) -> list[str]:
        """Those of the `required` checks that failed, were inconclusive, or did not run."""
        passed = {name for name, outcome in self.outcomes.items() if outcome.verdict in ("passes", "not applicable")}
        return [name for name in named(required) if name not in passed]

    def __repr__(self) -> str:
        lines = [f"Audit of {self.ranker}"]
        for name, outcome in self.checks.items():
            cause = f" ({outcome.cause})" if outcome.cause else ""
            lines.append(f"  {name}: {outcome.verdict}{cause}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        comparisons = {name: outcome.to_dict() for name, outcome in self.comparisons.items()}
        return {
            "ranker": self.ranker,
            "version": self.version or None,
            "input": self.convention.input,
            "called_as": self.convention.signature,
            "top": self.top,
            "seed": self.seed,
            "cells": {name: outcome.to_dict() for name, outcome in self.cells.items()},
            "probes": {name: outcome.to_dict() for name, outcome in self.probes.items()},
            "against": {"ranker": self.against, **comparisons} if self.against else None,
            "need": as_plain(self.need),
            "notes": self.notes,
        }
