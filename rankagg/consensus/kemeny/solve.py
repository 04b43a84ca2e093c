"""The Kemeny ranking: the order that reverses the least weight.

Every order pays the smaller weight of each pair, and pays the difference too if it goes against the majority. So the
searches see only the margins, `wins - wins.T`, and there the cost of an order is the margin that it reverses.

Listing the strongly connected components of the majority graph in their order reverses nothing between them. An
optimal order of each component therefore gives an optimal order of all, and their lower bounds add up.

>>> found = kemeny([[0, 2, 1], [1, 0, 2], [2, 1, 0]])
>>> found.cost, found.proved, found.unique
(4, True, False)
"""

import contextlib
import heapq
import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from rankagg.consensus.effort import TIME_LIMIT, Effort
from rankagg.consensus.kemeny.components import components
from rankagg.consensus.kemeny.incumbent import Incumbent
from rankagg.consensus.kemeny.subsets import best_by_subsets
from rankagg.consensus.weights import (
    Number,
    Whole,
    as_integers,
    compact,
    narrowed,
    reversed_weight,
    weight_matrix,
    widened,
)
from rankagg.model.types import Ints, MatrixLike

SMALL = 16
"""Up to this many items, NumPy goes through all subsets in less time than it takes to load numba."""
MAX_SETS = 50_000
"""The recursion over subsets gives way to branch and cut past this many sets of one size. 16 items have 12,870."""
FALLBACK_ROUNDS = 2000
FALLBACK_ITEMS = 25
"""Branch and cut is slow on very symmetric majorities. After `FALLBACK_ROUNDS` rounds, a component of up to this many
items goes to the recursion with no limit on its sets: 25 items have at most 5.2 million of one size."""
LARGEST_RELAXED = 2000
BLOCK = 1000
"""Branch and cut takes about 75 n² bytes. So under a time limit, a component of more than `LARGEST_RELAXED` items is
searched in blocks of at most this many."""
DESCENT_BITS = 14
"""The local search on such a component sees this many leading bits of its margins, which fit in an int16."""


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
    """Items that majorities join in cycles. `margins` and `best` number them from 0, and count in units of `unit`."""

    items: Ints
    margins: Whole
    unit: int
    best: Incumbent

    @classmethod
    def of(cls, items: Ints, all_margins: Whole) -> "_Component":
        margins = all_margins.take(items, 0).take(items, 1)
        # A bound is rounded up to a whole cost, so the largest unit prunes the most.
        unit = int(np.gcd.reduce(margins, axis=None))
        if unit > 1:
            margins = margins // unit
            margins = narrowed(margins) if margins.dtype == object else margins
        borda_order = margins.sum(axis=0).argsort(kind="stable")
        return cls(items, margins, unit, Incumbent(borda_order))

    def excess(self) -> int:
        """The most that a better order could save. It is 0 once the order is proved."""
        return self.unit * (reversed_weight(self.margins, self.best.order) - self.best.floor)

    def settle(self, max_sets: float, effort: Effort) -> bool:
        """Solve by the recursion over subsets. False if they are too many."""
        everything = list(range(len(self.items)))
        found = best_by_subsets(self.margins, [everything], max_sets, effort)
        if found is None:
            return False
        orders, unique = found
        order = np.array(orders[0])
        self.best = Incumbent(order, reversed_weight(self.margins, order), unique)
        return True

    def search(self, effort: Effort) -> Generator[None, None, None]:
        """Solve by branch and cut, pausing after each round."""
        branching = effort.compiled("kemeny.branching")
        steps = branching.BranchAndCut(widened(self.margins), self.best, effort).steps()
        may_fall_back = len(self.items) <= FALLBACK_ITEMS
        for rounds, _ in enumerate(steps):
            if rounds == FALLBACK_ROUNDS and may_fall_back and self.settle(math.inf, effort):
                return
            yield

    def search_in_blocks(self, effort: Effort) -> Generator[None, None, None]:
        """Improve the order by local search, and then each run of neighbours in it, for a share of the time.

        Reordering a run changes no pair that reaches outside it. The runs share no pair, so their floors add up.
        """
        yield from self._descend(effort)
        runs = np.array_split(self.best.order, math.ceil(len(self.items) / BLOCK))  # These are views of the order.
        for done, run in enumerate(runs):
            until = effort.now() + (effort.limit - effort.now()) / (len(runs) - done)
            if not self.margins[np.ix_(run, run)].any():
                continue
            block = _Component.of(run.copy(), self.margins)
            block.best.order = np.arange(len(run))
            try:
                for _ in block.search(effort):
                    if effort.now() > until:
                        break
                    yield
            finally:  # The clock may end the search.
                run[:] = block.items[block.best.order]
                self.best.floor += block.unit * block.best.floor

    def _descend(self, effort: Effort) -> Generator[None, None, None]:
        """Move single items to better places, for up to half of the time."""
        polish = effort.compiled("kemeny.polish")
        dropped_bits = max(0, int(self.margins.max()).bit_length() - DESCENT_BITS)
        rough = (np.sign(self.margins) * (np.abs(self.margins) >> dropped_bits)).astype(np.int16, order="C")
        is_settled = False
        while not is_settled and effort.now() < effort.limit / 2:
            is_settled = polish.descend(rough, self.best.order, len(rough))
            yield


def _solve_small(margins: Whole, groups: list[list[int]], largest: int) -> tuple[dict[int, list[int]], bool]:
    """Optimal orders of the groups of 2 to `largest` items, each under its first item, and whether all are unique.

    They go in one batch, whatever the time limit. If together they have too many sets, none is solved here.
    """
    small = [group for group in groups if 1 < len(group) <= largest]
    if not small:
        return {}, True
    found = best_by_subsets(margins, small, MAX_SETS, Effort(None))
    if found is None:
        return {}, True
    orders, unique = found
    return {group[0]: order for group, order in zip(small, orders)}, unique


def _solve_parts(parts: list[_Component], effort: Effort, compile_above: int) -> None:
    """Improve each part's `best` until it is proved."""
    searches = []
    for part in sorted(parts, key=lambda part: len(part.items)):
        settled = len(part.items) <= compile_above and part.settle(MAX_SETS, effort)
        if len(part.items) > LARGEST_RELAXED and effort.limit < math.inf:
            searches.append(part.search_in_blocks(effort))
        elif not settled:
            searches.append(part.search(effort))

    # The search that has had the least time goes next, so a hard component starves no other.
    queue = [(0.0, index) for index in range(len(searches))]
    with contextlib.ExitStack() as stack:
        for search in searches:
            stack.callback(search.close)  # so that each has entered what it found, however this ends
        while queue:
            seconds, index = heapq.heappop(queue)
            start = effort.now()
            try:
                next(searches[index])
            except StopIteration:
                continue
            heapq.heappush(queue, (seconds + effort.now() - start, index))


def _is_unique(margins: Whole, order: Ints, inside: list[bool | None]) -> bool | None:
    """Whether an optimal `order` is the only one, given that verdict for the order `inside` each component.

    Two neighbours that tie can be swapped for nothing. If none tie, each item is held ahead of the next, either by
    its component's only optimum or by a majority between components, which no optimum reverses.
    """
    neighbours_tie = not margins[order[:-1], order[1:]].all()
    if neighbours_tie or False in inside:
        return False
    if None in inside:
        return None
    return True


def kemeny(wins: MatrixLike, time_limit: float | None = TIME_LIMIT, *, compile_above: int = SMALL) -> Consensus:
    """The order that reverses the least weight. Items with no weight go last.

    Parameters
    ----------
    wins
        A square matrix in which `wins[i, j]` is the weight for i ahead of j: integers of any size, floats or
        fractions. The diagonal is ignored.
    time_limit
        Seconds, not counting the loading of compiled code, or None for no limit. After them, or on Ctrl-C, the result
        is the best order so far, with a lower bound.
    compile_above
        A set of items joined by majority cycles is tried without compiled code if it has at most this many items,
        which also settles whether its optimum is unique.
    """
    effort = Effort(time_limit)
    whole, restore = as_integers(weight_matrix(wins))
    if len(whole) > LARGEST_RELAXED:
        whole = compact(whole)
    margins = whole - whole.T
    compared = np.logical_or(whole.any(axis=0), whole.any(axis=1)).tolist()
    groups = components(margins > 0)
    groups.sort(key=lambda group: not compared[group[0]])  # The sort is stable, so the others keep their order.

    # Small problems come in loops, which Ctrl-C should end, so it is caught only around the large ones.
    solved, small_unique = _solve_small(margins, groups, min(SMALL, compile_above))
    unsolved = [group for group in groups if len(group) > 1 and group[0] not in solved]
    parts = [_Component.of(np.array(group), margins) for group in unsolved]
    with contextlib.suppress(TimeoutError, KeyboardInterrupt):
        _solve_parts(parts, effort, compile_above)
    for part in parts:
        solved[part.items[0]] = part.items[part.best.order].tolist()

    order = np.array([item for group in groups for item in solved.get(group[0], group)])
    cost = reversed_weight(whole, order)
    excess = sum(part.excess() for part in parts)
    proved = excess == 0
    unique = None
    if proved:
        unique = _is_unique(margins, order, [small_unique, *(part.best.unique for part in parts)])
    return Consensus(order, restore(cost), restore(cost - excess), proved, unique)
