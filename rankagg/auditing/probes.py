"""The probes, each of which looks for one kind of bug. They run in this order, the smallest first.

A new one is a function here that yields its relations, or raises `NotApplicable`.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rankagg.algorithms.record import Algorithm
from rankagg.algorithms.registry import exact_scores
from rankagg.auditing import faults, forecasts
from rankagg.auditing.cases import PLAIN, Case, btl_odds, league
from rankagg.auditing.relations import (
    Games,
    NotApplicable,
    Relation,
    Relations,
    check_of,
    holds,
    judge,
    reshuffled,
)
from rankagg.auditing.results import AuditWitness, Cause, Outcome
from rankagg.auditing.session import CutShort, Session
from rankagg.auditing.traits import OPENING, gives_places
from rankagg.auditing.worker import Extra
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions
from rankagg.model.ties import above
from rankagg.model.types import Bools, Floats, MatrixLike
from rankagg.rankers import shapes
from rankagg.rankers.ranker import plain_wins
from rankagg.rankers.shapes import DRAW, X_WINS, Y_WINS, Log

PROBES: dict[str, Callable[[Session], Outcome]] = {}
LARGE = ("many-items", "large-counts")
"""These come last, and may take a slow ranker longer than all the others together."""

Probe = Callable[[Session], Relations]


def probe(name: str, passed: str) -> Callable[[Probe], Probe]:
    """Lists a probe under its `name`. `passed` is the report's detail if it finds nothing."""

    def listed(relations: Probe) -> Probe:
        PROBES[name] = check_of(relations, passed)
        return relations

    return listed


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise NotApplicable(otherwise)


# Inputs, and changes to them.

TWO_GROUPS = Games(np.array([[0.0, 3, 0, 0], [1, 0, 0, 0], [0, 0, 0, 2], [0, 0, 1, 0]]))
NOT_ONLINE = "it is no online rater, in which a game moves only its two players"


def _swapped(log: Log) -> Log:
    other_side = {X_WINS: Y_WINS, Y_WINS: X_WINS, DRAW: DRAW}
    return [(y, x, other_side[winner]) for x, y, winner in log]


def _sides_swapped(games: Games, winners: Iterable[int] = (DRAW, X_WINS, Y_WINS)) -> Games:
    """The same results, with the sides swapped in each game that has one of these `winners`."""
    log = [other if game[2] in winners else game for game, other in zip(games.log, _swapped(games.log))]
    return Games.of(games.n, log)


def _rotated(games: Games) -> Games:
    return games.renamed(np.roll(range(games.n), games.n // 2).tolist())


def _listed(session: Session, wins: MatrixLike) -> Games:
    """The games in one fixed order, which a change then keeps. Their sides vary, if it takes a table."""
    games = Games(np.array(wins, float))
    if not session.convention.has_rows:
        return games
    if session.convention.input == "online":
        return Games.of(games.n, games.log)
    xs, ys, winners = shapes.columns(shapes.games(games.wins, 0), 0)
    return Games.of(games.n, list(zip(xs, ys, map(int, winners))))


def _drawn(session: Session) -> Iterator[Games]:
    """Lists of games that are even or lopsided: in who wins, in how often a pair meets, and in who is listed first.

    Each pair has each result on each side, so that any fit exists. A ranker that gives places must break ties somehow,
    so it gets equal games and a clear order.
    """
    rng = session.rng
    for n, lopsided in itertools.product((3, 4, 5), (False, True, True)):
        log: Log = []
        for i, j in itertools.combinations(range(n), 2):
            won, lost = rng.choice([0, 1, 3, 12] if lopsided else [1, 2, 3], 2)
            if not session.traits.continuous:
                won, lost = 5 + j - i, 5 - j + i
            first = rng.choice([0, 0.5, 1]) if lopsided else 0.5
            results = [(i, j, X_WINS)] * won + [(i, j, Y_WINS)] * lost
            log += [game if rng.random() < first else _swapped([game])[0] for game in results]
            log += [(i, j, X_WINS), (i, j, Y_WINS), (j, i, X_WINS), (j, i, Y_WINS)]
        yield Games.of(n, [log[row] for row in rng.permutation(len(log))])


def _asked(session: Session, order: list[int]) -> Bools:
    """`[i, j]`: the target needs i above j, if this is the right `order`."""
    if len(order) < session.target.min_items:
        return np.zeros((len(order), len(order)), bool)
    return session.target.pairs(-np.argsort(order))


# The two usual kinds of relation.


def _in_order(session: Session, wins: MatrixLike, order: list[int], /, **settings: Any) -> Relation:
    """The items must come out in this `order`, unless the ranker objects to the input."""
    detail = "item {i} belongs above item {j}, but scores no higher"
    relation = Relation(
        Games(np.array(wins, float)), faults.not_above, "wrong-order", detail, order=order, may_fade=True
    )
    usual: dict[str, Any] = {"where": _asked(session, order), "no_scores": "fail if silent", "redraw": reshuffled}
    return replace(relation, **usual | settings)


def _unchanged(session: Session, games: Games, change: Callable[[Games], Games], cause: Cause, once: str) -> Relation:
    """The `change` must leave every score as it was."""
    traits = session.traits
    return Relation(
        games,
        faults.moved if traits.online else faults.refitted,
        cause,
        f"the score of item {{j}} changes once {once}",
        change=change,
        given={"usual_range": traits.usual_range},
        may_fade=not traits.online,
        shrinks=traits.continuous,
    )


def _in_every_place(session: Session, wins: list[list[int]]) -> Relations:
    """Counts whose order is 0, 1, and so on, under each rotation, since a fault may depend on the odd item's number."""
    for shift in range(len(wins)):
        yield _in_order(session, np.roll(wins, shift, axis=(0, 1)), np.roll(range(len(wins)), -shift).tolist())


def _gives_scores(games: Games, **settings: Any) -> Relation:
    return replace(Relation(games, faults.no_fault, "crash", "", no_scores="fail if silent"), **settings)


# Any ranker, on small inputs.


@probe("two-items", "two items are ranked rightly, and so are the best and worst of three")
def two_items(session: Session) -> Relations:
    yield from _in_every_place(session, [[0, 7], [3, 0]])
    # A method may tie any two items, as PageRank does. It takes a third to show a ranker that ties everything.
    best_over_worst = np.eye(3, k=2, dtype=bool)
    yield _in_order(session, plain_wins(range(3), 8, 2), [0, 1, 2], where=best_over_worst)


@probe("mutates-input", "its arguments are left as they were")
def mutates_input(session: Session) -> Relations:
    with_a_zero = np.array([[0.0, 5, 0], [2, 0, 4], [1, 3, 0]])  # a ranker may patch zeros in place
    for wins in (PLAIN.wins(), with_a_zero):
        answer = session.ask(wins, watch_input=True)
        if answer.mutated:
            witness = AuditWitness(wins, answer.row_order, answer.scores)
            yield Outcome("fails", "it changes the data that it is given", "mutates-input", witness)


@probe("unbeaten", "the unbeaten item comes first, and the others keep their order")
def unbeaten(session: Session) -> Relations:
    yield from _in_every_place(session, [[0, 10, 10], [0, 0, 7], [0, 3, 0]])


@probe("winless", "the winless item comes last, and the others keep their order")
def winless(session: Session) -> Relations:
    yield from _in_every_place(session, [[0, 7, 10], [3, 0, 10], [0, 0, 0]])


@probe("disconnected", "")
def disconnected(session: Session) -> Relations:
    if settled := judge(session, _gives_scores(TWO_GROUPS)):
        yield settled
        return
    witness = AuditWitness(TWO_GROUPS.wins, 0, session.ask(TWO_GROUPS.wins, 0).scores, refusable=True)
    detail = "it silently puts on one scale two groups that never met"
    yield Outcome("fails", detail, "ranks-across-groups", witness, of_the_method=True)


@probe("no-games", "an item with no games leaves the others in order")
def no_games(session: Session) -> Relations:
    convention = session.convention
    knows_items = not convention.has_rows or convention.input == "online" or "n" in convention.form
    _require(knows_items or convention.size_keyword, "its input names only the items that played")
    _require(holds(session, _gives_scores(TWO_GROUPS)), "it scores only items that games connect")
    for idle in (3, 0, 1):
        wins = np.insert(np.insert(plain_wins(range(3), 8, 2), idle, 0, axis=0), idle, 0, axis=1)
        others = Games(wins, labels=[item for item in range(4) if item != idle])  # its own score may be NaN
        detail = f"once item {idle} has no games, item {{i}} no longer scores above item {{j}}"
        yield _in_order(session, wins, [0, 1, 2], games=others, detail=detail, order=None)


@probe("cycles", "majorities that cycle get scores")
def cycles(session: Session) -> Relations:
    even = [[0, 3, 1], [1, 0, 3], [3, 1, 0]]
    uneven = [[0, 9, 4], [1, 0, 7], [6, 3, 0]]
    under_a_winner = [[0, 3, 3, 3], [2, 0, 4, 1], [2, 1, 0, 4], [2, 4, 1, 0]]
    of_five = [np.roll([0, 3, 3, 1, 1], item) for item in range(5)]
    for wins in (uneven, even, under_a_winner, of_five):
        yield _gives_scores(Games(np.array(wins, float)), no_scores="fail")


@probe("no-upsets", "round robins of up to 8 items come out in order")
def no_upsets(session: Session) -> Relations:
    def renamed(games: Games, rng: np.random.Generator) -> Games:
        return reshuffled(games.renamed(rng.permutation(games.n).tolist()), rng)

    for n, games in itertools.product(range(3, 9), (1, 2)):
        order = session.rng.permutation(n).tolist()
        relation = _in_order(session, plain_wins(order, games, 0), order)
        if found := judge(session, relation):
            yield found
            if found.verdict == "passes":  # it objects to such input, perhaps only after a long iteration
                return
        # A prior may tie two items, but does not reverse them. From five items on, labels give a fixed seed fresh luck.
        if n >= 5:
            detail = "in a round robin with no upsets, item {i} scores below item {j}, whatever their numbers"
            yield replace(relation, faults=faults.below, detail=detail, order=None, redraw=renamed, may_fade=False)
    detail = "its scores spread ten times as far, or a tenth, when every winner has the lower number"
    in_order = _listed(session, plain_wins(range(5), 2, 0))
    yield Relation(in_order, faults.respread, "depends-on-labels", detail, change=_rotated)


@probe("equal-records", "of two items with equal records, neither is favoured")
def equal_records(session: Session) -> Relations:
    level = Games(1 - np.eye(7))  # enough items for even steps to be no accident
    yield _gives_scores(level)
    _require(not gives_places(session), "it gives each item a place of its own, so it must break ties")
    detail = "all records are equal, but the scores rise in even steps: it breaks ties by position"
    yield Relation(level, faults.in_even_steps, "unequal-scores", detail, redraw=reshuffled)
    detail = "items {i} and {j} have equal records, but {i} always leads"
    for shift in range(4):
        wins = np.roll([[0.0, 3, 3, 3], [1, 0, 2, 3], [1, 2, 0, 3], [1, 1, 1, 0]], shift, axis=(0, 1))
        twins = wins == 2
        yield Relation(
            Games(wins), faults.ahead, "unequal-scores", detail, where=twins, redraw=reshuffled, may_fade=True
        )


# Sides and draws.


def _twins() -> Games:
    """Decided games, each played once on either side. Items 0 and 1 are equals."""
    one_way = Games(np.array([[0.0, 1, 2], [1, 0, 2], [1, 1, 0]])).log
    return Games.of(3, one_way + _swapped(one_way))


def _has_side_advantage(session: Session) -> bool:
    """Whether it expects more of one side, as Elo with a home advantage does.

    An even record on that side then costs an item, and draws there cost about as much. A fault in counting one side's
    wins leaves the draws alone. Where draws do not count, only an advantage for the first side is believed.
    """

    def lead(more: Log) -> float:
        scores = faults.levels(session.play(3, _twins().log + more).scores)
        return float(scores[0] - scores[1])

    def cost_of_being_first(log: Log) -> float:
        return lead(_swapped(log)) - lead(log)

    in_even_games = cost_of_being_first(3 * [(0, 1, X_WINS), (0, 1, Y_WINS), (0, 1, Y_WINS), (0, 1, X_WINS)])
    counts_draws = session.ranker.convention.has_draws and abs(lead(12 * [(0, 2, DRAW)]) - lead([])) > 1e-3
    if not counts_draws:
        return in_even_games > 1e-3
    return abs(in_even_games) > 1e-3 and 1 / 4 < cost_of_being_first(12 * [(0, 1, DRAW)]) / in_even_games < 4


def _on_either_side(session: Session, relations: Iterable[Relation]) -> Relations:
    """`relations` that swap sides. A ranker with a fixed advantage for one side fails them by design."""
    for relation in relations:
        found = judge(session, relation)
        if found and found.verdict == "fails" and _has_side_advantage(session):
            yield replace(found, detail=f"{found.detail}, as with a fixed advantage for one side", of_the_method=True)
            return
        yield found


@probe("sides", "no score changes when the sides are swapped")
def sides(session: Session) -> Relations:
    """All sides are swapped at once, so a fitted advantage for one side only changes its sign."""
    if session.traits.online:
        yield from _wins_and_losses_balance(session)
    if not session.ranker.convention.has_sides:
        _require(session.traits.online, "its input does not say on which side an item was listed")
        yield Outcome("passes", "wins and losses balance, and its input has no other sides")
        return
    once = "the sides are swapped"
    relations = (_unchanged(session, games, _sides_swapped, "depends-on-sides", once) for games in _drawn(session))
    yield from _on_either_side(session, relations)


def _wins_and_losses_balance(session: Session) -> Relations:
    def results_reversed(games: Games) -> Games:
        return Games.of(games.n, [(y, x, winner) for x, y, winner in games.log], games.start)

    detail = "a win does not give what a loss takes: reversing every result does not mirror the ratings"
    mirrored = Relation(Games.of(5, OPENING), faults.not_mirrored, "wrong-update", detail, change=results_reversed)
    if session.convention.input == "online":
        scores = session.play(5, OPENING).scores
        far_up = Games.of(5, OPENING, [float(scores.max() + 2 * np.ptp(scores))] * 5)  # clear of any floor
        if not holds(session, replace(mirrored, games=far_up)):
            yield mirrored
    elif not holds(session, mirrored):  # a function may return a cautious score, such as mu - 3 sigma, which settles
        detail = "a win does not give what a loss takes, and all ratings drift without limit"
        drift = Relation(
            Games(PLAIN.wins(13)), faults.drifted, "wrong-update", detail, redraw=reshuffled, may_fade=True
        )
        yield replace(drift, change=lambda games: games.times(10))


@probe("one-sided", "it makes no difference if one side wins every game")
def one_sided(session: Session) -> Relations:
    _require(session.ranker.convention.has_sides, "its input does not say on which side an item was listed")
    # Item 0 wins more than item 1, but only by being listed first more often. A fitted advantage reverses the two.
    log = [(0, 1, X_WINS)] * 20 + [(0, 1, Y_WINS)] * 10 + [(1, 0, X_WINS)] * 7 + [(1, 0, Y_WINS)]
    for item in (0, 1):
        log += [(item, 2, X_WINS)] * 5 + [(item, 2, Y_WINS), (2, item, X_WINS), (2, item, Y_WINS)]
    by_turns = [_swapped([game])[0] if row % 2 else game for row, game in enumerate(log)]
    mixed = _unchanged(session, Games.of(3, log), lambda games: Games.of(3, by_turns), "depends-on-sides", "")
    _require(holds(session, replace(mixed, may_fade=False)), "it heeds the sides, or takes only a winner listed first")
    games = next(_drawn(session))
    for side, other in (("first", Y_WINS), ("second", X_WINS)):
        change = functools.partial(_sides_swapped, winners=[other])
        relation = _unchanged(session, games, change, "depends-on-sides", f"every winner is listed {side}")
        yield replace(relation, no_scores="fail")


def _require_draws(session: Session) -> None:
    _require(session.ranker.convention.has_draws, "its input cannot hold a draw")
    answer = session.play(3, [*_twins().log, (0, 1, DRAW)])
    _require(not answer.trouble, f"it does not take draws: {answer.detail}")


@probe("draws", "a draw counts alike for both items")
def draws(session: Session) -> Relations:
    _require_draws(session)
    decided = _twins()
    among_twins = decided.then(3 * [(0, 1, DRAW)])
    yield _gives_scores(among_twins)
    all_drawn = [(0, 1, DRAW), (1, 2, DRAW), (2, 0, DRAW)]
    without, with_draws = (session.play(3, log).scores for log in (decided.log, decided.log + 3 * all_drawn))
    if np.ptp(with_draws - without) > 0.01 * np.ptp(without):  # one that leaves draws out would have no data
        yield _gives_scores(Games.of(3, all_drawn))

    change = functools.partial(_sides_swapped, winners=[DRAW])
    once = "the sides of the draws are swapped"
    inputs = (among_twins, decided.then(3 * [(0, 2, DRAW)]))
    relations = (_unchanged(session, games, change, "draw-favours-a-side", once) for games in inputs)
    yield from _on_either_side(session, relations)
    if session.traits.online:
        yield from _draws_bring_ratings_together(session)

    # A draw may also go to the lower number. That can be told only where numbers make no difference without draws.
    once = "the two items that drew exchange numbers"
    renaming = _unchanged(session, decided, lambda games: games.renamed([1, 0, 2]), "draw-favours-a-side", once)
    if session.traits.continuous and holds(session, replace(renaming, may_fade=False)):
        yield replace(renaming, games=among_twins, shrinks=False)


def _draws_bring_ratings_together(session: Session) -> Relations:
    def relation(before: Games, after: Games, found: Callable[..., Floats], detail: str, **given: Any) -> Relation:
        return Relation(before, found, "wrong-update", detail, change=lambda games: after, given=given)

    if session.convention.input == "online":
        detail = "a draw between two new players gives as much as a win"
        yield relation(Games.of(3, [(0, 1, X_WINS)]), Games.of(3, [(0, 1, DRAW)]), faults.drew_as_well, detail)
    apart = Games.of(2, 3 * [(0, 1, X_WINS)])
    detail = "draws between two players widen their gap"
    yield relation(apart, apart.then(3 * [(0, 1, DRAW), (1, 0, DRAW)]), faults.widened, detail)
    opening = Games.of(5, OPENING)
    drawn = opening.then(3 * [(0, 3, DRAW), (3, 0, DRAW)])
    detail = "draws move the leader, item 0, just as they move item 3, so they change the ratings but not the gap"
    yield relation(opening, drawn, faults.moved_together, detail, players=[0, 3])


@probe("draw-weight", "a draw counts for less than a win and a loss together")
def draw_weight(session: Session) -> Relations:
    """Models of draws differ in what one weighs, so only two whole games are too much."""
    _require_draws(session)
    _require(session.traits.order_free and not session.traits.online, "it is no fit of the whole sample")
    decided = _listed(session, [[0, 18, 18], [6, 0, 14], [6, 10, 0]])
    split = [(0, 1, X_WINS), (0, 1, Y_WINS), (1, 0, X_WINS), (1, 0, Y_WINS)]
    as_one, as_two = (session.play(3, decided.log + count * split).scores for count in (3, 6))
    _require(0 < 1.05 * (as_two[0] - as_two[1]) < as_one[0] - as_one[1], "even games do not narrow its gaps")

    def as_two_games(games: Games) -> Games:
        results = [[(x, y, won)] if won else [(x, y, X_WINS), (x, y, Y_WINS)] for x, y, won in games.log]
        return Games.of(3, list(itertools.chain(*results)))

    detail = "a draw narrows a gap as much as a win and a loss together do, so it counts for two games"
    games = decided.then(6 * [(0, 1, DRAW), (1, 0, DRAW)])
    relation = Relation(games, faults.as_narrow, "draw-counts-twice", detail, change=as_two_games, may_fade=True)
    if found := judge(session, relation):
        _require(not _has_draw_margin(session), "in its model a draw is a win and a loss, as in Rao and Kupper's")
        yield found


def _has_draw_margin(session: Session) -> bool:
    """A margin for draws, as in BayesElo, stretches a small gap more than a large one. Log-odds make these 1 to 6."""
    scores = session.ask(np.array([[0, 2000, 0], [1000, 0, 64_000], [0, 1000, 0.0]]), large=True).scores
    ratios = np.array([(view[1] - view[2]) / (view[0] - view[1]) / 6 for view in (scores, np.log(scores))])
    return bool(((ratios > 0.6) & (ratios < 1)).any() and not (abs(ratios - 1) < 0.015).any())


# Online raters.


@probe("updates", "no win lowered the winner, no loss raised the loser, and an upset moved both")
def updates(session: Session) -> Relations:
    _require(session.traits.online, NOT_ONLINE)

    def one_more(games: Games, winner: int, loser: int, **settings: Any) -> Relation:
        detail = f"a win of item {winner} over item {loser} lowers the winner, or raises the loser"
        # A function may return a cautious score, such as mu - 3 sigma, which an expected result can move either way.
        given = {"players": [winner, loser], "upsets_only": session.convention.input != "online"}
        relation = Relation(games, faults.moved_backwards, "wrong-update", detail, given=given)
        return replace(relation, change=lambda games: games.then([(winner, loser, X_WINS)]), **settings)

    games = Games.of(5, OPENING)
    detail = "a win of item 3 over the leader, item 0, leaves one of them where it was"
    yield one_more(games, 3, 0, faults=faults.stood_still, detail=detail, given={"players": [3, 0]})
    for _ in range(40):
        winner, loser = sorted(session.rng.choice(5, 2, replace=False).tolist(), reverse=session.rng.random() < 0.2)
        yield one_more(games, winner, loser)
        games = games.then([(winner, loser, X_WINS)])


def _state(session: Session, log: Log, start: Iterable[float] = ()) -> Floats:
    """The state of two players, or NaN if the rater gives none."""
    games = Games.of(2, log, start)
    state = session.ask(games.wins, log, start=games.start, extra="state").extra
    return np.full((1, 2), np.nan) if state is None else state


def _new_player(session: Session) -> tuple[Floats, float]:
    """The state of a new player, and what a first win adds, for a rater whose starting ratings can be set."""
    _require(session.traits.online and session.convention.input == "online", "it is no class of online ratings")
    new = _state(session, [])[:, 0]
    step = _state(session, [(0, 1, X_WINS)])[0, 0] - new[0]
    higher = float(new[0] + 10 * step)
    won = _state(session, [(0, 1, X_WINS)], [higher, higher])[0, 0]
    _require(higher < won, "its starting ratings cannot be set")
    return new, float(step)


@probe("shift", "adding a constant to every rating changes nothing else")
def shift(session: Session) -> Relations:
    new, step = _new_player(session)
    constant = 2 * math.ceil(5 * step)  # even, so that a rater that rounds does so alike
    high = float(new[0] + 2 * constant)
    step_there = _state(session, [(0, 1, X_WINS)], [high, high])[0, 0] - high
    _require(abs(step_there - step) <= 0.01 * step, "its steps depend on the rating by design, as FIDE's do")

    def at_another_level(games: Games, rng: np.random.Generator) -> Games:
        """A floor under the ratings acts at some levels only."""
        return replace(games, start=(float(new[0] + rng.uniform(0, constant / 2)),) * games.n)

    yield Relation(
        Games.of(3, [(0, 1, X_WINS), (1, 0, X_WINS), (1, 2, X_WINS), (2, 1, X_WINS)]),
        faults.not_shifted,
        "depends-on-level",
        f"adding {constant} to every starting rating changes more than that",
        change=lambda games: replace(games, start=tuple(rating + constant for rating in games.start)),
        given={"shift": constant},
        reads="state",
        redraw=at_another_level,
    )


@probe("far-upset", "an upset across 50 standard deviations leaves every number finite")
def far_upset(session: Session) -> Relations:
    new, _ = _new_player(session)
    _require(len(new) > 1, "its ratings have no standard deviation")
    start = [float(new[0]), float(new[0] + 50 * new[1])]
    # Glicko's formulas divide by E(1 - E), which rounds to 0 there whoever wins. Glicko-2's volatility grows with that.
    is_finite = np.isfinite(_state(session, [(1, 0, X_WINS)], start)).all()
    _require(len(new) == 2 and is_finite, "its method's own formulas overflow at such a gap, as Glicko's do")
    detail = "an upset across 50 standard deviations leaves item {j} with a number that is not finite"
    games = Games.of(2, [(0, 1, X_WINS)], start)
    yield Relation(games, faults.not_finite, "overflow", detail, reads="state", no_scores="fail if silent")


# What else a result may offer, and what must make no difference.


def _require_offer(session: Session, extra: Extra) -> None:
    answer = session.ask(PLAIN.wins(2), extra=extra)
    reason = f"its {extra} could not be read: {answer.detail}" if answer.detail else f"it offers no {extra}"
    _require(answer.extra is not None, reason)


@probe("probabilities", "its win probabilities lie between 0 and 1, and a pair's add up to 1")
def probabilities(session: Session) -> Relations:
    _require_offer(session, "probabilities")
    detail = "its probability that item {i} beats item {j} is not between 0 and 1"
    for wins in (PLAIN.wins(2), plain_wins(range(3), 5, 0), np.array([[0.0, 60, 99], [1, 0, 60], [1, 1, 0]])):
        if session.recall(wins, 0).finite:  # other probes judge that
            yield Relation(
                Games(wins), faults.out_of_range, "out-of-range", detail, reads="probabilities", no_scores="judge"
            )
    detail = "its probabilities that item {i} beats item {j}, and the reverse, do not add up to 1"
    plain = Games(PLAIN.wins(2))
    yield Relation(
        plain, faults.not_complementary, "not-complementary", detail, reads="probabilities", redraw=reshuffled
    )


def _same_ranking(session: Session, games: Games, cause: Cause, once: str, **settings: Any) -> Relation:
    """For `games` whose order is 0, 1, and so on."""
    asked = _asked(session, list(range(games.n)))
    detail = f"the order of items {{i}} and {{j}} changes with {once}"
    return Relation(games, faults.reordered, cause, detail, where=asked | asked.T, **settings)


@probe("relabelling", "the ranking does not change with the items' numbers")
def relabelling(session: Session) -> Relations:
    labellings = [list(labels) for labels in itertools.permutations(range(4))][1:]
    if session.traits.unlimited and not session.convention.has_rows:
        # Close enough for a small bias towards some labels to show, on so many games that the order is in no doubt.
        games = Games(Case.of(btl_odds([52, 50, 48, 25])).wins(10**6))
    else:
        games = _listed(session, Case.of(btl_odds([27, 9, 3, 1]), most_games=20).wins())
        labellings = labellings[2::4]
    for labels in labellings:
        change = functools.partial(Games.renamed, labels=labels)
        yield _same_ranking(session, games, "depends-on-labels", "their numbers", change=change, may_fade=True)
    if session.traits.online:
        yield _unchanged(session, Games.of(5, OPENING), _rotated, "depends-on-labels", "the items are renamed")


@probe("method", "it orders items as the method does, wherever all its usual variants agree")
def method(session: Session) -> Relations:
    """Variants differ in how they weigh unequal games, in a prior, and in how they break ties. None matters here."""
    _require(session.method, "no method was named")
    assert session.method
    rng = session.rng
    under_a_winner = np.array([[0.0, 22, 23, 24], [19, 0, 38, 5], [18, 3, 0, 37], [17, 36, 4, 0]])
    inputs = [np.array([[0.0, 30], [11, 0]]), under_a_winner]
    for n in np.repeat([3, 4, 5, 6], 15):
        # Each pair plays 41 games, and no two majorities are equal.
        majorities = rng.choice(np.arange(21, 39), n * (n - 1) // 2, replace=False)
        won = np.zeros((n, n))
        won[np.triu_indices(n, 1)] = np.where(rng.random(len(majorities)) < 0.6, majorities, 41 - majorities)
        inputs.append(won + np.tril(41 - won.T, -1))
    for wins in inputs:
        nudge = np.triu(rng.integers(-40, 41, wins.shape), 1)  # in hundredths of a game
        orders = [_order_by(session.method, 100 * wins + sign * (nudge - nudge.T)) for sign in (0, 1, -1)]
        if (orders[0] == orders[1]).all() and (orders[0] == orders[2]).all():  # no tie or near-tie decides it
            order = np.argsort(-orders[0].sum(1), kind="stable").tolist()
            detail = f"{session.method} puts item {{i}} above item {{j}}, and it does not"
            settings = {"where": orders[0] & _asked(session, order), "detail": detail, "no_scores": "fail"}
            yield _in_order(session, wins, order, cause="different-order", **settings)


def _order_by(algorithm: Algorithm, wins: Floats) -> Bools:
    """`[i, j]`: the `algorithm` puts i above j, in exact arithmetic. Nothing is, where that depends on its solver."""
    counts = wins.astype(np.int64)
    scores = exact_scores(algorithm, Distribution(fractions(counts.T) / int(counts[0, 1] + counts[1, 0])))
    return above(np.zeros(len(wins)) if scores is None else scores)


@probe("row-order", "the ranking does not change with the order of the rows")
def row_order(session: Session) -> Relations:
    if not session.convention.has_rows:
        yield Outcome("passes", "it takes a matrix, which has no rows to reorder")
        return
    # Enough rows for an online rater to forget the first ones by the time that it reads the last.
    games = Games(Case.of(btl_odds([4, 3, 2]), most_games=60).wins(10), "ascending")
    backwards = functools.partial(replace, rows="descending")
    # One that heeds even a shuffle follows the order of play by design. No built-in method does.
    by_design = (session.traits.online or not session.traits.order_free) and not session.method
    yield _same_ranking(
        session, games, "depends-on-row-order", "that of the rows", change=backwards, of_the_method=by_design
    )


@probe("on-average", "no pair is rated the wrong way round as a rule, with even or uneven schedules")
def on_average(session: Session) -> Relations:
    _require(session.traits.online, NOT_ONLINE)
    _require(session.target.min_items <= 3, f"its cases have too few items for {session.target}")
    detail = "item {i} beats item {j}, but is rated no higher in any shuffle, nor on a hundred times the games"
    # In the second, the middle item beats the worst far more often than the best plays, so it leads in wins.
    for meetings in (1, np.array([[0, 1, 10], [1, 0, 1], [10, 1, 0]])):
        case = Case.of(btl_odds([3, 9, 1]), meetings)
        wins = case.wins(max(1, 1000 // case.m))
        yield _in_order(session, wins, [1, 0, 2], cause="wrong-on-average", detail=detail, no_scores="fail")


@probe("calibration", "")
def calibration(session: Session) -> Relations:
    _require_offer(session, "probabilities")
    yield forecasts.calibration(session)


@probe("intervals", "each interval holds its own score")
def intervals(session: Session) -> Relations:
    _require_offer(session, "intervals")
    detail = "the score of item {j} is outside its own interval"
    games = Games(forecasts.INTERVAL_CASE.wins())
    yield Relation(games, faults.outside, "bad-interval", detail, reads="intervals", no_scores="judge")
    yield forecasts.coverage(session)


# Large inputs. A ranker is blamed only for what it got right on the same input made small.


def _by_tiers(session: Session, games: Games, tiers: MatrixLike, cause: Cause, detail: str) -> Relation:
    """Of two items that met, the one in the lower tier must score higher."""
    tier = np.asarray(tiers)
    where = (tier[:, None] < tier) & (games.wins > 0)
    detail += ", item {i} is stronger than item {j}, but scores no higher"
    redraw = reshuffled if isinstance(games.rows, int) else None
    relation = Relation(games, faults.not_above, cause, detail, where=where, redraw=redraw, no_scores="fail if silent")
    if session.target.top is not None:  # it need not part the items within the top, nor those outside it
        relation = replace(
            relation, faults=faults.below, where=where & (tier == 0)[:, None] & (tier >= session.target.top)
        )
    return replace(relation, large=True)


def _ever_larger(session: Session, steps: Iterable[tuple[str, list[Relation]]]) -> Relations:
    """Ever larger relations, each step with its name, up to the first that the ranker fails or refuses."""
    for size, relations in steps:
        try:
            outcome = next(filter(None, (judge(session, relation) for relation in relations)), None)
        except CutShort as reason:
            raise CutShort(f"on {size}, {reason}") from None
        if outcome:
            yield outcome if outcome.witness else replace(outcome, detail=f"on {size}, it {outcome.detail}")
            return
    yield Outcome("passes", f"no failure on up to {size}")


@probe("many-items", "")
def many_items(session: Session) -> Relations:
    paid = session.traits.pays_per_game

    def relation(n: int, kind: str) -> Relation:
        scale = 1 if paid else 1000
        sparse = paid and kind == "even"
        tiers = np.arange(n) if kind == "ladder" else np.arange(n) % 3
        found = _by_tiers(session, Games(scale * league(n, kind, sparse)), tiers, "depends-on-size", f"among {n} items")
        return replace(found, recipe=f"{scale} * league({n}, {kind!r}, sparse={sparse})", may_fade=n > 12)

    # The most items in each kind of league. Only a fit of the whole sample allows for a lopsided schedule at once.
    most = {"even": 300, "lopsided": 300, "ladder": 300}
    if paid:
        most = {"even": 300, "lopsided": 39} if session.traits.order_free else {"even": 300}
    kinds = [kind for kind in most if holds(session, relation(12, kind))]
    _require(kinds, "it does not order this probe's leagues even with 12 items")
    sizes = [n for n in (15, 39, 132, 300) if n <= most[kinds[0]]]  # past the cells, and past what a byte holds
    yield from _ever_larger(session, ((f"{n} items", [relation(n, k) for k in kinds if n <= most[k]]) for n in sizes))


@probe("large-counts", "")
def large_counts(session: Session) -> Relations:
    traits = session.traits
    _require(not traits.online, "an online rater keeps no counts")

    def relation(count: int, rows: int | str = 0) -> Relation:
        """One count is just past a power of two, and its rival's is below it, so that a wrap reverses their order."""
        rival = 0.8 if rows else 0.1  # only dropped rows need a close one, which a noisy ranker might misorder
        wins = np.rint(count * np.array([[0, 1, 0.1], [rival, 0, 0.08], [0.01, 0.02, 0]]))
        if rows:
            return _by_tiers(session, Games(wins, rows), [0, 1, 1], "drops-rows", f"on {wins.sum():,.0f} sorted rows")
        return _by_tiers(session, Games(wins), [0, 1, 1], "overflow", f"on a count of {count:,}")

    _require(holds(session, relation(100)), "it does not order this probe's input even with counts of 100")
    counts = [round(1.01 * 2**power) for power in (7, 8, 15, 16, 31, 32) if power <= 16 or not traits.pays_per_game]
    steps = [(f"counts of {count:,}", [relation(count)]) for count in counts]
    # One that is blind to the order of a few rows must not follow the first or the last of many.
    orders = ("ascending", "descending")
    may_be_blind = session.convention.has_rows and (traits.order_free or not traits.continuous)
    if may_be_blind and all(holds(session, relation(100, rows)) for rows in orders):
        steps.append((f"{steps[-1][0]}, and long sorted lists", [relation(counts[3], rows) for rows in orders]))
    yield from _ever_larger(session, steps)


def note_newcomer(session: Session) -> None:
    """Add a note, if one win over the worst item of a league puts a new item first. It is no fault."""
    wins = np.pad(plain_wins(range(6), 3, 1), (0, 1))
    wins[-1, -2] = 1
    if all(above(session.ask(wins).scores)[-1, :-1].all() for _ in range(10)):
        session.notes.append(
            "A newcomer whose one game was a win over the worst item tops the board. Maximum likelihood does that too; "
            "a prior, or a least number of games, prevents it."
        )
