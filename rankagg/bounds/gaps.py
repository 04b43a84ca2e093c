"""How the errors y = P̂ - P eat into score gaps: by a sum Σ c y, and a remainder that is small with high probability.

Each class takes the pairs (a, b) whose scores must stay in that order, and has one row of `c` for each.
"""

import numpy as np

from rankagg.bounds.tails import Quotas, best_tilt, box, ceiling, linear_tail, proxy, quotas
from rankagg.model.distribution import Distribution
from rankagg.model.graphs import strongly_connected
from rankagg.model.types import Floats, Ints

TILTS = (1.0, 0.7, 1.2, 0.3)
"""The multiples of `best_tilt` that are tried. Uneven counts favour less, and the bound's second factor more."""


class Gaps:
    """Borda's gaps, times n. They are linear in y."""

    def __init__(self, d: Distribution, scores: Floats, a: Ints, b: Ints) -> None:
        P, self.n = d.P_float, d.n
        self.row, self.column = np.nonzero((P < P.T) | np.triu(P == P.T, 1))
        self.p, self.mu = P[self.row, self.column], d.mu_float[self.row, self.column]
        self.gap, self.pairs, self.c = self.expand(P, scores, a, b)
        """Row g of `c` has a coefficient for each pair in row g of `pairs`."""
        self.tilt = best_tilt(self.c, self.gap, self.p[self.pairs], self.mu[self.pairs])
        urgency = ((self.tilt * self.gap).min() / (self.tilt * self.gap)) ** 3 + 1e-9
        self.shares = urgency / urgency.sum()
        """How the gaps share a risk. One that is wide for its noise can afford a generous remainder."""

    def square(self, values: np.ndarray) -> np.ndarray:
        """A value for each pair, as a symmetric matrix."""
        matrix = np.zeros((self.n, self.n), values.dtype)
        matrix[self.row, self.column] = matrix[self.column, self.row] = values
        return matrix

    def expand(self, P: Floats, scores: Floats, a: Ints, b: Ints) -> tuple[Floats, Ints, Floats]:
        index, items, a, b = self.square(np.arange(len(self.p))), np.arange(self.n), a[:, None], b[:, None]
        touching = np.hstack([items != a, (items != a) & (items != b)])
        pairs = np.hstack([index[a, items], index[b, items]])[touching].reshape(len(a), -1)
        row, column = self.row[pairs], self.column[pairs]
        return (
            self.n * (scores[a] - scores[b])[:, 0],
            pairs,
            1.0 * (column == b) - (row == b) - (column == a) + (row == a),
        )

    def remainder(self, q: Quotas, risk: float) -> tuple[Floats | float, float]:
        """What each remainder stays under, and the probability, at most `risk`, that one does not."""
        return 0, 0

    def failure(self, m: float, risk: float) -> float:
        """A bound on the probability that some gap closes, from m or more comparisons.

        Each of the two side conditions, the quotas and the remainders, may fail with probability `risk`.
        """
        if (q := quotas(m, self.mu, risk)) is None:
            return 1
        remainder, spent = self.remainder(q, risk)
        if not (self.gap > remainder).all():
            return 1
        gap, tails = self.gap - remainder, np.ones(len(self.gap))
        for factor in TILTS:
            g = np.flatnonzero(tails > 1e-4 * risk / len(gap))  # the others are not worth another try
            pairs, tilt = self.pairs[g if len(self.pairs) > 1 else [0]], factor * self.tilt * gap / self.gap
            if len(g):
                tails[g] = np.minimum(tails[g], linear_tail(self.c[g], gap[g], self.p[pairs], q[pairs], tilt[g]))
        return min(1, risk + spent + float(tails.sum()))


class LogOddsGaps(Gaps):
    """The gaps of least squares, times n: Borda's, with each P̂ replaced by its log odds."""

    def expand(self, P: Floats, scores: Floats, a: Ints, b: Ints) -> tuple[Floats, Ints, Floats]:
        gap, pairs, self.signs = super().expand(P, scores, a, b)
        return gap, pairs, self.signs / (self.p * (1 - self.p))[pairs]

    def remainder(self, q: Quotas, risk: float) -> tuple[Floats | float, float]:
        p = self.p
        low, high = box(q.m, self.mu, p, risk / 4)
        if not ((low > 0) & (high < 1)).all():
            return np.inf, risk
        y = np.array([low, high]) - p
        bend = (np.log1p(y / p) - np.log1p(-y / (1 - p)) - y / (p * (1 - p))) / y * (proxy(p, high) / y)
        weights = (self.signs * (bend / (q.m * q.low))[:, self.pairs]).max(0, initial=0)
        return ceiling(weights.sum(-1), (weights**2).sum(-1), weights.max(-1), 0.75 * risk * self.shares), risk


class StationaryGaps(Gaps):
    """The gaps of rank centrality. The remainder is at most the `drift` of π̂ times the length of the `pulls` on h."""

    def expand(self, P: Floats, scores: Floats, a: Ints, b: Ints) -> tuple[Floats, Ints, Floats]:
        pi = self.pi = scores
        Z = np.linalg.inv(pi - P + np.diag(P.sum(1)))
        self.h, self.X = (Z[:, a] - Z[:, b]).T, Z / np.sqrt(pi)
        self.distance = ((self.X[:, None] - self.X) ** 2).sum(-1)
        c = (pi[self.row] + pi[self.column]) * (self.h[:, self.row] - self.h[:, self.column])
        return pi[a] - pi[b], np.arange(len(self.p))[None], c

    def remainder(self, q: Quotas, risk: float) -> tuple[Floats | float, float]:
        pi, identity = self.pi, np.eye(self.n)
        low, high = box(q.m, self.mu, self.p, risk / 8)
        positive = np.zeros((self.n, self.n), bool)
        positive[self.row, self.column], positive[self.column, self.row] = low > 0, (high < 1) | (self.p == 0)
        variance = self.square(proxy(self.p, high) / (q.m * q.low))

        rows = pi * (variance * self.distance).sum(1)
        trace, largest = rows.sum(), np.sort(rows)[-2:].sum()
        feedback = np.sqrt(ceiling(trace, trace * largest, largest, risk / 8))
        if feedback >= 1 or not strongly_connected(positive):
            return np.inf, risk
        flows = variance * (pi[:, None] + pi) ** 2
        drift = _norm(self.X.T @ (np.diag(flows.sum(1)) - flows) @ self.X, risk / 4) / (1 - feedback)

        pulls = variance * (self.h[:, :, None] - self.h[:, None]) ** 2
        project = (identity - np.sqrt(np.outer(pi, pi))) * np.sqrt(pi)
        covariance = project @ (pulls + identity * pulls.sum(-1, keepdims=True)) @ project.T
        return drift * _norm(covariance, risk / 2 * self.shares), risk


def _norm(covariance: Floats, risk: Floats | float) -> Floats:
    """What the length of a linear image of y exceeds with probability at most `risk`."""
    values = np.abs(np.linalg.eigvalsh(covariance))
    return np.sqrt(ceiling(values.sum(-1), (values**2).sum(-1), values.max(-1), risk))
