"""The audit from start to end."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from rankagg.auditing.cases import MOST_ITEMS
from rankagg.auditing.cell_search import THOROUGH, USUAL
from rankagg.auditing.isolation import Isolated
from rankagg.auditing.regression import regression_test
from rankagg.auditing.results import Audit, named
from rankagg.auditing.sample_need import sample_need
from rankagg.auditing.schedule import run_checks
from rankagg.auditing.session import Session
from rankagg.errors import InputError, option
from rankagg.model.validation import check_count
from rankagg.rankers.ranker import RankerLike
from rankagg.targets.target import Target

MOST_SECONDS = 10**6
"""Eleven days. The system's timers overflow not far above."""


def _check_seconds(seconds: float, keyword: str) -> None:
    if not 0 < seconds <= MOST_SECONDS:
        raise InputError(f"{option(keyword, seconds)} must be a positive number of seconds, at most a million")


def audit(
    ranker: RankerLike,
    *,
    top: int | None = None,
    input: str | None = None,
    options: Mapping[str, Any] | None = None,
    returns: str | None = None,
    only: str | Iterable[str] | None = None,
    budget: float = 60,
    timeout: float = 10,
    thorough: bool = False,
    seed: int = 0,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Audit:
    """Under which conditions does `ranker` find the right order, given enough comparisons?

    - `ranker` is a function, "module:function", "file.py:function" or an algorithm's name. It runs in another process.
    - `top=k` asks only for the set of the first k items: `top=1` is the winner.
    - `input` is "wins", "p-hat", "pairs", "columns" or "online". By default the signature decides, and a function of
      one argument takes `wins`.
    - `options` are keyword arguments for every call.
    - `returns` is "scores", "ranks" or "order". A ranker that plainly returns one of the last two must say so.
    - `only` names the checks to run, and leaves out the number of comparisons needed.
    - `budget` is the seconds for the whole audit. A check that it cuts short says so, and does not pass.
    - `timeout` is the seconds after which one small call counts as hung.
    - `thorough` draws ten times the random cases, and allows more games.
    - `seed` fixes the result, given enough time and a ranker with no randomness beyond the global generators.
    - `progress` is called with the number of steps done and their total.
    """
    checks = named("all" if only is None else only)
    seed = check_count(seed, "seed")
    target = Target(top)
    if target.min_items > MOST_ITEMS:
        raise InputError(f"top must be less than {MOST_ITEMS}, the items of the audit's largest case, but is {top}")
    _check_seconds(budget, "budget")
    _check_seconds(timeout, "timeout")
    wants_need = only is None
    steps = len(checks) + 1 if wants_need else len(checks)
    done = itertools.count()

    def advance() -> None:
        progress(next(done), steps)

    advance()
    settings = {"input": input, "options": options, "returns": returns}
    with Isolated(ranker, settings, seed) as isolated, np.errstate(all="ignore"):  # scores may be any floats
        session = Session(isolated, target, budget, timeout, seed)
        outcomes = run_checks(session, checks, THOROUGH if thorough else USUAL, advance)
        need = sample_need(session, outcomes) if wants_need else None

    for name, outcome in outcomes.items():
        if outcome.witness:
            # That probe needs one row a game, even where the others used weights.
            convention = isolated.convention if name == "row-order" else session.convention
            outcome.regression = regression_test(isolated, convention, name, outcome)
    return Audit(isolated.name, isolated.convention, seed, outcomes, need, session.notes, top)
