"""The Bradley-Terry fit on a list of compared pairs, in memory that follows their number. Leaderboards use it."""

from functools import cached_property
from typing import Any

import numpy as np

from rankagg.algorithms.newton import DenseLikelihood, Derivatives, maximise, win_probability
from rankagg.model.types import Bools, Floats, Ints

DENSE_UP_TO_ITEMS = 32
DENSE_UP_TO_ENTRIES_A_PAIR = 10
"""With few items, or few entries of the matrix for each compared pair, matrix products are the quicker way."""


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


class _PairLikelihood:
    """The likelihood in memory that follows the compared pairs."""

    def __init__(self, pairs: Pairs, wins_i: Floats, wins_j: Floats) -> None:
        self.pairs = pairs
        self.wins_i = wins_i
        self.wins_j = wins_j

    def only(self, trials: Bools) -> "_PairLikelihood":
        return _PairLikelihood(self.pairs, self.wins_i[trials], self.wins_j[trials])

    def record(self) -> tuple[Floats, Floats]:
        return self.pairs.totals(self.wins_i, self.wins_j), self.pairs.totals(self.wins_j, self.wins_i)

    def widest(self, step: Floats) -> Floats:
        return np.asarray(np.abs(self.pairs.gaps(step)).max(-1))

    def derivatives(self, theta: Floats) -> Derivatives:
        pairs = self.pairs
        gaps = pairs.gaps(theta)
        sigma_i = win_probability(gaps)
        sigma_j = win_probability(-gaps)
        gain_i = self.wins_i * sigma_j
        gain_j = self.wins_j * sigma_i
        h = gain_i * sigma_i + gain_j * sigma_j

        def coupling(x: Floats) -> Floats:
            return pairs.totals(h * x.take(pairs.j, axis=-1), h * x.take(pairs.i, axis=-1))

        return Derivatives(pairs.totals(gain_i, gain_j), pairs.totals(gain_j, gain_i), coupling)


def fit_pairs(pairs: Pairs, wins_i: Floats, wins_j: Floats, *, start: Floats | None = None) -> Floats:
    """Centred log-strengths, shaped `(..., n)`, from each side's wins, shaped `(..., pairs)`.

    Every win graph must be strongly connected. `start` is a guess, such as the fit before resampling.
    """
    shape = (*wins_i.shape[:-1], pairs.n)
    size = len(pairs.i)
    if not size:
        return np.zeros(shape)
    wins_i = wins_i.reshape(-1, size)
    wins_j = wins_j.reshape(-1, size)
    if start is not None:
        start = np.broadcast_to(start, shape).reshape(-1, pairs.n)
    if pairs.n**2 > DENSE_UP_TO_ENTRIES_A_PAIR * size and pairs.n > DENSE_UP_TO_ITEMS:
        return maximise(_PairLikelihood(pairs, wins_i, wins_j), start).reshape(shape)
    cells = np.concatenate([pairs.i * pairs.n + pairs.j, pairs.j * pairs.n + pairs.i])
    wins = [np.bincount(cells, counts, pairs.n**2) for counts in np.hstack([wins_i, wins_j])]
    return maximise(DenseLikelihood(np.reshape(wins, (-1, pairs.n, pairs.n))), start).reshape(shape)
