"""Groups of items that can share a scale, and how they stand to each other.

The Bradley-Terry fit is finite exactly where the win graph is strongly connected, so its strong components are the
groups. `ties` is "half" or "drop" throughout.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rankagg.algorithms.likelihood import MANY_PAIRS
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading.comparisons import Comparisons

MAX_LISTED = 500_000
"""Pairs of groups, in all. A few long rankings that agree give millions, which would take gigabytes to list."""


def graph(n: int, tails: Ints, heads: Ints, weights: Floats | Bools | None = None) -> Any:
    """A sparse `n` by `n` array with an arc from each of `tails` to its head. The `weights` of repeated arcs add up."""
    from scipy.sparse import csr_array

    if weights is None:
        weights = np.ones(len(tails))
    return csr_array((weights, (tails, heads)), shape=(n, n))


def _all_near_first(n: int, tails: Ints, heads: Ints) -> bool:
    """Whether item 0 reaches every item within a few arcs. Each step is a pass over all of them."""
    reached = np.arange(n) == 0
    for _ in range(6):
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


def arcs(data: Comparisons, ties: str) -> tuple[Ints, Ints]:
    """The win graph of `data`: the winner and the loser, wherever there is a win."""
    i_won, j_won = (wins > 0 for wins in data.pair_wins(ties))
    return np.append(data.i[i_won], data.j[j_won]), np.append(data.j[i_won], data.i[j_won])


def wins_across(data: Comparisons, labels: Ints, ties: str) -> Any:
    """A sparse array whose entry `[a, b]` is the wins of the items labelled a over those with another label, b."""
    count = int(labels.max()) + 1
    labels = labels.astype(data.i.dtype)
    wins_i, wins_j = data.pair_wins(ties)
    total = graph(count, labels[:0], labels[:0])
    for start in range(0, len(data.i), MANY_PAIRS):
        part = slice(start, start + MANY_PAIRS)
        i = labels[data.i[part]]
        j = labels[data.j[part]]
        for winners, losers, wins in ((i, j, wins_i[part]), (j, i, wins_j[part])):
            across = (i != j) & (wins > 0)
            total += graph(count, winners[across], losers[across], wins[across])
    return total


def depths(beaten: Any) -> Floats:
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

    Where the wins of `data` do not decide, the order of the items does.
    """
    _, first_item, labels, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return labels
    order = np.lexsort((first_item, depths(wins_across(data, labels, ties)), -sizes))  # the last key counts most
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
    """The `labels`, with groups joined that met in every pair of `data`.

    The order of such groups is plain, and only Bradley-Terry has no finite gap for it.
    """
    partners = _fully_compared(data, labels, ties)
    sizes = np.bincount(labels)
    joined = np.full(len(sizes), -1)  # -1 while a group is free
    # The largest free group takes in others one by one, each fully compared with all that it has taken so far.
    for group in np.argsort(-sizes, kind="stable"):
        if joined[group] >= 0:
            continue
        joined[group] = group
        candidates = {other for other in partners[group] if joined[other] < 0}
        while candidates:
            member = min(candidates)
            joined[member] = group
            candidates &= partners[member]  # no group is its own partner, so `member` leaves too
    return np.asarray(joined[labels])


class Rivals(NamedTuple):
    """Some `games`, against so many `groups`, of which these are the `first` three."""

    games: float = 0
    groups: int = 0
    first: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Standing:
    """A group, and the games that it won against other groups, which never won one back.

    `relation` is to group 1: "main", "above", "below" or "unordered". A group `leads` if it is above group 1, and won
    too many games against other groups for that to be luck. Past `MAX_LISTED`, `beat` has only the largest groups.
    """

    group: int
    size: int
    relation: str
    leads: bool
    beat: dict[int, float]
    _won: Rivals = field(default=Rivals(), repr=False, compare=False)
    _lost: Rivals = field(default=Rivals(), repr=False, compare=False)

    @property
    def rivals(self) -> tuple[Rivals, Rivals]:
        """Those that it beat, and those that it lost to."""
        return self._won, self._lost


def _independent_wins(data: Comparisons, labels: Ints, wins: Floats, asked: Ints) -> Floats:
    """The `wins` against other groups of those `asked`, counted as so many independent ones.

    If a ballot or cluster has a win rate of its own, drawn evenly, it gives w wins in a row once in 1 + w. Past three
    they add nothing, since one judge may simply have a favourite.
    """
    count = len(wins)
    is_asked = np.isin(labels, asked)
    for kind in data.clusterings:
        keys, swept = [], []  # each cluster and group that has such wins, as one number; and those wins
        for records in kind.records():
            winner = np.where(records.wins > 0, records.first, records.second)
            own = (labels[records.first] != labels[records.second]) & is_asked[winner]
            keys.append(np.asarray(records.cluster, np.int64)[own] * count + labels[winner[own]])
            swept.append((records.wins + records.losses)[own])
        seen, key = np.unique(np.concatenate(keys), return_inverse=True)
        in_a_row = np.bincount(key, np.concatenate(swept)).clip(max=3)
        worth = np.log2(1 + in_a_row) * kind.counts[seen // count]
        wins = np.minimum(wins, np.bincount(seen % count, worth, count))
    return wins[asked]


def _row(matrix: Any, k: int) -> tuple[Ints, Floats]:
    """The groups in line `k` of a compressed sparse `matrix`, numbered from 1, and their games."""
    own = slice(matrix.indptr[k], matrix.indptr[k + 1])
    return matrix.indices[own] + 1, matrix.data[own]


def _rivals(groups: Ints, games: Floats) -> Rivals:
    return Rivals(float(games.sum()), len(groups), tuple(groups[:3].tolist()))


def standings(data: Comparisons, labels: Ints, ties: str, confidence: float) -> tuple[tuple[Standing, ...], Ints]:
    """One for each of the items' `labels`, and each group's place on the board."""
    if not labels.any():
        return (Standing(1, data.n, "main", False, {}),), np.zeros(1, np.int64)
    from scipy.sparse.csgraph import breadth_first_order

    sizes = np.bincount(labels)
    beat = wins_across(data, labels, ties)
    lost_to = beat.T.tocsr()
    relation = np.full(len(sizes), "unordered")
    relation[breadth_first_order(beat, 0, return_predecessors=False)] = "below"
    relation[breadth_first_order(lost_to, 0, return_predecessors=False)] = "above"
    relation[0] = "main"

    leads = relation == "above"
    if leads.any():  # a sign test of each, with Bonferroni's correction
        enough = np.log2(leads.sum() / (1 - confidence))
        asked = np.flatnonzero(leads)
        leads[asked] = _independent_wins(data, labels, beat.sum(1), asked) >= enough
    # On either side of group 1, a group comes before all that it beat. The last key counts most.
    order = np.lexsort((depths(beat), relation != "main", ~leads))

    listed = slice(None if beat.nnz <= MAX_LISTED else 1 + MAX_LISTED // len(sizes))
    found = []
    for k, size in enumerate(sizes.tolist()):
        beaten, games = _row(beat, k)
        games_won = dict(zip(beaten[listed].tolist(), games[listed].tolist()))
        rivals = _rivals(beaten, games), _rivals(*_row(lost_to, k))
        found.append(Standing(k + 1, size, str(relation[k]), bool(leads[k]), games_won, *rivals))
    return tuple(found), np.argsort(order)
