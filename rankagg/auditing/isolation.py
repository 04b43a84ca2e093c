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
import numpy as np

from rankagg.auditing.worker import Answer, Request
from rankagg.errors import InputError
from rankagg.rankers.conventions import Convention
from rankagg.rankers.loading import Function, describe, label

LOAD_SECONDS = 60
GRACE_SECONDS = 1
"""How long after its own alarm a worker is killed, as one stuck in compiled code must be."""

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


class Isolated:
    """Use it in a `with` block."""

    convention: Convention

    def __init__(self, target: str | Function, input: str | None, options: Mapping[str, Any] | None, seed: int) -> None:
        if os.name != "posix":
            raise InputError("the audit needs Linux, macOS or WSL")
        self.target, self.settings, self.seed = target, (input, dict(options or {})), seed % 2**31
        self.processes: list[subprocess.Popen[bytes]] = []
        self.by_value: list[str] = []
        """Modules that the worker cannot import, such as a test file, whose functions travel as code."""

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
        target = _pickled(self.target, self.by_value) if callable(self.target) else self.target
        self.line, theirs = Pipe()
        path, serve = [str(folder) for folder in sys.path], "from rankagg.auditing.worker import serve"
        code = f"import sys; sys.path[:] = {path!r}; {serve}; serve({theirs.fileno()})"
        apart: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
        with theirs:
            command = [sys.executable, "-c", code]
            self.processes = [subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], **apart)]
        guard = [sys.executable, "-I", "-S", "-c", _GUARD, str(self.processes[0].pid)]
        self.processes.append(subprocess.Popen(guard, stdin=subprocess.PIPE, **apart))
        self.seed += 1
        reply = self._exchange((target, *self.settings, self.seed), LOAD_SECONDS)
        if isinstance(reply, Convention):
            self.convention = reply
            return
        self.stop()
        if isinstance(reply, ImportError):
            for name in (reply.name, getattr(self.target, "__module__", None)):
                inside = [module for module in sys.modules if f"{module}.".startswith(f"{name}.")]
                if inside and name not in self.by_value:
                    self.by_value += inside
                    return self.start()
        if isinstance(reply, InputError):
            raise reply
        raise InputError(f"cannot load {label(self.target)}: {reply or 'it did not finish loading'}")

    def stop(self) -> None:
        if self.processes:
            self.line.close()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.processes[0].pid, signal.SIGKILL)
        while self.processes:
            with self.processes.pop() as process:
                process.kill()

    def _exchange(self, message: object, seconds: float) -> Any:
        """The reply; or None if none came in time, or a sentence if the worker died."""
        worker = self.processes[0]
        with suppress(EOFError, OSError):
            self.line.send(message)
            if self.line.poll(seconds):
                return self.line.recv()
            if worker.poll() is None:
                return None
        self.stop()
        status = worker.returncode
        return f"its process ended with {f'status {status}' if status >= 0 else signal.strsignal(-status)}"

    def ask(self, request: Request) -> Answer:
        if not self.processes:
            self.start()
        reply = self._exchange(request, request.seconds + GRACE_SECONDS)
        if isinstance(reply, Answer):
            return reply
        self.stop()
        return Answer(np.full(len(request.wins), np.nan), "crashed" if reply else "hung", reply or "")
