"""What passes between an audit and its worker.

The two may run different versions of Python and NumPy, so a message travels as a dict of built-in values.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rankagg.rankers.conventions import Convention
from rankagg.rankers.shapes import RowOrder

GRACE_SECONDS = 1
"""How long after its own alarm a worker is killed, as one stuck in compiled code must be."""

Extra = Literal["probabilities", "intervals"]
"""What a result may offer beside its scores."""


@dataclass(frozen=True)
class Request:
    """One call to the ranker."""

    convention: Convention
    wins: np.ndarray
    row_order: RowOrder
    """For a ranker that takes rows: the seed of their shuffle, "ascending", "descending", or the games themselves."""
    global_seed: int
    """For `random` and `np.random`, so that a ranker that draws from them answers alike whatever ran before."""
    seconds: float
    """The wall-clock time after which the call is "hung"."""
    cpu_seconds: float
    """The processor time after which it is "too-large". It may be infinite."""
    watch_input: bool = False
    extra: Extra | None = None

    def packed(self) -> dict[str, Any]:
        return vars(self) | {"convention": vars(self.convention), "wins": self.wins.tolist()}

    @classmethod
    def unpacked(cls, fields: dict[str, Any]) -> "Request":
        given = cls(**fields)
        return replace(given, convention=Convention(**fields["convention"]), wins=np.array(fields["wins"], float))


@dataclass
class Answer:
    """What came of a request."""

    scores: np.ndarray
    """All NaN if there is trouble."""
    row_order: RowOrder
    trouble: Literal["refused", "crashed", "hung", "too-large"] | None = None
    """"refused" is an error raised on purpose. "too-large" ran out of memory or of processor time."""
    detail: str = ""
    """What the trouble was, or why the extra could not be read."""
    warnings: Mapping[str, str] = field(default_factory=dict)
    """What the ranker said about its answer, as `complaints.remarks` gives it."""
    mutated: bool = False
    extra: np.ndarray | None = None
    """As `outputs.probabilities_of` or `outputs.intervals_of` gives it."""
    confidence: float | None = None
    """The level of the intervals, if the result states one."""
    cpu: float = 0
    seconds: float = 0

    @classmethod
    def blank(cls, request: Request) -> "Answer":
        """An answer to `request` that has no scores yet."""
        return cls(np.full(len(request.wins), np.nan), request.row_order)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.scores).all())

    def packed(self) -> dict[str, Any]:
        extra = None if self.extra is None else self.extra.tolist()
        return vars(self) | {"scores": self.scores.tolist(), "extra": extra}

    @classmethod
    def unpacked(cls, fields: dict[str, Any]) -> "Answer":
        extra = None if fields["extra"] is None else np.array(fields["extra"], float)
        return replace(cls(**fields), scores=np.array(fields["scores"], float), extra=extra)
