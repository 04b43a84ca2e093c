"""Groups of items that can share a scale, and the Bradley-Terry fit of one group.

The fit is finite exactly where the win graph is strongly connected, so its strong components are the groups.

SciPy takes longer to load than a million votes take to rank, so this module and those that `rank` uses load it only for
data that needs it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankagg.algorithms.bradley_terry import Pairs, fit_pairs
from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import Comparisons


def graph(n: int, tails: Ints, heads: Ints, weights: Floats | None = None) -> Any:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(tails)) if weights is None else weights, (tails, heads)), shape=(n, n))


def _all_near_first(n: int, tails: Ints, heads: Ints) -> bool:
    reached = np.arange(n) == 0
    for _ in range(6):
        reached[heads[reached[tails]]] = True
        if reached.all():
            return True
    return False


def components(n: int, tails: Ints, heads: Ints, connection: str = "strong") -> Ints:
    """Each item's component."""
    if _all_near_first(n, tails, heads) and _all_near_first(n, heads, tails):
        return np.zeros(n, np.int64)
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(graph(n, tails, heads), connection=connection)[1], dtype=np.int64)


def arcs(data: Comparisons, ties: str) -> tuple[Ints, Ints, Floats]:
    """Winner, loser and count, wherever the count is not 0."""
    wins = np.concatenate(data.pair_wins(ties))
    won = wins > 0
    return np.concatenate([data.i, data.j])[won], np.concatenate([data.j, data.i])[won], wins[won]


@dataclass(frozen=True, eq=False)
class Group:
    """The items `members` and the pairs `edges` of the data between them. `pairs` indexes into `members`.

    With a `prior`, each item also splits that many games evenly with one imaginary opponent. That opponent belongs to
    this group alone, so other groups cannot move the fit.
    """

    members: Ints
    edges: Ints
    pairs: Pairs
    wins_i: Floats
    wins_j: Floats
    ties: Floats
    """The ties that are counted in the wins, as a half for each side."""
    prior: float = 0

    @property
    def n(self) -> int:
        return len(self.members)

    @cached_property
    def _all_pairs(self) -> Pairs:
        if not self.prior:
            return self.pairs
        return Pairs(self.n + 1, np.append(self.pairs.i, range(self.n)), np.append(self.pairs.j, [self.n] * self.n))

    def _with_prior(self, wins: Floats) -> Floats:
        if not self.prior:
            return wins
        return np.concatenate([wins, np.full((*wins.shape[:-1], self.n), self.prior / 2)], axis=-1)

    @cached_property
    def _theta(self) -> Floats:
        return fit_pairs(self._all_pairs, self._with_prior(self.wins_i), self._with_prior(self.wins_j))

    def _centred(self, theta: Floats) -> Floats:
        return np.asarray(theta[..., : self.n] - theta[..., : self.n].mean(-1, keepdims=True))

    @cached_property
    def theta(self) -> Floats:
        """Centred log-strengths."""
        return self._centred(self._theta)

    def refit(self, wins_i: Floats, wins_j: Floats) -> Floats:
        """The log-strengths for a batch of other results on the same pairs."""
        wins = self._with_prior(wins_i), self._with_prior(wins_j)
        return self._centred(fit_pairs(self._all_pairs, *wins, start=self._theta))

    def _weights(self) -> Floats:
        odds = np.exp(-np.abs(self._all_pairs.gaps(self._theta)))
        games = self._with_prior(self.wins_i) + self._with_prior(self.wins_j)
        return np.asarray(games * odds / (1 + odds) ** 2)

    def information(self) -> Floats:
        """The diagonal of Fisher's information."""
        weights = self._weights()
        return self._all_pairs.totals(weights, weights)[: self.n]

    def covariance(self) -> Floats:
        """The inverse of Fisher's information, for the centred log-strengths."""
        pairs = self._all_pairs
        laplacian = np.zeros((pairs.n, pairs.n))
        laplacian[pairs.i, pairs.j] = laplacian[pairs.j, pairs.i] = -self._weights()
        degree = -laplacian.sum(1)
        np.fill_diagonal(laplacian, degree * (1 + 1e-15))
        laplacian[degree.argmax(), degree.argmax()] *= 2  # fixes the level, which centring then removes
        return self._centred(self._centred(np.asarray(np.linalg.inv(laplacian), dtype=float)).T)


def split(data: Comparisons, labels: Ints, ties: str, prior: float = 0) -> list[Group]:
    """One group for each label, in the order of the labels, which run from 0."""
    wins_i, wins_j = data.pair_wins(ties)
    inside = np.flatnonzero((labels[data.i] == labels[data.j]) & (wins_i + wins_j > 0))

    def by_label(indices: Ints, of: Ints) -> list[Ints]:
        return np.split(indices[np.argsort(of, kind="stable")], np.cumsum(np.bincount(of, minlength=count))[:-1])

    count, local, groups = labels.max() + 1, np.empty(data.n, np.int64), []
    for members, edges in zip(by_label(np.arange(data.n), labels), by_label(inside, labels[data.i[inside]])):
        local[members] = np.arange(len(members))
        pairs = Pairs(len(members), local[data.i[edges]], local[data.j[edges]])
        groups.append(
            Group(members, edges, pairs, wins_i[edges], wins_j[edges], data.ties[edges] * (ties == "half"), prior)
        )
    return groups


def by_size(labels: Ints, winners: Ints, losers: Ints) -> Ints:
    """The labels renumbered: the largest group first and, among equals, a group before those that it beat."""
    _, first, labels, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return labels
    across = labels[winners] != labels[losers]
    beaten = graph(len(sizes), labels[winners[across]], labels[losers[across]])
    waiting, depth = np.bincount(beaten.indices, minlength=len(sizes)), np.zeros(len(sizes))
    ready = np.flatnonzero(waiting == 0).tolist()
    for group in ready:
        below = beaten.indices[beaten.indptr[group] : beaten.indptr[group + 1]]
        waiting[below] -= 1
        depth[below] = depth[group] + 1
        ready += below[waiting[below] == 0].tolist()
    return np.asarray(np.argsort(np.lexsort((first, depth, -sizes)))[labels])


def join_fully_compared(data: Comparisons, labels: Ints, ties: str) -> Ints:
    """Join groups that met in every pair. Their order is plain, and only Bradley-Terry has no finite gap for it."""
    met = sum(data.pair_wins(ties)) > 0
    a, b = labels[data.i[met]], labels[data.j[met]]
    sizes, between = np.bincount(labels), graph(labels.max() + 1, np.append(a, b), np.append(b, a)).tocoo()
    full = (between.data == sizes[between.row] * sizes[between.col]) & (between.row != between.col)
    partners = graph(len(sizes), between.row[full], between.col[full]).tolil().rows
    joined = np.full(len(sizes), -1)
    for group in np.argsort(-sizes, kind="stable"):
        candidates = {group}
        while candidates := {other for other in candidates if joined[other] < 0}:
            member = min(candidates)
            joined[member] = group
            candidates = set(partners[member]) if member == group else candidates & set(partners[member])
    return np.asarray(joined[labels])
