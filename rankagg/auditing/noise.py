"""Does the ranker's noise shrink as comparisons accumulate? Elo's does not, so it never settles.

A consistent ranker's scores vary from sample to sample as 1/√m. We accuse only if an F-test shows them shrinking more
slowly than m^(-1/4), as they are and at a common range alike, and the ranker misorders noise-free counts as well.
"""

import math

import numpy as np
from scipy.special import fdtrc

from rankagg.auditing.cases import Case, btl_odds
from rankagg.auditing.results import Outcome
from rankagg.auditing.session import Session, example
from rankagg.model.types import Floats
from rankagg.rankers.conventions import standardised

LEVEL = 1e-7
NEAR_TIE = Case.of(btl_odds([49, 21, 51]))
_LOOKS = (6, 12, 18, 24, 32, 44, 60, 80)


def _variances(scores: list[Floats]) -> Floats:
    usable = [row for row in scores if np.isfinite(row).all()]
    if len(usable) < 3:
        return np.full(2, np.nan)
    views = ([row - row.mean() for row in usable], list(map(standardised, usable)))
    return np.array([np.var(view, axis=0, ddof=1).sum() for view in views])


def _persists(session: Session, case: Case, small: int, large: int) -> float | None:
    """The noise on `large` games as a share of that on `small`, if it provably shrinks too slowly."""
    scores: dict[int, list[Floats]] = {small: [], large: []}
    allowed = math.sqrt(small / large)  # the ratio of variances at a rate of m^(-1/4)
    for draws in _LOOKS:
        for m, count in ((small, 2 * draws), (large, draws)):
            # The sizes differ a little, or a ranker that shuffles with a fixed seed would end on the same games.
            for size in session.rng.integers(m * 6 // 10, m, count - len(scores[m])):
                scores[m].append(session.ask(case.optimum.d.sample(size, 1, session.rng).wins[0]).scores)
        with np.errstate(all="ignore"):
            ratio = float((_variances(scores[large]) / _variances(scores[small])).min())
        # Scores that jump, such as ranks, settle late even when they are right.
        if not ratio > (allowed / 2 if session.continuous else 0.15 if draws > _LOOKS[0] else -1):
            return None
        freedom = min(2, case.n - 2)
        chance = fdtrc(freedom * (draws - 1), freedom * (2 * draws - 1), ratio / allowed)
        if chance < LEVEL and (session.continuous or (draws > _LOOKS[2] and ratio > 0.5)):
            return math.sqrt(ratio)
    return None


def _misordered(session: Session, case: Case, scales: list[int], detail: str) -> Outcome | None:
    for scale in scales:
        case = case.only(session.rng.permutation(case.n))  # new labels shuffle the games of a seeded ranker
        answer = session.ask(wins := case.wins(scale))
        if answer.finite and not case.optimum.recovered_by(answer.scores):
            return Outcome("fails", detail, "noise", example(case, wins, answer, session.seed))
    return None


def lasting_noise(session: Session, case: Case | None = None) -> Outcome | None:
    """The failure, if there is one, on `case` or else on a near-tie."""
    if session.order_free and not case:
        return None
    if session.game_seconds:
        large = int(np.clip(0.1 / session.game_seconds, 32_000, 256_000))
        small = large // 128
    else:
        large, small = session.most, max(session.most // 10**4, 100)
    # The closest pair is near enough to show noise, and far enough that a large sample gets it right.
    edge = max(1, math.ceil(500 / math.sqrt(large)))
    ratio = _persists(session, case or Case.of(btl_odds([30, 50 + edge, 80, 50 - edge])), small, large)
    if ratio is None:
        return None
    case = case or NEAR_TIE
    detail = f"its scores vary {ratio:.2f} times as much on {large:,} games as on {small:,}, so it never settles"
    top = max(large // case.m, 8)
    if not (found := _misordered(session, case, session.rng.integers(top * 6 // 10, top, 60).tolist(), detail)):
        return None
    return _misordered(session, case, [1 + k // 4 for k in range(24)], detail) or found
