"""The scores' posterior, under a normal prior whose spread is estimated with them.

Swiss rounds and adaptive judging pair items by their earlier results, which spreads the fitted scores far wider than
their errors admit. A posterior does not depend on how the pairs were chosen.
"""

import math
from dataclasses import replace

import numpy as np

from rankagg.bounds.risk import inverse
from rankagg.leaderboard.fit import Group
from rankagg.leaderboard.uncertainty import Uncertainty, variance_table
from rankagg.model.types import Floats


class Posterior:
    """That of the group of `everyone`, whose scores are near `start`. `fit` is its mode at the likeliest `spread`.

    The spread is the standard deviation of the true scores. Its own prior is half-Cauchy, of scale 2.
    """

    def __init__(self, everyone: Group, start: Floats) -> None:
        n = everyone.n
        self.spread = max(float(start.std()), 0.3)
        self.dispersion = 1.0
        """The variance of the wins over their information. It is below 1 with ties."""
        step = previous = 0.0
        for _ in range(30):
            fit = self.fit = replace(everyone, start=start, ridge=self.dispersion / self.spread**2)
            start, square = fit.theta, self.spread**2
            self.dispersion = float(fit.variances.sum() / fit.weights.sum())
            self.precision = fit.ridge / self.dispersion
            self.information = fit.pairs.totals(fit.weights, fit.weights) * n / (n - 1) / self.dispersion
            # At the likeliest spread, the scores' squares are as large as the data's share in them explains (MacKay,
            # 1992). The 1 and the last term are the prior's. The secant method finds it, in the logarithm.
            determined = (n - 1) * np.mean(self.information / (self.information + self.precision))
            excess = math.log((start @ start * self.precision + 1) / (determined + 2 * square / (4 + square))) / 2
            slope = np.clip((previous - excess) / step, 0.03, 2) if step else 0.5
            step, previous = float(np.clip(excess / slope, -1, 1)), excess
            if abs(step) < 0.03 and abs(math.log(self.precision * square)) < 0.03:
                break
            self.spread *= math.exp(step)

    def _log_evidence(self, fit: Group) -> float:
        """That of the spread of this `fit`, by Laplace's method with its next term, which matters on few games."""
        precision, weights = fit.ridge / self.dispersion, fit.weights / self.dispersion
        diagonal = fit.pairs.totals(weights, weights) + precision
        own, other = diagonal[fit.pairs.i], diagonal[fit.pairs.j]
        # The determinant is taken pair by pair, which is exact where the pairs form no loop.
        log_determinant = (
            np.log(diagonal / precision).sum() + np.log((1 - (weights / own) * (weights / other)).clip(1e-16)).sum()
        )
        variances = (1 / own + 1 / other).clip(max=2)  # past that, the series no longer holds
        next_term = weights * (6 * fit.fitted * (1 - fit.fitted) - 1) @ variances**2 / 8
        log_density = fit.log_likelihood(fit.theta) / self.dispersion - precision * fit.theta @ fit.theta / 2
        return float(log_density - log_determinant / 2 + next_term)

    def scan(self) -> tuple[float, list[Group]]:
        """The spread's posterior mean, and the fits at that, at the least plausible spread and at the greatest.

        Swiss rounds say so little of the spread that the likeliest one is too rough to rest the scores on.
        """
        logs: dict[float, float] = {}
        for factor in (1.1, 1 / 1.1):
            fit, spread = self.fit, self.spread
            while 1e-3 < spread < 1e5:
                fit = replace(fit, start=fit.theta, ridge=self.dispersion / spread**2)
                logs[spread] = self._log_evidence(fit) + math.log(spread / (4 + spread**2))
                if logs[spread] < max(logs.values()) - 4:
                    break
                spread *= factor
        spreads, values = np.array(sorted(logs.items()) or [(self.spread, 0)]).T
        chances = np.exp(values - values.max()) / np.exp(values - values.max()).sum()
        chosen = [float(chances @ spreads), *spreads[np.searchsorted(chances.cumsum(), [0.05, 0.95])]]
        return chosen[0], [replace(self.fit, ridge=self.dispersion / spread**2) for spread in chosen]

    def within(self, group: Group) -> Uncertainty:
        """The scores of this `group`, centred among themselves."""
        mode = group.centred(self.fit.theta[group.members])
        if group.is_large:  # only the diagonal is within reach
            return Uncertainty(mode, 1 / (self.information[None, group.members] + self.precision))
        weights = self.fit.weights[np.searchsorted(self.fit.edges, group.edges)]
        laplacian = group.pairs.laplacian(weights / self.dispersion)
        if group.n > 500:  # so many items leave little doubt of the spread, and an inverse is quicker than what follows
            laplacian[np.diag_indices(group.n)] += self.precision
            return Uncertainty(mode, variance_table(inverse(laplacian)))

        # Along the Laplacian's eigenvectors the scores are independent, whatever the spread. The level is put first.
        information, directions = np.linalg.eigh(laplacian - laplacian.trace() / group.n**2)
        information, directions = information[1:].clip(0), directions[:, 1:]
        scores = mode @ directions
        spreads = np.geomspace(1e-3, 1e5, 270)[:, None]
        ratios = information * spreads**2
        # By Laplace's method, with the exponent less its value at the mode, which leaves no large terms to cancel.
        exponent = scores**2 * (self.precision * spreads**2 - 1) * (information + self.precision) / (1 + ratios)
        prior = spreads / (4 + spreads**2)  # a step of the grid is as wide as its spread
        logs = (exponent - np.log1p(ratios)).sum(1) / 2 + np.log(prior[:, 0])
        chances = np.exp(logs - logs.max())
        chances /= chances.sum()
        variances = spreads**2 / (1 + ratios)
        means = scores * (information + self.precision) * variances
        mean = chances @ means
        covariance = np.diag(chances @ variances) + ((means - mean).T * chances) @ (means - mean)
        return Uncertainty(directions @ mean, variance_table(directions @ covariance @ directions.T))
