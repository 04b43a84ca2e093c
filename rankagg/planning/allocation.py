"""Which pairs to compare, so that the fewest comparisons bring a risk (see `bounds.risk`) down to δ."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import brentq, minimize

from rankagg.bounds.risk import Resistances, Risk
from rankagg.model.types import Floats

FLOOR = 1e-6
"""This share of the comparisons is spread evenly, so that no variance is infinite."""


def total_needed(log_risk: Callable[[Floats], float], mu: Floats, delta: float, guess: float = 1000) -> float:
    """The number of comparisons, shared out by `mu`, at which the risk falls to `delta`. It is at least 1."""

    @cache
    def excess(log_m: float) -> float:
        return log_risk(math.exp(log_m) * mu) - math.log(delta)

    low = high = math.log(guess)
    while excess(high) > 0:
        low = high
        high += 2
    while excess(low) <= 0:
        if low <= 0:
            return 1
        high = low
        low = max(low - 2, 0)
    return math.exp(brentq(excess, low, high, xtol=1e-4))


def best_shares(risk: Risk, m: float, mu: Floats, steps: int = 200) -> Floats:
    """The shares of m comparisons with least risk, from a start at `mu`. In √μ the problem is well scaled."""

    def shares(roots: Floats) -> Floats:
        return np.asarray((1 - FLOOR) * roots**2 / (roots @ roots) + FLOOR / len(roots))

    def cost(roots: Floats) -> tuple[float, Floats]:
        log_risk, gradient = risk(m * shares(roots))
        size = roots @ roots
        # The chain rule through `shares`: what one pair gains, all give up in proportion.
        return log_risk, 2 * m * (1 - FLOOR) * roots * (gradient - gradient @ roots**2 / size) / size

    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-8, "maxcor": 6}
    return shares(minimize(cost, np.sqrt(mu), jac=True, method="L-BFGS-B", options=options).x)


def best_design(risk: Risk, pairs: int, delta: float) -> tuple[Floats, float]:
    """The μ that brings the risk down to `delta` soonest, and the number of comparisons that it takes.

    The best μ depends on m, and m on μ, so each is worked out in turn.
    """
    mu = np.full(pairs, 1 / pairs)
    m = total_needed(lambda games: risk(games)[0], mu, delta)
    for steps in (5, 10, 20, 40, 60, 60, 60, 60):  # early rounds are short, since the m that they aim at is far off
        before = m
        mu = best_shares(risk, m, mu, steps)
        m = total_needed(lambda games: risk(games)[0], mu, delta, m)
        if steps >= 40 and m > 0.998 * before:
            break
    return mu, m


def reach_precisions(fit: Resistances, played: Floats, precisions: Floats) -> list[Floats]:
    """About the fewest games to add to those `played`, so that each of the `fit`'s gaps has its least precision.

    Each gap has a price for its variance, which rises while that is too large, and each pair's games grow while one
    more would save more than it costs: the multiplicative algorithm for optimal designs. What it gives may fall a
    little short, so a second answer has the rest made up head to head.
    """

    def head_to_head(lacking: Floats) -> Floats:
        table = np.zeros(fit.needed.shape)
        table[fit.needed] = lacking.clip(0)
        return np.asarray(table[fit.pairs] / fit.worth)

    least = played + 1e-9  # a pair at 0 could never grow
    games = least + head_to_head(precisions).clip(max=100 * precisions.max()) + precisions.mean() / 25
    prices = 4 * precisions**2  # right for an even pair by itself
    for _ in range(int(np.clip(8e10 / len(fit.needed) ** 3, 80, 300))):  # caps the work
        variances, in_games = fit.after(games)
        excess = variances * precisions
        prices = np.maximum(prices * np.sqrt(excess), 1e-6 * precisions**2)  # so that a price can come back soon
        before = games
        games = np.maximum(games * (-in_games(prices)).clip(0) ** 0.6, least)  # much over 1/2, it would oscillate
        if excess.max() < 1.001 and np.abs(games - before).sum() < 1e-4 * (games - played).sum():
            break
    return [games - played, games - played + head_to_head(precisions - 1 / fit.after(games)[0])]
