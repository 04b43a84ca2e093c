"""A design as a list of compared pairs, in memory that follows their number."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rankagg.model.types import Floats, Ints


class Pairs:
    """The compared pairs `(i[e], j[e])` among `n` items."""

    def __init__(self, n: int, i: Ints, j: Ints) -> None:
        self.n = n
        self.i = np.asarray(i)
        self.j = np.asarray(j)

    def __getitem__(self, some: Any) -> "Pairs":
        return Pairs(self.n, self.i[some], self.j[some])

    def repeated(self, copies: int) -> "Pairs":
        """Copies side by side, each with items of its own, so that a batch of trials is one design."""
        if copies == 1:
            return self
        first = self.n * np.arange(copies)[:, None]
        return Pairs(self.n * copies, (first + self.i).ravel(), (first + self.j).ravel())

    def gaps(self, theta: Floats) -> Floats:
        """`theta[i] - theta[j]` for each pair, along the last axis."""
        return theta.take(self.i, axis=-1) - theta.take(self.j, axis=-1)

    def totals(self, for_i: Floats, for_j: Floats) -> Floats:
        """Each item's total, where pair e gives `for_i[e]` to item `i[e]` and `for_j[e]` to item `j[e]`."""
        return np.asarray(np.bincount(self.i, for_i, self.n) + np.bincount(self.j, for_j, self.n), float)

    def leaders(self) -> Ints:
        """For each item, the first item that the pairs connect it to. SciPy would take longer to load than this."""
        leader = np.arange(self.n)
        i, j = self.i, self.j
        while (apart := i != j).any():
            np.minimum.at(leader, np.maximum(i, j), np.minimum(i, j))
            while (leader != leader[leader]).any():
                leader = leader[leader]
            i, j = leader[i[apart]], leader[j[apart]]
        return leader

    def matrix(self, for_i: Floats, for_j: Floats | None = None) -> Floats:
        """The totals of `for_i` at `[i, j]` and of `for_j` at `[j, i]`. Both are shaped `(..., pairs)`."""
        entries = np.ravel_multi_index((self.i, self.j), (self.n, self.n))
        values = for_i
        if for_j is not None:
            entries = np.append(entries, np.ravel_multi_index((self.j, self.i), (self.n, self.n)))
            values = np.append(for_i, for_j, axis=-1)
        batch = for_i.shape[:-1]
        starts = self.n**2 * np.arange(math.prod(batch))[:, None]
        totals = np.bincount((starts + entries).ravel(), values.ravel(), len(starts) * self.n**2)
        return np.asarray(totals, float).reshape(*batch, self.n, self.n)

    def laplacian(self, weights: Floats) -> Floats:
        """The dense Laplacian of the pairs' `weights`. No pair may be listed twice."""
        matrix = np.zeros((self.n, self.n))
        matrix[self.i, self.j] = matrix[self.j, self.i] = -weights
        np.fill_diagonal(matrix, self.totals(weights, weights))
        return matrix

    def incidence(self, scale: Floats) -> Any:
        """A sparse array, pairs by items: row e has `scale[e]` at item `i[e]` and `-scale[e]` at item `j[e]`."""
        from scipy.sparse import csr_array

        values = np.column_stack([scale, -scale]).ravel()
        columns = np.column_stack([self.i, self.j]).ravel()
        return csr_array((values, columns, np.arange(0, len(values) + 1, 2, dtype=columns.dtype)), (len(scale), self.n))

    @cached_property
    def _places(self) -> Ints:
        """Each item's place in an order that keeps opponents close."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        met = csr_array((np.ones(len(self.i), bool), (self.i, self.j)), (self.n, self.n))
        return np.argsort(reverse_cuthill_mckee(met + met.T, symmetric_mode=True)).astype(self.i.dtype)

    @cached_property
    def is_narrow(self) -> bool:
        """Whether factorising its Laplacian takes no more than a few thousand operations for each pair."""
        first, second = self._places[self.i], self._places[self.j]
        widths = np.zeros(self.n, first.dtype)  # how far back each row of the factor goes
        np.maximum.at(widths, np.maximum(first, second), np.abs(first - second))
        return bool(np.square(widths, dtype=float).sum() <= 5000 * len(self.i))

    def factorised(self, weights: Floats, diagonal: Floats | None = None) -> Callable[[Floats], Floats]:
        """A function that solves Laplacian × x = b, where the Laplacian may be given a larger `diagonal`.

        Without one, b must add up to 0, and the pairs must connect all items.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.linalg import splu

        order = np.argsort(self._places)
        if diagonal is None:
            diagonal = self.totals(weights, weights)
            diagonal[order[-1]] *= 2  # ties one item to 0, which fixes the level
        rows = self._places[np.concatenate([self.i, self.j, np.arange(self.n)])]
        columns = self._places[np.concatenate([self.j, self.i, np.arange(self.n)])]
        matrix = coo_array((np.concatenate([-weights, -weights, diagonal]), (rows, columns)))
        factors = splu(matrix.tocsc(), "NATURAL", diag_pivot_thresh=0)
        return lambda b: np.asarray(factors.solve(b[order])[self._places])
