"""The exact search of Meilă, Patterson and Bilmes: best first, over the prefixes of the centre.

Each problem minimises a sum over the stages of φ_m(c), where m items are unplaced and c is the weight that puts
one of the others ahead of the item placed next. This is the plain form, for study: `fit_mallows` is much faster.
"""

import contextlib
import functools
import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankagg.consensus.effort import TIME_LIMIT, Effort
from rankagg.consensus.mallows.fit import MallowsFit, fitted, theta_about
from rankagg.consensus.mallows.stages import best_stage_cost, stage_sizes, stage_thetas, times
from rankagg.consensus.rankings import Statistics, sufficient_statistics
from rankagg.errors import InputError
from rankagg.model.types import Floats, MatrixLike

MAX_OPEN = 20_000_000
"""The search gives up when its open prefixes times the items exceed this."""


class Objective(NamedTuple):
    """`cost` is φ_m of each c, and `bound` never exceeds the best cost of ordering a block of `wins`."""

    cost: Callable[[Floats], Floats]
    bound: Callable[[Floats], float]


def _known(thetas: Floats) -> Objective:
    def bound(wins: Floats) -> float:
        """Each pair costs at least its minority, and at best the smallest minorities meet the largest θ."""
        m = len(wins)
        minorities = np.sort(np.minimum(wins, wins.T)[np.tri(m, k=-1, dtype=bool)])
        return float(times(np.sort(np.repeat(thetas[1 - m :], stage_sizes(m) - 1))[::-1], minorities).sum())

    return Objective(lambda c: times(thetas[1 - len(c)], c), bound)


def _joint(total: float) -> Objective:
    from scipy.optimize import linear_sum_assignment

    def bound(wins: Floats) -> float:
        """The cheapest assignment of items to stages, if each were followed by those that beat it least."""
        least = np.sort(wins, axis=0).cumsum(axis=0)[1:] / total
        costs = best_stage_cost(np.arange(2, len(wins) + 1)[:, None], least)
        return float(costs[linear_sum_assignment(costs)].sum())

    return Objective(lambda c: best_stage_cost(len(c), c / total), bound)


def _objective(data: Statistics, theta: MatrixLike) -> Objective:
    n = len(data.items)
    if not isinstance(theta, str):
        thetas = stage_thetas(theta, n)
        return _known(thetas if np.ndim(theta) else np.ones(n - 1))  # One θ scales every cost alike.
    if theta not in ("single", "per-stage"):
        raise InputError(f"theta must be 'single', 'per-stage', a number or {n - 1} numbers, but is {theta!r}")
    return _known(np.ones(n - 1)) if theta == "single" else _joint(data.total)


def prefix_search(
    rankings: MatrixLike,
    theta: MatrixLike = "single",
    *,
    weights: MatrixLike = None,
    bound: bool = True,
    merge: bool = True,
    time_limit: float | None = TIME_LIMIT,
) -> MallowsFit:
    """The most likely centre, with the number of prefixes expanded as `nodes`. A greedy run expands n - 1.

    `theta` is known (a number or n - 1), or is estimated with the centre: "single" or "per-stage". With `bound`,
    a prefix is judged with a lower bound on the rest. With `merge`, only the best prefix of each set goes on.

    >>> prefix_search([[0, 1, 2, 3], [3, 2, 1, 0]], bound=False, merge=False).nodes
    17
    """
    data, effort = sufficient_statistics(rankings, weights), Effort(time_limit)
    n, objective = len(data.items), _objective(data, theta)

    @functools.cache
    def ahead(rest: tuple[int, ...]) -> float:
        effort.check()
        return objective.bound(data.wins.take(rest, 0).take(rest, 1)) if bound and len(rest) > 1 else 0.0

    @functools.cache
    def steps(rest: tuple[int, ...]) -> list[float]:
        return list(objective.cost(data.wins.take(rest, 0).take(rest, 1).sum(axis=0)).tolist())

    prefix, rest, spent, nodes = tuple[int, ...](), tuple(range(n)), 0.0, 0
    queue: list[tuple[float, int, float, tuple[int, ...], tuple[int, ...]]] = []
    cheapest = {rest: spent}
    with contextlib.suppress(TimeoutError, KeyboardInterrupt):
        while len(rest) > 1 and len(queue) * n < MAX_OPEN:
            effort.check()
            if spent <= cheapest.get(rest, spent):
                nodes += 1
                for k, step in enumerate(steps(rest)):
                    left, cost = rest[:k] + rest[k + 1 :], spent + step
                    if merge:
                        if left in cheapest and cheapest[left] <= cost:
                            continue
                        cheapest[left] = cost
                    heapq.heappush(queue, (cost + ahead(left), len(left), cost, (*prefix, rest[k]), left))
            _, _, spent, prefix, rest = heapq.heappop(queue)
    order = np.array([*prefix, *sorted(rest, key=lambda item: data.wins[rest, item].sum())])
    if isinstance(theta, str):
        theta = theta_about(data, order, per_stage=theta == "per-stage")
    return fitted(data, order, theta, len(rest) == 1, nodes)
