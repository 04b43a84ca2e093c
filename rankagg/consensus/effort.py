"""The clock of a search, and the best that the search has found."""

import importlib
import math
import time
from dataclasses import dataclass
from numbers import Real
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from rankagg.errors import InputError

TIME_LIMIT = 60.0


class Effort:
    """A time limit in seconds, or None for no limit."""

    def __init__(self, time_limit: float | None) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise InputError(f"the time limit must be a number of seconds, 0 or more, not {time_limit!r}")
        self.deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)

    def check(self) -> None:
        """Raise `TimeoutError` once the time is up."""
        if time.monotonic() >= self.deadline:
            raise TimeoutError

    def compiled(self, name: str) -> ModuleType:
        """Import a module of this package that needs numba, with the clock stopped."""
        self.check()
        start = time.monotonic()
        module = importlib.import_module(f"rankagg.consensus.{name}")
        self.deadline += time.monotonic() - start
        return module


@dataclass
class Incumbent:
    """A search writes its progress here, so that an interruption loses nothing. No order costs less than `floor`."""

    order: NDArray[np.int64]
    floor: int = 0
    unique: bool | None = None
