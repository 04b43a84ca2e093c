"""Compiled local search, which finds the good orders that the bounds then prove."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@njit("i8(i8[:, ::1], i8[::1])", cache=True)
def cost_of(margins: Integers, order: Integers) -> int:
    """The margin that `order` reverses."""
    cost = 0
    for later in range(len(order)):
        row = margins[order[later]]
        for earlier in range(later):
            cost += max(row[np.uint64(order[earlier])], 0)
    return cost


@njit("void(i8[::1], i8, i8)", cache=True)
def _move(order: Integers, start: int, end: int) -> None:
    item = order[start]
    for place in range(start, end):
        order[place] = order[place + 1]
    for place in range(start, end, -1):
        order[place] = order[place - 1]
    order[end] = item


@njit("b1(i8[:, ::1], i8[::1], i8)", cache=True)
def descend(margins: Integers, order: Integers, steps: int) -> bool:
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


@njit("void(i8[:, ::1], i8[::1], i8[::1], i8, i8)", cache=True)
def shake(margins: Integers, order: Integers, trial: Integers, times: int, seed: int) -> None:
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
