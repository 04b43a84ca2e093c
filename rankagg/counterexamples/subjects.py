"""What a search tries to break: an algorithm, a user's ranker, or a predicate."""

import inspect
import math
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from numbers import Integral, Rational, Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY, fit_is_lower
from rankagg.algorithms.registry import exact_scores, find_algorithm
from rankagg.counterexamples.proofs import Unproved
from rankagg.counterexamples.proofs.facts import ENCODINGS
from rankagg.counterexamples.witness import Violation, denominator, texts
from rankagg.errors import InputError, describe, option
from rankagg.model.decimals import exact_entries
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions, is_exact, upper
from rankagg.model.graphs import acyclic
from rankagg.model.ties import SOLVER_NOISE, above, first_pair, majority
from rankagg.model.types import Bools, Floats, Numbers
from rankagg.rankers.conventions import Convention, required, standardised
from rankagg.rankers.loading import import_path, label, load
from rankagg.rankers.naming import Function
from rankagg.rankers.ranker import Ranker, RankerLike, RankerSpec
from rankagg.targets import NoSuchTop, Target, Truth

if TYPE_CHECKING:
    from rankagg.counterexamples.proofs.purity import Copy

Judgement = tuple[Violation | None, float | None]
"""The failure if there is one, and a number that grows as a failure comes nearer, if the subject has one."""


class Subject:
    kind: str
    name: str
    path: str
    """Where a pasted test finds the function."""
    convention: Convention | None = None
    statement = ""
    """What a predicate's docstring says."""
    takes_mu = False
    ignores_labels = False
    quick = False
    """Whether a whole batch of cases costs about as much as one."""

    def suspects(self, P: Floats, mu: Floats) -> Bools:
        """A quick screen of many cases, which may only rule out those that do not fail."""
        return np.ones(len(P), dtype=bool)

    def judge(self, d: Distribution) -> Judgement:
        """Raises `NoSuchTop` if `d` has no target, and so nothing to get wrong."""
        raise NotImplementedError

    def confirmed(self, d: Distribution, violation: Violation) -> Violation:
        """The `violation` after any check that is too slow for `judge`, and that may show it to be exact."""
        return violation

    def on_symbols(self) -> Callable[[Distribution], bool]:
        """A function that says whether it holds, and is safe to run on symbols. Raises `Unproved` if there is none."""
        raise Unproved(f"{self.name} is not built in, and only built-in algorithms and predicates are proved")


FLOAT_SLACK_NOISE = 1e-9
"""A slack that is a float must be this far below 0, or rounding would refute every tight inequality."""


def is_true(answer: Any) -> bool:
    """What a predicate's answer means. A number is a slack, which must not be below 0."""
    if isinstance(answer, bool | np.bool_):
        return bool(answer)
    return bool(answer >= (-FLOAT_SLACK_NOISE if isinstance(answer, float | np.floating) else 0))


def _refuse_wrapped_fraction(kind: str, flag: int) -> None:
    """NumPy calls this on an overflow. A `Fraction` keeps a NumPy integer as it is, and then wraps at 64 bits."""
    if sys._getframe(1).f_globals.get("__name__") == "fractions":
        raise OverflowError("a Fraction holds a NumPy integer, which has overflowed; wrap such counts in int(...)")


def _copy(function: Function, name: str = "") -> "Copy":
    from rankagg.counterexamples.proofs.purity import Copy  # z3 is loaded only when it is needed

    return Copy(function, name)


def _exact_answer(function: Function, *arguments: Any) -> Any:
    """What `function` returns, if it is certain that nothing was rounded on the way, and otherwise None."""
    try:
        return _copy(function).exact_answer(*arguments)
    except Unproved:
        return None


def exact_decimals(function: Function, /, **options: Any) -> Callable[..., Any]:
    """A predicate as a search calls it: a typed decimal, such as 0.7, means that decimal.

    - `function`: it takes P, or P and μ.
    - `options`: further keyword arguments for it.

    >>> P = upper("7/10")
    >>> (lambda P: P[0, 1] == 0.7)(P), exact_decimals(lambda P: P[0, 1] == 0.7)(P)
    (False, True)
    """
    original = partial(function, **options)
    copy = None
    with suppress(Unproved):  # then only the entries read decimals
        copy = _copy(original)

    def call(*matrices: Numbers) -> Any:
        try:
            if copy:
                return copy.call(*map(exact_entries, matrices))
        except AssertionError:
            raise
        except Exception:
            pass  # The copy lacks what only an error's message uses, and its fractions do not fit wherever floats do.
        return original(*map(exact_entries, matrices))

    return call


class Predicate(Subject):
    """A conjecture, or its premise."""

    kind = "predicate"

    def __init__(self, holds: RankerLike, function: Function, options: Mapping[str, Any]) -> None:
        self.name = label(holds)
        self.path = holds if isinstance(holds, str) else import_path(function)
        self.function = function
        self.options = options
        self.takes_mu = len(set(required(function)) - set(options)) == 2
        if inspect.isfunction(function):
            self.statement = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        self._call = exact_decimals(function, **options)
        self._answers: set[Literal["boolean", "count", "zero", "slack"]] = set()
        """The kinds that it has given."""

    def _arguments(self, d: Distribution) -> list[Numbers]:
        return [d.P.copy(), d.mu.copy()] if self.takes_mu else [d.P.copy()]

    def call(self, d: Distribution) -> Any:
        with np.errstate(over="call", call=_refuse_wrapped_fraction):
            return self._call(*self._arguments(d))

    @cached_property
    def _followed(self) -> "Copy":
        return _copy(partial(self.function, **self.options), self.name)

    def on_symbols(self) -> Callable[[Distribution], bool]:
        copy = self._followed.call

        def holds(d: Distribution) -> bool:
            try:
                answer = copy(*self._arguments(d))
            except AssertionError:
                return False
            if isinstance(answer, str):  # a condition's test may return its reason
                return False
            return is_true(answer) and bool(answer >= 0)  # a proof allows a float no noise

        return holds

    def judge(self, d: Distribution) -> Judgement:
        if sys.flags.optimize:
            raise InputError(f"Python's -O or PYTHONOPTIMIZE removes any assert from {self.name}: run without it")
        try:
            answer = self.call(d)
        except AssertionError as error:
            text = str(error).partition("\n")[0] or "an assertion in the predicate fails"
            return Violation(text, exact=False), None
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.name} raised {describe(error)} on P = {texts(d.P)}") from error
        if not isinstance(answer, Real | np.bool_) or answer != answer:  # only NaN differs from itself
            raise InputError(
                f"{self.name} must return True or False, or a number as a slack, "
                f"but returned {answer!r:.80} on P = {texts(d.P)}"
            )
        if isinstance(answer, bool | np.bool_):
            self._answers.add("boolean")
            return (None if answer else Violation("the predicate is false", exact=False)), None
        slack: Any = answer
        if isinstance(answer, Integral) and slack >= 0:
            self._answers.add("count")
        else:
            self._answers.add("slack" if slack else "zero")
        violation = None if is_true(answer) else Violation(f"the slack is {answer}, which is below 0", exact=False)
        return violation, -float(min(max(slack, -1e300), 1e300))  # an exact slack may be too large for a float

    def refuse_false_slack(self) -> None:
        """As a slack, 0 holds, and so does any count. So 0 for False, or a count of failures, would even be proved."""
        if "slack" in self._answers:
            return
        if {"boolean", "zero"} <= self._answers:
            raise InputError(
                f"{self.name} has returned booleans, and no number but 0, which as a slack would hold: "
                "return False if that is a failure, and True if it is not"
            )
        if "count" in self._answers and "zero" not in self._answers:
            raise InputError(
                f"{self.name} has returned integers and never a negative one, and a count k is not a slack: "
                "return False if that is a failure, as `k == 0` or `bool(k)` does, or Fraction(k) for a slack"
            )

    def confirmed(self, d: Distribution, violation: Violation) -> Violation:
        """Call it again, to see that it fails again, and whether that is certain to be exact."""
        if self.judge(d)[0] is None:
            raise InputError(f"{self.name} gave two answers for one matrix, so no witness would hold")
        answer = _exact_answer(partial(self.function, **self.options), *map(exact_entries, self._arguments(d)))
        return replace(violation, exact=answer is not None and not is_true(answer))


CLEAR_ORDER = np.array([[0.0, 10, 12], [5, 0, 10], [3, 5, 0]])
"""Wins for a trial call."""


def _without_noise(scores: Floats) -> Floats:
    """Whole numbers in the same order, and equal for scores that are within `SOLVER_NOISE`."""
    levels = standardised(scores)
    order = np.argsort(levels)
    starts_a_level = np.diff(levels[order], prepend=-1) > SOLVER_NOISE
    levels[order] = np.cumsum(starts_a_level)
    return levels


class _Scoring(Subject):
    """It fails if some order that its scores allow misses the target or, when `strict`, if all do."""

    def __init__(self, ranker: Ranker, target: Target, strict: bool) -> None:
        self.ranker = ranker
        self.name = ranker.name
        self.path = ranker.path
        self.target = target
        self.strict = strict

    def _fails(self, truth: Truth, scores: Numbers) -> bool:
        return truth.ruled_out_by(scores) if self.strict else not truth.recovered_by(scores)

    def _verdict(self, truth: Truth, scores: Floats, exact: Numbers | None, wins: Floats | None = None) -> Judgement:
        d = truth.d
        level = standardised(scores)
        leads = level - level[:, None]  # `[i, j]`: how far j scores above i
        nearness = float(leads[truth.decisive].max(initial=-1))
        judged = scores if exact is None else exact
        if self.strict and not is_exact(judged):
            judged = _without_noise(judged)
        if not self._fails(truth, judged):
            return None, nearness

        # Ties can rule the target out together, with no one pair reversed.
        wrong = truth.wrong_pairs(judged, strict=self.strict) or truth.wrong_pairs(judged)
        i, j = wrong[0]
        beats = truth.acyclic and bool(majority(d.P)[i, j])
        why = f"beats item {j} with probability {d.P[j, i]}" if beats else f"is above item {j} in an optimal order"
        tied = not above(judged)[j, i]
        if exact is not None and (above(scores) != above(exact)).any():
            scores = exact.astype(float)  # rounding has broken a tie, as between two Kemeny orders
        # Exact scores may only share the order of the algorithm's own, as the odds of least squares do.
        shown = exact if exact is not None and np.allclose(exact.astype(float), scores) else scores
        a, b = (str(x) if isinstance(x, Fraction) else f"{x:.6g}" for x in shown[[i, j]])
        text = f"item {i} {why}, but score[{i}] = {a} {'=' if tied else '<'} {b} = score[{j}]"
        return Violation(text, exact is not None, scores, exact, (i, j), wins, tied=tied, beats=beats), nearness


class AlgorithmSubject(_Scoring):
    """An algorithm with an exact limit, at infinitely many comparisons."""

    kind = "algorithm"

    def __init__(self, ranker: Ranker, target: Target, strict: bool) -> None:
        super().__init__(ranker, target, strict)
        assert ranker.algorithm
        self.algorithm = ranker.algorithm
        # A user's record may hold one of our functions, and yet a limit of its own.
        self.ignores_labels = self.algorithm in ENCODINGS  # a property of the suite checks that
        self.quick = self.algorithm.batched and not self.algorithm.slow

    def suspects(self, P: Floats, mu: Floats) -> Bools:
        """Whatever the target, scores that keep every majority reach it. But a cycle may leave no top to reach."""
        higher = above(self.ranker(mu * P.mT))
        wrong = higher.mT if self.strict else ~higher
        beats = majority(P)
        may_lack_top = self.target.top is not None and ~acyclic(beats)
        return np.asarray((beats & wrong).any((-2, -1)) | may_lack_top)

    def judge(self, d: Distribution) -> Judgement:
        truth = self.target.on(d)
        scores = self.ranker(d.expected_wins.astype(float))
        violation, nearness = self._verdict(truth, scores, None)
        is_clear = violation is None and nearness is not None and nearness < -SOLVER_NOISE
        if is_clear and np.ptp(scores) > SOLVER_NOISE and self.algorithm in ENCODINGS:
            return None, nearness  # exact scores would agree, and take far longer
        limit = exact_scores(self.algorithm, d)
        if limit is not None and self.algorithm not in ENCODINGS:
            self._refuse_other_order(d, scores, limit)
        return self._verdict(truth, scores, limit if limit is None or is_exact(limit) else None)

    def _refuse_other_order(self, d: Distribution, scores: Floats, limit: Numbers) -> None:
        """A verdict from a user's `limit` says nothing of the function, unless the two agree."""
        if pair := first_pair(above(_without_noise(scores)) & above(limit).T):
            raise InputError(
                f"the function of {self.name} puts item {pair[0]} above item {pair[1]}, but its limit does the "
                f"reverse, on P = {texts(d.P)}"
            )

    def confirmed(self, d: Distribution, violation: Violation) -> Violation:
        if self.algorithm not in ENCODINGS:
            limit = _exact_answer(
                self.algorithm.part("limit"), Distribution.unchecked(*map(exact_entries, [d.P, d.mu]))
            )
            return replace(violation, exact=violation.exact and limit is not None)
        # One reversed majority shows that the whole order or the winner is wrong. A larger top may take more.
        is_fit = self.algorithm is BRADLEY_TERRY and not violation.exact
        if is_fit and violation.pair and self.target.top in (None, 1):
            i, j = violation.pair
            is_decisive = violation.beats if self.target.top is None else majority(d.P)[i].sum() == d.n - 1
            return replace(violation, exact=bool(is_decisive and fit_is_lower(d, i, j)))
        return violation

    def on_symbols(self) -> Callable[[Distribution], bool]:
        """Our own limits and targets need no copy: they take whatever acts like a `Fraction`, or else raise."""
        if self.algorithm not in ENCODINGS:
            return super().on_symbols()

        def holds(d: Distribution) -> bool:
            try:
                truth = self.target.on(d)
            except NoSuchTop:
                return True
            limit = exact_scores(self.algorithm, d)
            if limit is None:
                raise Unproved(f"{self.name} has no exact limit on some of these distributions")
            return not self._fails(truth, limit)

        return holds


class RankerSubject(_Scoring):
    """A user's ranker, on noise-free counts."""

    kind = "ranker"
    convention: Convention

    def __init__(self, ranker: Ranker, target: Target, strict: bool) -> None:
        super().__init__(ranker, target, strict)
        self.convention = ranker.convention
        self.games = (20, 200, 2000) if self.convention.has_rows else (10**3, 10**4, 10**6)
        """It must fail with about each of these numbers of games a pair, so that a prior is not blamed."""

    def scores(self, wins: Floats, seed: int = 0) -> Floats:
        where = f"on wins = {wins.astype(np.int64).tolist()}"
        try:
            scores = self.ranker.one(wins, seed)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.name} raised {describe(error)} {where}") from error
        if not np.isfinite(scores).all():
            raise InputError(f"{self.name} returned {scores.tolist()} {where}: `rankagg audit` examines such faults")
        return scores

    def ties_everything(self) -> bool:
        with suppress(InputError):  # it may be meant for more items
            return not np.ptp(self.scores(CLEAR_ORDER * self.games[0]))
        return False

    def _exact(self, d: Distribution, wins: Floats) -> Numbers | None:
        """The scores on `Fraction`s, if the function takes and returns them, and is certain not to round."""
        if self.convention.has_rows or self.convention.method or self.convention.returns != "scores":
            return None
        given = exact_entries(wins.astype(np.int64) if self.convention.input == "wins" else d.P)
        with suppress(Exception):
            result = _exact_answer(self.convention.bind(self.ranker.function, d.n), given)
            scores = [result[item] for item in range(d.n)]
            if all(isinstance(score, Rational) for score in scores):
                return fractions(scores)
        return None

    def _counts(self, d: Distribution, games: int) -> tuple[Floats, bool]:
        """Noise-free counts with at least this many games for each unit of μ, and whether they realise P exactly."""
        period = denominator(d.P)
        first_look = games == self.games[0]  # most cases end there, so it gets at most about ten times the games
        exact = period <= (10 * games if first_look else 100_000)
        if exact:
            games = period * math.ceil(games / period)  # the next multiple
        else:
            games *= 10 if first_look else 50  # which keeps the rounded counts near P
        weights = (d.mu * denominator(d.mu)).astype(float)
        return np.rint(d.P_float.T * weights * games), exact

    def judge(self, d: Distribution) -> Judgement:
        truth = self.target.on(d)
        for games in self.games:
            wins, realises_P = self._counts(d, games)
            scores = self.scores(wins)
            violation, nearness = self._verdict(truth, scores, None)
            if violation is None:
                return None, nearness
        for seed in (1, 2, 3):  # the same games in another order must give nearly the same scores
            if np.ptp(self.scores(wins, seed) - scores) > 1e-3 * np.ptp(scores) + 1e-9:
                raise InputError(f"{self.name} scores the same games differently each time: try `rankagg audit` on it")
        return self._verdict(truth, scores, self._exact(d, wins) if realises_P else None, wins)


def _is_predicate(predicate: Predicate) -> bool:
    """One trial call tells: a predicate answers with one value, not n."""
    names = required(predicate.function)
    takes_wins = names[:1] == ["wins"]
    try:
        answer = predicate.call(Distribution(upper("1/3", "1/5", "1/3")))
    except AssertionError:
        return not takes_wins
    except (Exception, SystemExit):
        # A ranker may refuse `Fraction`s, and a predicate may be at fault: floats tell which.
        with suppress(InputError):
            ranker = Ranker(predicate.function, options=predicate.options, returns="scores")
            RankerSubject(ranker, Target(), strict=True).scores(CLEAR_ORDER)
            return False
        return not takes_wins and (len(names) == 1 or names[1:] == ["mu"])
    values = answer.ravel() if isinstance(answer, np.ndarray) else answer if isinstance(answer, list | tuple) else []
    if len(values) and all(isinstance(value, bool | np.bool_) for value in values):
        raise InputError(f"{predicate.name} returned several booleans, which are no scores: is np.all(...) missing?")
    return answer is None or bool(np.isscalar(answer))


def subject(spec: RankerSpec, target: Target, strict: bool) -> Subject:
    """What the user's function is. The input of `spec` may also be "predicate"."""
    holds = spec.target
    loaded = load(holds)
    if callable(loaded) and not isinstance(loaded, Ranker) and not find_algorithm(loaded):
        predicate = Predicate(holds, loaded, spec.options or {})
        if spec.input == "predicate" or (spec.input is None and spec.returns is None and _is_predicate(predicate)):
            if target.top is not None:
                raise InputError(f"{option('top')} is for rankers, but {predicate.name} is a predicate")
            return predicate
    elif find_algorithm(loaded) and any(spec.settings.values()):
        raise InputError(f"{label(holds)} is built in, or has a record, and takes neither an input nor options")
    ranker = spec.load()
    ranker.convention.require_scores_of_games(ranker.name)
    if ranker.algorithm and ranker.algorithm.limit:
        return AlgorithmSubject(ranker, target, strict)
    judged = RankerSubject(ranker, target, strict)
    if strict and judged.ties_everything():
        raise InputError(
            f"{ranker.name} ties all the items of a clear order, so a search for a reversed pair would test nothing: "
            "`rankagg audit` examines such faults"
        )
    return judged
