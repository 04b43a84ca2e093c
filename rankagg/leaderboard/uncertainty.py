"""Standard errors, the bootstrap, and rank intervals that are right for all items at once."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rankagg.algorithms.newton import win_probability
from rankagg.leaderboard.groups import Group
from rankagg.leaderboard.units import Units
from rankagg.model.types import Bools, Floats, Ints

MAX_ITEMS = 2000
"""Above this many items in a group, no n by n matrix is built."""
_BATCH = 200_000


def gap_variances(covariance: Floats) -> Floats:
    """`[i, j]`: the variance of the difference between scores i and j."""
    own = covariance.diagonal()
    return np.asarray(np.maximum(own[:, None] + own - 2 * covariance, 0))


@dataclass(frozen=True, eq=False)
class Spread:
    """The variance of each score and, if known, of each difference. Few units leave few degrees of `freedom`."""

    variances: Floats
    gaps: Floats | None = None
    freedom: float = np.inf

    @classmethod
    def of(cls, covariance: Floats, freedom: float = np.inf) -> "Spread":
        return cls(covariance.diagonal().clip(0), gap_variances(covariance), freedom)

    def at_least(self, floor: "Spread") -> "Spread":
        """Units show no spread for an item that only one of them saw, so independent games set a floor."""
        gaps = None if self.gaps is None or floor.gaps is None else np.maximum(self.gaps, floor.gaps)
        return Spread(np.maximum(self.variances, floor.variances), gaps, self.freedom)

    def _critical(self, tail: float) -> float:
        if self.freedom == np.inf:
            return -NormalDist().inv_cdf(tail)
        from scipy.special import stdtrit

        return -float(stdtrit(self.freedom, tail))

    def margins(self, confidence: float) -> Floats:
        return self._critical((1 - confidence) / 2) * np.sqrt(self.variances)

    def separated(self, scores: Floats, confidence: float) -> Bools:
        """`[i, j]`: i is shown to be above j, by Holm's method on the one-sided tests of all ordered pairs."""
        assert self.gaps is not None
        z = (scores[:, None] - scores) / np.sqrt(np.maximum(self.gaps, 1e-300))
        left = tests = z.size - len(z)
        while True:
            shown = z >= self._critical((1 - confidence) / left)
            before, left = left, tests - int(np.count_nonzero(shown))
            if left == before:
                return np.asarray(shown)


def from_model(group: Group, units: Units | None) -> Spread:
    """Fisher's information, or with units the sandwich estimate. A large group gets the information's diagonal."""
    if group.n > MAX_ITEMS:
        return Spread(1 / group.information())
    covariance = group.covariance()
    if units is None:
        return Spread.of(covariance)
    meat = units.spread(group, win_probability(group.pairs.gaps(group.theta)), np.ones(len(group.edges)))
    sandwich = covariance @ meat @ covariance * units.total / (units.total - 1)
    return Spread.of(sandwich, units.total - 1).at_least(Spread.of(covariance))


def resample(
    group: Group,
    units: Units | None,
    score: Callable[[Floats, Floats], Floats],
    draws: int,
    rng: "np.random.Generator",
    *,
    extra: Floats | float = 0,
    dense: bool = False,
) -> Floats:
    """The scores in `draws` resamples, by Rubin's Bayesian bootstrap.

    Each game or unit gets an exponential weight in place of a whole count. No weight is 0, so every resample keeps its
    win graph and has a finite fit: none is dropped. k games weigh Gamma(k), so the cost does not follow the games.
    `extra` is added to both sides' counts first.
    """

    def weights(counts: Floats, size: int) -> Floats:
        drawn = np.zeros((size, len(counts)))
        drawn[:, counts > 0] = rng.standard_gamma(counts[counts > 0], (size, np.count_nonzero(counts)))
        return np.maximum(drawn, 1e-9 * counts)

    def results(size: int) -> tuple[Floats, Floats]:
        if units is None:
            # A pair's first tie stays two separate half wins, or a pair that only tied would never vary.
            ties = np.maximum(group.ties - 1, 0)
            shared, rest = weights(ties, size) / 2, extra - ties / 2
            return weights(group.wins_i + rest, size) + shared, weights(group.wins_j + rest, size) + shared
        times = weights(units.counts, size)
        return times @ units.wins_i, times @ units.wins_j

    cells = group.n**2 if dense else min(group.n**2, 10 * len(group.edges))
    step = max(1, _BATCH // max(cells, len(units.counts) if units else 0))
    return np.concatenate([score(*results(min(step, draws - start))) for start in range(0, draws, step)])


def from_resamples(draws: Floats, units: Units | None) -> Spread:
    # Weights on k units spread by (k - 1) / (k + 1) of the unbiased variance.
    scale, freedom = ((units.total + 1) / (units.total - 1), units.total - 1) if units else (1, np.inf)
    freedom = min(freedom, len(draws) - 1)
    if draws.shape[1] > MAX_ITEMS:
        return Spread(draws.var(0, ddof=1) * scale, None, freedom)
    return Spread.of(np.cov(draws.T) * scale, freedom)


def tiers(separated: Bools, order: Ints) -> Ints:
    """Going down `order`, a tier ends before the first item that is shown to be below one of its members."""
    result, tier, start = np.empty(len(order), np.int64), 1, 0
    for place, item in enumerate(order):
        if separated[order[start:place], item].any():
            tier, start = tier + 1, place
        result[item] = tier
    return result
