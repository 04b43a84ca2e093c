"""A conjecture or a premise: a function that answers True or False, or with a slack."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from rankagg.counterexamples.floats import FloatWatch
from rankagg.counterexamples.judging import Judgement, Subject
from rankagg.counterexamples.witness import Violation, texts
from rankagg.errors import InputError, describe
from rankagg.model.distribution import Distribution
from rankagg.model.types import Numbers
from rankagg.rankers.conventions import required
from rankagg.rankers.loading import import_path, label
from rankagg.rankers.naming import Function
from rankagg.rankers.ranker import RankerLike

FLOAT_SLACK_NOISE = 1e-9
"""A slack that is a float must be this far below 0, or rounding would refute every tight inequality."""
LARGEST_SLACK = 1e300
"""An exact slack may be too large for a float."""


def is_true(answer: Any) -> bool:
    """What a predicate's answer means. A number is a slack, which must not be below 0."""
    if isinstance(answer, bool | np.bool_):
        return bool(answer)
    return bool(answer >= (-FLOAT_SLACK_NOISE if isinstance(answer, float | np.floating) else 0))


def _refuse_wrapped_fraction(kind: str, flag: int) -> None:
    """NumPy calls this on an overflow. A `Fraction` keeps a NumPy integer as it is, and then wraps at 64 bits."""
    if sys._getframe(1).f_globals.get("__name__") == "fractions":
        raise OverflowError("a Fraction holds a NumPy integer, which has overflowed; wrap such counts in int(...)")


class Predicate(Subject):
    """A conjecture, or its premise."""

    kind = "predicate"

    def __init__(self, holds: RankerLike, function: Function, options: Mapping[str, Any]) -> None:
        self.name = label(holds)
        self.path = holds if isinstance(holds, str) else import_path(function)
        self.function = function
        self.options = options
        self.takes_mu = len(set(required(function)) - set(options)) == 2
        self._answers: set[str] = set()
        """The kinds that it has given: "boolean", "0", "1" and "number"."""

    def _arguments(self, d: Distribution) -> list[Numbers]:
        return [d.P.copy(), d.mu.copy()] if self.takes_mu else [d.P.copy()]

    def call(self, d: Distribution) -> Any:
        with np.errstate(over="call", call=_refuse_wrapped_fraction):
            return self.function(*self._arguments(d), **self.options)

    def on_symbols(self) -> Callable[[Distribution], bool]:
        from rankagg.proofs.purity import followable  # z3 is loaded only when it is needed

        copy = followable(partial(self.function, **self.options), self.name)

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
        if isinstance(answer, bool | np.bool_):
            self._answers.add("boolean")
            return (None if answer else Violation("the predicate is false", exact=False)), None
        if not isinstance(answer, Real) or answer != answer:  # only NaN differs from itself
            raise InputError(
                f"{self.name} must return True or False, or a number as a slack, "
                f"but returned {answer!r:.80} on P = {texts(d.P)}"
            )
        self._answers.add(str(answer) if isinstance(answer, Integral) and answer in (0, 1) else "number")
        violation = None if is_true(answer) else Violation(f"the slack is {answer}, which is below 0", exact=False)
        slack: Any = answer
        return violation, -float(min(max(slack, -LARGEST_SLACK), LARGEST_SLACK))

    def refuse_zero_as_false(self) -> None:
        """As a slack 0 holds, so a function that means False by it would seem true, and might even be proved."""
        looks_boolean = len(self._answers) > 1 and "number" not in self._answers
        if looks_boolean and "0" in self._answers:
            raise InputError(
                f"{self.name} returned 0 where it otherwise gave only 1 or a boolean: "
                "return False if that is a failure, or Fraction(0) if it is a slack that just holds"
            )

    def confirmed(self, d: Distribution, violation: Violation) -> Violation:
        """Call it again, to see that it fails again and whether a float takes part."""
        with FloatWatch() as watch:
            try:
                answer = self.call(d)
            except AssertionError:
                answer = False
            except (Exception, SystemExit):
                answer = True
        if not isinstance(answer, Real | np.bool_) or is_true(answer):
            raise InputError(f"{self.name} gave two answers for one matrix, so no witness would hold")
        return replace(violation, exact=not watch.saw_float)
