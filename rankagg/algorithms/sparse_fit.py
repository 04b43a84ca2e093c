"""The Bradley-Terry fit on a list of compared pairs, in memory that follows their number. Leaderboards use it."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rankagg.algorithms.newton import DIRECT_ITEMS, MAX_STEPS, DenseLikelihood, Derivatives, maximise, win_probability
from rankagg.errors import ConvergenceError
from rankagg.model.types import Bools, Floats, Ints

DENSE_UP_TO_ITEMS = 32
DENSE_UP_TO_ENTRIES_A_PAIR = 10
"""With few items, or few entries of the matrix for each compared pair, matrix products are the quicker way."""
ITERATE_UP_TO_ITEMS = 500
"""Up to this many items, conjugate gradients are quick on any design."""
FACTORING_WORK_A_PAIR = 5000
"""A design is *narrow* if factorising takes no more operations than this for each pair."""
LONG = 20
"""A design is *long* if it is this many times as long as wide, as a chain is. Conjugate gradients crawl along it."""
STIFF = 1e7
"""If one pair has this many times the games of another, the smaller is lost in the rounding of an item's total."""
LAST_STEP = 1e-9


class Pairs:
    """The compared pairs `(i[e], j[e])` among `n` items."""

    def __init__(self, n: int, i: Ints, j: Ints) -> None:
        self.n = n
        self.i = np.asarray(i)
        self.j = np.asarray(j)

    @cached_property
    def _ends(self) -> list[Any]:
        """For i and for j, the sparse matrix that adds a value of each pair to that item."""
        from scipy.sparse import csc_array

        size = len(self.i)
        return [csc_array((np.ones(size), end, np.arange(size + 1)), (self.n, size)) for end in (self.i, self.j)]

    def gaps(self, theta: Floats) -> Floats:
        """`theta[i] - theta[j]` for each pair, along the last axis."""
        return theta.take(self.i, axis=-1) - theta.take(self.j, axis=-1)

    def totals(self, for_i: Floats, for_j: Floats) -> Floats:
        """Each item's total, where pair e gives `for_i[..., e]` to item `i[e]` and `for_j[..., e]` to item `j[e]`."""
        return np.asarray((self._ends[0] @ for_i.T + self._ends[1] @ for_j.T).T)

    def laplacian(self, weights: Floats) -> Floats:
        """The dense Laplacian of the pairs' `weights`. No pair may be listed twice."""
        matrix = np.zeros((self.n, self.n))
        matrix[self.i, self.j] = matrix[self.j, self.i] = -weights
        np.fill_diagonal(matrix, -matrix.sum(1))
        return matrix

    def incidence(self, scale: Floats) -> Any:
        """A sparse array, pairs by items: row e has `scale[e]` at item `i[e]` and `-scale[e]` at item `j[e]`."""
        from scipy.sparse import csr_array

        values = np.column_stack([scale, -scale]).ravel()
        columns = np.column_stack([self.i, self.j]).ravel()
        return csr_array((values, columns, np.arange(0, len(values) + 1, 2)), (len(scale), self.n))

    def sparse_laplacian(self, weights: Floats) -> Any:
        """The Laplacian of the pairs' `weights`, as a sparse array."""
        return (self.incidence(weights).T @ self.incidence(np.ones(len(weights)))).tocsr()

    @cached_property
    def _band_order(self) -> Ints:
        """An order of the items that keeps opponents close."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        return np.asarray(reverse_cuthill_mckee(self.sparse_laplacian(np.ones(len(self.i))), symmetric_mode=True))

    @cached_property
    def _reach(self) -> Floats:
        """How far back each row of the factor goes."""
        place = np.argsort(self._band_order)
        reach = np.zeros(self.n)
        np.maximum.at(reach, np.maximum(place[self.i], place[self.j]), np.abs(self.gaps(place.astype(float))))
        return reach

    @property
    def is_narrow(self) -> bool:
        return bool(self._reach @ self._reach <= FACTORING_WORK_A_PAIR * len(self.i))

    @property
    def is_long(self) -> bool:
        # Each pair lies within the reach, so the first test spares a dense design the search for an order.
        return LONG * len(self.i) <= self.n**2 and bool(LONG * self._reach.mean() <= self.n)

    def factorised(self, weights: Floats) -> Callable[[Floats], Floats]:
        """A function that solves Laplacian × x = b, for a b that adds up to 0. The pairs must connect all items."""
        from scipy.sparse.linalg import splu

        free = self._band_order[:-1]  # the last item stays at 0, which fixes the level
        factors = splu(self.sparse_laplacian(weights)[free][:, free].tocsc(), "NATURAL", diag_pivot_thresh=0)

        def solve(b: Floats) -> Floats:
            x = np.zeros(self.n)
            x[free] = factors.solve(b[free])
            return x

        return solve


class _PairLikelihood:
    """The likelihood in memory that follows the compared pairs."""

    def __init__(self, pairs: Pairs, wins_i: Floats, wins_j: Floats, offsets: Floats | float) -> None:
        self.pairs = pairs
        self.wins_i = wins_i
        self.wins_j = wins_j
        self.offsets = offsets

    def only(self, trials: Bools) -> "_PairLikelihood":
        return _PairLikelihood(self.pairs, self.wins_i[trials], self.wins_j[trials], self.offsets)

    def record(self) -> tuple[Floats, Floats]:
        return self.pairs.totals(self.wins_i, self.wins_j), self.pairs.totals(self.wins_j, self.wins_i)

    def widest(self, step: Floats) -> Floats:
        return np.asarray(np.abs(self.pairs.gaps(step)).max(-1))

    def derivatives(self, theta: Floats) -> Derivatives:
        pairs = self.pairs
        gaps = pairs.gaps(theta) + self.offsets
        sigma_i = win_probability(gaps)
        sigma_j = win_probability(-gaps)
        gain_i = self.wins_i * sigma_j
        gain_j = self.wins_j * sigma_i
        h = gain_i * sigma_i + gain_j * sigma_j

        def coupling(x: Floats) -> Floats:
            return pairs.totals(h * x.take(pairs.j, axis=-1), h * x.take(pairs.i, axis=-1))

        def weights() -> Floats:
            matrices = np.zeros((len(h), pairs.n, pairs.n))
            np.add.at(matrices, (np.arange(len(h))[:, None], pairs.i, pairs.j), h)
            return np.asarray(matrices + matrices.mT)

        direct = weights if pairs.n <= DIRECT_ITEMS else None
        return Derivatives(pairs.totals(gain_i, gain_j), pairs.totals(gain_j, gain_i), coupling, direct)


def _fit_by_factorising(pairs: Pairs, wins_i: Floats, wins_j: Floats, offsets: Floats | float) -> Floats:
    """One fit, with the steps of `maximise` solved exactly.

    Each pair's residual is taken before any sum, so a heavy pair's rounding cancels between its two items.
    """
    theta = np.zeros(pairs.n)
    for _ in range(MAX_STEPS):
        gaps = pairs.gaps(theta) + offsets
        p = win_probability(gaps)
        q = win_probability(-gaps)
        residuals = wins_i * q - wins_j * p
        step = pairs.factorised((wins_i + wins_j) * p * q)(pairs.totals(residuals, -residuals))
        widest = float(np.abs(pairs.gaps(step)).max())
        theta += step * (math.log1p(widest) / widest if widest > 1 else 1)
        if widest < LAST_STEP:
            return np.asarray(theta - theta.mean())
    raise ConvergenceError(f"the Bradley-Terry fit did not converge in {MAX_STEPS} Newton steps")


def fit_one(
    pairs: Pairs, wins_i: Floats, wins_j: Floats, *, start: Floats | None = None, offsets: Floats | None = None
) -> Floats:
    """As `fit_pairs`, for one set of results, and by the solver that suits its design."""
    games = wins_i + wins_j
    is_stiff = len(games) > 0 and games.max() > STIFF * games.min()
    if (is_stiff or (pairs.n > ITERATE_UP_TO_ITEMS and pairs.is_long)) and pairs.is_narrow:
        return _fit_by_factorising(pairs, wins_i, wins_j, 0 if offsets is None else offsets)
    return fit_pairs(pairs, wins_i, wins_j, start=start, offsets=offsets)


def fit_pairs(
    pairs: Pairs, wins_i: Floats, wins_j: Floats, *, start: Floats | None = None, offsets: Floats | None = None
) -> Floats:
    """Centred log-strengths, shaped `(..., n)`, from each side's wins, shaped `(..., pairs)`.

    Every win graph must be strongly connected. `start` is a guess, such as the fit before resampling. `offsets` are
    added to the pairs' gaps.
    """
    shape = (*wins_i.shape[:-1], pairs.n)
    size = len(pairs.i)
    if not size:
        return np.zeros(shape)
    wins_i = wins_i.reshape(-1, size)
    wins_j = wins_j.reshape(-1, size)
    if start is not None:
        start = np.broadcast_to(start, shape).reshape(-1, pairs.n)
    if offsets is not None:
        return maximise(_PairLikelihood(pairs, wins_i, wins_j, offsets), start).reshape(shape)
    if pairs.n**2 > DENSE_UP_TO_ENTRIES_A_PAIR * size and pairs.n > DENSE_UP_TO_ITEMS:
        return maximise(_PairLikelihood(pairs, wins_i, wins_j, 0), start).reshape(shape)
    cells = np.concatenate([pairs.i * pairs.n + pairs.j, pairs.j * pairs.n + pairs.i])
    wins = [np.bincount(cells, counts, pairs.n**2) for counts in np.hstack([wins_i, wins_j])]
    return maximise(DenseLikelihood(np.reshape(wins, (-1, pairs.n, pairs.n))), start).reshape(shape)
