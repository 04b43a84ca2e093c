"""What a search tries to break: one of our algorithms, a user's ranker, or a predicate."""

from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from rankagg.algorithms.limits import exact_scores
from rankagg.algorithms.registry import as_ranker, name_of
from rankagg.checking.optimality import Optimum, wrong_pairs
from rankagg.counterexamples.witness import Violation, denominator, texts, whole_weights
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions, is_exact, upper
from rankagg.model.graphs import acyclic
from rankagg.model.ties import above, majority
from rankagg.model.types import Bools, Floats, Numbers
from rankagg.rankers.conventions import Convention, read_scores, required, standardised
from rankagg.rankers.loading import Function, describe, label, load

SOLVER_NOISE = 1e-6
"""A strict failure in floats must be by this share of the scores' range: a solver turns a tie into a tiny gap."""
_ROUNDED_ABOVE = 100_000  # a denominator above this is too many games, so the counts are rounded


def _wrong_pair(scores: Numbers, d: Distribution, strict: bool) -> tuple[int, int] | None:
    """A pair that shows the failure. Strictly, no order that the scores allow is optimal; otherwise some is not."""
    if strict and not is_exact(scores):
        scores = standardised(scores)
        order = np.argsort(scores)
        scores[order] = np.cumsum(np.diff(scores[order], prepend=-1) > SOLVER_NOISE)
    if acyclic(majority(d.P)):
        return next(iter(wrong_pairs(scores, d.P, strict=strict)), None)
    from rankagg.consensus.kemeny.solve import kemeny

    optimum, higher = Optimum(d), above(scores)
    if optimum.recovered_by(scores):
        return None
    if strict and d.error(kemeny(d.expected_wins + higher.astype(int)).order) == d.error(optimum.order):
        return None
    wrong = higher.T if strict else ~higher
    return next((i, j) for k, i in enumerate(optimum.order) for j in optimum.order[k + 1 :] if wrong[i, j])


class Subject:
    kind: str
    convention: Convention | None = None
    takes_mu = False
    ignores_labels = False

    def __init__(self, name: str, strict: bool) -> None:
        self.name, self.strict = name, strict

    def suspects(self, P: Floats, mu: Floats) -> Bools:
        """A quick screen of many cases, which may only rule out those that do not fail."""
        return np.ones(len(P), dtype=bool)

    def judge(self, d: Distribution) -> tuple[Violation | None, float]:
        """The failure if there is one, and a number that grows as a failure comes nearer."""
        raise NotImplementedError

    def _verdict(
        self, d: Distribution, scores: Floats, exact: Numbers | None, wins: Floats | None = None
    ) -> tuple[Violation | None, float]:
        level = standardised(scores)
        nearness = float((level - level[:, None])[majority(d.P)].max(initial=-1))
        if (pair := _wrong_pair(scores if exact is None else exact, d, self.strict)) is None:
            return None, nearness
        i, j = pair
        cycle = not acyclic(majority(d.P))
        why = f"item {i} is above item {j} in an optimal order"
        why = why if cycle else f"item {i} beats item {j} with probability {d.P[j, i]}"
        sign = "<" if above(scores if exact is None else exact)[j, i] else "="
        shown = exact if exact is not None and np.allclose(exact.astype(float), scores) else scores
        a, b = (str(x) if isinstance(x, Fraction) else f"{x:.6g}" for x in shown[[i, j]])
        text = f"{why}, but score[{i}] = {a} {sign} {b} = score[{j}]"
        return Violation(text, exact is not None, scores, exact, pair, wins), nearness


class AlgorithmSubject(Subject):
    """One of ours, at the limit of infinitely many comparisons."""

    kind, ignores_labels = "algorithm", True

    def suspects(self, P: Floats, mu: Floats) -> Bools:
        higher = above(as_ranker(self.name)(mu * P.mT))
        return np.asarray((majority(P) & (higher.mT if self.strict else ~higher)).any((-2, -1)))

    def judge(self, d: Distribution) -> tuple[Violation | None, float]:
        # With even counts, the weighted fit is Algorithm 4.
        name = "btl-ml" if self.name == "bradley-terry" and max(whole_weights(d)) == 1 else self.name
        return self._verdict(d, as_ranker(self.name)(d.expected_wins.astype(float)), exact_scores(name, d.P))


class RankerSubject(Subject):
    """A user's ranker, on noise-free counts. It must fail at several sizes, so that a prior is not blamed."""

    kind = "ranker"
    convention: Convention

    def __init__(self, name: str, strict: bool, function: Function, convention: Convention) -> None:
        super().__init__(name, strict)
        self.function, self.convention = function, convention
        self.games = (20, 200, 2000) if convention.has_rows else (10**3, 10**4, 10**6)

    def _scores(self, wins: Floats, seed: int = 0) -> Floats:
        arguments, keywords = self.convention.arguments(wins, seed)
        where = f"on wins = {wins.astype(np.int64).tolist()}"
        try:
            result = self.convention.bind(self.function, len(wins))(*arguments, **keywords)
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.name} raised {describe(error)} {where}") from error
        if not np.isfinite(scores := read_scores(result, len(wins))).all():
            raise InputError(f"{self.name} returned {scores.tolist()} {where}: `rankagg audit` examines such faults")
        return scores

    def _exact(self, d: Distribution, wins: Floats) -> Numbers | None:
        """The scores on `Fraction`s, if the function takes and returns them."""
        if not self.convention.has_rows:
            with suppress(Exception):
                given = fractions(wins) if self.convention.input == "wins" else d.P.copy()
                result = self.convention.bind(self.function, d.n)(given)
                scores = [result[item] for item in range(d.n)]
                if all(isinstance(score, Rational) for score in scores):
                    return fractions(scores)
        return None

    def judge(self, d: Distribution) -> tuple[Violation | None, float]:
        unit, shares = denominator(d.P), d.P_float.T * (d.mu * denominator(d.mu)).astype(float)
        for games in self.games:
            whole = unit <= (10 * games if games == self.games[0] else _ROUNDED_ABOVE)
            wins = np.rint(shares * (unit * -(-games // unit) if whole else games * 50 if games > 20 else 200))
            scores = self._scores(wins)
            violation, nearness = self._verdict(d, scores, None)
            if violation is None:
                return None, nearness
        if any(np.ptp(self._scores(wins, seed) - scores) > 1e-3 * np.ptp(scores) + 1e-9 for seed in (1, 2, 3)):
            raise InputError(f"{self.name} scores the same games differently each time: try `rankagg audit` on it")
        return self._verdict(d, scores, self._exact(d, wins) if whole else None, wins)


class Predicate(Subject):
    kind = "predicate"

    def __init__(self, name: str, function: Function, options: Mapping[str, Any]) -> None:
        super().__init__(name, strict=True)
        self.function, self.options = function, options
        self.takes_mu = len(set(required(function)) - set(options)) == 2

    def call(self, d: Distribution) -> Any:
        return self.function(d.P.copy(), *[d.mu.copy()] * self.takes_mu, **self.options)

    def judge(self, d: Distribution) -> tuple[Violation | None, float]:
        text = "the predicate is false"
        try:
            holds = self.call(d)
        except AssertionError as error:
            holds, text = False, str(error).partition("\n")[0] or "an assertion in the predicate fails"
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.name} raised {describe(error)} on P = {texts(d.P)}") from error
        if not isinstance(holds, bool | np.bool_):
            raise InputError(f"{self.name} must return True or False, but returned {holds!r:.80} on P = {texts(d.P)}")
        # A predicate does not say how near it is to failing. Conjectures tend to break where two items nearly tie.
        nearness = -float(np.diff(np.sort(d.P_float.sum(0))).min())
        return None if holds else Violation(text, exact=True), nearness


def subject(
    target: str | Function, *, input: str | None = None, options: Mapping[str, Any] | None = None, strict: bool = True
) -> Subject:
    """Unless `input` says what the function is, one trial call does: a predicate answers with one value, not n."""
    function, name = load(target), label(target)
    if builtin := name_of(function):
        if options or input:
            raise InputError(f"{builtin} is built in, and takes neither an input nor options")
        return AlgorithmSubject(builtin, strict)
    predicate = Predicate(name, function, options or {})
    if input == "predicate":
        return predicate
    if input is None:
        names = required(function)
        try:
            answer = predicate.call(Distribution(upper("1/3", "1/5", "1/3")))
            if answer is None or np.isscalar(answer):
                return predicate
        except AssertionError:
            if names[:1] != ["wins"]:
                return predicate
        except (Exception, SystemExit):
            # A ranker may refuse `Fraction`s, and a predicate may be at fault: floats tell which.
            with suppress(InputError):
                ranker = RankerSubject(name, strict, function, Convention.of(function, None, options))
                ranker._scores(np.array([[0.0, 10, 12], [5, 0, 10], [3, 5, 0]]))
                return ranker
            if names[:1] != ["wins"] and len(names) == 1 + (names[1:] == ["mu"]):
                return predicate
    return RankerSubject(name, strict, function, Convention.of(function, input, options))
