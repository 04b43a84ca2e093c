"""The cells of Figure 1: a search of each one's cases for a failure, and what one cell takes over from another."""

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankagg.auditing.cases import MILD_SKEW, Case, cases, sparse_cases
from rankagg.auditing.convergence import CaseOutcome, first_look, on_plain_data, settle, shrunk_failure, without_scores
from rankagg.auditing.faults import levels
from rankagg.auditing.results import NESTED_CELLS, PLAINEST_CELL, SPARSE_CELL, Coverage, Outcome
from rankagg.auditing.session import STEP_SHARE, CutShort, Session, objection
from rankagg.deadline import Deadline
from rankagg.model.conditions import as_condition


def _is_tie(failure: Outcome | None) -> bool:
    return bool(failure and failure.cause == "ties-or-nan" and failure.witness and failure.witness.pair)


def _blame_skew(failure: Outcome) -> Outcome:
    """Rename a failure that needed extreme skew. Milder cases come first, so it has passed those."""
    assert failure.witness
    games = failure.witness.wins + failure.witness.wins.T
    skew = games.max() / games[games > 0].min()
    if failure.cause not in ("wrong-limit", "noise") or skew <= MILD_SKEW:
        return failure
    detail = f"only at a skew of about {skew:.0f}:1, which suggests early stopping: {failure.detail}"
    return replace(failure, cause="extreme-skew", detail=detail)


class CellSearch:
    """The search of one cell. Each case has its own random stream, so pauses change nothing."""

    def __init__(self, session: Session, name: str, thorough: bool) -> None:
        self.session = session
        self.name = name
        self.under, sampling = name.split("/")
        self.skewed = sampling == "skewed"

        # For a ranker that pays per game: the most games in a random case, in those that a pass needs, and in the
        # whole search, past which it needs only the landmarks. At 0.1 ms a game, the usual ones take about a minute.
        limits = (300_000, 3_000_000, 30_000_000) if thorough else (20_000, 60_000, 3_000_000)
        case_games, needed_games, all_games = limits if session.traits.pays_per_game else [math.inf] * 3
        self.games_left: float = all_games
        rounds = 10 if thorough else 1
        rng = session.stream(name)
        if name == SPARSE_CELL:
            small, self.landmarks, rest = sparse_cases(rng, rounds, session.target)
        else:
            small, self.landmarks, rest = cases(self.under, self.skewed, rng, rounds, session.target, case_games)
        rest = [case for case in rest if case.m <= session.traits.most_games]
        numbered = list(enumerate([*small, *self.landmarks, *rest]))
        needed = len(numbered) - sum(total > needed_games for total in itertools.accumulate(case.m for case in rest))
        self.waiting = deque(numbered[:needed])
        self.further = deque(numbered[needed:])
        """Cases that get the time that all other checks leave."""
        self.coverage = Coverage(skipped=len(numbered))
        self.failure: Outcome | None = None
        self.refusal: str | None = None
        """What the ranker said, if it declines to rank when some pairs never met."""
        self.cut_short: str | None = None
        """Why the search could not finish, if it could not."""

    @property
    def is_finished(self) -> bool:
        # After a tie or a failure at extreme skew, a plainer failure is still worth looking for.
        is_open = self.failure is None or _is_tie(self.failure) or self.failure.cause == "extreme-skew"
        return bool(self.cut_short or self.refusal) or not (self.waiting and is_open)

    @property
    def can_go_further(self) -> bool:
        """Whether it would pass so far, and has cases left."""
        return bool(self.further) and not (self.failure or self.cut_short or self.refusal or self.coverage.unsettled)

    def run(self, turn: Deadline) -> None:
        """Try the cases that a pass needs, or pause at the end of its `turn`."""
        while not self.is_finished and not turn.passed:
            number, case = self.waiting.popleft()
            if self.failure and case.skew > MILD_SKEW:  # it could not show a plainer failure
                continue
            if self.games_left < 0 and case not in self.landmarks:
                self.further.append((number, case))
            else:
                self._try(number, case, STEP_SHARE)

    def go_further(self) -> None:
        """Try one further case, with all the time that is left."""
        self._try(*self.further.popleft(), share=1)
        if self.session.deadline.passed and not self.failure:  # a pass does not need this case
            self.cut_short = None

    def outcome(self) -> Outcome:
        """What its own cases have shown so far."""
        seen = self.coverage
        if self.failure:
            return replace(self.failure, coverage=seen)
        if self.refusal:
            return Outcome("not applicable", f"it declines to rank when some pairs never met: {self.refusal}")
        if seen.unsettled:
            detail = f"wrong on {seen.unsettled} of the cases, but more games than the audit can give"
            return Outcome("inconclusive", f"{detail} might put that right", coverage=seen)
        detail = f"no failure in {seen.cases} cases"
        if not self.cut_short:
            detail += f": up to {seen.most_items} items, gaps down to {seen.least_gap:.2g}"
            detail += f", skew up to {seen.most_skew}:1" if self.skewed else ""
            detail += f"; the budget ran out before {seen.skipped} more" if seen.skipped else ""
        return Outcome("passes", detail, coverage=seen)

    def _try(self, number: int, case: Case, share: float) -> None:
        self.session.begin(f"{self.name} {number}", share)
        before = self.session.games_given
        try:
            self._examine(case)
        except CutShort as reason:
            self.cut_short = str(reason)
        self.games_left -= self.session.games_given - before

    def _examine(self, case: Case) -> None:
        session = self.session
        wins, answer = first_look(session, case)
        rounded = np.round(levels(answer.scores), 5)  # less a solver's noise
        if _is_tie(self.failure) and not case.truth.wrong_pairs(rounded, strict=True):  # it does nothing worse here
            return
        failure = without_scores(case, wins, answer)
        if failure is None:
            self._record(case, settle(session, case, answer, self._contains))
        elif self.name == SPARSE_CELL and (refusal := objection(session, wins, answer)):
            self.refusal = refusal
        else:
            self.failure = failure  # it stands even if the time runs out while it is shrunk
            self._record(case, shrunk_failure(session, case, answer, failure, self._contains))

    def _record(self, case: Case, finding: CaseOutcome) -> None:
        seen = self.coverage
        seen.skipped -= 1
        if finding == "right":
            seen.cases += 1
            seen.most_items = max(seen.most_items, case.n)
            seen.most_skew = max(seen.most_skew, case.skew)
            seen.least_gap = min(seen.least_gap, case.gap)
        elif finding == "unsettled":
            seen.unsettled += 1
        elif self.failure is None or not _is_tie(finding):
            self.failure = _blame_skew(finding)

    def _contains(self, case: Case) -> bool:
        """Whether a part of one of this cell's cases is still in the cell. LN can be lost with an item."""
        if self.name == SPARSE_CELL:
            return case.is_sparse
        return (case.skew > 1) == self.skewed and as_condition(self.under).holds(case.shares.T)


class Cells:
    """The searches of the cells with these `names`.

    A `plain_failure`, on plain BTL data, belongs to every cell. A failure in one cell belongs to the wider ones too:
    BTL is LN, LN is GLN, and skewed sampling includes uniform.
    """

    def __init__(self, session: Session, names: list[str], thorough: bool, plain_failure: Outcome | None) -> None:
        self.session = session
        self.names = names
        self.thorough = thorough
        self.plain_failure = plain_failure
        self.cut_short: str | None = None
        """Why the tests on plain data could not finish, if they could not."""
        self.searches: dict[str, CellSearch] = {}

    def run(self, advance: Callable[[], None]) -> None:
        """Do all that the verdicts need, and call `advance` after each.

        Each cell first gets an equal turn, so that a slow ranker's quick failures are all found.
        """
        if self.names and not self.plain_failure:
            self.session.begin("plain data", 0.75)  # no cell can pass until these tests have finished
            try:
                self.plain_failure = on_plain_data(self.session)
            except CutShort as reason:
                self.cut_short = str(reason)
        for done, name in enumerate(self.names):
            turns_left = len(self.names) - done + 1  # what comes after the turns counts as one
            self._search(name, self.session.deadline.share(1 / turns_left))
            advance()
        for name in self.names:
            self._search(name, Deadline())  # if the budget ends first, the search is cut short

    def go_further(self) -> None:
        """Give the cells that would pass a further case each in turn, until the cases or the budget are spent."""
        going = list(self.searches.values())
        while going := [search for search in going if search.can_go_further and not self._failed_inside(search.name)]:
            for search in going:
                if self.session.deadline.passed:
                    return
                search.go_further()

    def outcome(self, name: str) -> Outcome:
        """The verdict on a cell, once all searches have ended."""
        if self.plain_failure:
            return replace(self.plain_failure, found_in=None if name == PLAINEST_CELL else PLAINEST_CELL)
        source = self._pervasive(name) or self.searches[name]
        relied_on = [source]
        if not source.failure:
            relied_on += self._inside(name)  # one that was cut short might have had a failure to hand on
            source = next(iter(self._failed_inside(name)), source)
        outcome = source.outcome()
        if source.name != name:
            outcome = replace(outcome, found_in=source.name, coverage=None)
        reason = self.cut_short or next((search.cut_short for search in relied_on if search.cut_short), None)
        return outcome.unfinished(reason) if reason and outcome.verdict != "not applicable" else outcome

    def _search(self, name: str, turn: Deadline) -> None:
        if self.plain_failure or self._pervasive(name):
            return
        if name not in self.searches:
            self.searches[name] = CellSearch(self.session, name, self.thorough)
        self.searches[name].run(turn)

    def _inside(self, name: str) -> list[CellSearch]:
        """The searches of the narrower cells, widest first."""
        earlier = NESTED_CELLS[: NESTED_CELLS.index(name)] if name in NESTED_CELLS else ()
        narrower = [cell for cell in earlier if cell.endswith("uniform") or name.endswith("skewed")]
        return [self.searches[cell] for cell in reversed(narrower) if cell in self.searches]

    def _failed_inside(self, name: str) -> list[CellSearch]:
        return [search for search in self._inside(name) if search.failure]

    def _pervasive(self, name: str) -> CellSearch | None:
        """The narrowest search inside this cell whose failure makes a search of its own pointless."""
        causes = ("crash", "time-out", "noise", "reversed")
        return next((inner for inner in self._failed_inside(name)[::-1] if inner.outcome().cause in causes), None)
