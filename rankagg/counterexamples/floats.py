"""Watching a user's function for floats, so that only an exact witness is called exact."""

import dis
import math
import sys
from fractions import Fraction
from functools import cache
from itertools import pairwise
from types import CodeType, FrameType
from typing import Any, Self

import numpy as np

_TO_FLOAT = Fraction.__float__.__code__
"""Every cast of a `Fraction`, and all its arithmetic with a float, goes through this. A comparison does not."""
_FROM_FLOAT = Fraction.from_float.__code__
"""Every comparison of a `Fraction` with a float goes through this."""
_INEXACT_NUMPY = {"cbrt", "exp", "exp2", "expm1", "linalg", "log", "log10", "log1p", "log2", "sqrt", "std", "tanh"}
"""On counts, these make floats that no event shows."""
_PARTS = ("numerator", "denominator", "as_integer_ratio")
_EXACT_MATH = (
    "ceil",
    "comb",
    "factorial",
    "floor",
    "gcd",
    "isfinite",
    "isinf",
    "isnan",
    "isqrt",
    "lcm",
    "perm",
    "prod",
)
_OUR_OWN = ("rankagg", "fractions", "numbers")
_NOT_THE_USERS = {*_OUR_OWN, "numpy", *sys.stdlib_module_names} - {"__main__"}
ROUNDING = 1e-12


def _package(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0] if frame else ""


@cache
def _divisions(code: CodeType) -> set[int]:
    """The offsets of its `/` and `/=`."""
    return {instruction.offset for instruction in dis.get_instructions(code) if instruction.argrepr in ("/", "/=")}


def _computes_with_floats(code: CodeType) -> bool:
    """Whether it names a function such as `np.sqrt`, or has arithmetic such as `** 0.5`."""
    steps = pairwise(dis.get_instructions(code))
    with_constant = any(isinstance(first.argval, float) and second.opname == "BINARY_OP" for first, second in steps)
    return with_constant or not _INEXACT_NUMPY.isdisjoint(code.co_names)


def _hinges_on_rounding(comparison: FrameType) -> bool:
    """Whether the fraction and the float that it compares differ by no more than rounding, as 1/3 and `1 / 3` do."""
    numbers = [value for value in comparison.f_locals.values() if isinstance(value, Fraction | float)]
    return len(numbers) == 2 and numbers[0] != numbers[1] and math.isclose(*numbers, rel_tol=ROUNDING)


def _is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


class FloatWatch:
    """Within its `with` block, `saw_float` turns true at any sign of floating-point arithmetic.

    It errs towards that. Our own code may use floats to steer an exact search, so there only a cast counts.
    """

    def __enter__(self) -> Self:
        self.saw_float = False
        self._profiler = sys.getprofile()
        self._tracer = sys.gettrace()
        self._dividing = False
        """Whether the user's code is at a `/`, and no `Fraction` has taken that on yet."""
        sys._getframe().f_trace_opcodes = True  # Python 3.12 reports no instruction unless some frame has asked by now
        sys.setprofile(self._observe)
        sys.settrace(self._step)
        return self

    def __exit__(self, *error: object) -> None:
        sys.settrace(self._tracer)
        sys.setprofile(self._profiler if callable(self._profiler) else None)

    def _step(self, frame: FrameType, event: str, value: Any) -> Any:
        """Follow the user's code an instruction at a time, since one integer over another is a float with no call."""
        if event == "call":
            self._dividing &= _package(frame) != "fractions"
            if _package(frame) in _NOT_THE_USERS:
                return None
            self.saw_float |= _computes_with_floats(frame.f_code)
            frame.f_trace = self._step  # from Python 3.13 on, the next line acts only on a frame that is traced already
            frame.f_trace_opcodes = True
        elif event == "opcode":
            self.saw_float |= self._dividing
            self._dividing = frame.f_lasti in _divisions(frame.f_code)
        return self._step

    def _observe(self, frame: FrameType, event: str, value: Any) -> None:
        caller = frame.f_back
        if event == "call" and frame.f_code is _TO_FLOAT:
            self.saw_float = True
        elif event == "call" and frame.f_code is _FROM_FLOAT and caller and _package(caller) == "fractions":
            self.saw_float |= _hinges_on_rounding(caller)
        elif event == "call" and frame.f_code.co_name in _PARTS and caller and _package(caller) not in _OUR_OWN:
            self.saw_float |= bool(_divisions(caller.f_code))  # one integer over another is a float
        elif event == "c_call" and getattr(value, "__module__", None) == "math" and _package(frame) not in _OUR_OWN:
            self.saw_float |= value.__name__ not in _EXACT_MATH
        elif event == "return" and _is_float(value):
            self.saw_float |= not {_package(frame), _package(caller)} <= {*_OUR_OWN, "numpy"}
