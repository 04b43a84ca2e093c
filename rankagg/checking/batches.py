"""Many trials, drawn in batches. A long run uses tables and threads, and its numbers follow from the seed alone."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from rankagg.model.designs import DRAWS, Design
from rankagg.model.distribution import Distribution
from rankagg.model.sampling import LARGEST_COUNT, Sample
from rankagg.model.tables import Tables, tables_pay

BATCH_ENTRIES = 2**16
"""Trials run in batches of about this many matrix entries, which caps memory and stays in the cache."""
LONG_BATCH_ENTRIES = 2**17
"""In a long run, batches are larger, since threads take turns at Python's own work between NumPy's calls."""
LONG_RUN = 2**20
"""From this many entries, about a tenth of a second's work, tables and threads are worth starting."""
QUEUED = 256
"""The batches that wait for a thread at one time."""


def cores() -> int:
    """The cores that we may use. A worker of pytest-xdist has one, since the others are as busy as it is."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Batches:
    """`trials` samples of size `m`. In a long run each batch has a stream of its own, and so can be drawn anywhere."""

    def __init__(self, d: Distribution, m: int, trials: int, rng: np.random.Generator, design: Design = DRAWS) -> None:
        m = min(m, LARGEST_COUNT)
        self.trials = trials
        self.rng = rng
        self.is_long = trials * d.n**2 >= LONG_RUN
        self.size = max(1, (LONG_BATCH_ENTRIES if self.is_long else BATCH_ENTRIES) // d.n**2)
        self.starts = range(0, trials, self.size)
        self.entropy = int.from_bytes(rng.bytes(16)) if self.is_long else None
        self.draw: Callable[[int, np.random.Generator], Sample] = partial(design.sample, d, m)
        if self.is_long and design.uses_mu and tables_pay(d, m, trials):
            self.draw = Tables(d, m).sample

    def _batch(self, start: int) -> Sample:
        rng = self.rng if self.entropy is None else np.random.default_rng([self.entropy, start])
        return self.draw(min(self.size, self.trials - start), rng)

    def __iter__(self) -> Iterator[Sample]:
        return map(self._batch, self.starts)

    def total(self, count: Callable[[Sample], int], workers: int | None = 1) -> int:
        """The sum of `count` over the batches. A long run calls it from `workers` threads, or with None one a core."""
        workers = workers or cores()
        if workers == 1 or not self.is_long:
            return sum(map(count, self))
        from threadpoolctl import threadpool_limits

        found = 0
        with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:  # BLAS's threads would compete with ours
            for first in range(0, len(self.starts), QUEUED):
                found += sum(pool.map(lambda start: count(self._batch(start)), self.starts[first : first + QUEUED]))
        return found
