"""`plan`: how many comparisons each algorithm needs on a known P, and on which pairs.

>>> found = plan(Distribution.btl([1, 2, 3]), algorithm="borda", rng=0)
>>> row = found.algorithms["borda"]
>>> row.simulated < row.sharp < row.paper, found.design.algorithm
(True, 'borda')
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankagg.algorithms.registry import ALGORITHMS, as_ranker, name_of
from rankagg.bounds.paper import RECOVERY_BOUNDS, paper_bound
from rankagg.bounds.sharp import SHARP_BOUNDS, sharp_bound
from rankagg.checking.need import LEAST_DELTA, Need, Target, simulate
from rankagg.checking.recovery import misses
from rankagg.errors import ConvergenceError, InputError
from rankagg.model.conditions import is_btl
from rankagg.model.distribution import Distribution
from rankagg.model.graphs import acyclic, complete
from rankagg.model.ties import majority
from rankagg.model.types import Floats, Seed
from rankagg.model.validation import check_delta
from rankagg.plain import as_plain
from rankagg.planning.allocation import algorithm_risk, best_design

MAX_ITEMS = 500
MAX_SIMULATED = 150
"""Above this many items, only the chosen algorithm is simulated."""
MAX_SVM = 40
"""Above this many items, the SVM is not simulated: one soft margin costs as much as a thousand other fits."""
WORK = 2_000_000
"""By default, the trials of one algorithm hold about this many matrix entries."""
NO_BOUND = "there is none for this algorithm"

Progress = Callable[[float, float], None]


@dataclass(frozen=True)
class Sizes:
    """One algorithm's numbers of comparisons. `why_not` has a reason for each of the first three that is None."""

    paper: int | None = None
    sharp: int | None = None
    simulated: int | None = None
    interval: tuple[int, int] | None = None
    never: tuple[str, str] | None = None
    """Two items, of which the first belongs above the second, that no number of comparisons reliably puts so."""
    why_not: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Design:
    algorithm: str
    mu: list[float]
    """One share for each pair i < j, in row order."""
    predicted: int | None
    """The need in the normal approximation. None if simulation found no saving, and `mu` is the given sampling."""
    simulated: int | None
    interval: tuple[int, int] | None
    saving: float | None
    """1 - the simulated need under `mu` / that under the given sampling."""
    confirmed: bool
    """Whether the interval under `mu` lies wholly below that under the given sampling."""


@dataclass(frozen=True)
class Plan:
    items: tuple[str, ...]
    delta: float
    top: int | None
    uniform: bool
    algorithms: dict[str, Sizes]
    design: Design | None = None
    why_no_design: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(as_plain(self))


def _ranker(name: str) -> Callable[[Floats], Floats]:
    """Where the majorities form an order, the SVM provably returns it, so it is solved only elsewhere."""
    rank = as_ranker(name)

    def svm(wins: Floats) -> Floats:
        beats = wins > wins.mT
        scores, hard = beats.sum(-1, dtype=float), ~(complete(beats | beats.mT) & acyclic(beats))
        scores[hard] = rank(wins[hard])
        return np.asarray(scores)

    return svm if name == "svm" else rank


def default_trials(n: int, delta: float) -> int:
    """Fewer as n grows, which widens the intervals."""
    return round(min(max(WORK / n**2 * 0.05, 8), 200) / (min(delta, 1 - delta) or 1))


@dataclass
class Planner:
    d: Distribution
    items: tuple[str, ...]
    delta: float
    top: int | None
    trials: int | None
    seed: int
    """Every algorithm starts from it, so two that agree on every sample get the same estimate."""

    def need(self, name: str, d: Distribution, guess: int | None) -> Need:
        if name == "svm" and d.n > MAX_SVM:
            raise InputError(f"the SVM is simulated up to {MAX_SVM} items; it needs about as many as copeland")
        if self.delta < LEAST_DELTA and self.trials is None:
            raise InputError(f"a delta below {LEAST_DELTA} takes too many trials to simulate")
        misses(name, d, 0)  # refuses a gap that floats cannot resolve
        trials = self.trials or default_trials(d.n, self.delta)
        return simulate(_ranker(name), Target(d, self.top), self.delta, trials=trials, guess=guess, rng=self.seed)

    def sizes(self, name: str, simulated: bool) -> Sizes:
        why_not: dict[str, str] = {}

        def attempt(key: str, exists: bool, otherwise: str, work: Callable[[], Any]) -> Any:
            try:
                if exists:
                    return work()
            except (InputError, ConvergenceError) as error:
                otherwise = str(error)
            why_not[key] = otherwise

        d, delta = self.d, self.delta
        paper = attempt("paper", name in RECOVERY_BOUNDS, NO_BOUND, lambda: paper_bound(name, d, delta))
        sharp = attempt("sharp", name in SHARP_BOUNDS, NO_BOUND, lambda: sharp_bound(name, d, delta, top=self.top))
        too_many = f"not run above {MAX_SIMULATED} items"
        need = attempt("simulated", simulated, too_many, lambda: self.need(name, d, sharp))
        if need is None or need.pair is None:
            return Sizes(paper, sharp, need and need.m, need and need.interval, None, why_not)
        above, below = (self.items[k] for k in need.pair)
        why_not["simulated"] = f"never: {above} belongs above {below}, but does not stay there as comparisons grow"
        return Sizes(paper, sharp, never=(above, below), why_not=why_not)

    def table(self, chosen: str | None, progress: Progress | None) -> Plan:
        Target(self.d, self.top)  # a target that P does not define is an error, not seven reasons
        rows = {}
        for done, name in enumerate(ALGORITHMS):
            if progress:
                progress(done, len(ALGORITHMS) + 1)
            rows[name] = self.sizes(name, self.d.n <= MAX_SIMULATED or name == chosen)
        shares = self.d.mu_float[np.triu_indices(self.d.n, 1)]
        return Plan(self.items, self.delta, self.top, bool(shares.min() == shares.max()), rows)

    def design(self, name: str, before: Sizes) -> Design:
        if before.never:
            raise InputError(f"{name} converges to a wrong order")
        d = Distribution(self.d.P)
        mu, m = best_design(algorithm_risk(name, d, self.top), d.n * (d.n - 1) // 2, self.delta)
        if not before.simulated or not before.interval:
            return Design(name, mu.tolist(), round(m), None, None, None, False)
        need = self.need(name, Distribution(d.P, mu), round(m))
        if not need.m or not need.interval or need.m >= before.simulated:  # too few games for the normal law
            given = self.d.mu_float[np.triu_indices(d.n, 1)].tolist()
            return Design(name, given, None, before.simulated, before.interval, 0.0, False)
        saving, confirmed = 1 - need.m / before.simulated, need.interval[1] < before.interval[0]
        return Design(name, mu.tolist(), round(m), need.m, need.interval, saving, confirmed)


def check_options(delta: float, trials: int | None) -> float:
    if not 0 < check_delta(delta) <= 0.5:
        raise InputError(f"a plan needs delta in (0, 0.5], the chance that it fails, but it is {delta}")
    if trials is not None and trials * delta < 5:
        raise InputError(f"trials must be at least 5 / delta = {5 / delta:,.0f}, but is {trials}")
    return float(delta)


def plan(
    d: Distribution,
    delta: float = 0.05,
    *,
    top: int | None = None,
    algorithm: str | None = None,
    items: Sequence[str] | None = None,
    trials: int | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Plan:
    """For each algorithm, the paper's bound, the sharper bound and the simulated need; and the best μ for one.

    The target is the whole order or, with `top=k`, the set of the first k items. `algorithm` is the one to choose μ
    for: by default Bradley-Terry if P is BTL, and otherwise the one that needs least. `items` are names to report.
    """
    delta, names = check_options(delta, trials), tuple(map(str, range(d.n) if items is None else items))
    check_size(d.n)
    if len(names) != d.n:
        raise InputError(f"items must have {d.n} names, but has {len(names)}")
    chosen = name_of(algorithm) if algorithm else "bradley-terry" if is_btl(d.P) else None
    planner = Planner(d, names, delta, top, trials, int(np.random.default_rng(rng).integers(2**63)))
    found = planner.table(chosen or "copeland", progress)
    if not acyclic(majority(d.P)) and top is None:
        return replace(found, why_no_design="the majorities of P cycle, so the best order depends on mu")
    needs = {name: row.simulated for name, row in found.algorithms.items() if row.simulated and name != "bradley-terry"}
    chosen = chosen or min(needs, key=lambda name: needs[name], default="copeland")
    try:
        return replace(found, design=planner.design(chosen, found.algorithms[chosen]))
    except (InputError, ConvergenceError) as error:
        return replace(found, why_no_design=str(error))


def check_size(n: int) -> None:
    if n > MAX_ITEMS:
        raise InputError(f"a plan takes at most {MAX_ITEMS} items, but this has {n:,}")
