"""The order of the checks, and what one cell takes over from another.

Each cell first gets an equal turn, so that a slow ranker's quick failures are all found. The probes follow, and then
the cells that have cases left. A pause changes no result, since every case and probe has its own random stream.
"""

from collections.abc import Callable
from dataclasses import replace

from rankagg.auditing.calibration import calibrate
from rankagg.auditing.cell_search import CellSearch, Effort
from rankagg.auditing.clock import CutShort
from rankagg.auditing.noise import lasting_noise
from rankagg.auditing.orientation import misread
from rankagg.auditing.probes import PROBES
from rankagg.auditing.results import CELLS, PLAINEST_CELL, Outcome
from rankagg.auditing.session import Session

PERVASIVE = ("crash", "time-out", "noise", "reversed")
"""A wider cell takes over a failure with one of these causes, without a search of its own."""

PLAIN_DATA_SHARE = 0.75
"""The tests on plain data get most of the time if they need it, since no cell can pass until they have finished."""


def _narrower(cell: str) -> list[str]:
    """The cells inside this one, widest first: BTL is LN, LN is GLN, and any μ includes the uniform one."""
    earlier = reversed(CELLS[: CELLS.index(cell)])
    return [name for name in earlier if name.endswith("uniform") or cell.endswith("skewed")]


def _withheld(passed: Outcome, part: str, reason: str) -> Outcome:
    detail = f"no failure was found, but {part} did not finish, since {reason}"
    return replace(passed, verdict="inconclusive", detail=detail)


class _Cells:
    """The searches of the chosen cells, and the failures that are known so far."""

    def __init__(self, session: Session, names: list[str], effort: Effort, plain_failure: Outcome | None) -> None:
        self.session = session
        self.names = names
        self.effort = effort
        self.plain_failure = plain_failure
        """A failure on plain BTL data, which belongs to every cell."""
        self.doubt: str | None = None
        """Why the tests for such a failure could not finish, if they could not."""
        self.searches: dict[str, CellSearch] = {}

    def test_plain_data(self) -> None:
        if self.plain_failure or not self.names:
            return
        self.session.begin("plain data", PLAIN_DATA_SHARE)
        try:
            self.plain_failure = misread(self.session) or lasting_noise(self.session)
        except CutShort as reason:
            self.doubt = str(reason)

    def search(self, name: str, share: float) -> None:
        """Go on with a cell until it is finished, or pause it once it has used this share of the time that is left."""
        if self._without_search(name):
            return
        if name not in self.searches:
            self.searches[name] = CellSearch(self.session, name, self.effort)
        search = self.searches[name]
        clock = self.session.clock
        kept_for_others = (1 - share) * clock.left()
        while not search.finished and clock.left() >= kept_for_others:
            search.step()

    def is_finished(self, name: str) -> bool:
        return name not in self.searches or self.searches[name].finished

    def outcome(self, name: str) -> Outcome:
        """The verdict on a cell, once all searches have ended."""
        outcome = self._without_search(name) or self._after_search(name)
        if self.doubt and outcome.verdict == "passes":
            return _withheld(outcome, "the test of its noise", self.doubt)
        if self.doubt and outcome.verdict == "fails":
            return outcome.unfinished(self.doubt)
        return outcome

    def _without_search(self, name: str) -> Outcome | None:
        """The failure that decides a cell whatever its own cases show."""
        if self.plain_failure:
            found_in = None if name == PLAINEST_CELL else PLAINEST_CELL
            return replace(self.plain_failure, found_in=found_in)
        # The narrowest comes first: the others would not have been searched, had it not been paused.
        for failure in reversed(self._inherited(name)):
            if failure.cause in PERVASIVE:
                return failure
        return None

    def _after_search(self, name: str) -> Outcome:
        search = self.searches[name]
        outcome = search.outcome()
        if outcome.verdict == "fails":
            return outcome
        inherited = self._inherited(name)
        if inherited:
            return inherited[0].unfinished(search.cut_short) if search.cut_short else inherited[0]
        # A narrower cell that was cut short might have had a failure to hand on.
        for inner in self._inner_searches(name):
            if inner.cut_short and outcome.verdict == "passes":
                return _withheld(outcome, f"the search of {inner.name}", inner.cut_short)
        return outcome

    def _inner_searches(self, name: str) -> list[CellSearch]:
        return [self.searches[cell] for cell in _narrower(name) if cell in self.searches]

    def _inherited(self, name: str) -> list[Outcome]:
        """The failures that narrower cells have found, widest first."""
        failed = [search for search in self._inner_searches(name) if search.failure]
        return [replace(search.outcome(), found_in=search.name, coverage=None) for search in failed]


def _probe(session: Session, name: str) -> Outcome:
    if not session.traits.gives_scores:
        return Outcome("inconclusive", "it gives no scores even on plain data")
    session.begin(name)
    try:
        return PROBES[name](session)
    except CutShort as reason:
        return Outcome("inconclusive", str(reason))


def run_checks(session: Session, checks: list[str], effort: Effort, advance: Callable[[], None]) -> dict[str, Outcome]:
    """The outcomes of `checks` for the ranker of `session`. Cells work with `effort`; `advance` follows each check."""
    try:
        plain_failure = calibrate(session)
    except CutShort as reason:
        return {check: Outcome("inconclusive", str(reason)) for check in checks}

    cells = _Cells(session, [name for name in CELLS if name in checks], effort, plain_failure)
    cells.test_plain_data()
    paused = []
    for done, name in enumerate(cells.names):
        turns_left = len(cells.names) - done + 1  # the probes count as one
        cells.search(name, 1 / turns_left)
        if cells.is_finished(name):
            advance()
        else:
            paused.append(name)

    probes = {}
    for name in PROBES:
        if name in checks:
            probes[name] = _probe(session, name)
            advance()

    for name in paused:
        cells.search(name, 1)
        advance()
    return {name: cells.outcome(name) for name in cells.names} | probes
