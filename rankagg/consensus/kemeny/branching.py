"""Branch and cut for the Kemeny ranking: bound by triangles, and branch on which of two items is ahead."""

import heapq
import itertools
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from rankagg.consensus.effort import Effort, Incumbent
from rankagg.consensus.kemeny import polish
from rankagg.consensus.kemeny.relaxation import CHUNK, Point, Relaxation
from rankagg.consensus.kemeny.triangles import ONE
from rankagg.consensus.weights import Whole, reversed_weight
from rankagg.model.types import Ints

MEMORY = 2**28
"""Open nodes are taken lowest bound first while they fit in about this many bytes, and depth first after that."""


@dataclass(frozen=True)
class Pace:
    """How an ascent runs. These figures decide its speed, and never its answer."""

    stride: float
    growth: float
    longest: float
    violation: float
    rounds: int
    patience: int
    """After `rounds`, it has stalled if its last `window` rounds, this many times over, would not close the gap."""
    window: int


ROOT = Pace(stride=1.5, growth=1.15, longest=30, violation=2e-4, rounds=8, patience=7, window=4)
BRANCH = Pace(stride=10, growth=1.3, longest=60, violation=0.09, rounds=3, patience=4, window=1)


@dataclass(frozen=True)
class Node:
    """The orders that obey `decisions`, each a pair and its side, 1 or -1. The root of a problem has no `start`."""

    problem: Relaxation
    floor: int
    decisions: tuple[tuple[int, int], ...] = ()
    start: Point | None = None
    scaled_floor: int = -(1 << 62)


class BranchAndCut:
    """Improves `best` until its floor meets its cost."""

    def __init__(self, margins: Whole, best: Incumbent, effort: Effort) -> None:
        self.root, self.best, self.effort = Relaxation(margins), best, effort
        self.cost, self.serial = reversed_weight(margins, best.order), itertools.count(1)

    def steps(self) -> Iterator[None]:
        """Search, pausing after each round so that the components of a problem can take turns."""
        self._polish(self.root, self.best.order.copy())
        heap: list[tuple[int, int, Node]] = []
        stack = [Node(self.root, 0)]
        while stack or heap:
            node = stack.pop() if stack else heapq.heappop(heap)[2]
            if node.floor >= self.cost:
                continue
            waiting = [other.floor for other in stack] + [top[0] for top in heap[:1]]
            for child in (yield from self._tighten(node, min(waiting, default=self.cost))):
                if len(heap) * 4 * child.problem.x.nbytes < MEMORY:
                    heapq.heappush(heap, (child.floor, -next(self.serial), child))
                else:
                    stack.append(child)
        self.best.floor = self.cost

    def _tighten(self, node: Node, elsewhere: int) -> Generator[None, None, list[Node]]:
        """Raise the node's bound while that pays, and return what is left of it. `elsewhere` bounds the other nodes."""
        problem, floor, history = node.problem, max(node.floor, node.problem.offset), [node.scaled_floor]
        pace = BRANCH if node.start else ROOT
        problem.decide(node.decisions)
        if node.start:
            problem.load(node.start)
        stride, pair = pace.stride, -1
        for turn in itertools.count():
            self.effort.check()
            if turn % 2 or not node.start:
                problem.separate(int(pace.violation * ONE), self.effort)
            latest = problem.ascend(stride * (problem.boost(self.cost - floor) if node.start else 1))
            history.append(max(history[-1], latest))
            floor, stride = max(floor, problem.exact(history[-1])), min(stride * pace.growth, pace.longest)
            self.best.floor = max(self.best.floor, min(floor, elsewhere, self.cost))
            if turn % 2 and not node.start and floor < self.cost:
                self._polish(problem, problem.rounded(), shakes=turn // 4)
            if floor >= self.cost:
                break
            yield
            if (self.cost - problem.offset) << 8 < problem.largest:  # Margins that no good order reverses.
                problem.count = 0
                return [Node(problem.magnified(self.cost), floor)]
            stalled = turn >= pace.rounds and (
                problem.exact(history[-1] + (history[-1] - history[-1 - pace.window]) * pace.patience) < self.cost
            )
            if (self.cost - problem.exact(latest)) * problem.n << (14 if stalled else 24) < problem.largest:
                return [Node(problem.magnified(self.cost), floor)]
            if stalled:
                self._polish(problem, problem.rounded(), shakes=0 if node.start else problem.n // 4)
                if (pair := problem.most_promising()) >= 0:
                    break
        if node.start:
            problem.learn(*node.decisions[-1], node.start, history[-1] - history[0])
        if floor >= self.cost:
            return []
        point = problem.save()
        sides = (-1, 1) if point.x[pair] > 0.5 else (1, -1)
        return [Node(problem, floor, (*node.decisions, (pair, side)), point, history[-1]) for side in sides]

    def _polish(self, problem: Relaxation, order: Ints, shakes: int = 0) -> None:
        n = problem.n
        while not polish.descend(problem.scaled, order, n * (1 + CHUNK // n**2)):
            self._offer(problem, order)
            self.effort.check()
        if shakes := min(shakes, CHUNK // (10 * n**2)):
            polish.shake(problem.scaled, order, np.empty_like(order), shakes, next(self.serial))
        self._offer(problem, order)

    def _offer(self, problem: Relaxation, order: Ints) -> None:
        """Keep `order` if it is the best so far."""
        scaled = polish.cost_of(problem.scaled, order)
        if scaled < problem.cheapest:
            problem.cheapest, cost = scaled, problem.exact(scaled)
            if problem.shift < 0:
                cost = problem.offset + reversed_weight(problem.margins, order)
            if cost < self.cost:
                self.best.order, self.cost = order.copy(), cost
