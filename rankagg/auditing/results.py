"""What an audit reports."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Floats
from rankagg.rankers.conventions import Convention

CELLS = tuple(f"{under}/{mu}" for under in ("btl", "ln", "gln") for mu in ("uniform", "skewed"))
PROBES = ("relabelling", "row-order", "unbeaten", "winless", "disconnected", "two-items", "mutates-input")
CHECKS = CELLS + PROBES

Verdict = Literal["passes", "fails", "inconclusive"]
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
]


def named(names: str | Iterable[str]) -> list[str]:
    """The checks that these names stand for. "btl" is both its cells, and there are "cells", "probes" and "all"."""
    groups = {"all": CHECKS, "cells": CELLS, "probes": PROBES} | {check: (check,) for check in CHECKS}
    for part in ("btl", "ln", "gln", "uniform", "skewed"):
        groups[part] = tuple(cell for cell in CELLS if part in cell.split("/"))
    words = [
        word.strip().lower() for name in ([names] if isinstance(names, str) else names) for word in name.split(",")
    ]
    for word in words:
        if word not in groups:
            raise InputError(f"unknown check {word!r}: choose from {', '.join(groups)}")
    return [check for check in CHECKS if any(check in groups[word] for word in words)]


@dataclass(frozen=True, eq=False)
class Example:
    """A witness: counts on which the ranker was seen to fail."""

    wins: Floats
    seed: int | str
    """The order of the rows, for a ranker that takes rows."""
    scores: Floats
    order: list[int] | None = None
    """The right order, if there is one."""
    pair: tuple[int, int] | None = None
    """The first item belongs above the second, and does not score higher."""
    other: tuple[list[int], int | str] | None = None
    """Other labels and another order of the rows, which gave another ranking."""
    P: list[list[str]] | None = None
    """The matrix of which `wins` are the expected counts, to the nearest game."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "wins": self.wins.astype(np.int64).tolist(),
            "P": self.P,
            "order": self.order,
            "scores": [score if np.isfinite(score) else None for score in self.scores.tolist()],
            "pair": self.pair and list(self.pair),
            "row_order": self.seed,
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
    verdict: Verdict
    detail: str
    cause: Cause | None = None
    witness: Example | None = None
    coverage: Coverage | None = None
    found_in: str | None = None
    """The narrower cell whose witness this is, if it is not the cell's own."""
    test: str | None = None
    """A pytest module that fails until the fault is mended."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "cause": self.cause,
            "detail": self.detail,
            "witness": self.witness and self.witness.to_dict(),
            "found_in": self.found_in,
            "coverage": self.coverage and asdict(self.coverage),
            "test": self.test,
        }


@dataclass
class SampleNeed:
    """How many comparisons give the right order with probability 1 - `delta`, under BTL with these weights."""

    weights: list[int]
    delta: float
    m: int | None = None
    interval: list[int] | None = None
    reason: str | None = None
    """Why `m` is missing."""
    references: dict[str, int | None] = field(default_factory=dict)


@dataclass
class Audit:
    ranker: str
    convention: Convention
    seed: int
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    need: SampleNeed | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def cells(self) -> dict[str, Outcome]:
        return {name: self.outcomes[name] for name in CELLS if name in self.outcomes}

    @property
    def probes(self) -> dict[str, Outcome]:
        return {name: self.outcomes[name] for name in PROBES if name in self.outcomes}

    def unmet(self, required: str | Iterable[str]) -> list[str]:
        """Those of the required checks that did not pass."""
        return [
            name for name in named(required) if name not in self.outcomes or self.outcomes[name].verdict != "passes"
        ]

    def __repr__(self) -> str:
        lines = (
            f"  {name}: {o.verdict}" + f" ({o.cause})" * bool(o.cause) for name, o in (self.cells | self.probes).items()
        )
        return "\n".join([f"Audit of {self.ranker}", *lines])

    def to_dict(self) -> dict[str, Any]:
        return {
            "ranker": self.ranker,
            "input": self.convention.input,
            "called_as": self.convention.signature,
            "seed": self.seed,
            "cells": {name: outcome.to_dict() for name, outcome in self.cells.items()},
            "probes": {name: outcome.to_dict() for name, outcome in self.probes.items()},
            "need": self.need and asdict(self.need),
            "notes": self.notes,
        }
