"""What an audit and a benchmark both do with the process in which a ranker runs.

An audit's worker imports this in the ranker's own environment, so it may need nothing but NumPy.
"""

import os
import random
import signal
import subprocess
from contextlib import suppress
from typing import Any

import numpy as np

GLOBAL_SEEDS = 2**32
"""The range of NumPy's global seed, and of Python's hash seed."""


def spawn(command: list[str], stdin: int = subprocess.DEVNULL, **settings: Any) -> subprocess.Popen[bytes]:
    """A silent process in a group of its own, so that it can be killed with all that it starts."""
    silent = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=stdin, stdout=silent, stderr=silent, start_new_session=True, **settings)


def kill_group(process: subprocess.Popen[bytes]) -> None:
    """Kill a `process` from `spawn`, with all that it started. They may be gone already."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def ending(status: int) -> str:
    """A clause that says how a ranker's process ended, from its exit `status`."""
    how = f"status {status}" if status >= 0 else signal.strsignal(-status)
    return f"its process ended with {how}"


def seed_globals(seed: int) -> None:
    """For a ranker that draws from `random` or `np.random`."""
    random.seed(seed)
    np.random.seed(seed % GLOBAL_SEEDS)  # noqa: NPY002 (the ranker's choice, not ours)
