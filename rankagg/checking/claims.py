"""`@claim`: turns a statement into a pytest test that runs under Hypothesis and writes a row of the ledger."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.errors import UnsatisfiedAssumption

from rankagg.checking.evidence import LOOKS, Evidence, Failures, consistent, weigh
from rankagg.checking.ledger import PROPERTY, Ledger, Row
from rankagg.model.distribution import Distribution
from rankagg.plain import as_plain

THOROUGH_FACTOR = 10
_thorough = ContextVar("thorough", default=False)
Case: TypeAlias = Mapping[str, Any]
T = TypeVar("T")

deltas = st.sampled_from([0.05, 0.2, 0.01])
"""Failure probabilities that a few thousand trials can support."""


class InconclusiveError(Exception):
    """The evidence supports neither the claim nor its opposite."""


class Check:
    """What a claim's body uses to gather evidence on one case."""

    def __init__(self, row: Row, rng: np.random.Generator) -> None:
        self._row, self.rng, self.thorough = row, rng, _thorough.get()

    def _weigh(self, delta: float, failures: Failures, looks: int, *allowed: str) -> Evidence:
        found = weigh(delta, failures, self.rng, looks=looks)
        self.count(found.trials, tests=1)
        if found.verdict not in allowed:
            error = InconclusiveError if found.verdict == "inconclusive" else AssertionError
            raise error(f"{found.failures:,} of {found.trials:,} trials failed, against δ = {delta:.3g}")
        return found

    def fails_at_most(self, delta: float, failures: Failures) -> Evidence:
        """Require evidence that trials fail with probability below `delta`."""
        return self._weigh(delta, failures, LOOKS, "supported")

    def not_refuted(self, delta: float, failures: Failures, *, looks: int = 3) -> Evidence:
        """For a nearly tight claim, which no affordable run could support: require no evidence against it."""
        return self._weigh(delta, failures, looks, "supported", "inconclusive")

    def fails_more_than(self, delta: float, failures: Failures) -> Evidence:
        """Require evidence that trials fail with probability above `delta`."""
        return self._weigh(delta, failures, LOOKS, "refuted")

    def frequencies(self, counts: Any, trials: int, probabilities: Any) -> None:
        """Require that each count could be Binomial(trials, its probability)."""
        self.count(trials, tests=1)
        if not consistent(counts, trials, probabilities):
            raise AssertionError(f"counts {counts} in {trials:,} trials contradict the probabilities {probabilities}")

    def count(self, trials: int, *, tests: int = 0) -> None:
        """Enter in the ledger the trials, and the tests at `evidence.LEVEL`, that the body ran by itself."""
        self._row.trials += int(trials)
        self._row.tests += tests

    def note(self, text: str) -> None:
        """Put a measured figure in the ledger's row."""
        self._row.note = text


def sized(
    strategy: Callable[..., st.SearchStrategy[T]], *args: Any, items: tuple[int, int] = (6, 12), **options: Any
) -> st.SearchStrategy[T]:
    """`strategy(...)` with `max_items=items[0]`, or `items[1]` in a thorough run."""
    choices = [strategy(*args, max_items=most, **options) for most in items]
    return st.none().flatmap(lambda _: choices[_thorough.get()])


def _shown(case: Case | None) -> dict[str, Any] | None:
    """A case as JSON values. The `P` and `mu` of its distribution `d` stand beside its other arguments."""
    if case is None:
        return None
    shown: dict[str, Any] = as_plain(case)
    if isinstance(case.get("d"), Distribution):
        return dict(shown.pop("d") | shown)
    return shown


@dataclass(frozen=True)
class Claim:
    id: str
    body: Callable[..., None]
    strategies: Mapping[str, st.SearchStrategy[Any]]
    constants: Case
    cases: int
    examples: Sequence[Case]
    witness: Case | None
    expected: str

    def blank_row(self) -> Row:
        statement = " ".join((self.body.__doc__ or "").split("\n\n")[0].split())
        for name, value in self.constants.items():
            statement = statement.replace(f"{{{name}}}", str(value))
        code = self.body.__code__
        return Row(self.id, statement, self.expected, place=f"{Path(code.co_filename).name}:{code.co_firstlineno}")

    def run(self, seed: int = 0, thorough: bool = False) -> tuple[Row, Exception | None]:
        """Try the witness, the examples and the drawn cases. Gives the row, and whatever the body raised."""
        row, passed, seen, failure = self.blank_row(), set(), set(), None

        def attempt(case: Case) -> None:
            shown = _shown(case)
            key = hashlib.sha256(json.dumps([self.id, seed, shown]).encode()).digest()
            if key not in passed:
                try:
                    self.body(Check(row, np.random.default_rng(list(key))), **self.constants, **case)
                except UnsatisfiedAssumption:
                    raise
                except Exception:
                    row.witness = shown
                    seen.add(key)
                    raise
                passed.add(key)

        token = _thorough.set(thorough)
        try:
            pinned = [*([] if self.witness is None else [self.witness]), *self.examples]
            for case in pinned or ([] if self.strategies else [{}]):
                attempt(case)
            if self.strategies:
                self._search(attempt, seed, self.cases * (THOROUGH_FACTOR if thorough else 1))
            row.verdict = "supported" if self.expected == "supported" else "inconclusive"
            row.witness = _shown(self.witness)
        except Exception as error:
            failure = error
            verdicts: dict[type, str] = {AssertionError: "refuted", InconclusiveError: "inconclusive"}
            row.verdict = verdicts.get(type(error), "error")
            if not row.as_expected:
                row.note = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]:.200}"
        finally:
            _thorough.reset(token)
        row.cases, row.digest = len(passed | seen), hashlib.sha256(b"".join(sorted(passed | seen))).hexdigest()[:12]
        return row, failure

    def _search(self, attempt: Callable[[Case], None], seed: int, cases: int) -> None:
        @hypothesis.seed(f"{self.id} {seed}")
        @hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=cases,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink],
            database=None,
            deadline=None,
            derandomize=False,
            print_blob=False,
            report_multiple_bugs=False,
            suppress_health_check=[hypothesis.HealthCheck.too_slow, hypothesis.HealthCheck.large_base_example],
        )
        @hypothesis.given(st.fixed_dictionaries(dict(self.strategies)))
        def search(case: Case) -> None:
            attempt(case)

        search()


def claim(
    claim_id: str,
    /,
    *,
    cases: int = 30,
    examples: Sequence[Case] = (),
    refuted_by: Case | None = None,
    shown_by: Case | None = None,
    **arguments: Any,
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Declare `body(check, **arguments)` a claim. Its docstring is the statement, and a failed `assert` refutes it.

    An argument that is a strategy is drawn `cases` times; any other is passed as it is, and fills `{name}` in the
    statement. `examples` are further cases. `refuted_by` pins the witness of a false statement, on which the body must
    fail; `shown_by` pins that of an existence claim. Several `@claim`s may share one body.
    """
    strategies = {name: value for name, value in arguments.items() if isinstance(value, st.SearchStrategy)}
    constants = {name: value for name, value in arguments.items() if name not in strategies}
    witness, expected = (shown_by, "supported") if refuted_by is None else (refuted_by, "refuted")

    def decorate(body: Callable[..., None]) -> Callable[..., None]:
        others: list[Claim] = getattr(body, "claims", [])
        body = others[0].body if others else body
        claims = [Claim(claim_id, body, strategies, constants, cases, examples, witness, expected), *others]

        def test(request: pytest.FixtureRequest, rankagg_claim: Claim) -> None:
            __tracebackhide__ = True
            ledger = Ledger([], request.config.option.rankagg_seed, request.config.option.rankagg_thorough)
            row, failure = rankagg_claim.run(ledger.seed, ledger.thorough)
            request.node.user_properties.append((PROPERTY, json.dumps(asdict(row))))
            if not row.as_expected:
                raise AssertionError(
                    f"{row.id} is {row.verdict}, not {row.expected}\n"
                    f"case: {json.dumps(row.witness)}\nreplay: {ledger.replay(row)}"
                ) from failure

        test.__name__, test.__doc__, test.__module__ = body.__name__, body.__doc__, body.__module__
        vars(test)["claims"] = claims
        return pytest.mark.parametrize("rankagg_claim", claims, ids=[each.id for each in claims])(test)

    return decorate
