"""`plan`: how many comparisons each algorithm needs on a known P, and on which pairs.

>>> found = plan(Distribution.btl([1, 2, 3]), algorithm="borda", rng=0)
>>> row = found.algorithms["borda"]
>>> row.simulated < row.sharp < row.paper, found.design.algorithm
(True, 'borda')
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.algorithms.copeland import COPELAND
from rankagg.algorithms.registry import ALGORITHMS, algorithm_risk
from rankagg.bounds.information import information_bound
from rankagg.bounds.requirements import SMALLEST_PROBABILITY
from rankagg.errors import ConvergenceError, InputError, Limit
from rankagg.json_values import as_plain
from rankagg.model.conditions import BTL, GLN
from rankagg.model.distribution import Distribution
from rankagg.model.types import Seed
from rankagg.planning.allocation import best_design
from rankagg.planning.sizes import MAX_SIMULATED, Planner, Progress, Sizes, check_options
from rankagg.rankers.ranker import Ranker, RankerLike, plain_wins
from rankagg.targets import Target

PLAN_LIMIT = Limit("a plan", 500)


@dataclass(frozen=True)
class BestSampling:
    """The `mu` under which this `algorithm` needs least: one share for each pair i < j, in row order.

    - `predicted`: the need in the normal approximation. None if simulation found no saving, and `mu` is the given one.
    - `simulated`, `interval`: the simulated need under `mu`.
    - `saving`: 1 less its ratio to the need under the given sampling. It is `confirmed` if their intervals are apart.
    """

    algorithm: str
    mu: list[float]
    predicted: int | None
    simulated: int | None
    interval: tuple[int, int] | None
    saving: float | None
    confirmed: bool


@dataclass(frozen=True)
class Plan:
    """What `plan` found. `to_dict()` gives the JSON of the command.

    - `algorithms`: by name, each one's bounds and simulated need.
    - `design`: the best sampling; or None, and then `why_no_design` has the reason.
    - `information_bound`: that of `rankagg.information_bound`.
    - `items`, `delta`, `top`, `uniform`: the options that it was made with, and whether the given μ is uniform.
    """

    items: tuple[str, ...]
    delta: float
    top: int | None
    uniform: bool
    algorithms: dict[str, Sizes]
    design: BestSampling | None = None
    why_no_design: str | None = None
    information_bound: int = 0

    def to_dict(self) -> dict[str, Any]:
        return dict(as_plain(self))


def _shares(d: Distribution) -> list[float]:
    return list(d.mu_float[np.triu_indices(d.n, 1)].tolist())


def _best_sampling(planner: Planner, ranker: Ranker, before: Sizes) -> BestSampling:
    if planner.target.top is None and not GLN.holds(planner.d.P):
        raise InputError("the majorities of P cycle, so the best order depends on mu")
    if before.never:
        raise InputError(f"{ranker.name} converges to a wrong order")
    if ranker.algorithm is None:
        raise InputError(f"{ranker.name} has no risk to minimise: only an Algorithm's record holds one")
    even = Distribution(planner.d.P)
    risk = algorithm_risk(ranker.algorithm, even, planner.target)
    mu, m = best_design(risk, len(_shares(even)), planner.delta)
    predicted = round(m)
    if not before.simulated or not before.interval:
        return BestSampling(ranker.name, mu.tolist(), predicted, None, None, None, False)
    need = planner.need(ranker, Distribution(even.P, mu), predicted)
    if not need.m or not need.interval or need.m >= before.simulated:  # too few games for the normal law
        return BestSampling(ranker.name, _shares(planner.d), None, before.simulated, before.interval, 0.0, False)
    saving = 1 - need.m / before.simulated
    confirmed = need.interval[1] < before.interval[0]
    return BestSampling(ranker.name, mu.tolist(), predicted, need.m, need.interval, saving, confirmed)


def _needs_least(rows: dict[str, Sizes]) -> str:
    """Among those whose limit μ cannot change. Outside BTL, it does change that of the Bradley-Terry fit."""
    by_risk: dict[object, str] = {}
    for name, algorithm in ALGORITHMS.items():
        if algorithm.risk and algorithm is not BRADLEY_TERRY:
            by_risk.setdefault(algorithm.risk, name)  # those that share a risk get the same μ, so the first will do
    simulated = [name for name in by_risk.values() if rows[name].simulated]
    # A risk rests on the same hypotheses as the sharper bound, so one that has no bound here is a last resort.
    return min(simulated, key=lambda name: (rows[name].sharp is None, rows[name].simulated), default=COPELAND.name)


def _usual_choice(d: Distribution) -> Ranker | None:
    """The algorithm to choose μ for, where that is plain before any simulation."""
    if BTL.holds(d.P):
        return Ranker(BRADLEY_TERRY)
    # With no simulations to compare, take the one that is right under the widest condition.
    return Ranker(COPELAND) if d.n > MAX_SIMULATED else None


def plan(
    d: Distribution,
    delta: float = 0.05,
    *,
    top: int | None = None,
    algorithm: RankerLike | None = None,
    items: Sequence[str] | None = None,
    trials: int | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Plan:
    """Each algorithm's bounds and simulated need on a known distribution, and the best μ for one of them.

    - `d`: the `Distribution` of one comparison.
    - `delta`: the chance of missing the target that you accept.
    - `top`: with k, the target is the set of the first k items, and otherwise the whole order.
    - `algorithm`: the one to choose μ for: by default Bradley-Terry if P is BTL, and otherwise the one that needs
      least. A ranker of your own gets a row in the table. If it has no risk, `why_no_design` says so.
    - `items`: the names to report.
    - `trials`: the size of each simulation.
    - `rng`: a seed or a NumPy `Generator`.
    - `progress`: called with the steps done and their total.
    """
    delta = check_options(delta, trials)
    PLAN_LIMIT.check(d.n)
    names = tuple(map(str, range(d.n) if items is None else items))
    if len(names) != d.n:
        raise InputError(f"items must have {d.n} names, but has {len(names)}")
    rankers = {name: Ranker(known) for name, known in ALGORITHMS.items()}
    chosen = _usual_choice(d) if algorithm is None else Ranker(algorithm)
    if chosen:
        chosen.convention.require_scores_of_games(chosen.name)
        if chosen.algorithm is not ALGORITHMS.get(chosen.name, chosen.algorithm):
            chosen.name += " (yours)"  # it must not take the row of the algorithm whose name it shares
        rankers[chosen.name] = chosen
        if not chosen.is_built_in:
            # A ranker that cannot be read is an error here, and not a gap in the table later.
            chosen(plain_wins(np.arange(d.n)))

    seed = int(np.random.default_rng(rng).integers(2**63))
    planner = Planner(d, names, delta, Target(top), trials, seed)
    rows = planner.table(list(rankers.values()), chosen, progress)
    # What is too few for a larger δ is too few for a smaller one.
    too_few = information_bound(d, max(delta, SMALLEST_PROBABILITY), top=top)
    found = Plan(names, delta, top, len(set(_shares(d))) == 1, rows, information_bound=too_few)
    chosen = chosen or rankers[_needs_least(rows)]
    try:
        return replace(found, design=_best_sampling(planner, chosen, rows[chosen.name]))
    except (InputError, ConvergenceError) as error:
        return replace(found, why_no_design=str(error))
