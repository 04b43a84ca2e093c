"""The one place that imports numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(signature: str, *, fastmath: bool = False) -> Callable[[Function], Function]:
    """Compile a function as its module is imported, or load it from numba's cache."""

    def compile_now(function: Function) -> Function:
        try:
            return cast(Function, njit(signature, cache=True, fastmath=fastmath)(function))
        except RuntimeError:  # There is no folder that the cache may be written to.
            return cast(Function, njit(signature, fastmath=fastmath)(function))

    return compile_now
