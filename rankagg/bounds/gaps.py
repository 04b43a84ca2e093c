"""How the errors y = P̂ - P eat into score gaps: by a sum Σ c y, and a remainder that is small with high probability.

Each class takes the pairs (a, b) whose scores must stay in that order, and has one row of `c` for each.
docs/bounds.md derives each, from "From gaps to an order" on. Any split of a risk, and any tilt, gives a true bound.
Each class can also tell, with no expansion, whether a whole box of win rates keeps its gaps open.
"""

import math

import numpy as np

from rankagg.bounds.boxes import Boxes, flows_favour, most_lost, safely_irreducible
from rankagg.bounds.requirements import CLEARANCE, as_sampled, require_clear
from rankagg.bounds.tails import Quotas, best_tilt, box, ceiling, linear_tail, proxy, quotas
from rankagg.model.distribution import Distribution
from rankagg.model.graphs import strongly_connected
from rankagg.model.types import Bools, Floats, Ints


class Gaps:
    """Borda's gaps less their clearance, times n. They are linear in y."""

    def __init__(self, d: Distribution, scores: Floats, a: Ints, b: Ints) -> None:
        P = as_sampled(d)
        self.n = d.n
        self.row, self.column = np.nonzero((P < P.T) | np.triu(P == P.T, 1))  # each pair once, with p at most 1/2
        self.p = P[self.row, self.column]
        self.mu = d.mu_float[self.row, self.column]
        self.gap, self.pairs, self.c = self.expand(P, scores, a, b)
        require_clear(self.gap, a, b)
        self.tilt = best_tilt(self.c, self.gap, self.p[self.pairs], self.mu[self.pairs])
        exponent = self.tilt * self.gap
        urgency = (exponent.min() / exponent) ** 3 + 1e-9  # the floor keeps every share positive
        self.shares = urgency / urgency.sum()
        """How the gaps share a risk. One that is wide for its noise can afford a generous remainder."""

    def square(self, values: np.ndarray) -> np.ndarray:
        """A value for each pair, as a symmetric matrix."""
        matrix = np.zeros((self.n, self.n), values.dtype)
        matrix[self.row, self.column] = matrix[self.column, self.row] = values
        return matrix

    def clearance(self, log_odds: float) -> float:
        """The gap in scores that floats are sure to keep, if no finite log odds in the sample exceed `log_odds`.

        BTL-ML shares it. Its tolerance grows with its largest θ, and its gaps are at least 4 times Borda's.
        """
        largest_theta = (self.n - 1) * (log_odds + math.log(self.n**2 / 4))
        return CLEARANCE * (1 + largest_theta / 4)

    def expand(self, P: Floats, scores: Floats, a: Ints, b: Ints) -> tuple[Floats, Ints, Floats]:
        """The gaps, `pairs` and `c`. Row g of `c` has a coefficient for each pair in row g of `pairs`.

        Where all gaps depend on the same pairs, `pairs` has one row.
        """
        log_odds = -math.log(1e-4 * P[P > 0].min())  # a positive P̂ is under P / 10⁴ with probability exp(-1250)
        gap = self.n * (scores[a] - scores[b] - self.clearance(log_odds))
        a = a[:, None]
        b = b[:, None]

        # The 2n - 3 pairs that hold a or b: a with every other item, and b with every item but those two.
        number = self.square(np.arange(len(self.p)))
        items = np.arange(self.n)
        candidates = np.hstack([number[a, items], number[b, items]])
        wanted = np.hstack([items != a, (items != a) & (items != b)])
        pairs = candidates[wanted].reshape(len(a), -1)

        # A pair's error adds to the score of its column, and takes from that of its row. The gap loses Σ c y.
        row = self.row[pairs]
        column = self.column[pairs]
        to_a = (column == a).astype(float) - (row == a)
        to_b = (column == b).astype(float) - (row == b)
        return gap, pairs, to_b - to_a

    def kept_in(self, boxes: Boxes) -> Bools:
        """For each box, whether every P̂ in it keeps all the gaps open."""
        p = self.p[:, None]
        lost = most_lost(self.c, self.pairs, boxes.least - p, boxes.high - p)
        return np.asarray((lost < self.gap[:, None]).all(0))

    def remainder(self, q: Quotas, risk: float) -> tuple[Floats | float, float]:
        """What each remainder stays under, and the probability, at most `risk`, that one does not."""
        return 0, 0

    def failure(self, m: float, risk: float) -> float:
        """A bound on the probability that some gap closes, from m or more comparisons.

        Each of the two side conditions, the quotas and the remainders, may fail with probability `risk`.
        """
        q = quotas(m, self.mu, risk)
        if q is None:
            return 1
        remainder, spent = self.remainder(q, risk)
        if not (self.gap > remainder).all():
            return 1
        gap = self.gap - remainder
        tails = np.ones(len(gap))
        for factor in (1.0, 0.7, 1.2, 0.3):  # uneven counts favour less tilt, and the bound's second factor more
            wide = np.flatnonzero(tails > 1e-4 * risk / len(gap))  # a smaller tail is not worth another tilt
            tilt = factor * self.tilt * gap / self.gap  # the best tilt is about proportional to the gap
            step = max(1, 2**14 // self.c.shape[1])  # so many gaps at a time stay in the cache
            for start in range(0, len(wide), step):
                g = wide[start : start + step]
                pairs = self.pairs[g] if len(self.pairs) > 1 else self.pairs
                tails[g] = np.minimum(tails[g], linear_tail(self.c[g], gap[g], self.p[pairs], q[pairs], tilt[g]))
        return min(1, risk + spent + float(tails.sum()))


class LogOddsGaps(Gaps):
    """The gaps of least squares, times n: Borda's, with each P̂ replaced by its log odds."""

    def clearance(self, log_odds: float) -> float:
        return CLEARANCE * log_odds  # no score is larger than they are

    def expand(self, P: Floats, scores: Floats, a: Ints, b: Ints) -> tuple[Floats, Ints, Floats]:
        gap, pairs, self.signs = super().expand(P, scores, a, b)
        return gap, pairs, self.signs / (self.p * (1 - self.p))[pairs]

    def kept_in(self, boxes: Boxes) -> Bools:
        limit = _log_odds(self.p[:, None])
        lowest = _log_odds(boxes.low)  # never above 0 where the box allows 0
        highest = _log_odds(boxes.high)
        highest = np.where(boxes.or_zero, np.maximum(highest, 0), highest)
        lost = most_lost(self.signs, self.pairs, lowest - limit, highest - limit)
        return np.asarray((lost < self.gap[:, None]).all(0))

    def remainder(self, q: Quotas, risk: float) -> tuple[Floats | float, float]:
        """A quarter of the risk goes to the box, and the gaps share the rest."""
        p = self.p
        low, high = box(q.m, self.mu, p, risk / 4)
        if not ((low > 0) & (high < 1)).all():  # a perfect record has infinite log odds
            return np.inf, risk

        # logit(p + y) = logit p + y / pq + κ y², and κ is at its extremes at the two ends of the box.
        y = np.array([low, high]) - p
        past_linear = np.log1p(y / p) - np.log1p(-y / (1 - p)) - y / (p * (1 - p))
        bend = past_linear / y * (proxy(p, high) / y)  # κ times the proxy; a tiny y² would underflow
        by_end = self.signs * (bend / (q.m * q.low))[:, self.pairs]
        eigenvalues = by_end.max(0, initial=0)
        return _ceiling_of(eigenvalues, 0.75 * risk * self.shares), risk


class StationaryGaps(Gaps):
    """The gaps of rank centrality. The remainder is at most the `drift` of π̂ times the length of the `pulls` on h."""

    def expand(self, P: Floats, scores: Floats, a: Ints, b: Ints) -> tuple[Floats, Ints, Floats]:
        pi = self.pi = scores
        self.ends = list(zip(a, b))
        Z = np.linalg.inv(pi - P + np.diag(P.sum(1)))
        self.h = (Z[:, a] - (1 + CLEARANCE) * Z[:, b]).T  # all of π is positive, so its tolerance is relative
        self.X = Z / np.sqrt(pi)  # Z D⁻¹
        self.distance = ((self.X[:, None] - self.X) ** 2).sum(-1)  # squared, between the rows of X
        c = (pi[self.row] + pi[self.column]) * (self.h[:, self.row] - self.h[:, self.column])
        every_pair = np.arange(len(self.p))[None]
        return pi[a] - (1 + CLEARANCE) * pi[b], every_pair, c

    def kept_in(self, boxes: Boxes) -> Bools:
        slowest = self._rates(boxes.least, 1 - boxes.high)
        fastest = self._rates(boxes.high, 1 - boxes.least)
        kept = safely_irreducible(slowest)
        best_first = np.argsort(-self.pi)
        for a, b in self.ends:
            others = best_first[(best_first != a) & (best_first != b)]
            kept &= flows_favour(slowest, fastest, np.r_[a, b, others], 1 + CLEARANCE)
        return kept

    def _rates(self, to_underdog: Floats, to_favourite: Floats) -> Floats:
        """The chain's rates, shaped `(n, n, boxes)`."""
        rates = np.zeros((self.n, self.n, to_underdog.shape[1]))
        rates[self.row, self.column] = to_underdog
        rates[self.column, self.row] = to_favourite
        return rates

    def remainder(self, q: Quotas, risk: float) -> tuple[Floats | float, float]:
        """The box and the feedback get an eighth of the risk each, the drift a quarter, and the pulls half."""
        pi = self.pi
        low, high = box(q.m, self.mu, self.p, risk / 8)
        variance = self.square(proxy(self.p, high) / (q.m * q.low))

        # The chain's arcs that stay positive all over the box must keep it irreducible.
        positive = np.zeros((self.n, self.n), bool)
        positive[self.row, self.column] = low > 0
        positive[self.column, self.row] = (high < 1) | (self.p == 0)

        # The feedback bounds ‖D E Z D⁻¹‖. Each pair enters two rows, so no eigenvalue exceeds the two largest traces.
        row_traces = pi * (variance * self.distance).sum(1)
        trace = row_traces.sum()
        largest = np.sort(row_traces)[-2:].sum()
        feedback = np.sqrt(ceiling(trace, trace * largest, largest, risk / 8))
        if feedback >= 1 or not strongly_connected(positive):
            return np.inf, risk

        # The drift bounds ‖ρ‖, by ‖π E Z D⁻¹‖ / (1 - feedback).
        flows = variance * (pi[:, None] + pi) ** 2
        laplacian = np.diag(flows.sum(1)) - flows
        drift = _norm(self.X.T @ laplacian @ self.X, risk / 4) / (1 - feedback)

        # The pulls are E h, one vector for each gap, and what counts is the length of Π D E h.
        identity = np.eye(self.n)
        pulls = variance * (self.h[:, :, None] - self.h[:, None]) ** 2
        project = (identity - np.sqrt(np.outer(pi, pi))) * np.sqrt(pi)
        covariance = project @ (pulls + identity * pulls.sum(-1, keepdims=True)) @ project.T
        return drift * _norm(covariance, risk / 2 * self.shares), risk


def _log_odds(share: Floats) -> Floats:
    """As least squares takes them: a perfect record reads as a tie."""
    share = np.where((share > 0) & (share < 1), share, 0.5)
    return np.log(share) - np.log1p(-share)


def _ceiling_of(eigenvalues: Floats, risk: Floats | float) -> Floats:
    return ceiling(eigenvalues.sum(-1), (eigenvalues**2).sum(-1), eigenvalues.max(-1), risk)


def _norm(covariance: Floats, risk: Floats | float) -> Floats:
    """What the length of a linear image of y exceeds with probability at most `risk`."""
    eigenvalues = np.abs(np.linalg.eigvalsh(covariance))  # rounding can make a zero negative
    return np.sqrt(_ceiling_of(eigenvalues, risk))
