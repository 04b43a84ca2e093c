"""The scores' errors, and rank intervals that are right for all items at once.

To first order, the fit's error x solves Laplacian × x = b, where b holds the items' total residuals. Independent games
give b a variance, and each column of clusters adds to it.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from rankagg.algorithms.newton import conjugate_gradients
from rankagg.leaderboard.clusters import TAUS, Clustering, tau_posterior
from rankagg.leaderboard.fit import Group
from rankagg.leaderboard.methods import Method, perfect
from rankagg.model.types import Bools, Floats, Ints

ACCURACY = 0.1
"""The most that a standard error of a larger group may be off, as a share of itself."""
_NORMAL_SCORES = np.arange(-3, 6, 0.5)
QUANTILES = np.array([NormalDist().cdf(z) for z in _NORMAL_SCORES])
"""A variance that is itself in doubt is averaged over at these quantiles, which reach far into its upper tail."""
_WEIGHTS = np.exp(-(_NORMAL_SCORES**2) / 2) / np.exp(-(_NORMAL_SCORES**2) / 2).sum()


def variance_table(covariance: Floats, *, centred: bool = True) -> Floats:
    """The variance of each score, `centred` or as it is, and under that row, at `[1 + i, j]`, that of their gap."""
    n = len(covariance)
    own = covariance.diagonal()[:n]
    table = np.empty((n + 1, n))
    np.multiply(covariance[:, :n], -2, out=table[1:])
    table[1:] += own
    table[1:] += own[:, None]
    gaps = table[1:].mean(0)
    table[0] = gaps - gaps.mean() / 2 if centred else own
    return np.maximum(table, 0, out=table)  # rounding can leave one below 0


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Scores and their `variance_table`, which has only its first row if their group `is_large`.

    The true errors may be `multipliers` times as large, at each of `QUANTILES`, much as in Student's t.
    """

    scores: Floats
    variances: Floats
    multipliers: Floats = field(default_factory=lambda: np.ones(len(QUANTILES)))
    between_clusters: tuple[Floats, ...] = ()
    """For each kind of cluster, the part of the `variances` that more rows from the same ones would not lower."""

    def against(self, anchor: int) -> "Uncertainty":
        """The scores less that of the item `anchor`."""
        gaps = self.variances[1:]
        return replace(self, scores=self.scores - self.scores[anchor], variances=np.vstack([gaps[anchor], gaps]))

    def critical(self, tail: float) -> float:
        """The number of standard errors that is exceeded with probability `tail`. It is at least the normal law's."""
        low = -NormalDist().inv_cdf(tail)
        high = low * self.multipliers.max()
        while high > low * (1 + 1e-6):
            middle = math.sqrt(low * high)
            if _WEIGHTS @ [math.erfc(z) / 2 for z in middle / self.multipliers / math.sqrt(2)] > tail:
                low = middle
            else:
                high = middle
        return low

    def interval(self, confidence: float) -> tuple[Floats, Floats]:
        """Each score's own, which covers it with probability `confidence`."""
        margin = self.critical((1 - confidence) / 2) * np.sqrt(self.variances[0])
        return self.scores - margin, self.scores + margin

    def separated(self, confidence: float) -> Bools:
        """`[i, j]`: item i is shown to be above j. With probability `confidence`, all that is shown is true.

        This is Holm's method on the one-sided tests of all ordered pairs: share the level among the tests that are
        still open, close those that reject, and repeat until none does.
        """
        z = self.variances[1:].clip(1e-300)
        np.divide(self.scores[:, None] - self.scores, np.sqrt(z, out=z), out=z)
        tests = open_tests = len(z) * (len(z) - 1)
        while True:
            shown = z > self.critical((1 - confidence) / open_tests)
            still_open = tests - int(np.count_nonzero(shown))
            if still_open == open_tests:
                return np.asarray(shown)
            open_tests = still_open


def tiers(separated: Bools, order: Ints) -> Ints:
    """Each item's tier, from 1. Going down `order`, a tier ends before the first item `separated` from a member."""
    result = np.empty(len(order), np.int64)
    tier = 1
    start = 0
    for place, item in enumerate(order):
        if separated[order[start:place], item].any():
            tier += 1
            start = place
        result[item] = tier
    return result


class OutOfReachError(Exception):
    """The errors of a large group cannot be had to `ACCURACY` in reasonable time."""


def gram(parts: list[Any]) -> Floats:
    """The sum of the outer products of all rows of these sparse arrays."""
    if len(parts) < 8:  # too few to pay for a second thread
        return _gram(parts)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:  # always two, so that no machine rounds differently
        return np.asarray(np.add(*pool.map(_gram, (parts[::2], parts[1::2]))))


def _gram(parts: list[Any]) -> Floats:
    n = parts[0].shape[1]
    total = np.zeros((n, n))
    for part in parts:
        is_full = np.diff(part.indptr) > n / 10  # such rows are quicker to multiply as dense ones
        sparse, full = part[~is_full], part[is_full]
        total += (sparse.T @ sparse).toarray()
        step = max(200_000 // n, n)
        for start in range(0, full.shape[0], step):
            dense = full[start : start + step].toarray()
            total += dense.T @ dense
    return total


class LaplacianSolver:
    """Solves a large `group`'s Laplacian × x = b for batches of b, until it has used up its `WORK`."""

    WORK = 8e9
    """In multiplications, some ten seconds' worth."""

    def __init__(self, group: Group) -> None:
        from scipy.sparse import csr_array

        self.pairs = group.all_pairs
        self.weights = group.with_prior_weights(group.weights)
        upper = csr_array((self.weights, (self.pairs.i, self.pairs.j)), (self.pairs.n, self.pairs.n))
        self.links = upper + upper.T
        self.diagonal: Floats = self.links.sum(0)
        self.direct: Callable[[Floats], Floats] | None = None
        self.used = 0.0
        """The share of the `WORK` so far."""

    def _coupling(self, x: Floats) -> Floats:
        self.used += len(x) * self.links.nnz / self.WORK
        return np.asarray(self.links @ x.T).T

    def __call__(self, b: Floats, share: float) -> Floats:
        """x, without passing this `share` of the work in all."""
        if not self.direct:
            allowed = max(int((share - self.used) * self.WORK / self.links.nnz), 0) // len(b)
            for iterations in (min(allowed, 50), allowed):  # few are enough, unless the design is like a chain
                x, solved = conjugate_gradients(self._coupling, self.diagonal, b, np.array([1e-7]), iterations)
                if solved:
                    return x
                if self.pairs.is_narrow:
                    self.direct = self.pairs.factorised(self.weights)
                    break
            else:
                raise OutOfReachError
        return np.asarray(self.direct(b.T)).T


def sampled_variances(group: Group, sources: list[Any]) -> Floats:
    """Those of the centred scores, if b is the rows of the sparse `sources`, each with a random sign.

    We draw b, solve, and average x². Most of x is often b over the diagonal, whose variance is known, so only the rest
    is averaged, and a well-mixed design needs few draws.
    """
    solve = LaplacianSolver(group)
    rng = np.random.default_rng(0)  # so that the answer follows from the data alone
    # Two estimates for each item: the plain average, and the one that leaves out the known part. The steadier counts.
    diagonal = solve.diagonal[: group.n]
    known = np.array([np.zeros(group.n), sum(part.power(2).sum(0)[: group.n] for part in sources) / diagonal**2])
    total, squares = np.zeros((2, *known.shape))
    for draws in range(8, 4001, 8):  # where nothing of x is known beforehand, about 1,000 are enough
        b = np.zeros((8, solve.pairs.n))
        for part in sources:  # a prior's imaginary opponent is in no cluster
            bits = np.unpackbits(rng.integers(256, size=(1, part.shape[0]), dtype=np.uint8), axis=0)
            b[:, : part.shape[1]] += [signs @ part for signs in 2 * bits.view(np.int8) - 1]
        plain = group.centred(solve(b, share=min(draws / 40, 1))) ** 2  # the first 40 draws must keep pace
        both = np.array([plain, plain - (b[:, : group.n] / diagonal) ** 2])
        total += both.sum(1)
        squares += (both**2).sum(1)
        if draws % 40:
            continue
        noises = np.sqrt((squares / draws - (total / draws) ** 2).clip(0) / draws)
        estimate = (known + total / draws)[noises.argmin(0), np.arange(group.n)]
        # The draws must grow by this factor for 4.5 times each noise to be in bounds. A root is off by half as much.
        growth = np.max(4.5 * noises.min(0) / (2 * ACCURACY * estimate).clip(1e-100)) ** 2
        if growth <= 1:
            return np.asarray(estimate)
        # The worst of many items looks worse than it is while the draws are few, so we are slow to give up at first.
        if growth * solve.used > 1 + 160 / draws and not solve.pairs.is_narrow:
            break
    raise OutOfReachError


def _variances(group: Group, sources: list[Any], *, games: bool = False) -> Floats:
    """The `variance_table` from these `sources` of noise, and from independent `games` if they are asked for."""
    own = group.with_prior_weights(group.variances)
    if group.is_large:
        return sampled_variances(group, [*sources, group.all_pairs.incidence(np.sqrt(own))] if games else sources)[None]
    influence = group.influence
    if sources:
        noise = gram(sources)
        influence = influence[:, : group.n]
    elif group.ties.any():
        noise = group.all_pairs.laplacian(own)
    else:  # the games' variance is their information, which cancels
        return variance_table(influence)
    return variance_table(influence @ noise @ influence.T)


def estimate(group: Group, clusterings: list[Clustering], resampled: list[Floats] | None = None) -> Uncertainty:
    """The `group`'s fit and its errors.

    A bootstrap's `resampled` variances, for independent games and then for each clustering, replace the formulas'.
    """
    independent = _variances(group, [], games=True)
    games = independent
    if resampled:  # a prior shows no spread in resamples
        games = np.maximum(resampled[0], independent) if group.prior or group.ridge else resampled[0]
    between = []
    deviations = np.zeros((len(QUANTILES), group.n))
    for k, clustering in enumerate(clusterings, 1):
        evidence, loadings, totals = clustering.item_effects(group)
        chances = tau_posterior(evidence)
        mean = chances @ TAUS**2
        if group.is_large:  # only the sum need be accurate, which takes fewer draws
            together = _variances(group, [math.sqrt(mean) * part for part in loadings], games=True)
            modelled = (together - independent).clip(0)
        else:
            modelled = mean * _variances(group, loadings)
        # Clusters may differ on some items only, or on pairs. The sandwich estimate shows that, given enough of them.
        measured = (resampled[k] if resampled else _variances(group, totals)) - games
        between.append(np.maximum(modelled, measured))
        taus = TAUS[np.searchsorted(chances.cumsum()[:-1], QUANTILES)]
        deviations += np.maximum(np.outer(taus**2 / mean, modelled[0]), measured[0]) - between[-1][0]

    variances = sum(between, games)
    for drift in () if group.drift is None else group.centred(group.drift):
        variances[0] += drift**2
        if not group.is_large:
            variances[1:] += np.subtract.outer(drift, drift) ** 2
    ratios = 1 + deviations / variances[0]
    multipliers = np.sqrt(ratios[:, ratios[-1].argmax()])  # those of the item whose error is most in doubt
    return Uncertainty(group.theta, variances, multipliers, tuple(between))


def _random_weights(counts: Floats, size: int, rng: "np.random.Generator") -> Floats:
    """`size` rows of total weights. k exponential weights add up to Gamma(k), so the cost does not follow k."""
    positive = counts > 0
    drawn = np.zeros((size, len(counts)))
    drawn[:, positive] = rng.standard_gamma(counts[positive], (size, np.count_nonzero(positive)))
    return np.maximum(drawn, 1e-9 * counts)  # for a count far below 1, a draw can round to 0


def _resampled_variances(
    group: Group, clusters: Clustering | None, method: Method | None, draws: int, rng: "np.random.Generator"
) -> Floats:
    """The `variance_table` of the scores over so many resamples, of the `clusters` or else of single games."""
    # A tie is one game, so both sides share its weight. But a pair's first tie stays two separate half wins, or the
    # win rate of a pair that only tied would never vary.
    whole_ties = np.maximum(group.ties - 1, 0)
    # A method that weighs each pair alike would see no noise at all in a perfect record of one game.
    extra = (perfect(group) & ~method.softened) / 2 if method else 0
    singles = [wins + extra - whole_ties / 2 for wins in (group.wins_i, group.wins_j)]
    by_cluster = [clusters.matrix(wins) for wins in (clusters.wins, clusters.games - clusters.wins)] if clusters else []

    def batch(size: int) -> list[Floats]:
        if clusters:
            weights = _random_weights(clusters.counts, size, rng)
            return [weights @ wins for wins in by_cluster]
        shared = _random_weights(whole_ties, size, rng) / 2
        return [_random_weights(wins, size, rng) + shared for wins in singles]

    # A batch holds some 200,000 numbers. The fit takes full matrices while they have up to 10 entries for each pair.
    each = max(
        group.n**2 if method else min(group.n**2, 10 * len(group.edges)), len(clusters.counts) if clusters else 0
    )
    step = max(1, 200_000 // each)
    score = method.scores if method else group.refit
    scores = np.concatenate([score(*batch(min(step, draws - start))) for start in range(0, draws, step)])
    table = scores.var(0, ddof=1)[None] if group.is_large else variance_table(np.cov(scores.T), centred=False)
    # Under random weights, a mean of k clusters varies by only (k - 1) / (k + 1) of its unbiased variance.
    return table * ((clusters.count + 1) / max(clusters.count - 1, 1) if clusters else 1)


def bootstrap(
    group: Group, clusterings: list[Clustering], method: Method | None, draws: int, rng: "np.random.Generator"
) -> Uncertainty:
    """The errors of the `method`'s scores, or else of the `group`'s own fit, by Rubin's Bayesian bootstrap.

    Each game, or each cluster, gets an exponential weight in place of a whole count. No weight is 0, so every resample
    keeps its win graph and has a finite fit: none is dropped.
    """
    from scipy.special import chdtri

    tables = [_resampled_variances(group, clusters, method, draws, rng) for clusters in (None, *clusterings)]
    freedom: float = draws - 1
    if method:  # it has no model of the clusters, so it goes by their spread alone
        games, *measured = tables
        found = Uncertainty(np.zeros(group.n), games + sum((table - games).clip(0) for table in measured))
        freedom = min([freedom, *(clusters.count - 1 for clusters in clusterings)])
    else:
        found = estimate(group, clusterings, tables)
    return replace(found, multipliers=found.multipliers * np.sqrt(freedom / chdtri(freedom, QUANTILES)))  # Student's t
