"""`@claim`: turns a statement into a pytest test that runs under Hypothesis and writes a row of the ledger."""

import inspect
import json
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

import pytest
from hypothesis import strategies as st

from rankagg.checking.about import About
from rankagg.checking.ledger import PROPERTY
from rankagg.checking.running import Case, Claim, is_thorough
from rankagg.checking.suites import is_ours
from rankagg.errors import InputError

T = TypeVar("T")

deltas = st.sampled_from([0.05, 0.2, 0.01])
"""Failure probabilities that a few thousand trials can support."""


def sized(
    strategy: Callable[..., st.SearchStrategy[T]], *args: Any, items: tuple[int, int] = (6, 12), **options: Any
) -> st.SearchStrategy[T]:
    """`strategy(*args, **options)` with `max_items=items[0]`, or `items[1]` in a thorough run."""
    usual, larger = (strategy(*args, max_items=most, **options) for most in items)
    return st.none().flatmap(lambda _: larger if is_thorough.get() else usual)


def _replay(request: pytest.FixtureRequest, claim: Claim, seed: int, thorough: bool) -> str:
    """The command that runs this claim's cases again. `rankagg verify` knows only our own claims."""
    if is_ours(claim.file):
        words = ["rankagg", "verify", claim.id, "--seed", str(seed)]
        return shlex.join([*words, "--thorough"] if thorough else words)
    words = ["pytest", os.path.relpath(request.path, request.config.invocation_params.dir)]
    if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        words += ["-p", "rankagg.plugin"]
    words += ["--rankagg-claim", claim.id, "--rankagg-seed", str(seed)]
    return shlex.join([*words, "--rankagg-thorough"] if thorough else words)


def _run_as_test(request: pytest.FixtureRequest, claim: Claim) -> None:
    __tracebackhide__ = True
    # Without the plugin these options do not exist. The claim still runs, and only the ledger is missing.
    seed = request.config.getoption("rankagg_seed", default=0)
    thorough = request.config.getoption("rankagg_thorough", default=False)
    row, failure = claim.run(seed, thorough)
    row.replay = _replay(request, claim, seed, thorough)
    request.node.user_properties.append((PROPERTY, json.dumps(asdict(row))))
    if not row.as_expected:
        raise AssertionError(
            f"{row.id} is {row.verdict}, not {row.expected}\ncase: {json.dumps(row.witness)}\nreplay: {row.replay}"
        ) from failure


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
    examples: Sequence[Case] = (),
    refuted_by: Case | None = None,
    shown_by: Case | None = None,
    about: About | None = None,
    **arguments: Any,
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Declare `body(check, **arguments)` a claim. Its docstring is the statement. A failed `assert` refutes it, and so
    does returning False.

    - `claim_id` names the row. What comes before a slash is its family.
    - Those `arguments` that are strategies are drawn until there are `cases` distinct cases. Any other is passed as it
      is, and fills `{name}` in the statement.
    - `examples` are further cases.
    - `refuted_by` pins the witness of a false statement, on which the body must fail. `shown_by` pins that of an
      existence claim.
    - `about` is an `About`. Without one, a claim of the family "property" is a self-test, and any other is "further".

    Several `@claim`s may share one body.
    """
    strategies = {name: value for name, value in arguments.items() if isinstance(value, st.SearchStrategy)}
    constants = {name: value for name, value in arguments.items() if name not in strategies}
    witness = shown_by if refuted_by is None else refuted_by
    expected = "supported" if refuted_by is None else "refuted"
    known = about or About(kind="self-test" if claim_id.startswith("property/") else "further")

    def decorate(body: Callable[..., None]) -> Callable[..., None]:
        others: list[Claim] = getattr(body, "claims", [])
        if others:  # what we were given is the test that the `@claim` below made
            body = others[0].body
        _check_body(claim_id, body)
        claims = [Claim(claim_id, body, strategies, constants, cases, examples, witness, expected, known), *others]

        def test(request: pytest.FixtureRequest, rankagg_claim: Claim) -> None:
            __tracebackhide__ = True
            _run_as_test(request, rankagg_claim)

        # Not `functools.wraps`, which would show pytest the body's parameters as fixtures.
        for attribute in ("__name__", "__doc__", "__module__"):
            setattr(test, attribute, getattr(body, attribute))
        vars(test)["claims"] = claims
        return pytest.mark.parametrize("rankagg_claim", claims, ids=[each.id for each in claims])(test)

    return decorate
