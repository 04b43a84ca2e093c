"""Enumerate by items and then by denominator, and sample beyond that.

>>> witness = find_counterexample("rank-centrality", under="ln")
>>> witness.n, witness.denominator, witness.method
(3, 7, 'enumerated')
>>> find_counterexample(lambda P: len(P) < 6, under="ln").n
6
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rankagg.algorithms.registry import ALGORITHMS
from rankagg.counterexamples.enumeration import enumerate_size
from rankagg.counterexamples.question import Question
from rankagg.counterexamples.simplifying import simplify
from rankagg.counterexamples.subjects import Subject, subject
from rankagg.counterexamples.witness import Search, Witness, read_saved
from rankagg.errors import InputError, option
from rankagg.model.conditions import CLASSES, Condition, ConditionLike
from rankagg.model.validation import check_count
from rankagg.rankers.loading import load_condition
from rankagg.rankers.ranker import RankerLike
from rankagg.targets.target import Target

MOST_ITEMS = 16
USUAL_MAX_ITEMS = 8
QUICK_CASES = 50_000
CASES = 6000
"""The most that are enumerated at one size: for an algorithm that takes batches, and for anything else."""
FINE_GRID_ITEMS = 3
"""Up to this many items, enumeration reaches denominators so large that sampling has nothing to add to a witness."""


def _record(judged: Subject, condition: Condition, under: ConditionLike, **asked: Any) -> Search:
    return Search(
        judged.name,
        judged.kind,
        condition.name,
        path=judged.path,
        condition=condition,
        condition_path=under if isinstance(under, str) else None,
        convention=judged.convention,
        takes_mu=judged.takes_mu,
        **asked,
    )


def _sizes(min_items: int, max_items: int | None, least: int) -> range:
    low = max(check_count(min_items, "min_items", least=2), least)
    high = max(USUAL_MAX_ITEMS, low) if max_items is None else check_count(max_items, "max_items", least=low)
    if high > MOST_ITEMS:
        raise InputError(f"the search goes up to {MOST_ITEMS} items, but was asked for {high}")
    return range(low, high + 1)


def _run(
    question: Question, sizes: range, cases: int, samples: int, progress: Callable[[float, float], None]
) -> Witness | None:
    found = None
    for step, n in enumerate(sizes):
        progress(step, 2 * len(sizes))
        found = enumerate_size(question, n, cases)
        if found or question.record.timed_out:
            break
    if not samples:
        return found
    # On more items the grid is coarse, so a failure there may have a cousin on fewer items with finer entries.
    for step, n in enumerate(sizes, len(sizes)):
        progress(step, 2 * len(sizes))
        if question.record.timed_out or (found and (found.n <= FINE_GRID_ITEMS or n >= found.n)):
            break
        from rankagg.counterexamples.sampling import sample_size  # Hypothesis is slow to load

        found = sample_size(question, n, samples) or found
    return found


def search_counterexample(
    holds: RankerLike,
    under: ConditionLike = "any",
    *,
    top: int | None = None,
    vary_mu: bool = False,
    strict: bool = True,
    ties: bool = False,
    extremes: bool = False,
    min_items: int = 2,
    max_items: int | None = None,
    cases: int | None = None,
    samples: int = 100,
    time_limit: float = 60,
    seed: int = 0,
    input: str | None = None,
    options: Mapping[str, Any] | None = None,
    returns: str | None = None,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Search:
    """`find_counterexample`, with a record of what was exhausted and what was sampled.

    - `holds` is a predicate on a matrix of `Fraction`s; or a ranker, which fails if it settles on a wrong order.
    - `under` is the class of matrices to search: a built-in condition's name, "any", or a condition of your own.
    - `top=k` asks a ranker only for the set of the first k items. A matrix that defines no such set is passed over.
    - `vary_mu` searches over μ too. A predicate then takes `(P, mu)`.
    - `strict=False` counts tied scores as a failure.
    - `ties` allows entries of 1/2, and `extremes` entries of 0 and 1.
    - `min_items` and `max_items` bound the size. The latter is 8 by default, or `min_items` if that is more.
    - `cases` caps the enumeration at each size: by default at 50,000 for a quick algorithm, and otherwise 6,000.
    - `samples` is the number of Hypothesis's examples at each size, and `seed` fixes them.
    - `time_limit` is in seconds. A search that reaches it is marked `timed_out`.
    - `input` is "predicate", or as for `Ranker`. So are `options` and `returns`.
    - `progress(done, total)` is called after each step.
    """
    condition = load_condition(under)
    target = Target(top)
    sizes = _sizes(min_items, max_items, max(condition.min_items, target.min_items))
    if not time_limit > 0:
        raise InputError(f"time_limit must be a positive number of seconds, but is {time_limit}")
    judged = subject(holds, target, strict=strict, input=input, options=options, returns=returns)
    if vary_mu and judged.kind == "predicate" and not judged.takes_mu:
        raise InputError(f"to search over mu, {judged.name} must take two arguments, P and mu")
    if cases is None:
        cases = QUICK_CASES if judged.quick else CASES
    asked = {"top": top, "vary_mu": vary_mu, "strict": strict, "ties": ties, "extremes": extremes, "seed": seed}
    record = _record(judged, condition, under, options=dict(options or {}), **asked)
    question = Question(judged, condition, record, time_limit)
    found = _run(question, sizes, check_count(cases, "cases"), check_count(samples, "samples"), progress)
    if found:
        question.vouch_for(found)
        record.witness = simplify(question, found, sizes.start)
    elif not record.tried and not record.timed_out and (cases or samples) and condition.construct is None:
        raise InputError(f"no matrix that was tried meets {condition}: give its Condition a `construct`")
    return record


def find_counterexample(holds: RankerLike, under: ConditionLike = "any", **settings: Any) -> Witness | None:
    """The smallest distribution of the class `under` that breaks `holds`, or None.

    `holds` is a predicate on a matrix of `Fraction`s; or an algorithm's name or a ranker, which fails if it settles
    on a wrong order. The `settings` are those of `search_counterexample`. If time runs out before anything is found,
    this raises `TimeoutError`, so None always means that the search was completed.
    """
    record = search_counterexample(holds, under, **settings)
    if record.timed_out and not record.witness:
        raise TimeoutError("the search ran out of time with nothing found: raise time_limit, or lower cases or samples")
    return record.witness


def replay_counterexample(
    path: str | Path,
    holds: RankerLike | None = None,
    *,
    under: ConditionLike | None = None,
    input: str | None = None,
    options: Mapping[str, Any] | None = None,
    returns: str | None = None,
) -> Search:
    """Judge afresh the counterexample that is saved at `path`.

    Code that the file names is never run. So a function of your own must be given again as `holds`, and a condition of
    your own as `under`. `input`, `options` and `returns` are those of `search_counterexample`.
    """
    document, d = read_saved(path)
    if holds is None and document["subject"] not in ALGORITHMS:
        raise InputError(f"{path} is about {document['subject']}: name that function too, since a file runs no code")
    if under is None and document["under"] not in CLASSES:
        raise InputError(
            f'{path}: "under" must be one of {", ".join(CLASSES)}, or else give that condition as {option("under")}'
        )
    under = under or document["under"]
    condition = load_condition(under)
    if d.n > MOST_ITEMS or not d.mu_min or not condition.holds(d.P):
        raise InputError(
            f"{path}: P must be in the class {condition.name} with at most {MOST_ITEMS} items, and mu positive"
        )
    if holds == document["subject"] and holds not in ALGORITHMS:
        input = input or document.get("input")
        returns = returns or document.get("returns")
    strict = document.get("strict", True)
    target = Target(document.get("top"))
    judged = subject(holds or document["subject"], target, strict=strict, input=input, options=options, returns=returns)
    asked = {name: document.get(name) is True for name in ("vary_mu", "ties", "extremes")}
    record = _record(judged, condition, under, options=dict(options or {}), strict=strict, top=target.top, **asked)
    violation, _ = judged.judge(d)
    record.witness = Witness(d, violation, "replayed") if violation else None
    return record
