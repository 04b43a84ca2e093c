"""Whether win probabilities and intervals are right on average. These tests are statistical, and no `Relation`s.

Scores have no common unit, so an interval should cover what the ranker itself gives on the expected counts. That tests
its width and leaves a prior's pull out of account.
"""

import numpy as np
from scipy.special import stdtrit

from rankagg.auditing.cases import Case, btl_odds
from rankagg.auditing.faults import outside
from rankagg.auditing.results import AuditWitness, Outcome
from rankagg.auditing.session import CutShort, Session
from rankagg.checking.evidence import at_least
from rankagg.model.types import Floats

SPREAD = Case.of(btl_odds([2, 8, 1]))
"""Its win rates are 2/3, 4/5 and 8/9."""
ALLOWED_BIAS = 0.05
"""A scale that is off by a factor of √2 misses by 0.07 here. A Gaussian curve for the logistic misses by about 0.01."""


def _forecast(session: Session, wins: Floats) -> Floats:
    p = session.ask(wins, extra="probabilities", large=True).extra
    if p is None or np.isnan(p).any():
        raise CutShort(f"it gave no win probabilities on {wins.sum():.3g} games")
    return p


def _bias(session: Session, wins: Floats, looks: tuple[int, ...] = (4, 8, 16, 32, 64)) -> tuple[Floats, bool]:
    """The mean error of each pair's probability over shuffles, and whether one is surely beyond the tolerance."""
    errors: list[Floats] = []
    for shuffles in looks:
        errors += [_forecast(session, wins) - SPREAD.shares for _ in range(shuffles - len(errors))]
        mean = np.mean(errors, axis=0) * (SPREAD.games > 0)
        standard_error = np.std(errors, axis=0, ddof=1) / np.sqrt(shuffles)
        reach = -stdtrit(shuffles - 1, 1e-7) * standard_error  # that of a t-test at this level
        is_sure = bool((abs(mean) - reach > ALLOWED_BIAS).any())
        if is_sure or (abs(mean) + 2 * standard_error).max() <= ALLOWED_BIAS:
            break
    return mean, is_sure


def calibration(session: Session) -> Outcome:
    """Under BTL and on many games, the win probabilities must come near the true ones, on average over shuffles."""
    # So few games only show whether an error is closing, since a prior can hide a scale that is too sharp.
    on_fewest, _ = _bias(session, SPREAD.wins(300 // SPREAD.m), looks=(4, 8))
    earlier = abs(on_fewest).max()
    for size in (3000, 30_000) if session.traits.pays_per_game else (3000, 30_000, 10**7, 10**9):
        wins = SPREAD.wins(size // SPREAD.m)
        mean, is_sure = _bias(session, wins)
        i, j = np.unravel_index(np.argmax(abs(mean)), mean.shape)
        error = abs(mean[i, j])
        if error <= ALLOWED_BIAS:
            return Outcome("passes", f"its win probabilities are within {ALLOWED_BIAS} of the true ones")
        # A prior, or small steps, can hold a probability near 1/2 for long. Neither pushes it beyond the true one.
        is_too_sharp = mean[i, j] * (SPREAD.shares[i, j] - 0.5) > 0
        is_lasting = is_sure and error >= 0.9 * earlier  # one that shrinks faster may be a prior's
        if is_lasting and is_too_sharp and session.traits.pays_per_game:
            break
        earlier = error

    true = SPREAD.shares[i, j]
    said = f"it says {true + mean[i, j]:.2f} on {wins.sum():,.0f} games"
    detail = f"item {i} beats item {j} with probability {true:.2f}, but {said}"
    if not is_lasting:
        return Outcome("inconclusive", f"{detail}, which chance or too few games might explain")
    claim = (
        "p = np.mean([run_probabilities(ranker, wins, seed) for seed in range(16)], axis=0)\n"
        f"assert abs(p[{i}, {j}] - {true:.4f}) <= {ALLOWED_BIAS}"
    )
    answer = session.ask(wins, large=True)
    witness = AuditWitness(wins, answer.row_order, answer.scores, P=SPREAD.P, claim=claim)
    # Less than a scale that is off by √2 can come from the method's curve, or from its expecting many draws.
    return Outcome("fails", detail, "miscalibrated", witness, of_the_method=bool(error < 0.07))


INTERVAL_CASE = Case(btl_odds([2, 4, 1, 3]), 105 * (1 - np.eye(4, dtype=np.int64)))
"""Each pair has enough games for the normal approximation, and a number that realises its odds."""

_COVERAGE_TEST = """wins = np.array(wins)
rng = np.random.default_rng(0)
played = np.triu(wins + wins.T)
truth = np.median([run_intervals(ranker, wins, seed)[[0, 2], {item}].mean() for seed in range(9)])
covered = 0
for _ in range({samples}):
    won = rng.binomial(played, wins / np.maximum(wins + wins.T, 1))
    low, _, high = run_intervals(ranker, won + (played - won).T, seed)[:, {item}]
    covered += low <= truth <= high
assert covered / {samples} >= {least:.2f}"""


def _intervals(session: Session, wins: Floats) -> Floats:
    found = session.ask(wins, extra="intervals").extra
    if found is None:
        raise CutShort("it gives intervals on some plain inputs, but not on all")
    return found


def _centres(session: Session, wins: Floats) -> Floats:
    """The middle of each interval, since a cautious score may be its low end. A bootstrap varies, hence the median."""
    low, scores, high = np.stack([_intervals(session, wins) for _ in range(9)], axis=1)
    return np.asarray(np.median(np.where(np.isfinite(high - low), (low + high) / 2, scores), axis=0))


def coverage(session: Session) -> Outcome:
    """Under BTL, each interval covers the truth about as often as it promises."""
    expected = INTERVAL_CASE.wins()
    first = session.ask(expected, extra="intervals")
    confidence = first.confidence or session.convention.options.get("confidence_level", 0.95)
    allowed = 1 - confidence + 0.1  # intervals may miss a little more often than they promise, as a bootstrap's do
    if not 0.1 < confidence < 1:
        return Outcome("not applicable", f"a confidence level of {confidence} cannot be tested")

    truth = _centres(session, expected)
    missed: list[np.ndarray] = []
    looks = (40, 80, 160, 320, 640, 1280)
    for samples in looks:
        for wins in INTERVAL_CASE.truth.d.sample(INTERVAL_CASE.m, samples - len(missed), session.rng).wins:
            missed.append(outside(_intervals(session, wins), truth) > 0)
        misses = np.sum(missed, axis=0)
        item = int(np.argmax(misses))
        seen = f"covered the truth in {samples - misses[item]} of {samples} samples"
        if misses[item] <= allowed * samples:
            return Outcome("passes", f"each {confidence:.0%} interval {seen}, or more")
        detail = f"the {confidence:.0%} interval of item {item} {seen}"
        tests = len(looks) * INTERVAL_CASE.n
        if at_least(misses[item], samples, allowed) <= 1e-9 / tests:
            claim = _COVERAGE_TEST.format(item=item, samples=max(samples, 200), least=1 - allowed)
            witness = AuditWitness(expected, first.row_order, first.scores, P=INTERVAL_CASE.P, claim=claim)
            return Outcome("fails", detail, "undercovers", witness)
    return Outcome("inconclusive", f"{detail}, which is too few to pass and too many to fail")
