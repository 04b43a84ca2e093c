"""The distributions of section 7 of Rajkumar and Agarwal (2014), and uniform draws from each class."""

import numpy as np

from rankagg.model.distribution import Distribution, btl_matrix
from rankagg.model.exact import upper
from rankagg.model.types import Floats

LN_MATRIX = upper(0.8, 0.51, 0.51, 0.9, 0.7, 0.65)
"""Section 7.2: LN, but not BTL."""
GLN_MATRIX = upper(0.51, 0.46, 0.4, 0.4, 0.49, 0.4, 0.4, 0.4, 0.4, 0.4)
"""Section 7.3: GLN, but not LN."""
GLN_ALPHA = (-0.4530, -2.6021, 1.4660, 3.0796, 3.7197)
"""The certificate that section 7.3 prints for `GLN_MATRIX`."""
BORDA_GAP = 0.03
"""The r_min of Corollary 15 that `lopsided_btl` holds fixed."""
_DRAWS_AT_ONCE = 2000
"""How many matrices are drawn before those outside the class are rejected. Another number gives other draws."""


def random_weights(count: int, rng: np.random.Generator) -> Floats:
    """Uniform on (0, 1], as section 7.1 draws w and section 7.2 draws μ."""
    return 1 - rng.random(count)


def random_mu(n: int, rng: np.random.Generator) -> Floats:
    return random_weights(n * (n - 1) // 2, rng)


def lopsided_btl(ratio: float) -> Distribution:
    """Five items with π_max/π_min = `ratio`, at least 4, whose closest Borda scores are `BORDA_GAP` apart.

    Section 7.4 does not print its family. Ours is w = (1, x, 2, 3, ratio), with x solved for.
    """
    from scipy.optimize import brentq

    def excess(x: float) -> float:
        f = btl_matrix([1, x, 2, 3, ratio]).mean(0)
        return float(f[1] - f[0] - BORDA_GAP)

    return Distribution.btl([1, brentq(excess, 1.0, 2.0, xtol=1e-15), 2, 3, ratio])


def draw_from_class(condition: str, n: int, count: int, rng: np.random.Generator) -> Floats:
    """`count` matrices whose best order is n-1, ..., 0: uniform over GLN or LN, or BTL with uniform weights.

    Both classes are n! relabelled copies of their part with that order, so fixing it loses nothing.
    """
    if condition == "btl":
        return np.array([btl_matrix(np.sort(random_weights(n, rng))) for _ in range(count)])
    i, j = np.triu_indices(n, 1)
    signs = np.eye(n)[j] - np.eye(n)[i]  # a pair's margin counts for j and against i
    margins = np.empty((0, len(i)))  # P[i, j] - 1/2
    while len(margins) < count:
        drawn = rng.random((_DRAWS_AT_ONCE, len(i))) / 2
        if condition == "ln":
            totals = drawn @ signs
            drawn = drawn[(np.diff(totals) > 0).all(-1)]
        margins = np.concatenate([margins, drawn])
    P = np.zeros((count, n, n))
    P[:, i, j] = 0.5 + margins[:count]
    P[:, j, i] = 0.5 - margins[:count]
    return P
