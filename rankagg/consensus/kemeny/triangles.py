"""The triangle relaxation of the Kemeny problem, compiled: a lower bound with no LP solver.

For each pair i < j, numbered in row order, x says how far i is ahead of j, and `margin` is i's margin over j.
Every order has 0 <= x_ij + x_jk - x_ik <= 1. A row of `triangles` holds those three pairs, and y is its
multiplier. Floats only steer the search for y. The bound is summed in integers, and holds for any y.

No function here allocates or returns an array, and each call does a bounded amount of work, so Ctrl-C is prompt.
"""

import numpy as np
from numpy.typing import NDArray

from rankagg.consensus.kernels import kernel
from rankagg.model.types import Floats, Ints

Triangles = NDArray[np.uint32]
ONE = 1 << 14
"""x = 1 in the 16-bit matrix `ahead`."""


@kernel("void(i8[::1], i1[::1], f8[::1], f8, f8[::1], u4[:, ::1], f8[::1], i8, f8[:, ::1])", fastmath=True)
def ascend(
    margin: Ints,
    fixed: NDArray[np.int8],
    steps: Floats,
    stride: float,
    x: Floats,
    triangles: Triangles,
    y: Floats,
    sweeps: int,
    work: Floats,
) -> None:
    """One proximal step: sweep the multipliers, and move x by `stride * steps` against its reduced cost."""
    for pair in range(len(x)):
        work[pair, 1] = stride * steps[pair]
        work[pair, 0] = x[pair] + work[pair, 1] * margin[pair] + 1e30 * fixed[pair]
    for t in range(len(y)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        work[a, 0] -= work[a, 1] * y[t]
        work[b, 0] -= work[b, 1] * y[t]
        work[c, 0] += work[c, 1] * y[t]
    for _ in range(sweeps):
        for t in range(len(y)):
            a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            za, zb, zc, ga, gb, gc = work[a, 0], work[b, 0], work[c, 0], work[a, 1], work[b, 1], work[c, 1]
            reach = 1.5 / (ga + gb + gc)
            pushed = y[t] + reach * (min(max(za, 0.0), 1.0) + min(max(zb, 0.0), 1.0) - min(max(zc, 0.0), 1.0))
            new = min(pushed, 0.0) + max(pushed - reach, 0.0)
            change, y[t] = new - y[t], new
            work[a, 0], work[b, 0], work[c, 0] = za - ga * change, zb - gb * change, zc + gc * change
    for pair in range(len(x)):
        x[pair] = min(max(work[pair, 0], 0.0), 1.0)


@kernel("i8(i8[::1], i1[::1], u4[:, ::1], f8[::1], i8[::1])")
def bound(margin: Ints, fixed: NDArray[np.int8], triangles: Triangles, y: Floats, reduced: Ints) -> int:
    """What every order reverses at least, if it has x = 1 where `fixed` is 1, and x = 0 where it is -1.

    The margins must sum to under 2**58 in size. Multipliers that could overflow give the bound 0.
    """
    total, size = 0, 0.0
    for pair in range(len(margin)):
        reduced[pair] = -margin[pair]
    for t in range(len(y)):
        size += abs(y[t])
        whole = int(y[t])
        reduced[triangles[t, 0]] += whole
        reduced[triangles[t, 1]] += whole
        reduced[triangles[t, 2]] -= whole
        total -= max(whole, 0)
    for pair in range(len(margin)):
        ahead = (fixed[pair] > 0) | ((fixed[pair] == 0) & (reduced[pair] < 0))
        total += max(margin[pair], 0) + (reduced[pair] if ahead else 0)
    return total if size < 2.0**60 else 0


@kernel("void(f8[::1], i2[:, ::1], i8[::1])")
def unfold(x: Floats, ahead: NDArray[np.int16], behind: Ints) -> None:
    """Write x as the square matrix `ahead`, and how far each item trails the others into `behind`."""
    n, first = len(ahead), 0
    for i in range(n):
        behind[i] = 0
    for i in range(n):
        ahead[i, i] = 0
        for j in range(i + 1, n):
            share = np.int16(x[np.uint64(first + j - i - 1)] * ONE + 0.5)
            ahead[i, np.uint64(j)], ahead[np.uint64(j), i] = share, ONE - share
        first += n - i - 1
    for i in range(n):
        for j in range(n):
            behind[j] += ahead[i, j]


@kernel("i8(f8[::1], u4[:, ::1], f8[::1], i8, i4[::1], i4[::1])")
def drop_slack(
    x: Floats, triangles: Triangles, y: Floats, count: int, head: NDArray[np.int32], link: NDArray[np.int32]
) -> int:
    """Keep the triangles that bind or are violated, chained by their pair (i, k) for `separate`. Returns how many."""
    kept = 0
    for pair in range(len(head)):
        head[pair] = -1
    for t in range(count):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        if y[t] != 0 or abs(x[a] + x[b] - x[c] - 0.5) > 0.5 + 1e-9:
            triangles[kept, 0], triangles[kept, 1], triangles[kept, 2], y[kept] = a, b, c, y[t]
            link[kept], head[c] = head[c], kept
            kept += 1
    return kept


@kernel("i8(i2[:, ::1], i8, i8, i8, u4[:, ::1], f8[::1], i8, i4[::1], i4[::1])")
def separate(
    ahead: NDArray[np.int16],
    start: int,
    stop: int,
    least: int,
    triangles: Triangles,
    y: Floats,
    count: int,
    head: NDArray[np.int32],
    link: NDArray[np.int32],
) -> int:
    """For each arc out of the items `start:stop`, add a most violated triangle on it. Returns the new count."""
    n, seed = len(ahead), count
    for a in range(start, stop):
        for b in range(n):
            if ahead[a, b] < least or count == len(y):
                continue
            most = np.int16(0)
            for c in range(n):
                most = max(most, np.int16(ahead[b, c] - ahead[a, c]))
            if ahead[a, b] + most - ONE < least:
                continue
            seed = (seed * 48271 + 11) & 0x7FFFFFFF
            c = seed * n >> 31  # Ties are common. Starting anywhere spreads the triangles over the third items.
            while ahead[b, c] - ahead[a, c] != most:
                c = c + 1 if c + 1 < n else 0
            i, k = min(a, b, c), max(a, b, c)
            j = a + b + c - i - k
            row_i, row_j = i * (2 * n - i - 3) // 2 - 1, j * (2 * n - j - 3) // 2 - 1
            known = head[row_i + k]
            while known >= 0 and triangles[known, 0] != row_i + j:
                known = link[known]
            if known < 0:
                triangles[count, 0], triangles[count, 1], triangles[count, 2] = row_i + j, row_j + k, row_i + k
                y[count], link[count], head[row_i + k] = 0.0, head[row_i + k], count
                count += 1
    return count


@kernel("i8(f8[::1], f4[:, ::1], f4[:, ::1])")
def most_promising(x: Floats, gains: NDArray[np.float32], tries: NDArray[np.float32]) -> int:
    """The undecided pair whose two branches should raise the bound most, going by their record; -1 if there is none."""
    best, choice = 0.0, -1
    for pair in range(len(x)):
        if 0 < x[pair] < 1:
            promise = x[pair] * (1 - x[pair]) * gains[pair, 0] / tries[pair, 0] * gains[pair, 1] / tries[pair, 1]
            if promise > best:
                best, choice = promise, pair
    return choice
