"""`plan FILE`: which pairs to compare next, and how often, if the Bradley-Terry fit of the data so far is right.

>>> found = plan_next([[0, 55, 90], [45, 0, 90], [10, 10, 0]], top=1)
>>> found.pairs[0].first, found.pairs[0].second, found.settled
('0', '1', False)
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from rankagg.algorithms.likelihood import fit_pairs, win_probability
from rankagg.algorithms.pairs import Pairs
from rankagg.algorithms.registry import ALGORITHMS
from rankagg.checking.evidence import at_least
from rankagg.checking.need import LEAST_DELTA
from rankagg.checking.recovery import Recovery
from rankagg.errors import InputError, Limit, option
from rankagg.json_values import as_plain
from rankagg.leaderboard.board import Entry, Leaderboard, rank
from rankagg.leaderboard.covariates import Side
from rankagg.model.distribution import Distribution
from rankagg.model.ties import first_pair
from rankagg.model.types import Floats, Seed
from rankagg.model.validation import check_count
from rankagg.planning.allocation import FLOOR, best_design, best_shares, reach_precisions, total_needed
from rankagg.planning.settling import GapTests
from rankagg.planning.sizes import (
    MAX_SIMULATED,
    TOO_MANY_ITEMS,
    Planner,
    Progress,
    Sizes,
    check_options,
    default_trials,
)
from rankagg.rankers.ranker import Ranker
from rankagg.reading.comparisons import Comparisons, Reading
from rankagg.reading.reader import read
from rankagg.targets import Target
from rankagg.wording import count

MAX_GAMES = 10**14
"""NumPy's binomial is right up to this many draws."""


def _whole_games(mu: Floats, m: float) -> Floats:
    """Whole games that add up to m. Rounding the running total keeps many small shares from all vanishing."""
    above_floor = np.maximum(mu - 1.01 * FLOOR / len(mu), 0)  # the floor was only there to keep variances finite
    running = np.cumsum(above_floor)
    return np.asarray(np.diff(np.rint(math.ceil(m) * running / running[-1]), prepend=0))


def _even(tests: GapTests) -> Floats:
    return np.full(len(tests.played), 1 / len(tests.played))


def _games_to_settle(tests: GapTests, aim: float) -> Floats:
    """The fewest further games that settle the target at this `aim`."""
    if tests.settles(aim):
        return np.zeros(len(tests.played))
    if tests.once:
        designs = [best_design(tests.risk, len(tests.played), aim)]
    else:
        found = reach_precisions(tests.resistances, tests.played, tests.precisions(aim))
        designs = [((1 - FLOOR) * games / games.sum() + FLOOR / len(games), games.sum()) for games in found]
    needs = [total_needed(tests.log_p_value, mu, aim, max(guess, 1)) for mu, guess in designs]
    m = min(needs)
    mu, _ = designs[needs.index(m)]
    growth = 1.001  # where whole games fall short, they grow by this, which is squared each time up to 2
    while not tests.settles(aim, _whole_games(mu, m)):
        if growth == 2:  # m has moved so far that the shares are out of date
            mu = best_shares(tests.risk, m, mu)
        m = m * growth + 1
        growth = min(growth**2, 2)
    return _whole_games(mu, m)


def _simulate(tests: GapTests, more: Floats, trials: int, rng: np.random.Generator) -> Recovery:
    """In how many refits there is no error, when all the games, old and new, are drawn afresh from the fit."""
    theta, n = tests.theta, len(tests.theta)
    games = (tests.played + more) / tests.design_effect
    i, j = (ends[games > 0] for ends in np.triu_indices(n, 1))
    pairs = Pairs(n, i, j)
    if pairs.leaders().any():  # only a prior links some of the items
        return Recovery(0, trials)
    p = win_probability(theta[i] - theta[j])
    counts = np.rint(games[games > 0]).clip(max=MAX_GAMES).astype(np.int64)
    # A redraw may leave an item unbeaten, which the real one no longer can be. Half a game an item keeps it finite.
    opponents = np.bincount(np.append(i, j))
    extra = 0.5 / np.minimum(opponents[i], opponents[j])
    covariance = tests.resistances.covariance(games)
    incidence = pairs.incidence(np.ones(len(p)))
    batch = max(1, 500_000 // n**2)  # caps the memory
    met = 0
    for start in range(0, trials, batch):
        wins = rng.binomial(counts, p, (min(batch, trials - start), len(p))) + extra * p
        # With many games, the information at the truth serves for every Newton step. Other fits are made in full.
        fit = np.tile(theta, (len(wins), 1))
        for _ in range(20):
            step = (wins - (counts + extra) * win_probability(pairs.gaps(fit))) @ incidence @ covariance
            fit += step
            if not (is_rough := np.ptp(step, axis=1) > 1e-8).any():
                break
        else:
            fit[is_rough] = fit_pairs(pairs, wins[is_rough], counts + extra - wins[is_rough], start=theta)
        overtaken = fit[:, :, None] + tests.margin <= fit[:, None] + 1e-7  # a tie, but for rounding, is an error
        met += int((~(tests.needed & overtaken).any((1, 2))).sum())
    return Recovery(met, trials)


@dataclass(frozen=True, slots=True)
class NextPair:
    """A pair to compare so many more times. `win_rate` is the first item's, by the fit."""

    first: str
    second: str
    comparisons: int
    so_far: float
    win_rate: float


@dataclass(frozen=True, slots=True)
class Link:
    """A pair that would tie an outside group to group 1, once each side has won. Nothing says how long that takes."""

    outside: str
    inside: str
    group: int
    size: int
    relation: str


@dataclass(frozen=True)
class NextPairs:
    """What `plan_next` found. `to_dict()` gives the JSON of the command.

    - `items`: those of group 1, which the plan covers, best first. `links` has a pair for each other group.
    - `settled`: whether no more games are needed, for all the items.
    - `risk_now`, `risk_after`: the chance of an error at one look. Unless `once`, settling takes far less than `delta`.
    - `pairs`, `comparisons`: what to compare, and how often in all. Spread evenly, it would take `uniform`.
    - `new_clusters`: for each column whose values differ too much for more rows from them to do, how many new ones.
    - `confirmation`: how often the target was met in data sets drawn from the fit, with the planned games added.
    - `algorithms`: what each needs if the fit is the truth: from scratch, with pairs drawn evenly and no margin.
    - `notes`, `reading`, `side`, `clusters`: as in a `Leaderboard`.
    - `delta`, `top`, `margin`, `budget`, `once`: the options that it was made with.
    """

    items: tuple[str, ...]
    delta: float
    top: int | None
    margin: float
    budget: int | None
    settled: bool
    risk_now: float
    risk_after: float
    comparisons: int
    pairs: tuple[NextPair, ...]
    new_clusters: dict[str, int]
    uniform: int | None
    confirmation: Recovery | None
    links: tuple[Link, ...]
    algorithms: dict[str, Sizes]
    notes: tuple[str, ...]
    reading: Reading
    once: bool
    side: Side | None
    clusters: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return dict(as_plain(self))


def _links(board: Leaderboard) -> tuple[Link, ...]:
    """A group that only lost has its best chance against the weakest of group 1. The others meet its best."""
    members = defaultdict[int, list[Entry]](list)
    for entry in board.items:
        members[entry.group].append(entry)
    links = []
    for standing in sorted(board.groups[1:], key=lambda standing: standing.relation == "below"):
        inside = members[1][-1] if standing.relation == "below" else members[1][0]
        outside = members[standing.group][0]
        links.append(Link(outside.item, inside.item, standing.group, standing.size, standing.relation))
    return tuple(links)


def _from_scratch(
    tests: GapTests, target: Target, delta: float, trials: int | None, seed: int, progress: Progress | None
) -> dict[str, Sizes]:
    if trials == 0:
        return {}
    if len(tests.names) > MAX_SIMULATED:
        why_not = dict.fromkeys(("paper", "sharp", "simulated"), TOO_MANY_ITEMS)
        return dict.fromkeys(ALGORITHMS, Sizes(why_not=why_not))
    fitted = Distribution.btl(np.exp((tests.theta - tests.theta.max()).clip(-200)))  # so that no weight vanishes
    planner = Planner(fitted, tests.names, delta, target, trials, seed)
    return planner.table([Ranker(algorithm) for algorithm in ALGORITHMS.values()], None, progress)


def _board_and_tests(
    data: Comparisons, target: Target, margin: float, delta: float, once: bool, prior: float | str, **options: Any
) -> tuple[Leaderboard, GapTests]:
    """The board that the plan rests on, and its evidence for the `target`."""
    board = rank(data, prior=prior, **options)
    if len(board.groups) > 1 and not prior and data.n >= target.min_items:
        # A one-sided record has no finite gap, but is evidence all the same. A prior adds none, and gives it a place.
        joined = rank(data, prior=1, **options)
        if len(joined.groups) == 1:
            tests = GapTests(joined, target, margin, delta, once)
            if tests.settles(delta) and not tests.rests_on_the_side:
                return joined, tests
            if board.groups[0].size < target.min_items:
                board = joined
    size = board.groups[0].size
    if size < target.min_items:
        said = f"this target needs over {target.min_items - 1} of the items on one scale, and the data has {size}"
        if size < data.n:
            said += f", of {data.n}; {option('prior', 1)} puts groups that met on one scale"
        raise InputError(said)
    tests = GapTests(board, target, margin, delta, once)
    # A smaller gap would take over 1e11 comparisons.
    if pair := first_pair(tests.needed & (tests.theta[:, None] - tests.theta + margin < 1e-5)):
        a, b = (tests.names[k] for k in pair)
        raise InputError(f"{a} and {b} tie in the fit, so no plan orders them; allow a {option('margin')}")
    if tests.rests_on_the_side and tests.settles(delta):
        raise InputError(
            "the order depends on whether the first slot helps, which these pairs cannot show: play some the other "
            f"way round, or say {option('side', 'none')} or {option('side', 'fit')}"
        )
    return board, tests


def _further_games(
    tests: GapTests, delta: float, budget: int | None, trials: int | None, rng: np.random.Generator
) -> tuple[Floats, float, Recovery | None]:
    """The games to add to each pair, the risk that they aim at, and how they did in simulation."""
    n = len(tests.theta)
    if trials is None and delta >= LEAST_DELTA:
        failures = min(20, 10_000 / n)  # those to expect at δ; fewer cap the work on many items
        trials = max(default_trials(n, delta), round(failures / delta))
    for attempt in range(5):
        aim = delta / 3**attempt
        more = (
            _whole_games(best_shares(tests.risk, budget, _even(tests)), budget)
            if budget
            else _games_to_settle(tests, aim)
        )
        if not trials:
            return more, aim, None
        check = _simulate(tests, more, trials, rng)
        # If errors are clearly more frequent than δ, the normal law misled, and the plan aims lower.
        if budget or at_least(trials - check.successes, trials, delta) > 0.01:
            break
    return more, aim, check


def _new_clusters(data: Comparisons, tests: GapTests, more: Floats) -> dict[str, int]:
    names = [kind.column for kind in data.clusters] or ["ranking"]
    counts = [kind.counts.sum() * (growth - 1) for kind, growth in zip(data.clusterings, tests.cluster_growth(more))]
    return {name: math.ceil(min(count, more.sum())) for name, count in zip(names, counts) if count > 0 and more.any()}


def _notes(board: Leaderboard, design_effect: float) -> tuple[str, ...]:
    notes = list(board.notes)
    if board.prior:
        prior = board.prior if isinstance(board.prior, str) else count(board.prior)
        notes.append(f"The gaps are those of the fit with the prior {prior}.")
    if design_effect > 1.005:  # any less would print as 1
        notes.append(f"On the weakest gap, every {design_effect:.3g} comparisons so far count as one.")
    elif design_effect < 0.995:
        notes.append(f"Ties vary less than wins, so each comparison counts as {1 / design_effect:.3g}.")
    if board.side or board.covariates:
        notes.append("The fit allows for the side and any covariates, as in `rank`. Play each pair both ways round.")
    return tuple(notes)


def _next_pairs(tests: GapTests, more: Floats) -> tuple[NextPair, ...]:
    """The pairs to compare, the busiest first."""
    names = tests.names
    i, j = np.triu_indices(len(names), 1)
    rates = win_probability(tests.theta[i] - tests.theta[j])
    busiest = np.argsort(-more, kind="stable")[: np.count_nonzero(more)]
    return tuple(
        NextPair(names[i[e]], names[j[e]], int(more[e]), tests.played[e].item(), rates[e].item()) for e in busiest
    )


def plan_next(
    data: Any,
    delta: float = 0.05,
    *,
    top: int | None = None,
    margin: float = 0.02,
    budget: int | None = None,
    once: bool = False,
    ties: str = "half",
    side: str = "auto",
    prior: float | str = 0,
    trials: int | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
    **reading: Any,
) -> NextPairs:
    """The fewest further comparisons that settle the order of `data`, if its Bradley-Terry fit is right.

    - `data`, `ties`, `side`, `prior` and the `reading` options: as in `rank`.
    - `delta`: the greatest chance of an error in a settled target, however often you collect more and ask again. That
      does not cover picking an item's opponents by how its rival did against them.
    - `top`: with k, the target is the set of the first k items.
    - `margin`: an error is to place an item above one whose log-strength is greater by more than this.
    - `budget`: spend just this many comparisons, as well as they can be.
    - `once`: `delta` need hold for a single look only, which takes fewer comparisons.
    - `trials`, `rng`, `progress`: as in `plan`. With `trials=0` nothing is simulated, which suits a loop.
    """
    delta = check_options(delta, None if trials == 0 else trials)
    if not isinstance(margin, Real) or not 0 <= margin <= 10:
        raise InputError(f"margin must be a difference in log-strength from 0 to 10, but is {margin!r}")
    if budget is not None:
        Limit("a budget", MAX_GAMES, "comparisons").check(check_count(budget, "budget", least=1))
    target = Target(top)
    rng = np.random.default_rng(rng)
    data = read(data, **reading)
    Limit(f"a plan for {data.reading.source}", 1000).check(data.n)
    board, tests = _board_and_tests(data, target, margin, delta, bool(once), ties=ties, side=side, prior=prior)
    more, aim, confirmation = _further_games(tests, delta, budget, trials, rng)
    uniform = None
    if more.any() and not budget:
        uniform = math.ceil(total_needed(tests.log_p_value, _even(tests), aim, more.sum()))
    return NextPairs(
        items=tests.names,
        delta=delta,
        top=top,
        margin=float(margin),
        budget=budget,
        settled=len(board.groups) == 1 and tests.settles(aim),
        risk_now=min(math.exp(tests.risk(0 * more)[0]), 1),
        risk_after=min(math.exp(tests.risk(more)[0]), 1),
        comparisons=int(more.sum()),
        pairs=_next_pairs(tests, more),
        new_clusters=_new_clusters(data, tests, more),
        uniform=uniform,
        confirmation=confirmation,
        links=_links(board),
        algorithms=_from_scratch(tests, target, delta, trials, int(rng.integers(2**63)), progress),
        notes=_notes(board, tests.design_effect),
        reading=data.reading,
        once=bool(once),
        side=board.side,
        clusters=board.clusters,
    )
