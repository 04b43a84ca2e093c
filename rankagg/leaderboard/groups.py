"""Groups of items that can share a scale, and the Bradley-Terry fit of one group.

The fit is finite exactly where the win graph is strongly connected, so its strong components are the groups.

SciPy takes longer to load than a million votes take to rank, so this module and those that `rank` uses load it only for
data that needs it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankagg.algorithms.sparse_fit import Pairs, fit_pairs
from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import Comparisons

_NEAR = 6
"""The steps that a search in NumPy takes before SciPy gets the graph. Each is a pass over all arcs, so keep it few."""
_RIDGE = 1e-15
"""A few units of rounding, added to a diagonal so that a link too weak for a float cannot make a matrix singular."""
_NOT_JOINED = -1


def graph(n: int, tails: Ints, heads: Ints, weights: Floats | None = None) -> Any:
    """A sparse `n` by `n` array with an arc from each of `tails` to its head. The `weights` of repeated arcs add up."""
    from scipy.sparse import csr_array

    if weights is None:
        weights = np.ones(len(tails))
    return csr_array((weights, (tails, heads)), shape=(n, n))


def _all_near_first(n: int, tails: Ints, heads: Ints) -> bool:
    """Whether item 0 reaches every item within `_NEAR` arcs."""
    reached = np.arange(n) == 0
    for _ in range(_NEAR):
        reached[heads[reached[tails]]] = True
        if reached.all():
            return True
    return False


def components(n: int, tails: Ints, heads: Ints, connection: str = "strong") -> Ints:
    """The component of each of `n` items, given arcs from `tails` to `heads`. `connection` is "strong" or "weak"."""
    # The usual case: item 0 reaches all and all reach it, so there is one component of either kind.
    if _all_near_first(n, tails, heads) and _all_near_first(n, heads, tails):
        return np.zeros(n, np.int64)
    from scipy.sparse.csgraph import connected_components

    _, labels = connected_components(graph(n, tails, heads), connection=connection)
    return np.asarray(labels, dtype=np.int64)


def arcs(data: Comparisons, ties: str) -> tuple[Ints, Ints, Floats]:
    """The win graph of `data`: winner, loser and count, wherever the count is not 0. `ties` is "half" or "drop"."""
    winners = np.concatenate([data.i, data.j])
    losers = np.concatenate([data.j, data.i])
    wins = np.concatenate(data.pair_wins(ties))
    won = wins > 0
    return winners[won], losers[won], wins[won]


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
        """The pairs and then, with a prior, each item against the imaginary opponent, who is item `n`."""
        if not self.prior:
            return self.pairs
        i = np.append(self.pairs.i, np.arange(self.n))
        j = np.append(self.pairs.j, np.full(self.n, self.n))
        return Pairs(self.n + 1, i, j)

    def _with_prior(self, wins: Floats) -> Floats:
        """One side's wins, extended to `_all_pairs`."""
        if not self.prior:
            return wins
        imaginary = np.full((*wins.shape[:-1], self.n), self.prior / 2)
        return np.concatenate([wins, imaginary], axis=-1)

    @cached_property
    def _theta(self) -> Floats:
        """The fit, with the imaginary opponent if there is one."""
        return fit_pairs(self._all_pairs, self._with_prior(self.wins_i), self._with_prior(self.wins_j))

    def _centred(self, theta: Floats) -> Floats:
        """The real items' entries along the last axis, less their mean."""
        real = theta[..., : self.n]
        return np.asarray(real - real.mean(-1, keepdims=True))

    @cached_property
    def theta(self) -> Floats:
        """Centred log-strengths."""
        return self._centred(self._theta)

    def refit(self, wins_i: Floats, wins_j: Floats) -> Floats:
        """The log-strengths for a batch of other results: each side's wins, shaped `(..., pairs)`."""
        theta = fit_pairs(self._all_pairs, self._with_prior(wins_i), self._with_prior(wins_j), start=self._theta)
        return self._centred(theta)

    def _weights(self) -> Floats:
        """Each pair's information about its gap: games × p × (1 - p)."""
        # In the weaker side's odds, nothing overflows and 1 - p does not round to 0.
        odds = np.exp(-np.abs(self._all_pairs.gaps(self._theta)))
        games = self._with_prior(self.wins_i) + self._with_prior(self.wins_j)
        return np.asarray(games * odds / (1 + odds) ** 2)

    def information(self) -> Floats:
        """The diagonal of Fisher's information."""
        weights = self._weights()
        return self._all_pairs.totals(weights, weights)[: self.n]

    def covariance(self) -> Floats:
        """The inverse of Fisher's information, for the centred log-strengths."""
        # The information is the Laplacian of the pairs' weights.
        pairs = self._all_pairs
        laplacian = np.zeros((pairs.n, pairs.n))
        laplacian[pairs.i, pairs.j] = laplacian[pairs.j, pairs.i] = -self._weights()
        degree = -laplacian.sum(1)
        np.fill_diagonal(laplacian, degree * (1 + _RIDGE))

        # It is singular, since only gaps can be seen. Tying the best-known item to 0 fixes the level of the scores
        # and leaves the variance of every gap as it is. Centring both axes then removes the level again.
        anchor = degree.argmax()
        laplacian[anchor, anchor] *= 2
        anchored = np.asarray(np.linalg.inv(laplacian), dtype=float)
        return self._centred(self._centred(anchored).T)


def _by_label(indices: Ints, labels: Ints, count: int) -> list[Ints]:
    """For each of `count` labels, the `indices` that have it, in their order."""
    ends = np.cumsum(np.bincount(labels, minlength=count))
    return np.split(indices[np.argsort(labels, kind="stable")], ends[:-1])


def split(data: Comparisons, labels: Ints, ties: str, prior: float = 0) -> list[Group]:
    """One group of `data` for each of the items' `labels`, which run from 0. Pairs across groups are left out.

    `ties` is "half" or "drop", and every group gets the same `prior`.
    """
    wins_i, wins_j = data.pair_wins(ties)
    counted_ties = data.ties if ties == "half" else np.zeros_like(data.ties)
    inside = np.flatnonzero((labels[data.i] == labels[data.j]) & (wins_i + wins_j > 0))
    count = labels.max() + 1
    all_members = _by_label(np.arange(data.n), labels, count)
    all_edges = _by_label(inside, labels[data.i[inside]], count)

    local = np.empty(data.n, np.int64)  # each item's index in its own group
    groups = []
    for members, edges in zip(all_members, all_edges):
        local[members] = np.arange(len(members))
        pairs = Pairs(len(members), local[data.i[edges]], local[data.j[edges]])
        groups.append(Group(members, edges, pairs, wins_i[edges], wins_j[edges], counted_ties[edges], prior))
    return groups


def _depths(beaten: Any) -> Floats:
    """For each node of an acyclic `graph`, the length of the longest path that ends in it, by Kahn's algorithm."""
    count = beaten.shape[0]
    waiting = np.bincount(beaten.indices, minlength=count)  # how many of the nodes above each are yet to be visited
    depth = np.zeros(count)
    queue = np.flatnonzero(waiting == 0).tolist()
    for node in queue:  # it grows as we go, in order of depth, so the last depth that a node gets is its greatest
        below = beaten.indices[beaten.indptr[node] : beaten.indptr[node + 1]]
        waiting[below] -= 1
        depth[below] = depth[node] + 1
        queue += below[waiting[below] == 0].tolist()
    return depth


def by_size(labels: Ints, winners: Ints, losers: Ints) -> Ints:
    """The `labels` renumbered: the largest group first and, among equals, a group before those that it beat.

    `winners` and `losers` are the arcs of the win graph. Where they do not decide, the order of the items does.
    """
    _, first_item, labels, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return labels
    across = labels[winners] != labels[losers]
    beaten = graph(len(sizes), labels[winners[across]], labels[losers[across]])
    order = np.lexsort((first_item, _depths(beaten), -sizes))  # the last key counts most
    return np.asarray(np.argsort(order)[labels])


def _fully_compared(data: Comparisons, labels: Ints, ties: str) -> list[set[int]]:
    """For each group, the other groups whose every item met every one of its own."""
    wins_i, wins_j = data.pair_wins(ties)
    met = wins_i + wins_j > 0
    first, second = labels[data.i[met]], labels[data.j[met]]
    sizes = np.bincount(labels)
    pairs_met = graph(len(sizes), np.append(first, second), np.append(second, first)).tocoo()
    row, column = pairs_met.row, pairs_met.col
    full = (pairs_met.data == sizes[row] * sizes[column]) & (row != column)
    return [set(others) for others in graph(len(sizes), row[full], column[full]).tolil().rows]


def join_fully_compared(data: Comparisons, labels: Ints, ties: str) -> Ints:
    """The `labels`, with groups joined that met in every pair of `data`. `ties` is "half" or "drop".

    The order of such groups is plain, and only Bradley-Terry has no finite gap for it.
    """
    partners = _fully_compared(data, labels, ties)
    sizes = np.bincount(labels)
    joined = np.full(len(sizes), _NOT_JOINED)
    # The largest free group takes in others one by one, each fully compared with all that it has taken so far.
    for group in np.argsort(-sizes, kind="stable"):
        if joined[group] != _NOT_JOINED:
            continue
        joined[group] = group
        candidates = {other for other in partners[group] if joined[other] == _NOT_JOINED}
        while candidates:
            member = min(candidates)
            joined[member] = group
            candidates &= partners[member]  # no group is its own partner, so `member` leaves too
    return np.asarray(joined[labels])
