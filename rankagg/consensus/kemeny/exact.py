"""The Kemeny ranking in exact integers: the order that reverses the least weight.

Every order pays the smaller weight of each pair, and pays the difference too if it goes against the majority. So the
searches see only the margins, `wins - wins.T`, and there the cost of an order is the margin that it reverses.

Listing the strongly connected components of the majority graph in their order reverses nothing between them. An
optimal order of each component therefore gives an optimal order of all, and their lower bounds add up.
"""

import contextlib
import heapq
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankagg.consensus.effort import Effort
from rankagg.consensus.kemeny.components import ordered_components
from rankagg.consensus.kemeny.part import Part
from rankagg.consensus.kemeny.subsets import best_by_subsets
from rankagg.consensus.weights import (
    Number,
    Whole,
    as_integers,
    compact,
    reversed_weight,
)
from rankagg.model.types import Ints

SMALL = 16
"""Up to this many items, NumPy goes through all subsets in less time than it takes to load numba."""
MAX_SETS = 50_000
"""The recursion over subsets gives way to branch and cut past this many sets of one size. 16 items have 12,870."""
LARGEST_RELAXED = 2000
"""Branch and cut takes about 75 n² bytes. So under a time limit, a larger component is searched in blocks."""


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


def _solve_parts(parts: list[Part], effort: Effort, compile_above: int) -> None:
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


def is_unique(weights: NDArray[Any], order: Ints, inside: list[bool | None]) -> bool | None:
    """Whether an optimal `order` is the only one, given that verdict for the order `inside` each component.

    Two neighbours that tie can be swapped for nothing. If none tie, each item is held ahead of the next, either by
    its component's only optimum or by a majority between components, which no optimum reverses.
    """
    neighbours_tie = (weights[order[:-1], order[1:]] == weights[order[1:], order[:-1]]).any()
    if neighbours_tie or False in inside:
        return False
    if None in inside:
        return None
    return True


def search_exactly(weights: NDArray[Any], effort: Effort, compile_above: int) -> Consensus:
    """As `kemeny`, for checked `weights`. Ctrl-C ends the `effort`."""
    whole, restore = as_integers(weights)
    if len(whole) > LARGEST_RELAXED:
        whole = compact(whole)
    margins = whole - whole.T
    groups = ordered_components(whole, margins > 0)

    # Small problems come in loops, which Ctrl-C should end, so it is caught only around the large ones.
    solved, small_unique = _solve_small(margins, groups, min(SMALL, compile_above))
    unsolved = [group for group in groups if len(group) > 1 and group[0] not in solved]
    parts = [Part.of(np.array(group), margins) for group in unsolved]
    with effort.stoppable():
        _solve_parts(parts, effort, compile_above)
    for part in parts:
        solved[part.items[0]] = part.items[part.best.order].tolist()

    order = np.array([item for group in groups for item in solved.get(group[0], group)])
    cost = reversed_weight(whole, order)
    excess = sum(part.excess() for part in parts)
    proved = excess == 0
    unique = None
    if proved:
        unique = is_unique(whole, order, [small_unique, *(part.best.unique for part in parts)])
    return Consensus(order, restore(cost), restore(cost - excess), proved, unique)
