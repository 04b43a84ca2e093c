"""Comparisons that come in dependent lots: the pairs of one ballot, or the rows of one voter.

Such a lot is a *unit*. Units are independent of each other, and nothing is assumed of the games within one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankagg.leaderboard.groups import Group
from rankagg.model.types import Floats
from rankagg.reading.comparisons import Comparisons, tie_share

MAX_RECORDS = 30_000_000
"""The most results, of one unit on one pair, that are worth holding in memory at once."""
_DENSE_SHARE = 0.05
"""Once this share of a sparse array is filled, it is quicker to multiply as a dense one."""
_TINY = 1e-300
"""Stands in for no games in a divisor."""


def _incidence(group: Group, scale: Floats) -> Any:
    """A sparse array, pairs by items: row e has `scale[e]` at the pair's first item and `-scale[e]` at its second."""
    from scipy import sparse

    rows = np.tile(np.arange(len(scale)), 2)
    columns = np.append(group.pairs.i, group.pairs.j)
    values = np.append(scale, -scale)
    return sparse.csr_array((values, (rows, columns)), (len(scale), group.n))


class _Entries:
    """The entries of a sparse array of wins, units by pairs, gathered a chunk at a time."""

    def __init__(self) -> None:
        self._chunks: list[tuple[Floats, np.ndarray, np.ndarray]] = []

    def add(self, wins: Floats, unit: np.ndarray, pair: np.ndarray) -> None:
        won = wins > 0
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
    def of(cls, data: Comparisons, ties: str) -> "Units | None":
        """The ballots or clusters of `data`, or None if its games are independent. `ties` is "half" or "drop"."""
        if data.units is None:
            return None
        share = tie_share(ties)
        keys = data.i * data.n + data.j  # ascending, since the pairs are sorted
        for_i, for_j = _Entries(), _Entries()
        for chunk in data.units.records():
            records = chunk.upright()
            # 32 bits hold any index below `MAX_RECORDS`, in half the memory.
            unit = np.asarray(records.unit, np.int32)
            pair = np.searchsorted(keys, records.first * data.n + records.second).astype(np.int32)
            for_i.add(records.wins + share * records.ties, unit, pair)
            for_j.add(records.losses + share * records.ties, unit, pair)
        shape = (len(data.units.counts), len(data.i))
        return cls(data.units.counts, for_i.pop_array(shape), for_j.pop_array(shape))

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
        ends = abs(_incidence(group, np.ones(games.shape[1])))
        pairs_seen = np.diff(games.indptr)  # the number of entries in each row
        items_seen = np.diff((games @ ends).indptr)
        observations = self.counts @ np.minimum(items_seen - 1, pairs_seen)
        return float((group.n - 1) / observations)

    def spread(self, group: Group, p: Floats, scale: Floats) -> Floats:
        """The covariance of the total residuals of the `group`'s items, as measured from unit to unit.

        A pair's residual at the win rate `p`, times its `scale`, counts for its first item and against its second.
        """
        totals = self.residuals(p) @ _incidence(group, scale)  # units by items
        # Units are independent and their totals have mean 0, so the covariance is the sum of their outer products.
        if totals.nnz > _DENSE_SHARE * np.prod(totals.shape):
            totals = totals.toarray()
            return np.asarray((totals.T * self.counts) @ totals)
        return np.asarray(((totals.T * self.counts) @ totals).toarray())

    def inflation(self) -> Floats:
        """For each pair, how many of its games weigh as one independent game. It is 1 for ballots.

        In an even pair, the variance of wins less losses is the number of games if they are independent, and is
        measured by the sum of the units' squared margins if not. So voters who each repeat a vote k times give k.
        """
        games = self.counts @ (self.wins_i + self.wins_j)
        squared_margins = self.counts @ (self.wins_i - self.wins_j).power(2)
        ratio = squared_margins / games.clip(_TINY)
        return np.asarray(np.maximum(ratio, 1))  # dependence never earns more evidence than independent games give
