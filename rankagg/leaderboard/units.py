"""Comparisons that come in dependent lots: the pairs of one ballot, or the rows of one voter."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankagg.leaderboard.groups import Group
from rankagg.model.types import Floats
from rankagg.reading.comparisons import Comparisons, tie_share

MAX_RECORDS = 30_000_000


def _incidence(group: Group, scale: Floats) -> Any:
    from scipy import sparse

    at = np.tile(np.arange(len(scale)), 2), np.append(group.pairs.i, group.pairs.j)
    return sparse.csr_array((np.append(scale, -scale), at), (len(scale), group.n))


@dataclass(frozen=True, eq=False)
class Units:
    """`counts[u]` independent units each gave the first item of pair e `wins_i[u, e]` wins, and the other `wins_j`.

    Both are sparse arrays.
    """

    counts: Floats
    wins_i: Any
    wins_j: Any

    @classmethod
    def of(cls, data: Comparisons, ties: str) -> "Units | None":
        if data.units is None:
            return None
        from scipy import sparse

        keys, share, shape = data.i * data.n + data.j, tie_share(ties), (len(data.units.counts), len(data.i))
        sides: tuple[list[tuple[Any, ...]], ...] = [], []
        for chunk in data.units.records():
            records = chunk.upright()
            at = np.array([records.unit, np.searchsorted(keys, records.first * data.n + records.second)], np.int32)
            for side, won in zip(sides, (records.wins + share * records.ties, records.losses + share * records.ties)):
                side.append((won[won > 0], *at[:, won > 0]))
        wins = []
        for side in sides:
            values, rows, columns = map(np.concatenate, zip(*side))
            side.clear()
            wins.append(sparse.csc_array((values, (rows, columns)), shape))
        return cls(data.units.counts, *wins)

    def within(self, group: Group) -> "Units":
        """The units that compared a pair of the group, and their results on its pairs."""
        whole = np.array_equal(group.edges, np.arange(self.wins_i.shape[1]))
        wins_i, wins_j = (side if whole else side[:, group.edges] for side in (self.wins_i, self.wins_j))
        present = np.zeros(len(self.counts), dtype=bool)
        present[wins_i.indices] = present[wins_j.indices] = True
        if present.all():
            return Units(self.counts, wins_i, wins_j)
        return Units(self.counts[present], wins_i[present], wins_j[present])

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    def residuals(self, p: Floats) -> Any:
        """Each unit's wins for the first item of each pair, less those expected at the win rates `p`."""
        return (self.wins_i * (1 - p) - self.wins_j * p).tocsr()

    def leverage(self, group: Group) -> float:
        """The share of a unit's residuals that fitting the group absorbs, on average."""
        met = (self.wins_i + self.wins_j).tocsr()
        items = np.diff((met @ abs(_incidence(group, np.ones(met.shape[1])))).indptr)
        return float((group.n - 1) / (self.counts @ np.minimum(items - 1, np.diff(met.indptr))))

    def spread(self, group: Group, p: Floats, scale: Floats) -> Floats:
        """The covariance of the items' totals of `scale` times the residuals, which count against the second item."""
        totals = self.residuals(p) @ _incidence(group, scale)
        if totals.nnz > 0.05 * np.prod(totals.shape):
            totals = totals.toarray()
            return np.asarray(totals.T * self.counts @ totals)
        return np.asarray((totals.T * self.counts @ totals).toarray())

    def inflation(self) -> Floats:
        """For each pair, how many of its games weigh as one independent game. It is 1 for ballots."""
        games = self.counts @ (self.wins_i + self.wins_j)
        return np.asarray(np.maximum(self.counts @ (self.wins_i - self.wins_j).power(2) / games.clip(1e-300), 1))
