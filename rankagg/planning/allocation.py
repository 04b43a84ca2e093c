"""Which pairs to compare, so that the fewest comparisons bring a risk (see `bounds.risk`) down to δ."""

import math

import numpy as np
from scipy.optimize import brentq, minimize

from rankagg.bounds.risk import Risk
from rankagg.model.types import Floats

FLOOR = 1e-6
"""This share of the comparisons is spread evenly, so that no variance is infinite."""
LOG_STEP = 2
"""The search for m first moves in steps of this size in ln m."""
ROUGH_ROUNDS = (5, 10, 20)
FINE_ROUNDS = (40, 60, 60, 60, 60)
"""The optimiser's steps in each round. Early rounds are short, because the m that they aim at is still far off."""
LEAST_GAIN = 0.002
"""A fine round that saves less than this share of m is the last."""


def total_needed(risk: Risk, mu: Floats, delta: float, guess: float = 1000) -> float:
    """The number of comparisons, shared out by `mu`, at which the risk falls to `delta`. It is at least 1."""

    def excess(log_m: float) -> float:
        log_risk, _ = risk(math.exp(log_m) * mu)
        return log_risk - math.log(delta)

    low = high = math.log(guess)
    while excess(high) > 0:
        low = high
        high += LOG_STEP
    while excess(low) <= 0:
        if low <= 0:
            return 1
        high = low
        low = max(low - LOG_STEP, 0)
    return math.exp(brentq(excess, low, high, xtol=1e-4))


def share_out(risk: Risk, m: float, mu: Floats, steps: int = 200) -> Floats:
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
    m = total_needed(risk, mu, delta)
    for steps in ROUGH_ROUNDS + FINE_ROUNDS:
        before = m
        mu = share_out(risk, m, mu, steps)
        m = total_needed(risk, mu, delta, m)
        if steps in FINE_ROUNDS and m > (1 - LEAST_GAIN) * before:
            break
    return mu, m
