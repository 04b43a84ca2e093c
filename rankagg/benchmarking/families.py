"""The named families of preference matrices. Each gives one P for a size and a seed, with its best item first.

Random gaps are kept away from 0, or the closest pair's luck would decide every need.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from rankagg.consensus.mallows.model import Mallows
from rankagg.model.conditions import is_ln
from rankagg.model.distribution import btl_matrix
from rankagg.model.types import Floats

GEOMETRIC_RANGE = 30
MALLOWS_THETA = 0.5
SORTING_MARGIN = 0.2
LEAST_MARGIN = 0.05
MOST_MARGIN = 0.45
"""A margin is how far the better item's win probability lies above 1/2."""


class Family(NamedTuple):
    summary: str
    matrix: Callable[[int, np.random.Generator], Floats]


def _from_margins(margins: Floats) -> Floats:
    """Item i beats a later item j with probability 1/2 + `margins[i, j]`."""
    above = np.triu(margins, 1)
    return np.asarray(0.5 + above.T - above - np.eye(len(margins)) / 2)


def _quantiles(n: int, rng: np.random.Generator) -> Floats:
    """One from the middle half of each of n equal parts of (0, 1), rising."""
    return np.asarray((np.arange(n) + rng.uniform(0.25, 0.75, n)) / n, float)


def _thurstone(n: int, rng: np.random.Generator) -> Floats:
    quality = -ndtri(_quantiles(n, rng))
    return _from_margins(ndtr(np.subtract.outer(quality, quality) / np.sqrt(2)) - 0.5)


def _sst(n: int, rng: np.random.Generator) -> Floats:
    """Each margin exceeds both of those that lie one place within it."""
    margins = np.zeros((n, n))
    for distance in range(1, n):
        i = np.arange(n - distance)
        j = i + distance
        margins[i, j] = np.maximum(margins[i + 1, j], margins[i, j - 1]) + rng.uniform(0.5, 1.5, len(i)) ** 2
    return _from_margins(MOST_MARGIN * margins / margins.max())


def _unrelated(n: int, rng: np.random.Generator) -> Floats:
    return _from_margins(rng.uniform(LEAST_MARGIN, MOST_MARGIN, (n, n)))


def _ln(n: int, rng: np.random.Generator) -> Floats:
    """Move from margins that grow with distance towards unrelated ones, until some Borda gap is down to a third."""
    i, j = np.indices((n, n))
    regular = _from_margins(MOST_MARGIN * (j - i) / (n - 1))
    step = _unrelated(n, rng) - regular
    lost_share = (np.diff(step.sum(0)) / -np.diff(regular.sum(0))).max()  # of the gap that a whole step cuts most
    allowed = 2 / 3
    return np.asarray(regular + step * allowed / max(lost_share, allowed))


def _gln(n: int, rng: np.random.Generator) -> Floats:
    P = _unrelated(n, rng)
    while is_ln(P):
        P = _unrelated(n, rng)
    return P


FAMILIES = {
    "btl-even": Family("BTL with weights 1 to n", lambda n, rng: btl_matrix(np.arange(n, 0.0, -1))),
    "btl-geometric": Family(
        f"BTL with weights from 1 to {GEOMETRIC_RANGE}, in equal ratios",
        lambda n, rng: btl_matrix(np.geomspace(GEOMETRIC_RANGE, 1, n)),
    ),
    "btl-heavy": Family(
        "BTL with heavy-tailed weights: Pareto, of index 1", lambda n, rng: btl_matrix(1 / _quantiles(n, rng))
    ),
    "thurstone": Family("Normal qualities, each seen through normal noise of the same spread", _thurstone),
    "sst": Family("Strong stochastic transitivity, with random steps between margins", _sst),
    "ln": Family("Low noise: irregular margins whose totals still give the order", _ln),
    "gln": Family("Generalized low noise: unrelated margins, whose totals do not give the order", _gln),
    "mallows": Family(
        f"The pairs of a Mallows model with θ = {MALLOWS_THETA}",
        lambda n, rng: Mallows(range(n), MALLOWS_THETA).distribution().P_float,
    ),
    "noisy-sorting": Family(
        f"The better item wins with probability {0.5 + SORTING_MARGIN}",
        lambda n, rng: _from_margins(np.full((n, n), SORTING_MARGIN)),
    ),
}
