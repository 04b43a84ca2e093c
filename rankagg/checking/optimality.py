"""What "optimal" and "recovers" mean, for the theorems, the audit and the counterexample search alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.exact import is_exact
from rankagg.model.graphs import acyclic, reachable
from rankagg.model.ties import TOLERANCE, above, majority
from rankagg.model.types import Bools, Ints, Numbers


class Optimum:
    """The optimal orders of a distribution (Eq. 2), worked out once for judging many score vectors."""

    def __init__(self, d: Distribution) -> None:
        self.d = d
        self.arcs: Bools = majority(d.P) & (d.mu > 0)
        """`[i, j]`: i beats j, in a pair that μ draws."""
        self.acyclic = bool(acyclic(self.arcs))
        self.order: list[int] = np.argsort(-reachable(self.arcs).sum(1), kind="stable").tolist()
        if not self.acyclic:
            from rankagg.consensus.kemeny.solve import kemeny

            best = kemeny(d.expected_wins)
            if not best.proved:
                raise InputError(f"the majorities of P cycle, and no order of its {d.n} items could be proved optimal")
            self.order = [int(item) for item in best.order]

    def recovered_by(self, scores: Numbers) -> Bools:
        """Whether *every* order consistent with the scores, shaped `(..., n)`, is optimal. A tie is no lucky pass."""
        higher = above(scores)
        if self.acyclic:
            return np.asarray(~(self.arcs & ~higher).any((-2, -1)))
        # Tied items may come in any order, so a tied pair must cost the same both ways.
        tied = ~higher & ~higher.mT
        return np.asarray(~(tied & self.arcs).any((-2, -1)) & self._least(higher | np.triu(tied)))

    def _least(self, before: Bools) -> Any:
        cost = self.d.expected_wins.T
        slack = 0 if is_exact(cost) else TOLERANCE
        orders, which = np.unique(before.reshape(-1, cost.size), axis=0, return_inverse=True)
        return (orders @ cost.ravel() <= self.d.error(self.order) + slack)[which].reshape(before.shape[:-2])


def recovers(scores: Numbers, d: Distribution) -> Bools:
    """Whether every order consistent with the scores, shaped `(..., n)`, is optimal for `d`."""
    scores = np.asarray(scores)
    if scores.shape[-1:] != (d.n,):
        raise InputError(f"scores must have {d.n} entries on their last axis, but have shape {scores.shape}")
    return Optimum(d).recovered_by(scores)


def optimal_order(d: Distribution) -> list[int]:
    """An order of least disagreement error: the majority order, or the Kemeny ranking if the majorities cycle."""
    return Optimum(d).order


def is_optimal(order: Sequence[int] | Ints, d: Distribution) -> bool:
    """Eq. 2, for an order that lists the best item first."""
    d.error(order)
    return bool(recovers(-np.argsort(order), d))


def wrong_pairs(scores: Numbers, P: Numbers, *, strict: bool = False) -> list[tuple[int, int]]:
    """The pairs (i, j) where i beats j but does not score higher; with `strict`, only those where it scores lower."""
    higher = above(scores)
    return [(i, j) for i, j in np.argwhere(majority(P) & (higher.T if strict else ~higher)).tolist()]
