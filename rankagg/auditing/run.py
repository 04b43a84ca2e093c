"""The audit from start to end."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankagg.algorithms.registry import PAPER_ALGORITHMS
from rankagg.auditing.convergence import judge_cell, misread
from rankagg.auditing.isolation import Isolated
from rankagg.auditing.noise import lasting_noise
from rankagg.auditing.probes import PROBES
from rankagg.auditing.regression import regression_test
from rankagg.auditing.results import CELLS, Audit, Outcome, SampleNeed, named
from rankagg.auditing.session import OutOfTime, Session
from rankagg.checking.need import samples_needed
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.types import Floats
from rankagg.model.validation import check_count
from rankagg.rankers.loading import Function, label, load

NEED_WEIGHTS, NEED_DELTA, NEED_SECONDS = [1, 2, 4, 8], 0.1, 5
_EVERYWHERE = ("crash", "time-out", "noise", "reversed")
"""A wider cell takes over a failure with one of these causes, without a search of its own."""


def _narrower(cell: str, outcomes: Mapping[str, Outcome]) -> list[Outcome]:
    """The failures of the cells that this one contains: BTL is LN, LN is GLN, and any μ includes the uniform one."""
    inside = [name for name in CELLS[: CELLS.index(cell)] if name.endswith("uniform") or cell.endswith("skewed")]
    failed = [name for name in reversed(inside) if name in outcomes and outcomes[name].verdict == "fails"]
    return [replace(outcomes[name], found_in=outcomes[name].found_in or name, coverage=None) for name in failed]


def _unfinished(error: OutOfTime) -> Outcome:
    return Outcome("inconclusive", f"{str(error) or 'the time ran out'}: raise the budget")


def _need(session: Session, outcomes: Mapping[str, Outcome], seed: int) -> SampleNeed:
    d, need = Distribution.btl(NEED_WEIGHTS), SampleNeed(NEED_WEIGHTS, NEED_DELTA)
    for name in (*PAPER_ALGORITHMS[:-1], "copeland"):  # the SVM shares Copeland's order, and is far slower to load
        need.references[name] = samples_needed(name, d, NEED_DELTA, rng=seed).m
    plain, start = outcomes.get(CELLS[0]), session.cpu
    if plain and plain.cause in ("crash", "time-out", "reversed"):
        need.reason = "it fails on plain BTL data"
        return need

    def rank(wins: Floats) -> Floats:
        if session.cpu - start > 3 * NEED_SECONDS:
            raise OutOfTime
        # Few games often leave an item unbeaten, where a ranker may spin. That is a miss, as is any crash.
        answer = session.ask(wins, cpu_seconds=0.02 + 10 * session.cost(wins.sum()))
        if answer.trouble == "hung" or not session.ranker.processes:
            need.reason = "it hangs or dies on small samples"
            raise OutOfTime
        return answer.scores

    trials = int(min(2000, NEED_SECONDS / max(session.cost(200), 1e-6) - 300))
    need.reason = "it is too slow to simulate in the time"
    if trials >= 50:
        try:
            found = samples_needed(rank, d, NEED_DELTA, trials=trials, max_m=min(session.most, 20_000), rng=seed)
        except OutOfTime:
            return need
        need.m, need.interval = found.m, list(found.interval) if found.interval else None
        need.reason = None if found.m else f"it still fails too often on {found.max_m:,} comparisons"
    return need


def _steps(session: Session, checks: list[str], rounds: int, outcomes: dict[str, Outcome]) -> Iterable[None]:
    """Fill `outcomes`, and yield after each check."""
    cells, doubt = [cell for cell in CELLS if cell in checks], None
    try:
        unusable = session.calibrate()
    except OutOfTime as error:
        outcomes.update({check: _unfinished(error) for check in checks})
        return
    general = unusable
    session.allot(0.4)
    try:
        general = general or (cells and (misread(session) or lasting_noise(session))) or None
    except OutOfTime:
        doubt = "no failure was found, but there was no time to see whether its noise shrinks: raise the budget"
    known = {CELLS[0]: general} if general else {}
    for k, cell in enumerate(cells):
        session.allot(1 / (len(cells) - k + 1))
        inherited = _narrower(cell, known)
        outcome = known.get(cell) or next((found for found in inherited if found.cause in _EVERYWHERE), None)
        outcome = outcome or judge_cell(session, cell, rounds)
        if outcome.verdict != "fails" and inherited:
            outcome = inherited[0]
        if outcome.verdict == "passes" and doubt:
            outcome = replace(outcome, verdict="inconclusive", detail=doubt)
        outcomes[cell] = known[cell] = outcome
        yield
    for name in (name for name in PROBES if name in checks):
        session.allot(0.5)
        try:
            answerless = Outcome("inconclusive", "it gives no scores even on plain data")
            outcomes[name] = answerless if unusable and not session.call_seconds else PROBES[name](session)
        except OutOfTime as error:
            outcomes[name] = _unfinished(error)
        yield


def audit(
    ranker: str | Function,
    *,
    input: str | None = None,
    options: Mapping[str, Any] | None = None,
    only: str | Iterable[str] | None = None,
    budget: float = 60,
    timeout: float = 10,
    thorough: bool = False,
    seed: int = 0,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Audit:
    """Under which conditions does `ranker` find the right order, given enough comparisons?

    `ranker` is a function, "module:function", "file.py:function" or an algorithm's name. It runs in another process.

    - `input` is "wins", "p-hat", "pairs", "columns" or "online". By default the signature decides, and a function of
      one argument takes `wins`. `options` are keyword arguments for every call.
    - `only` names the checks to run, and leaves out the number of comparisons needed.
    - `budget` is the seconds for the whole audit, and `timeout` those after which one small call counts as hung.
    - `thorough` tries ten times the cases.
    """
    checks, seed = named("all" if only is None else only), check_count(seed, "seed")
    for name, seconds in (("budget", budget), ("timeout", timeout)):
        if not 0 < seconds <= 10**6:
            raise InputError(f"{name} must be a positive number of seconds, at most a million, but is {seconds}")
    progress(0, steps := len(checks) + (only is None))
    target = ranker if isinstance(ranker, str) else load(ranker)
    with Isolated(target, input, options, seed) as isolated, np.errstate(all="ignore"):  # scores may be any floats
        session = Session(isolated, budget, timeout, seed)
        result = Audit(label(ranker), isolated.convention, seed, notes=session.notes)
        for done, _ in enumerate(_steps(session, checks, 10 if thorough else 1, result.outcomes), 1):
            progress(done, steps)
        if only is None:
            session.allot(1)
            result.need = _need(session, result.outcomes, seed)
    for name, outcome in result.outcomes.items():
        if outcome.witness:
            convention = isolated.convention if name == "row-order" else session.convention
            outcome.test = regression_test(result.ranker, convention, name, outcome)
    return result
