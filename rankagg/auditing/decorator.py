"""An audit as pytest tests, one for each ranker and check."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pytest

from rankagg.auditing.results import Audit, named
from rankagg.auditing.run import audit
from rankagg.rankers.loading import Function, label

RankerLike = str | Function
Reasons = Mapping[str, str]


@dataclass(frozen=True)
class AuditCheck:
    """Call it with a ranker. It raises AssertionError if the ranker fails."""

    name: str
    audited: Callable[[RankerLike], Audit]

    def __call__(self, ranker: RankerLike) -> None:
        __tracebackhide__ = True
        outcome = self.audited(ranker).outcomes[self.name]
        if outcome.verdict == "inconclusive":  # neither a pass nor the failure that may be expected
            pytest.fail(f"{self.name} is inconclusive: {outcome.detail}")
        if outcome.verdict == "fails":
            raise AssertionError(f"{self.name} fails ({outcome.cause}): {outcome.detail}\n\n{outcome.test}")


def parametrize_with_checks(
    rankers: RankerLike | Iterable[RankerLike],
    *,
    checks: str | Iterable[str] = "all",
    expected_failures: Reasons | Callable[[RankerLike], Reasons] | None = None,
    **settings: Any,
) -> pytest.MarkDecorator:
    """Decorates `def test(ranker, check): check(ranker)`. Each ranker is audited once, when its first test runs.

    `expected_failures` maps names of checks to reasons, or is a function from a ranker to such a mapping. They are
    strict: one that starts to pass fails its test. The other settings are those of `audit`.
    """
    names, audits, parameters = named(checks), dict[int, tuple[RankerLike, Audit]](), []

    def audited(ranker: RankerLike) -> Audit:
        if id(ranker) not in audits:
            audits[id(ranker)] = ranker, audit(ranker, only=names, **settings)  # holding it keeps its id unique
        return audits[id(ranker)][1]

    for ranker in [rankers] if isinstance(rankers, str) or callable(rankers) else rankers:
        expected = expected_failures(ranker) if callable(expected_failures) else expected_failures
        reasons = {name: reason for group, reason in (expected or {}).items() for name in named(group)}
        for name in names:
            marks = (
                [pytest.mark.xfail(reason=reasons[name], raises=AssertionError, strict=True)] if name in reasons else []
            )
            parameters.append(
                pytest.param(ranker, AuditCheck(name, audited), marks=marks, id=f"{label(ranker)}-{name}")
            )
    return pytest.mark.parametrize(("ranker", "check"), parameters)
