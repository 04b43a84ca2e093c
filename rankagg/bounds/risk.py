"""The risk of missing a target, in the normal approximation, as a function of each pair's games.

A score gap closes with probability Φ(-gap / σ), and σ² is convex in the games of each pair. The sum of these tails is
the risk. It is convex wherever every tail is under Φ(-√3) = 0.042.

Every command imports this file, so SciPy, which is slow to load, is imported where it is used.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rankagg.model.types import Bools, Floats, Ints

Risk: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""From the games of each pair i < j, in row order, to the logarithm of the risk and its gradient."""

LEAST_RELATIVE_VARIANCE = 1e-12
"""A gap with no noise at all is given this much of its own square, which keeps its z-score finite."""
NEGLIGIBLE_Z_SQUARED = 60
"""A gap whose z² is this far above the least adds under 1e-13 of the risk, and is left out."""
LEAST_INFORMATION = 1e-12
"""What a game between very unequal items is taken to tell, so that the information matrix stays invertible."""


def _tails(gap: Floats, variance: Floats, others: Floats) -> tuple[float, Floats]:
    """ln(Σ Φ(-gap / σ) + Σ exp(others)), and its derivative in each variance."""
    from scipy.special import log_ndtr

    variance = np.maximum(variance, LEAST_RELATIVE_VARIANCE * gap**2)
    z = gap / np.sqrt(variance)
    near = z**2 < z.min() ** 2 + NEGLIGIBLE_Z_SQUARED
    z = z[near]
    logs = np.append(log_ndtr(-z), others)
    total = logs.max() + math.log(np.exp(logs - logs.max()).sum())
    slopes = np.zeros(len(gap))
    slopes[near] = np.exp(-(z**2) / 2 - total) * z / (math.sqrt(8 * math.pi) * variance[near])
    return total, slopes


def linear_risk(gap: Floats, pairs: Ints, c: Floats, p: Floats, usable: Floats) -> Risk:
    """The risk for gaps that move by Σ c y, where y is the error in a pair's win rate, and `p` is the true rate.

    Row g of `c` has a coefficient for each pair in row g of `pairs`. The normal law misses the chance that a pair is
    of no use at all, as when it goes unobserved. That is taken to be exp(-`usable` × its games).
    """
    from scipy.sparse import csr_array

    row_starts = np.arange(len(gap) + 1) * pairs.shape[1]
    one_game = c**2 * (p * (1 - p))[pairs]
    noise = csr_array((one_game.ravel(), pairs.ravel(), row_starts), (len(gap), len(p)))
    used = np.unique(pairs)

    def risk(games: Floats) -> tuple[float, Floats]:
        spoiled = -usable[used] * games[used]
        total, slopes = _tails(gap, noise @ (1 / games), spoiled)
        gradient = -(slopes @ noise) / games**2
        gradient[used] -= usable[used] * np.exp(spoiled - total)
        return total, gradient

    return risk


def _laplacian(n: int, first: Ints, second: Ints, weights: Floats) -> Floats:
    matrix = np.zeros((n, n))
    matrix[first, second] = -weights
    matrix += matrix.T
    np.fill_diagonal(matrix, -matrix.sum(1))
    return matrix


def _across(covariance: Floats, first: Ints, second: Ints) -> Floats:
    """The variance of each difference."""
    own = covariance.diagonal()
    return np.asarray(own[first] + own[second] - 2 * covariance[first, second])


class Resistances:
    """The variances of the fitted gaps that are `needed`. Each is a resistance, where a game conducts p(1 - p)."""

    def __init__(self, theta: Floats, needed: Bools) -> None:
        from scipy.special import expit

        self.n = len(theta)
        self.i, self.j = np.triu_indices(self.n, 1)
        self.a, self.b = np.nonzero(needed)
        self.gap = theta[self.a] - theta[self.b]
        self.i_wins = expit(theta[self.i] - theta[self.j])
        self.j_wins = expit(theta[self.j] - theta[self.i])
        self.worth = np.maximum(self.i_wins * self.j_wins, LEAST_INFORMATION)

    def after(self, games: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The variances after these `games`, and the function from slopes in them to a gradient in the games."""
        information = _laplacian(self.n, self.i, self.j, games * self.worth)
        ground = information.diagonal().argmax()
        information[ground, ground] *= 2  # fixes the level, which no gap depends on
        covariance = np.asarray(np.linalg.inv(information), float)

        def in_games(slopes: Floats) -> Floats:
            moved = covariance @ _laplacian(self.n, self.a, self.b, slopes) @ covariance
            return np.asarray(-self.worth * _across(moved, self.i, self.j))

        return _across(covariance, self.a, self.b), in_games


def bradley_terry_risk(theta: Floats, needed: Bools, played: Floats | None = None, margin: float = 0) -> Risk:
    """The risk that the count-weighted fit puts b over `margin` above a, for some (a, b) that is `needed`.

    Games that are already `played` count too. Without any, the risk includes an item that stays unbeaten or winless,
    and so has no fit.
    """
    fit = Resistances(theta, needed)
    i, j, n = fit.i, fit.j, fit.n
    # For a first win, and for a first loss: the chance that a game of the pair brings it to i, and to j.
    firsts = [(fit.i_wins, fit.j_wins), (fit.j_wins, fit.i_wins)] if played is None else []

    def risk(games: Floats) -> tuple[float, Floats]:
        variances, in_games = fit.after(games if played is None else games + played)
        log_nevers = [-np.bincount(i, games * to_i, n) - np.bincount(j, games * to_j, n) for to_i, to_j in firsts]
        total, slopes = _tails(fit.gap + margin, variances, np.ravel(log_nevers))
        gradient = in_games(slopes)
        for (to_i, to_j), log_never in zip(firsts, log_nevers):
            share = np.exp(log_never - total)
            gradient -= to_i * share[i] + to_j * share[j]
        return total, gradient

    return risk
