"""A lower bound on the comparisons that any algorithm needs. docs/bounds.md has the proof.

Swapping two neighbours in P changes the right answer. An algorithm that is right both times must tell the two apart.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from rankagg.bounds.limits import check_risk
from rankagg.bounds.two_points import TwoPoints
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions
from rankagg.model.graphs import reachable, then
from rankagg.model.ties import majority
from rankagg.model.types import Bools, Floats, MatrixLike, Numbers
from rankagg.model.validation import numbers, refuse
from rankagg.targets.target import Target

SWAPS_TRIED = 3
"""The swaps with the best closed forms get the two-point bound. It ranks them almost as the closed form does."""


def information_bound(d: Distribution, delta: float = 0.05, *, top: int | None = None) -> int:
    """With fewer comparisons than this, no algorithm is right with probability 1 - `delta` both on the distribution `d`
    and on `d` with two neighbours swapped in P.

    Under uniform μ, an algorithm that ignores the items' labels thus needs at least this many on `d` itself. The target
    is an optimal order or, with `top=k`, the set of the first k items. It is 0 if no swap changes every right answer.

    >>> information_bound(Distribution.btl([1, 2, 3, 4, 5]), 0.05)
    988
    """
    delta = check_risk(delta)
    return max((laws.bound(delta) for laws in hardest_swaps(d, Target(top))), default=0)


def hardest_swaps(d: Distribution, target: Target) -> Iterator[TwoPoints]:
    """The laws of one comparison before and after a swap, for the swaps that are hardest to notice."""
    for a, b in _least_visible(d.P_float, d.mu_float, _neighbours(d, target)):
        mu, before, after = _changed_pairs(d.P, d.mu, a, b)
        elsewhere = max(1 - mu.sum(), Fraction(0))  # one outcome stands for all the pairs that hold neither item
        first = np.concatenate([mu * before, mu * (1 - before), [elsewhere]])
        second = np.concatenate([mu * after, mu * (1 - after), [elsewhere]])
        yield TwoPoints(first[None], second[None])


def information_rounds(P: MatrixLike, played: MatrixLike, delta: float = 0.05, *, top: int | None = None) -> int:
    """The same bound in rounds, in each of which the pair (i, j) is played once with probability `played[i, j]`.

    For L games on each edge of a graph, `played` is the graph's symmetric matrix of 0 and 1, and the bound is on L. For
    Binomial(r, p) games a pair, `played` is p, and the bound is on r. The target is that of all the preference matrix
    `P`, played or not. `delta` and `top` are as for `information_bound`.

    >>> information_rounds(Distribution.btl([1, 2, 3, 4, 5]).P, 1)
    99
    """
    delta = check_risk(delta)
    d = Distribution(P)
    chances = numbers(played, "played", exact=False)
    if chances.shape not in ((), (d.n, d.n)) or (chances != chances.T).any():
        raise InputError(f"played must be one number, or a symmetric matrix of shape {(d.n, d.n)}")
    chances = np.broadcast_to(chances, (d.n, d.n))
    refuse((chances < 0) | (chances > 1), chances, "played", "probabilities must lie in [0, 1]")

    bound = 0
    for a, b in _least_visible(d.P_float, chances, _neighbours(d, Target(top))):
        chance, before, after = _changed_pairs(d.P, chances, a, b)
        first = np.column_stack([chance * before, chance * (1 - before), 1 - chance])
        second = np.column_stack([chance * after, chance * (1 - after), 1 - chance])
        if (first == second).all():
            raise InputError(
                f"no number of rounds is enough: swapping items {a} and {b} changes no pair that is played"
            )
        bound = max(bound, TwoPoints(first, second).bound(delta))
    return bound


def _neighbours(d: Distribution, target: Target) -> Bools:
    """`[a, b]`: a beats b, no item stands between them, and no answer is right both before and after they swap."""
    beats = majority(d.P)
    arcs = beats & (d.mu > 0)
    paths = reachable(arcs)
    over = paths & ~paths.T
    # A swap keeps μ, and so can bring into play a majority that μ leaves out. So no cycle at all may hold both items.
    swaps = arcs & ~reachable(beats).T & ~then(over, over)
    if target.top is None:
        return swaps
    target.on(d)  # refuses a top that P does not define
    always_inside = over.sum(1) >= d.n - target.top
    always_outside = over.sum(0) >= target.top
    return np.asarray(swaps & always_inside[:, None] & always_outside)


def _least_visible(P: Floats, weights: Floats, swaps: Bools) -> list[tuple[int, int]]:
    """The swaps that move the outcomes least, in Hellinger's distance. Any choice gives a true bound."""
    root = np.sqrt(P)
    found = []
    for a in np.flatnonzero(swaps.any(1)):
        b = np.flatnonzero(swaps[a])
        moved = (root[a] - root[b]) ** 2 + (root.T[a] - root.T[b]) ** 2
        moved[:, a] = 0
        moved[np.arange(len(b)), b] = 0
        against_others = (moved * (weights[a] + weights[b])).sum(1)
        against_each_other = 2 * weights[a, b] * (root[a, b] - root[b, a]) ** 2
        found += [(distance, int(a), int(item)) for distance, item in zip(against_others + against_each_other, b)]
    return [(a, b) for _, a, b in sorted(found)[:SWAPS_TRIED]]


def _changed_pairs(P: Numbers, weights: Numbers, a: int, b: int) -> tuple[Numbers, Numbers, Numbers]:
    """For each pair that holds a or b, as `Fraction`s: its weight, and its entry of P before and after the swap."""
    others = np.setdiff1d(np.arange(len(P)), [a, b])
    rows = np.concatenate([np.full(len(others) + 1, a), np.full(len(others), b)])
    columns = np.concatenate([[b], others, others])
    label = np.arange(len(P))
    label[[a, b]] = b, a

    def entries(i: np.ndarray, j: np.ndarray) -> Numbers:
        """A float P may not add up to exactly 1. The underdog's entry counts, as it does when a sample is drawn."""
        return np.where(P[i, j] <= P[j, i], fractions(P[i, j]), 1 - fractions(P[j, i]))

    return fractions(weights[rows, columns]), entries(rows, columns), entries(label[rows], label[columns])
