"""Whether a sample-size formula grows as fast as the need: the work behind `check.suffices`.

A loose constant hides a wrong exponent on every mild instance. So each parameter is walked to an extreme, along a
family of instances, and the formula's slope is set beside the need's. docs/rates.md has the walks.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, lru_cache, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtri

from rankagg.algorithms.registry import sharp_bound
from rankagg.bounds.information import information_bound
from rankagg.checking.need import shortcut, simulate
from rankagg.checking.recovery import Misses
from rankagg.errors import ConvergenceError, InputError
from rankagg.model.conditions import Choices, ConditionLike, as_condition
from rankagg.model.conditions.registry import candidate
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions, upper
from rankagg.rankers.ranker import Ranker, RankerLike
from rankagg.targets import Target

if TYPE_CHECKING:
    from rankagg.checking.check import Check

Size: TypeAlias = Callable[[Distribution, float], Any]
Rate: TypeAlias = dict[str, Any]

USUAL_DELTA = 0.05
LEAST_SIMULATED_DELTA = 0.005
"""A smaller δ would take too many trials, so only the bounds judge it."""
SHORT_WALKS = ("n", "delta")
"""These parameters can be walked only a short way, so their needs must be known more closely."""


@dataclass(frozen=True)
class Instance:
    """BTL weights from 2 down to 1, with one close pair. The fields are named for the parameters that they move."""

    gap: int = 10**3
    """The close pair's weights differ by one part in this many."""
    mu_min: int = 1
    """The close pair's items are compared this many times less often than the others."""
    p_min: int = 1
    """One item's weight is this many times further from the others."""
    n: int = 5
    delta: float = USUAL_DELTA

    def distribution(self, top: int | None) -> Distribution:
        # The close pair stands where the target is decided. Swapping its items changes no entry of μ, so the
        # information bound holds on this very instance.
        first = 1 if top is None else top - 1
        n = self.n + max(first - 2, 0)
        weights = [2 - Fraction(k, n - 2) for k in range(n - 1)]
        weights.insert(first, weights[first] * (1 + Fraction(1, self.gap)))
        if first > 0:
            weights[0] *= self.p_min
        else:  # a champion would make the winner plain
            weights[-1] /= self.p_min
        close = {first, first + 1}
        mu = [1 if self.is_rare(set(pair), close) else self.mu_min for pair in combinations(range(n), 2)]
        return Distribution.btl(weights, mu)

    def is_rare(self, pair: set[int], close: set[int]) -> bool:
        return not pair.isdisjoint(close)


class RarePair(Instance):
    """Every item has games enough, and only the close pair itself is rare."""

    def is_rare(self, pair: set[int], close: set[int]) -> bool:
        return pair == close


class EqualMargins(Instance):
    """SST, and the hard instance of noisy sorting: the better item of every pair wins with one and the same chance."""

    def distribution(self, top: int | None) -> Distribution:
        return Distribution(upper(*[Fraction(1, 2) - Fraction(1, self.gap)] * math.comb(self.n, 2)))


class NarrowMajority(Instance):
    """SST. Under BTL a majority is narrow only when two scores are close, and this family parts the two."""

    def distribution(self, top: int | None) -> Distribution:
        return Distribution(upper(Fraction(1, 2) - Fraction(1, self.gap), "1/10", "2/5"))


class CloseScores(Instance):
    """LN. The other way round: every majority is clear, and yet the first two items win almost equally often."""

    def distribution(self, top: int | None) -> Distribution:
        return Distribution(upper("2/5", Fraction(2, 5) - Fraction(1, self.gap), "1/5"))


def _distribution(step: Instance, top: int | None) -> Distribution:
    """Steps that differ only in δ get the same object, and so share what is measured on it."""
    return _built(replace(step, delta=USUAL_DELTA), top)


@lru_cache(maxsize=128)
def _built(instance: Instance, top: int | None) -> Distribution:
    return instance.distribution(top)


@lru_cache(maxsize=256)
def _lower_bound(d: Distribution, delta: float, top: int | None) -> int:
    return information_bound(d, delta, top=top)


MILD = Instance()
EXTREME = Instance(gap=10**8, mu_min=10**3, p_min=10**3, n=8, delta=1e-100)
"""A formula may be a maximum, in which a loose term hides a wrong one. Here the term with the gap is the largest."""
STEPS: dict[str, tuple[Any, ...]] = {
    "gap": (10**3, 10**6, 10**9),
    "mu_min": (10**2, 10**5, 10**8),
    "p_min": (10**3, 10**6, 10**9),
    "n": (8, 32),
    "delta": (0.2, 1e-70, 1e-100),
}
WALK_TITLES = {
    "gap": "two weights close in",
    "mu_min": "the two closest items are compared ever less",
    "p_min": "one item draws away",
    "n": "more items, with one pair as close as ever",
    "delta": "one instance",
}


@dataclass(frozen=True)
class Walk:
    parameter: str
    family: str
    start: Instance

    @property
    def steps(self) -> list[Instance]:
        return [replace(self.start, **{self.parameter: value}) for value in STEPS[self.parameter]]

    def further(self) -> Iterator[Instance]:
        """Instances past the last step, where a formula that grows too slowly may at last fall short."""
        far = {"n": [96], "delta": []}.get(self.parameter, [10**power for power in (10, 12, 15, 20, 30, 50, 90)])
        for value in far:
            step = replace(self.start, **{self.parameter: value})
            yield step
            yield replace(step, gap=max(value, EXTREME.gap))  # so that the term with the gap is the largest

    def abscissa(self, d: Distribution, step: Instance) -> float:
        """The quantity whose exponent is meant."""
        if self.parameter == "delta":
            # This tends to ln(1/δ). A need is nearly proportional to it from the start, where simulation can reach.
            return float(ndtri(step.delta) ** 2 / 2)
        return float({"gap": step.gap, "mu_min": 1 / d.mu_min, "p_min": 1 / d.P_min, "n": d.n}[self.parameter])


WALKS = [
    # A tiny δ keeps a formula's ln(n/δ) from passing for a power of n.
    *(
        Walk(parameter, family, replace(MILD, delta=EXTREME.delta) if parameter == "n" else MILD)
        for parameter, family in WALK_TITLES.items()
    ),
    Walk("n", f"{WALK_TITLES['n']}, at a mild δ", MILD),
    *(Walk(parameter, f"{family}, with the others extreme", EXTREME) for parameter, family in WALK_TITLES.items()),
    Walk("gap", "one majority narrows, while the scores stay apart", NarrowMajority()),
    Walk("gap", "two scores close in, while the majorities stay clear", CloseScores()),
    Walk("mu_min", "one pair alone is compared ever less", RarePair()),
    Walk("n", "more items, with all margins equal", EqualMargins()),  # its need has a ln n too, so δ stays mild
]


def _as_float(m: int) -> float:
    return float(min(m, 1e300))


def _slope(x: float, y: float, next_x: float, next_y: float) -> float:
    return round((math.log(max(next_y, 1)) - math.log(max(y, 1))) / math.log(next_x / x), 2) + 0.0


def _verdict(parameter: str, claimed: float, needed: float) -> str:
    """Exponents mostly differ by halves. A logarithm adds less than a quarter, and so does chance on a short walk."""
    if claimed < needed - (0.25 if parameter in SHORT_WALKS else 0.1):
        return "too small"
    return "loose" if claimed > needed + 0.25 else "tight"


class _NeedAt(NamedTuple):
    abscissa: float
    estimate: float
    low: float
    high: float


class Formula:
    """The statement that `size(d, delta)` comparisons are enough. The parameters are those of `Check.suffices`."""

    def __init__(self, check: "Check", ranker: RankerLike, size: Size, under: ConditionLike, top: int | None) -> None:
        self.check = check
        self.rank = Ranker(ranker)
        self.rank.convention.require_scores_of_games(self.rank.name)
        self.size = size
        self.condition = as_condition(under)
        self.target = Target(top)
        self.top = top
        if not callable(size):
            raise InputError(f"size must be a function of a distribution and delta, but is {size!r:.80}")
        if self.rank.convention.has_rows:
            raise InputError(f"{self.rank.name} takes a row for each game, and rates need far more: let it take `wins`")
        self._asked = cache(self._ask)
        self._measured_need = cache(self._measure_need)  # walks share steps
        self.walks = [walk for walk in WALKS if sum(map(self._in_class, walk.steps)) >= 2]
        """A user's class may bound a parameter, which then needs no rate."""
        self.measured = {walk: rate for walk in self.walks if (rate := self._rate(walk))}
        self.slow = [walk for walk, rate in self.measured.items() if rate["verdict"] == "too small"]

    def _in_class(self, step: Instance) -> bool:
        d = _distribution(step, self.top)
        return d.n >= self.target.min_items and self.condition.holds(d.P)

    def _ask(self, d: Distribution, delta: float) -> int | None:
        """What the formula asks for; or None if the instance has no such target, or the formula refuses it."""
        try:
            self.target.on(d)
            m = self.size(d, delta)
        except (InputError, ConvergenceError):
            return None
        if isinstance(m, int | float | Fraction | np.number) and not isinstance(m, bool) and 0 <= m < math.inf:
            return math.ceil(m)
        raise InputError(f"size must give a number of comparisons, but gave {m!r:.80} for {d!r:.200}, δ = {delta}")

    def _measure_need(self, d: Distribution, delta: float, closely: bool) -> tuple[float, float, float, float] | None:
        """The δ that was reached, and the need there with its ends; or None if it has no end.

        It comes from the proved bounds where they are close, and otherwise from simulation.
        """
        low = _lower_bound(d, delta, self.top)
        high = math.inf
        if self.rank.algorithm:
            with suppress(InputError):
                high = sharp_bound(self.rank.algorithm, d, delta, top=self.top)
        if high <= (1.3 if closely else 2) * low:
            return delta, math.sqrt(low * high), low, high
        delta = max(delta, LEAST_SIMULATED_DELTA)
        trials = 4000 if closely else 400
        need = simulate(shortcut(self.rank), self.target.on(d), delta, trials=trials, guess=low, rng=self.check.rng)
        self.check.count(need.trials)
        if need.m is None or need.interval is None:
            return None
        return delta, need.m, *need.interval

    def _need(self, walk: Walk, step: Instance) -> _NeedAt | None:
        d = _distribution(step, self.top)
        delta = step.delta if walk.parameter == "delta" else USUAL_DELTA
        found = self._measured_need(d, delta, closely=walk.parameter in SHORT_WALKS)
        if found is None:
            return None
        reached, *need = found
        return _NeedAt(walk.abscissa(d, replace(step, delta=reached)), *need)

    def _rate(self, walk: Walk) -> Rate | None:
        """The two exponents along a walk, with the points behind them; or None if they cannot be had."""
        sizes = {}
        for step in filter(self._in_class, walk.steps):
            d = _distribution(step, self.top)
            if (m := self._asked(d, step.delta)) is not None:
                sizes[step] = walk.abscissa(d, step), m
        steps = list(sizes)
        if len(steps) < 2:
            return None
        first = self._need(walk, steps[0])
        last = self._need(walk, steps[-1])
        if first is None or last is None:
            return None
        # The formula's slope is taken as far out as can be, where logarithms and other terms count least.
        claimed = _slope(*sizes[steps[-2]], *sizes[steps[-1]])
        low = _slope(first.abscissa, first.high, last.abscissa, last.low)
        high = _slope(first.abscissa, first.low, last.abscissa, last.high)
        needed = _slope(first.abscissa, first.estimate, last.abscissa, last.estimate)
        return {
            "claimed": claimed,
            "needed": [low, high],
            "verdict": _verdict(walk.parameter, claimed, needed),
            "family": walk.family,
            "sizes": [[x, _as_float(m)] for x, m in sizes.values()],
            "needs": [list(map(float, first)), list(map(float, last))],
        }

    def rates(self) -> dict[str, Rate]:
        """For each parameter, the rate on its first walk that is too slow, or else on its first."""
        walks = [*self.slow, *self.measured]
        chosen = {walk.parameter: self.measured[walk] for walk in reversed(walks)}
        return {parameter: chosen[parameter] for parameter in STEPS if parameter in chosen}

    def _try(self, d: Distribution, delta: float, *, by_simulation: bool = True, by_bound: bool = False) -> None:
        """Raise `AssertionError`, and enter the witness, if the formula asks for too little on this instance."""
        m = self._asked(d, delta)
        if m is None:
            return
        self.check.count(cases=1)
        misses = Misses(shortcut(self.rank), self.target.on(d))
        try:
            if by_simulation and delta >= LEAST_SIMULATED_DELTA:
                # A true formula may be nearly exact, and then no affordable run could support it.
                self.check.not_refuted(delta, partial(misses, m), looks=4)
            if by_bound and m < (least := _lower_bound(d, delta, self.top)):
                raise AssertionError(f"a ranker that ignores the items' labels provably needs {least:.3g} there")
        except AssertionError as reason:
            self.check.witness(d=d, delta=delta, m=m)
            raise AssertionError(f"{_as_float(m):.3g} comparisons are too few: {reason}") from None

    def _try_step(self, step: Instance) -> None:
        if not self._in_class(step):
            return
        # Floats would blur a smaller gap than the walks reach, and so only the exact bound may judge one.
        by_simulation = step.gap <= STEPS["gap"][-1]
        for delta in dict.fromkeys([max(step.delta, USUAL_DELTA), step.delta]):
            self._try(_distribution(step, self.top), delta, by_simulation=by_simulation, by_bound=True)

    def _members(self) -> Iterator[Distribution]:
        """Random members of the class, which show a ranker that does not converge on all of it."""
        rng = self.check.rng
        choices = Choices(lambda low, high: int(rng.integers(low, high + 1)), max_exponent=2)
        least = max(3, self.condition.min_items, self.target.min_items)
        for k in range(300 if self.check.thorough else 30):
            n = least + k % 3
            P = fractions(candidate(self.condition, choices, n))
            mu = choices.amounts(n * (n - 1) // 2) if k % 2 else None
            labels = rng.permutation(n)
            if self.condition.holds(P):
                yield Distribution(P[np.ix_(labels, labels)], mu)

    def seek_witness(self) -> None:
        """Try the formula on the class, on every step, and past the last step of each walk where it is too slow."""
        for d in self._members():
            self._try(d, USUAL_DELTA)
        for step in dict.fromkeys(step for walk in self.walks for step in walk.steps):
            self._try_step(step)
        for walk in self.slow:
            for step in walk.further():
                with suppress(ArithmeticError, ValueError):  # so far out, a formula or a ranker in floats may give out
                    self._try_step(step)

    def doubt(self) -> str | None:
        """Why the formula cannot be supported even with no witness, if it cannot."""
        for walk in self.slow:
            rate = self.measured[walk]
            low, high = rate["needed"]
            return (
                f"the exponent for {walk.parameter} is {rate['claimed']}, where {low} to {high} is needed "
                f"({walk.family}), but no witness is in reach"
            )
        for walk in self.walks:
            if walk.parameter not in self.rates():
                return f"there is no rate for {walk.parameter}: the formula refuses its walks, or the need has no end"
        return None if self.walks else f"none of the families that are walked lies in the class {self.condition}"
