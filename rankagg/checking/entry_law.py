"""The exact law of one entry of P̂: a mixture of binomials, over the number of games that its pair gets."""

import math

import numpy as np

from rankagg.checking.evidence import at_least


def entry_tail(m: int, mu: float, p: float, centre: float, epsilon: float) -> float:
    """Pr(|P̂_ij - centre| >= epsilon) after m comparisons, where the pair has weight `mu` and P_ij is `p`.

    The sum leaves out game counts that have, together, a probability under 1e-20.
    """
    reach = 10 * math.sqrt(m * mu * (1 - mu)) + 40
    games = np.arange(max(0, math.floor(m * mu - reach)), min(m, math.ceil(m * mu + reach)) + 2)
    weights, games = -np.diff(at_least(games, m, mu)), games[:-1]
    high = np.ceil(games * (centre + epsilon) - 1e-9)
    low = np.floor(games * (centre - epsilon) + 1e-9)
    tails = at_least(high, games, p) + at_least(games - low, games, 1 - p)
    return float(weights @ np.where(games > 0, tails, centre >= epsilon))  # an unobserved pair has P̂_ij = 0
