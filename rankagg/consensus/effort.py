"""The clock of a search."""

import functools
import importlib
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Real
from types import ModuleType

from rankagg.errors import InputError, option

TIME_LIMIT: float = 60
"""The default, in seconds."""


@functools.cache
def _load(name: str) -> ModuleType:
    """Import in another thread, because Ctrl-C inside the compiler may be lost, or leave numba half imported."""
    pool = ThreadPoolExecutor(1)
    loading = pool.submit(importlib.import_module, name)
    pool.shutdown(wait=False)
    return loading.result()


class Effort:
    """A time limit in seconds, or None for no limit. A search calls `check` wherever it is safe to stop."""

    def __init__(self, time_limit: float | None) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise InputError(f"{option('time_limit')} takes a number of seconds, 0 or more, not {time_limit!r}")
        self.start = time.monotonic()
        self.limit = math.inf if time_limit is None else time_limit

    def now(self) -> float:
        """The seconds used so far."""
        return time.monotonic() - self.start

    def check(self) -> None:
        """Raise `TimeoutError` once the time is up."""
        if self.now() >= self.limit:
            raise TimeoutError

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """A block that the time limit or Ctrl-C may end. After Ctrl-C, the time is up for any later block too."""
        try:
            yield
        except TimeoutError:
            pass
        except KeyboardInterrupt:
            self.limit = 0

    def compiled(self, name: str) -> ModuleType:
        """Import the module `name` of this package, which needs numba, with the clock stopped.

        Loading numba takes far longer than a small problem does, so nothing imports such a module before it must.
        """
        self.check()
        paused_at = time.monotonic()
        module = _load(f"rankagg.consensus.{name}")
        self.start += time.monotonic() - paused_at
        return module
