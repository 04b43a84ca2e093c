"""Processes in which a ranker may hang, die or print, at no cost to another.

Each is a fresh interpreter that does not import `__main__`, so a script needs no guard.
"""

import os
import pickle
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from rankagg.errors import InputError, describe
from rankagg.rankers.processes import ending, kill_group, spawn

MOST_HANGS = 2
"""After this many, a ranker's other points are not tried, since each could cost the same wait."""
_SERVE = "import sys; sys.path[:] = {path!r}; from rankagg.benchmarking.sandbox import serve; serve({descriptor})"
# Each process has one core. The order of a set of strings follows the hash seed, and scores may follow that order.
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}


class Lost(Exception):
    """The process gave no answer."""


class Hung(Lost):
    """It was ended for taking too long."""


@contextmanager
def watchdog(seconds: float) -> Iterator[None]:
    """Ends this process unless the block ends in time. The alarm has no handler, so even compiled code is stopped."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def serve(descriptor: int) -> None:
    """Answer each call that comes down the line, until it closes."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    os.set_inheritable(descriptor, False)
    line = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        while True:
            call = pickle.loads(line.recv_bytes())
            try:
                answer = call()
            except InputError as error:
                answer = InputError(str(error))  # a plain copy, since its cause may not survive pickling
            except Exception as error:
                answer = InputError(describe(error))
            line.send(answer)
    os._exit(0)  # a ranker's threads must not keep us


class _Process:
    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.line, theirs = Pipe()
        code = _SERVE.format(path=[str(folder) for folder in sys.path], descriptor=theirs.fileno())
        # Without -B, a file that is edited twice in a second could be run from its old bytecode.
        command = [sys.executable, "-B", "-c", code]
        with theirs:
            self.child = spawn(command, pass_fds=[theirs.fileno()], env=os.environ | _ENVIRONMENT)

    def kill(self) -> int:
        """End it, with all that it started, and give its exit status."""
        if self.child.returncode is None:
            kill_group(self.child)
        return self.child.wait()


class Sandboxes:
    """Use it in a `with` block. A process serves one owner, and is kept for that owner's next call."""

    def __init__(self, keep: bool = True) -> None:
        if os.name != "posix":
            raise InputError("the benchmark needs Linux, macOS or WSL")
        self.keep = keep
        self.closed = False
        self.lock = threading.Lock()
        self.idle: list[_Process] = []
        self.busy: set[_Process] = set()
        self.hangs: Counter[str] = Counter()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy on a Dask worker has no `with` block to end its processes, and so keeps none."""
        return Sandboxes, (False,)

    def __enter__(self) -> "Sandboxes":
        return self

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.closed = True
            for process in [*self.idle, *self.busy]:
                process.kill()

    def _take(self, owner: str) -> _Process:
        with self.lock:
            if self.closed or self.hangs[owner] >= MOST_HANGS:
                raise Lost("it was not tried, since it hung on other cases")
            process = next((process for process in self.idle if process.owner == owner), None)
            if process:
                self.idle.remove(process)
            else:
                if self.idle:  # so that there are never more processes than workers
                    self.idle.pop(0).kill()
                process = _Process(owner)
            self.busy.add(process)
        return process

    def call(self, owner: str, function: Callable[[], Any], patience: float | None) -> Any:
        """What `function` returns in a process of this `owner`. `patience` is in seconds, should the watchdog fail."""
        message = cloudpickle.dumps(function)
        process = self._take(owner)
        answer = None
        waited_out = False
        with suppress(EOFError, OSError):
            process.line.send_bytes(message)
            waited_out = not process.line.poll(patience)
            answer = None if waited_out else process.line.recv()
        with self.lock:
            self.busy.remove(process)
            if answer is None:
                status = process.kill()
                if waited_out or status == -signal.SIGALRM:
                    self.hangs[owner] += 1
                    raise Hung("it hung")
                raise Lost(ending(status))
            if self.keep:
                self.idle.append(process)
            else:
                process.kill()
        if isinstance(answer, InputError):
            raise answer
        return answer
