"""A risk that keeps its meaning however often it is asked for.

A gap that is z standard errors wide after N games has the normal tail Φ(-z) only if nobody looked before. By Robbins's
(1970) normal mixture, √(1 + N/ρ) exp(-z² N / (2N + 2ρ)) is a p-value at every N at once. The risk is their sum.
"""

import math

import numpy as np

from rankagg.algorithms.newton import win_probability
from rankagg.algorithms.sparse_fit import Pairs
from rankagg.bounds.risk import LEAST_INFORMATION, Risk
from rankagg.model.types import Bools, Floats

TUNED_GAMES = 200
"""ρ. The bound is tightest at about ten times this many games of an even pair, which decide a win rate of 53%."""
_EVEN_VARIANCE = 4
"""That of a gap after one game of an even pair. So a gap with the variance v is worth N = 4 / v such games."""


def risk_at_any_look(theta: Floats, needed: Bools, played: Floats, margin: float) -> Risk:
    """As `bradley_terry_risk`, with each normal tail replaced by the p-value that allows for looking again."""
    n = len(theta)
    pairs = Pairs(n, *np.triu_indices(n, 1))
    gaps = Pairs(n, *np.nonzero(needed))
    squares = (gaps.gaps(theta) + margin) ** 2 / _EVEN_VARIANCE  # z² for each game
    worth = np.maximum(win_probability(pairs.gaps(theta)) * win_probability(-pairs.gaps(theta)), LEAST_INFORMATION)

    def across(covariance: Floats, ends: Pairs) -> Floats:
        own = covariance.diagonal()
        return np.asarray(own[ends.i] + own[ends.j] - 2 * covariance[ends.i, ends.j])

    def risk(games: Floats) -> tuple[float, Floats]:
        information = pairs.laplacian((games + played) * worth)
        ground = information.diagonal().argmax()
        information[ground, ground] *= 2  # fixes the level, which no gap depends on
        covariance = np.asarray(np.linalg.inv(information), float)
        size = _EVEN_VARIANCE / across(covariance, gaps)
        share = size / (size + TUNED_GAMES)
        logs = np.log1p(size / TUNED_GAMES) / 2 - squares * size * share / 2
        total = float(logs.max()) + math.log(np.exp(logs - logs.max()).sum())
        by_size = 1 / (2 * (size + TUNED_GAMES)) - squares * share * (2 - share) / 2
        slopes = -np.exp(logs - total) * by_size * size**2 / _EVEN_VARIANCE  # in each gap's variance
        return total, -worth * across(covariance @ gaps.laplacian(slopes) @ covariance, pairs)

    return risk
