"""A ranker in a process of its own, which is replaced if it hangs or dies, and never outlives us.

The worker is a fresh interpreter that does not import `__main__`, so a script needs no guard.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from typing import Any

import cloudpickle

from rankagg.auditing.worker import GRACE_SECONDS, Answer, Loaded, Loading, Request
from rankagg.errors import InputError, describe, is_in_command
from rankagg.rankers.conventions import Convention
from rankagg.rankers.loading import Function, label
from rankagg.rankers.ranker import Ranker, RankerLike

LOAD_SECONDS = 300
"""Loading is outside the budget. A large library may take minutes to import on a busy machine."""

_WORKER = "import sys; sys.path[:] = {path!r}; from rankagg.auditing.worker import serve; serve({descriptor})"

# Its input closes when we end, however we end. It then kills the worker and all that the worker started.
_GUARD = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"


def _pickled(function: Function, by_value: list[str]) -> bytes:
    with ExitStack() as undo:
        for name in set(by_value) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            return bytes(cloudpickle.dumps(function))
        except Exception as error:
            raise InputError(
                f"cannot send {label(function)} to a worker ({describe(error)}): name it as FILE.py:FUNCTION"
            ) from error


def _spawn(arguments: list[str], **settings: Any) -> subprocess.Popen[bytes]:
    """A silent Python in a process group of its own, so that it can be killed with all that it starts."""
    command = [sys.executable, *arguments]
    silent = subprocess.DEVNULL
    return subprocess.Popen(command, stdout=silent, stderr=silent, start_new_session=True, **settings)


def _ending(status: int) -> str:
    how = f"status {status}" if status >= 0 else signal.strsignal(-status)
    return f"its process ended with {how}"


class Isolated:
    """Use it in a `with` block. `settings` are the keywords for `Ranker`, and `seed` is as in `audit`."""

    convention: Convention

    def __init__(self, ranker: RankerLike, settings: Mapping[str, Any], seed: int) -> None:
        if os.name != "posix":
            raise InputError("the audit needs Linux, macOS or WSL")
        self.name = label(ranker)
        self.target: str | Function
        self.path: str | None = None
        """Where a pasted test finds the function."""
        if isinstance(ranker, str) and ":" in ranker:  # only the worker imports it
            self.target = ranker
            self.settings = settings
        else:
            here = Ranker(ranker, **settings)
            self.target = here.function
            self.settings = here.settings
            self.path = here.path
        self.seed = seed % 2**32  # the range of NumPy's global seed, and of Python's hash seed
        self.processes: list[subprocess.Popen[bytes]] = []
        """The worker, then its guard."""
        self.warm = False
        """Whether the present worker has answered a request."""
        self.by_value: list[str] = []
        """Modules that the worker cannot import, such as a test file, whose functions travel as code."""

    @property
    def running(self) -> bool:
        """False after a call that the worker did not survive."""
        return bool(self.processes)

    def __enter__(self) -> "Isolated":
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        """Start a worker, and load the ranker in it."""
        target = _pickled(self.target, self.by_value) if callable(self.target) else self.target
        self._launch()
        reply = self._exchange(Loading(target, self.settings, self.seed, is_in_command()), LOAD_SECONDS)
        if isinstance(reply, Loaded):
            self.convention = reply.convention
            self.path = self.path or reply.path
            return
        self.stop()
        if isinstance(reply, ImportError) and self._send_more_by_value(reply.name):
            self.start()
            return
        if isinstance(reply, InputError):
            raise reply
        if isinstance(reply, int):
            reply = _ending(reply)
        raise InputError(f"cannot load {self.name}: {reply or 'it did not finish loading'}")

    def stop(self) -> None:
        """Kill the worker, with all that it started, and the guard."""
        self.warm = False
        if self.processes:
            self.line.close()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.processes[0].pid, signal.SIGKILL)
        while self.processes:
            with self.processes.pop() as process:
                process.kill()

    def ask(self, request: Request) -> Answer:
        """The answer to `request`, from a new worker if the last one is gone."""
        if not self.running:
            self.start()
        reply = self._exchange(request, request.seconds + GRACE_SECONDS)
        if isinstance(reply, Answer):
            self.warm = True
            return reply
        self.stop()
        answer = Answer.blank(request)
        if reply is None:
            answer.trouble = "hung"
        elif reply == -signal.SIGVTALRM:
            answer.trouble = "too-large"
        else:
            answer.trouble = "crashed"
            answer.detail = _ending(reply)
        return answer

    def _launch(self) -> None:
        self.line, theirs = Pipe()
        path = [str(folder) for folder in sys.path]
        code = _WORKER.format(path=path, descriptor=theirs.fileno())
        # The order of a set of strings follows the hash seed, and a ranker's scores may follow that order.
        environment = os.environ | {"PYTHONHASHSEED": str(self.seed)}
        with theirs:
            worker = _spawn(["-c", code], stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env=environment)
            self.processes = [worker]
        self.processes.append(_spawn(["-I", "-S", "-c", _GUARD, str(worker.pid)], stdin=subprocess.PIPE))

    def _send_more_by_value(self, missing: str | None) -> bool:
        """Add the module that the worker missed, or else the ranker's own, to `by_value`. False if neither is new."""
        for name in (missing, getattr(self.target, "__module__", None)):
            with_submodules = [module for module in sys.modules if f"{module}.".startswith(f"{name}.")]
            if with_submodules and name not in self.by_value:
                self.by_value += with_submodules
                return True
        return False

    def _exchange(self, message: object, seconds: float) -> Any:
        """The reply; or None if none came in time, or the worker's exit status if it died."""
        worker = self.processes[0]
        with suppress(EOFError, OSError):
            self.line.send(message)
            if self.line.poll(seconds):
                return self.line.recv()
            if worker.poll() is None:
                return None
        self.stop()
        return worker.returncode
