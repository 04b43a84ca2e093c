"""The set of the first k items as a target. With k = 1 it is the winner."""

import numpy as np

from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.ties import above
from rankagg.model.types import Bools, Numbers
from rankagg.targets.truth import Truth


class NoSuchTop(InputError):
    """The majorities cycle across the edge of the top, so no set is the right one."""


class TopSet(Truth):
    """A top is right if no item outside it beats one inside. The majorities may cycle within it, or further down."""

    def __init__(self, d: Distribution, k: int) -> None:
        super().__init__(d)
        self.k = k
        self._over = self.paths & ~self.paths.T
        """`[i, j]`: i stands over j. Two items of one cycle do not."""
        on_cycle = self.paths.diagonal()
        if (on_cycle & self._may_enter(self._over) & self._may_leave(self._over)).any():
            raise NoSuchTop(f"the majorities of P cycle across place {k}, so they do not define a top {k}")
        self.decisive = self._over & self._may_enter(self._over)[:, None] & self._may_leave(self._over)
        # Counting those beneath puts a cycle's items level, and each before all that it stands over.
        self.order = np.argsort(-self._over.sum(1), kind="stable").tolist()

    def _may_enter(self, higher: Bools) -> Bools:
        """The items that have fewer than k above them."""
        return np.asarray(higher.sum(-2) < self.k)

    def _may_leave(self, higher: Bools) -> Bools:
        """The items that have fewer than n - k below them."""
        return np.asarray(higher.sum(-1) < self.d.n - self.k)

    def wrong(self, scores: Numbers) -> Bools:
        higher = above(scores)
        swappable = self._may_leave(higher)[..., :, None] & self._may_enter(higher)[..., None, :]
        return self._over & ~higher & swappable

    def recovered_by(self, scores: Numbers) -> Bools:
        return np.asarray(~self.wrong(scores).any((-2, -1)))

    def ruled_out_by(self, scores: Numbers) -> bool:
        """A right top holds all that stand over an item inside it, and none that stand under an item outside."""
        higher = above(scores)
        inside = ~self._may_leave(higher)
        outside = ~self._may_enter(higher)
        inside |= self._over[:, inside].any(1)
        outside |= self._over[outside].any(0)
        return bool((inside & outside).any() or inside.sum() > self.k or outside.sum() > self.d.n - self.k)
