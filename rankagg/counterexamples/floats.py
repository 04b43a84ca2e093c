"""Watching a user's function for floats, so that only an exact witness is called exact."""

import dis
import sys
from fractions import Fraction
from types import CodeType, FrameType
from typing import Any, Self

import numpy as np

_TO_FLOAT = Fraction.__float__.__code__
"""Every cast of a `Fraction`, and all its arithmetic with a float, goes through this. A comparison does not."""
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


def _package(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0] if frame else ""


def _divides(code: CodeType) -> bool:
    return any(instruction.argrepr in ("/", "/=") for instruction in dis.get_instructions(code))


def _is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


class FloatWatch:
    """Within its `with` block, `saw_float` turns true at any sign of floating-point arithmetic.

    It errs towards that. Our own code may use floats to steer an exact search, so there only a cast counts.
    """

    def __enter__(self) -> Self:
        self.saw_float = False
        self._profiler = sys.getprofile()
        sys.setprofile(self._observe)
        return self

    def __exit__(self, *error: object) -> None:
        sys.setprofile(self._profiler if callable(self._profiler) else None)

    def _observe(self, frame: FrameType, event: str, value: Any) -> None:
        caller = frame.f_back
        if event == "call" and frame.f_code is _TO_FLOAT:
            self.saw_float = True
        elif event == "call" and frame.f_code.co_name in _PARTS and caller and _package(caller) not in _OUR_OWN:
            self.saw_float |= _divides(caller.f_code)  # one integer over another is a float
        elif event == "c_call" and getattr(value, "__module__", None) == "math" and _package(frame) not in _OUR_OWN:
            self.saw_float |= value.__name__ not in _EXACT_MATH
        elif event == "return" and _is_float(value):
            self.saw_float |= not {_package(frame), _package(caller)} <= {*_OUR_OWN, "numpy"}
