"""The whole order as a target: what "optimal" and "recovers" mean."""

from collections.abc import Sequence

import numpy as np

from rankagg.consensus.kemeny.solve import kemeny
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.exact import is_exact
from rankagg.model.ties import TOLERANCE, above, majority
from rankagg.model.types import Bools, Ints, Numbers
from rankagg.targets.truth import Truth


class Optimum(Truth):
    """The optimal orders of a distribution (Eq. 2): those of its majorities or, if they cycle, Kemeny's."""

    def __init__(self, d: Distribution) -> None:
        super().__init__(d)
        if not self.acyclic:
            best = kemeny(d.expected_wins)
            if not best.proved:
                raise InputError(f"the majorities of P cycle, and no order of its {d.n} items could be proved optimal")
            self.order = best.order.tolist()
        place = np.argsort(self.order)
        before = place[:, None] < place
        self.decisive = self.arcs & before

    def recovered_by(self, scores: Numbers) -> Bools:
        higher = above(scores)
        if self.acyclic:
            return np.asarray(~(self.arcs & ~higher).any((-2, -1)))
        # A tied pair must cost the same both ways. Any one order of the ties then stands for all.
        tied = ~higher & ~higher.mT
        ties_are_free = ~(tied & self.arcs).any((-2, -1))
        return np.asarray(ties_are_free & self._costs_least(higher | np.triu(tied)))

    def _costs_least(self, before: Bools) -> Bools:
        """Whether each order, given as `[..., i, j]`: i comes before j, has the least error."""
        cost = self.d.expected_wins.T
        rounding = 0 if is_exact(cost) else TOLERANCE
        distinct, which = np.unique(before.reshape(-1, cost.size), axis=0, return_inverse=True)
        least = distinct @ cost.ravel() <= self.d.error(self.order) + rounding
        return np.asarray(least[which].reshape(before.shape[:-2]))

    def ruled_out_by(self, scores: Numbers) -> bool:
        higher = above(scores)
        if self.acyclic:
            return bool((self.arcs & higher.T).any())
        # All the expected wins add up to 1, so a weight of 2 makes Kemeny's order keep each pair that the scores order.
        best_allowed = kemeny(self.d.expected_wins + 2 * higher.astype(int)).order
        place = np.argsort(best_allowed)
        return not self._costs_least(place[:, None] < place)

    def wrong(self, scores: Numbers) -> Bools:
        return self.decisive & ~above(scores)


def optimal_order(d: Distribution) -> list[int]:
    """An order of least error for the distribution `d`: that of its majorities, or Kemeny's if they cycle."""
    return Optimum(d).order


def is_optimal(order: Sequence[int] | Ints, d: Distribution) -> bool:
    """Whether `order`, which lists the best item first, meets Eq. 2 for the distribution `d`."""
    d.error(order)  # refuses anything but an order of the items
    return bool(Optimum(d).recovered_by(-np.argsort(order)))


def wrong_pairs(scores: Numbers, P: Numbers, *, strict: bool = False) -> list[tuple[int, int]]:
    """The pairs (i, j) where i beats j but does not score higher; with `strict`, only those where it scores lower."""
    higher = above(scores)
    wrong = higher.T if strict else ~higher
    return [(i, j) for i, j in np.argwhere(majority(P) & wrong).tolist()]
