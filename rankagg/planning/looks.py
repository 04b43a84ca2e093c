"""A risk that keeps its meaning however often it is asked for.

A gap that is z standard errors wide after N games has the normal tail Φ(-z) only if nobody looked before. By Robbins's
(1970) normal mixture, √(1 + N/ρ) exp(-z² N / (2N + 2ρ)) is a p-value at every N at once. The risk is their sum.
"""

import math

import numpy as np

from rankagg.bounds.risk import Resistances, Risk
from rankagg.model.types import Bools, Floats

TUNED_GAMES = 200
"""ρ. The bound is tightest at about ten times this many games of an even pair, which decide a win rate of 53%."""
_EVEN_VARIANCE = 4
"""That of a gap after one game of an even pair. So a gap with the variance v is worth N = 4 / v such games."""


def risk_at_any_look(theta: Floats, needed: Bools, played: Floats, margin: float) -> Risk:
    """As `bradley_terry_risk`, with each normal tail replaced by the p-value that allows for looking again."""
    fit = Resistances(theta, needed)
    squares = (fit.gap + margin) ** 2 / _EVEN_VARIANCE  # z² for each game

    def risk(games: Floats) -> tuple[float, Floats]:
        variances, in_games = fit.after(games + played)
        size = _EVEN_VARIANCE / variances
        share = size / (size + TUNED_GAMES)
        logs = np.log1p(size / TUNED_GAMES) / 2 - squares * size * share / 2
        total = float(logs.max()) + math.log(np.exp(logs - logs.max()).sum())
        by_size = 1 / (2 * (size + TUNED_GAMES)) - squares * share * (2 - share) / 2
        slopes = -np.exp(logs - total) * by_size * size**2 / _EVEN_VARIANCE  # in each gap's variance
        return total, in_games(slopes)

    return risk
