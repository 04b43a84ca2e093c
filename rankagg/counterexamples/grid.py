"""Every preference matrix of a class whose entries have a given least common denominator.

>>> numerators("ln", 3, 3).tolist()
[[[0, 1, 1], [2, 0, 1], [2, 2, 0]]]
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from rankagg.model.ties import above, majority
from rankagg.model.types import Bools, Ints, Numbers

CLASSES = ("btl", "ln", "gln", "any")
LARGEST_GRID = 300_000
"""The most matrices that are built for one denominator, before those outside the class are dropped."""


@dataclass(frozen=True)
class Entries:
    """Which entries are allowed besides those strictly between 0 and 1/2 or 1/2 and 1."""

    ties: bool = False
    extremes: bool = False

    def allow(self, values: Numbers, denominator: int) -> Bools:
        tied, extreme = 2 * values == denominator, (values == 0) | (values == denominator)
        return np.asarray((self.ties | ~tied) & (self.extremes | ~extreme), dtype=bool)


def _product(values: Ints, count: int) -> Ints:
    if len(values) ** count > LARGEST_GRID:
        raise OverflowError
    return np.array(list(itertools.product(values.tolist(), repeat=count)), dtype=np.int64).reshape(-1, count)


def _btl_uppers(values: Ints, n: int, denominator: int) -> Ints:
    """The first row fixes a BTL matrix, so grow it by the entries whose implied odds have this denominator."""
    odds = np.outer(denominator - values, values)  # [a, b]: what b gets against a, before dividing by the sum
    implied, rest = np.divmod(denominator * odds, odds + odds.T)
    fits = (rest == 0) & np.isin(implied, values)
    rows = np.arange(len(values))[:, None]
    for _ in range(n - 2):
        row, new = np.nonzero(fits[rows].all(1))
        rows = np.column_stack([rows[row], new])
    i, j = np.triu_indices(n - 1, 1)
    return np.hstack([values[rows], implied[rows[:, i], rows[:, j]]])


def numerators(under: str, n: int, denominator: int, entries: Entries = Entries()) -> Ints:
    """The matrices times `denominator`. Except under "any", only the labelling with item 0 best and n - 1 worst.

    Raises OverflowError if there are too many.
    """
    i, j = np.triu_indices(n, 1)
    values = np.arange(denominator + 1 if under == "any" else denominator // 2 + 1)
    values = values[Entries(entries.ties, entries.extremes and under != "btl").allow(values, denominator)]
    uppers = _btl_uppers(values, n, denominator) if under == "btl" else _product(values, len(i))
    uppers = uppers[np.gcd(np.gcd.reduce(uppers, axis=1), denominator) == 1]
    matrices = np.zeros((len(uppers), n, n), dtype=np.int64)
    matrices[:, i, j], matrices[:, j, i] = uppers, denominator - uppers
    if under == "ln":
        return matrices[~(majority(matrices) & ~above(matrices.sum(-2).astype(float))).any((-2, -1))]
    return matrices


def relabellings(matrices: Ints) -> Ints:
    """Each distinct matrix that renaming the items gives, the original labelling first."""
    n = matrices.shape[-1]
    if not len(matrices):
        return matrices
    if len(matrices) * math.factorial(n) > LARGEST_GRID:
        raise OverflowError
    labels = np.array(list(itertools.permutations(range(n))))
    every = matrices[:, labels[:, :, None], labels[:, None, :]].swapaxes(0, 1).reshape(-1, n, n)
    return np.asarray(every[np.sort(np.unique(every, axis=0, return_index=True)[1])])


def pair_weights(n: int) -> Ints:
    """The μ that are enumerated, most even first: a pair's weight is 1 or 10, or on three items also 3."""
    weights = _product(np.array([1, 3, 10] if n == 3 else [1, 10]), n * (n - 1) // 2)
    weights = weights[weights.min(1) == 1]
    return np.array(sorted(weights, key=sum))
