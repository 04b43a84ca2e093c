"""Comparisons that come in dependent lots: the pairs of one ballot, or the rows of one voter.

Such a lot is a *unit*. Units are independent of each other, and nothing is assumed of the games within one.
Data may come in several kinds of unit, such as voters and questions. Each is tried, and the most cautious one counts.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankagg.leaderboard.groups import Group
from rankagg.model.types import Floats, Ints
from rankagg.reading.ballots import Ballots
from rankagg.reading.comparisons import Clusters, Comparisons, tie_share
from rankagg.reading.records import CHUNK, Records

MAX_RECORDS = 30_000_000
"""The most results, of one unit on one pair, that are worth holding in memory at once."""
_DENSE_SHARE = 0.05
"""Once this share of an array of units by items may be filled, it is quicker to multiply as a dense one."""
_BLOCK = 200_000
"""It is made dense about so many entries at a time, which stay in the cache."""
_MANY_BLOCKS = 20
"""From this many on, a second thread pays."""
_TINY = 1e-300
"""Stands in for no games in a divisor."""
_LEAST_FREEDOM = 2
"""Uneven sizes take the degrees of freedom no lower. Under this, no gap however wide would count."""


def degrees_of_freedom(games: Floats, counts: Floats | float = 1) -> float:
    """Those of a variance measured from units with these `games`, of which each comes `counts` times.

    One unit with most of the games nearly decides the fit, and so hides its own residual. So the units are counted as
    Kish does: as the number of equal ones that would tell as much.
    """
    present = float((counts * (games > 0)).sum())
    effective = float((counts * games).sum() ** 2 / max((counts * games**2).sum(), _TINY))
    return max(min(present - 1, max(effective - 1, _LEAST_FREEDOM)), 0)


def _results(kind: Ballots | Clusters) -> Records:
    """All the records of a `kind` of unit."""
    if isinstance(kind, Clusters):
        return kind.results
    # These types hold any index below `MAX_RECORDS`, and a ballot's 0s and 1s, in far less memory.
    types = (np.int32, np.int32, np.int8, np.int8, np.int8, np.int32)
    chunks = [[np.asarray(field, own) for field, own in zip(chunk, types)] for chunk in kind.records()]
    return Records._make(map(np.concatenate, zip(*chunks)))


@dataclass(frozen=True, eq=False)
class Units:
    """In result k, `unit[k]` gave the first item of `pair[k]` `wins_i[k]` wins, and the other `wins_j[k]`.

    Unit u stands for `counts[u]` independent ones with the same results. There are so many `pairs`.
    """

    counts: Floats
    pairs: int
    unit: Ints
    pair: Ints
    wins_i: Floats
    wins_j: Floats

    @classmethod
    def of(cls, data: Comparisons, ties: str, surplus: Floats | None = None) -> "list[Units]":
        """One for each kind of unit in `data`, and none if its games are independent. `ties` is "half" or "drop".

        The `surplus` of each row is moved from its first item's wins to its second's.
        """
        found = []
        for kind in data.units:
            first, second, wins, losses, tied, unit = _results(kind)
            halves = tied * np.float32(tie_share(ties))
            wins = wins + halves
            losses = losses + halves
            if surplus is not None:
                wins = wins - surplus
                losses = losses + surplus
            pair = data.row_pairs if data.clusters else data.pair_index(first, second)
            upright = first < second
            sides = np.where(upright, wins, losses), np.where(upright, losses, wins)
            found.append(cls(kind.counts, len(data.i), np.asarray(unit), pair, *sides))
        return found

    def within(self, group: Group) -> "Units":
        """The units that compared a pair of the `group`, and their results on its pairs."""
        kept: Any = slice(None)  # indexing copies the arrays, which may be large, so all is shared if all is kept
        pair = self.pair
        if not np.array_equal(group.edges, np.arange(self.pairs)):
            order, starts = self._by_pair
            sizes = starts[group.edges + 1] - starts[group.edges]
            pair = np.arange(len(sizes)).repeat(sizes)
            kept = order[(starts[group.edges] - (sizes.cumsum() - sizes))[pair] + np.arange(len(pair))]
        unit, wins_i, wins_j = self.unit[kept], self.wins_i[kept], self.wins_j[kept]
        played = wins_i + wins_j > 0
        if not played.all():
            unit, pair, wins_i, wins_j = unit[played], pair[played], wins_i[played], wins_j[played]
        counts = self.counts
        if len(unit) < len(self.unit) or not np.bincount(unit, minlength=len(counts)).all():
            present, unit = np.unique(unit, return_inverse=True)
            counts = counts[present]
        return Units(counts, len(group.edges), unit, pair, wins_i, wins_j)

    @cached_property
    def _by_pair(self) -> tuple[Ints, Ints]:
        """The results in order of their pairs, and where each pair's begin, so that a small group costs little."""
        return np.argsort(self.pair), np.append(0, np.bincount(self.pair, minlength=self.pairs).cumsum())

    def _matrix(self, amounts: Floats) -> Any:
        """A sparse array, units by pairs, of the totals of the results' `amounts`."""
        from scipy.sparse import csr_array

        return csr_array((amounts, (self.unit, self.pair)), (len(self.counts), self.pairs), dtype=float)

    @cached_property
    def matrices(self) -> tuple[Any, Any]:
        """Each side's wins, as sparse arrays of units by pairs."""
        return self._matrix(self.wins_i), self._matrix(self.wins_j)

    @property
    def total(self) -> float:
        """The number of units, with repeats."""
        return float(self.counts.sum())

    def _residuals(self, p: Floats, some: Ints | slice = slice(None)) -> Floats:
        wins_i = self.wins_i[some]
        return np.asarray(wins_i - (wins_i + self.wins_j[some]) * p[self.pair[some]])

    @cached_property
    def freedom(self) -> float:
        """The degrees of freedom of a variance that is measured from these units."""
        games = np.bincount(self.unit, self.wins_i + self.wins_j, len(self.counts))
        return degrees_of_freedom(np.asarray(games, float), self.counts)

    def residuals(self, p: Floats) -> Any:
        """Each unit's wins for the first item of each pair, less those expected at the win rates `p`."""
        return self._matrix(self._residuals(p))

    def leverage(self, group: Group) -> float:
        """About what share of a unit's residuals the fit of the `group` absorbs.

        As in regression, it is the number of parameters over the number of observations. A unit observes no more
        independent gaps than it has pairs, nor than it has items less one.
        """
        games = self._matrix(self.wins_i + self.wins_j)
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
        # Units are independent and their totals have mean 0, so the covariance is the sum of their outer products.
        n = group.n
        if 2 * len(self.unit) <= _DENSE_SHARE * len(self.counts) * n:
            totals = self.totals(group, p, scale)
            return np.asarray(((totals.T * self.counts) @ totals).toarray())

        step = max(_BLOCK // n, n)
        block = self.unit // step
        order = np.argsort(block.astype(np.min_scalar_type(block.max())), kind="stable")  # small types sort quickest
        blocks = list(enumerate(np.split(order, np.bincount(block).cumsum()[:-1])))

        def outer_products(share: list[tuple[int, Ints]]) -> Floats:
            covariance = np.zeros((n, n))
            for k, own in share:
                totals = self._dense_totals(group, p, scale, own, slice(k * step, (k + 1) * step))
                covariance += totals.T @ totals
            return covariance

        if len(blocks) < _MANY_BLOCKS:
            return outer_products(blocks)
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1), ThreadPoolExecutor(2) as pool:  # always two, so that no machine rounds differently
            return np.asarray(np.add(*pool.map(outer_products, (blocks[::2], blocks[1::2]))))

    def _dense_totals(self, group: Group, p: Floats, scale: Floats, results: Ints, units: slice) -> Floats:
        """The `totals` of a run of `units`, from all their `results`. Each is times the root of its count."""
        roots = np.sqrt(self.counts[units])
        totals = np.zeros((len(roots), group.n))
        for start in range(0, len(results), CHUNK):
            some = results[start : start + CHUNK]
            pair = self.pair[some]
            unit = self.unit[some] - units.start
            amounts = self._residuals(p, some) * scale[pair] * roots[unit]
            np.add.at(totals.ravel(), unit * group.n + group.pairs.i[pair], amounts)
            np.add.at(totals.ravel(), unit * group.n + group.pairs.j[pair], -amounts)
        return totals

    def inflation(self) -> Floats:
        """For each pair, how many of its games weigh as one independent game. It is 1 for ballots.

        In an even pair, the variance of wins less losses is the number of games if they are independent, and is
        measured by the sum of the units' squared margins if not. So voters who each repeat a vote k times give k.
        """
        games = np.bincount(self.pair, (self.wins_i + self.wins_j) * self.counts[self.unit], self.pairs)
        squared_margins = self.counts @ self._matrix(self.wins_i - self.wins_j).power(2)
        ratio = squared_margins / games.clip(_TINY)
        return np.asarray(np.maximum(ratio, 1))  # dependence never earns more evidence than independent games give
