"""The BTL fit of dense matrices, made accurate across very wide gaps in θ.

Newton's method balances each item's surprising wins against its surprising losses. Between two groups that lie far
apart, those are lost in the rounding of the games within each group. But the games between the groups must balance too.
"""

import numpy as np

from rankagg.algorithms.newton import DenseLikelihood, maximise, win_probability
from rankagg.model.types import Floats

WIDE_GAP = 12
"""Across a narrower gap, Newton's method alone is within about 1e-7."""
SETTLED = 1e-11
MAX_SWEEPS = 20
LEAST_FLOAT = np.finfo(float).smallest_subnormal


def fit(wins: Floats) -> Floats:
    """The centred θ of greatest likelihood, for `wins` shaped `(trials, n, n)` whose graphs are strongly connected."""
    theta = maximise(DenseLikelihood(wins))
    if theta.size and theta.max() - theta.min() > WIDE_GAP:
        for _ in range(MAX_SWEEPS):
            if _balance_wide_gaps(wins, theta) <= SETTLED:
                break
    return theta


def _balance_wide_gaps(wins: Floats, theta: Floats) -> float:
    """Shift the items above each wide gap, in place, to balance their games with the rest. Gives the largest shift."""
    rising = np.sort(theta)
    place = theta.argsort().argsort()
    is_wide = np.diff(rising) > WIDE_GAP
    is_wide[:, [0, -1]] = False  # a group of one is balanced already
    largest = 0.0
    for gap in np.flatnonzero(is_wide.any(0)):
        trials = np.flatnonzero(is_wide[:, gap])
        upper = place[trials] > gap
        across = upper[:, :, None] & ~upper[:, None, :]
        surprise = wins[trials] * win_probability(theta[trials, None, :] - theta[trials, :, None])
        # A unit of shift divides the upper group's surprising wins by e, and leaves its losses as surprising as ever.
        gain = np.maximum((surprise * across).sum((1, 2)), LEAST_FLOAT)
        loss = np.maximum((surprise * across.mT).sum((1, 2)), LEAST_FLOAT)
        shift = np.log(gain) - np.log(loss)
        theta[trials] += shift[:, None] * (upper - upper.mean(1, keepdims=True))
        largest = max(largest, np.abs(shift).max())
    return largest
