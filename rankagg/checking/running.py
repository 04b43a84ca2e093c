"""One run of a claim: its fixed cases, then drawn ones, and then a climb on each of its inequalities.

In the draws and in the climb, Hypothesis shrinks a case on which the body raises, and then raises that error again.
"""

import hashlib
import json
import math
import random
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import groupby, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import hypothesis
import numpy as np
import pytest
from hypothesis import HealthCheck, Phase
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable, UnsatisfiedAssumption

# Both names are part of Hypothesis's documented interface for backends, in spite of their path.
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

from rankagg.checking.check import Check, InconclusiveError, Line, shown
from rankagg.checking.climb import FRESH_DRAWS, Point, climb
from rankagg.checking.ledger import Row
from rankagg.checking.verify import is_ours
from rankagg.errors import InputError, describe
from rankagg.model.distribution import Distribution
from rankagg.model.types import Seed

if TYPE_CHECKING:
    from rankagg.checking.claims import Claim

Arguments: TypeAlias = Mapping[str, Any]
T = TypeVar("T")

SETTINGS = hypothesis.settings(
    hypothesis.settings.get_profile("default"),
    phases=[Phase.generate, Phase.target, Phase.shrink],
    database=None,
    deadline=None,
    derandomize=False,
    print_blob=False,
    report_multiple_bugs=False,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.large_base_example],
)


class Enough(BaseException):
    """The function raises it to leave Hypothesis at once, without being taken for a failure."""


def _run(function: Callable[[T], object], strategy: st.SearchStrategy[T], seed: str, **settings: Any) -> None:
    @hypothesis.seed(seed)
    @hypothesis.settings(SETTINGS, **settings)
    @hypothesis.given(strategy)
    def search(case: T) -> None:
        function(case)

    with suppress(Enough):
        search()


def on_draws(function: Callable[[T], object], strategy: st.SearchStrategy[T], seed: str, draws: int) -> None:
    """Call `function` on up to so many `draws`, some of which will be alike."""
    _run(function, strategy, seed, max_examples=draws)


def on_points(
    height: Callable[[T], object], strategy: st.SearchStrategy[T], points: Iterator[Point], steps: int
) -> None:
    """Build a case from each of the next `steps` of the `points`, and give the point that case's `height`."""
    if steps <= 0:
        return
    route = _Route(points)

    def measure(case: T) -> None:
        found = height(case)
        if route.point:
            route.point.height = found

    token = _route.set(route)
    try:
        # The points are extreme on purpose, so it is no fault of the strategy if it rejects them.
        with suppress(Unsatisfiable):
            _run(measure, strategy, "", max_examples=steps, backend="rankagg", suppress_health_check=list(HealthCheck))
    finally:
        _route.reset(token)


class _Route:
    def __init__(self, points: Iterator[Point]) -> None:
        self.points = points
        self.point: Point | None = None
        """None while Hypothesis makes the choices itself: for its first, simplest case, and as it shrinks."""


_route: ContextVar[_Route] = ContextVar("route")
"""Hypothesis makes a backend from its name alone, so this is how the backend gets its points."""


def _finite(low: Any, high: Any) -> tuple[Any, Any]:
    """A range with an open end is searched to 1,000 beyond its other end, or beyond 0."""
    if low in (None, -math.inf):
        low = (0 if high is None else min(high, 0)) - 1000
    if high in (None, math.inf):
        high = max(low, 0) + 1000
    return low, high


class PointBackend(PrimitiveProvider):
    """Every strategy builds its values from five kinds of choice. This takes each from the current point."""

    point: Point

    @contextmanager
    def per_test_case_context_manager(self) -> Iterator[None]:
        route = _route.get()
        self.point = route.point = next(route.points)
        try:
            yield
        finally:
            route.point = None

    def draw_boolean(self, p: float = 0.5) -> bool:
        return p >= 1 or self.point.share(2) > 1 - p

    def draw_integer(self, min_value: int | None = None, max_value: int | None = None, **_: Any) -> int:
        return self.point.integer(*_finite(min_value, max_value))

    def draw_float(
        self, *, min_value: float = -math.inf, max_value: float = math.inf, smallest_nonzero_magnitude: float, **_: Any
    ) -> float:
        low, high = _finite(min_value, max_value)
        share = self.point.share(2**53)
        value = (1 - share) * low + share * high
        if abs(value) < smallest_nonzero_magnitude:
            value = 0.0
        if not low < value < high:  # an end is given as it is, since -0.0 lies outside a range from 0.0
            value = low if value <= low else high
        return float(value)

    def draw_string(self, intervals: Any, *, min_size: int = 0, max_size: int = 10) -> str:
        size = self._size(min_size, max_size) if len(intervals) else 0
        return "".join(chr(intervals[self.point.integer(0, len(intervals) - 1)]) for _ in range(size))

    def draw_bytes(self, min_size: int = 0, max_size: int = 10) -> bytes:
        return bytes(self.point.integer(0, 255) for _ in range(self._size(min_size, max_size)))

    def _size(self, least: int, most: int) -> int:
        return self.point.integer(least, min(most, least + 10))


AVAILABLE_PROVIDERS["rankagg"] = f"{__name__}.{PointBackend.__name__}"


class Run:
    def __init__(self, claim: "Claim", seed: int, thorough: bool) -> None:
        self.claim = claim
        self.seed = seed
        self.thorough = thorough
        self.scale = 10 if thorough else 1
        """How many times the usual cases are tried."""
        self.row = claim.blank_row()
        self.strategy = st.fixed_dictionaries(dict(claim.strategies))
        self.sizes: dict[bytes, int | None] = {}
        """The number of items of each case that was tried, by its key."""
        self.checks: dict[bytes, Check] = {}
        """What each case that did not fail has found."""
        self.undecided: list[tuple[dict[str, Any], InconclusiveError]] = []
        self.failed = False

    def try_cases(self) -> None:
        """Raises what the body raised on the smallest case that fails, or else on the first that is undecided."""
        for case in self.claim.fixed_cases:
            self._attempt(case)
        if self.claim.strategies:
            self.row.evidence = "sampled"
            self._draw()
            for number, line in enumerate(self._inequalities()):
                self._climb(line, self._rng(self._key(f"climb {number}")))
        if self.undecided:
            values, error = self.undecided[0]
            self.row.witness = values or self.row.witness
            raise error
        if measure := self.claim.about.headroom:
            check = Check(self.row, self._rng(self._key("headroom")), thorough=self.thorough)
            self.row.headroom = float(f"{measure(check):.2g}")

    def _key(self, case: object) -> bytes:
        """It seeds the case's trials, so they do not depend on what ran before."""
        return hashlib.sha256(json.dumps([self.claim.id, self.seed, case]).encode()).digest()

    def _rng(self, key: bytes) -> np.random.Generator:
        return np.random.default_rng(list(key))

    def _attempt(self, case: Arguments) -> Check:
        values = shown(dict(case))
        key = self._key(values)
        if key in self.checks:
            return self.checks[key]
        self.sizes[key] = next(filter(None, map(_items, case.values())), None)
        check = Check(self.row, self._rng(key), thorough=self.thorough, pinned=case is self.claim.witness)
        try:
            with _noticing_randomness(check), _refusing_exit():
                _judge(self.claim.body(check, **self.claim.constants, **case))
        except UnsatisfiedAssumption:
            del self.sizes[key]
            raise
        except InconclusiveError as error:  # it is near the edge, so go on: a harder case may settle the claim
            self.undecided.append((values, error))
        except Exception:
            self.failed = True
            self.row.witness = values or self.row.witness  # Hypothesis tries the smallest failure last
            raise
        self.checks[key] = check
        return check

    def _attempt_drawn(self, case: Arguments, wanted: float = math.inf) -> Check:
        """Attempt it, unless the `wanted` cases have been tried, or 30 were undecided: each such runs every trial."""
        is_enough = len(self.checks) >= wanted or len(self.undecided) >= 30
        if is_enough and not self.failed:  # a failure is shrunk to the end
            raise Enough
        return self._attempt(case)

    def _draw(self) -> None:
        cases = self.claim.cases * self.scale
        attempt = partial(self._attempt_drawn, wanted=len(self.checks) + cases)
        # Hypothesis repeats itself, so it needs more draws than there are to be distinct cases.
        on_draws(attempt, self.strategy, f"{self.claim.id} {self.seed}", draws=4 * cases)

    def _inequalities(self) -> list[Line]:
        """Each has its own climb, or one that is always tight would hide how near the others come."""
        return list(dict.fromkeys(line for check in self.checks.values() for line in check.closeness))

    def _climb(self, line: Line, rng: np.random.Generator) -> None:
        def height(case: Arguments) -> tuple[float, ...] | None:
            return _height(self._attempt_drawn(case), line)

        steps = self.claim.climb
        if steps is None:
            steps = 600 if self.row.trials else 3000  # a case that runs trials takes far longer
        steps *= self.scale
        points = climb(rng)
        on_points(height, self.strategy, points, min(steps, FRESH_DRAWS))
        heights = {_height(check, line) for check in self.checks.values()} - {None}
        if len(heights) > 1:  # level ground, such as that of a bound so loose that no trial fails, leads nowhere
            on_points(height, self.strategy, points, steps - FRESH_DRAWS)

    def row_after(self, error: Exception | None) -> Row:
        row = self.row
        if error is None:
            # A false statement whose witness no longer fails is neither refuted nor supported.
            row.verdict = "supported" if row.expected == "supported" else "inconclusive"
            self._enter_proof()
        else:
            verdicts: dict[type, str] = {AssertionError: "refuted", InconclusiveError: "inconclusive"}
            row.verdict = verdicts.get(type(error), "error")
            if not row.as_expected:
                first_line = str(error).strip().partition("\n")[0]
                row.note = f"{type(error).__name__}: {first_line:.200}"
                may_be_ours = row.verdict == "error" and not isinstance(error, InputError)
                row.frames = _frames(error, self.claim.body, with_ours=may_be_ours)
                row.converges = None
        row.cases += len(self.sizes)
        counts = Counter(filter(None, self.sizes.values()))
        row.items = {str(n): counts[n] for n in sorted(counts)}
        row.digest = hashlib.sha256(b"".join(sorted(self.sizes))).hexdigest()[:12]
        return row

    def _enter_proof(self) -> None:
        """A claim is proved only as far as its weakest case."""
        items = min((check.proved_up_to for check in self.checks.values()), default=0)
        if items:
            self.row.evidence = "proved"
            self.row.proved_up_to = None if items == math.inf else int(items)


def _height(check: Check, line: Line) -> tuple[float, ...] | None:
    """The nearest approach first. Where that is always an equality, such as a base case, the next ones lead the way."""
    return tuple(sorted(check.closeness[line], reverse=True)) if line in check.closeness else None


def _items(value: Any) -> int | None:
    """The number of items in an argument of a case, if it plainly has one."""
    if isinstance(value, Distribution):
        return value.n
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return len(value)
    if isinstance(value, list | tuple) and value:
        return _items(value[0])
    return None


def _judge(answer: object) -> None:
    """Anything but None or a boolean was meant to say something, and must not pass in silence."""
    if answer is None:
        return
    if not isinstance(answer, bool | np.bool_):
        raise InputError(
            f"a claim must return None, True or False, not {type(answer).__name__}: write `assert ...`, with `.all()` "
            "on an array, or `check.at_most(value, bound)` for an inequality. A call of `check` needs no `return`"
        )
    if not answer:
        raise AssertionError("the claim returned False")


@contextmanager
def _refusing_exit() -> Iterator[None]:
    try:
        yield
    except SystemExit as error:
        raise InputError(f"the claim raised {describe(error)}, which would end the whole run") from error


@contextmanager
def _noticing_randomness(check: Check) -> Iterator[None]:
    """Makes the evidence sampled if the body draws at random in any way, and not only through `check`.

    All of rankagg gets its generators from `np.random.default_rng`, even when it is handed one. Other code may draw
    from the two global generators instead.
    """
    default_rng = np.random.default_rng

    def noticed(seed: Seed = None) -> np.random.Generator:
        if _is_importing():  # SciPy draws as it loads, and whether it was loaded before must not change the row
            return default_rng(seed)
        own = check.rng
        return default_rng(own if seed is None else seed)  # so the run's seed fixes a call that is given none

    def global_states() -> object:
        _, key, position, *_ = np.random.get_state()  # noqa: NPY002
        return random.getstate(), bytes(key), position  # type: ignore[arg-type]

    before = global_states()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np.random, "default_rng", noticed)
        try:
            yield
        finally:
            if global_states() != before:
                check.count()  # no trials, but it marks the evidence


def _is_importing() -> bool:
    """Whether the body has reached this call by importing a module."""
    callers = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
    inside_the_body = takewhile(lambda code: code is not Run._attempt.__code__, callers)
    return any(code.co_name == "<module>" for code in inside_the_body)


def _frames(error: Exception, body: Callable[..., Any], *, with_ours: bool) -> list[str]:
    """The calls from the body to the `error`, a line each. Those inside rankagg matter only if it may be at fault."""
    frames = traceback.extract_tb(error.__traceback__)
    while frames and frames[0].filename != body.__code__.co_filename:
        del frames[0]
    package = Path(__file__).resolve().parents[1]
    lines = []
    for frame in frames:
        file = Path(frame.filename)
        if with_ours or is_ours(file) or package not in file.resolve().parents:
            lines.append(f"{file.name}:{frame.lineno}: {frame.line}")
    return [line for line, _ in groupby(lines)]  # a comprehension or a recursion repeats its line
