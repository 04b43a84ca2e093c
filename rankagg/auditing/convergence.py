"""One cell of Figure 1: search its cases for a failure, and make sure of it before saying so.

A consistent ranker may be wrong on any one input, through a prior or through chance. So a wrong order is only a
suspicion, which is dropped as soon as the ranker is right on ten, a hundred or more times the games.
"""

import itertools
import time
from dataclasses import replace
from typing import Literal

import numpy as np

from rankagg.auditing.cases import LEAST_GAP, MILD_SKEW, MOST_ITEMS, MOST_SKEW, Case, btl_odds, cases
from rankagg.auditing.noise import lasting_noise
from rankagg.auditing.results import Cause, Coverage, Outcome
from rankagg.auditing.session import PLAIN, OutOfTime, Session, example
from rankagg.auditing.worker import Answer
from rankagg.checking.evidence import weigh
from rankagg.checking.optimality import wrong_pairs
from rankagg.counterexamples.subjects import SOLVER_NOISE
from rankagg.model.conditions import is_ln
from rankagg.model.types import Floats
from rankagg.rankers.conventions import standardised

CELL_SECONDS = 3
"""The processor time that the ranker gets for one cell's cases, once it has met the landmarks."""
SCREEN_GAMES = 10**4
"""The games of the rarest pair in a first look, where games cost nothing."""

ROW_SEED = 0
"""One shuffle serves a case at every size, since an iteration may visit items in the order that they first appear."""

Result = Outcome | Literal["right", "unsettled", "skipped"]


def _right(case: Case, answer: Answer) -> bool:
    return bool(case.optimum.recovered_by(answer.scores))


def _levels(answer: Answer) -> Floats:
    return standardised(answer.scores.clip(-1e300, 1e300))


def _is_tie(failure: Outcome) -> bool:
    return failure.cause == "ties-or-nan" and bool(failure.witness and failure.witness.pair)


def _skew(failure: Outcome) -> float:
    assert failure.witness
    games = failure.witness.wins + failure.witness.wins.T
    return float(games.max() / games[games > 0].min())


def _scales(session: Session, case: Case) -> list[int]:
    """Powers of ten, from the first look up to the most games that the ranker can take."""
    least = SCREEN_GAMES if session.unlimited else 0
    return [10**k for k in range(14) if case.least * 10**k >= least and case.m * 10**k <= max(session.most, case.m)]


def _settled(session: Session, case: Case, scale: int, gaps: list[float]) -> bool:
    """Where games are dear: whether these gaps of the wrong pair, at tenfold sizes, have visibly stopped moving."""
    if len(gaps) < 2:
        return False
    if not session.continuous or gaps[-1] <= SOLVER_NOISE:  # it may be waiting for significance
        return bool(case.least * scale >= max(1000, 200 / case.gap**2))
    steps = abs(np.diff(gaps))
    contracting = len(steps) > 1 and steps[-1] <= min(steps[-2] / 3, gaps[-1] / 20) and case.least * scale >= 500
    return bool(steps[-1] <= 1e-4 * gaps[-1] or contracting)


def _fails_on_samples(session: Session, case: Case, m: int, delta: float, seconds: float) -> str | None:
    """The three-way test on true samples: its evidence if it convicts, "" if there is no time for it, else None."""
    if 40 / delta * seconds > session.left() / 2:
        return ""

    def failures(trials: int, rng: np.random.Generator) -> int:
        return sum(not _right(case, session.ask(wins)) for wins in case.optimum.d.sample(m, trials, rng).wins)

    found = weigh(delta, failures, session.rng, looks=3)
    return f"; wrong in {found.failures} of {found.trials} samples of that size" if found.verdict == "refuted" else None


def _smallest(session: Session, case: Case, failure: Outcome) -> Outcome:
    """The same failure on the fewest games."""
    assert failure.witness
    for scale in (10**k for k in range(14) if case.m * 10**k < failure.witness.wins.sum()):
        answer = session.ask(wins := case.wins(scale), ROW_SEED)
        if failure.witness.pair is None:
            if (again := session.fault(case, wins, answer)) and again.cause == failure.cause:
                return again
        elif failure.witness.pair in wrong_pairs(
            answer.scores, case.optimum.d.P, strict=failure.cause != "ties-or-nan"
        ):
            witness = replace(example(case, wins, answer, session.seed), pair=failure.witness.pair)
            return replace(failure, witness=witness)
    return failure


def _confirm(session: Session, case: Case) -> Result:
    """Follow a suspect case up through ever more games."""
    history: list[Floats] = []
    for scale in _scales(session, case):
        start = time.monotonic()
        answer = session.ask(wins := case.wins(scale), ROW_SEED)
        if _right(case, answer):
            return "right"
        if answer.trouble or np.isnan(answer.scores).any():
            break
        seconds, top, witness = time.monotonic() - start, scale, example(case, wins, answer, session.seed)
        history.append(_levels(answer))
        i, j = witness.pair or wrong_pairs(answer.scores, case.optimum.d.P)[0]
        gaps = [float(scores[j] - scores[i]) for scores in history]
        settled = not session.unlimited and _settled(session, case, scale, gaps)
        if settled and session.cost(10 * case.m * scale) > 0.2:
            break
    if len(history) < 2 or not (settled or session.unlimited):
        return "unsettled"
    tenths = (9, 8) if session.continuous else (9, 8, 7, 6, 5)  # ranks repeat by chance more easily
    nearby = (_levels(session.ask(case.wins(top * k // 10))) for k in tenths)
    repeatable = all(abs(scores[j] - scores[i] - gaps[-1]) <= 0.02 * gaps[-1] + SOLVER_NOISE for scores in nearby)
    tied, evidence = gaps[-1] <= SOLVER_NOISE, ""
    if session.unlimited:
        if not repeatable and case.skew <= MILD_SKEW and (noise := lasting_noise(session, case)):
            return noise
        # A gap that is still closing belongs to a ranker that is slow, not wrong.
        if not tied and gaps[-1] < 0.9 * gaps[-2]:
            return "unsettled"
        found = _fails_on_samples(session, case, case.m * top, 0.5 if repeatable and not tied else 0.2, seconds)
        if found is None:
            return "unsettled"
        evidence = found
    if not (repeatable or evidence):
        return "unsettled"
    cause: Cause = "ties-or-nan" if tied else "wrong-limit"
    detail = (
        f"item {i} beats item {j}, but {'ties with' if tied else 'scores below'} it, still at {case.m * top:.3g} games"
    )
    return _smallest(session, case, Outcome("fails", detail + evidence, cause, replace(witness, pair=(i, j))))


class _Cell:
    def __init__(self, session: Session, under: str, skewed: bool) -> None:
        self.session, self.under, self.skewed, self.coverage = session, under, skewed, Coverage()
        self.failure: Outcome | None = None

    def _look(self, case: Case) -> tuple[Floats, Answer]:
        wins = case.wins(_scales(self.session, case)[0])
        return wins, self.session.ask(wins, ROW_SEED)

    def _fewer_items(self, case: Case, answer: Answer) -> Case:
        """Drop items while the case stays in its cell and goes wrong in the same way."""
        for kept in itertools.combinations(range(case.n), case.n - 1) if case.n > 3 else ():
            smaller = case.only(kept)
            if (smaller.skew > 1) == self.skewed and (self.under != "ln" or is_ln(smaller.shares.T)):
                _, again = self._look(smaller)
                if not _right(smaller, again) and (again.trouble, again.finite) == (answer.trouble, answer.finite):
                    return self._fewer_items(smaller, again)
        return case

    def _examine(self, case: Case) -> Result:
        session = self.session
        wins, answer = self._look(case)
        if answer.trouble == "too-large":
            return "skipped"
        if failure := session.fault(case, wins, answer):
            self.failure = failure  # it stands even if time runs out below
            if failure.cause == "time-out":
                return failure
            if session.ranker.processes:  # each death of the worker would cost a start
                case = self._fewer_items(case, answer)
                failure = session.fault(case, *self._look(case)) or failure
            return _smallest(session, case, failure)
        if not _right(case, answer):
            if not (more := _scales(session, case)[1:2]):
                return "unsettled"
            if _right(case, session.ask(case.wins(more[0]), ROW_SEED)):
                return "right"
            smaller = self._fewer_items(case, answer)
            result = _confirm(session, smaller)
            return result if isinstance(result, Outcome) or smaller is case else _confirm(session, case)
        if session.unlimited and case.n > 3:
            sizes = [case.m * scale for scale in _scales(session, case)[-3:]]
            if not any(_right(case, session.ask(case.optimum.d.sample(m, 1, session.rng).wins[0])) for m in sizes):
                return lasting_noise(session, case) or "unsettled"
        return "right"

    def _wanted(self, case: Case) -> bool:
        """After a tie or a failure at extreme skew, go on only with cases that could show a plainer failure."""
        return not self.failure or case.skew <= MILD_SKEW

    def _try(self, case: Case) -> None:
        result, seen = self._examine(case), self.coverage
        seen.skipped -= result != "skipped"
        if isinstance(result, Outcome):
            if result.cause in ("wrong-limit", "noise") and (skew := _skew(result)) > MILD_SKEW:
                detail = f"only at a skew of about {skew:.0f}:1, which suggests early stopping: {result.detail}"
                result = replace(result, cause="extreme-skew", detail=detail)
            if not self.failure or not _is_tie(result):
                self.failure = result
        elif result == "right":
            seen.cases, seen.most_items = seen.cases + 1, max(seen.most_items, case.n)
            seen.most_skew, seen.least_gap = max(seen.most_skew, case.skew), min(seen.least_gap, case.gap)
        elif result == "unsettled":
            seen.unsettled += 1

    def _only_ties(self, case: Case) -> bool:
        """Whether the case has nothing to add to a tie that is already known."""
        scores = self._look(case)[1].scores
        return not wrong_pairs(np.round(standardised(scores), 5), case.optimum.d.P, strict=True)

    def search(self, rounds: int) -> None:
        session, start, allowed = self.session, self.session.cpu, self.session.left()
        small, landmarks, rest = cases(self.under, self.skewed, session.rng, rounds)
        self.coverage.skipped = len(small) + len(landmarks) + len(rest)
        for part, share in ((small, 0.5), (landmarks, None), (rest, 1)):
            for case in filter(self._wanted, part):
                spent = max((session.cpu - start) / (CELL_SECONDS * rounds), 1 - session.left() / allowed)
                if share and (spent > share or case.m > session.most or session.cost(case.m) > rounds):
                    continue
                if not (self.failure and _is_tie(self.failure) and self._only_ties(case)):
                    self._try(case)
                if self.failure and not (self.failure.cause == "extreme-skew" or _is_tie(self.failure)):
                    return


def judge_cell(session: Session, name: str, rounds: int) -> Outcome:
    under, mu = name.split("/")
    cell, stopped = _Cell(session, under, mu == "skewed"), ""
    try:
        cell.search(rounds)
    except OutOfTime as error:
        stopped = str(error)
    seen = cell.coverage
    if cell.failure:
        return replace(cell.failure, coverage=seen)
    if seen.unsettled:
        detail = f"wrong on {seen.unsettled} of the cases, but more games than the audit can give might put that right"
        return Outcome("inconclusive", detail, coverage=seen)
    reached = seen.most_items >= MOST_ITEMS and seen.least_gap <= LEAST_GAP
    if stopped or not reached or (cell.skewed and seen.most_skew < MOST_SKEW):
        detail = f"no failure in {seen.cases} cases, but {stopped or 'the hardest did not fit in the time'}"
        return Outcome("inconclusive", detail, coverage=seen)
    detail = f"no failure in {seen.cases} cases: up to {seen.most_items} items, gaps down to {seen.least_gap:.2g}"
    detail += (
        f", skew up to {seen.most_skew}:1" * cell.skewed
        + f"; {seen.skipped} more did not fit in the time" * bool(seen.skipped)
    )
    return Outcome("passes", detail, coverage=seen)


def misread(session: Session) -> Outcome | None:
    """The failure of a ranker that lists plain cases backwards. It is reported, and never put right for the ranker."""
    wide = [PLAIN, *(Case.of(btl_odds(w), most_games=200) for w in ([3, 1, 27, 9], [9, 27, 1, 3], [2, 16, 1, 8, 4]))]
    reverse = as_order = True
    for case in wide * 3:
        scale = _scales(session, case)[-1] if session.unlimited else max(1, 1000 // case.m)
        scores = session.ask(case.wins(scale)).scores
        reverse &= bool(case.optimum.recovered_by(-scores))
        as_order &= scores.tolist() in (case.optimum.order, case.optimum.order[::-1])
        if not (reverse or as_order):
            return None
    if not reverse:
        session.notes.append("It seems to return an order of the items. The audit needs a score for each item.")
        return None
    witness = example(PLAIN, wins := PLAIN.wins(scale), session.ask(wins), session.seed)
    detail = "it puts the worst item first: higher scores must be better, and wins[i, j] counts the wins of i over j"
    return _smallest(session, PLAIN, Outcome("fails", detail, "reversed", witness)) if witness.pair else None
