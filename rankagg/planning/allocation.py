"""Which pairs to compare, so that the fewest comparisons will do.

In the normal approximation a score gap closes with probability Φ(-gap / σ), and σ² is convex in the games of each pair.
The sum of these tails is the risk. It is convex wherever every tail is under Φ(-√3) = 0.042.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import log_ndtr

from rankagg.algorithms.newton import win_probability
from rankagg.bounds.sharp import GAPS, limit, score_gaps
from rankagg.errors import InputError
from rankagg.model.conditions import is_btl
from rankagg.model.distribution import Distribution
from rankagg.model.graphs import then
from rankagg.model.types import Bools, Floats

Risk: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""From the games of each pair i < j, in row order, to the logarithm of the risk and its gradient."""

FLOOR = 1e-6
"""This share of the comparisons is spread evenly, so that no variance is infinite."""


def _tails(gap: Floats, variance: Floats, others: Floats) -> tuple[float, Floats]:
    """ln(Σ Φ(-gap / σ) + Σ exp(others)), and its derivative in each variance."""
    variance = np.maximum(variance, 1e-12 * gap**2)
    z = gap / np.sqrt(variance)
    slopes, near = np.zeros(len(z)), z**2 < z.min() ** 2 + 60  # the rest add under 1e-13 each
    z = z[near]
    logs = np.append(log_ndtr(-z), others)
    total = logs.max() + math.log(np.exp(logs - logs.max()).sum())
    slopes[near] = np.exp(-(z**2) / 2 - total) * z / (math.sqrt(8 * math.pi) * variance[near])
    return total, slopes


def bradley_terry_risk(theta: Floats, needed: Bools, played: Floats | None = None, margin: float = 0) -> Risk:
    """The risk that the count-weighted fit puts b over `margin` above a, for some (a, b) that is `needed`.

    A gap's variance is the resistance between its items, where each game conducts p(1 - p). Games that are already
    `played` count too. Without any, the risk includes an item that stays unbeaten or winless, and so has no fit.
    """
    n, (i, j), (a, b) = len(theta), np.triu_indices(len(theta), 1), np.nonzero(needed)
    odds, gap = np.exp(-np.abs(theta[i] - theta[j])), theta[a] - theta[b] + margin
    worth = np.maximum(odds / (1 + odds) ** 2, 1e-12)
    first_wins, second_wins = win_probability(theta[i] - theta[j]), win_probability(theta[j] - theta[i])
    sides = [(first_wins, second_wins), (second_wins, first_wins)] if played is None else []

    def laplacian(first: np.ndarray, second: np.ndarray, weights: Floats) -> Floats:
        matrix = np.zeros((n, n))
        matrix[first, second] = -weights
        matrix += matrix.T
        np.fill_diagonal(matrix, -matrix.sum(1))
        return matrix

    def across(matrix: Floats, first: np.ndarray, second: np.ndarray) -> Floats:
        own = matrix.diagonal()
        return np.asarray(own[first] + own[second] - 2 * matrix[first, second])

    def risk(games: Floats) -> tuple[float, Floats]:
        information = laplacian(i, j, (games if played is None else games + played) * worth)
        ground = information.diagonal().argmax()
        information[ground, ground] *= 2  # fixes the level, which no gap depends on
        covariance = np.asarray(np.linalg.inv(information), float)
        blanks = [-np.bincount(i, games * x, n) - np.bincount(j, games * y, n) for x, y in sides]
        total, slopes = _tails(gap, across(covariance, a, b), np.ravel(blanks))
        gradient = -worth * across(covariance @ laplacian(a, b, slopes) @ covariance, i, j)
        for (x, y), blank in zip(sides, blanks):
            chance = np.exp(blank - total)
            gradient -= x * chance[i] + y * chance[j]
        return total, gradient

    return risk


def algorithm_risk(name: str, d: Distribution, top: int | None) -> Risk:
    """The risk of one of our algorithms on `d.P`."""
    from scipy.sparse import csr_array

    if name == "bradley-terry" and not is_btl(d.P):
        raise InputError("P is not BTL, so the order that bradley-terry converges to depends on mu")
    scores, needed = limit("least-squares" if name == "bradley-terry" else name, d, top)
    if not needed.any():
        raise InputError("every order is optimal, so no comparison is needed")
    if name == "bradley-terry":
        return bradley_terry_risk(scores, needed & ~then(needed, needed))

    i, j = np.triu_indices(d.n, 1)
    p, index = np.minimum(d.P_float[i, j], d.P_float[j, i]), np.zeros((d.n, d.n), np.int64)
    index[i, j] = index[j, i] = np.arange(len(i))
    if name in GAPS:
        gaps = score_gaps(name, d, scores, needed)
        gap, (pairs, c) = gaps.gap, np.broadcast_arrays(index[gaps.row, gaps.column][gaps.pairs], gaps.c)
    else:
        pairs = index[needed][:, None]
        gap, c = 0.5 - p[pairs[:, 0]], np.ones(pairs.shape)
    starts = np.arange(len(gap) + 1) * pairs.shape[1]
    noise = csr_array(((c**2 * (p * (1 - p))[pairs]).ravel(), pairs.ravel(), starts), (len(gap), len(p)))
    # The normal law misses a pair that goes unobserved, or for least squares has a perfect record. Each gets its tail.
    used = np.unique(pairs)
    rate = p[used] if name == "least-squares" else np.ones(len(used))

    def risk(games: Floats) -> tuple[float, Floats]:
        blanks = -rate * games[used]
        total, slopes = _tails(gap, noise @ (1 / games), blanks)
        gradient = -(slopes @ noise) / games**2
        gradient[used] -= rate * np.exp(blanks - total)
        return total, gradient

    return risk


def total_needed(risk: Risk, mu: Floats, delta: float, guess: float = 1000) -> float:
    """The number of comparisons, shared out by `mu`, at which the risk falls to `delta`. It is at least 1."""

    def excess(log_m: float) -> float:
        return risk(math.exp(log_m) * mu)[0] - math.log(delta)

    low = high = math.log(guess)
    if excess(low) > 0:
        while excess(high := high + 2) > 0:
            low = high
    else:
        while excess(low := max(low - 2, 0)) <= 0:
            if low == 0:
                return 1
            high = low
    return math.exp(brentq(excess, low, high, xtol=1e-4))


def share_out(risk: Risk, m: float, mu: Floats, steps: int = 200) -> Floats:
    """The shares of m comparisons with least risk, from a start at `mu`. In √μ the problem is well scaled."""

    def shares(roots: Floats) -> Floats:
        return np.asarray((1 - FLOOR) * roots**2 / (roots @ roots) + FLOOR / len(roots))

    def cost(roots: Floats) -> tuple[float, Floats]:
        total, gradient = risk(m * shares(roots))
        size = roots @ roots
        return total, 2 * m * (1 - FLOOR) * roots * (gradient - gradient @ roots**2 / size) / size

    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-8, "maxcor": 6}
    return shares(minimize(cost, np.sqrt(mu), jac=True, method="L-BFGS-B", options=options).x)


def best_design(risk: Risk, pairs: int, delta: float) -> tuple[Floats, float]:
    """The μ that brings the risk down to `delta` soonest, and the number of comparisons that it takes."""
    mu = np.full(pairs, 1 / pairs)
    m = total_needed(risk, mu, delta)
    for steps in (5, 10, 20, 40, 60, 60, 60, 60):
        before, mu = m, share_out(risk, m, mu, steps)
        m = total_needed(risk, mu, delta, m)
        if steps > 20 and m > 0.998 * before:
            break
    return mu, m
