"""Weights as exact integers, and the split of the majority graph. Every float is a fraction, so nothing is rounded."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankagg.errors import InputError

MAX_ITEMS = 5000
Number = int | float | Fraction
Whole = NDArray[Any]
"""Integers: int64 where the sum of all entries fits, and Python's own otherwise."""


def check_size(n: int) -> None:
    if n > MAX_ITEMS:
        raise InputError(f"a consensus is limited to {MAX_ITEMS:,} items, and there are {n:,}")


def narrowed(whole: Whole) -> Whole:
    """`whole` as int64 if no sum of its entries can overflow, and as Python integers otherwise."""
    fits = int(np.abs(whole).max(initial=0)) * whole.size < 2**62
    return whole.astype(np.int64 if fits else object, copy=False)


def weight_matrix(wins: ArrayLike) -> NDArray[Any]:
    """A checked copy of `wins` with a zero diagonal, in its own number type."""
    try:
        matrix = np.array(wins)
        if matrix.dtype.kind == "f" and isinstance(wins, list | tuple) and np.abs(matrix).max(initial=0) >= 2**53:
            matrix = np.array(wins, dtype=object)  # NumPy rounds a list that mixes signed and unsigned ranges.
    except ValueError:
        raise InputError("wins must be a square matrix, but its rows differ in length") from None
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not len(matrix):
        raise InputError(f"wins must be a square matrix of at least one item, not of shape {matrix.shape}")
    check_size(len(matrix))
    np.fill_diagonal(matrix, 0)
    try:
        with np.errstate(invalid="ignore"):
            valid = (matrix >= 0) & (matrix != math.inf) if matrix.dtype.kind in "biufO" else None
    except TypeError:
        valid = None
    if valid is None:
        raise InputError("wins must hold real numbers")
    if not valid.all():
        i, j = np.argwhere(~valid)[0]
        raise InputError(f"wins[{i}, {j}] is {matrix[i, j]}, but a weight must be finite and not negative")
    return matrix


def as_integers(matrix: NDArray[Any]) -> tuple[Whole, Callable[[int], Number]]:
    """An exact integer multiple of `matrix`, and the function that takes a sum of its entries back."""
    if matrix.dtype.kind in "biu":
        return narrowed(matrix), int
    if matrix.dtype.kind == "O" or matrix.dtype.itemsize > 8:
        entries = [entry.item() if isinstance(entry, np.generic) else entry for entry in matrix.flat]
        ratios = [entry.as_integer_ratio() for entry in entries]
        common = math.lcm(*(below for _, below in ratios))
        whole = np.array([above * (common // below) for above, below in ratios], dtype=object)
        whole = narrowed(whole.reshape(matrix.shape))
        return whole, int if common == 1 else lambda total: Fraction(total, common)
    matrix = matrix.astype(float, copy=False)
    power = math.frexp(matrix.max())[1] + matrix.size.bit_length() - 62
    if power + 62 > 1023:
        raise InputError("the weights are too large for a float to hold their sum: divide them by a common factor")
    whole = np.ldexp(matrix, -power).astype(np.int64)
    if not (np.ldexp(whole, power) == matrix).all():
        mantissa, exponent = np.frexp(matrix)
        power = int(exponent.min()) - 53
        whole = np.ldexp(mantissa, 53).astype(np.int64).astype(object) << (exponent - 53 - power).astype(object)
    return whole, lambda total: float(total << power) if power > 0 else total / (1 << -power)


def reversed_weight(whole: Whole, order: NDArray[np.intp]) -> int:
    """The sum of the positive entries `whole[a, b]` where `order` puts b ahead of a."""
    place = order.argsort()
    return int(np.maximum(whole[place[:, None] > place], 0).sum())


def _finishing_orders(arcs: NDArray[np.bool_], roots: Iterable[int]) -> list[list[int]]:
    """The trees of a depth-first search. Each row is one integer, which makes a dense graph take O(n) steps."""
    rows = [int.from_bytes(row, "little") for row in np.packbits(arcs, axis=1, bitorder="little").copy()]
    unseen, trees = (1 << len(arcs)) - 1, []
    for root in roots:
        if unseen >> root & 1:
            unseen ^= 1 << root
            path, tree = [root], []
            while path:
                if onward := rows[path[-1]] & unseen:
                    path.append(onward.bit_length() - 1)
                    unseen ^= 1 << path[-1]
                else:
                    tree.append(path.pop())
            trees.append(tree)
    return trees


def components(beats: NDArray[np.bool_]) -> list[list[int]]:
    """The strongly connected components, no later one beating an earlier one (Kosaraju's algorithm)."""
    finished = [item for tree in _finishing_orders(beats, reversed(range(len(beats)))) for item in tree]
    return [sorted(tree) for tree in _finishing_orders(beats.T, reversed(finished))]
