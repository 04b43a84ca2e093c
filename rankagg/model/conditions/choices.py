"""The random choices from which a matrix is constructed inside a condition.

Filtering would not do: only 0.05% of random matrices on seven items are LN. Most constructions work on *margins*:
whole numbers above the diagonal, where `margins[i, j]` says how far item i leads the later item j.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from rankagg.model.exact import fractions
from rankagg.model.types import Numbers

LARGEST_DRAW = 99
"""Hypothesis mixes constants from local source files into larger integers, so a seed would not replay elsewhere."""
NARROWER_ONE_IN = 6
"""How seldom a construction hands over to that of a narrower condition, which chance alone would never hit."""


@dataclass(frozen=True)
class Choices:
    """What a construction draws from, and what it was asked for. Low draws give simple matrices, so failures shrink."""

    integer: Callable[[int, int], int]
    """Draws a whole number between two ends, both included."""
    ties: bool = False
    """Whether entries of 1/2 are allowed."""
    extremes: bool = False
    """Whether entries of 0 and 1 are allowed."""
    exclusive: bool = False
    """Whether the matrix must lie outside the next narrower condition."""
    max_exponent: int = 6
    """Amounts go up to 99 × 10**max_exponent."""

    def boolean(self) -> bool:
        return self.integer(0, 1) == 1

    def narrower(self) -> bool:
        """Whether to construct a matrix of the next narrower condition this time."""
        return not self.exclusive and self.integer(1, NARROWER_ONE_IN) == NARROWER_ONE_IN

    def amounts(self, count: int, *, zero: bool = False) -> list[int]:
        """Two digits times a power of ten. About half of all cases leave the powers out, and so stay tame."""
        wild = self.max_exponent > 0 and self.boolean()
        amounts = []
        for _ in range(count):
            digits = self._digits(zero)
            exponent = self.integer(0, self.max_exponent) if wild else 0
            amounts.append(digits * 10**exponent)
        return amounts

    def _digits(self, zero: bool) -> int:
        if not zero:
            return self.integer(1, LARGEST_DRAW)
        # Half the draws are from 0, 1 and 2, so that zeros are common.
        return self.integer(0, LARGEST_DRAW if self.boolean() else 2)

    def margins(self, n: int) -> tuple[Numbers, int]:
        """Unrelated margins for `n` items, and the room to leave above the largest (see `from_margins`)."""
        *amounts, room = self.amounts(n * (n - 1) // 2 + 1, zero=self.ties)
        margins = np.zeros((n, n), dtype=object)
        margins[np.triu_indices(n, 1)] = amounts
        if self.extremes and self.boolean():
            return margins, 0
        return margins, max(room, 1)


def from_margins(margins: Numbers, room: int) -> Numbers:
    """Item i beats a later item j with probability 1/2 + margins[i, j] / (2 × (the largest margin + room))."""
    scale = max(abs(margins).max() + room, 1)
    P = fractions(scale + margins.T - margins) / (2 * scale)
    np.fill_diagonal(P, Fraction(0))
    return P
