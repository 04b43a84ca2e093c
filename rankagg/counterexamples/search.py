"""The search as users call it: it enumerates, solves and samples, on each number of items.

>>> witness = find_counterexample("rank-centrality", under="ln")
>>> witness.n, witness.denominator, witness.method
(3, 7, 'enumerated')
>>> find_counterexample(lambda P: len(P) < 6, under="ln").n
6
>>> search_counterexample("borda", under="sst").proved_for_all
True
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Any

from rankagg.algorithms.registry import ALGORITHMS
from rankagg.counterexamples.proofs import Scope
from rankagg.counterexamples.question import Question
from rankagg.counterexamples.schedule import Schedule, Work
from rankagg.counterexamples.solving import PATHS
from rankagg.counterexamples.subjects import Predicate, Subject, exact_decimals, subject
from rankagg.counterexamples.watchdog import Stuck, finish_by
from rankagg.counterexamples.witness import Saved, Search, Witness, read_saved
from rankagg.deadline import Deadline, check_seconds
from rankagg.errors import InputError, Limit, option
from rankagg.model.conditions import CLASSES, Condition, ConditionLike
from rankagg.model.conditions.registry import wider
from rankagg.model.validation import check_count
from rankagg.rankers.conventions import required
from rankagg.rankers.loading import label, load, load_condition
from rankagg.rankers.naming import Function
from rankagg.rankers.ranker import RankerLike, RankerSpec
from rankagg.targets import NoSuchTop, Target

MOST_ITEMS = 16
TIME_LIMIT = 60


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search. It stops the caller as any Ctrl-C does, and `search` holds the result so far."""

    def __init__(self, search: Search) -> None:
        super().__init__()
        self.search = search


def _record(
    judged: Subject, premise: Predicate | None, condition: Condition, under: ConditionLike, **asked: Any
) -> Search:
    return Search(
        judged.name,
        judged.kind,
        condition.name,
        path=judged.path,
        condition=condition,
        condition_path=under if isinstance(under, str) else None,
        convention=judged.convention,
        takes_mu=judged.takes_mu,
        statement=judged.statement,
        premise_statement=premise.statement if premise else "",
        premise=premise.name if premise else None,
        premise_path=premise.path if premise else "",
        premise_takes_mu=premise.takes_mu if premise else False,
        **asked,
    )


def _sizes(min_items: int, max_items: int | None, least: int) -> range:
    low = max(check_count(min_items, "min_items", least=2), least)
    high = max(8, low) if max_items is None else check_count(max_items, "max_items", least=low)
    Limit("the search", MOST_ITEMS).check(high)
    return range(low, high + 1)


def _work(judged: Subject, cases: int | None, paths: int, samples: int | None, max_items: int | None) -> Work:
    usual_cases = 50_000 if judged.quick else 6000
    usual_samples = 600 if judged.quick or judged.kind == "predicate" else 150
    return Work(
        cases=usual_cases if cases is None else check_count(cases, "cases"),
        paths=check_count(paths, "paths"),
        samples=usual_samples if samples is None else check_count(samples, "samples"),
        cases_chosen=cases is not None,
        samples_chosen=samples is not None,
        most_asked=MOST_ITEMS if max_items is None else int(max_items),
    )


def _premise(premise: str | Function | None) -> Predicate | None:
    if premise is None:
        return None
    function = load(premise)
    if not callable(function) or len(required(function)) not in (1, 2):
        raise InputError(f"the premise {label(premise)} must be a function of P, or of P and mu")
    return Predicate(premise, function, {})


def _reading_decimals(condition: Condition) -> Condition:
    """A user's condition, whose test reads a typed decimal as a predicate does."""
    if condition in CLASSES.values():
        return condition
    test = wraps(condition.test)(exact_decimals(condition.test))
    return replace(condition, test=test, implies=list(map(_reading_decimals, wider(condition))))


def search_counterexample(
    holds: RankerLike,
    under: ConditionLike = "any",
    *,
    premise: str | Function | None = None,
    top: int | None = None,
    vary_mu: bool = False,
    strict: bool = True,
    ties: bool = False,
    extremes: bool = False,
    min_items: int = 2,
    max_items: int | None = None,
    cases: int | None = None,
    paths: int = PATHS,
    samples: int | None = None,
    time_limit: float = TIME_LIMIT,
    seed: int = 0,
    input: str | None = None,
    options: Mapping[str, Any] | None = None,
    returns: str | None = None,
    progress: Callable[[float, float], None] = lambda done, total: None,
    so_far: Callable[[Search], None] = lambda search: None,
) -> Search:
    """`find_counterexample`, with a record of what was proved, exhausted and sampled.

    - `holds`: a predicate on a matrix of `Fraction`s; or a ranker, which fails if it settles on a wrong order. A
      predicate may return a number, its slack: it fails below 0, and the search steers it there.
    - `under`: the class of matrices to search: a built-in condition's name, "any", or a condition of your own.
    - `premise`: another predicate. Only the cases that meet it are judged, and they are counted.
    - `top`: ask a ranker only for the set of the first so many items. A matrix that defines none is passed over.
    - `vary_mu`: search over μ too. A predicate then takes `(P, mu)`.
    - `strict`: if false, tied scores count as a failure.
    - `ties`, `extremes`: allow entries of 1/2; and of 0 and 1.
    - `min_items`, `max_items`: the sizes. The latter is 8 by default, or `min_items` if that is more. A
      certificate holds for any number of items, and `proved_up_to` is then `max_items`, or 16 by default.
    - `cases`: the most to enumerate at each size: by default 50,000 for a quick algorithm, and otherwise 6,000.
      Where the class allows cycles, each tournament of up to 8 items is tried too, unless `cases` is given and fewer.
    - `paths`: the most that the solver follows at each size. 0 turns it off, and with it all proofs.
    - `samples`, `seed`: the draws at each size, 600 by default or 150 for a ranker; and what fixes them.
    - `time_limit`: seconds. A search that reaches it is marked `timed_out`, even if a call hangs.
    - `input`, `options`, `returns`: as in `Ranker`. `input` may also be "predicate".
    - `progress`: a function of `(done, total)`, which is called as each stage ends.
    - `so_far`: a function that is given the record so far when the clock starts, and then a few times a second.

    Ctrl-C raises a `KeyboardInterrupt`. If the stages had begun, its `search` is the record so far.
    """
    condition = _reading_decimals(load_condition(under))
    target = Target(top)
    sizes = _sizes(min_items, max_items, max(condition.min_items, target.min_items))
    assumed = _premise(premise)
    load(holds)  # importing the user's libraries is outside the time limit
    deadline = Deadline(check_seconds(time_limit, "time_limit"))
    asked: dict[str, Any] = {"top": top, "vary_mu": vary_mu, "strict": strict, "ties": ties, "extremes": extremes}
    # Only a call tells a predicate from a ranker.
    unknown = Search(label(holds), "predicate", condition.name, condition=condition, seed=seed, timed_out=True, **asked)
    so_far(unknown)
    try:
        judged = finish_by(deadline, partial(subject, RankerSpec(holds, input, options, returns), target, strict))
    except Stuck as stuck:
        return replace(unknown, stuck_at=stuck.place)
    if vary_mu and judged.kind == "predicate" and not judged.takes_mu:
        raise InputError(f"to search over mu, {judged.name} must take two arguments, P and mu, with no defaults")

    def record_now(**ending: Any) -> Search:
        record = _record(judged, assumed, condition, under, options=dict(options or {}), seed=seed, **asked, **ending)
        schedule.enter(record)
        for predicate in question.predicates:
            predicate.refuse_false_slack()
        return record

    def report() -> None:
        with suppress(InputError):  # later cases may overrule it, and otherwise it is raised at the end
            so_far(record_now())

    question = Question(judged, assumed, condition, Scope(ties, extremes, vary_mu), target.top, seed, deadline)
    work = _work(judged, cases, paths, samples, max_items)
    schedule = Schedule(question, sizes, work, report)
    ending: dict[str, Any] = {}
    try:
        finish_by(deadline, partial(schedule.run, progress))
    except Stuck as stuck:
        ending["stuck_at"] = stuck.place
    except KeyboardInterrupt:
        ending["interrupted"] = True
        deadline.expire()  # the thread may swallow its own interruption, but still reads the clock
    record = record_now(**ending)
    if record.interrupted:
        raise Interrupted(record)
    is_empty = not (record.witness or record.tried or record.timed_out)
    if is_empty and (work.cases or work.samples) and condition.construct is None:
        raise InputError(f"no matrix that was tried meets {condition}: give its Condition a `construct`")
    return record


def find_counterexample(holds: RankerLike, under: ConditionLike = "any", **settings: Any) -> Witness | None:
    """The smallest distribution of the class `under` that breaks `holds`, or None.

    If time runs out before anything is found, this raises `TimeoutError`, and if no case could have failed,
    `InputError`. So None always means that the search was completed, and tested something.

    - `holds`, `under`, `settings`: as in `search_counterexample`.
    """
    record = search_counterexample(holds, under, **settings)
    if record.timed_out and not record.witness:
        if record.stuck_at:
            raise TimeoutError(f"the search ran out of time in a call that was still at {record.stuck_at}")
        raise TimeoutError("the search ran out of time with nothing found: raise time_limit, or lower cases or samples")
    if record.inconclusive:
        raise InputError(f"the search for a counterexample to {record.subject} is inconclusive: {record.why_untested}")
    return record.witness


def replay_counterexample(
    path: str | Path | Saved,
    holds: RankerLike | None = None,
    *,
    under: ConditionLike | None = None,
    premise: str | Function | None = None,
    time_limit: float = TIME_LIMIT,
    input: str | None = None,
    options: Mapping[str, Any] | None = None,
    returns: str | None = None,
    so_far: Callable[[Search], None] = lambda search: None,
) -> Search:
    """Judge a saved counterexample afresh. Code that the file names is never run.

    - `path`: the file that `rankagg counterexample --save` wrote.
    - `holds`, `under`: the function or the condition again, if it is your own.
    - `premise`: it is checked if it is given again.
    - `time_limit`, `input`, `options`, `returns`, `so_far`: as in `search_counterexample`.
    """
    path, document, d = path if isinstance(path, Saved) else read_saved(path)
    if holds is None and document["subject"].lower() not in ALGORITHMS:
        raise InputError(f"{path} is about {document['subject']!r}: name that function too, since a file runs no code")
    if under is None and document["under"] not in CLASSES:
        raise InputError(
            f'{path}: "under" must be one of {", ".join(CLASSES)}, or else give that condition as {option("under")}'
        )
    under = under or document["under"]
    condition = _reading_decimals(load_condition(under))
    if d.n > MOST_ITEMS or not d.mu_min or not condition.holds(d.P):
        raise InputError(
            f"{path}: P must be in the class {condition.name} with at most {MOST_ITEMS} items, and mu positive"
        )
    if holds == document["subject"] and holds not in ALGORITHMS:
        input = input or document.get("input")
        returns = returns or document.get("returns")
    strict = document.get("strict", True)
    target = Target(document.get("top"))
    assumed = _premise(premise)
    asked = {name: document.get(name) is True for name in ("vary_mu", "ties", "extremes")}
    holds = holds or document["subject"]
    load(holds)

    def replay() -> Search:
        judged = subject(RankerSpec(holds, input, options, returns), target, strict)
        if assumed and assumed.judge(d)[0]:
            raise InputError(f"{path}: P does not meet the premise {assumed.name}")
        record = _record(judged, None, condition, under, strict=strict, top=target.top, replayed=True, **asked)
        record.options = dict(options or {})
        with suppress(NoSuchTop):
            violation, _ = judged.judge(d)
            record.witness = Witness(d, judged.confirmed(d, violation), "replayed") if violation else None
        return record

    deadline = Deadline(check_seconds(time_limit, "time_limit"))
    unknown = Search(label(holds), "predicate", condition.name, condition=condition, timed_out=True)
    so_far(unknown)
    try:
        return finish_by(deadline, replay)
    except Stuck as stuck:
        return replace(unknown, stuck_at=stuck.place)
