"""`@claim`: turns a statement into a pytest test that runs under Hypothesis and writes a row of the ledger."""

import inspect
import json
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import KW_ONLY, asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

import pytest
from hypothesis import strategies as st

from rankagg.checking.check import Check, shown
from rankagg.checking.evidence import Failures
from rankagg.checking.ledger import MEILA, PROPERTY, RAJKUMAR, Kind, Row
from rankagg.checking.rates import WALKS
from rankagg.checking.recovery import misses
from rankagg.checking.running import Arguments, Run
from rankagg.checking.verify import is_ours
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.validation import check_count


@dataclass(frozen=True)
class About:
    """What the ledger says of a claim besides its statement. Pass it to `claim` as `about`.

    - `summary`: what the claim says, in a few words. Claims with one summary share a line of the short ledger.
    - `where`, `paper`: its place, and the paper that it is from.
    - `kind`: "statement", "erratum", "caveat", "further" or "self-test".
    - `size`: the sample size that it asks for, as a formula.
    - `headroom`: a function of `check` that measures, on a fixed instance, how many times smaller that size could be.
    - `proof`: a function that gives its proof for `verify --explain`, under the keys "text" and "latex", or None.
    """

    summary: str = ""
    where: str = ""
    _: KW_ONLY
    paper: str = ""
    kind: Kind = "further"
    size: str = ""
    headroom: Callable[[Check], float] | None = None
    proof: Callable[[], Mapping[str, str] | None] = lambda: None

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise InputError(f"unknown kind {self.kind!r}: choose from {', '.join(get_args(Kind))}")


by_rajkumar = partial(About, paper=RAJKUMAR, kind="statement")
by_meila = partial(About, paper=MEILA, kind="statement")


is_thorough = ContextVar("thorough", default=False)


@dataclass(frozen=True)
class Claim:
    """The parameters are those of `claim`."""

    id: str
    body: Callable[..., Any]
    strategies: Mapping[str, st.SearchStrategy[Any]]
    constants: Arguments
    cases: int
    climb: int | None
    examples: Sequence[Arguments]
    witness: Arguments | None
    expected: str
    about: About

    @property
    def file(self) -> Path:
        return Path(self.body.__code__.co_filename)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.body.__code__.co_firstlineno}"

    @property
    def fixed_cases(self) -> list[Arguments]:
        """A claim with no cases of any kind has one, with no arguments."""
        fixed = list(self.examples) if self.witness is None else [self.witness, *self.examples]
        return fixed if fixed or self.strategies else [{}]

    def instances(self) -> list[str]:
        """Which cases it tries, a line for each source of them."""
        lines = [f"{name} is drawn from {strategy!r}" for name, strategy in self.strategies.items()]
        if self.strategies:
            climbs = "" if self.climb == 0 else ", and then a climb on each inequality"
            lines.append(f"{self.cases} distinct cases are drawn{climbs}")
        if "suffices" in self.body.__code__.co_names:
            lines.append("check.suffices tries random members of the class, and these families:")
            lines += [f"for {walk.parameter}, {walk.family}" for walk in WALKS]
        lines += [f"{name} is {json.dumps(value)}" for name, value in shown(dict(self.constants)).items()]
        lines += [f"a fixed case: {json.dumps(shown(dict(case)))}" for case in self.examples]
        return lines

    def _filled(self, text: str) -> str:
        for name, value in self.constants.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text

    def blank_row(self) -> Row:
        """What is known before it runs."""
        first_paragraph = (self.body.__doc__ or "").split("\n\n")[0]
        return Row(
            self.id,
            self._filled(" ".join(first_paragraph.split())),
            self.expected,
            kind=self.about.kind,
            witness=None if self.witness is None else shown(dict(self.witness)),
            summary=self._filled(self.about.summary),
            paper=self.about.paper,
            where=self.about.where,
            size=self.about.size,
            place=Path(self.place).name,
        )

    def run(self, seed: int = 0, thorough: bool = False) -> tuple[Row, Exception | None]:
        """The row, and whatever the body raised."""
        run = Run(self, seed, thorough)
        token = is_thorough.set(thorough)
        try:
            run.try_cases()
        except Exception as error:
            return run.row_after(error), error
        finally:
            is_thorough.reset(token)
        return run.row_after(None), None


T = TypeVar("T")

deltas = st.sampled_from([0.05, 0.2, 0.01])
"""Failure probabilities that a few thousand trials can support."""


def sized(
    strategy: Callable[..., st.SearchStrategy[T]], *args: Any, items: tuple[int, int] = (6, 12), **options: Any
) -> st.SearchStrategy[T]:
    """A strategy whose cases are larger in a thorough run.

    - `strategy`: a function that takes `max_items` and gives a strategy, as those of `rankagg.strategies` do.
    - `args`, `options`: its other arguments.
    - `items`: its `max_items` in a usual run, and in a thorough one.
    """
    usual, larger = (strategy(*args, max_items=most, **options) for most in items)

    @st.composite
    def sized(draw: st.DrawFn, usual: st.SearchStrategy[T], /) -> T:  # Hypothesis shows it by this name and argument
        return draw(larger if is_thorough.get() else usual)

    return sized(usual)


def _replay(request: pytest.FixtureRequest, claim: Claim, seed: int, thorough: bool) -> str:
    """The command that runs this claim's cases again. For a user's claim, it is the one that ran it now."""
    file = os.path.relpath(request.path, request.config.invocation_params.dir)
    files = [] if is_ours(claim.file) else [file]
    if not files or request.config.getoption("rankagg_stream", default=False):
        words = ["rankagg", "verify", *files, claim.id, "--seed", str(seed)]
        return shlex.join([*words, "--thorough"] if thorough else words)
    words = ["pytest", file]
    if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        words += ["-p", "rankagg.plugin"]
    words += ["--rankagg-claim", claim.id, "--rankagg-seed", str(seed)]
    return shlex.join([*words, "--rankagg-thorough"] if thorough else words)


def _run_as_test(request: pytest.FixtureRequest, claim: Claim) -> None:
    # Without the plugin these options do not exist. The claim still runs, and only the ledger is missing.
    seed = request.config.getoption("rankagg_seed", default=0)
    thorough = request.config.getoption("rankagg_thorough", default=False)
    row, failure = claim.run(seed, thorough)
    row.replay = _replay(request, claim, seed, thorough)
    request.node.user_properties.append((PROPERTY, json.dumps(asdict(row))))
    if not row.as_expected:
        lines = [f"{row.id} is {row.verdict}, not {row.expected}", *row.frames]
        if failure:
            lines.append(f"{type(failure).__name__}: {failure}")
        if row.witness:
            lines.append(f"case: {json.dumps(row.witness)}")
        lines.append(f"replay: {row.replay}")
        pytest.fail("\n".join(lines), pytrace=False)  # pytest's own traceback would be mostly the runner's


def _check_body(claim_id: str, body: Callable[..., Any]) -> None:
    if inspect.isgeneratorfunction(body) or inspect.iscoroutinefunction(body):
        raise InputError(f"the claim {claim_id} yields or awaits, so calling it would run none of its checks")
    if body.__code__.co_varnames[:1] == ("self",):
        raise InputError(f"the claim {claim_id} is a method: make it a function whose first parameter is `check`")


def claim(
    claim_id: str,
    /,
    *,
    cases: int = 30,
    climb: int | None = None,
    examples: Sequence[Arguments] = (),
    refuted_by: Arguments | None = None,
    shown_by: Arguments | None = None,
    about: About | None = None,
    **arguments: Any,
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A decorator that makes `body(check, **arguments)` a claim, whose statement is its docstring.

    - `claim_id`: the name of its row. What comes before a slash is its family.
    - `arguments`: strategies are drawn. Any other value is passed as it is, and fills `{name}` in the statement.
    - `cases`: how many distinct cases are drawn.
    - `climb`: how many more cases seek the hardest for each inequality, such as a `check.at_most`. By default it is
      3,000, or 600 if the cases run trials.
    - `examples`: further cases.
    - `refuted_by`: the witness of a false statement, on which the body must fail.
    - `shown_by`: the witness of an existence claim.
    - `about`: an `About`. Without one, a claim of the family "property" is a self-test, and any other is "further".

    A failed `assert` refutes it, and so does returning False. Several `@claim`s may share one body.
    """
    if climb is not None:
        check_count(climb, "climb")
    strategies = {name: value for name, value in arguments.items() if isinstance(value, st.SearchStrategy)}
    if repr(st.data()) in map(repr, strategies.values()):  # a case must be known before it runs: it seeds the trials
        raise InputError(f"the claim {claim_id} cannot draw from st.data(): build its case with @st.composite")
    constants = {name: value for name, value in arguments.items() if name not in strategies}
    witness = shown_by if refuted_by is None else refuted_by
    expected = "supported" if refuted_by is None else "refuted"
    known = about or About(kind="self-test" if claim_id.startswith("property/") else "further")

    def decorate(body: Callable[..., None]) -> Callable[..., None]:
        others: list[Claim] = getattr(body, "claims", [])
        if others:  # what we were given is the test that the `@claim` below made
            body = others[0].body
        _check_body(claim_id, body)
        own = Claim(claim_id, body, strategies, constants, cases, climb, examples, witness, expected, known)
        claims = [own, *others]

        def test(request: pytest.FixtureRequest, rankagg_claim: Claim) -> None:
            _run_as_test(request, rankagg_claim)

        # Not `functools.wraps`, which would show pytest the body's parameters as fixtures.
        for attribute in ("__name__", "__doc__", "__module__"):
            setattr(test, attribute, getattr(body, attribute))
        vars(test)["claims"] = claims
        vars(test)["place_as"] = body  # pytest reports this file and line as the test's
        vars(test)["__test__"] = True  # so that pytest collects it, whatever it is called
        return pytest.mark.parametrize("rankagg_claim", claims, ids=[each.id for each in claims])(test)

    return decorate


HEADROOM_INSTANCE = Distribution.btl([1, 2, 3, 4, 5])
HEADROOM_EPSILON = 0.01
"""Every headroom in our ledger is measured on this instance, with this ε."""


def headroom_of_event(
    failures: Callable[[Distribution, int], Failures], size: Callable[[Distribution, float], int]
) -> Callable[[Check], float]:
    """An `About`'s `headroom`, if from `size(d, delta)` on, `failures(d, m)` are to have a chance of at most δ."""
    d = HEADROOM_INSTANCE
    delta = 0.05
    return lambda check: check.headroom(size(d, delta), delta, partial(failures, d))


def headroom_of_recovery(name: str, size: Callable[[Distribution, float], int]) -> Callable[[Check], float]:
    """The same, where the algorithm `name` must recover an optimal order."""
    return headroom_of_event(partial(misses, name), size)


def headroom_of_deviation(
    failures: Callable[[Distribution, float, int], Failures], size: Callable[[Distribution, float, float], int]
) -> Callable[[Check], float]:
    """The same, where both functions take an ε after `d`."""
    return headroom_of_event(
        lambda d, m: failures(d, HEADROOM_EPSILON, m), lambda d, delta: size(d, HEADROOM_EPSILON, delta)
    )
