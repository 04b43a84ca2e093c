"""The Kemeny ranking: the order that reverses the least weight.

>>> found = kemeny([[0, 2, 1], [1, 0, 2], [2, 1, 0]])
>>> found.cost, found.proved, found.unique
(4, True, False)
"""

import contextlib
import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rankagg.consensus.effort import TIME_LIMIT, Effort, Incumbent
from rankagg.consensus.kemeny.subsets import best_by_subsets
from rankagg.consensus.weights import Number, Whole, as_integers, components, narrowed, reversed_weight, weight_matrix
from rankagg.model.types import Ints, MatrixLike

SMALL = 16
"""Components of up to this many items are solved in one batch, whatever the time limit."""
MAX_SETS = 50_000
PATIENCE = 2000


@dataclass(frozen=True)
class Consensus:
    """`order` lists the items best first, and reverses the weight `cost`. No order costs less than `lower_bound`.

    `proved` says that no order is cheaper, in exact arithmetic. `unique` says whether every other order is dearer,
    and is None where that was not settled.
    """

    order: Ints
    cost: Number
    lower_bound: Number
    proved: bool
    unique: bool | None

    @property
    def gap(self) -> float:
        """The largest share of `cost` that a better order could save."""
        return float((self.cost - self.lower_bound) / self.cost) if self.cost else 0.0


@dataclass
class _Component:
    """Items that majorities join in cycles. Their margins are in multiples of `unit`."""

    items: Ints
    margins: Whole
    unit: int
    best: Incumbent

    @classmethod
    def of(cls, items: Ints, margins: Whole) -> "_Component":
        margins = margins.take(items, 0).take(items, 1)
        unit = int(np.gcd.reduce(margins, axis=None))
        margins = narrowed(margins // unit) if unit > 1 else margins
        return cls(items, margins, unit, Incumbent(margins.sum(axis=0).argsort(kind="stable")))

    def settle(self, max_sets: float, effort: Effort) -> bool:
        """Solve by the recursion over subsets, if they are few enough."""
        if found := best_by_subsets(self.margins, [list(range(len(self.items)))], max_sets, effort):
            order = np.array(found[0][0])
            self.best = Incumbent(order, reversed_weight(self.margins, order), found[1])
        return bool(found)

    def search(self, effort: Effort) -> Iterator[None]:
        """Branch and cut. It is slow on very symmetric majorities, where a few items do better by subsets."""
        for rounds, _ in enumerate(
            effort.compiled("kemeny.branching").BranchAndCut(self.margins, self.best, effort).steps()
        ):
            if rounds == PATIENCE and len(self.items) <= 25 and self.settle(math.inf, effort):
                return
            yield


def _solve(parts: list[_Component], effort: Effort, compile_above: int) -> None:
    searches = [
        part.search(effort)
        for part in sorted(parts, key=lambda part: len(part.items))
        if len(part.items) > compile_above or not part.settle(MAX_SETS, effort)
    ]
    spent = [(0.0, index) for index in range(len(searches))]
    while spent:  # The search that has had the least time goes next, so a hard component starves no other.
        (seconds, index), start = heapq.heappop(spent), effort.now()
        if next(searches[index], True) is None:
            heapq.heappush(spent, (seconds + effort.now() - start, index))


def kemeny(wins: MatrixLike, time_limit: float | None = TIME_LIMIT, *, compile_above: int = SMALL) -> Consensus:
    """The order that reverses the least weight, where `wins[i, j]` is the weight for i ahead of j.

    Weights are integers of any size, floats or fractions. The diagonal is ignored, and items with no weight go
    last. After `time_limit` seconds (not counting the loading of compiled code), or on Ctrl-C, the result is the
    best order so far, with a lower bound. A set of items joined by majority cycles is tried without compiled code
    if it has at most `compile_above` items, which also settles whether its optimum is unique.
    """
    effort = Effort(time_limit)
    whole, restore = as_integers(weight_matrix(wins))
    margins, compared = whole - whole.T, np.logical_or(whole.any(axis=0), whole.any(axis=1)).tolist()
    groups = sorted(components(margins > 0), key=lambda group: not compared[group[0]])
    small = [group for group in groups if 1 < len(group) <= min(SMALL, compile_above)]
    # Small problems come in loops, which Ctrl-C should end, so it is not caught here.
    orders, small_unique = (small and best_by_subsets(margins, small, MAX_SETS, Effort(None))) or ([], True)
    solved = {group[0]: order for group, order in zip(small, orders)}
    parts = [_Component.of(np.array(group), margins) for group in groups if len(group) > 1 and group[0] not in solved]
    with contextlib.suppress(TimeoutError, KeyboardInterrupt):
        _solve(parts, effort, compile_above)
    solved |= {part.items[0]: part.items[part.best.order].tolist() for part in parts}
    order = np.array([item for group in groups for item in solved.get(group[0], group)])
    cost = reversed_weight(whole, order)
    excess = sum(part.unit * (reversed_weight(part.margins, part.best.order) - part.best.floor) for part in parts)
    # Optima differ inside a component, or else by a swap of two neighbours that tie.
    verdicts = {part.best.unique for part in parts} | {small_unique, bool(margins[order[:-1], order[1:]].all())}
    unique = None if excess else False if False in verdicts else None if None in verdicts else True
    return Consensus(order, restore(cost), restore(cost - excess), not excess, unique)
