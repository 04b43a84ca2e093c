"""What a target asks of the scores, on one distribution."""

from abc import ABC, abstractmethod

import numpy as np

from rankagg.model.distribution import Distribution
from rankagg.model.graphs import reachable
from rankagg.model.ties import above, majority
from rankagg.model.types import Bools, Numbers


class Truth(ABC):
    """It is worked out once, to judge many score vectors, shaped `(..., n)`. Tied items may come in any order."""

    decisive: Bools
    """`[i, j]`: i belongs above j, and that can decide whether the target is reached."""

    def __init__(self, d: Distribution) -> None:
        self.d = d
        self.arcs: Bools = majority(d.P) & (d.mu > 0)
        """`[i, j]`: i beats j, in a pair that μ draws."""
        self.paths = reachable(self.arcs)
        """`[i, j]`: a chain of such wins leads from i to j."""
        self.acyclic = not self.paths.diagonal().any()
        self.order: list[int] = np.argsort(-self.paths.sum(1), kind="stable").tolist()
        """An order that reaches the target, best first."""

    @abstractmethod
    def recovered_by(self, scores: Numbers) -> Bools:
        """Whether *every* order that the scores allow reaches the target. A tie is no lucky pass."""

    @abstractmethod
    def ruled_out_by(self, scores: Numbers) -> bool:
        """Whether *no* order that one vector of scores allows reaches the target."""

    @abstractmethod
    def wrong(self, scores: Numbers) -> Bools:
        """`[..., i, j]`: i belongs above j, it does not score higher, and that matters to the target."""

    def wrong_pairs(self, scores: Numbers, *, strict: bool = False) -> list[tuple[int, int]]:
        """Those of `wrong`, for one vector of scores; with `strict`, only where the first item scores lower."""
        wrong = self.wrong(scores)
        if strict:
            wrong = wrong & above(scores).T
        return [(i, j) for i, j in np.argwhere(wrong).tolist()]
