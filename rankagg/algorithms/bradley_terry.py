"""The Bradley-Terry fit of other libraries, a baseline. Unlike Algorithm 4, it weights each pair by its games."""

from functools import cached_property
from typing import Any

import numpy as np

from rankagg.algorithms.borda import borda
from rankagg.algorithms.newton import DenseLikelihood, Derivatives, maximise, win_probability
from rankagg.algorithms.scores import Scores
from rankagg.model.graphs import strongly_connected
from rankagg.model.sampling import comparison_from_wins
from rankagg.model.types import Bools, Floats, Ints, MatrixLike
from rankagg.model.validation import wins_matrix


def bradley_terry(wins: MatrixLike) -> Scores:
    """Centred log-strengths of greatest likelihood, where `wins[..., i, j]` counts the times that i beat j.

    Degenerate unless the win graph is strongly connected. There is then no single maximum, and the scores are Borda's.

    >>> bradley_terry([[0, 1], [3, 0]]).scores.round(4)
    array([-0.5493,  0.5493])
    """
    wins = wins_matrix(wins)
    connected = strongly_connected(wins > 0)
    scores = np.empty(wins.shape[:-1])
    scores[connected] = maximise(DenseLikelihood(wins[connected]))
    if not connected.all():
        scores[~connected] = borda(comparison_from_wins(wins[~connected])).scores
    return Scores(scores, ~connected)


class Pairs:
    """The compared pairs `(i[e], j[e])` among `n` items."""

    def __init__(self, n: int, i: Ints, j: Ints) -> None:
        self.n, self.i, self.j = n, np.asarray(i), np.asarray(j)

    @cached_property
    def _ends(self) -> list[Any]:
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
        self.pairs, self.wins_i, self.wins_j = pairs, wins_i, wins_j

    def only(self, trials: Bools) -> "_PairLikelihood":
        return _PairLikelihood(self.pairs, self.wins_i[trials], self.wins_j[trials])

    def record(self) -> tuple[Floats, Floats]:
        return self.pairs.totals(self.wins_i, self.wins_j), self.pairs.totals(self.wins_j, self.wins_i)

    def widest(self, step: Floats) -> Floats:
        return np.asarray(np.abs(self.pairs.gaps(step)).max(-1))

    def derivatives(self, theta: Floats) -> Derivatives:
        pairs, gaps = self.pairs, self.pairs.gaps(theta)
        sigma_i, sigma_j = win_probability(gaps), win_probability(-gaps)
        gain_i, gain_j = self.wins_i * sigma_j, self.wins_j * sigma_i
        h = gain_i * sigma_i + gain_j * sigma_j

        def coupling(x: Floats) -> Floats:
            return pairs.totals(h * x.take(pairs.j, axis=-1), h * x.take(pairs.i, axis=-1))

        return Derivatives(pairs.totals(gain_i, gain_j), pairs.totals(gain_j, gain_i), coupling)


def fit_pairs(pairs: Pairs, wins_i: Floats, wins_j: Floats, *, start: Floats | None = None) -> Floats:
    """Centred log-strengths, shaped `(..., n)`, from each side's wins, shaped `(..., pairs)`.

    Every win graph must be strongly connected. `start` is a guess, such as the fit before resampling.
    """
    shape, size = (*wins_i.shape[:-1], pairs.n), len(pairs.i)
    if not size:
        return np.zeros(shape)
    wins_i, wins_j = wins_i.reshape(-1, size), wins_j.reshape(-1, size)
    if start is not None:
        start = np.broadcast_to(start, shape).reshape(-1, pairs.n)
    if pairs.n**2 > 10 * size and pairs.n > 32:
        return maximise(_PairLikelihood(pairs, wins_i, wins_j), start).reshape(shape)
    cells = np.concatenate([pairs.i * pairs.n + pairs.j, pairs.j * pairs.n + pairs.i])
    wins = [np.bincount(cells, counts, pairs.n**2) for counts in np.hstack([wins_i, wins_j])]
    return maximise(DenseLikelihood(np.reshape(wins, (-1, pairs.n, pairs.n))), start).reshape(shape)
