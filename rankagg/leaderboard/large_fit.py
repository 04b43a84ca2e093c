"""The Bradley-Terry likelihood of millions of pairs, as a few long rankings give, with one float of memory for each."""

from collections.abc import Iterator

import numpy as np

from rankagg.algorithms.newton import Derivatives, win_probability
from rankagg.algorithms.sparse_fit import Pairs
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading.records import CHUNK

MANY_PAIRS = 3_000_000
"""Past this many pairs, the quicker fits would take hundreds of megabytes."""


class ChunkedLikelihood:
    """A `Likelihood` of one trial. Each call of `derivatives` overwrites the `coupling` of the last."""

    def __init__(self, pairs: Pairs, wins_i: Floats, wins_j: Floats) -> None:
        self.pairs = pairs
        self.wins_i = wins_i
        self.wins_j = wins_j
        self.weights = np.empty(len(wins_i))

    def _chunks(self) -> Iterator[tuple[slice, Ints, Ints]]:
        for start in range(0, len(self.weights), CHUNK):
            part = slice(start, start + CHUNK)
            yield part, self.pairs.i[part].astype(np.int64), self.pairs.j[part].astype(np.int64)

    def _totals(self, i: Ints, j: Ints, for_i: Floats, for_j: Floats) -> Floats:
        """Each item's total of its own amounts, and that of its opponents'."""
        n = self.pairs.n
        own = np.bincount(i, for_i, n) + np.bincount(j, for_j, n)
        return np.array([own, np.bincount(i, for_j, n) + np.bincount(j, for_i, n)])

    def only(self, trials: Bools) -> "ChunkedLikelihood":
        return self

    def record(self) -> tuple[Floats, Floats]:
        totals = np.zeros((2, self.pairs.n))
        for part, i, j in self._chunks():
            totals += self._totals(i, j, self.wins_i[part], self.wins_j[part])
        return totals[:1], totals[1:]

    def widest(self, step: Floats) -> Floats:
        return np.array([max(np.abs(step[0, i] - step[0, j]).max() for _, i, j in self._chunks())])

    def derivatives(self, theta: Floats) -> Derivatives:
        from scipy.sparse import coo_array

        n = self.pairs.n
        totals = np.zeros((2, n))
        for part, i, j in self._chunks():
            gaps = theta[0].take(i) - theta[0].take(j)
            sigma_i = win_probability(gaps)
            sigma_j = win_probability(-gaps)
            totals += self._totals(i, j, self.wins_i[part] * sigma_j, self.wins_j[part] * sigma_i)
            self.weights[part] = (self.wins_i[part] + self.wins_j[part]) * sigma_i * sigma_j
        upper = coo_array((self.weights, (self.pairs.i, self.pairs.j)), shape=(n, n))
        lower = upper.T

        def coupling(x: Floats) -> Floats:
            return np.array([upper @ x[0] + lower @ x[0]])

        return Derivatives(totals[:1], totals[1:], coupling)
