"""The exact law of one entry of P̂: a mixture of binomials, over the number of games that its pair gets."""

import math

import numpy as np

from rankagg.checking.evidence import at_least

DEVIATIONS = 10
SPARE_GAMES = 40
"""The sum covers this many standard deviations and games each side of the mean. By Bernstein's inequality, the game
counts that it leaves out have a probability under 1e-20 in all."""
ROUNDING = 1e-9
"""A count of wins that is exactly epsilon away must be in the tail, even if its threshold rounds past it."""


def entry_tail(m: int, mu: float, p: float, centre: float, epsilon: float) -> float:
    """Pr(|P̂_ij - centre| >= epsilon) after m comparisons, where the pair has weight `mu` and P_ij is `p`."""
    reach = DEVIATIONS * math.sqrt(m * mu * (1 - mu)) + SPARE_GAMES
    fewest = max(0, math.floor(m * mu - reach))
    most = min(m, math.ceil(m * mu + reach))
    games = np.arange(fewest, most + 1)
    weights = -np.diff(at_least(np.arange(fewest, most + 2), m, mu))  # the probability of each count of games

    high = np.ceil(games * (centre + epsilon) - ROUNDING)
    low = np.floor(games * (centre - epsilon) + ROUNDING)
    tails = at_least(high, games, p) + at_least(games - low, games, 1 - p)
    return float(weights @ np.where(games > 0, tails, centre >= epsilon))  # an unobserved pair has P̂_ij = 0
