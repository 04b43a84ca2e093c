"""The process in which a ranker runs. It answers one request at a time, and whatever it prints is dropped."""

import copy
import math
import pickle
import random
import signal
import traceback
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Literal

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Floats
from rankagg.rankers.conventions import Convention, read_scores
from rankagg.rankers.loading import Function, describe, load

_ACCIDENTS = (LookupError, TypeError, AttributeError, NameError, RecursionError, ZeroDivisionError, OverflowError)


@dataclass(frozen=True)
class Request:
    convention: Convention
    wins: Floats
    seed: int | str
    seconds: float
    cpu_seconds: float = math.inf
    watch_input: bool = False


@dataclass
class Answer:
    scores: Floats
    """All NaN if there is trouble."""
    trouble: Literal["refused", "crashed", "hung", "too-large"] | None = None
    """"refused" is an error raised on purpose. "too-large" ran out of memory or of its share of processor time."""
    detail: str = ""
    warning: str | None = None
    """What the ranker said about its answer, if anything."""
    mutated: bool = False
    cpu: float = 0

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.scores).all())


class _Alarm(BaseException):
    pass


def _ring(number: int, frame: Any) -> None:
    raise _Alarm(number)


def _cpu() -> float:
    """Processor time, children included. `time.process_time` turns coarse while a profiling timer runs."""
    import resource

    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def _from_numerics(filename: str) -> bool:
    return "/numpy/" in filename or "/scipy/" in filename


def _deliberate(error: BaseException) -> bool:
    """Whether the error explains itself, unlike an index out of range or a complaint from deep inside SciPy."""
    raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
    accident = isinstance(error, _ACCIDENTS) or _from_numerics(raised_in)
    return isinstance(error, Exception) and bool(str(error)) and not accident


def _warning(result: Any, caught: list[warnings.WarningMessage]) -> str | None:
    if getattr(result, "degenerate", None) is not None and np.any(result.degenerate):
        return "the result is marked degenerate"
    for found in caught:
        numeric = " encountered in " in str(found.message) or "empty slice" in str(found.message)
        if not (numeric or _from_numerics(found.filename) or issubclass(found.category, DeprecationWarning)):
            return describe(found.message) if isinstance(found.message, Warning) else found.message
    return None


def _answer(ranker: Function, request: Request) -> Answer:
    n, start = len(request.wins), _cpu()
    answer = Answer(np.full(n, np.nan))
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, request.seconds)
            signal.setitimer(signal.ITIMER_PROF, min(request.cpu_seconds, 1e6))
            given = request.convention.arguments(request.wins, request.seed)
            kept = copy.deepcopy(given) if request.watch_input else None
            with warnings.catch_warnings(record=True, action="always") as caught:
                result = request.convention.bind(ranker, n)(*given[0], **given[1])
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)
    except _Alarm as alarm:
        answer.trouble = "hung" if alarm.args[0] == signal.SIGALRM else "too-large"
    except MemoryError as error:
        answer.trouble, answer.detail = "too-large", describe(error)
    except BaseException as error:
        answer.trouble, answer.detail = "refused" if _deliberate(error) else "crashed", f"raised {describe(error)}"
    else:
        answer.warning = _warning(result, caught)
        if kept:
            pairs = zip([*given[0], *given[1].values()], [*kept[0], *kept[1].values()])
            answer.mutated = not all(np.array_equal(after, before) for after, before in pairs)
        try:
            answer.scores = read_scores(result, n)
        except InputError as error:
            answer.trouble, answer.detail = "crashed", str(error)
    answer.cpu = max(_cpu() - start, 1e-6)
    return answer


def _prepare(target: str | bytes, input: str | None, options: Mapping[str, Any]) -> tuple[Function, Convention]:
    ranker = load(pickle.loads(target) if isinstance(target, bytes) else target)
    return ranker, Convention.of(ranker, input, options)


def serve(descriptor: int) -> None:
    """Load a ranker and send its convention, or the error; then answer requests until the line closes."""
    line = Connection(descriptor)
    signal.signal(signal.SIGALRM, _ring)
    signal.signal(signal.SIGPROF, _ring)
    with suppress(EOFError, OSError):
        target, input, options, seed = line.recv()
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002 (for rankers that draw from the global state)
        try:
            ranker, convention = _prepare(target, input, options)
        except (InputError, ImportError) as error:
            line.send(InputError(str(error)) if isinstance(error, InputError) else ImportError(name=error.name))
            return
        except Exception as error:
            line.send(ImportError(describe(error)))
            return
        line.send(convention)
        while True:
            line.send(_answer(ranker, line.recv()))
