"""Running a user's code so that a call which never returns costs only the time limit.

`finish_by` uses a thread, so that closures, counters and debuggers behave as in a plain call. A thread cannot be taken
out of compiled code, and may end or outlive the whole program. So the command adds a worker, by `finish_apart`.
"""

import contextvars
import ctypes
import faulthandler
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from types import FrameType
from typing import TypeVar, cast

from rankagg.deadline import Deadline
from rankagg.errors import InputError, describe
from rankagg.rankers.serving import LONGEST_TIMER, tell
from rankagg.rankers.worker import LOAD_SECONDS, WAIT_SECONDS, Lost, Raised, Worker

T = TypeVar("T")

GRACE_SECONDS = 1
"""The search reads the clock between calls, so one that is under way gets this long to return."""
_LIBRARIES = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<frozen")


class Stuck(Exception):
    """The work was given up. `place` is the innermost line of the user's code that it was on, if any."""

    def __init__(self, place: str | None) -> None:
        self.place = place


class _Stop(BaseException):
    """Raised inside the thread, where `except Exception` does not catch it."""


def _raise_in(thread_id: int) -> None:
    """Python 3.11 has one flag for all threads that says an exception is pending, and traced code spins while it is up.

    A thread that sleeps would keep it up, and so hang a debugger or the next `Contrary`. Taking an exception here,
    before any call of Python code, lowers it. The sleeper still gets its own when it wakes.
    """
    set_pending = ctypes.pythonapi.PyThreadState_SetAsyncExc
    try:
        for ident in (thread_id, threading.get_ident()):
            set_pending(ctypes.c_ulong(ident), ctypes.py_object(_Stop))
        time.sleep(0)  # ours arrives by the end of this call
    except _Stop:
        pass


def _stop(thread: threading.Thread) -> str | None:
    """Interrupt the thread at its next line of Python, and say where it was."""
    frame = sys._current_frames().get(thread.ident or 0)
    stack: list[tuple[FrameType, int]] = list(traceback.walk_stack(frame)) if frame else []
    files = [(each.f_code.co_filename, line) for each, line in stack]
    # An import that is broken off may leave a library unusable, and it ends by itself.
    if stack and not any(file.startswith("<frozen importlib") for file, _ in files):
        _raise_in(thread.ident or 0)
    return next((f"{file}:{line}" for file, line in files if not file.startswith(_LIBRARIES)), None)


def finish_by(deadline: Deadline, work: Callable[[], T]) -> T:
    """What `work()` returns or raises; or `Stuck`, soon after the `deadline`."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            if not outcome.done():
                outcome.set_exception(error)

    # A daemon, since code that sleeps or swallows every exception must not keep the program from ending.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True)
    patience = Deadline(deadline.left() + GRACE_SECONDS)
    try:
        thread.start()
        while thread.is_alive() and not patience.passed:
            thread.join(WAIT_SECONDS)
    except KeyboardInterrupt:
        _stop(thread)
        raise
    if not outcome.done():
        raise Stuck(_stop(thread))
    return outcome.result()


Progress = Callable[[float, float], None]
Fallbacks = Callable[[T, T], None]
"""It takes the result so far as it stands at the time limit, and as it stands after Ctrl-C."""


def _work_and_tell(work: Callable[[Progress, Fallbacks[T]], T], seconds: float) -> tuple[str, T]:
    """The worker's side of `finish_apart`."""
    clock_started = False

    def fallbacks(at_limit: T, on_ctrl_c: T) -> None:
        nonlocal clock_started
        if not clock_started:  # This needs no turn from the interpreter, so it can show where compiled code is stuck.
            faulthandler.dump_traceback_later(min(seconds + 2 * GRACE_SECONDS, LONGEST_TIMER))
        clock_started = True
        tell(("fallbacks", (at_limit, on_ctrl_c)))

    try:
        return "result", work(lambda done, total: tell(("progress", (done, total))), fallbacks)
    except SystemExit as error:
        raise InputError(f"your code raised {describe(error)}") from error
    finally:
        faulthandler.cancel_dump_traceback_later()


def finish_apart(work: Callable[[Progress, Fallbacks[T]], T], name: str, seconds: float, progress: Progress) -> T:
    """What `work(progress, fallbacks)` returns in a worker. `name` is that of the user's code, for the error.

    The work should end by itself on Ctrl-C, or `seconds` after it first calls `fallbacks`. If it does not, it is
    killed, and the result is its last fallback.
    """
    deadline = Deadline(LOAD_SECONDS)
    fallbacks: tuple[T, T] | None = None
    interrupted = False
    with Worker(__name__, silent=False) as worker, ExitStack() as ending:
        worker.send(_work_and_tell, work, seconds)
        ending.callback(worker.let_finish, GRACE_SECONDS)
        while True:
            try:
                kind, value = worker.receive(deadline)
                if kind == "result":
                    return cast(T, value)
                if kind == "progress":
                    progress(*value)
                    continue
                if fallbacks is None:
                    deadline = Deadline(seconds + 3 * GRACE_SECONDS)
                fallbacks = value
            except KeyboardInterrupt:
                worker.interrupt()
                if fallbacks is None:
                    raise
                deadline = Deadline(0 if interrupted else GRACE_SECONDS)
                interrupted = True
            except (Lost, Raised) as error:
                is_late = isinstance(error, Lost) and error.status is None
                if fallbacks and (interrupted or is_late):
                    return fallbacks[interrupted]
                if isinstance(error, Raised):
                    raise
                raise InputError(f"{name} gave no answer: {error}") from error
