"""Preference matrices of each class, and whole distributions.

A matrix is built inside its class, never filtered: only 0.05% of random matrices on seven items are LN. Every draw
is an integer of at most two digits, because Hypothesis mixes constants from local source files into larger ones, and
a seed would then give other cases in another checkout.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st

from rankagg.errors import InputError
from rankagg.model.conditions import is_btl
from rankagg.model.distribution import Distribution, btl_matrix
from rankagg.model.exact import fractions
from rankagg.model.types import Numbers
from rankagg.model.validation import check_count

MOST_ITEMS = 40


def _sizes(min_items: int, max_items: int | None, least: int) -> st.SearchStrategy[int]:
    low = max(least, check_count(min_items, "min_items", least=2))
    high = max(low, 6) if max_items is None else check_count(max_items, "max_items", least=low)
    if high > MOST_ITEMS:
        raise InputError(f"the strategies draw at most {MOST_ITEMS} items, but were asked for {high}")
    return st.integers(low, high)


def _amounts(draw: st.DrawFn, count: int, max_exponent: int, *, zero: bool = False) -> list[int]:
    """Two digits times a power of ten. About half of all cases leave the powers out, and so stay tame."""
    digits = st.integers(0, 2) | st.integers(0, 99) if zero else st.integers(1, 99)
    exponent = st.integers(0, max_exponent)
    wild = max_exponent > 0 and draw(st.booleans())
    return [draw(digits) * (10 ** draw(exponent) if wild else 1) for _ in range(count)]


def _shuffled(draw: st.DrawFn, P: Numbers) -> Numbers:
    labels = draw(st.permutations(range(len(P))))
    return P[np.ix_(labels, labels)]


def _btl(draw: st.DrawFn, n: int, ties: bool, max_exponent: int) -> Numbers:
    """Weights rise by random steps: a large step makes a large ratio, and a small one after it a near-tie."""
    steps = _amounts(draw, n, max_exponent, zero=ties)
    steps[0] = max(steps[0], 1)
    return btl_matrix(np.cumsum(np.array(steps, dtype=object))[::-1])


def _gaps(margins: Numbers) -> Numbers:
    """By how much each item's total margin exceeds the next item's."""
    return np.asarray(-np.diff(margins.sum(1) - margins.sum(0)))


def _make_low_noise(margins: Numbers) -> None:
    """Adding x to each pair across the cut after item k widens that gap by n x, and no other."""
    for k, gap in enumerate(_gaps(margins)):
        margins[: k + 1, k + 1 :] += max(0, -gap // len(margins) + 1)


def _break_low_noise(draw: st.DrawFn, margins: Numbers) -> None:
    """Change one result against a third item, so that item k's total is no greater than item k + 1's."""
    k = draw(st.integers(0, len(margins) - 2))
    other = draw(st.sampled_from([item for item in range(len(margins)) if item not in (k, k + 1)]))
    margins[k, k + 1] = max(margins[k, k + 1], 1)
    if (gap := _gaps(margins)[k]) > 0:
        margins[(other, k) if other < k else (k + 1, other)] += gap + draw(st.integers(0, 99))


def _from_margins(margins: Numbers, room: int) -> Numbers:
    """Item i beats a later item j with probability 1/2 + margins[i, j] / (2 × (the largest margin + room))."""
    scale = max(abs(margins).max() + room, 1)
    P = fractions(scale + margins.T - margins) / (2 * scale)
    np.fill_diagonal(P, Fraction(0))
    return P


@st.composite
def _matrices(
    draw: st.DrawFn,
    under: str,
    sizes: st.SearchStrategy[int],
    exclusive: bool,
    ties: bool,
    extremes: bool,
    max_exponent: int,
) -> Numbers:
    n = draw(sizes)
    if under in ("ln", "gln") and not exclusive and draw(st.integers(0, 5)) == 5:
        under = "btl" if under == "ln" else "ln"  # chance alone would never hit the narrower class
    if under == "btl":
        return _shuffled(draw, _btl(draw, n, ties, max_exponent))
    *amounts, room = _amounts(draw, n * (n - 1) // 2 + 1, max_exponent, zero=ties)
    room = 0 if extremes and draw(st.booleans()) else max(room, 1)
    margins = np.zeros((n, n), dtype=object)
    margins[np.triu_indices(n, 1)] = amounts
    if under == "ln":
        _make_low_noise(margins)
        while exclusive and is_btl(_from_margins(margins, room)):
            margins[0, -1] += 1
    elif under == "gln" and exclusive:
        _break_low_noise(draw, margins)
    elif under == "cyclic":
        margins[np.triu_indices(n, 1)] *= [-1 if draw(st.booleans()) else 1 for _ in amounts]
        for pair, sign in (((0, 1), 1), ((1, 2), 1), ((0, 2), -1)):
            margins[pair] = sign * max(abs(margins[pair]), 1)
    return _shuffled(draw, _from_margins(margins, room))


def matrices(
    under: str = "any",
    *,
    min_items: int = 2,
    max_items: int | None = None,
    exclusive: bool = False,
    ties: bool = False,
    extremes: bool = False,
    max_exponent: int = 6,
) -> st.SearchStrategy[Numbers]:
    """Matrices of `Fraction`s with shuffled labels, `under` "btl", "ln", "gln", "cyclic" or "any".

    - `max_items` is 6 by default, or `min_items` if that is more.
    - `exclusive` leaves out the narrower class, and so starts at 3 items.
    - `ties` allows entries of 1/2, and `extremes` entries of 0 and 1, which no BTL matrix has.
    - `max_exponent` sets how hard a case may be: ratios and near-ties reach about 100 × 10**max_exponent.
    """
    if under not in ("btl", "ln", "gln", "cyclic", "any"):
        raise InputError(f"unknown class {under!r}: choose from btl, ln, gln, cyclic, any")
    options = (exclusive, ties, extremes, check_count(max_exponent, "max_exponent"))
    if under == "any":
        classes = ["gln"] if max_items == 2 else ["gln", "cyclic"]
        return st.one_of(
            [
                _matrices(name, _sizes(min_items, max_items, 2 + k), False, *options[1:])
                for k, name in enumerate(classes)
            ]
        )
    least = 3 if under == "cyclic" or (exclusive and under != "btl") else 2
    return _matrices(under, _sizes(min_items, max_items, least), *options)


def btl_matrices(**options: Any) -> st.SearchStrategy[Numbers]:
    """Matrices that meet Definition 5. The options are those of `matrices`."""
    return matrices("btl", **options)


def ln_matrices(**options: Any) -> st.SearchStrategy[Numbers]:
    """Matrices that meet Definition 12; with `exclusive=True`, none is BTL. The options are those of `matrices`."""
    return matrices("ln", **options)


def gln_matrices(**options: Any) -> st.SearchStrategy[Numbers]:
    """Matrices that meet Definition 17; with `exclusive=True`, none is LN. The options are those of `matrices`."""
    return matrices("gln", **options)


def cyclic_matrices(**options: Any) -> st.SearchStrategy[Numbers]:
    """Matrices whose majorities have a cycle. The options are those of `matrices`."""
    return matrices("cyclic", **options)


@st.composite
def pair_weights(draw: st.DrawFn, n: int, *, skewed: bool | None = None, max_exponent: int = 3) -> Numbers:
    """A positive μ, one `Fraction` a pair: uniform, skewed up to 99 × 10**max_exponent to 1, or by default either."""
    count = n * (n - 1) // 2
    if skewed is None:
        skewed = draw(st.booleans())
    weights = _amounts(draw, count, max_exponent) if skewed else [1] * count
    if skewed and len(set(weights)) == 1:
        weights[0] *= 2
    return fractions(weights) / sum(weights)


@st.composite
def distributions(
    draw: st.DrawFn, /, under: st.SearchStrategy[Numbers] | str = "any", *, skewed: bool | None = None, **options: Any
) -> Distribution:
    """Distributions whose P comes from a strategy, or from `matrices(under, **options)`, and μ from `pair_weights`."""
    if options and not isinstance(under, str):
        raise InputError(f"pass {', '.join(options)} to the strategy for P, not to distributions")
    P = draw(matrices(under, **options) if isinstance(under, str) else under)
    return Distribution(
        P, draw(pair_weights(len(P), skewed=skewed, max_exponent=min(3, options.get("max_exponent", 3))))
    )
