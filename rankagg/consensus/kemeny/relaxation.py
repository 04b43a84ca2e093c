"""One integer Kemeny problem with the working state of its triangle relaxation."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankagg.consensus.effort import Effort
from rankagg.consensus.kemeny import triangles as compiled
from rankagg.consensus.weights import Whole, narrowed

BITS = 52
"""Compiled code sees the margins shifted to sum to about 2**BITS, which leaves int64 room for the multipliers."""
CHUNK = 10**8
"""Roughly the most operations between two looks at the clock."""


@dataclass(frozen=True)
class Point:
    """Where an ascent stands: the fractional order, and the triangles with their multipliers."""

    x: NDArray[np.float64]
    triangles: NDArray[np.uint32]
    y: NDArray[np.float64]


class Relaxation:
    """The problem in which an order costs `offset` plus the part of `margins` that it reverses."""

    def __init__(self, margins: Whole, offset: int = 0) -> None:
        self.margins, self.offset, self.n = margins, offset, len(margins)
        self.upper = np.arange(self.n)[:, None] < np.arange(self.n)
        sizes = np.abs(margins)
        self.largest, self.shift = int(sizes.max()), BITS - int(sizes.sum()).bit_length()
        if self.shift >= 0:
            self.scaled = np.ascontiguousarray(margins << self.shift, dtype=np.int64)
        else:  # Rounding towards zero makes no order dearer, so a bound stays a bound.
            self.scaled = np.ascontiguousarray(np.sign(margins) * (sizes >> -self.shift), dtype=np.int64)
        self.margin = self.scaled[self.upper]
        pairs, size = len(self.margin), np.abs(self.margin).astype(float)
        self.typical = float(size.sum() / np.count_nonzero(size)) if self.largest else 1.0
        self.steps = 1 / (size + 0.1 * self.typical)
        self.fixed = np.zeros(pairs, np.int8)
        self.x = (np.sign(self.margin) + 1) / 2
        self.count, room = 0, min(16 * pairs, max(2 * pairs, CHUNK // 25))
        self.triangles, self.y = np.empty((room, 3), np.uint32), np.empty(room)
        self._ahead, self._behind = np.empty((self.n, self.n), np.int16), np.empty(self.n, np.int64)
        self._head, self._link = np.empty(pairs, np.int32), np.empty(room, np.int32)
        self._work, self._reduced = np.empty((pairs, 2)), np.empty(pairs, np.int64)
        self.cheapest = 1 << 62
        """The least scaled cost of the orders tried so far."""

    def _scaled(self, whole: Any) -> Any:
        return whole << self.shift if self.shift >= 0 else whole >> -self.shift

    def exact(self, scaled: int) -> int:
        """The least whole cost that is at least the scaled one."""
        return self.offset + (-(-scaled >> self.shift) if self.shift >= 0 else scaled << -self.shift)

    def decide(self, decisions: Iterable[tuple[int, int]]) -> None:
        """Fix these pairs, each to its side, and free the others."""
        self.fixed[:] = 0
        for pair, side in decisions:
            self.fixed[pair] = side

    def rounded(self) -> NDArray[np.int64]:
        """The order that x suggests."""
        compiled.unfold(self.x, self._ahead, self._behind)
        return self._behind.argsort(kind="stable")

    def separate(self, least: int, effort: Effort) -> None:
        """Trade the slack triangles for those that x violates by `least / ONE` or more."""
        compiled.unfold(self.x, self._ahead, self._behind)
        lists = self._head, self._link
        self.count = compiled.drop_slack(self.x, self.triangles, self.y, self.count, *lists)
        rows = max(1, 10 * CHUNK // self.n**2)
        for start in range(0, self.n, rows):
            effort.check()
            stop = min(start + rows, self.n)
            self.count = compiled.separate(self._ahead, start, stop, least, self.triangles, self.y, self.count, *lists)

    def boost(self, gap: int) -> float:
        """How many times longer a stride should be, when `gap` is far below a typical margin."""
        return math.sqrt(self.typical / min(max(self._scaled(gap), self.typical / 2500), self.typical))

    def ascend(self, stride: float) -> int:
        """Take one step, and return the scaled bound."""
        y, sweeps = self.y[: self.count], max(1, min(8, CHUNK // (3 * self.count + 1)))
        compiled.ascend(self.margin, self.fixed, self.steps, stride, self.x, self.triangles, y, sweeps, self._work)
        return compiled.bound(self.margin, self.fixed, self.triangles, y, self._reduced)

    @cached_property
    def _record(self) -> NDArray[np.float32]:
        """The gains and the tries of branching, by pair and side. The first is a guess that grows with the margin."""
        record = np.ones((2, len(self.x), 2), np.float32)
        record[0] = 1.5 * np.sqrt(self.typical / self.steps)[:, None]
        return record

    def learn(self, pair: int, side: int, start: Point, gain: int) -> None:
        """Note that fixing `pair` to `side` raised the scaled bound by `gain`."""
        ahead = int(side > 0)
        self._record[0, pair, ahead] += gain / max(abs(start.x[pair] - ahead), 0.05)
        self._record[1, pair, ahead] += 1

    def most_promising(self) -> int:
        """The pair to branch on, or -1 if x leaves none undecided."""
        return compiled.most_promising(self.x, *self._record)

    def save(self) -> Point:
        return Point(self.x.copy(), self.triangles[: self.count].copy(), self.y[: self.count].copy())

    def load(self, point: Point) -> None:
        self.count = len(point.y)
        self.x[:], self.triangles[: self.count], self.y[: self.count] = point.x, point.triangles, point.y

    def magnified(self, ceiling: int) -> "Relaxation":
        """A problem with smaller weights, and the same costs for the orders that obey `fixed` and cost under `ceiling`.

        An order costs the bound, plus |r| for each pair that goes against its reduced cost r, plus |y| for each
        triangle that is not tight. A term that exceeds the gap rules an order out whatever its size, so it can be
        capped. What is left is of the size of the gap, and floats can resolve it. The arithmetic here is exact.
        """
        triangles, y = self.triangles[: self.count], self.y[: self.count].astype(np.int64).astype(object)
        y = y >> self.shift if self.shift >= 0 else y << -self.shift

        def pressure(y: Whole) -> Whole:
            total = np.zeros(len(self.margin), dtype=object)
            np.add.at(total, triangles.ravel(), np.stack((y, y, -y), axis=1).ravel())
            return total

        def floor(margin: Whole, y: Whole, paid: Whole) -> int:
            return int(np.maximum(margin, 0).sum() - np.maximum(y, 0).sum() + paid.sum())

        margin = self.margins[self.upper].astype(object)
        reduced = pressure(y) - margin
        side = np.where(self.fixed, self.fixed, np.where(reduced < 0, 1, -1))
        bound = self.offset + floor(margin, y, reduced[side > 0])
        cap = 16 * max(ceiling - bound, 1)
        limit = np.array(cap, dtype=object)
        y, reduced = np.clip(y, -limit, limit), np.clip(reduced, -limit, limit)
        reduced[self.fixed > 0], reduced[self.fixed < 0] = -cap, cap
        margin, margins = pressure(y) - reduced, np.zeros((self.n, self.n), dtype=object)
        margins[self.upper] = margin
        finer = Relaxation(narrowed(margins - margins.T), bound - floor(margin, y, reduced[side > 0]))
        finer.load(Point(self.x, triangles, finer._scaled(y).astype(float)))
        return finer
