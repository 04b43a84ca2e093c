"""Drawing matrices with Hypothesis, which climbs towards a failure and shrinks it."""

from contextlib import suppress

import hypothesis

from rankagg.counterexamples.question import Question
from rankagg.counterexamples.witness import Sampled, Witness
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.strategies import distributions

MAX_EXPONENT = 2
"""How hard the cases get. A ranker needs a game for each unit of a denominator, so it gets only the tame ones."""


class _Found(Exception):
    pass


class _Stop(BaseException):
    """Leaves Hypothesis at once, without being taken for a failure."""

    def __init__(self, error: InputError | None = None) -> None:
        self.error = error


def sample_size(question: Question, n: int, samples: int) -> Witness | None:
    """The failure with the least denominator that this many examples on n items lead to."""
    record = question.record
    failures: list[Witness] = []
    seen: set[str] = set()
    strategy = distributions(
        question.condition,
        skewed=None if record.vary_mu else False,
        min_items=n,
        max_items=n,
        ties=record.ties,
        extremes=record.extremes,
        max_exponent=0 if question.subject.convention else MAX_EXPONENT,
    )

    @hypothesis.seed(record.seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=samples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def holds(d: Distribution) -> None:
        if question.out_of_time():
            raise _Stop
        try:
            violation, nearness = question.subject.judge(d)
        except InputError as error:
            raise _Stop(error) from None
        seen.add(repr(d))
        hypothesis.target(nearness)
        if violation:
            failures.append(Witness(d, violation, "sampled"))
            raise _Found

    try:
        # A user's condition may be met by none of the draws.
        with suppress(_Found, hypothesis.errors.Unsatisfiable):
            holds()
    except _Stop as stop:
        if stop.error and not failures:
            raise stop.error from stop.error.__cause__
    except hypothesis.errors.Flaky as error:
        raise InputError(f"{record.subject} gave two answers for one matrix, so no witness would hold") from error
    record.sampled.append(Sampled(n, len(seen)))
    return min(failures, key=lambda found: found.denominator, default=None)
