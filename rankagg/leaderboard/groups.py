"""Groups of items that can share a scale, and the Bradley-Terry fit of one group.

The fit is finite exactly where the win graph is strongly connected, so its strong components are the groups.

SciPy takes longer to load than a million votes take to rank, so this module and those that `rank` uses load it only for
data that needs it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankagg.algorithms.newton import maximise
from rankagg.algorithms.sparse_fit import Pairs, fit_pairs
from rankagg.leaderboard.large_fit import MANY_PAIRS, ChunkedLikelihood
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading.comparisons import Comparisons

_NEAR = 6
"""The steps that a search in NumPy takes before SciPy gets the graph. Each is a pass over all arcs, so keep it few."""
_RIDGE = 1e-15
"""A few units of rounding, added to a diagonal so that a link too weak for a float cannot make a matrix singular."""
_NOT_JOINED = -1


def graph(n: int, tails: Ints, heads: Ints, weights: Floats | Bools | None = None) -> Any:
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

    _, labels = connected_components(graph(n, tails, heads, np.ones(len(tails), bool)), connection=connection)
    return np.asarray(labels, dtype=np.int64)


def _wins(data: Comparisons, ties: str) -> tuple[Floats, Floats]:
    """As `data.pair_wins`, but with no copy if there are no ties to add."""
    return data.pair_wins(ties) if data.ties.any() else (data.wins_i, data.wins_j)


def arcs(data: Comparisons, ties: str) -> tuple[Ints, Ints]:
    """The win graph of `data`: the winner and the loser, wherever there is a win. `ties` is "half" or "drop"."""
    i_won, j_won = (wins > 0 for wins in _wins(data, ties))
    return np.append(data.i[i_won], data.j[j_won]), np.append(data.j[i_won], data.i[j_won])


def arcs_across(data: Comparisons, labels: Ints, ties: str) -> tuple[Ints, Ints, Floats]:
    """The arcs of the win graph between items with different `labels`, and the wins that each stands for."""
    across = labels[data.i] != labels[data.j]
    i, j = data.i[across], data.j[across]
    wins = np.concatenate([side[across] for side in _wins(data, ties)])
    won = wins > 0
    return np.append(i, j)[won], np.append(j, i)[won], wins[won]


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

    def _chunked(self) -> ChunkedLikelihood:
        return ChunkedLikelihood(self._all_pairs, self._with_prior(self.wins_i), self._with_prior(self.wins_j))

    @cached_property
    def _theta(self) -> Floats:
        """The fit, with the imaginary opponent if there is one."""
        if len(self.edges) > MANY_PAIRS:
            return np.asarray(maximise(self._chunked())[0])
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
        if len(self.edges) > MANY_PAIRS:
            theta = self._theta[None]
            return self._chunked().derivatives(theta).coupling(np.ones_like(theta))[0, : self.n]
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


def _edges_by_label(data: Comparisons, labels: Ints, counted: Bools) -> list[Ints]:
    """For each label, the `counted` pairs whose items both have it."""
    labels = labels.astype(data.i.dtype)
    inside = np.arange(len(data.i), dtype=data.i.dtype)[(labels[data.i] == labels[data.j]) & counted]
    if not labels.any():
        return [inside]
    return _by_label(inside, labels[data.i[inside]], labels.max() + 1)


def split(data: Comparisons, labels: Ints, ties: str, prior: float = 0) -> list[Group]:
    """One group of `data` for each of the items' `labels`, which run from 0. Pairs across groups are left out.

    `ties` is "half" or "drop", and every group gets the same `prior`.
    """
    wins_i, wins_j = _wins(data, ties)
    counted_ties = data.ties if ties == "half" and data.ties.any() else None
    count = labels.max() + 1
    all_members = _by_label(np.arange(data.n), labels, count)
    local = np.empty(data.n, data.i.dtype)  # each item's index in its own group
    groups = []
    for members, edges in zip(all_members, _edges_by_label(data, labels, (wins_i > 0) | (wins_j > 0))):
        local[members] = np.arange(len(members))
        # Indexing copies the arrays, which may be large, so a group that holds everything shares them.
        own = slice(None) if len(edges) == len(data.i) else edges
        pairs = Pairs(data.n, data.i[own], data.j[own])
        if len(members) < data.n:
            pairs = Pairs(len(members), local[pairs.i], local[pairs.j])
        own_ties = np.zeros(len(edges)) if counted_ties is None else counted_ties[own]
        groups.append(Group(members, edges, pairs, wins_i[own], wins_j[own], own_ties, prior))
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


def by_size(data: Comparisons, labels: Ints, ties: str) -> Ints:
    """The `labels` renumbered: the largest group first and, among equals, a group before those that it beat.

    Where the wins of `data` do not decide, the order of the items does. `ties` is "half" or "drop".
    """
    _, first_item, labels, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return labels
    winners, losers, _ = arcs_across(data, labels, ties)
    beaten = graph(len(sizes), labels[winners], labels[losers])
    order = np.lexsort((first_item, _depths(beaten), -sizes))  # the last key counts most
    return np.asarray(np.argsort(order)[labels])


def _fully_compared(data: Comparisons, labels: Ints, ties: str) -> list[set[int]]:
    """For each group, the other groups whose every item met every one of its own."""
    wins_i, wins_j = _wins(data, ties)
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
