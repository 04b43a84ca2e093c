"""The clock of a search, and the best that the search has found."""

import functools
import importlib
import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Real
from types import ModuleType

from rankagg.errors import InputError
from rankagg.model.types import Ints

TIME_LIMIT = 60.0


@functools.cache
def _load(name: str) -> ModuleType:
    """Import in another thread, because Ctrl-C inside the compiler may be lost, or leave numba half imported."""
    pool = ThreadPoolExecutor(1)
    loading = pool.submit(importlib.import_module, name)
    pool.shutdown(wait=False)
    return loading.result()


class Effort:
    """A time limit in seconds, or None for no limit."""

    def __init__(self, time_limit: float | None) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise InputError(f"the time limit must be a number of seconds, 0 or more, not {time_limit!r}")
        self.start, self.limit = time.monotonic(), math.inf if time_limit is None else time_limit

    def now(self) -> float:
        """The seconds used so far."""
        return time.monotonic() - self.start

    def check(self) -> None:
        """Raise `TimeoutError` once the time is up."""
        if self.now() >= self.limit:
            raise TimeoutError

    def compiled(self, name: str) -> ModuleType:
        """Import a module of this package that needs numba, with the clock stopped."""
        self.check()
        start, module = time.monotonic(), _load(f"rankagg.consensus.{name}")
        self.start += time.monotonic() - start
        return module


@dataclass
class Incumbent:
    """A search writes its progress here, so that an interruption loses nothing. No order costs less than `floor`."""

    order: Ints
    floor: int = 0
    unique: bool | None = None
