"""Comparisons that come in clusters: the rows of one judge or prompt, or the pairs of one ranking.

Clusters are independent of each other. In each, every item has an effect of its own, of variance τ², which makes the
cluster's games err together. τ is estimated from the residuals, as in a random-effects meta-analysis.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankagg.leaderboard.covariates import Adjustment
from rankagg.leaderboard.fit import Group, add_up, renumbered
from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import Clusters, Comparisons, tie_share
from rankagg.reading.records import Ballots, Records

MAX_RECORDS = 30_000_000
"""The most results, of one cluster on one pair, that are worth holding in memory at once."""
TAUS = np.geomspace(1e-5, 6, 250)
"""The values of τ that are tried. Even a billion games could not tell a smaller one from 0."""


class Residuals(NamedTuple):
    """Sums of residuals, each of one `subject` in one cluster, and each seen so many `times`.

    A sum has the variance `variance` + τ² × `exposure`, and moves by `information` for each unit of the subject's mean.
    """

    subject: Ints
    times: Floats
    total: Floats
    information: Floats
    variance: Floats
    exposure: Floats

    def log_likelihood(self) -> Floats:
        """The restricted likelihood of each of `TAUS`, in which each subject's mean is integrated out."""
        from scipy.sparse import csr_array

        variance = self.variance.clip(1e-300)
        ratio = self.exposure / variance
        # Sums whose ratios are within a tenth share a bin, so the cost of the grid does not follow their number.
        _, bins = renumbered((10 * np.log(ratio.clip(1e-6)) + 140).astype(np.int32))
        weights = self.times / variance
        counts, ratios, squares = (
            add_up(bins, own) for own in (self.times, self.times * ratio, weights * self.total**2)
        )
        by_subject = [
            csr_array((weights * self.information * own, (self.subject, bins)))
            for own in (self.total, self.information)
        ]
        found = []
        for taus in np.array_split(TAUS, 1 + by_subject[0].shape[0] // 10_000):  # in blocks, to bound the memory
            kept = 1 / (1 + np.outer(ratios / counts, taus**2))
            pull, known = by_subject[0] @ kept, (by_subject[1] @ kept).clip(1e-300)
            found.append(counts @ np.log(kept) - squares @ kept + (pull**2 / known - np.log(known)).sum(0))
        return np.asarray(np.concatenate(found) / 2)


def tau_posterior(log_likelihood: Floats) -> Floats:
    """The chance of each of `TAUS`, under a half-normal prior of scale 1."""
    logs = log_likelihood - TAUS**2 / 2 + np.log(TAUS)  # a step of the grid is as wide as its τ
    chances = np.exp(logs - logs.max())
    return np.asarray(chances / chances.sum())


class ItemEffects(NamedTuple):
    """What one column of clusters adds to the items' total residuals. The lists hold sparse arrays."""

    log_likelihood: Floats
    """Of each of `TAUS`."""
    loadings: list[Any]
    """A row for each item in each cluster: how the totals move with that effect."""
    totals: list[Any]
    """A row for each cluster: its own totals, whose outer products add up to the sandwich estimate."""


def _records(kind: Ballots | Clusters) -> Records:
    if isinstance(kind, Clusters) and isinstance(kind.results, Records):
        return kind.results._replace(cluster=kind.cluster)
    # These types hold any index below `MAX_RECORDS`, and a ballot's 0s and 1s, in far less memory.
    count = np.int8 if isinstance(kind, Ballots) else float
    types = (np.int32, np.int32, count, np.int8, count, np.int32)
    chunks = [[np.asarray(field, own) for field, own in zip(chunk, types)] for chunk in kind.records()]
    return Records._make(map(np.concatenate, zip(*chunks)))


@dataclass(frozen=True, eq=False)
class Clustering:
    """In result k, `cluster[k]` gave the first item of `pair[k]` `wins[k]` wins in `games[k]` games.

    Cluster c stands for `counts[c]` independent ones with the same results. There are `pair_count` pairs.
    """

    counts: Floats
    pair_count: int
    cluster: Ints
    pair: Ints
    wins: Floats
    games: Floats
    shifts: Floats
    """What the side and the covariates add to the win rate of each result, beyond what they add to its pair's."""

    @classmethod
    def of(
        cls, data: Comparisons, kind: Ballots | Clusters, ties: str, adjustment: Adjustment | None = None
    ) -> "Clustering":
        """The results of `data` by this `kind` of cluster. `ties` is "half" or "drop"."""
        first, second, wins, losses, tied, cluster = _records(kind)
        halves = tied * np.float32(tie_share(ties))
        pair = data.pair_index(first, second) if data.rows is None else data.row_pairs
        shifts = adjustment.shifts[adjustment.stratum] if adjustment else np.broadcast_to(0.0, len(pair))
        won = np.where(first < second, wins, losses) + halves
        return cls(kind.counts, len(data.i), np.asarray(cluster), pair, won, wins + losses + 2 * halves, shifts)

    def _take(self, some: Ints) -> "Clustering":
        """The results at these indices. A mask would be several times slower."""
        fields: tuple[np.ndarray, ...] = (self.cluster, self.pair, self.wins, self.games, self.shifts)
        return Clustering(self.counts, self.pair_count, *(field[some] for field in fields))

    def within(self, group: Group) -> "Clustering":
        """The clusters that compared a pair of the `group`, and their results on its pairs."""
        own = self  # indexing copies the arrays, which may be large, so all is shared if all is kept
        if not np.array_equal(group.edges, np.arange(self.pair_count)):
            order, starts = self._by_pair
            sizes = starts[group.edges + 1] - starts[group.edges]
            pair = np.arange(len(sizes)).repeat(sizes)
            kept = order[(starts[group.edges] - (sizes.cumsum() - sizes))[pair] + np.arange(len(pair))]
            own = replace(self._take(kept), pair_count=len(sizes), pair=pair)
        if not (own.games.all() and own.counts.all()):
            own = own._take(np.flatnonzero((own.games > 0) & (own.counts[own.cluster] > 0)))
        # A small group must not pay for a pass over all the clusters.
        is_small = len(own.cluster) < len(own.counts)
        present, cluster = np.unique(own.cluster, return_inverse=True) if is_small else renumbered(own.cluster)
        if len(present) == len(own.counts):
            return own
        return replace(own, counts=own.counts[present], cluster=cluster)

    def in_order(self) -> "Clustering":
        """With the clusters numbered by their results, so that a seed gives each the same draws in any row order."""
        # Sums of these unrelated numbers agree only for clusters with the same results, whose order is of no account.
        for_wins, for_games = np.sin(np.arange(1, 2 * self.pair_count + 1)).reshape(2, -1)
        parts = for_wins[self.pair] * (self.wins - self.games * self.shifts) + for_games[self.pair] * self.games
        order = np.lexsort((self.counts, add_up(self.cluster, parts, len(self.counts))))
        return replace(self, counts=self.counts[order], cluster=np.argsort(order)[self.cluster])

    @cached_property
    def _by_pair(self) -> tuple[Ints, Ints]:
        """The results in order of their pairs, and where each pair's begin, so that a small group costs little."""
        return np.argsort(self.pair), np.append(0, np.bincount(self.pair, minlength=self.pair_count).cumsum())

    @property
    def count(self) -> float:
        """The number of clusters, with repeats."""
        return float(self.counts.sum())

    def matrix(self, amounts: Floats) -> Any:
        """A sparse array, clusters by pairs, of the totals of the results' `amounts`."""
        from scipy.sparse import csr_array

        return csr_array((amounts, (self.cluster, self.pair)), (len(self.counts), self.pair_count), dtype=float)

    def residuals(self, p: Floats) -> Floats:
        """Each result's wins, less those expected if the pairs have the win rates `p`."""
        return np.asarray(self.wins - self.games * (p[self.pair] + self.shifts))

    def log_ratio(self, group: Group) -> float:
        """The log-likelihood that the best τ gains over none. A cluster of one game says nothing of it."""
        shared = np.flatnonzero(add_up(self.cluster, self.games)[self.cluster] > 1)
        if not len(shared):
            return 0
        log_likelihood = self._take(shared).item_effects(group).log_likelihood
        return float(log_likelihood.max() - log_likelihood[0])

    def item_effects(self, group: Group) -> ItemEffects:
        """For the fit of the `group` that these results are `within`."""
        # Blocks of whole clusters stay in the cache and bound the memory. Small types sort quickest.
        block = (np.bincount(self.cluster).cumsum() // 50_000).astype(np.uint16)[self.cluster]
        blocks = np.split(np.argsort(block, kind="stable"), np.bincount(block).cumsum()[:-1])
        games = group.games
        one_game = group.weights / games, group.variances / games
        with ThreadPoolExecutor(2) as pool:
            found = pool.map(lambda some: self._take(some)._sums(group, *one_game), filter(len, blocks))
            parts, shares, loadings, totals = zip(*found)
        sums = Residuals._make(map(np.concatenate, zip(*parts)))

        # Lone games still tell of their items' means, so each item's are pooled into one more sum.
        residuals = group.wins_i - games * group.fitted
        sides = ((residuals, -residuals), (group.weights, group.weights), (group.variances, group.variances))
        whole = np.array([group.pairs.totals(*own) for own in sides])
        rest = whole - [add_up(sums.subject, sums.times * own, group.n) for own in sums[2:5]]
        items = np.flatnonzero(rest[2] > 1e-6 * whole[2])  # less than that is rounding
        sums = Residuals._make(map(np.append, sums, (items, np.ones(len(items)), *rest[:, items], 0 * items)))
        # Each game is in the sums of both its items, so the sums hold less evidence than independent ones would.
        share = np.concatenate(shares)
        return ItemEffects(sums.log_likelihood() * share.sum() / max(len(share), 1), list(loadings), list(totals))

    def _sums(self, group: Group, information: Floats, variance: Floats) -> tuple[Residuals, Floats, Any, Any]:
        """The parts of `item_effects`, given the `information` and `variance` of one game of each pair."""
        from scipy.sparse import csr_array

        # Each result is listed twice, once for each item. A stratum is all the listings of one item in one cluster.
        n, size = group.n, len(self.pair)
        items = np.append(group.pairs.i[self.pair], group.pairs.j[self.pair])
        keys, stratum = np.unique(np.tile(self.cluster.astype(np.int64) * n, 2) + items, return_inverse=True)
        cluster = keys // n
        item, times = keys - cluster * n, self.counts[cluster]
        residuals = self.residuals(group.fitted)
        total = add_up(stratum, np.append(residuals, -residuals))
        # The fit makes the clusters' totals add up to 0, as a mean does in a sample variance.
        scaled = total * np.sqrt(times * self.count / max(self.count - 1, 1))
        starts = np.append(0, np.bincount(cluster - cluster[0]).cumsum())
        totals = csr_array((scaled, item, starts), (len(starts) - 1, n))

        # A lone game varies as its win rate says, whatever τ is. Only two games that share an effect err together.
        is_shared = add_up(stratum, np.tile(self.games, 2)) > 1
        item, times, total = item[is_shared], times[is_shared], total[is_shared]
        listings = np.flatnonzero(is_shared[stratum])
        row = (is_shared.cumsum() - 1)[stratum[listings]]
        games, pair = self.games.take(listings, mode="wrap"), self.pair.take(listings, mode="wrap")
        weights = games * information[pair]
        known, noise, own_squares = (
            add_up(row, own) for own in (weights, games * variance[pair], weights * information[pair])
        )
        entries = np.append(row, np.arange(len(item))), np.append(items.take(listings + size, mode="wrap"), item)
        loadings = csr_array((np.append(-weights, known), entries), (len(item), n))
        squares = loadings.power(2).sum(1).clip(1e-300)
        between_games = (1 - own_squares / (known**2).clip(1e-300)).clip(0)
        loadings.data *= np.sqrt(times * between_games).repeat(np.diff(loadings.indptr))
        sums = Residuals(item, times, total, known, noise, (squares - 2 * own_squares).clip(0))
        return sums, known**2 / squares, loadings, totals

    def design_effects(self) -> Floats:
        """For each pair, how many of its games weigh as one independent game, if it has an effect in each cluster."""
        played = self._take(np.flatnonzero(self.games))
        keys, stratum = np.unique(played.cluster.astype(np.int64) * self.pair_count + played.pair, return_inverse=True)
        cluster, pair = np.divmod(keys, self.pair_count)
        times = self.counts[cluster]
        games = add_up(stratum, played.games)
        if not (games > 1).any():
            return np.ones(self.pair_count)
        all_games = add_up(pair, times * games, self.pair_count)
        all_wins = add_up(played.pair, self.counts[played.cluster] * played.wins, self.pair_count)
        p = (all_wins + 1) / (all_games + 2)  # Laplace's rule, so that a perfect record has a variance
        total = add_up(stratum, played.residuals(p))
        one_game = (p * (1 - p))[pair]
        exposure = (games * (games - 1)).clip(0) * one_game**2
        sums = Residuals(pair, times, total, games * one_game, games * one_game, exposure)
        # The gap's effect is the difference between two items', so it has twice their variance.
        tau_squared = 2 * tau_posterior(sums._replace(exposure=2 * exposure).log_likelihood()) @ TAUS**2
        # The tests are of even pairs, in which a game's variance is 1/4. Repeats of one vote count once, and no less.
        modelled = times * games * (1 + min(tau_squared / 4, 1) * (games - 1).clip(0))
        measured = times * 4 * total**2
        variance = np.maximum(*(add_up(pair, own, self.pair_count) for own in (modelled, measured)))
        return np.asarray(variance / all_games.clip(1e-300)).clip(1)
