"""One strongly connected component, with the three ways to search it."""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from rankagg.consensus.effort import Effort
from rankagg.consensus.kemeny.incumbent import Incumbent
from rankagg.consensus.kemeny.subsets import best_by_subsets
from rankagg.consensus.weights import Whole, narrowed, reversed_weight, widened
from rankagg.model.types import Ints

FALLBACK_ROUNDS = 2000
FALLBACK_ITEMS = 25
"""Branch and cut is slow on very symmetric majorities. After `FALLBACK_ROUNDS` rounds, a component of up to this many
items goes to the recursion with no limit on its sets: 25 items have at most 5.2 million of one size."""
BLOCK = 1000
"""The most items of one run, in a search in blocks."""
DESCENT_BITS = 14
"""The local search before the blocks sees this many leading bits of the margins, which fit in an int16."""


@dataclass
class Part:
    """Items that majorities join in cycles. `margins` and `best` number them from 0, and count in units of `unit`."""

    items: Ints
    margins: Whole
    unit: int
    best: Incumbent

    @classmethod
    def of(cls, items: Ints, all_margins: Whole) -> "Part":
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
            block = Part.of(run.copy(), self.margins)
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
