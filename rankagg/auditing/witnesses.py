"""From a ranker's answer on a case to a witness, and from a witness to one on fewer games."""

from dataclasses import replace

import numpy as np

from rankagg.auditing.cases import Case
from rankagg.auditing.results import Cause, Example, Outcome
from rankagg.auditing.session import Session
from rankagg.auditing.worker import Answer
from rankagg.model.types import Floats

SAME_SHUFFLE = 0
"""One row order serves a case at every size, since an iteration may visit items in the order that they first appear."""


def is_right(case: Case, answer: Answer) -> bool:
    """Whether `answer` gives the right order for `case`, with no tie."""
    return bool(case.truth.recovered_by(answer.scores))


def example(case: Case, wins: Floats, answer: Answer) -> Example:
    """The witness that `wins`, counts of `case`, led to `answer`. It names the pair that is furthest out of order."""
    scores = answer.scores
    pairs = case.truth.wrong_pairs(scores) if answer.finite else []
    worst = min(pairs, key=lambda pair: scores[pair[0]] - scores[pair[1]], default=None)
    return Example(wins, answer.row_order, scores, case.truth.order, worst, P=case.P.astype(str).tolist())


def fault(case: Case, wins: Floats, answer: Answer) -> Outcome | None:
    """The failure, if `answer` holds no usable scores. `wins` are counts of `case`, so no refusal is justified."""
    if not np.isnan(answer.scores).any():
        return None
    cause: Cause
    if answer.trouble is None:
        cause = "ties-or-nan"
    elif answer.trouble == "hung":
        cause = "time-out"
    else:
        cause = "crash"
    return Outcome("fails", answer.detail or "returned NaN", cause, example(case, wins, answer))


def on_fewest_games(session: Session, case: Case, failure: Outcome) -> Outcome:
    """The same `failure` of `case`, at the least power of ten at which the ranker of `session` shows it."""
    assert failure.witness
    pair = failure.witness.pair
    scale = 1
    while case.m * scale < failure.witness.wins.sum():
        wins = case.wins(scale)
        answer = session.ask(wins, SAME_SHUFFLE)
        if pair is None:
            again = fault(case, wins, answer)
            if again and again.cause == failure.cause:
                return again
        elif pair in case.truth.wrong_pairs(answer.scores, strict=failure.cause != "ties-or-nan"):
            return replace(failure, witness=replace(example(case, wins, answer), pair=pair))
        scale *= 10
    return failure
