"""A test of the Bradley-Terry model (BTL) on decisive votes.

The deviance is χ² only when every pair has many games. Otherwise we use Pearson's statistic without the terms that pair
a game with itself (after Farrington, 1996), which hardly depends on the fitted strengths, and simulate its law.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, expit, log_expit, xlogy

from rankagg.algorithms.bradley_terry import Pairs
from rankagg.leaderboard.duels import at_least
from rankagg.leaderboard.groups import Group
from rankagg.leaderboard.units import Units
from rankagg.model.types import Floats

_ENOUGH = 20
"""Simulation stops once this many draws exceed the statistic (Besag and Clifford, 1991)."""
FEWEST_UNITS = 6
_MANY_UNITS = 50
"""With fewer ballots or clusters, flipping their signs rejects too often, so the test on single games must agree."""
_PAIR_SHARE = 0.1
"""The share of the level that goes to single pairs, and not to their sum."""


@dataclass(frozen=True, eq=False)
class Misfit:
    """`p_value` is None if the pairs cannot show a misfit. The arrays follow the edges of `pooled`."""

    p_value: float | None
    deviance: float
    freedom: int
    pooled: Group
    expected: Floats
    pair_p: Floats


def _pool(groups: list[Group]) -> Group:
    """The groups as one. The weak prior keeps the fit of every simulated sample finite."""
    starts = np.cumsum([0, *(group.n for group in groups)])
    members, edges, i, j, wins_i, wins_j = map(
        np.concatenate,
        zip(*((g.members, g.edges, g.pairs.i + k, g.pairs.j + k, g.wins_i, g.wins_j) for g, k in zip(groups, starts))),
    )
    return Group(members, edges, Pairs(len(members), i, j), wins_i, wins_j, np.zeros(len(i)), prior=0.5)


def _beyond(observed: float, draws: Floats) -> float:
    """The tail at `observed` of a shifted χ² with the first three moments of the draws."""
    if not (spread := draws.std()):
        return 1.0
    freedom = 8 / max(np.mean((draws - draws.mean()) ** 3) / spread**3, 0.1) ** 2
    return float(chdtrc(freedom, freedom + (observed - draws.mean()) / spread * np.sqrt(2 * freedom)))


def _simulated_p(observed: float, draw: Callable[[int], Floats], size: int) -> float:
    """The share of draws at least as large. Only past every draw is the tail extended by a formula."""
    most, draws = int(np.clip(10_000_000 // size, 99, 999)), np.zeros(0)
    while len(draws) < most:
        draws = np.append(draws, draw(min(max(len(draws), 50), most - len(draws), max(1, 1_000_000 // size))))
        exceeding = np.cumsum(draws >= observed - 1e-9)
        if exceeding[-1] >= _ENOUGH:
            return _ENOUGH / (int(np.argmax(exceeding >= _ENOUGH)) + 1)
        if not exceeding[-1] and len(draws) >= 200 and _beyond(observed, draws) < 1e-5:
            break
    p = float(exceeding[-1] + 1) / (len(draws) + 1)
    return p if exceeding[-1] else min(p, _beyond(observed, draws))


def _independent(group: Group, rng: np.random.Generator) -> float:
    games = group.wins_i + group.wins_j

    def statistic(wins: Floats, theta: Floats) -> Floats:
        p = expit(group.pairs.gaps(theta))
        between_games = (wins - games * p) ** 2 - wins * (1 - p) ** 2 - (games - wins) * p**2
        return np.asarray((between_games / (games * p * (1 - p) + 1)).sum(-1))

    def draw(size: int) -> Floats:
        wins = rng.binomial(games.round().astype(np.int64), expit(group.pairs.gaps(group.theta)), (size, len(games)))
        return statistic(wins.astype(float), group.refit(wins.astype(float), games - wins))

    return _simulated_p(float(statistic(group.wins_i, group.theta)), draw, len(games))


def _dependent(group: Group, units: Units, p: Floats, rng: np.random.Generator) -> float:
    """Flip the sign of each unit's residuals at random, and take out what a new fit would absorb."""
    variance = (group.wins_i + group.wins_j) * p * (1 - p)
    residuals, covariance = units.residuals(p), replace(group, prior=1e-6).covariance()

    left = max(1 - units.leverage(group), 0.01)  # the first fit already shrank the residuals

    def statistic(signs: Floats) -> Floats:
        total = signs @ residuals
        total = total - variance * group.pairs.gaps(group.pairs.totals(total, -total) @ covariance)
        return np.asarray((total**2 / (variance + 1)).sum(-1))

    def draw(size: int) -> Floats:
        heads = rng.binomial(units.counts.round().astype(np.int64), 0.5, (size, len(units.counts)))
        return statistic(2 * heads - units.counts) / left

    return _simulated_p(float(statistic(units.counts[None])[0]), draw, max(len(p), len(units.counts) // 10))


def misfit(groups: list[Group], units: Units | None, inflation: Floats, rng: np.random.Generator) -> Misfit:
    """Test the strongly connected `groups` together. `inflation` is each pair's, from `Duels`."""
    pooled, gaps = _pool(groups), np.concatenate([group.pairs.gaps(group.theta) for group in groups])
    wins, losses, games = pooled.wins_i, pooled.wins_j, pooled.wins_i + pooled.wins_j
    saturated = xlogy(wins, wins / games) + xlogy(losses, losses / games)
    deviance = max(2 * float((saturated - wins * log_expit(gaps) - losses * log_expit(-gaps)).sum()), 0)
    p, freedom = expit(gaps), len(games) - pooled.n + len(groups)

    effective = wins / inflation[pooled.edges], losses / inflation[pooled.edges]
    tails = np.minimum(at_least(*effective, p), at_least(*effective[::-1], expit(-gaps)))
    pair_p = 2 * len(games) * tails
    units = units and units.within(pooled)
    if not freedom or games.max() < 2 or (units and units.total < FEWEST_UNITS):
        return Misfit(None, deviance, freedom, pooled, p, pair_p)
    overall = _dependent(pooled, units, p, rng) if units else 0.0
    if not units or (units.total < _MANY_UNITS and overall <= 0.5):
        plenty = (games * np.minimum(p, 1 - p)).min() >= 10
        overall = max(overall, float(chdtrc(freedom, deviance)) if plenty else _independent(pooled, rng))
    p_value = min(overall / (1 - _PAIR_SHARE), float(pair_p.min()) / _PAIR_SHARE, 1.0)
    return Misfit(p_value, deviance, freedom, pooled, p, pair_p)
