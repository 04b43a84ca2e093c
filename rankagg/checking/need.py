"""The one estimator of a need: the size from which on a failure rate stays at or under δ, found by simulation.

A few trials at each of several sizes bracket a crossing. The rest go just either side of it, where the rate is taken to
be Φ(a - b √m). The interval is that fit's 95% likelihood-ratio interval.

More data can do harm, as when a rare pair's first games count as much as all the games of another. So larger sizes are
then tried too, and the search starts again from any that fails.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import log_ndtr, ndtri

from rankagg.checking.evidence import at_least
from rankagg.checking.recovery import BatchRanker, Misses, misses_of
from rankagg.errors import InputError, option
from rankagg.model.designs import ADAPTIVE, DRAWS, Design, DesignLike
from rankagg.model.distribution import Distribution
from rankagg.model.graphs import complete
from rankagg.model.ties import forms_order, majority
from rankagg.model.types import Floats, Seed
from rankagg.model.validation import check_count, check_delta, check_trials
from rankagg.rankers.duels import Runs
from rankagg.rankers.naming import OURS
from rankagg.rankers.ranker import Ranker, RankerLike
from rankagg.targets import Truth

LEAST_FAILURES = 5
"""A search needs trials enough to see this many failures at the rate δ."""
USUAL_FAILURES = 200
"""By default, the trials near the answer are enough to see this many failures."""
LEAST_DELTA = 1e-4
"""The least δ that is simulated unless `trials` is given."""
END_LEVEL = 0.005
"""Of the tests that close an end of the interval or find a relapse, which are repeated at several sizes."""
MAX_M_WITH_TIES = 10**18
"""A tied pair's noise must stay above the tolerance for ties."""
MAX_M_OF_FUNCTION = 10**12
"""A user's function may keep counts in 64 bits."""


@dataclass(frozen=True)
class Need:
    """What `samples_needed` found.

    - `m`: the estimate, or None if the ranker still fails more often than δ at `max_m`.
    - `interval`: 95%, for a failure rate that falls smoothly near `m`.
    - `pair`: where `m` is None, (i, j) such that i belongs above j, but most often does not score higher.
    - `trials`: how many samples were ranked in all.
    - `max_m`: the largest size that the search could try.
    """

    m: int | None
    interval: tuple[int, int] | None
    pair: tuple[int, int] | None
    trials: int
    max_m: int = field(repr=False)


class OutOfTrials(Exception):
    """`failures` may raise it when it can run no more. Its arguments are the failures and trials that it did run."""


def _further(m: int) -> int:
    """The step grows as the fourth root of the size, so that 1e100 takes dozens of steps, not hundreds."""
    return m * max(4, math.isqrt(math.isqrt(m)) // 8)


class Crossing:
    """The search. `failures(m, trials)` runs that many fresh trials of size m, and counts those that fail.

    Below `sparse_until`, some outcome is still rare in a sample, so the rate may rise as well as fall.
    """

    def __init__(self, failures: Callable[[int, int], int], delta: float, max_m: int, sparse_until: float = 0) -> None:
        self.failures = failures
        self.delta = delta
        self.max_m = max_m
        self.sparse_until = sparse_until
        self.tally: dict[int, tuple[int, int]] = {}
        """Failures and trials at each m. Those that a caller has already run may be entered."""
        self.cut_short = False
        """Whether `failures` ran out of trials."""

    @property
    def trials(self) -> int:
        return sum(total for _, total in self.tally.values())

    def _run(self, m: int, trials: int) -> tuple[int, int]:
        failed, total = self.tally.get(m, (0, 0))
        try:
            self.tally[m] = failed + self.failures(m, trials), total + trials
        except OutOfTrials as stop:
            more_failed, more = stop.args
            if more:
                self.tally[m] = failed + more_failed, total + more
            raise
        return self.tally[m]

    def _verdict(self, m: int, level: float) -> Literal["too few", "enough"] | None:
        """On which side of δ the failure rate at m significantly lies, if on either."""
        failed, total = self.tally[m]
        if at_least(failed, total, self.delta) < level:
            return "too few"
        if at_least(total - failed, total, 1 - self.delta) < level:
            return "enough"
        return None

    def _too_few(self, m: int, most_trials: int, level: float) -> bool:
        """Whether m comparisons fail more often than δ. It stops as soon as the answer is clear."""
        failed, total = self._run(m, min(most_trials, 6))  # a size that is far too small shows itself in so few
        while total < most_trials and not self._verdict(m, level):
            failed, total = self._run(m, min(2 * total, most_trials - total))
        return failed > self.delta * total

    def _never(self, trials: int) -> bool:
        # To call a small δ safe at the strict level would take more trials than the whole search.
        level = 1e-4 if self.delta > 0.01 else 0.01
        return self._too_few(self.max_m, trials, level)

    def always_fails(self) -> bool:
        """Whether the trials at `max_m` fail, one by one, until that is no chance. It spares dear trials a search."""
        while True:
            failed, total = self._run(self.max_m, 1)
            if failed < total or self._verdict(self.max_m, 1e-4):
                return failed == total

    def _bracket(self, low: int, first: int, most_trials: int) -> int:
        """Roughly a crossing above `low`, or `max_m`."""
        level = 0.02  # a wrong turn here only costs time, so the test is lax
        high = min(first, self.max_m)
        while high < self.max_m and self._too_few(high, most_trials, level):
            low = high
            high = min(self.max_m, _further(high))
        while high > max(1.6 * low, low + 1):  # the fit takes over from there
            middle = max(math.isqrt(low * high), low + 1) if low else max(high // 3, 1)
            if self._too_few(middle, most_trials, level):
                low = middle
            else:
                high = middle
        return high if high == self.max_m else max(1, math.isqrt(low * high))

    def _fit(self, near: float, reach: float, slopes: Floats, chi_squared: float) -> tuple[float, float, float]:
        """The likeliest crossing by the trials within a factor `reach`, and its interval's ends: 0 or ∞ if not near."""
        m, failed, total = np.array([(m, *counts) for m, counts in self.tally.items()], float).T
        kept = (abs(m - near) <= 1) | ((near / reach <= m) & (m <= near * reach))
        crossings = near * np.geomspace(1 / reach, reach, 241)  # an odd number, so that `near` is one of them
        z = ndtri(self.delta) - slopes[:, None, None] * (np.sqrt(m[kept] / crossings[:, None]) - 1)
        by_slope = log_ndtr(z) @ failed[kept] + log_ndtr(-z) @ (total - failed)[kept]
        likelihood = by_slope.max(0)
        best = crossings[likelihood >= likelihood.max() - 1e-6]  # the top may be level
        inside = np.flatnonzero(likelihood >= likelihood.max() - chi_squared / 2)
        edges = np.concatenate([[0], crossings, [np.inf]])  # each end is the first crossing outside
        return float(best[len(best) // 2]), float(edges[inside[0]]), float(edges[inside[-1] + 2])

    def _end(self, m: float, step: float, wanted: str, trials: int) -> int:
        """Where the fit leaves an end open: the first size, in steps from m, that is clearly on that side."""
        m *= step
        while 1 <= m < self.max_m:
            self._too_few(round(m), 2 * trials, END_LEVEL)
            if self._verdict(round(m), END_LEVEL) == wanted:
                break
            m *= step
        return min(max(round(m), 1), self.max_m)

    def _rough(self) -> tuple[int, int, int] | None:
        """What `_refine` gives, from the trials so far, however few; or None if they set no upper end.

        It leans on the model far from the crossing, and on the usual range of slopes. δ must be under 1/2.
        """
        if not self.tally:
            return None
        # From the slope for one close pair to 4 times that. A few trials would fit a cliff, and far too low a crossing.
        slopes = abs(ndtri(self.delta)) * np.geomspace(1, 4, 16)
        chi_squared = 5.4  # the 98% point, since so few trials make the 95% point too bold
        least = min(self.tally)
        most = max(self.tally)
        near, _, _ = self._fit(math.sqrt(least * most), 2 * math.sqrt(most / least), slopes, chi_squared)
        if near > most:
            return None
        for reach in (4, 16, 256):  # the narrowest range that closes the interval
            _, low, high = self._fit(near, reach, slopes, chi_squared)
            if low > 0 and high < np.inf:
                break
        if high == np.inf:
            return None
        low = max(1, math.floor(low))
        # With no failure yet seen near the crossing, the likeliest place is too low. The middle is a fairer estimate.
        return math.ceil(math.sqrt(low * high)), low, math.ceil(high)

    def _refine(self, m: float, trials: int) -> tuple[int, int, int]:
        """The estimate and its interval's ends, from a start at m."""
        # The fewer the failures to be seen, the farther apart two sizes must be to show a slope.
        spread = 1.1 + 1.5 / math.sqrt(trials * min(self.delta, 1 - self.delta))
        # So too where δ is above 5%, whose z is 1.645, since the curve flattens as δ nears 1/2.
        spread **= max(1, 1.645 / max(abs(ndtri(self.delta)), 0.7))
        reach = 1.5 * spread
        slopes = np.geomspace(0.05, 200, 64)  # from nearly level to a cliff
        for share in (0.1, 0.2, 0.3, 0.4):  # later rounds are better centred, and so get more of the trials
            sizes = math.floor(m / spread), math.ceil(m * spread)
            (failed, total), _ = (self._run(min(size, self.max_m), math.ceil(share * trials / 2)) for size in sizes)
            m, low, high = self._fit(m, reach, slopes, chi_squared=3.8415)  # the 95% point
            m = min(max(m, 1), self.max_m)
            if failed == total:  # a cliff, as where a budget cuts runs off, shows its place only from close by
                spread = math.sqrt(spread)
        if low == 0:
            low = self._end(m, 1 / 2, "too few", trials)
        if high == np.inf:
            high = self._end(m, 2, "enough", trials)
        return math.ceil(m), math.ceil(min(low, m)), min(math.ceil(high), self.max_m)

    def _sizes_past(self, m: int) -> Iterator[int]:
        """Sizes up to `max_m`: each power of 2 while samples are sparse, and then ever longer steps."""
        m = 2 ** m.bit_length()
        while m < self.max_m:
            yield m
            m = 2 * m if m < self.sparse_until else _further(m)
        yield self.max_m

    def _relapse(self, past: int, trials_a_size: int, trials: int) -> int | None:
        """The first size above `past` that clearly fails more often than δ, if there is one."""
        for m in sorted(m for m in {*self._sizes_past(past), *self.tally} if m > past):
            # Once nothing is rare, the errors are normal and only shrink. What is left to find is a ranker that is
            # wrong in the limit or breaks on large counts, and that one fails nearly always.
            wanted = trials_a_size if m < 2 * self.sparse_until else 2
            failed, total = self.tally.get(m, (0, 0))
            if total < wanted:
                failed, total = self._run(m, wanted - total)
            if failed and self._too_few(m, trials, END_LEVEL) and self._verdict(m, END_LEVEL):
                return m
        return None

    def _search(self, trials: int, guess: int) -> Iterator[tuple[int, int, int] | None]:
        """Each estimate in turn, and None whenever the last one is withdrawn."""
        rarer = min(self.delta, 1 - self.delta)
        trials_a_size = max(math.ceil(2 / rarer), trials // 50)  # enough for two failures, or 2% of all
        failing = 0
        while True:
            start = self._bracket(failing, guess, trials_a_size)
            if start == self.max_m and self._never(trials):
                return
            m, low, high = self._refine(start, trials)
            # An interval that does not close may mean that the rate levels off above δ.
            if high == self.max_m and start < self.max_m and self._never(trials):
                return
            yield m, low, high
            relapse = self._relapse(high, trials_a_size, trials)
            if relapse is None:
                return
            yield None
            failing = relapse
            guess = _further(relapse)

    def need(self, trials: int, guess: int = 1, *, doubtful: bool = False) -> Need:
        """The estimate from about `trials` trials near it. The search starts at `guess`.

        A ranker that is `doubtful` is tried at the largest size first, which may spare the whole search.
        """
        found = None
        try:
            if not (doubtful and self._never(trials)):
                for estimate in self._search(trials, guess):
                    found = estimate
        except OutOfTrials:
            self.cut_short = True
            found = found or self._rough()
        if found is None:
            return Need(None, None, None, self.trials, self.max_m)
        m, low, high = found
        return Need(m, (low, high), None, self.trials, self.max_m)


def shortcut(rank: Ranker) -> Callable[[Floats], Floats]:
    """The same order, but where the majorities form one, an algorithm that follows them is not run."""
    if rank.algorithm is None or not rank.algorithm.follows_majorities:
        return rank

    def by_majorities(wins: Floats) -> Floats:
        beats = wins > wins.mT
        scores = np.asarray(beats.sum(-1, dtype=float))
        unclear = ~forms_order(beats)
        scores[unclear] = rank(wins[unclear])
        return scores

    return by_majorities


def largest_sample(rank: Ranker) -> int | None:
    """The most comparisons that this ranker is given by default, or None if their number costs it nothing."""
    if rank.convention.has_rows or "budget" in rank.convention.told:
        return 10**6  # it pays for each game
    if rank.convention.is_adaptive:
        # Ours play many games at once. One that plays them singly, and never stops, gets a second or two.
        return MAX_M_OF_FUNCTION if rank.path.startswith(f"{OURS}:") else 10**7
    return None if rank.algorithm else MAX_M_OF_FUNCTION


def sparse_until(d: Distribution, design: Design) -> float:
    """The size at which a sample expects its rarest outcome 20 times, and so all but surely holds it."""
    if design == ADAPTIVE:
        return 0  # the ranker decides what is rare
    chances = design.rates(d) * d.P_float
    return 20 / float(chances[chances > 0].min(initial=1))


def _is_wrong_without_noise(rank: BatchRanker, truth: Truth, design: Design) -> bool:
    if isinstance(rank, Runs):
        return False  # it cannot be given exact win rates
    wins = MAX_M_WITH_TIES * design.rates(truth.d) * truth.d.P_float.T
    return not truth.recovered_by(rank(wins[None]))[0]


def simulate(
    rank: BatchRanker,
    truth: Truth,
    delta: float,
    *,
    trials: int | None = None,
    max_m: int | None = None,
    guess: int | None = None,
    design: Design = DRAWS,
    rng: Seed = None,
) -> Need:
    """`samples_needed`, once the ranker and its target are settled.

    Without `max_m`, its cost must not depend on m. A `guess` only says where the search starts.
    """
    delta = check_delta(delta)
    if trials is None and delta < LEAST_DELTA:
        raise InputError(f"a delta below {LEAST_DELTA} takes too many trials to simulate: set {option('trials')}")
    rarer = min(delta, 1 - delta) or 1  # the chance of the rarer outcome
    if trials is None:
        trials = round(USUAL_FAILURES / rarer)
    trials = check_trials(trials, least=math.ceil(LEAST_FAILURES / rarer))
    size_is_free = max_m is None
    if max_m is None:
        beats = majority(truth.d.P)
        max_m = 10**100 if complete(beats | beats.T) else MAX_M_WITH_TIES
    max_m = check_count(max_m, "max_m", least=1)
    if delta == 1 or not (truth.decisive.any() or isinstance(rank, Runs)):  # a run must still end
        return Need(0, (0, 0), None, 0, max_m)

    misses = Misses(rank, truth, design)
    search = Crossing(partial(misses, rng=np.random.default_rng(rng)), delta, max_m, sparse_until(truth.d, design))
    if isinstance(rank, Runs) and search.always_fails():  # one that never stops uses up every budget that is tried
        need = Need(None, None, None, search.trials, max_m)
    else:
        doubtful = size_is_free and _is_wrong_without_noise(rank, truth, design)
        need = search.need(trials, guess or truth.d.n, doubtful=doubtful)
    return need if need.m else replace(need, pair=truth.worst_pair(misses.latest))


def samples_needed(
    ranker: RankerLike,
    d: Distribution,
    delta: float = 0.05,
    *,
    top: int | None = None,
    epsilon: float = 0,
    design: DesignLike = None,
    trials: int | None = None,
    max_m: int | None = None,
    rng: Seed = None,
) -> Need:
    """The number of comparisons from `d` from which on the ranker fails with probability at most `delta`, simulated.

    - `ranker`, `d`, `top`, `epsilon`, `rng`: as in `recovery`. For an adaptive ranker the answer is a budget: the run
      must be right, and end within it.
    - `delta`: the chance of a miss that is allowed.
    - `design`: a `Design` or its name. The answer and `max_m` count what it counts, such as games an edge.
    - `trials`: how many samples are ranked near the answer, by default 200 / delta and at least 5 / delta. Finding
      that place, and seeing that larger samples succeed too, takes a few hundred more.
    - `max_m`: the largest sample. By default a user's function gets at most 10**12 comparisons, or 10**6 if it takes
      rows or a `budget`. Any other adaptive function gets 10**7.

    >>> 900 < samples_needed("borda", Distribution.btl([1, 2, 3, 4, 5]), rng=0).m < 1400
    True
    >>> from rankagg.model.exact import upper
    >>> samples_needed("borda", Distribution(upper(0.1, 0.4, 0.4)), rng=0).pair
    (1, 2)
    """
    rank = Ranker(ranker)
    misses = misses_of(rank, d, top, epsilon, design, 1, delta)
    most = largest_sample(rank)
    if max_m is None and most:
        max_m = misses.design.size_for(d, most)
    return simulate(misses.rank, misses.truth, delta, trials=trials, max_m=max_m, design=misses.design, rng=rng)
