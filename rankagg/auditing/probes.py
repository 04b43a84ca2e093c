"""Things that go wrong outside the model. A clear refusal or warning passes, and silent nonsense fails.

A probe takes a `Session` and gives an `Outcome`. Add one to `PROBES`, and its name to `results.PROBES`.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from rankagg.auditing.cases import PLAIN, Case, btl_odds
from rankagg.auditing.results import Cause, Example, Outcome
from rankagg.auditing.session import Session
from rankagg.auditing.worker import Answer
from rankagg.model.ties import above
from rankagg.model.types import Floats
from rankagg.targets.target import Target

REPEATS = 20
"""Two inputs differ only if each gives its own ranking this often in a row. Chance does that once in 4**20."""

CLOSE_BUT_FIRM = Case.of(btl_odds([52, 50, 48, 25])).wins(10**6)
"""Close enough for a small bias towards some labels to show, on so many games that the order is in no doubt."""
FAR_APART = Case.of(btl_odds([27, 9, 3, 1]), most_games=20).wins(5)
"""For limited games. Relabelling shuffles the rows anew, and wide gaps keep that from being blamed on the labels."""
LABELLING_STRIDE = 4
"""Where games are limited, only every fourth labelling is tried, and the reversed one."""

SORTABLE = Case.of(btl_odds([4, 3, 2]), most_games=60).wins(10)
"""Enough rows for an online rater to forget the first ones by the time that it reads the last."""

AWKWARD_SCALES = (1, 30, 1000, 10**6)
"""A prior or chance may explain a wrong order on few games, so an awkward input must stay wrong at these multiples."""

View = tuple[list[int], int | str]
"""The same games seen another way: a labelling of the items, and an order of the rows."""


def _compare(session: Session, wins: Floats, views: list[View], cause: Cause, change: str) -> Outcome:
    """Whether every view gives the ranking that the first one gives."""

    def look(view: View) -> tuple[Answer, bytes]:
        labels, row_order = view
        answer = session.ask(wins[np.ix_(labels, labels)], row_order)
        ranking = above(answer.scores[np.argsort(labels)])
        if session.target.top is not None:  # only who is in the top counts
            ranking = ranking.sum(0) < session.target.top
        return answer, ranking.tobytes()

    def gives(view: View, ranking: bytes) -> bool:
        return look(view)[1] == ranking

    usual, *others = views
    first, expected = look(usual)
    for view in others:
        answer, found = look(view)
        if first.trouble or answer.trouble:
            return Outcome("inconclusive", f"it gave no scores: {first.detail or answer.detail}")
        if found == expected:
            continue
        if all(gives(usual, expected) and gives(view, found) for _ in range(REPEATS)):
            witness = Example(wins, first.row_order, first.scores, other=view)
            return Outcome("fails", f"the ranking changes with {change}", cause, witness)
    return Outcome("passes", f"the ranking does not change with {change}")


def relabelling(session: Session) -> Outcome:
    """Renaming the items must leave a clear ranking as it was."""
    wins = CLOSE_BUT_FIRM if session.traits.unlimited else FAR_APART
    labellings = list(itertools.permutations(range(len(wins))))
    if not session.traits.unlimited:
        labellings = [*labellings[::LABELLING_STRIDE], labellings[-1]]
    views: list[View] = [(list(labels), 0) for labels in labellings]
    return _compare(session, wins, views, "depends-on-labels", "the items' numbers")


def row_order(session: Session) -> Outcome:
    """Sorting the rows must leave a clear ranking as it was."""
    if not session.convention.has_rows:
        return Outcome("passes", "it takes a matrix, which has no rows to reorder")
    labels = list(range(len(SORTABLE)))
    views: list[View] = [(labels, 0), (labels, "ascending"), (labels, "descending")]
    usual = session.convention
    session.convention = session.ranker.convention  # one row a game, with no weights
    try:
        return _compare(session, SORTABLE, views, "depends-on-row-order", "the order of the rows")
    finally:
        session.convention = usual


def _asked_pairs(order: list[int], target: Target) -> list[tuple[int, int]]:
    if len(order) < target.min_items:
        return []
    asked = target.pairs(-np.argsort(order))
    return [pair for pair in itertools.combinations(order, 2) if asked[pair]]


def _judge_awkward(wins: Floats, order: list[int] | None, answer: Answer, target: Target) -> Outcome | None:
    """A failure; a pass for a refusal or a warning; or None for the right order. With no `order`, none is right."""
    scores = answer.scores
    if answer.trouble in ("crashed", "hung"):
        cause: Cause = "crash" if answer.trouble == "crashed" else "time-out"
        witness = Example(wins, answer.row_order, scores)
        return Outcome("fails", f"{answer.detail}, which is no clear refusal", cause, witness)
    if answer.trouble or answer.warning:
        return Outcome("passes", answer.detail or f"it warns: {answer.warning}")

    higher = above(scores)
    wrong = [(i, j) for i, j in _asked_pairs(order or [], target) if not higher[i, j]]
    witness = Example(wins, answer.row_order, scores, order, wrong[0] if wrong else None)
    shown = ", ".join(f"{score:.3g}" for score in scores)
    if np.isnan(scores).any():
        return Outcome("fails", f"it silently returns {shown}", "ties-or-nan", witness)
    if order is None:
        detail = "it silently puts on one scale two groups that never met"
        return Outcome("fails", detail, "ranks-across-groups", witness)
    if not wrong:
        return None
    cause = "wrong-order" if any(higher[j, i] for i, j in wrong) else "ties-or-nan"
    return Outcome("fails", f"it silently returns {shown} for the order {order}", cause, witness)


def _more_games_may_mend(outcome: Outcome | None) -> bool:
    """Whether this is a wrong order or a tie, as opposed to a crash or NaN."""
    if outcome is None or outcome.witness is None:
        return False
    return outcome.witness.pair is not None and not np.isnan(outcome.witness.scores).any()


def _try_awkward(session: Session, counts: Floats, order: list[int] | None) -> Outcome | None:
    """As `_judge_awkward`, but a wrong order stands only if it stays wrong on more games."""
    smallest = None
    for scale in AWKWARD_SCALES:
        wins = counts * scale
        if smallest and wins.sum() > session.traits.most_games:
            break
        outcome = _judge_awkward(wins, order, session.ask(wins), session.target)
        if not _more_games_may_mend(outcome):
            return outcome
        smallest = smallest or outcome
    return smallest


def _rotations(wins: list[list[int]]) -> Iterator[tuple[Floats, list[int]]]:
    """The counts, whose order is 0, 1, and so on, with each item in each place; and the order that goes with them."""
    for shift in range(len(wins)):
        counts = np.roll(np.array(wins, float), shift, axis=(0, 1))
        order = np.roll(range(len(wins)), -shift).tolist()
        yield counts, order


def _in_every_place(session: Session, wins: list[list[int]], if_right: str) -> Outcome:
    """Try awkward counts under each rotation of the labels, since a fault may depend on the odd item's number."""
    passed = Outcome("passes", if_right)
    for counts, order in _rotations(wins):
        outcome = _try_awkward(session, counts, order)
        if outcome and outcome.verdict == "fails":
            return outcome
        passed = outcome or passed
    return passed


def unbeaten(session: Session) -> Outcome:
    """An item that never lost has no finite BTL score."""
    wins = [[0, 10, 10], [0, 0, 7], [0, 3, 0]]
    return _in_every_place(session, wins, "the unbeaten item comes first, and the others keep their order")


def winless(session: Session) -> Outcome:
    """An item that never won has no finite BTL score."""
    wins = [[0, 7, 10], [3, 0, 10], [0, 0, 0]]
    return _in_every_place(session, wins, "the winless item comes last, and the others keep their order")


def disconnected(session: Session) -> Outcome:
    """Two groups that never met have no common scale."""
    wins = np.array([[0.0, 3, 0, 0], [1, 0, 0, 0], [0, 0, 0, 2], [0, 0, 1, 0]])
    outcome = _try_awkward(session, wins, order=None)
    assert outcome  # no order is right
    return outcome


def two_items(session: Session) -> Outcome:
    """The smallest input, on which code that assumes three items trips."""
    return _in_every_place(session, [[0, 7], [3, 0]], "two items are ranked rightly")


def mutates_input(session: Session) -> Outcome:
    """The arguments must be unchanged after a call."""
    with_a_zero = np.array([[0.0, 5, 0], [2, 0, 4], [1, 3, 0]])  # a ranker may patch zeros in place
    for wins in (PLAIN.wins(), with_a_zero):
        answer = session.ask(wins, watch_input=True)
        if answer.mutated:
            witness = Example(wins, answer.row_order, answer.scores)
            return Outcome("fails", "it changes the data that it is given", "mutates-input", witness)
    return Outcome("passes", "its arguments are left as they were")


# In the order in which they run. Those on which a ranker is likeliest to hang come last.
PROBES: dict[str, Callable[[Session], Outcome]] = {
    "mutates-input": mutates_input,
    "two-items": two_items,
    "relabelling": relabelling,
    "row-order": row_order,
    "unbeaten": unbeaten,
    "winless": winless,
    "disconnected": disconnected,
}
