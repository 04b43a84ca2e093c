"""Is a wrong order the ranker's limit? Make sure of it before saying so.

A consistent ranker may be wrong on any one input, through a prior or through chance. So a wrong order is only a
suspicion, which is dropped as soon as the ranker is right on ten, a hundred or more times the games. A pair's *gap*
here is by how much the loser outscores the winner, as a share of the range of the scores.

Elo has no limit, since its noise does not shrink. A consistent ranker's scores vary from sample to sample as 1/√m. We
say "noise" only if an F-test shows them shrinking more slowly than m^(-1/4), as they are and at a common range alike,
and the ranker misorders noise-free counts as well. The *ratio* is the variance on large samples over that on small.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from rankagg.auditing.cases import LEAST_ITEMS, MILD_SKEW, PLAIN, Case, btl_odds
from rankagg.auditing.faults import levels
from rankagg.auditing.results import AuditWitness, Cause, Outcome
from rankagg.auditing.session import Session, cause_of
from rankagg.auditing.worker import Answer
from rankagg.checking.evidence import weigh
from rankagg.model.ties import SOLVER_NOISE
from rankagg.model.types import Floats

SAME_SHUFFLE = 0
"""One row order serves a case at every size, since an iteration may visit items in the order that they first appear."""


CaseOutcome = Outcome | Literal["right", "unsettled"]
"""What one case shows: a failure, the right order, or a wrong order that could not be confirmed."""


def _scales(session: Session, case: Case) -> list[int]:
    """The powers of ten by which to multiply `case`, from a first look to the most that `session`'s ranker takes."""
    scale = 1
    while session.traits.unlimited and case.least * scale < 10**4:  # few priors outweigh that
        scale *= 10
    found = [scale]
    while case.m * found[-1] * 10 <= session.traits.most_games:
        found.append(found[-1] * 10)
    return found


def first_look(session: Session, case: Case) -> tuple[Floats, Answer]:
    """The first counts of `case` to try, and the ranker's answer."""
    wins = case.wins(_scales(session, case)[0])
    return wins, session.ask(wins, SAME_SHUFFLE)


def is_right(case: Case, answer: Answer) -> bool:
    """Whether `answer` gives the right order for `case`, with no tie."""
    return bool(case.truth.recovered_by(answer.scores))


def _witness(case: Case, wins: Floats, answer: Answer) -> AuditWitness:
    """The witness that `wins`, counts of `case`, led to `answer`. It names the pair that is furthest out of order."""
    scores = answer.scores
    pairs = case.truth.wrong_pairs(scores) if answer.finite else []
    worst = min(pairs, key=lambda pair: scores[pair[0]] - scores[pair[1]], default=None)
    return AuditWitness(wins, answer.row_order, scores, case.truth.order, worst, P=case.P)


def without_scores(case: Case, wins: Floats, answer: Answer) -> Outcome | None:
    """The failure, if `answer` holds no usable scores. `wins` are counts of `case`, so no refusal is justified."""
    if not np.isnan(answer.scores).any():
        return None
    return Outcome("fails", answer.detail or "returned NaN", cause_of(answer), _witness(case, wins, answer))


def _on_fewest_games(session: Session, case: Case, failure: Outcome) -> Outcome:
    """The same `failure` of `case`, at the least power of ten at which the ranker of `session` shows it."""
    assert failure.witness
    pair = failure.witness.pair
    scale = 1
    while case.m * scale < failure.witness.wins.sum():
        wins = case.wins(scale)
        answer = session.ask(wins, SAME_SHUFFLE)
        if pair is None:
            again = without_scores(case, wins, answer)
            if again and again.cause == failure.cause:
                return again
        elif pair in case.truth.wrong_pairs(answer.scores, strict=failure.cause != "ties-or-nan"):
            return replace(failure, witness=replace(_witness(case, wins, answer), pair=pair))
        scale *= 10
    return failure


def _fewer_items(session: Session, case: Case, answer: Answer, in_cell: Callable[[Case], bool]) -> Case:
    """Drop items while the case stays in its cell and goes wrong in the same way."""
    if case.n <= max(LEAST_ITEMS, case.target.min_items):
        return case
    for smaller in filter(in_cell, map(case.only, itertools.combinations(range(case.n), case.n - 1))):
        _, again = first_look(session, smaller)
        same_way = again.trouble == answer.trouble and again.finite == answer.finite
        if same_way and not is_right(smaller, again):
            return _fewer_items(session, smaller, again, in_cell)
    return case


def shrunk_failure(
    session: Session, case: Case, answer: Answer, failure: Outcome, in_cell: Callable[[Case], bool]
) -> Outcome:
    """The `failure` of an `answer` that holds no scores, on as few items and games as show it."""
    if failure.cause == "time-out":  # each further try would cost a timeout
        return failure
    if session.ranker.running:  # otherwise each try would cost the start of a process
        smaller = _fewer_items(session, case, answer, in_cell)
        if again := without_scores(smaller, *first_look(session, smaller)):
            return _on_fewest_games(session, smaller, again)
    return _on_fewest_games(session, case, failure)


# Noise that more games do not shrink.


def _jittered(session: Session, size: int, count: int) -> list[int]:
    """Sizes vary, or a ranker that shuffles with a fixed seed would end on the same games."""
    return [int(drawn) for drawn in session.rng.integers(int(0.6 * size), size, count)]


def _sampled_scores(session: Session, case: Case, size: int, count: int) -> list[Floats]:
    samples = [case.truth.d.sample(m, 1, session.rng).wins[0] for m in _jittered(session, size, count)]
    return [session.ask(wins).scores for wins in samples]


def _variances(answers: list[Floats]) -> Floats:
    """The total variance of the scores as they are, and at a common range: some rankers' scores grow with m."""
    usable = [scores for scores in answers if np.isfinite(scores).all()]
    if len(usable) < 3:  # no variance worth testing
        return np.full(2, np.nan)
    centred = [scores - scores.mean() for scores in usable]
    return np.array([np.var(view, axis=0, ddof=1).sum() for view in (centred, list(map(levels, usable)))])


def _persisting_share(session: Session, case: Case, small: int, large: int) -> float | None:
    """The noise on `large` games as a share of that on `small`, if the test shows that it shrinks too slowly."""
    bound = math.sqrt(small / large)  # the ratio at a rate of m^(-1/4)
    freedom = min(2, case.n - 2)  # the scores move together, and centring and scaling take one each
    on_small: list[Floats] = []
    on_large: list[Floats] = []
    for samples in (6, 12, 18, 24, 32, 44, 60, 80):
        on_small += _sampled_scores(session, case, small, 2 * samples - len(on_small))  # these are cheap
        on_large += _sampled_scores(session, case, large, samples - len(on_large))
        ratio = float((_variances(on_large) / _variances(on_small)).min())
        if session.traits.continuous:
            is_cleared = ratio <= 0.5 * bound  # it will not come to exceed the bound
            is_convincing = True
        else:
            # Ranks settle late even when they are right, a few may agree by chance, and the F-test fits them badly.
            is_cleared = samples > 6 and ratio <= 0.15
            is_convincing = samples >= 24 and ratio > 0.5
        if is_cleared or math.isnan(ratio):  # NaN is no noise at either size, or no scores
            return None
        chance = fdtrc(freedom * (samples - 1), freedom * (2 * samples - 1), ratio / bound)
        if is_convincing and chance < 1e-7:  # an audit may run the test hundreds of times, on scores far from normal
            return math.sqrt(ratio)
    return None


def _misordered(session: Session, case: Case, scales: list[int], detail: str) -> Outcome | None:
    for scale in scales:
        case = case.only(session.rng.permutation(case.n))  # new labels shuffle the games of a seeded ranker
        wins = case.wins(scale)
        answer = session.ask(wins)
        if answer.finite and not is_right(case, answer):
            return Outcome("fails", detail, "noise", _witness(case, wins, answer))
    return None


def _relapses(session: Session, case: Case, scales: list[int]) -> bool:
    """Whether the ranker is wrong on noise-free counts after it was right on fewer.

    One that waits for significance never is. Yet its answers vary from sample to sample at the size where its test
    begins to reject, and with limited games that may be the largest size that we can try.
    """
    results = (is_right(case, session.ask(case.wins(scale))) for scale in sorted(scales))
    return any(before and not after for before, after in itertools.pairwise(results))


def _lasting_noise(session: Session, case: Case | None = None) -> Outcome | None:
    """The failure, if the ranker never settles: on `case`, or by default on a near-tie."""
    # The first sizes put a consistent ranker's ratio at 1/128 and the bound at 1/11, which a few dozen samples tell.
    most = session.traits.most_games
    small, large = (250, 32_000) if session.traits.pays_per_game else (max(most // 10**4, 100), most)
    edge = math.ceil(500 / math.sqrt(large))  # near enough to show noise, and far enough for these games to order
    share = _persisting_share(session, case or Case.of(btl_odds([30, 50 + edge, 80, 50 - edge])), small, large)
    if share is None:
        return None

    leaders = [100 * k for k in range(1, session.target.min_items - 1)]  # they push the near-tie to the edge of a top
    case = case or replace(Case.of(btl_odds([49, 21, 51, *leaders])), target=session.target)
    detail = f"its scores vary {share:.2f} times as much on {large:,} games as on {small:,}, so it never settles"
    large_scales = _jittered(session, max(large // case.m, 8), 60)
    if not session.traits.unlimited and not _relapses(session, case, large_scales):
        return None
    failure = _misordered(session, case, large_scales, detail)
    if failure is None:
        return None
    # A shorter witness is sought a few times at each size, since the ranker is noisy.
    return _misordered(session, case, np.repeat(range(1, 7), 4).tolist(), detail) or failure


# A wrong order that more games do not put right.


def _gap(scores: Floats, pair: tuple[int, int]) -> float:
    winner, loser = pair
    return float(levels(scores)[loser] - levels(scores)[winner])


@dataclass(frozen=True)
class _Suspicion:
    """A pair that is out of order at `scale`, in a case that was wrong at every smaller scale too."""

    case: Case
    scale: int
    pair: tuple[int, int]
    gaps: list[float]
    """The pair's gap at each scale so far."""
    witness: AuditWitness

    @property
    def games(self) -> int:
        return self.case.m * self.scale

    @property
    def tied(self) -> bool:
        return self.gaps[-1] <= SOLVER_NOISE


def _has_stopped(suspicion: _Suspicion, continuous: bool) -> bool:
    """Whether the gap has visibly stopped moving. Where games are limited, this stands in for the limit itself."""
    if len(suspicion.gaps) < 2:
        return False
    rarest = suspicion.case.least * suspicion.scale
    if suspicion.tied or not continuous:
        # It may be waiting for significance. No test asks for a lead of more than 14 standard errors.
        return rarest >= max(1000, (14 / suspicion.case.gap) ** 2)
    gap = suspicion.gaps[-1]
    moves = abs(np.diff(suspicion.gaps))
    if moves[-1] <= 1e-4 * gap:  # a prior would move it further
        return True
    if len(moves) < 2 or rarest < 500:  # on fewer, a pattern may be rounding
        return False
    # Moves that fall to a third, as with a bias of order 1/√m, then add up to a fortieth of the gap.
    return bool(moves[-1] <= moves[-2] / 3 and moves[-1] <= gap / 20)


def _scale_up(session: Session, case: Case) -> _Suspicion | Literal["right", "unsettled"]:
    """Give the case ever more games, until the ranker is right or there is no point in going on."""
    traits = session.traits
    history: list[Floats] = []
    suspicion = None
    for scale in _scales(session, case):
        wins = case.wins(scale)
        answer = session.ask(wins, SAME_SHUFFLE)
        if is_right(case, answer):
            return "right"
        if np.isnan(answer.scores).any():
            break
        history.append(answer.scores)
        witness = _witness(case, wins, answer)
        pair = witness.pair or case.truth.wrong_pairs(answer.scores)[0]
        gaps = [_gap(scores, pair) for scores in history]
        suspicion = _Suspicion(case, scale, pair, gaps, replace(witness, pair=pair))
        far_enough = traits.pays_per_game and suspicion.games >= 5000  # even if the gap has stopped before
        if far_enough and _has_stopped(suspicion, traits.continuous):
            break
    if suspicion is None or len(history) < 2:
        return "unsettled"
    return suspicion


def _repeats_nearby(session: Session, suspicion: _Suspicion) -> bool:
    gap = suspicion.gaps[-1]
    # Ranks repeat by chance more easily.
    for tenths in (9, 8) if session.traits.continuous else (9, 8, 7, 6, 5):
        answer = session.ask(suspicion.case.wins(suspicion.scale * tenths // 10))
        difference = abs(_gap(answer.scores, suspicion.pair) - gap)
        if not difference <= 0.02 * gap + SOLVER_NOISE:  # NaN is no repeat
            return False
    return True


def _failure(session: Session, suspicion: _Suspicion, evidence: str = "") -> Outcome:
    winner, loser = suspicion.pair
    cause: Cause = "ties-or-nan" if suspicion.tied else "wrong-limit"
    verb = "ties with" if suspicion.tied else "scores below"
    detail = f"item {winner} beats item {loser}, but {verb} it, still at {suspicion.games:.3g} games{evidence}"
    return _on_fewest_games(session, suspicion.case, Outcome("fails", detail, cause, suspicion.witness))


def _confirm_on_samples(session: Session, suspicion: _Suspicion) -> CaseOutcome:
    """Where games cost nothing, the three-way test must find the ranker wrong on true samples of the largest size."""
    case = suspicion.case
    repeats = _repeats_nearby(session, suspicion)
    # At extreme skew the smaller samples of the noise test would hardly meet the rare pairs.
    if not repeats and case.skew <= MILD_SKEW and (noise := _lasting_noise(session, case)):
        return noise
    if not suspicion.tied and suspicion.gaps[-1] < 0.9 * suspicion.gaps[-2]:  # it is slow, and not wrong
        return "unsettled"

    def failures(trials: int, rng: np.random.Generator) -> int:
        samples = case.truth.d.sample(suspicion.games, trials, rng).wins
        return sum(not is_right(case, session.ask(wins)) for wins in samples)

    # A gap that repeats should be wrong on most samples. A tie, or a gap that varies, may fall the right way by luck,
    # but a consistent ranker would still be right nearly always.
    rate = 0.5 if repeats and not suspicion.tied else 0.2
    found = weigh(rate, failures, session.rng, looks=3)  # a real failure is soon plain
    if found.verdict != "refuted":
        return "unsettled"
    return _failure(session, suspicion, f"; wrong in {found.failures} of {found.trials} samples of that size")


def _confirm(session: Session, case: Case) -> CaseOutcome:
    """Follow `case`, on which the ranker of `session` was wrong once, up through ever more games."""
    suspicion = _scale_up(session, case)
    if not isinstance(suspicion, _Suspicion):
        return suspicion
    if session.traits.unlimited:
        return _confirm_on_samples(session, suspicion)
    continuous = session.traits.continuous
    if not _has_stopped(suspicion, continuous):
        return "unsettled"
    # If the gap had stopped a size earlier, its repeats there show as much for a tenth of the games.
    earlier = replace(suspicion, scale=suspicion.scale // 10, gaps=suspicion.gaps[:-1])
    if not _repeats_nearby(session, earlier if _has_stopped(earlier, continuous) else suspicion):
        return "unsettled"
    return _failure(session, suspicion)


def settle(session: Session, case: Case, answer: Answer, in_cell: Callable[[Case], bool]) -> CaseOutcome:
    """What `case` shows, given the scores in the `answer` at its first look. A failure is shrunk within its cell."""
    scales = _scales(session, case)
    if is_right(case, answer):
        # It must be right on a true sample too. The many three-item cases are alike, and would show no more.
        if not session.traits.unlimited or case.n <= LEAST_ITEMS:
            return "right"
        samples = (case.truth.d.sample(case.m * scale, 1, session.rng).wins[0] for scale in scales[-3:])
        if any(is_right(case, session.ask(wins)) for wins in samples):
            return "right"
        return _lasting_noise(session, case) or "unsettled"

    if len(scales) < 2:
        return "unsettled"
    # Most suspicions end at the next size, so try that before the work of shrinking.
    if is_right(case, session.ask(case.wins(scales[1]), SAME_SHUFFLE)):
        return "right"
    smaller = _fewer_items(session, case, answer, in_cell)
    if smaller is not case and isinstance(finding := _confirm(session, smaller), Outcome):
        return finding
    return _confirm(session, case)


# Failures on plain BTL data, which belong to every cell.


def _reversed_order(session: Session) -> Outcome | None:
    """The failure, if the ranker lists plain cases backwards. It is reported, and never put right."""

    def many_games(case: Case) -> Floats:
        return case.wins(_scales(session, case)[-1] if session.traits.unlimited else max(1, 1000 // case.m))

    far_apart = ([3, 1, 27, 9], [9, 27, 1, 3], [2, 16, 1, 8, 4])  # so that any ranker orders them
    clear = [PLAIN, *(Case.of(btl_odds(weights), most_games=200) for weights in far_apart)]
    for case in clear * 3:  # a random ranker is not backwards so often
        if not case.truth.recovered_by(-session.ask(many_games(case)).scores):
            return None
    witness = _witness(PLAIN, many_games(PLAIN), session.ask(many_games(PLAIN)))
    if witness.pair is None:
        return None
    detail = "it puts the worst item first: higher scores must be better, and wins[i, j] counts the wins of i over j"
    return _on_fewest_games(session, PLAIN, Outcome("fails", detail, "reversed", witness))


def on_plain_data(session: Session) -> Outcome | None:
    """The failure, if the ranker gives no scores on thousands of games, lists them backwards, or never settles."""
    for games in (10**3, 10**4) if session.traits.pays_per_game else ():  # any other has met more already
        wins = PLAIN.wins(games // PLAIN.m)
        answer = session.ask(wins)
        if failure := without_scores(PLAIN, wins, answer):
            return failure
        session.traits.seconds_per_game = answer.seconds / games
    # The test of noise is dear for a ranker that takes rows, and noise would have shown as an effect of their order.
    return _reversed_order(session) or (None if session.traits.order_free else _lasting_noise(session))
