"""The distribution that `rankagg plan` is given, as typed weights or as a matrix in a file."""

from fractions import Fraction

import numpy as np

from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.types import Numbers
from rankagg.model.validation import SUM_TOLERANCE
from rankagg.planning.plan import check_size
from rankagg.reading.reader import read_matrix

MAX_EXACT = 50
"""Up to this many items, ties and conditions are decided in exact arithmetic."""


def _typed(text: str, option: str) -> Numbers:
    values = []
    for part in text.replace(",", " ").split():
        try:
            if "/" not in part and not (1e-30 <= abs(float(part)) <= 1e30 or float(part) == 0):
                raise ValueError
            values.append(Fraction(part) if "/" in part or float(part) else Fraction(0))
        except (ValueError, ZeroDivisionError) as error:
            raise InputError(
                f"{option}: {part!r:.40} is not a number from 1e-30 to 1e30, such as 2.5 or 1/3"
            ) from error
    return np.array(values, dtype=object)


def _mu(text: str | None) -> Numbers | None:
    return None if text is None else _typed(text, "--mu")


def from_weights(weights: str, mu: str | None) -> Distribution:
    values = _typed(weights, "--weights")
    check_size(len(values))
    return Distribution.btl(values if len(values) <= MAX_EXACT else values.astype(float), _mu(mu))


def from_matrix(
    path: str, mu: str | None, beats: str | None, sheet: str | None
) -> tuple[Distribution, tuple[str, ...] | None, bool]:
    """The distribution, the items' names if the file has them, and whether an entry was read as the row's win.

    Unless `beats` says otherwise, bare numbers are the paper's P, and with names the row wins, as in every command.
    """
    labels, values = read_matrix(path, sheet=sheet)
    check_size(n := len(values))
    names, own = labels or [f"item {k}" for k in range(n)], np.eye(n, dtype=bool)
    if (values > 1).any():
        raise InputError("--matrix takes probabilities, from 0 to 1; a labelled matrix of counts goes in as FILE")
    for k in np.flatnonzero((values.diagonal() != 0) & (2 * values.diagonal() != 1))[:1]:
        raise InputError(f"--matrix: {names[k]} against itself must be empty, 0 or 0.5, but is {float(values[k, k]):g}")
    excess = np.where(own, 0, values + values.T - 1)
    for i, j in np.argwhere(abs(excess) > SUM_TOLERANCE)[:1]:
        total = float(excess[i, j] + 1)
        raise InputError(f"--matrix: the two entries for {names[i]} and {names[j]} add up to {total:.10g}, not 1")
    row_wins = beats == "row" if beats else labels is not None
    P = np.where(own, 0 * values, values.T if row_wins else values)
    # Long decimals are floats written out, which are BTL only within rounding.
    exact = n <= MAX_EXACT and not excess.any() and all(value.denominator <= 10**12 for value in P.flat)
    return Distribution(P if exact else P.astype(float), _mu(mu)), labels, row_wins
