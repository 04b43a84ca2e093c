"""Calls to the ranker within a time budget, and first measurements of what it can take."""

import itertools
import math
import time
from dataclasses import replace

import numpy as np

from rankagg.auditing.cases import Case, btl_odds
from rankagg.auditing.isolation import Isolated
from rankagg.auditing.results import Cause, Example, Outcome
from rankagg.auditing.worker import Answer, Request
from rankagg.checking.optimality import wrong_pairs
from rankagg.model.types import Floats
from rankagg.rankers.conventions import standardised

PLAIN = Case.of(btl_odds([2, 4, 1]))
MOST_GAMES = 10**13
REALISTIC_GAMES = 10**7
"""Trouble on more games than this limits the audit, and is not held against the ranker."""


class OutOfTime(Exception):
    """The check has used its share of the budget."""


def alike(first: Floats, second: Floats, tolerance: float = 1e-3) -> bool:
    return bool(np.allclose(standardised(first), standardised(second), rtol=0, atol=tolerance))


def example(case: Case, wins: Floats, answer: Answer, seed: int) -> Example:
    P, scores = case.optimum.d.P, answer.scores
    pairs = wrong_pairs(scores, P) if answer.finite else []
    pair = min(pairs, key=lambda pair: scores[pair[0]] - scores[pair[1]], default=None)
    return Example(wins, seed, scores, case.optimum.order, pair, P=case.P.astype(str).tolist())


class Session:
    def __init__(self, ranker: Isolated, budget: float, timeout: float, seed: int) -> None:
        self.ranker, self.convention, self.timeout = ranker, ranker.convention, timeout
        self.rng = np.random.default_rng(seed)
        self.end = self.deadline = time.monotonic() + budget
        self.seed, self.cpu, self.notes = 0, 0.0, list[str]()
        """`seed` ordered the rows of the latest call, and `cpu` adds up the ranker's processor time."""
        self.call_seconds, self.game_seconds, self.most = 0.0, 0.0, MOST_GAMES
        """A call takes about `call_seconds`, plus `game_seconds` a game. It is given at most `most` games."""
        self.continuous = self.order_free = False
        """Its scores move with each game, unlike ranks; and it takes rows, but gives the same scores in any order."""

    @property
    def unlimited(self) -> bool:
        """Whether any number of games costs the same, so that the limit can be read off directly."""
        return self.most == MOST_GAMES

    def allot(self, share: float) -> None:
        """Give the next check this share of the time that is left."""
        self.deadline = time.monotonic() + share * (self.end - time.monotonic())

    def left(self) -> float:
        return self.deadline - time.monotonic()

    def cost(self, games: float) -> float:
        return self.call_seconds + self.game_seconds * games

    def ask(
        self, wins: Floats, seed: int | str | None = None, *, cpu_seconds: float = math.inf, watch_input: bool = False
    ) -> Answer:
        """One call. It counts as hung only if it outlasts the timeout, and takes far longer than its size explains."""
        if self.left() <= 0:
            raise OutOfTime
        self.seed = seed if isinstance(seed, int) else int(self.rng.integers(1, 1000))
        expected = self.cost(wins.sum())
        # The first call of a process may compile. No one call may use up the budget.
        timeout = self.timeout * (1 if self.cpu and self.ranker.processes else 2)
        seconds = min(timeout, max(self.end - time.monotonic(), 0.01) / 2)
        blameless = 20 * self.call_seconds + 500 * self.game_seconds * wins.sum() > timeout
        cpu_seconds = min(cpu_seconds, max(2, 5 * expected) if blameless else math.inf)
        order = self.seed if seed is None else seed
        answer = self.ranker.ask(Request(self.convention, wins, order, seconds, cpu_seconds, watch_input))
        self.cpu += answer.cpu
        if answer.trouble != "hung":
            return answer
        if seconds < timeout:
            raise OutOfTime(f"a call was stopped after {seconds:.2g} s")
        return replace(answer, trouble="too-large" if blameless else "hung", detail=f"no answer in {seconds:g} s")

    def fault(self, case: Case, wins: Floats, answer: Answer) -> Outcome | None:
        """The failure, if the ranker gave no usable scores on valid data."""
        if answer.trouble == "too-large" or not np.isnan(answer.scores).any():
            return None
        cause: Cause = "ties-or-nan" if not answer.trouble else "time-out" if answer.trouble == "hung" else "crash"
        return Outcome("fails", answer.detail or "returned NaN", cause, example(case, wins, answer, self.seed))

    def _try_weights(self) -> None:
        """Use one weighted row for many equal ones, if that gives the same scores."""
        wins, rows = np.array([[0.0, 70, 9], [30, 0, 41], [4, 13, 0]]), self.convention
        expected = self.ask(wins).scores
        self.convention = rows.weighted
        if not (self.continuous and alike(self.ask(wins).scores, expected, 1e-9)):
            self.convention = rows

    def calibrate(self) -> Outcome | None:
        """Measure the ranker on one plain case at growing sizes. Gives the failure, if even that breaks it."""
        wins = PLAIN.wins(2)
        for _ in range(2):
            if failure := self.fault(PLAIN, wins, first := self.ask(wins)):
                return failure
        self.call_seconds = first.cpu
        nudged = [first, *(self.ask(wins + k * np.eye(3, k=1)) for k in (1, 2, 3))]
        values = [np.sort(answer.scores) for answer in nudged]
        self.continuous = not any(alike(*pair, 1e-9) for pair in itertools.combinations(values, 2))
        if self.convention.has_rows:
            self.order_free = self.continuous and alike(first.scores, self.ask(wins).scores)
        if self.convention.takes_weights:
            self._try_weights()
        was_right, before = False, wins.sum()
        for games in (10**3, 10**4, 10**5, 10**6, 10**7, 10**8, 10**9, 10**11, MOST_GAMES):
            answer = self.ask(wins := PLAIN.wins(games // PLAIN.m))
            right, failure = bool(PLAIN.optimum.recovered_by(answer.scores)), self.fault(PLAIN, wins, answer)
            if failure and games <= REALISTIC_GAMES:
                return failure
            if answer.trouble == "too-large" or failure:
                self.notes.append(f"It gave no scores on {games:.0e} games ({answer.detail or 'NaN'}).")
            elif games > REALISTIC_GAMES and was_right and not right and alike(answer.scores, self.ask(wins).scores):
                self.notes.append(f"It was right on {before:.0e} games and wrong on {games:.0e}: do counts overflow?")
            elif (slow := 0.01 + 2 * first.cpu) < answer.cpu and slow < (cpu := min(answer.cpu, self.ask(wins).cpu)):
                self.game_seconds = cpu / games
                self.call_seconds = max(0, first.cpu - 2 * PLAIN.m * self.game_seconds)
                self.most = int(np.clip(2 / self.game_seconds, 20_000, 3_000_000))
                return None
            else:
                was_right, before = right and (was_right or games < REALISTIC_GAMES), games
                continue
            self.most = int(before)
            return None
        return None
