"""Preference matrices whose entries have one least common denominator, held as arrays of numerators."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from rankagg.model.types import Ints

LARGEST_GRID = 300_000
"""The most matrices that are built for one denominator, before those outside a condition are dropped."""


class GridTooLarge(Exception):
    """There are too many matrices to list."""


def product(choices: list[Ints]) -> Ints:
    """Every row that takes its k-th entry from `choices[k]`."""
    if math.prod(map(len, choices)) > LARGEST_GRID:
        raise GridTooLarge
    rows = itertools.product(*(values.tolist() for values in choices))
    return np.array(list(rows), dtype=np.int64).reshape(-1, len(choices))


@dataclass(frozen=True)
class Grid:
    """The matrices on `n` items whose least common denominator is `denominator`.

    >>> Grid(3, 3).ordered().tolist()
    [[[0, 1, 1], [2, 0, 1], [2, 2, 0]]]
    """

    n: int
    denominator: int
    ties: bool = False
    """Whether entries of 1/2 are allowed."""
    extremes: bool = False
    """Whether entries of 0 and 1 are allowed."""

    @property
    def pairs(self) -> int:
        return self.n * (self.n - 1) // 2

    @property
    def values(self) -> Ints:
        """The numerators that an entry may have."""
        values = np.arange(self.denominator + 1)
        if not self.extremes:
            values = values[1:-1]
        if not self.ties:
            values = values[2 * values != self.denominator]
        return values

    @property
    def upsets(self) -> Ints:
        """The numerators of probabilities up to 1/2."""
        return self.values[2 * self.values <= self.denominator]

    def matrices(self, uppers: Ints) -> Ints:
        """The matrices with these numerators above the diagonal, less those that a smaller denominator gives."""
        common_factor = np.gcd(np.gcd.reduce(uppers, axis=1), self.denominator)
        uppers = uppers[common_factor == 1]
        i, j = np.triu_indices(self.n, 1)
        matrices = np.zeros((len(uppers), self.n, self.n), dtype=np.int64)
        matrices[:, i, j] = uppers
        matrices[:, j, i] = self.denominator - uppers
        return matrices

    def everything(self) -> Ints:
        """All the matrices, in every labelling."""
        return self.matrices(product([self.values] * self.pairs))

    def ordered(self) -> Ints:
        """Those in which no item beats an earlier one."""
        return self.matrices(product([self.upsets] * self.pairs))


def relabellings(matrices: Ints) -> Ints:
    """Each distinct matrix that renaming the items gives, the original labelling first."""
    n = matrices.shape[-1]
    if not len(matrices):
        return matrices
    if len(matrices) * math.factorial(n) > LARGEST_GRID:
        raise GridTooLarge
    labels = np.array(list(itertools.permutations(range(n))))
    renamed = matrices[:, labels[:, :, None], labels[:, None, :]]
    every = renamed.swapaxes(0, 1).reshape(-1, n, n)
    _, first_seen = np.unique(every, axis=0, return_index=True)
    return np.asarray(every[np.sort(first_seen)])
