"""The audit from start to end.

The probes come first, since they find the bugs. The cells follow, then the number of comparisons needed, and whatever
time remains goes to the cells' further cases.
"""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankagg.algorithms.copeland import COPELAND
from rankagg.algorithms.record import Algorithm
from rankagg.algorithms.registry import ALGORITHMS, PAPER_ALGORITHMS, AlgorithmLike, as_algorithm
from rankagg.auditing.cases import MOST_ITEMS
from rankagg.auditing.cells import Cells
from rankagg.auditing.comparison import compare
from rankagg.auditing.probes import LARGE, PROBES, note_newcomer
from rankagg.auditing.regression import regression_test
from rankagg.auditing.results import (
    CELL_CONDITIONS,
    CELLS,
    COMPARISONS,
    NESTED_CELLS,
    PLAINEST_CELL,
    SAMPLINGS,
    SPARSE_CELL,
    Outcome,
    SampleNeed,
)
from rankagg.auditing.session import STEP_SHARE, CutShort, Isolated, Session
from rankagg.auditing.traits import learn_traits
from rankagg.checking.need import samples_needed
from rankagg.checking.recovery import whole_seed
from rankagg.deadline import Deadline, check_seconds
from rankagg.errors import InputError, option
from rankagg.json_values import as_plain
from rankagg.model.distribution import Distribution
from rankagg.model.types import Floats, Seed
from rankagg.model.validation import check_count
from rankagg.rankers.conventions import Convention
from rankagg.rankers.ranker import Ranker, RankerLike, RankerSpec
from rankagg.targets import Target

CHECKS = (*CELLS, *PROBES)


def promised_cells(method: Algorithm | None) -> tuple[str, ...]:
    """The cells in which `method` is proved to converge. Each class contains the ones before it."""
    needs = method.condition.name if method and method.condition else None
    return NESTED_CELLS[: len(SAMPLINGS) * (CELL_CONDITIONS.index(needs) + 1)] if needs in CELL_CONDITIONS else ()


def words(names: str | Iterable[str]) -> list[str]:
    """Each of the `names`, which may be joined by commas."""
    return [word.strip() for name in ([names] if isinstance(names, str) else names) for word in name.lower().split(",")]


def named(names: str | Iterable[str], method: Algorithm | None = None) -> list[str]:
    """The checks that `names` stand for. "bugs" is those that can find one in a ranker that is meant to be `method`."""
    groups: dict[str, tuple[str, ...]] = {
        "bugs": (*promised_cells(method), *PROBES),
        "all": CHECKS,
        "cells": CELLS,
        "probes": tuple(PROBES),
        "sparse": (SPARSE_CELL,),
        "against": COMPARISONS,
    }
    for check in CHECKS + COMPARISONS:
        groups[check] = (check,)
    for part in CELL_CONDITIONS + SAMPLINGS:
        groups[part] = tuple(cell for cell in NESTED_CELLS if part in cell.split("/"))

    chosen: set[str] = set()
    for word in words(names):
        if word not in groups:
            raise InputError(f"unknown check {word!r}: choose from {', '.join(groups)}")
        chosen.update(groups[word])
    return [check for check in CHECKS + COMPARISONS if check in chosen]


def _run_probes(session: Session, checks: list[str], advance: Callable[[], None]) -> dict[str, Outcome]:
    outcomes = {}
    large_share = 1 / 3 if set(checks) & set(CELLS) else 1  # the cells need time too
    for name in (name for name in checks if name in PROBES):
        session.begin(name, large_share if name in LARGE else STEP_SHARE)
        if session.traits.gives_scores or name == "two-items":  # one check is enough to report that it gives none
            outcomes[name] = PROBES[name](session)
        else:
            outcomes[name] = CutShort("it gives no scores even on plain data").outcome
        advance()
    if session.traits.gives_scores and len(outcomes) == len(PROBES):
        session.begin("newcomer")
        with suppress(CutShort):
            note_newcomer(session)
    return outcomes


def _simulate(session: Session, d: Distribution, need: SampleNeed) -> None:
    def rank(wins: Floats) -> Floats:
        # Few games often leave an item unbeaten, which a ranker may refuse. Its NaN scores then count as a miss.
        answer = session.ask(wins)
        if answer.trouble == "hung" or not session.ranker.running:
            raise CutShort("it hangs or dies on small samples")
        return answer.scores

    trials = 500 if session.traits.pays_per_game else 2000  # an interval twice as wide, for a quarter of the work
    max_m = min(session.traits.most_games, 20_000)  # a hundred times what the references need
    ranker = Ranker(rank, returns="scores")
    found = samples_needed(ranker, d, need.delta, top=session.target.top, trials=trials, max_m=max_m, rng=session.seed)
    need.m = found.m
    if found.interval:
        need.interval = list(found.interval)
    else:
        need.reason = f"it still fails too often on {found.max_m:,} comparisons"


def _sample_need(session: Session, plainest: Outcome) -> SampleNeed:
    """Simulate the ranker in the time that is left, unless the `plainest` cell shows that there is no point."""
    # About a hundred comparisons settle these, so that even a slow ranker can be simulated.
    weights = [2**k for k in range(max(4, session.target.min_items))]
    d = Distribution.btl(weights)
    need = SampleNeed(weights, delta=0.1)
    # Copeland stands in for the SVM, which shares its order and is far slower to load.
    for name in (*(name for name in PAPER_ALGORITHMS if not ALGORITHMS[name].slow), COPELAND.name):
        need.references[name] = samples_needed(name, d, need.delta, top=session.target.top, rng=session.seed).m
    if plainest.cause in ("crash", "time-out", "reversed"):
        need.reason = "it fails on plain BTL data"
        return need
    session.begin("need", share=1)
    try:
        _simulate(session, d, need)
    except CutShort as reason:
        need.reason = str(reason)
    return need


def _run_checks(
    session: Session, checks: list[str], thorough: bool, wants_need: bool, advance: Callable[[], None]
) -> tuple[dict[str, Outcome], SampleNeed | None]:
    """The outcomes of the ranker's own `checks`, and its need if that is wanted. `advance` is called after each."""
    try:
        cells = Cells(session, [name for name in checks if name in CELLS], thorough, learn_traits(session))
    except CutShort as reason:
        return dict.fromkeys(checks, reason.outcome), _sample_need(session, reason.outcome) if wants_need else None
    probes = _run_probes(session, checks, advance)
    cells.run(advance)
    need = None
    if wants_need:
        need = _sample_need(session, cells.outcome(PLAINEST_CELL))
        advance()
    cells.go_further()
    return {name: cells.outcome(name) for name in cells.names} | probes, need


@dataclass
class Audit:
    """The result of `audit`."""

    ranker: str
    convention: Convention
    seed: int
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    need: SampleNeed | None = None
    notes: list[str] = field(default_factory=list)
    top: int | None = None
    version: str = ""
    """That of the ranker's package, where it ran."""
    against: str | None = None
    """The ranker that it was compared with."""
    method: Algorithm | None = None
    """The algorithm that it is meant to be."""

    @property
    def cells(self) -> dict[str, Outcome]:
        return {name: self.outcomes[name] for name in CELLS if name in self.outcomes}

    @property
    def probes(self) -> dict[str, Outcome]:
        return {name: self.outcomes[name] for name in PROBES if name in self.outcomes}

    @property
    def comparisons(self) -> dict[str, Outcome]:
        return {name: self.outcomes[name] for name in COMPARISONS if name in self.outcomes}

    @property
    def checks(self) -> dict[str, Outcome]:
        """All the outcomes, in the order of the report."""
        return self.cells | self.probes | self.comparisons

    @property
    def bug_checks(self) -> dict[str, Outcome]:
        """The checks that can find a bug, and were run."""
        return {name: self.outcomes[name] for name in named("bugs", self.method) if name in self.outcomes}

    @property
    def bugs(self) -> list[str]:
        """The failed checks that no correct ranker of this kind fails."""
        return [name for name, found in self.bug_checks.items() if found.verdict == "fails" and not found.of_the_method]

    def unmet(self, required: str | Iterable[str]) -> list[str]:
        """Those of the `required` checks that failed, were inconclusive, or did not run.

        Of the group "bugs", only those that found one, were cut short, or did not run.
        """
        asked = words(required)
        passed = {name for name, outcome in self.outcomes.items() if outcome.verdict in ("passes", "not applicable")}
        if self.against and "same-state" not in self.outcomes:
            passed.add("same-state")
        unmet = set(named(word for word in asked if word != "bugs")) - passed
        if "bugs" in asked:
            finished = {name for name, outcome in self.outcomes.items() if not outcome.cut_short}
            unmet |= set(named("bugs", self.method)) - finished | set(self.bugs)
        return named(unmet)

    def __repr__(self) -> str:
        lines = [f"Audit of {self.ranker}"]
        for name, outcome in self.checks.items():
            cause = f" ({outcome.cause})" if outcome.cause else ""
            lines.append(f"  {name}: {outcome.verdict}{cause}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        comparisons = {name: outcome.to_dict() for name, outcome in self.comparisons.items()}
        return {
            "ranker": self.ranker,
            "version": self.version or None,
            "input": self.convention.input,
            "called_as": self.convention.signature,
            "top": self.top,
            "seed": self.seed,
            "method": self.method.name if self.method else None,
            "bugs": self.bugs,
            "cells": {name: outcome.to_dict() for name, outcome in self.cells.items()},
            "probes": {name: outcome.to_dict() for name, outcome in self.probes.items()},
            "against": {"ranker": self.against, **comparisons} if self.against else None,
            "need": as_plain(self.need),
            "notes": self.notes,
        }


def _chosen(only: str | Iterable[str] | None, comparing: bool, method: Algorithm | None) -> list[str]:
    """The checks of the ranker alone. The comparisons run whenever there is another ranker."""
    if only is None:
        return [] if comparing else named("all")
    checks = named(only, method)
    if not comparing and set(checks) & set(COMPARISONS):
        raise InputError(f"{', '.join(COMPARISONS)} need {option('against')}")
    return [name for name in checks if name not in COMPARISONS]


def _add_tests(outcomes: Mapping[str, Outcome], session: Session) -> None:
    for name, outcome in outcomes.items():
        if outcome.witness:
            # These need one row a game, even where the others used weights.
            by_rows = name in COMPARISONS or not isinstance(outcome.witness.seed, int)
            convention = session.ranker.convention if by_rows else session.convention
            outcome.regression = regression_test(session.ranker, convention, name, outcome)


def audit(
    ranker: RankerLike,
    *,
    top: int | None = None,
    input: str | None = None,
    options: Mapping[str, Any] | None = None,
    returns: str | None = None,
    only: str | Iterable[str] | None = None,
    method: AlgorithmLike | None = None,
    python: str | os.PathLike[str] | None = None,
    against: RankerLike | None = None,
    against_python: str | os.PathLike[str] | None = None,
    budget: float = 60,
    timeout: float = 10,
    thorough: bool = False,
    seed: int = 0,
    rng: Seed = None,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Audit:
    """Does `ranker` have bugs, and under which conditions does it find the right order, given enough comparisons?

    - `ranker`: a function, an estimator, a rating class, the "module:name" or "file.py:name" of one, or an
      algorithm's name. It runs in another process.
    - `top`: asks only for the set of the first so many items, so that `top=1` is the winner.
    - `input`, `options`, `returns`: as in `Ranker`.
    - `only`: the names of the checks to run. The number of comparisons needed is then left out.
    - `method`: the algorithm that the ranker is meant to be. It is then compared with that, and a cell in which that
      is proved to converge is a bug if it fails.
    - `python`: the interpreter, or the virtual environment, in which the ranker runs. It needs only NumPy.
    - `against`: another ranker. The audit then finds the smallest input on which the two disagree, and runs no other
      check unless `only` names it. Wrap it in a `Ranker` to give it settings.
    - `against_python`: where that one runs, as for `python`. By default it runs here.
    - `budget`: the seconds for the whole audit. A check that it cuts short says so, and does not pass.
    - `timeout`: the seconds after which one small call counts as hung.
    - `thorough`: draws ten times the random cases, and allows more games.
    - `seed`: fixes the result, given enough time and a ranker with no randomness beyond the global generators.
    - `rng`: a seed, or a generator from which one is drawn. It takes the place of `seed`.
    - `progress`: is called with the number of steps done and their total.
    """
    algorithm = None if method is None else as_algorithm(method)
    if algorithm:
        algorithm.part("limit")  # refuses one that cannot be compared with
    checks = _chosen(only, against is not None, algorithm)
    if against is None and against_python is not None:
        raise InputError(f"{option('against_python')} needs {option('against')}")
    seed = check_count(seed, "seed") if rng is None else whole_seed(rng)
    target = Target(top)
    if target.min_items > MOST_ITEMS:
        raise InputError(f"top must be less than {MOST_ITEMS}, the items of the audit's largest case, but is {top}")
    budget = check_seconds(budget, "budget")
    timeout = check_seconds(timeout, "timeout")
    wants_need = only is None and against is None
    steps = len(checks) + 1 if wants_need else len(checks)
    done = itertools.count()

    def advance() -> None:
        progress(next(done), steps)

    advance()
    outcomes: dict[str, Outcome] = {}
    need = None
    other = None
    with ExitStack() as stack, np.errstate(all="ignore"):  # scores may be any floats
        isolated = stack.enter_context(Isolated(RankerSpec(ranker, input, options, returns), seed, python))
        if against is not None:
            other = stack.enter_context(Isolated(RankerSpec(against), seed, against_python))
        session = Session(isolated, target, Deadline(budget), timeout, seed, algorithm)
        if other:
            outcomes |= compare(session, other, share=0.5 if checks else 1)
        if checks:
            own, need = _run_checks(session, checks, thorough, wants_need, advance)
            outcomes |= own

    _add_tests(outcomes, session)
    rival = other.name if other else None
    return Audit(
        isolated.name, isolated.convention, seed, outcomes, need, session.notes, top, isolated.version, rival, algorithm
    )
