"""One point of a benchmark: a ranker on a problem. First its curves, then its need for each target.

An adaptive ranker that stops by itself is just run, and its games are counted.
"""

import math
import signal
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankagg.benchmarking.entrants import Entrant, load
from rankagg.benchmarking.problems import Problem
from rankagg.benchmarking.results import mean_and_error
from rankagg.benchmarking.sweeps import Task, stream
from rankagg.benchmarking.trials import AdaptiveTrials, Trials
from rankagg.checking.need import (
    LEAST_FAILURES,
    MAX_M_OF_FUNCTION,
    Crossing,
    OutOfTrials,
    largest_sample,
    shortcut,
    sparse_until,
)
from rankagg.deadline import Deadline
from rankagg.errors import InputError
from rankagg.model.types import Bools, Floats
from rankagg.rankers.duels import Runs
from rankagg.rankers.ranker import Ranker
from rankagg.rankers.serving import seed_globals
from rankagg.rankers.worker import LOAD_SECONDS, Lost, Pool, Raised

TRIALS_PER_FAILURE = 5
"""For each 5 trials at a size of the curve, the search for a need sees about one failure."""
LEAST_TRIALS = LEAST_FAILURES * TRIALS_PER_FAILURE


@dataclass(frozen=True)
class Allowance:
    seed: int
    delta: float
    trials: int
    """At each size of a curve, on one instance."""
    seconds: float
    """For the calls of a user's ranker, on one problem."""
    timeout: float
    """For one call."""


class _Measurement:
    def __init__(self, ranker: Ranker, problem: Problem, allowance: Allowance, timed: bool) -> None:
        self.problem = problem
        self.allowance = allowance
        timeout = allowance.timeout if timed else None
        self.trials: Trials
        if ranker.convention.is_adaptive:
            [target] = problem.targets.values()
            self.trials = AdaptiveTrials(Runs(ranker, target, allowance.delta), problem, allowance.seed, timeout)
        else:
            rank = ranker if timed else shortcut(ranker)
            self.trials = Trials(rank, problem, allowance.seed, timeout, ranker.convention.has_rows)
        self.gives_order = ranker.convention.returns != "winner"
        self.trials.warm_up()
        self.meter = self.trials.meter
        self.deadline = Deadline(allowance.seconds, self._seconds_used)
        count = allowance.trials * min(1, (16 / problem.d.n) ** 2)  # past 16 items, they fall as the cost of one grows
        if not timed and ranker.algorithm and ranker.algorithm.slow:
            count /= 4  # or the solvers would take most of the run
        self.count = max(LEAST_TRIALS, round(count))
        self.never_at = problem.ladder[-1] * 2**12
        """A ranker that still fails at this size is said never to succeed."""
        self.max_m = self.never_at
        most = largest_sample(ranker)
        if most:
            self.max_m = min(self.max_m, problem.design.size_for(problem.d, most))
        self.cut_short = False

    def _seconds_used(self) -> float:
        return self.meter.used if self.meter else 0

    def _share_time(self, whole: Deadline, parts_left: int) -> None:
        if self.meter:
            self.meter.deadline = whole.share(1 / parts_left)

    def curve(self) -> list[dict[str, Any]]:
        ladder = [m for m in self.problem.ladder if m <= self.max_m]
        for_curve = self.deadline.share(0.6)  # the rest of a slow ranker's time is for its needs
        rungs = []
        for done, m in enumerate(ladder):
            self._share_time(for_curve, len(ladder) - done)
            games = self.problem.design.comparisons(self.problem.d, m)
            if self.meter and self.meter.expected(games) >= for_curve.left():
                self.cut_short = True
                break
            parts = list(self.trials.answers(m, 0, self.count, at_least_one=True))
            scores, given = map(np.concatenate, zip(*parts))
            self.cut_short |= len(given) < self.count
            rungs.append(self._rung(m, scores, given))
        return rungs

    def _rung(self, m: int, scores: Floats, given: Bools) -> dict[str, Any]:
        hits = {name: truth.recovered_by(scores) & given for name, truth in self.problem.truths.items()}
        marks = {name: "".join(np.where(hit, "1", "0")) for name, hit in hits.items()}
        return {"m": m, "hits": marks} | self._losses(scores)

    def _losses(self, scores: Floats) -> dict[str, Any]:
        if not self.gives_order:
            return {"kendall": [None, None], "excess_error": [None, None]}
        optimum = self.problem.optimum
        assert optimum
        d = self.problem.d
        before = scores[:, :, None] > scores[:, None, :]
        errors = (before * (d.mu_float * d.P_float)).sum((1, 2))
        reversed_pairs = (optimum.decisive & ~before).sum((1, 2))
        least_error = float(d.error(optimum.order))
        # A right order has no excess, and no order has a negative one, whatever rounding says.
        excess = np.where(reversed_pairs > 0, np.maximum(errors - least_error, 0), 0)
        return {"kendall": mean_and_error(reversed_pairs), "excess_error": mean_and_error(excess)}

    def need(self, target: str, curve: list[dict[str, Any]], targets_left: int) -> dict[str, Any]:
        """The estimate `m` with its interval; or, without one, the `largest` size that was tried."""
        self._share_time(self.deadline, targets_left)
        truth = self.problem.truths[target]
        delta = self.allowance.delta

        def failures(m: int, count: int) -> int:
            _, start = search.tally.get(m, (0, 0))
            failed = 0
            total = 0
            for scores, given in self.trials.answers(m, start, count):
                failed += int((~(truth.recovered_by(scores) & given)).sum())
                total += len(given)
            if total < count:
                raise OutOfTrials(failed, total)
            return failed

        search = Crossing(failures, delta, self.max_m, sparse_until(truth.d, self.problem.design))
        for rung in curve:
            search.tally[rung["m"]] = rung["hits"][target].count("0"), len(rung["hits"][target])
        enough = [m for m, (failed, total) in search.tally.items() if failed <= delta * total]
        ends_well = bool(curve) and "0" not in curve[-1]["hits"][target]
        trials = round(self.count / TRIALS_PER_FAILURE / delta)
        # To try the largest size first is a short cut only where size is free.
        doubtful = not ends_well and not isinstance(self.trials, AdaptiveTrials)
        need = search.need(trials, min(enough, default=self.problem.ladder[-1]), doubtful=doubtful)
        result: dict[str, Any] = {
            "found": need.interval and (need.m, *need.interval),
            "trials": need.trials,
            "timed_out": search.cut_short,
            "largest": max(search.tally, default=0),
        }
        if need.m is None and not search.cut_short:
            answers = [scores[given] for scores, given in self.trials.answers(self.max_m, 0, LEAST_FAILURES)]
            result["pair"] = truth.worst_pair(np.concatenate(answers)) if answers else None
        return result

    def adaptive(self, trials: AdaptiveTrials, target: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """The curve and the need, which also says what the `runs` that it stands for used, and how they did."""
        seconds = min(self.allowance.timeout, self.allowance.seconds)
        if trials.has_budget:
            if self.meter:  # one that plays many games at once can be tried as far as any other ranker
                self.max_m = max(self.max_m, trials.affordable(self.never_at, seconds / 50))
            self._reseed()
            curve = self.curve()
            need = self.need(target, curve, 2)  # the other half of the time is for the runs at that budget
            if need["found"]:
                _, need["runs"] = self._runs(trials, target, need["found"][0], start=need["trials"])
            return curve, need
        budget = trials.affordable(MAX_M_OF_FUNCTION, seconds / 2)
        self._reseed()
        rung, runs = self._runs(trials, target, budget, start=0)
        trials.errors -= runs["overruns"]  # they are misses, and no fault
        mean, error = mean_and_error(trials.runs.comparisons or [0])
        reach = mean if error is None else 1.96 * error  # for 95%; one run shows no spread
        found = [max(1, round(end)) for end in (mean, mean - reach, mean + reach)]
        is_held_back = runs["overruns"] > 0 and budget < MAX_M_OF_FUNCTION
        need = {"found": found, "trials": runs["count"], "timed_out": is_held_back, "largest": budget}
        return [rung | {"m": None}], need | {"runs": runs, "stops": True}

    def _reseed(self) -> None:
        """The runs that found a budget are as many as the machine's speed allows, and must not change what follows."""
        seed_globals(stream(self.allowance.seed, "runs", self.problem.place, self.problem.instance))

    def _runs(self, trials: AdaptiveTrials, target: str, budget: int, start: int) -> tuple[dict[str, Any], ...]:
        self._share_time(self.deadline, 1)
        trials.runs.forget()
        scores, given = map(np.concatenate, zip(*trials.answers(budget, start, self.count, at_least_one=True)))
        self.cut_short |= len(given) < self.count
        rung = self._rung(budget, scores, given)
        runs = {"count": len(given), "right": rung["hits"][target].count("1"), "overruns": trials.runs.overruns}
        return rung, runs | {"comparisons": sum(trials.runs.comparisons) / len(given)}


def measure(entrant: Entrant, problem: Problem, allowance: Allowance) -> dict[str, Any]:
    """A point's result. Only for a worker. Its "cause" is a message in parts, for the parent to word."""
    ranker = load(entrant.source)
    algorithm = ranker.algorithm
    if not entrant.is_built_in:
        seed_globals(stream(allowance.seed, "ranker", problem.place, problem.instance))
    elif algorithm and problem.d.n > algorithm.max_simulated:
        return {"skipped": f"it is simulated on at most {algorithm.max_simulated} items"}
    measurement = _Measurement(ranker, problem, allowance, timed=not entrant.is_built_in)
    trials = measurement.trials
    targets = [target for target in entrant.targets_on(problem) if target in problem.truths]
    if isinstance(trials, AdaptiveTrials):
        [target] = targets
        curve, need = measurement.adaptive(trials, target)
        needs = {target: need}
    else:
        curve = measurement.curve()
        needs = {target: measurement.need(target, curve, len(targets) - k) for k, target in enumerate(targets)}
    return {
        "curve": curve,
        "needs": needs,
        "cut_short": measurement.cut_short,
        "calls": trials.calls,
        "errors": trials.errors,
        "cause": trials.rank.cause or ["it returned NaN"],
    }


@dataclass(frozen=True, eq=False)
class BenchmarkPoint(Task):
    entrant: Entrant
    problem: Problem
    allowance: Allowance

    @property
    def key(self) -> str:
        """An algorithm that is entered under two names is measured once."""
        ranker = self.entrant.source if self.entrant.is_built_in else ("a user's", self.entrant.name)
        return repr((ranker, self.problem.key, self.allowance.seed, self.allowance.delta, self.allowance.trials))

    def result(self) -> dict[str, Any]:
        return measure(self.entrant, self.problem, self.allowance)

    def is_reusable(self, result: dict[str, Any]) -> bool:
        """A user's ranker may depend on anything, such as a database. A death may have been the machine's doing."""
        return self.entrant.is_built_in and "lost" not in result

    def run(self, pool: Pool) -> dict[str, Any]:
        """The result of `measure`, or why it was "lost", as a message in parts."""
        entrant = self.entrant
        allowance = self.allowance
        if entrant.hangs >= 2:  # each further point could cost the same wait
            return {"lost": ["it was not tried, since it hung on other cases"]}
        patience = math.inf
        if not entrant.is_built_in:
            # Even on a slow machine, a point that takes 20 times its seconds has hung, and has silenced the timer.
            patience = 20 * allowance.seconds + allowance.timeout + LOAD_SECONDS
        try:
            return pool.call(self.result, entrant.owner, patience)
        except InputError as error:
            return {"lost": error.parts}
        except (Lost, Raised) as error:
            if isinstance(error, Lost) and error.status in (None, -signal.SIGALRM):
                entrant.hangs += 1
                return {"lost": ["it hung: a call outlasted ", ("timeout", allowance.timeout)]}
            return {"lost": [str(error)]}
