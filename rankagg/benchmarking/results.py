"""What a benchmark found, as flat rows, and which of two rankers did better on the samples that both ranked.

A row speaks for a family: where that has several instances, their spread is part of every interval and test.
"""

import itertools
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from rankagg.benchmarking.problems import Problem, is_even
from rankagg.checking.evidence import at_least, proportion_interval
from rankagg.errors import worded
from rankagg.json_values import as_plain
from rankagg.model.designs import ADAPTIVE
from rankagg.model.types import Bools

FALSE_DISCOVERY_RATE = 0.05
"""Of the differences that a benchmark calls real, at most this share are expected to be false."""


Hits: TypeAlias = Mapping[int, Bools]
"""Whether a ranker got each of an instance's samples right, by sample size."""


def _disagreements(first: Hits, second: Hits) -> tuple[int, int, int]:
    """The samples that count, and those of them that only the first, or only the second, got right."""
    samples = 0
    only_first = 0
    only_second = 0
    for m in first.keys() & second.keys():
        shared = min(len(first[m]), len(second[m]))
        ours = first[m][:shared]
        theirs = second[m][:shared]
        # A size at which both miss most of the samples is far below either's need, and says nothing about it.
        if np.count_nonzero(~ours & ~theirs) <= shared / 2:
            samples += shared
            only_first += int(np.count_nonzero(ours & ~theirs))
            only_second += int(np.count_nonzero(theirs & ~ours))
    return samples, only_first, only_second


def mean_and_error(values: ArrayLike) -> tuple[float, float | None]:
    """The mean, and its standard error if there are two values or more."""
    numbers = np.asarray(values, float)
    error = float(numbers.std(ddof=1) / math.sqrt(len(numbers))) if len(numbers) > 1 else None
    return float(numbers.mean()), error


def _mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """Student's, at 95%."""
    mean, error = mean_and_error(values)
    assert error is not None
    reach = float(stdtrit(len(values) - 1, 0.975)) * error
    return mean - reach, mean + reach


def paired(first: Sequence[Hits], second: Sequence[Hits]) -> dict[str, Any]:
    """The larger p-value of McNemar's exact test over all samples, and Student's over the instances' leads.

    If two rankers are equally good at each size, a sample that just one gets right is equally likely to be either's.
    Choosing the sizes by the samples that both miss leaves that true.
    """
    counts = list(map(_disagreements, first, second))
    samples, only_first, only_second = map(sum, zip(*counts))
    one_side = float(at_least(max(only_first, only_second), only_first + only_second, 0.5))
    lead, error = mean_and_error([(ours - theirs) / max(total, 1) for total, ours, theirs in counts])
    if error:
        towards_leader = lead if only_first > only_second else -lead
        one_side = max(one_side, float(stdtr(len(counts) - 1, -towards_leader / error)))
    return {"samples": samples, "only_first": only_first, "only_second": only_second, "p_value": min(1.0, 2 * one_side)}


def discoveries(p_values: Sequence[float]) -> Bools:
    """The tests that Benjamini and Yekutieli's method rejects, however they depend on each other."""
    from scipy.stats import false_discovery_control

    return np.atleast_1d(false_discovery_control(p_values, method="by")) <= FALSE_DISCOVERY_RATE


Row: TypeAlias = dict[str, Any]
Result: TypeAlias = Mapping[str, Any]
"""What `measure` gave for one ranker on one instance."""


class MeasuredCase(NamedTuple):
    """A family's instances of one size, under one design and for one target, with each ranker's result on each."""

    problems: Sequence[Problem]
    target: str
    results: Mapping[str, Sequence[Result]]

    @property
    def place(self) -> Row:
        return self.problems[0].place | {"target": self.target}

    @property
    def undefined(self) -> str | None:
        """Why the target has no right answer, on some instance."""
        return next(
            (problem.undefined[self.target] for problem in self.problems if self.target in problem.undefined), None
        )

    @property
    def answered(self) -> Mapping[str, Sequence[Result]]:
        """The rankers that have a curve on every instance."""
        return {
            name: results
            for name, results in self.results.items()
            if not self.undefined and all(each.get("errors", 0) < each.get("calls", 0) for each in results)
        }


def case_of(row: Row) -> tuple[str, int, str, str]:
    """A case is what rankers are compared on."""
    return row["family"], row["n"], row["design"], row["target"]


def key_of(row: Row) -> tuple[Any, ...]:
    return row["ranker"], *case_of(row)


@dataclass(frozen=True)
class Benchmark:
    """What `benchmark` found. docs/benchmark.md describes each column.

    - `settings`, `versions`: the run's options, and the versions of the libraries that gave its numbers.
    - `rankers`: a summary of each.
    - `rows`: the need of each ranker, for each family, size, design and target.
    - `curves`: its share of right answers and its errors, at each sample size.
    - `differences`: the paired test of each two rankers.
    - `instances`: each P and μ.
    - `resumed`: how many points, each a ranker on an instance, an earlier run had measured.
    """

    settings: Row
    versions: dict[str, str] = field(repr=False)
    rankers: list[Row] = field(repr=False)
    rows: list[Row] = field(repr=False)
    curves: list[Row] = field(repr=False)
    differences: list[Row] = field(repr=False)
    instances: list[Row] = field(repr=False)
    resumed: int = field(default=0, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """JSON values, as the command prints them."""
        parts = {name: value for name, value in vars(self).items() if name not in ("settings", "resumed")}
        return dict(as_plain(self.settings | parts))


def _loser(difference: Row) -> str:
    return str(difference["second" if difference["better"] == difference["first"] else "first"])


def columns(rows: Sequence[Row]) -> dict[tuple[str, int, str, str], list[Row]]:
    """The rows that stand side by side, by case. An adaptive ranker's join those of the family's first design."""
    hosts: dict[tuple[str, int], str] = {}
    found = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["design"] == ADAPTIVE.name):
        family, n, design, target = case_of(row)
        host = hosts.setdefault((family, n), design)
        found[family, n, host if design == ADAPTIVE.name else design, target].append(row)
    return found


def clearly_worse(result: Benchmark) -> set[tuple[Any, ...]]:
    """Each ranker and case in which another is better: by the paired test, or with a whole interval under its own."""
    found = {(_loser(row), *case_of(row)) for row in result.differences if row["real"]}
    for rows in columns(result.rows).values():
        reached = [row for row in rows if row["need"] is not None]
        for row in reached:
            if any(row["interval"][0] > other["interval"][1] for other in reached):
                found.add(key_of(row))
    return found


def unbeaten(result: Benchmark) -> set[tuple[Any, ...]]:
    """Each ranker and case that is marked best: the least needs of a column, up to the first that is clearly worse."""
    worse = clearly_worse(result)
    found: set[tuple[Any, ...]] = set()
    for rows in columns(result.rows).values():
        reached = sorted((row for row in rows if row["need"] is not None), key=lambda row: row["need"])
        found.update(itertools.takewhile(lambda key: key not in worse, map(key_of, reached)))
    return found


def head_to_head(result: Benchmark) -> dict[tuple[str, str], int]:
    """For each two rankers that were compared, the number of cases in which the first is really better."""
    met = [(row["first"], row["second"]) for row in result.differences]
    wins = Counter((row["better"], _loser(row)) for row in result.differences if row["real"])
    return {pair: wins[pair] for first, second in met for pair in [(first, second), (second, first)]}


def _no_need(problem: Problem, search: Result) -> tuple[str, str]:
    """The status and the reason, where a search ended with no estimate."""
    largest = problem.design.comparisons(problem.d, search["largest"])
    if search["timed_out"]:
        return "too slow", f"time ran out after {search['trials']:,} samples of up to {largest:,} comparisons"
    reason = f"it still misses too often with {largest:,} comparisons"
    if search["pair"]:
        better, worse = (problem.items[k] if problem.items else f"item {k}" for k in search["pair"])
        reason += f", and puts {worse} above {better}"
    return "never", reason


def _typical(found: Sequence[Sequence[int]]) -> Sequence[float]:
    """From each instance's need and its interval's ends, the family's: their geometric mean."""
    if len(found) == 1:
        return found[0]
    logs = [math.log(need) for need, _, _ in found]
    return [math.exp(value) for value in (statistics.fmean(logs), *_mean_interval(logs))]


def _by_search(problems: Sequence[Problem], searches: Sequence[Result]) -> Row:
    """One instance with no need leaves the family with none."""
    lacking = [_no_need(problem, search) for problem, search in zip(problems, searches) if not search["found"]]
    if lacking:
        status, reason = min(lacking, key=lambda each: each[0] != "never")
        count = sum(each == status for each, _ in lacking)
        where = f"on {count} of {len(problems)} instances, " if len(problems) > 1 else ""
        return {"status": status, "reason": where + reason}
    problem = problems[0]
    sizes = [search["found"] for search in searches]
    need, *interval = map(round, _typical([[problem.design.comparisons(problem.d, m) for m in own] for own in sizes]))
    return {"status": "ok", "need": need, "interval": interval, "m": round(_typical(sizes)[0])}


def _by_runs(searches: Sequence[Result], delta: float) -> Row:
    """What an adaptive ranker used, and how often it was right. If it stops by itself, that decides its status."""
    runs = [search["runs"] for search in searches]
    count, right, overruns = (sum(each[key] for each in runs) for key in ("count", "right", "overruns"))
    used = round(statistics.geometric_mean(max(each["comparisons"], 1) for each in runs))
    row = {"comparisons": used, "rate": right / count}
    if "stops" not in searches[0] or proportion_interval(right, count)[1] >= 1 - delta:
        return row
    reason = f"it was right in {right:,} of {count:,} runs"
    if overruns:
        budget = max(search["largest"] for search in searches if search["runs"]["overruns"])
        reason += f", and {overruns:,} had not stopped at a budget of up to {budget:,} comparisons"
    may_arrive = any(search["timed_out"] for search in searches)
    may_arrive &= proportion_interval(right + overruns, count)[1] >= 1 - delta
    status = "too slow" if may_arrive else "never"
    return row | {"status": status, "reason": reason, "need": None, "interval": None, "m": None}


def _need(measured: MeasuredCase, results: Sequence[Result], delta: float) -> Row:
    if measured.undefined:
        return {"status": "skipped", "reason": measured.undefined}
    for result in results:
        if "skipped" in result:
            return {"status": "skipped", "reason": result["skipped"]}
        if "lost" in result:
            return {"status": "failed", "reason": worded(result["lost"])}
    searches = [result["needs"][measured.target] for result in results]
    row = _by_search(measured.problems, searches)
    if all("runs" in search for search in searches):
        row |= _by_runs(searches, delta)
    row["trials"] = sum(search["trials"] for search in searches)
    row["cut_short"] = any(result["cut_short"] or search["timed_out"] for result, search in zip(results, searches))
    row["errors"] = sum(result["errors"] for result in results)
    if row["errors"]:
        calls = sum(result["calls"] for result in results)
        if row["status"] != "ok" and 2 * row["errors"] > calls:
            row |= {"status": "failed", "reason": None, "comparisons": None, "rate": None}
        cause = next(result["cause"] for result in results if result["errors"])
        unanswered = f"no answer to {row['errors']:,} of {calls:,} samples: {worded(cause)}"
        row["reason"] = "; ".join(filter(None, [row.get("reason"), unanswered]))
    return row


def need_rows(measured: MeasuredCase, delta: float) -> Iterator[Row]:
    first = measured.problems[0]
    even = is_even(first.design, first.d)
    bounds = [
        problem.design.comparisons(problem.d, problem.bounds.get(measured.target, 0)) for problem in measured.problems
    ]
    bound = round(statistics.geometric_mean(bounds)) if even and all(bounds) else None
    blank = {"need": None, "interval": None, "information_bound": bound, "even_sampling": even, "m": None}
    blank |= {"status": None, "reason": None, "trials": 0, "errors": 0, "cut_short": False}
    blank |= {"instances": len(measured.problems), "comparisons": None, "rate": None}
    for name, results in measured.results.items():
        yield {"ranker": name} | measured.place | blank | _need(measured, results, delta)


def _pooled(rungs: Sequence[Result], target: str) -> Row:
    """One size of a curve, over the instances."""
    hits = [rung["hits"][target] for rung in rungs]
    rates = [each.count("1") / len(each) for each in hits]
    rate = statistics.fmean(rates)
    trials = sum(map(len, hits))
    low, high = proportion_interval(round(rate * trials), trials)
    if len(rungs) > 1:
        least, most = _mean_interval(rates)
        low, high = max(0, min(low, least)), min(1, max(high, most))
    row: Row = {"trials": trials, "rate": rate, "low": low, "high": high}
    for loss in ("kendall", "excess_error"):
        means = [rung[loss][0] for rung in rungs]
        row[loss], row[f"{loss}_se"] = mean_and_error(means) if len(rungs) > 1 and None not in means else rungs[0][loss]
    return row


def curve_rows(measured: MeasuredCase) -> Iterator[Row]:
    """A ranker that stops by itself has one point, at the comparisons that it used."""
    first = measured.problems[0]
    for name, results in measured.answered.items():
        for rungs in zip(*(result["curve"] for result in results)):
            m = rungs[0]["m"] or round(_typical([each["needs"][measured.target]["found"] for each in results])[0])
            size = {"m": m, "comparisons": first.design.comparisons(first.d, m)}
            yield {"ranker": name} | measured.place | size | _pooled(rungs, measured.target)


def _hits(result: Result, target: str) -> Hits:
    return {rung["m"]: np.frombuffer(rung["hits"][target].encode(), "S1") == b"1" for rung in result["curve"]}


def difference_rows(cases: Sequence[MeasuredCase], needs: Sequence[Row]) -> list[Row]:
    """A row for each two rankers in each case. Adaptive ones share no samples, and so have none."""
    rows: list[Row] = []
    for measured in cases:
        if measured.problems[0].design != ADAPTIVE:
            hits = {name: [_hits(each, measured.target) for each in own] for name, own in measured.answered.items()}
            for first, second in itertools.combinations(hits, 2):
                rows.append({"first": first, "second": second} | measured.place | paired(hits[first], hits[second]))
    need_of = {key_of(row): row["need"] or math.inf for row in needs}
    for row, significant in zip(rows, discoveries([row["p_value"] for row in rows])):
        leader = row["first"]
        other = row["second"]
        if row["only_first"] < row["only_second"]:
            leader, other = other, leader
        # Curves can cross, or both fall short. To lead on the way is not to need less.
        row["real"] = bool(significant) and need_of[leader, *case_of(row)] < need_of[other, *case_of(row)]
        row["better"] = leader if row["real"] else None
    return rows


def shared_cases(rows: Sequence[Row]) -> list[list[Row]]:
    """The cases with a bound in which every ranker has a need, but for the adaptive ones and those that have none."""
    cases = defaultdict(list)
    for row in rows:
        if row["need"] is not None and row["information_bound"] and row["design"] != ADAPTIVE.name:
            cases[case_of(row)].append(row)
    rankers = {row["ranker"] for own in cases.values() for row in own}
    return [own for own in cases.values() if len(own) == len(rankers)]


def summary(name: str, is_reference: bool, rows: Sequence[Row], differences: Sequence[Row]) -> Row:
    """One ranker over all the cases, each a family, size, design and target."""
    own = [row for row in rows if row["ranker"] == name and row["status"] != "skipped"]
    shared = [row for case in shared_cases(rows) for row in case if row["ranker"] == name]
    ratios = [row["need"] / row["information_bound"] for row in shared]
    real = [row for row in differences if row["real"] and name in (row["first"], row["second"])]
    better = sum(row["better"] == name for row in real)
    return {
        "ranker": name,
        "reference": is_reference,
        "cells": len(own),
        "reached": sum(row["need"] is not None for row in own),
        "over_bound": statistics.median(ratios) if ratios else None,
        "better": better,
        "worse": len(real) - better,
    }
