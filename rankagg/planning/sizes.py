"""For each ranker, the paper's bound, the sharper bound and the simulated need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from rankagg.algorithms.registry import paper_bound, sharp_bound
from rankagg.checking.need import LEAST_DELTA, LEAST_FAILURES, USUAL_FAILURES, Need, largest_sample, shortcut, simulate
from rankagg.checking.recovery import refuse_unresolvable
from rankagg.errors import ConvergenceError, InputError, Limit
from rankagg.model.distribution import Distribution
from rankagg.model.validation import check_delta, check_trials
from rankagg.rankers.ranker import Ranker
from rankagg.targets import Target

MAX_SIMULATED = 150
"""Above this many items, only the chosen ranker is simulated."""
TOO_MANY_ITEMS = f"not run above {MAX_SIMULATED} items"
NO_BOUND = "there is none for this algorithm"

Progress = Callable[[float, float], None]
T = TypeVar("T")


@dataclass(frozen=True)
class Sizes:
    """One algorithm's numbers of comparisons. `why_not` has a reason for each of the first three that is None.

    `never` is two items, of which the first belongs above the second, that no number of comparisons reliably puts so.
    """

    paper: int | None = None
    sharp: int | None = None
    simulated: int | None = None
    interval: tuple[int, int] | None = None
    never: tuple[str, str] | None = None
    why_not: dict[str, str] = field(default_factory=dict)


def check_options(delta: float, trials: int | None) -> float:
    if not 0 < check_delta(delta) <= 0.5:
        raise InputError(f"a plan needs delta in (0, 0.5], the chance that it fails, but it is {delta}")
    if trials is not None and check_trials(trials) * delta < LEAST_FAILURES:
        least = LEAST_FAILURES / delta
        raise InputError(f"trials must be at least {LEAST_FAILURES} / delta = {least:,.0f}, but is {trials}")
    return float(delta)


def default_trials(n: int, delta: float) -> int:
    """Fewer as n grows, which widens the intervals."""
    failures = np.clip(100_000 / n**2, 8, USUAL_FAILURES)  # those to expect at δ; fewer cap the work
    return round(float(failures) / delta)


@dataclass(frozen=True)
class Planner:
    """Works out `Sizes` on `d`. All rankers start from one `seed`, so two that always agree get the same estimate."""

    d: Distribution
    items: tuple[str, ...]
    delta: float
    target: Target
    trials: int | None
    seed: int

    def need(self, ranker: Ranker, d: Distribution, guess: int | None) -> Need:
        if ranker.algorithm:
            Limit("its simulation", ranker.algorithm.max_simulated).check(d.n)
        if self.delta < LEAST_DELTA and self.trials is None:
            raise InputError(f"a delta below {LEAST_DELTA} takes too many trials to simulate")
        truth = self.target.on(d)
        refuse_unresolvable(ranker, truth)
        trials = self.trials or default_trials(d.n, self.delta)
        max_m = largest_sample(ranker)
        return simulate(shortcut(ranker), truth, self.delta, trials=trials, max_m=max_m, guess=guess, rng=self.seed)

    def sizes(self, ranker: Ranker, *, simulated: bool) -> Sizes:
        why_not = {"paper": NO_BOUND, "sharp": NO_BOUND, "simulated": TOO_MANY_ITEMS}

        def attempt(column: str, work: Callable[[], T]) -> T | None:
            """One figure that cannot be had leaves the others standing."""
            try:
                found = work()
            except (InputError, ConvergenceError) as error:
                why_not[column] = str(error)
                return None
            del why_not[column]
            return found

        algorithm = ranker.algorithm
        paper = sharp = need = None
        if algorithm and algorithm.paper_bound:
            paper = attempt("paper", lambda: paper_bound(algorithm, self.d, self.delta))
        if algorithm and algorithm.sharp_bound:
            sharp = attempt("sharp", lambda: sharp_bound(algorithm, self.d, self.delta, top=self.target.top))
        if simulated:
            need = attempt("simulated", lambda: self.need(ranker, self.d, sharp))
        if need is None:
            return Sizes(paper, sharp, why_not=why_not)
        if need.pair is None:
            return Sizes(paper, sharp, need.m, need.interval, why_not=why_not)
        above, below = (self.items[k] for k in need.pair)
        why_not["simulated"] = f"never: {above} belongs above {below}, but does not stay there as comparisons grow"
        return Sizes(paper, sharp, never=(above, below), why_not=why_not)

    def table(self, rankers: Sequence[Ranker], chosen: Ranker | None, progress: Progress | None) -> dict[str, Sizes]:
        self.target.on(self.d)  # a target that P does not define is one error, not a reason in each row
        rows = {}
        for done, ranker in enumerate(rankers):
            if progress:
                progress(done, len(rankers) + 1)  # the best sampling is one more step
            rows[ranker.name] = self.sizes(ranker, simulated=self.d.n <= MAX_SIMULATED or ranker is chosen)
        return rows
