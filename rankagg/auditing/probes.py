"""Seven things that go wrong outside the model. A clear refusal or warning passes, and silent nonsense fails."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from rankagg.auditing.cases import Case, btl_odds
from rankagg.auditing.results import Cause, Example, Outcome
from rankagg.auditing.session import PLAIN, OutOfTime, Session
from rankagg.auditing.worker import Answer
from rankagg.model.ties import above
from rankagg.model.types import Floats

REPEATS = 20
"""Two inputs differ only if each gives its own ranking this often in a row. Chance does that once in 4**20."""
View = tuple[list[int], int | str]


def _firm(session: Session) -> Floats:
    """Counts that leave no doubt about the order."""
    if session.unlimited:
        return Case.of(btl_odds([52, 50, 48, 25])).wins(10**6)
    return Case.of(btl_odds([27, 9, 3, 1]), most_games=20).wins(int(np.clip(0.1 / session.cost(120), 1, 25)))


def _broken(wins: Floats, answer: Answer, seed: int | str) -> Outcome | None:
    if answer.trouble == "too-large":
        raise OutOfTime("a call took too long")
    if answer.trouble in ("crashed", "hung"):
        cause: Cause = "crash" if answer.trouble == "crashed" else "time-out"
        return Outcome(
            "fails", f"{answer.detail}, which is no clear refusal", cause, Example(wins, seed, answer.scores)
        )
    return None


def _compare(session: Session, wins: Floats, views: list[View], cause: Cause, change: str) -> Outcome:
    def ranking(view: View) -> tuple[Answer, bytes]:
        labels, seed = view
        answer = session.ask(wins[np.ix_(labels, labels)], seed)
        return answer, above(answer.scores[np.argsort(labels)]).tobytes()

    first, expected = ranking(views[0])
    for view in views[1:]:
        answer, found = ranking(view)
        if first.trouble or answer.trouble:
            return Outcome("inconclusive", f"it gave no scores: {first.detail or answer.detail}")
        if found != expected and all(
            ranking(views[0])[1] == expected and ranking(view)[1] == found for _ in range(REPEATS)
        ):
            witness = Example(wins, views[0][1], first.scores, other=view)
            return Outcome("fails", f"the ranking changes with {change}", cause, witness)
    return Outcome("passes", f"the ranking does not change with {change}")


def relabelling(session: Session) -> Outcome:
    labellings = list(itertools.permutations(range(4)))
    views: list[View] = [(list(labels), 0) for labels in labellings[:: 1 if session.unlimited else 4]]
    views += [([3, 2, 1, 0], 0)]
    # A shuffle of the rows is not the same after relabelling, so wide gaps keep this apart from `row-order`.
    return _compare(session, _firm(session), views, "depends-on-labels", "the items' numbers")


def row_order(session: Session) -> Outcome:
    if not session.convention.has_rows:
        return Outcome("passes", "it takes a matrix, which has no rows to reorder")
    wins = Case.of(btl_odds([4, 3, 2]), most_games=60).wins(int(np.clip(0.2 / session.cost(180), 1, 20)))
    seeds: list[int | str] = [0, "ascending", "descending"]
    views: list[View] = [([0, 1, 2], seed) for seed in seeds]
    usual, session.convention = session.convention, session.ranker.convention  # one row a game, with no weights
    try:
        return _compare(session, wins, views, "depends-on-row-order", "the order of the rows")
    finally:
        session.convention = usual


def _edge(session: Session, inputs: Iterator[tuple[Floats, list[int] | None]], good: str) -> Outcome:
    """Each input comes with its right order, or None if the data hold none."""
    for counts, order in inputs:
        failure = None
        for scale in (1, 30, 1000, 10**6):  # a prior or chance may explain a wrong order on few games
            if scale > 1 and (counts.sum() * scale > session.most or session.cost(counts.sum() * scale) > 1):
                break
            answer = session.ask(wins := counts * scale)
            if answer.trouble == "too-large" and failure:
                break
            if broken := _broken(wins, answer, session.seed):
                return broken
            if answer.trouble or answer.warning:
                good, failure = answer.detail or f"it warns: {answer.warning}", None
                break
            scores, higher = answer.scores, above(answer.scores)
            wrong = [(i, j) for i, j in itertools.combinations(order or [], 2) if not higher[i, j]]
            witness = Example(wins, session.seed, scores, order, wrong[0] if wrong else None)
            shown = ", ".join(f"{score:.3g}" for score in scores)
            if np.isnan(scores).any():
                return Outcome("fails", f"it silently returns {shown}", "ties-or-nan", witness)
            if order is None:
                detail = "it silently puts on one scale two groups that never met"
                return Outcome("fails", detail, "ranks-across-groups", witness)
            if not wrong:
                failure = None
                break
            cause: Cause = "wrong-order" if any(higher[j, i] for i, j in wrong) else "ties-or-nan"
            failure = failure or Outcome("fails", f"it silently returns {shown} for the order {order}", cause, witness)
        if failure:
            return failure
    return Outcome("passes", good)


def _rotations(wins: list[list[int]]) -> Iterator[tuple[Floats, list[int]]]:
    """The counts, whose order is 0, 1, and so on, with each item in each place."""
    for shift in range(len(wins)):
        yield np.roll(np.array(wins, float), shift, (0, 1)), np.roll(range(len(wins)), -shift).tolist()


def unbeaten(session: Session) -> Outcome:
    inputs = _rotations([[0, 10, 10], [0, 0, 7], [0, 3, 0]])
    return _edge(session, inputs, "the unbeaten item comes first, and the others keep their order")


def winless(session: Session) -> Outcome:
    inputs = _rotations([[0, 7, 10], [3, 0, 10], [0, 0, 0]])
    return _edge(session, inputs, "the winless item comes last, and the others keep their order")


def disconnected(session: Session) -> Outcome:
    wins = np.array([[0.0, 3, 0, 0], [1, 0, 0, 0], [0, 0, 0, 2], [0, 0, 1, 0]])
    return _edge(session, iter([(wins, None)]), "")


def two_items(session: Session) -> Outcome:
    return _edge(session, _rotations([[0, 7], [3, 0]]), "two items are ranked rightly")


def mutates_input(session: Session) -> Outcome:
    for wins in (PLAIN.wins(), np.array([[0.0, 5, 0], [2, 0, 4], [1, 3, 0]])):
        if (answer := session.ask(wins, watch_input=True)).mutated:
            witness = Example(wins, session.seed, answer.scores)
            return Outcome("fails", "it changes the data that it is given", "mutates-input", witness)
    return Outcome("passes", "its arguments are left as they were")


PROBES: dict[str, Callable[[Session], Outcome]] = {
    probe.__name__.replace("_", "-"): probe
    for probe in (mutates_input, two_items, relabelling, row_order, unbeaten, winless, disconnected)
}
