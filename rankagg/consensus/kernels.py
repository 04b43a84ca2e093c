"""The one place that imports numba.

A kernel checks no index, and Ctrl-C waits until it returns. Its signature is in numba's notation: `i8` is int64, `f8`
float64, `u4` uint32, `b1` bool, and `[:, ::1]` a matrix that is contiguous by rows. In an inner loop, an index is cast
to `np.uint64` to spare numba's test for a negative one.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _announce(module: str) -> None:
    print(f"rankagg: compiling {module.removeprefix('rankagg.')}, for a few seconds...", file=sys.stderr, flush=True)


class _Progress(event.Listener):  # type: ignore[misc]
    """Names each of our modules as numba starts on it, which it does only if the cache cannot serve."""

    def __init__(self, module: str) -> None:
        self.module = module

    def on_start(self, _: object) -> None:
        _announce(self.module)

    def on_end(self, _: object) -> None:
        pass


def kernel(*signatures: str, fastmath: bool = False) -> Callable[[Function], Function]:
    """Compile a function as its module is imported, or load it from numba's cache."""

    def compile_now(function: Function) -> Function:
        try:
            return cast(Function, njit(list(signatures), cache=True, fastmath=fastmath)(function))
        except Exception:  # The cache is damaged, or cannot be written. Any other fault comes up again below.
            with suppress(Exception):
                njit(cache=True)(function).recompile()  # This empties it, so that the next run can fill it again.
            return cast(Function, njit(list(signatures), fastmath=fastmath)(function))

    def with_progress(function: Function) -> Function:
        with event.install_listener("numba:compile", _Progress(function.__module__)):
            return compile_now(function)

    return with_progress
