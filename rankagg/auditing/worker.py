"""The process in which a ranker runs. It answers one request at a time, and whatever it prints is dropped."""

import copy
import math
import pickle
import random
import signal
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Literal

import numpy as np

from rankagg.errors import InputError, describe, in_command
from rankagg.model.types import Floats
from rankagg.rankers.conventions import Convention
from rankagg.rankers.loading import Function
from rankagg.rankers.ranker import Ranker

_ACCIDENTS = (LookupError, TypeError, AttributeError, NameError, RecursionError, ZeroDivisionError, OverflowError)
"""Errors that code raises by tripping, and hardly ever to refuse its input."""

GRACE_SECONDS = 1
"""How long after its own alarm a worker is killed, as one stuck in compiled code must be."""


@dataclass(frozen=True)
class Loading:
    """The first message to a worker."""

    target: str | bytes
    """The ranker's name, or its function as a pickle."""
    settings: Mapping[str, Any]
    """The keywords for `Ranker`."""
    seed: int
    in_command: bool


@dataclass(frozen=True)
class Loaded:
    """The reply to it: these attributes of the `Ranker`."""

    convention: Convention
    path: str


@dataclass(frozen=True)
class Request:
    """One call to the ranker."""

    convention: Convention
    wins: Floats
    row_order: int | str
    """For a ranker that takes rows: the seed of their shuffle, or "ascending" or "descending"."""
    global_seed: int
    """For `random` and `np.random`, so that a ranker that draws from them answers alike whatever ran before."""
    seconds: float
    """The wall-clock time after which the call is "hung"."""
    cpu_seconds: float
    """The processor time after which it is "too-large". It may be infinite."""
    watch_input: bool


@dataclass
class Answer:
    """What came of a request."""

    scores: Floats
    """All NaN if there is trouble."""
    row_order: int | str
    trouble: Literal["refused", "crashed", "hung", "too-large"] | None = None
    """"refused" is an error raised on purpose. "too-large" ran out of memory or of processor time."""
    detail: str = ""
    warning: str | None = None
    """What the ranker said about its answer, if anything."""
    mutated: bool = False
    cpu: float = 0

    @classmethod
    def blank(cls, request: Request) -> "Answer":
        """An answer to `request` that has no scores yet."""
        return cls(np.full(len(request.wins), np.nan), request.row_order)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.scores).all())


class _Alarm(BaseException):
    """Not an `Exception`, which the ranker might catch."""


def _ring(number: int, frame: Any) -> None:
    raise _Alarm(number)


def _cpu() -> float:
    """Processor time, children included. `time.process_time` turns coarse while a profiling timer runs."""
    import resource  # Windows has none, and must get as far as our own refusal

    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def _from_numerics(filename: str) -> bool:
    return "/numpy/" in filename or "/scipy/" in filename


def _deliberate(error: BaseException) -> bool:
    """Whether the error explains itself, unlike an index out of range or a complaint from deep inside SciPy."""
    raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
    accident = isinstance(error, _ACCIDENTS) or _from_numerics(raised_in)
    return isinstance(error, Exception) and bool(str(error)) and not accident


def _is_incidental(found: warnings.WarningMessage) -> bool:
    """Whether a warning comes from arithmetic or from an old API, and so tells the user nothing about their data."""
    message = str(found.message)
    if " encountered in " in message or "empty slice" in message:  # NumPy attributes these to its caller
        return True
    return _from_numerics(found.filename) or issubclass(found.category, DeprecationWarning)


def _warning(result: Any, caught: list[warnings.WarningMessage]) -> str | None:
    degenerate = getattr(result, "degenerate", None)  # how our own algorithms warn
    if degenerate is not None and np.any(degenerate):
        return "the result is marked degenerate"
    for found in caught:
        if not _is_incidental(found):
            return describe(found.message) if isinstance(found.message, Warning) else found.message
    return None


def _seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (the ranker's choice, not ours)


@contextmanager
def _alarms(request: Request) -> Iterator[None]:
    try:
        signal.setitimer(signal.ITIMER_REAL, request.seconds)
        if math.isfinite(request.cpu_seconds):
            signal.setitimer(signal.ITIMER_PROF, request.cpu_seconds)
            # Compiled code hears no alarm. This timer has no handler, so it ends the process.
            signal.setitimer(signal.ITIMER_VIRTUAL, request.cpu_seconds + GRACE_SECONDS)
        yield
    finally:
        for timer in (signal.ITIMER_REAL, signal.ITIMER_PROF, signal.ITIMER_VIRTUAL):
            signal.setitimer(timer, 0)


def _answer(ranker: Function, request: Request) -> Answer:
    n = len(request.wins)
    answer = Answer.blank(request)
    _seed_globals(request.global_seed)
    start = _cpu()
    try:
        with _alarms(request):
            arguments, keywords = request.convention.arguments(request.wins, request.row_order)
            given = [*arguments, *keywords.values()]
            originals = copy.deepcopy(given) if request.watch_input else []
            with warnings.catch_warnings(record=True, action="always") as caught:
                result = request.convention.bind(ranker, n)(*arguments, **keywords)
    except _Alarm as alarm:
        answer.trouble = "hung" if alarm.args[0] == signal.SIGALRM else "too-large"
    except MemoryError as error:
        answer.trouble = "too-large"
        answer.detail = describe(error)
    except BaseException as error:
        answer.trouble = "refused" if _deliberate(error) else "crashed"
        answer.detail = f"raised {describe(error)}"
    else:
        answer.warning = _warning(result, caught)
        answer.mutated = not all(np.array_equal(after, before) for after, before in zip(given, originals))
        try:
            answer.scores = request.convention.read(result, n)
        except InputError as error:
            answer.trouble = "crashed"
            answer.detail = str(error)
    answer.cpu = _cpu() - start
    return answer


def _sendable(error: Exception) -> InputError | ImportError:
    """A plain copy of an error in loading, since the original may not survive pickling."""
    if isinstance(error, InputError):
        return InputError(str(error))
    if isinstance(error, ImportError):
        return ImportError(describe(error), name=error.name)
    return ImportError(describe(error))


def serve(descriptor: int) -> None:
    """Load a ranker and send its convention, or the error; then answer requests until the line closes.

    `descriptor` is this process's end of the line.
    """
    line = Connection(descriptor)
    signal.signal(signal.SIGALRM, _ring)
    signal.signal(signal.SIGPROF, _ring)
    with suppress(EOFError, OSError):
        loading: Loading = line.recv()
        _seed_globals(loading.seed)  # a module may draw as it loads
        try:
            target = pickle.loads(loading.target) if isinstance(loading.target, bytes) else loading.target
            with in_command(loading.in_command):
                ranker = Ranker(target, **loading.settings)
        except Exception as error:
            line.send(_sendable(error))
            return
        line.send(Loaded(ranker.convention, ranker.path))
        while True:
            line.send(_answer(ranker.function, line.recv()))
