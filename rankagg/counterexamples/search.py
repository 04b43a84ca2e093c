"""Enumerate by items and then by denominator, and sample beyond that.

>>> witness = find_counterexample("rank-centrality", under="ln")
>>> witness.n, witness.denominator, witness.method
(3, 7, 'enumerated')
>>> find_counterexample(lambda P: len(P) < 6, under="ln").n
6
"""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rankagg.algorithms.registry import ALGORITHMS
from rankagg.counterexamples import grid
from rankagg.counterexamples.subjects import Subject, subject
from rankagg.counterexamples.witness import Exhausted, Sampled, Search, Witness, read_saved, whole_weights
from rankagg.errors import InputError
from rankagg.model.conditions import is_btl, is_gln, is_ln
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions, upper
from rankagg.model.types import Ints, Numbers
from rankagg.model.validation import check_count
from rankagg.rankers.loading import Function

MOST_ITEMS = 16
_MEMBER: dict[str, Callable[[Numbers], bool]] = {"btl": is_btl, "ln": is_ln, "gln": is_gln, "any": lambda P: True}
_BATCH = 256


class _Searcher:
    def __init__(self, judged: Subject, record: Search, time_limit: float) -> None:
        self.subject, self.record, self.deadline = judged, record, time.monotonic() + time_limit
        self.entries = grid.Entries(record.ties, record.extremes)

    def out_of_time(self) -> bool:
        self.record.timed_out = time.monotonic() > self.deadline
        return self.record.timed_out

    def attempt(self, d: Distribution, method: Any) -> Witness | None:
        violation, _ = self.subject.judge(d)
        return Witness(d, violation, method) if violation else None

    def _first(self, matrices: Ints, weights: Ints, denominator: int) -> Witness | None:
        n = matrices.shape[-1]
        for weight, start in itertools.product(weights, range(0, len(matrices), _BATCH)):
            batch, mu = matrices[start : start + _BATCH], np.zeros((n, n))
            mu[np.triu_indices(n, 1)] = weight
            for matrix in batch[self.subject.suspects(batch / denominator, mu + mu.T)]:
                if found := self.attempt(Distribution(fractions(matrix) / denominator, weight), "enumerated"):
                    return found
                if self.out_of_time():
                    return None
            if self.out_of_time():
                break
        return None

    def enumerate(self, n: int, most: int) -> Witness | None:
        """Whole denominators, while they add up to at most `most` cases."""
        under, done, cases, found = self.record.under, 0, 0, None
        with suppress(OverflowError):
            weights = grid.pair_weights(n) if self.record.vary_mu else np.ones((1, n * (n - 1) // 2), dtype=int)
            for denominator in range(1, 421 if under == "btl" and n > 2 else 61):
                matrices = grid.numerators(under, n, denominator, self.entries)
                if under != "any" and not self.subject.ignores_labels:
                    matrices = grid.relabellings(matrices)
                if cases + len(matrices) * len(weights) > most:
                    break
                if (found := self._first(matrices, weights, denominator)) or self.record.timed_out:
                    break
                done, cases = denominator, cases + len(matrices) * len(weights)
        if cases or found:
            self.record.exhausted.append(Exhausted(n, done, cases))
        return found

    def sample(self, n: int, samples: int) -> Witness | None:
        """Hypothesis climbs towards a failure, and shrinks it."""
        import hypothesis

        from rankagg.strategies import distributions

        record, failures, cases = self.record, list[Witness](), set[str]()
        wide = self.subject.convention is None  # a ranker needs a game for each unit of a denominator
        options = {"ties": record.ties, "extremes": record.extremes, "max_exponent": 2 if wide else 0}

        @hypothesis.seed(record.seed)
        @hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=samples,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink],
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(
            distributions(record.under, skewed=None if record.vary_mu else False, min_items=n, max_items=n, **options)
        )
        def holds(d: Distribution) -> None:
            if self.out_of_time():
                raise _Stop
            try:
                violation, nearness = self.subject.judge(d)
            except InputError as error:
                raise _Stop(error) from None
            cases.add(repr(d))
            hypothesis.target(nearness)
            if violation:
                failures.append(Witness(d, violation, "sampled"))
                raise _Found

        try:
            with suppress(_Found):
                holds()
        except _Stop as stop:
            if stop.args and not failures:
                raise stop.args[0] from stop.args[0].__cause__
        except hypothesis.errors.Flaky as error:
            raise InputError(f"{record.subject} gave two answers for one matrix, so no witness would hold") from error
        record.sampled.append(Sampled(n, len(cases)))
        return min(failures, key=lambda found: found.denominator, default=None)

    def _simpler(self, found: Witness, min_items: int) -> Iterator[Distribution]:
        d, weights = found.distribution, whole_weights(found.distribution)
        if found.method == "sampled":
            for kept in itertools.combinations(range(d.n), d.n - 1) if d.n > min_items else ():
                yield Distribution(d.P[np.ix_(kept, kept)], d.mu[np.ix_(kept, kept)])
            i, j = np.triu_indices(d.n, 1)
            underdog = np.minimum(d.P_float, d.P_float.T)[i, j]
            for denominator in range(2, min(found.denominator, 201)):
                values = np.arange(denominator // 2 + 1)
                if len(values := values[self.entries.allow(values, denominator)]):
                    nearest = values[abs(values[:, None] - underdog * denominator).argmin(0)]
                    entries = np.where(d.P_float[i, j] > 0.5, denominator - nearest, nearest)
                    yield Distribution(upper(*fractions(entries) / denominator), weights)
        for pair, weight in enumerate(weights):
            for less in range(1, min(weight, 20)):
                yield Distribution(d.P, [*weights[:pair], less, *weights[pair + 1 :]])

    def simplify(self, found: Witness, min_items: int) -> Witness:
        """Drop items, round P to smaller denominators, and even out μ, for as long as it still fails."""
        for d in self._simpler(found, min_items):
            if time.monotonic() > self.deadline:
                break
            if _MEMBER[self.record.under](d.P) and (simpler := self.attempt(d, found.method)):
                return self.simplify(simpler, min_items)
        return found


class _Found(Exception):
    pass


class _Stop(BaseException):
    """Leaves Hypothesis at once, without being taken for a failure."""


def _record(judged: Subject, under: str, options: Mapping[str, Any] | None, **asked: Any) -> Search:
    asked.update(convention=judged.convention, takes_mu=judged.takes_mu, options=dict(options or {}))
    return Search(judged.name, judged.kind, under, **asked)


def search_counterexample(
    holds: str | Function,
    under: str = "any",
    *,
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
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Search:
    """`find_counterexample`, with a record of what was exhausted and what was sampled.

    - `vary_mu` searches over μ too. A predicate then takes `(P, mu)`.
    - `strict=False` counts tied scores as a failure. `ties` allows entries of 1/2, and `extremes` of 0 and 1.
    - `max_items` is 8 by default, or `min_items` if that is more.
    - `cases` caps the enumeration at each size (by default 50,000 for our algorithms, else 6,000), and `samples` is
      the number of Hypothesis's examples at each size.
    - `input` is "predicate" or a ranker's calling convention, and `options` are keyword arguments for the function.
    """
    if under not in grid.CLASSES:
        raise InputError(f"unknown class {under!r}: choose from {', '.join(grid.CLASSES)}")
    low = check_count(min_items, "min_items", least=2)
    high = check_count(max(8, low) if max_items is None else max_items, "max_items", least=low)
    if high > MOST_ITEMS:
        raise InputError(f"the search goes up to {MOST_ITEMS} items, but was asked for {high}")
    if not time_limit > 0:
        raise InputError(f"time_limit must be a positive number of seconds, but is {time_limit}")
    judged = subject(holds, input=input, options=options, strict=strict)
    if vary_mu and judged.kind == "predicate" and not judged.takes_mu:
        raise InputError(f"to search over mu, {judged.name} must take two arguments, P and mu")
    usual = 50_000 if judged.kind == "algorithm" and judged.name != "svm" else 6000
    cases, samples = check_count(usual if cases is None else cases, "cases"), check_count(samples, "samples")
    record = _record(judged, under, options, vary_mu=vary_mu, strict=strict, ties=ties, extremes=extremes, seed=seed)
    searcher, found = _Searcher(judged, record, time_limit), None

    sizes = range(low, high + 1)
    for step, n in enumerate(sizes):
        progress(step, 2 * len(sizes))
        if (found := searcher.enumerate(n, cases)) or record.timed_out:
            break
    # On more items the grid is coarse, so a failure there may have a cousin on fewer items with finer entries.
    for step, n in enumerate(sizes if samples else (), len(sizes)):
        progress(step, 2 * len(sizes))
        if record.timed_out or (found and (found.n <= 3 or n >= found.n)):
            break
        found = searcher.sample(n, samples) or found
    record.witness = found and searcher.simplify(found, low)
    return record


def find_counterexample(holds: str | Function, under: str = "any", **settings: Any) -> Witness | None:
    """The smallest distribution of the class `under` ("btl", "ln", "gln" or "any") that breaks `holds`, or None.

    `holds` is a predicate on a matrix of `Fraction`s; or an algorithm's name or a ranker, which fails if it settles
    on a wrong order. The settings are those of `search_counterexample`. If time runs out before anything is found,
    this raises `TimeoutError`, so None always means that the search was completed.
    """
    record = search_counterexample(holds, under, **settings)
    if record.timed_out and not record.witness:
        raise TimeoutError("the search ran out of time with nothing found: raise time_limit, or lower cases or samples")
    return record.witness


def replay_counterexample(
    path: str | Path,
    holds: str | Function | None = None,
    *,
    input: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Search:
    """Judge a saved counterexample afresh. Code that the file names is never run unless `holds` names it too."""
    document, d = read_saved(path)
    if holds is None and document["subject"] not in ALGORITHMS:
        raise InputError(f"{path} is about {document['subject']}: name that function too, since a file runs no code")
    if d.n > MOST_ITEMS or not d.mu_min or not _MEMBER[document["under"]](d.P):
        raise InputError(
            f"{path}: P must be in the class {document['under']} with at most {MOST_ITEMS} items, and mu positive"
        )
    if holds == document["subject"]:
        input = input or document.get("input")
    strict = document.get("strict", True)
    judged = subject(holds or document["subject"], input=input, options=options, strict=strict)
    asked = {name: document.get(name) is True for name in ("vary_mu", "ties", "extremes")}
    record = _record(judged, document["under"], options, strict=strict, **asked)
    violation, _ = judged.judge(d)
    record.witness = Witness(d, violation, "replayed") if violation else None
    return record
