"""`plan FILE`: which pairs to compare next, and how often, if the Bradley-Terry fit of the data so far is right.

>>> found = plan_next([[0, 55, 90], [45, 0, 90], [10, 10, 0]], top=1)
>>> found.pairs[0].first, found.pairs[0].second, found.settled
('0', '1', False)
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from rankagg.algorithms.bradley_terry import Pairs, fit_pairs
from rankagg.algorithms.newton import win_probability
from rankagg.algorithms.registry import ALGORITHMS
from rankagg.checking.evidence import at_least
from rankagg.checking.need import LEAST_DELTA
from rankagg.checking.recovery import Recovery
from rankagg.errors import InputError
from rankagg.leaderboard.board import Entry, Leaderboard, rank
from rankagg.model.distribution import Distribution
from rankagg.model.types import Bools, Floats, Seed
from rankagg.model.validation import check_count
from rankagg.plain import as_plain
from rankagg.planning.allocation import FLOOR, Risk, best_design, bradley_terry_risk, share_out, total_needed
from rankagg.planning.plan import MAX_SIMULATED, Planner, Progress, Sizes, check_options, default_trials
from rankagg.reading.comparisons import Comparisons, Reading
from rankagg.reading.reader import read

MAX_GROUP = 1000
LEAST_GAP = 1e-5
"""A gap, margin included, that is smaller than this would take over 1e11 comparisons, and counts as a tie."""


@dataclass(frozen=True, slots=True)
class Step:
    first: str
    second: str
    comparisons: int
    so_far: float
    win_rate: float
    """The first item's, by the fit."""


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
    items: tuple[str, ...]
    """The items of group 1, which the plan covers, best first."""
    delta: float
    top: int | None
    margin: float
    budget: int | None
    settled: bool
    """Whether the risk is within `delta` already, and no item is outside group 1."""
    risk_now: float
    risk_after: float
    comparisons: int
    pairs: tuple[Step, ...]
    uniform: int | None
    """How many more comparisons the same risk takes if they are spread evenly over all pairs."""
    confirmation: Recovery | None
    """How often the target was met in data sets drawn from the fit, with the planned games added."""
    links: tuple[Link, ...]
    algorithms: dict[str, Sizes]
    """What each algorithm needs if the fit is the truth: from scratch, with pairs drawn evenly and no margin."""
    notes: tuple[str, ...]
    reading: Reading

    def to_dict(self) -> dict[str, Any]:
        return dict(as_plain(self))


def _links(board: Leaderboard) -> tuple[Link, ...]:
    """A group that only lost has its best chance against the weakest of group 1. The others meet its best."""
    members = defaultdict[int, list[Entry]](list)
    for entry in board.items:
        members[entry.group].append(entry)
    return tuple(
        Link(members[s.group][0].item, members[1][-(s.relation == "below")].item, s.group, s.size, s.relation)
        for s in sorted(board.groups[1:], key=lambda standing: standing.relation == "below")
    )


def _played(data: Comparisons, names: tuple[str, ...], ties: str) -> Floats:
    """The games so far of each pair i < j of `names`."""
    place, games = {name: k for k, name in enumerate(names)}, np.zeros((len(names) + 1,) * 2)
    at = np.array([place.get(name, -1) for name in data.items])
    games[at[data.i], at[data.j]] = sum(data.pair_wins(ties))
    return np.asarray((games + games.T)[np.triu_indices(len(names), 1)])


def _dependence(data: Comparisons, main: list[Entry], ties: str, prior: float) -> float:
    """How many of the games so far weigh as one independent game, for the item where that is most."""
    if data.units is None or main[0].se is None:
        return 1
    alone = Comparisons(data.items, data.i, data.j, data.wins_i, data.wins_j, data.ties, data.reading)
    errors = {entry.item: entry.se for entry in rank(alone, ties=ties, prior=prior).items}
    return max(1, *(((entry.se or 0) / (errors[entry.item] or 1)) ** 2 for entry in main))


def _whole(mu: Floats, m: float) -> Floats:
    """Whole games that add up to m. Rounding the running total keeps many small shares from all vanishing."""
    running = np.cumsum(np.maximum(mu - 1.01 * FLOOR / len(mu), 0))
    return np.asarray(np.diff(np.rint(math.ceil(m) * running / running[-1]), prepend=0))


def _enough(risk: Risk, mu: Floats, m: float, delta: float) -> Floats:
    growth = 1.001
    while risk(games := _whole(mu, m))[0] > math.log(delta):
        mu, m, growth = mu if growth < 2 else share_out(risk, m, mu), m * growth + 1, min(growth**2, 2)
    return games


def _confirm(theta: Floats, needed: Bools, margin: float, games: Floats, trials: int, rng: Seed) -> Recovery:
    """In how many refits, of all the games drawn afresh from `theta`, no needed pair is reversed by over `margin`."""
    n, rng = len(theta), np.random.default_rng(rng)
    i, j = (ends[games > 0] for ends in np.triu_indices(n, 1))
    pairs, p = Pairs(n, i, j), win_probability(theta[i] - theta[j])
    counts = np.rint(games[games > 0]).clip(max=1e14).astype(np.int64)
    # A redraw may leave an item unbeaten, which the real one no longer can be. Half a game an item keeps it finite.
    opponents = np.bincount(np.append(i, j))
    extra = 0.5 / np.minimum(opponents[i], opponents[j])
    met, size = 0, max(1, 500_000 // n**2)
    for start in range(0, trials, size):
        wins = rng.binomial(counts, p, (min(size, trials - start), len(p)))
        fit = fit_pairs(pairs, wins + extra * p, counts - wins + extra * (1 - p), start=theta)
        met += int((~(needed & (fit[:, :, None] + margin <= fit[:, None] + 1e-9)).any((1, 2))).sum())
    return Recovery(met, trials)


def _from_scratch(
    theta: Floats, planner: Callable[[Distribution], Planner], progress: Progress | None
) -> dict[str, Sizes]:
    if len(theta) > MAX_SIMULATED:
        why_not = dict.fromkeys(("paper", "sharp", "simulated"), f"not run above {MAX_SIMULATED} items")
        return dict.fromkeys(ALGORITHMS, Sizes(why_not=why_not))
    return planner(Distribution.btl(np.exp((theta - theta.max()).clip(-200)))).table(None, progress).algorithms


def plan_next(
    data: Any,
    delta: float = 0.05,
    *,
    top: int | None = None,
    margin: float = 0.02,
    budget: int | None = None,
    ties: str = "half",
    prior: float = 0,
    trials: int | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
    **reading: Any,
) -> NextPairs:
    """The fewest further comparisons that settle the order of `data`, or with `top=k` the set of its first k items.

    Settled means: were the gaps as now estimated, the chance would be at most `delta` that an item is placed above one
    whose log-strength is over `margin` greater. With a `budget`, that many comparisons are spent as well as they can
    be. `data`, `ties`, `prior` and the reading options are those of `rank`.
    """
    delta, rng = check_options(delta, trials), np.random.default_rng(rng)
    if not isinstance(margin, Real) or not 0 <= margin <= 10:
        raise InputError(f"margin must be a difference in log-strength from 0 to 10, but is {margin!r}")
    if budget is not None and check_count(budget, "budget", least=1) > 10**14:
        raise InputError(f"budget must be at most 1e14 comparisons, but is {budget}")
    data = read(data, **reading)
    if data.n > MAX_GROUP:
        raise InputError(f"a plan takes at most {MAX_GROUP:,} items, but {data.reading.source} has {data.n:,}")
    board = rank(data, ties=ties, prior=prior)
    main = [entry for entry in board.items if entry.group == 1]
    n, names, notes = len(main), tuple(entry.item for entry in main), []
    if n <= check_count(1 if top is None else top, "top", least=1):
        remedy = "" if n == data.n else f", of {data.n}; --prior 1 puts groups that met on one scale"
        raise InputError(f"this target needs over {top or 1} of the items on one scale, and the data has {n}{remedy}")

    theta, (i, j), place = np.array([entry.score for entry in main]), np.triu_indices(n, 1), np.arange(n)
    needed = place[:, None] < place if top is None else (place[:, None] < top) & (place >= top)
    for a, b in np.argwhere(needed & (theta[:, None] - theta + margin < LEAST_GAP))[:1]:
        raise InputError(f"{names[a]} and {names[b]} tie in the fit, so no plan orders them; allow a --margin")
    played = _played(data, names, ties)
    if (dependence := _dependence(data, main, ties, prior)) > 1.005:
        notes.append(f"The comparisons so far depend on each other, so every {dependence:.3g} of them count as one.")
    risk, even = bradley_terry_risk(theta, needed, played / dependence, margin), np.full(len(i), 1 / len(i))
    now, check = math.exp(risk(0 * even)[0]), None
    count = trials or max(default_trials(n, delta), round(min(20, 10_000 / n) / delta))
    for aim in (delta / 3**k for k in range(5)):  # where the simulation contradicts the normal approximation, aim lower
        if budget is not None:
            more = _whole(share_out(risk, budget, even), budget)
        else:
            more = _enough(risk, *best_design(risk, len(i), aim), aim) if now > aim else 0 * even
        if trials or delta >= LEAST_DELTA:
            check = _confirm(theta, needed, margin, played / dependence + more, count, rng)
        if budget or not check or at_least(check.trials - check.successes, check.trials, delta) > 0.01:
            break
    rates = win_probability(theta[i] - theta[j])
    steps = [Step(names[i[e]], names[j[e]], int(more[e]), played[e].item(), rates[e].item()) for e in more.nonzero()[0]]
    seed = int(rng.integers(2**63))
    return NextPairs(
        items=names,
        delta=delta,
        top=top,
        margin=float(margin),
        budget=budget,
        settled=n == data.n and now <= aim,
        risk_now=min(now, 1),
        risk_after=min(math.exp(risk(more)[0]), 1),
        comparisons=int(more.sum()),
        pairs=tuple(sorted(steps, key=lambda step: -step.comparisons)),
        uniform=math.ceil(total_needed(risk, even, aim, more.sum())) if more.any() and not budget else None,
        confirmation=check,
        links=_links(board),
        algorithms=_from_scratch(theta, lambda truth: Planner(truth, names, delta, top, trials, seed), progress),
        notes=tuple(notes),
        reading=data.reading,
    )
