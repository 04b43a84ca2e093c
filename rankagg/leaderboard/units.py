"""Comparisons that come in dependent lots: the pairs of one ballot, or the rows of one voter.

Such a lot is a *unit*. Units are independent of each other, and nothing is assumed of the games within one.
Data may come in several kinds of unit, such as voters and questions. Each is tried, and the most cautious one counts.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankagg.leaderboard.groups import Group
from rankagg.model.types import Floats
from rankagg.reading.comparisons import Ballots, Clusters, Comparisons, tie_share

MAX_RECORDS = 30_000_000
"""The most results, of one unit on one pair, that are worth holding in memory at once."""
_DENSE_SHARE = 0.05
"""Once this share of a sparse array is filled, it is quicker to multiply as a dense one."""
_BLOCK = 500_000
"""It is made dense about so many entries at a time, which stay in the cache."""
_TINY = 1e-300
"""Stands in for no games in a divisor."""


class _Entries:
    """The entries of a sparse array of wins, units by pairs, gathered a chunk at a time."""

    def __init__(self) -> None:
        self._chunks: list[tuple[Floats, np.ndarray, np.ndarray]] = []

    def add(self, wins: Floats, unit: np.ndarray, pair: np.ndarray) -> None:
        won = wins != 0
        self._chunks.append((wins[won], unit[won], pair[won]))

    def pop_array(self, shape: tuple[int, int]) -> Any:
        from scipy import sparse

        wins, unit, pair = map(np.concatenate, zip(*self._chunks))
        self._chunks.clear()  # or the entries would be in memory three times over
        return sparse.csc_array((wins, (unit, pair)), shape)


@dataclass(frozen=True, eq=False)
class Units:
    """`counts[u]` independent units each gave the first item of pair e `wins_i[u, e]` wins, and the other `wins_j`.

    Both are sparse arrays, stored by column.
    """

    counts: Floats
    wins_i: Any
    wins_j: Any

    @classmethod
    def of(cls, data: Comparisons, ties: str, surplus: Floats | None = None) -> "list[Units]":
        """One for each kind of unit in `data`, and none if its games are independent. `ties` is "half" or "drop".

        The `surplus` of each row is moved from its first item's wins to its second's.
        """
        return [cls._of_kind(data, kind, tie_share(ties), surplus) for kind in data.units]

    @classmethod
    def _of_kind(cls, data: Comparisons, kind: Ballots | Clusters, share: float, surplus: Floats | None) -> "Units":
        if surplus is not None and isinstance(kind, Clusters):
            rows = kind.results
            kind = replace(kind, results=rows._replace(wins=rows.wins - surplus, losses=rows.losses + surplus))
        for_i, for_j = _Entries(), _Entries()
        for chunk in kind.records():
            records = chunk.upright()
            # 32 bits hold any index below `MAX_RECORDS`, in half the memory.
            unit = np.asarray(records.unit, np.int32)
            pair = data.pair_index(records.first, records.second)
            for_i.add(records.wins + share * records.ties, unit, pair)
            for_j.add(records.losses + share * records.ties, unit, pair)
        shape = (len(kind.counts), len(data.i))
        return cls(kind.counts, for_i.pop_array(shape), for_j.pop_array(shape))

    def within(self, group: Group) -> "Units":
        """The units that compared a pair of the `group`, and their results on its pairs."""
        # Indexing copies the arrays, which may be large, so it is skipped wherever it would keep everything.
        wins_i, wins_j = self.wins_i, self.wins_j
        if not np.array_equal(group.edges, np.arange(wins_i.shape[1])):
            wins_i, wins_j = wins_i[:, group.edges], wins_j[:, group.edges]
        present = np.zeros(len(self.counts), dtype=bool)
        present[wins_i.indices] = True  # in an array stored by column, `indices` are the rows of its entries
        present[wins_j.indices] = True
        if present.all():
            return Units(self.counts, wins_i, wins_j)
        return Units(self.counts[present], wins_i[present], wins_j[present])

    @property
    def total(self) -> float:
        """The number of units, with repeats."""
        return float(self.counts.sum())

    def residuals(self, p: Floats) -> Any:
        """Each unit's wins for the first item of each pair, less those expected at the win rates `p`."""
        # This is wins_i - (wins_i + wins_j) × p.
        return (self.wins_i * (1 - p) - self.wins_j * p).tocsr()

    def leverage(self, group: Group) -> float:
        """About what share of a unit's residuals the fit of the `group` absorbs.

        As in regression, it is the number of parameters over the number of observations. A unit observes no more
        independent gaps than it has pairs, nor than it has items less one.
        """
        games = (self.wins_i + self.wins_j).tocsr()
        ends = abs(group.pairs.incidence(np.ones(games.shape[1])))
        pairs_seen = np.diff(games.indptr)  # the number of entries in each row
        items_seen = np.diff((games @ ends).indptr)
        observations = self.counts @ np.minimum(items_seen - 1, pairs_seen)
        return float((group.n - 1) / observations)

    def totals(self, group: Group, p: Floats, scale: Floats) -> Any:
        """A sparse array, units by the `group`'s items, of total residuals.

        A pair's residual at the win rate `p`, times its `scale`, counts for its first item and against its second.
        """
        return self.residuals(p) @ group.pairs.incidence(scale)

    def spread(self, group: Group, p: Floats, scale: Floats) -> Floats:
        """The covariance of the sum of the `totals`, as measured from unit to unit."""
        totals = self.totals(group, p, scale)
        # Units are independent and their totals have mean 0, so the covariance is the sum of their outer products.
        totals.data *= np.sqrt(self.counts).repeat(np.diff(totals.indptr))
        if totals.nnz <= _DENSE_SHARE * np.prod(totals.shape):
            return np.asarray((totals.T @ totals).toarray())
        covariance = np.zeros((group.n, group.n))
        step = max(_BLOCK // group.n, group.n)
        for start in range(0, len(self.counts), step):
            block = totals[start : start + step].toarray()
            covariance += block.T @ block
        return covariance

    def inflation(self) -> Floats:
        """For each pair, how many of its games weigh as one independent game. It is 1 for ballots.

        In an even pair, the variance of wins less losses is the number of games if they are independent, and is
        measured by the sum of the units' squared margins if not. So voters who each repeat a vote k times give k.
        """
        games = self.counts @ (self.wins_i + self.wins_j)
        squared_margins = self.counts @ (self.wins_i - self.wins_j).power(2)
        ratio = squared_margins / games.clip(_TINY)
        return np.asarray(np.maximum(ratio, 1))  # dependence never earns more evidence than independent games give
