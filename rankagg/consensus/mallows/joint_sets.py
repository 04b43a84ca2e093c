"""The compiled steps of the per-stage fit. `table` is `joint.cost_table`."""

import math

import numpy as np

from rankagg.consensus.kernels import kernel
from rankagg.model.types import Bools, Floats, Ints


@kernel("f8(f8[:, :, ::1], i8, f8)", fastmath=True)
def stage_cost(table: Floats, m: int, mean: float) -> float:
    """f_m(mean), by Hermite interpolation."""
    at = math.sqrt(math.sqrt(min(2 * mean / max(m - 1, 1), 1.0))) * (table.shape[1] - 2)
    cell = int(at)
    t, start, slope, next_slope = at - cell, table[m, cell, 0], table[m, cell, 1], table[m, cell + 1, 1]
    rise = table[m, cell + 1, 0] - start
    cost: float = start + t * (slope + t * (3 * rise - 2 * slope - next_slope + t * (slope + next_slope - 2 * rise)))
    return cost


@kernel("void(f8[:, :, ::1], f8[:, ::1], f8[:, ::1], i8, f8[::1])")
def fill(table: Floats, low: Floats, high: Floats, block: int, least: Floats) -> None:
    """The least cost of each set whose high bits are `block`. An item's mean in a set is `low` plus `high`."""
    n = low.shape[1]
    items = np.empty(n, np.int64)
    for rest in range(len(low)):
        members, m = block * len(low) + rest, 0
        for item in range(n):
            items[m % n] = item
            m += members >> item & 1
        best = np.inf
        for k in range(m):
            item = items[k]
            best = min(best, least[members ^ 1 << item] + stage_cost(table, m, low[rest, item] + high[block, item]))
        least[members] = best if m else 0.0


@kernel("void(f8[:, ::1], i8, f8[::1], f8[::1])")
def assignment_prices(costs: Floats, size: int, rows: Floats, columns: Floats) -> None:
    """The optimal duals of the assignment problem `costs[:size, :size]`, by shortest augmenting paths."""
    owner, via = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    distance, reached = np.empty(size + 1), np.empty(size + 1, np.bool_)
    for k in range(size):
        rows[k], columns[k], owner[k] = 0.0, 0.0, -1
    for row in range(size):
        for k in range(size):
            distance[k], reached[k] = np.inf, False
        at, owner[size], length = size, row, 0.0
        while owner[at] >= 0:
            source, nearest, base = owner[at], -1, length - rows[owner[at]]
            length = np.inf
            for k in range(size):
                if not reached[k]:
                    through = base + costs[source, k] - columns[k]
                    if through < distance[k]:
                        distance[k], via[k] = through, at
                    if distance[k] < length:
                        nearest, length = k, distance[k]
            at, reached[nearest] = nearest, True
        rows[row] += length
        for k in range(size):
            if reached[k] and k != at:
                rows[owner[k]] += length - distance[k]
                columns[k] -= length - distance[k]
        while at != size:
            owner[at], at = owner[via[at]], via[at]


@kernel("void(f8[:, :, ::1], f8[:, ::1], i8[:, ::1], b1[:, ::1], f8[:, ::1], f8[:, ::1])")
def extend(table: Floats, Q: Floats, by_share: Ints, placed: Bools, steps: Floats, bounds: Floats) -> None:
    """For each set of last items and each other item: its cost just ahead of them, and a bound on it and the rest.

    At any stage an item is followed by the placed ones and, at best, by the others that beat it least. The bound
    is the cheapest assignment of items to stages at those costs, plus the reduced cost of this item coming next.
    """
    n = len(Q)
    costs, rows, columns, free = np.empty((n, n)), np.empty(n), np.empty(n), np.empty(n, np.int64)
    for state in range(len(placed)):
        size = 0
        for item in range(n):
            bounds[state, item] = np.inf
            if not placed[state, item]:
                free[size] = item
                size += 1
        for k in range(size):
            item, mean, stage = free[k], 0.0, 0
            for other in range(n):
                mean += Q[other, item] * placed[state, other]
            costs[k, 0] = stage_cost(table, n - size + 1, mean)
            for rank in range(n):
                other = by_share[item, rank]
                if other != item and not placed[state, other]:
                    mean, stage = mean + Q[other, item], stage + 1
                    costs[k, stage] = stage_cost(table, n - size + 1 + stage, mean)
        assignment_prices(costs, size, rows, columns)
        total = 0.0
        for k in range(size):
            total += rows[k] + columns[k]
        for k in range(size):
            steps[state, free[k]], bounds[state, free[k]] = costs[k, 0], total + costs[k, 0] - rows[k] - columns[0]
