"""What an audit's worker does: it loads the ranker, answers one request at a time, and tells a refusal from a crash.

It may run in the ranker's own environment. So this module and all that it imports need only Python 3.10 and NumPy, and
a message travels as a dict of built-in values. The functions up to `heard` are also copied into pasteable tests.
"""

import copy
import dis
import functools
import inspect
import linecache
import math
import pickle
import re
import signal
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rankagg.errors import InputError, describe
from rankagg.rankers.conventions import Convention, UnknownConvention
from rankagg.rankers.naming import OURS, Function, can_rank, is_file, named, not_a_ranker
from rankagg.rankers.serving import seed_globals, set_timer
from rankagg.rankers.shapes import RowOrder, intervals_of, part, probabilities_of, state_of


def calls_own_extension(frame: Any, line: int) -> bool:
    """Whether this line names compiled code that is not Python's, NumPy's or SciPy's, and so may be the ranker's."""
    known = frame.f_globals | dict(frame.f_locals)
    for dotted in re.findall(r"[\w.]+(?=\()", linecache.getline(frame.f_code.co_filename, line)):
        first, *rest = dotted.split(".")
        found = functools.reduce(lambda owner, name: getattr(owner, name, None), rest, known.get(first))
        while isinstance(found, functools.partial):
            found = found.func
        package = (getattr(found, "__module__", None) or "builtins").partition(".")[0]
        written_in_python = inspect.isfunction(found) or inspect.ismethod(found) or inspect.isclass(found)
        if not written_in_python and package not in {*sys.stdlib_module_names, "numpy", "scipy"}:
            return True
    return False


def is_refusal(error: BaseException) -> bool:
    """Whether the error was raised on purpose, unlike an index out of range or a complaint from inside NumPy."""
    accidents = (LookupError, TypeError, AttributeError, NameError, RecursionError, ZeroDivisionError, OverflowError)
    if not isinstance(error, Exception) or isinstance(error, accidents) or not str(error):
        return False
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    if str(frame.f_globals.get("__name__")).partition(".")[0] in ("numpy", "scipy"):
        return False
    if not (frame.f_code.co_names or frame.f_code.co_varnames):  # Cython and numba leave an empty frame
        return True
    # Code in C leaves no frame. The last frame then stands at an operator or a call, and not at a `raise`.
    if dis.opname[frame.f_code.co_code[last.tb_lasti]] in ("RAISE_VARARGS", "RERAISE"):
        return True
    return calls_own_extension(frame, last.tb_lineno)


def remarks(result: Any, caught: list[Any]) -> dict[str, str]:
    """The `caught` warnings that may be about the data, each under its text without numbers."""
    texts = []
    if np.any(getattr(result, "degenerate", False)):
        texts.append("the result is marked degenerate")  # how rankagg's algorithms warn
    for found in caught:
        text = " ".join(str(found.message).split())
        arithmetic = " encountered in " in text or "empty slice" in text  # NumPy attributes these to its caller
        old_api = issubclass(found.category, DeprecationWarning | PendingDeprecationWarning)
        from_numerics = "/numpy/" in found.filename or "/scipy/" in found.filename
        if not (arithmetic or old_api or from_numerics):
            texts.append(f"{found.category.__name__}: {text:.200}")
    return {re.sub(r"[-+\d.]+", "", text): text for text in texts}


def heard(run: Any, wins: Any) -> tuple[Any, set[str]]:
    """What `run(wins)` returns, and the kinds of warning that it gives."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return run(wins), set(remarks(None, caught))


GRACE_SECONDS = 1
"""How long after its own alarm a worker is killed, as one stuck in compiled code must be."""

Extra = Literal["probabilities", "intervals", "state"]
"""What a result may offer beside its scores."""


@dataclass(frozen=True)
class Request:
    """One call to the ranker."""

    convention: Convention
    wins: np.ndarray
    row_order: RowOrder
    """For a ranker that takes rows: the seed of their shuffle, "ascending", "descending", or the games themselves."""
    global_seed: int
    """For `random` and `np.random`, so that a ranker that draws from them answers alike whatever ran before."""
    seconds: float
    """The wall-clock time after which the call is "hung"."""
    cpu_seconds: float
    """The processor time after which it is "too-large". It may be infinite."""
    watch_input: bool = False
    extra: Extra | None = None
    start: tuple[float, ...] = ()
    """An online rater's starting ratings, if not its own."""

    def packed(self) -> dict[str, Any]:
        return vars(self) | {"convention": vars(self.convention), "wins": self.wins.tolist()}

    @classmethod
    def unpacked(cls, fields: dict[str, Any]) -> "Request":
        given = cls(**fields)
        return replace(given, convention=Convention(**fields["convention"]), wins=np.array(fields["wins"], float))


@dataclass
class Answer:
    """What came of a request."""

    scores: np.ndarray
    """All NaN if there is trouble."""
    row_order: RowOrder
    trouble: Literal["refused", "crashed", "hung", "too-large"] | None = None
    """"refused" is an error raised on purpose. "too-large" ran out of memory or of processor time."""
    detail: str = ""
    """What the trouble was, or why the extra could not be read."""
    warnings: Mapping[str, str] = field(default_factory=dict)
    """What the ranker said about its answer, as `remarks` gives it."""
    mutated: bool = False
    extra: np.ndarray | None = None
    """As `probabilities_of`, `intervals_of` or `state_of` gives it."""
    confidence: float | None = None
    """The level of the intervals, if the result states one."""
    seconds: float = 0
    """On the wall clock, or in processor time if that is more."""

    @classmethod
    def blank(cls, request: Request) -> "Answer":
        """An answer to `request` that has no scores yet."""
        return cls(np.full(len(request.wins), np.nan), request.row_order)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.scores).all())

    def packed(self) -> dict[str, Any]:
        extra = None if self.extra is None else self.extra.tolist()
        return vars(self) | {"scores": self.scores.tolist(), "extra": extra}

    @classmethod
    def unpacked(cls, fields: dict[str, Any]) -> "Answer":
        extra = None if fields["extra"] is None else np.array(fields["extra"], float)
        return replace(cls(**fields), scores=np.array(fields["scores"], float), extra=extra)


_ranker: Function
"""The one that this process has loaded."""


class _Alarm(BaseException):
    """Not an `Exception`, which the ranker might catch."""


def _ring(number: int, frame: Any) -> None:
    raise _Alarm(number)


def _cpu() -> float:
    """Processor time, children included. `time.process_time` turns coarse while a profiling timer runs."""
    import resource  # Windows has none, and must get as far as our own refusal

    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


@contextmanager
def _alarms(request: Request) -> Iterator[None]:
    try:
        set_timer(signal.ITIMER_REAL, request.seconds)
        if math.isfinite(request.cpu_seconds):
            set_timer(signal.ITIMER_PROF, request.cpu_seconds)
            # Compiled code hears no alarm. This timer has no handler, so it ends the process.
            set_timer(signal.ITIMER_VIRTUAL, request.cpu_seconds + GRACE_SECONDS)
        yield
    finally:
        for timer in (signal.ITIMER_REAL, signal.ITIMER_PROF, signal.ITIMER_VIRTUAL):
            set_timer(timer, 0)


def _read_extra(result: Any, request: Request, answer: Answer) -> None:
    """An error here may come from our way of asking, so it is no trouble."""
    n = len(request.wins)
    try:
        if request.extra == "probabilities":
            answer.extra = probabilities_of(result, n)
        elif request.extra == "state":
            answer.extra = state_of(result)
        elif request.extra == "intervals":
            level = part(result, "confidence_level")
            answer.confidence = None if level is None else float(level)
            answer.extra = intervals_of(result, n)
    except Exception as error:
        answer.detail = describe(error)


def _call(ranker: Function, request: Request, answer: Answer) -> None:
    n = len(request.wins)
    arguments, keywords = request.convention.arguments(request.wins, request.row_order)
    if request.start:
        arguments.append(request.start)
    given = [*arguments, *keywords.values()]
    originals = copy.deepcopy(given) if request.watch_input else []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function = request.convention.bind(ranker, n)
        result = function(*arguments, **keywords)
    answer.mutated = not all(map(np.array_equal, given, originals))
    try:
        answer.scores = request.convention.read(result, n)
    except InputError as error:
        answer.trouble = "crashed"
        answer.detail = str(error)
        return
    answer.warnings = remarks(result, caught)
    _read_extra(result, request, answer)


def answer_to(packed: dict[str, Any]) -> dict[str, Any]:
    """A packed `Answer` to a packed `Request`."""
    request = Request.unpacked(packed)
    answer = Answer.blank(request)
    seed_globals(request.global_seed)
    cpu_before = _cpu()
    started = time.monotonic()
    try:
        with _alarms(request):
            _call(_ranker, request, answer)
    except _Alarm as alarm:
        answer.trouble = "hung" if alarm.args[0] == signal.SIGALRM else "too-large"
    except MemoryError as error:
        answer.trouble = "too-large"
        answer.detail = describe(error)
    except BaseException as error:
        answer.trouble = "refused" if is_refusal(error) else "crashed"
        answer.detail = f"raised {describe(error)}"
    if answer.trouble:
        answer.scores = Answer.blank(request).scores
    answer.seconds = max(time.monotonic() - started, _cpu() - cpu_before)
    return answer.packed()


def _version(spec: str) -> str:
    """The version of the installed package that `spec` names, or nothing."""
    place = spec.rpartition(":")[0]
    if is_file(place):
        return ""
    import importlib.metadata  # a quarter of a worker's start

    package = place.partition(".")[0]
    with suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(package)
    names = importlib.metadata.packages_distributions().get(package)  # slower, but crowdkit is in crowd-kit
    return importlib.metadata.version(names[0]) if names else ""


def load(pickled: bytes, seed: int) -> dict[str, Any]:
    """Load a ranker that `deliver` sent. Gives what the audit must know, or why its convention is "unknown"."""
    global _ranker
    signal.signal(signal.SIGALRM, _ring)
    signal.signal(signal.SIGPROF, _ring)
    seed_globals(seed)  # a module may draw as it loads
    target, settings = pickle.loads(pickled)
    ranker = target
    facts: dict[str, Any] = {"path": None, "version": ""}
    if isinstance(target, str):
        ranker = named(target)
        facts = {"path": target, "version": _version(target)}
        # A `Ranker` or an `Algorithm`, told by its module since we cannot import either.
        if type(ranker).__module__.startswith(f"{OURS}.") and hasattr(ranker, "function"):
            own = getattr(ranker, "settings", {})
            settings = {name: value or own.get(name) for name, value in settings.items()}
            ranker = ranker.function
            facts["path"] = f"{target}.function"
        if not can_rank(ranker):
            raise not_a_ranker(target, ranker)
    _ranker = ranker
    try:
        return facts | {"convention": vars(Convention.of(ranker, **settings))}
    except UnknownConvention as error:
        return {"unknown": error.parts}
