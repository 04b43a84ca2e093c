"""Standard errors, the bootstrap, and rank intervals that are right for all items at once."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rankagg.leaderboard import large_errors
from rankagg.leaderboard.groups import Group
from rankagg.leaderboard.units import Units
from rankagg.model.types import Bools, Floats, Ints

MAX_ITEMS = 2000
"""Above this many items in a group, no n by n matrix is built."""
_BATCH = 200_000
"""About how many numbers an array holds for one batch of resamples, so that memory does not follow their number."""
_CELLS_PER_PAIR = 10
"""`fit_pairs` works on full matrices while they have at most this many cells for each compared pair."""
_LEAST_WEIGHT = 1e-9
"""A resample keeps this share of every count. For a count far below 1, a Gamma draw can round to 0."""
_MANY_DEGREES = 10_000
"""Past this, the first term of Fisher's expansion gives a t quantile to five digits, with no SciPy to load."""
_TINY = 1e-300
"""Stands in for a variance of 0 in a divisor."""


def gap_variances(covariance: Floats) -> Floats:
    """`[i, j]`: the variance of the difference between scores i and j, given the scores' `covariance`."""
    own = covariance.diagonal()
    variances = own[:, None] + own - 2 * covariance
    return np.asarray(np.maximum(variances, 0))  # rounding can leave one just below 0


@dataclass(frozen=True, eq=False)
class Spread:
    """The variance of each score and, if known, of each difference.

    Variances that were estimated from few units or resamples have few degrees of `freedom`, which widens the intervals.
    """

    variances: Floats
    gaps: Floats | None = None
    freedom: float = np.inf

    @classmethod
    def of(cls, covariance: Floats, freedom: float = np.inf) -> "Spread":
        """The spread of scores whose `covariance` was estimated with these degrees of `freedom`."""
        return cls(covariance.diagonal().clip(0), gap_variances(covariance), freedom)

    def at_least(self, floor: "Spread") -> "Spread":
        """This spread, with no variance below that in `floor`.

        Units show no spread for an item that only one of them saw, so independent games set a floor.
        """
        variances = np.maximum(self.variances, floor.variances)
        if self.gaps is None or floor.gaps is None:
            return Spread(variances, None, self.freedom)
        return Spread(variances, np.maximum(self.gaps, floor.gaps), self.freedom)

    def plus(self, drift: Floats | None) -> "Spread":
        """This spread, and that of an independent error which moves the scores by a normal multiple of `drift`."""
        if drift is None:
            return self
        gaps = None if self.gaps is None else self.gaps + (drift[:, None] - drift) ** 2
        return Spread(self.variances + drift**2, gaps, self.freedom)

    def against(self, anchor: int) -> "Spread":
        """The spread of the scores less that of the item `anchor`."""
        assert self.gaps is not None
        return Spread(self.gaps[anchor], self.gaps, self.freedom)

    def _critical(self, tail: float) -> float:
        """The number of standard errors that is exceeded with probability `tail`: a normal or a t quantile."""
        if self.freedom > _MANY_DEGREES:
            z = -NormalDist().inv_cdf(tail)
            return z + (z**3 + z) / (4 * self.freedom)
        from scipy.special import stdtrit

        return -float(stdtrit(self.freedom, tail))

    def margins(self, confidence: float) -> Floats:
        """Half the width of each score's own interval, which covers it with probability `confidence`."""
        return self._critical((1 - confidence) / 2) * np.sqrt(self.variances)

    def separated(self, scores: Floats, confidence: float) -> Bools:
        """`[i, j]`: `scores` show i to be above j. With probability `confidence`, all that is shown is true.

        This is Holm's method on the one-sided tests of all ordered pairs: share the level among the tests that are
        still open, close those that reject, and repeat until none does.
        """
        assert self.gaps is not None
        z = (scores[:, None] - scores) / np.sqrt(np.maximum(self.gaps, _TINY))
        tests = len(scores) * (len(scores) - 1)
        open_tests = tests
        while True:
            shown = z >= self._critical((1 - confidence) / open_tests)
            np.fill_diagonal(shown, False)  # at a confidence of 1/2, a gap of 0 would pass the last test
            still_open = tests - int(np.count_nonzero(shown))
            if still_open == open_tests:
                return np.asarray(shown)
            open_tests = still_open


def from_model(group: Group, units: Units | None) -> Spread | None:
    """The spread of the `group`'s fit at a known side term: for independent games, or from its `units` alone.

    It is None for a large group whose errors are out of reach.
    """
    freedom = units.freedom if units else np.inf
    if group.n > MAX_ITEMS:
        variances = large_errors.variances(group, units)
        return None if variances is None else Spread(variances, None, freedom)
    if units is None:
        return Spread.of(group.covariance())

    # To first order, the fit's error is `inverse` times the items' total residuals. The model says how those
    # totals vary if games are independent; the sandwich measures it from unit to unit instead.
    inverse = group.inverse_information()
    measured = units.spread(group, group.fitted, np.ones(len(group.edges)))
    # The fit makes the units' totals sum to 0, as a mean does in a sample variance.
    return Spread.of(inverse @ measured @ inverse * units.total / (units.total - 1), freedom)


def _random_weights(counts: Floats, size: int, rng: "np.random.Generator") -> Floats:
    """`size` rows of total weights. k exponential weights add up to Gamma(k), so the cost does not follow k."""
    positive = counts > 0
    drawn = np.zeros((size, len(counts)))
    drawn[:, positive] = rng.standard_gamma(counts[positive], (size, np.count_nonzero(positive)))
    return np.maximum(drawn, _LEAST_WEIGHT * counts)


def _reweigh_games(group: Group, extra: Floats | float, size: int, rng: "np.random.Generator") -> tuple[Floats, Floats]:
    """Each side's wins in `size` resamples of single games."""
    # A tie is one game, so both sides share its weight. But a pair's first tie stays two separate half wins, or the
    # win rate of a pair that only tied would never vary.
    whole_ties = np.maximum(group.ties - 1, 0)
    shared = _random_weights(whole_ties, size, rng) / 2
    change = extra - whole_ties / 2  # the group's wins include the halves that are now in `shared`
    wins_i = _random_weights(group.wins_i + change, size, rng) + shared
    wins_j = _random_weights(group.wins_j + change, size, rng) + shared
    return wins_i, wins_j


def _reweigh_units(units: Units, size: int, rng: "np.random.Generator") -> tuple[Floats, Floats]:
    """Each side's wins in `size` resamples of whole units."""
    weights = _random_weights(units.counts, size, rng)
    wins_i, wins_j = units.matrices
    return weights @ wins_i, weights @ wins_j


def _batch_size(group: Group, units: Units | None, dense: bool) -> int:
    numbers_each = group.n**2
    if not dense:
        numbers_each = min(numbers_each, _CELLS_PER_PAIR * len(group.edges))
    if units is not None:
        numbers_each = max(numbers_each, len(units.counts))
    return max(1, _BATCH // numbers_each)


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
    """The `group`'s scores in `draws` resamples, one a row, by Rubin's Bayesian bootstrap.

    Each game, or each of the `units` if there are any, gets an exponential weight from `rng` in place of a whole count.
    No weight is 0, so every resample keeps its win graph and has a finite fit: none is dropped.

    `score` turns a batch of each side's wins into scores, and `dense` says that it builds n by n matrices to do so.
    Without units, `extra` is first added to both sides' counts.
    """
    step = _batch_size(group, units, dense)
    batches = []
    for start in range(0, draws, step):
        size = min(step, draws - start)
        if units is None:
            wins_i, wins_j = _reweigh_games(group, extra, size, rng)
        else:
            wins_i, wins_j = _reweigh_units(units, size, rng)
        batches.append(score(wins_i, wins_j))
    return np.concatenate(batches)


def from_resamples(draws: Floats, units: Units | None) -> Spread:
    """The spread of the scores in `draws`, which `resample` gave for these `units`."""
    resamples, n = draws.shape
    freedom: float = resamples - 1
    scale = 1.0
    if units is not None:
        freedom = min(freedom, units.freedom)
        # Under random weights, a mean of k units varies by only (k - 1) / (k + 1) of its unbiased variance.
        scale = (units.total + 1) / (units.total - 1)
    if n > MAX_ITEMS:
        return Spread(draws.var(0, ddof=1) * scale, None, freedom)
    return Spread.of(np.cov(draws.T) * scale, freedom)


def tiers(separated: Bools, order: Ints) -> Ints:
    """Each item's tier, from 1. Going down `order`, a tier ends before the first item `separated` from a member."""
    result = np.empty(len(order), np.int64)
    tier = 1
    start = 0
    for place, item in enumerate(order):
        members = order[start:place]
        if separated[members, item].any():
            tier += 1
            start = place
        result[item] = tier
    return result
