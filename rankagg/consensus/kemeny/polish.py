"""Compiled local search, which finds the good orders that the bounds then prove."""

import numpy as np

from rankagg.consensus.kernels import kernel
from rankagg.model.types import Ints


@kernel("i8(i8[:, ::1], i8[::1])")
def cost_of(margins: Ints, order: Ints) -> int:
    """The margin that `order` reverses."""
    cost = 0
    for later in range(len(order)):
        row = margins[order[later]]
        for earlier in range(later):
            cost += max(row[np.uint64(order[earlier])], 0)
    return cost


@kernel("void(i8[::1], i8, i8)")
def _move(order: Ints, start: int, end: int) -> None:
    item = order[start]
    for place in range(start, end):
        order[place] = order[place + 1]
    for place in range(start, end, -1):
        order[place] = order[place - 1]
    order[end] = item


@kernel("b1(i8[:, ::1], i8[::1], i8)")
def descend(margins: Ints, order: Ints, steps: int) -> bool:
    """Move each item in turn to its best place. True once none moves, False if `steps` items were tried first."""
    n, settled = len(order), 0
    for step in range(steps):
        start = step % n
        row, total, least, end, here = margins[order[start]], 0, 0, 0, 0
        for place in range(n):
            total += row[np.uint64(order[place])]
            here = total if place == start else here
            if total < least:
                least, end = total, place + 1
        settled += 1
        if least < here:
            _move(order, start, end - (end > start))
            settled = 1
        if settled == n:
            return True
    return False


@kernel("void(i8[:, ::1], i8[::1], i8[::1], i8, i8)")
def shake(margins: Ints, order: Ints, trial: Ints, times: int, seed: int) -> None:
    """Displace a few items and descend again, `times` times over, and keep each result that is no worse."""
    n, cost = len(order), cost_of(margins, order)
    for _ in range(times):
        for place in range(n):
            trial[place] = order[place]
        for _ in range(2 + seed % (2 + n // 4)):
            seed = (seed * 48271 + 11) % 2147483647
            _move(trial, seed % n, seed // n % n)
        descend(margins, trial, 20 * n)
        found = cost_of(margins, trial)
        if found <= cost:
            cost = found
            for place in range(n):
                order[place] = trial[place]
