"""A ranker in a process of its own, which is replaced if it hangs or dies, and never outlives us.

The worker is a fresh interpreter that does not import `__main__`, so a script needs no guard.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from rankagg.auditing.messages import GRACE_SECONDS, Answer, Request
from rankagg.errors import InputError, describe, is_in_command, option
from rankagg.rankers.conventions import Convention, UnknownConvention
from rankagg.rankers.loading import label, split
from rankagg.rankers.naming import Function
from rankagg.rankers.processes import GLOBAL_SEEDS, ending, kill_group, spawn
from rankagg.rankers.ranker import Ranker, RankerLike
from rankagg.rankers.sending import pickled
from rankagg.rankers.wrappers import NeedsWrapper

LOAD_SECONDS = 300
"""Loading is outside the budget. A large library may take minutes to import on a busy machine."""

# An empty package stands in for ours, whose `__init__` needs more than NumPy. Once the worker has its few modules, they
# are forgotten, so that a ranker that imports rankagg gets the one in its own environment. The first lines must run on
# any Python 3, to say what is missing.
_WORKER = """
import sys, types
from multiprocessing.connection import Connection
line = Connection({descriptor})
sys.path[:] = {path!r} or sys.path
sys.modules["rankagg"] = types.ModuleType("rankagg")
sys.modules["rankagg"].__path__ = [{package!r}]
sys.dont_write_bytecode, usual = True, sys.dont_write_bytecode
try:
    if sys.version_info < (3, 10):
        raise ImportError("this is Python " + sys.version.split()[0])
    from rankagg.auditing.worker import serve
except ImportError as error:
    line.send(dict(error="Unfit", message=str(error), missing=None))
    line.poll(None)
    raise
sys.dont_write_bytecode = usual
for name in [name for name in sys.modules if name.partition(".")[0] == "rankagg"]:
    del sys.modules[name]
serve(line)
"""

# Its input closes when we end, however we end. It then kills the worker and all that the worker started.
_GUARD = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"


def _interpreter(python: str | os.PathLike[str]) -> str:
    """The program that `python` names, which may be the folder of a virtual environment."""
    path = Path(python).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else path)
    if found is None:
        raise InputError(f"{option('python', str(python))} is neither a program nor a virtual environment")
    return str(Path(found).absolute())  # not resolved: a virtual environment's python is a link


def _check_sendable(options: Mapping[str, Any] | None) -> None:
    """They travel by plain `pickle`, since the ranker's own environment may have no other."""
    for name, value in (options or {}).items():
        try:
            pickle.dumps(value)
        except Exception as error:
            raise InputError(
                f"cannot send the option {name} to a worker ({describe(error)}): set it in a function of your own"
            ) from error


class Isolated:
    """Use it in a `with` block. `settings` are the keywords for `Ranker`; `seed` and `python` are as in `audit`."""

    convention: Convention

    def __init__(
        self, ranker: RankerLike, settings: Mapping[str, Any], seed: int, python: str | os.PathLike[str] | None = None
    ) -> None:
        if os.name != "posix":
            raise InputError("the audit needs Linux, macOS or WSL")
        self.name = label(ranker)
        self.target: str | Function
        self.path: str | None = None
        """Where a pasted test finds the function."""
        self.version = ""
        """That of the package that the ranker's name points into."""
        self.python = None if python is None else _interpreter(python)
        if isinstance(ranker, str) and ":" in ranker:  # only the worker imports it
            split(ranker)
            self.target = ranker
            self.settings = settings
        elif self.python:
            raise InputError(f"with {option('python')}, name {self.name} as MODULE:FUNCTION or FILE.py:FUNCTION")
        else:
            try:
                here = Ranker(ranker, **settings)
            except UnknownConvention as error:
                raise NeedsWrapper.because(str(error), self.name) from None
            self.target = here.function
            self.settings = here.settings
            self.path = here.path
        _check_sendable(self.settings.get("options"))
        self.seed = seed % GLOBAL_SEEDS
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
        target = self.target if isinstance(self.target, str) else pickled(self.target, self.by_value)
        self._launch()
        loading = {"target": target, "settings": dict(self.settings), "seed": self.seed, "in_command": is_in_command()}
        reply = self._exchange(loading, LOAD_SECONDS)
        if isinstance(reply, dict) and "error" not in reply:
            self.convention = Convention(**reply["convention"])
            self.path = self.path or reply["path"]
            self.version = reply["version"]
            return
        self.stop()
        if isinstance(reply, dict) and isinstance(target, bytes) and self._send_more_by_value(reply["missing"]):
            self.start()
            return
        raise self._loading_error(reply)

    def _loading_error(self, reply: dict[str, Any] | int | None) -> InputError:
        failed = f"cannot load {self.name} with {self.python}" if self.python else f"cannot load {self.name}"
        if reply is None:
            return InputError(f"{failed}: it did not finish loading")
        if isinstance(reply, int):
            return InputError(f"{failed}: {ending(reply)}")
        message = reply["message"]
        if reply["error"] == "Unfit":
            return InputError(f"{failed}: the audit needs Python 3.10 or later and NumPy there ({message})")
        if reply["error"] == UnknownConvention.__name__:
            return NeedsWrapper.because(message, self.name)
        return InputError(message if reply["error"] == InputError.__name__ else f"{failed}: {message}")

    def stop(self) -> None:
        """Kill the worker, with all that it started, and the guard."""
        self.warm = False
        if self.processes:
            self.line.close()
            kill_group(self.processes[0])
        while self.processes:
            with self.processes.pop() as process:
                process.kill()

    def ask(self, request: Request) -> Answer:
        """The answer to `request`, from a new worker if the last one is gone."""
        if not self.running:
            self.start()
        reply = self._exchange(request.packed(), request.seconds + GRACE_SECONDS)
        if isinstance(reply, dict):
            self.warm = True
            return Answer.unpacked(reply)
        self.stop()
        answer = Answer.blank(request)
        if reply is None:
            answer.trouble = "hung"
        elif reply == -signal.SIGVTALRM:
            answer.trouble = "too-large"
        else:
            answer.trouble = "crashed"
            answer.detail = ending(reply)
        return answer

    def _launch(self) -> None:
        self.line, theirs = Pipe()
        path = [] if self.python else [str(folder) for folder in sys.path]
        code = _WORKER.format(path=path, package=str(Path(__file__).parents[1]), descriptor=theirs.fileno())
        # The order of a set of strings follows the hash seed, and a ranker's scores may follow that order.
        environment = os.environ | {"PYTHONHASHSEED": str(self.seed)}
        with theirs:
            command = [self.python or sys.executable, "-c", code]
            worker = spawn(command, pass_fds=[theirs.fileno()], env=environment)
            self.processes = [worker]
        guard = [sys.executable, "-I", "-S", "-c", _GUARD, str(worker.pid)]
        self.processes.append(spawn(guard, stdin=subprocess.PIPE))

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
