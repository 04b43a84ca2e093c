"""How many comparisons a ranker really needs, by simulation.

A few trials at each of several sizes bracket the m at which the failure rate crosses δ. The rest go just either side of
that m, where the rate is taken to be Φ(a - b √m). The interval is that fit's 95% likelihood-ratio interval.

>>> need = samples_needed("borda", Distribution.btl([1, 2, 3, 4, 5]), rng=0)
>>> 900 < need.m < 1400
True
>>> from rankagg.model.exact import upper
>>> samples_needed("borda", Distribution(upper(0.1, 0.4, 0.4)), rng=0).pair
(1, 2)
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import log_ndtr, ndtri

from rankagg.algorithms.registry import Ranker, as_ranker, name_of
from rankagg.checking.evidence import at_least
from rankagg.checking.optimality import Optimum
from rankagg.checking.recovery import batches, misses
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.graphs import complete, reachable
from rankagg.model.ties import above, majority
from rankagg.model.types import Bools, Floats, Seed
from rankagg.model.validation import check_count, check_delta

LEAST_DELTA = 1e-4
"""The least δ that is simulated unless `trials` is given."""
_CHI2 = 3.8415  # the 95% point at one degree of freedom


@dataclass(frozen=True)
class Need:
    m: int | None
    """The estimate, or None if the ranker still fails more often than δ at `max_m`."""
    interval: tuple[int, int] | None
    """95%, for a failure rate that falls as m grows."""
    pair: tuple[int, int] | None
    """Where `m` is None: (i, j) such that i belongs above j, but most often does not score higher."""
    trials: int
    """How many samples were ranked in all."""
    max_m: int = field(repr=False)


class Target:
    """What must come out right: an optimal order, or with `top` the set of its first `top` items."""

    def __init__(self, d: Distribution, top: int | None = None) -> None:
        self.d, self.top = d, top
        if top is None:
            self._optimum = Optimum(d)
            place = np.argsort(self._optimum.order)
            self.arcs: Bools = self._optimum.arcs & (place[:, None] < place)
            return
        if check_count(top, "top", least=1) >= d.n:
            raise InputError(f"top must be less than the number of items, {d.n}, but is {top}")
        paths = reachable(majority(d.P) & (d.mu > 0))
        self.arcs = paths & ~paths.T
        if (paths.diagonal() & self._straddles(self.arcs).diagonal()).any():
            raise InputError(f"the majorities of P cycle across place {top}, so they do not define a top {top}")

    def _straddles(self, higher: Bools) -> Bools:
        """`[..., i, j]`: i may fall outside the top, and j inside it."""
        assert self.top is not None
        return np.asarray((higher.sum(-1) < self.d.n - self.top)[..., None] & (higher.sum(-2) < self.top)[..., None, :])

    def wrong(self, scores: Floats) -> Bools:
        """`[..., i, j]`: i belongs above j, it matters to the target, and i does not score higher."""
        higher = above(scores)
        wrong = self.arcs & ~higher
        return wrong if self.top is None else wrong & self._straddles(higher)

    def missed(self, scores: Floats) -> Bools:
        """Whether some order that the scores allow misses the target."""
        if self.top is None:
            return ~self._optimum.recovered_by(scores)
        return np.asarray(self.wrong(scores).any((-2, -1)))


class _Search:
    def __init__(self, rank: Callable[[Floats], Floats], target: Target, delta: float, rng: Seed) -> None:
        self.rank, self.target, self.delta, self.rng = rank, target, delta, np.random.default_rng(rng)
        self.tally: dict[int, tuple[int, int]] = {}
        """Failures and trials at each m."""
        self.latest = np.empty((0, target.d.n))

    def run(self, m: int, trials: int) -> tuple[int, int]:
        failed, total = self.tally.get(m, (0, 0))
        for sample in batches(self.target.d, m, trials, self.rng):
            scores = self.rank(sample.wins)
            if (missed := self.target.missed(scores)).any():
                failed, self.latest = failed + int(missed.sum()), scores[missed]
        self.tally[m] = failed, total + trials
        return self.tally[m]

    def side(self, m: int, level: float) -> int:
        """1 if the failure rate at m is significantly above δ, -1 if significantly below, else 0."""
        failed, total = self.tally[m]
        if at_least(failed, total, self.delta) < level:
            return 1
        return -1 if at_least(total - failed, total, 1 - self.delta) < level else 0

    def too_few(self, m: int, most: int, level: float = 0.02) -> bool:
        """Stop as soon as the answer is clear."""
        failed, total = self.run(m, min(most, 6))
        while total < most and not self.side(m, level):
            failed, total = self.run(m, min(2 * total, most - total))
        return failed > self.delta * total

    def bracket(self, first: int, most: int, max_m: int) -> int:
        """Roughly the need, or `max_m`."""
        low, high = 0, min(first, max_m)
        while high < max_m and self.too_few(high, most):
            low, high = high, min(max_m, high * max(4, math.isqrt(math.isqrt(high)) // 8))
        while high > max(1.6 * low, low + 1):
            middle = max(math.isqrt(low * high), low + 1) if low else max(high // 3, 1)
            low, high = (middle, high) if self.too_few(middle, most) else (low, middle)
        return high if high == max_m else max(1, math.isqrt(low * high))

    def fit(self, near: float, reach: float) -> tuple[float, float, float]:
        """The likeliest crossing by the trials within a factor `reach`, and its interval's ends: 0 or ∞ if not near."""
        m, failed, total = np.array([(m, *counts) for m, counts in self.tally.items()], float).T
        kept = (abs(m - near) <= 1) | ((near / reach <= m) & (m <= near * reach))
        crossings, slopes = near * np.geomspace(1 / reach, reach, 241), np.geomspace(0.05, 200, 64)
        z = ndtri(self.delta) - slopes[:, None, None] * (np.sqrt(m[kept] / crossings[:, None]) - 1)
        likelihood = (log_ndtr(z) @ failed[kept] + log_ndtr(-z) @ (total - failed)[kept]).max(0)
        best = crossings[likelihood >= likelihood.max() - 1e-6]
        edges = np.concatenate([[0], crossings, [np.inf]])
        inside = np.flatnonzero(likelihood >= likelihood.max() - _CHI2 / 2)
        return float(best[len(best) // 2]), float(edges[inside[0]]), float(edges[inside[-1] + 2])

    def close(self, m: float, step: float, trials: int, max_m: int) -> int:
        """Where the fit leaves an end open: the first size, in steps from m, that is clearly on that side."""
        while 1 <= (m := m * step) < max_m:
            self.too_few(round(m), 2 * trials, 0.005)
            if self.side(round(m), 0.005) == (1 if step < 1 else -1):
                break
        return min(max(round(m), 1), max_m)

    def refine(self, m: float, trials: int, max_m: int) -> tuple[int, int, int]:
        """The estimate and its interval. The fewer the trials, the farther apart they must go to show a slope."""
        spread = 1.1 + 1.5 / math.sqrt(trials * min(self.delta, 1 - self.delta))
        spread **= max(1, 1.645 / max(abs(ndtri(self.delta)), 0.7))  # the curve flattens as δ nears 1/2
        for share in (0.1, 0.2, 0.3, 0.4):
            for size in (math.floor(m / spread), math.ceil(m * spread)):
                self.run(min(size, max_m), math.ceil(share * trials / 2))
            m, low, high = self.fit(m, 1.5 * spread)
            m = min(max(m, 1), max_m)
        low = low or self.close(m, 1 / 2, trials, max_m)
        high = high if high < np.inf else self.close(m, 2, trials, max_m)
        return math.ceil(m), math.ceil(min(low, m)), min(math.ceil(high), max_m)


def simulate(
    rank: Callable[[Floats], Floats],
    target: Target,
    delta: float,
    *,
    trials: int | None = None,
    max_m: int | None = None,
    guess: int | None = None,
    rng: Seed = None,
) -> Need:
    """`samples_needed`, for a function of batched wins. Without `max_m`, its cost must not depend on m.

    A `guess` only says where the search starts.
    """
    delta, d = check_delta(delta), target.d
    if trials is None and delta < LEAST_DELTA:
        raise InputError(f"delta below {LEAST_DELTA} takes too many trials to simulate: give their number, or a bound")
    rarer = min(delta, 1 - delta) or 1
    trials = check_count(round(200 / rarer) if trials is None else trials, "trials", least=math.ceil(5 / rarer))
    limit_first = max_m is None
    if max_m is None:  # a tied pair's noise must stay above the tolerance for ties
        max_m = 10**100 if complete(majority(d.P) | majority(d.P).T) else 10**18
    max_m, search = check_count(max_m, "max_m", least=1), _Search(rank, target, delta, rng)

    def answer(m: int | None, interval: tuple[int, int] | None = None, pair: tuple[int, int] | None = None) -> Need:
        return Need(m, interval, pair, sum(total for _, total in search.tally.values()), max_m)

    def never() -> bool:
        return search.too_few(max_m, trials, 1e-4 if delta > 0.01 else 0.01)

    if delta == 1 or not target.arcs.any():
        return answer(0, (0, 0))
    doubtful = limit_first and target.missed(rank(1e18 * d.mu_float[None] * d.P_float.T))[0]  # on P without noise
    if not (doubtful and never()):
        start = search.bracket(guess or d.n, max(math.ceil(2 / rarer), trials // 50), max_m)
        if start < max_m or not never():
            m, low, high = search.refine(start, trials, max_m)
            return answer(m, (low, high))
    i, j = divmod(int(target.wrong(search.latest).sum(0).argmax()), d.n)
    return answer(None, pair=(i, j))


def samples_needed(
    ranker: Ranker,
    d: Distribution,
    delta: float = 0.05,
    *,
    top: int | None = None,
    trials: int | None = None,
    max_m: int | None = None,
    rng: Seed = None,
) -> Need:
    """The number of comparisons from which the ranker fails with probability `delta`, by simulation.

    `ranker` is an algorithm's name, one of our algorithms, or a function from one `wins` matrix to n scores. It must
    get the whole order right, or with `top=k` the set of the first k items: `top=1` is the winner.

    Two options cap the work. `trials`, 200 / delta by default and at least 5 / delta, is how many samples are ranked
    near the answer; finding that place takes a few hundred more. No sample is larger than `max_m`, which for a user's
    function is 10**12 by default: lower it if the function's cost grows with the number of games.
    """
    misses(ranker, d, 0)  # refuses a gap that floats cannot resolve
    if max_m is None and name_of(ranker) is None:
        max_m = 10**12
    return simulate(as_ranker(ranker), Target(d, top), delta, trials=trials, max_m=max_m, rng=rng)
