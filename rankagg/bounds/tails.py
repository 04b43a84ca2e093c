"""Tail bounds on the errors y = P̂ - P of a sample. docs/bounds.md proves each under the name that it has here.

Arrays run over the pairs. Each pair is turned so that its `p` is at most 1/2, which keeps a tiny probability exact.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, i0e, logit, xlog1py

from rankagg.model.types import Floats

BERRY_ESSEEN = 0.56
"""Shevtsova's constant for independent terms that need not share a law."""


def divergence(x: Floats, p: Floats) -> Floats:
    """KL(x ‖ p) between two coins."""
    return np.asarray(xlog1py(x, (x - p) / p) + xlog1py(1 - x, (p - x) / (1 - p)))


def edges(p: Floats, level: Floats | float) -> tuple[Floats, Floats]:
    """An x each side of p with KL(x ‖ p) at least `level`, and barely more; or 0 or 1, where there is none."""
    level = np.maximum(level, 1e-9 * p)  # any nearer, and rounding would swamp the divergence
    low = p - np.sqrt(2 * p * level)
    high = p + level + np.sqrt(level * (level + 2 * p))
    with np.errstate(all="ignore"):
        x = np.clip([low, high], 1e-9 * p, 1 - 1e-9 * (1 - p))
        exists = (divergence(x, p) > level) & (p > 0)
        for _ in range(7):  # KL is convex, so Newton's steps from outside stay outside
            x -= (divergence(x, p) - level) / (logit(x) - logit(p))
    return np.where(exists[0], x[0], 0), np.where(exists[1], x[1], 1)


@dataclass(frozen=True)
class Quotas:
    """Each pair's share of the m comparisons lies between `low` and `high`."""

    m: float
    mu: Floats
    low: Floats
    high: Floats

    def __getitem__(self, pairs: np.ndarray) -> "Quotas":
        return Quotas(self.m, self.mu[pairs], self.low[pairs], self.high[pairs])


def quotas(m: float, mu: Floats, risk: float) -> Quotas | None:
    """Quotas that a sample misses with probability at most `risk`, or None if some pair may well go unobserved."""
    if len(mu) == 1:
        return Quotas(m, mu, mu, 1.0001 * mu)
    low, high = edges(mu, math.log(2 * len(mu) / risk) / m)
    return Quotas(m, mu, low, high) if low.all() else None


def box(m: float, mu: Floats, p: Floats, risk: float) -> tuple[Floats, Floats]:
    """Ends that every P̂ keeps between, except with probability `risk`. An end at 0 or 1 may be reached."""
    drop = -math.expm1(math.log(risk / (2 * len(p))) / m) / mu
    return edges(p, -np.log1p(-np.where(drop < 1, drop, 0)) + 1e6 * (drop >= 1))


def proxy(p: Floats, high: Floats) -> Floats:
    """A variance for one game that makes y sub-Gaussian while P̂ stays under `high`."""
    x = np.minimum(p + (high - p) / 3, 0.5)
    return np.where(p > 0, x * (1 - x), 0)


def ceiling(trace: Floats, squares: Floats, largest: Floats, risk: Floats | float) -> Floats:
    """What a sum of squares in y exceeds with probability at most `risk`.

    The arguments are the sum, the sum of squares and the largest of its eigenvalues, with y scaled by its proxies.
    """
    x = -np.log(risk)
    return np.asarray(trace + 2 * np.sqrt(squares * x) + 2 * largest * x)


def cumulant(theta: Floats, p: Floats) -> Floats:
    """ln E exp(θ (X - p)) for a coin X; or a little more, where rounding or overflow would spoil it."""
    exact = np.log1p(p * np.expm1(np.minimum(theta, 700))) + (p > 0) * np.maximum(theta - 700, 0) - p * theta
    return np.where(np.abs(theta) < 1e-4, p * (1 - p) * theta**2 * 0.50005, exact)


def linear_tail(c: Floats, gap: Floats, p: Floats, q: Quotas, tilt: Floats) -> Floats:
    """Pr(Σ c y ≥ gap, and the quotas are met), summing over the last axis, by tilting with λ = m × `tilt`."""
    pull = tilt[..., None] * c
    most, least = q.low * cumulant(pull / q.low, p), q.high * cumulant(pull / q.high, p)
    slope = (least - most) / (q.high - q.low)
    # The chord is linear in the counts, whose generating function is known. Clipping only loosens the bound.
    growth = np.log1p(np.maximum((q.mu * np.expm1(slope)).sum(-1), 1e-15 - 1))
    chernoff = np.exp(np.minimum(q.m * ((most - slope * q.low).sum(-1) + growth - tilt * gap), 0))

    odds = logit(p) + pull / q.low
    variance = (c**2 * np.minimum(p * (1 - p), expit(odds) * expit(-odds)) / q.high).sum(-1)
    spread = 1 / (tilt * math.sqrt(2 * math.pi)) + 2 * BERRY_ESSEEN * (np.abs(c) / q.low).max(-1)
    return np.asarray(np.where(chernoff < 1, chernoff * spread / np.maximum(np.sqrt(q.m * variance), spread), 1))


def best_tilt(c: Floats, gap: Floats, p: Floats, mu: Floats) -> Floats:
    """The tilt under which Σ c y has mean `gap`, if each pair gets just its share. Every tilt gives a true bound."""
    tilt, odds = 50 / gap * 2.0**-256, logit(p)
    for step in 2.0 ** (256 / 2 ** np.arange(1, 17)):
        mean = (c * (expit(odds + (step * tilt)[..., None] * c / mu) - p)).sum(-1)
        tiny = (step * tilt * np.abs(c / mu).max(-1)) < 1e-6  # the difference above would be rounding
        mean = np.where(tiny, step * tilt * (c**2 * p * (1 - p) / mu).sum(-1), mean)
        tilt = np.where(mean < gap, step * tilt, tilt)
    return np.asarray(tilt)


def upset_tail(m: float, mu: Floats, p: Floats) -> Floats:
    """For each pair, the probability that its favourite does not win a strict majority of its games."""
    root, other = np.sqrt(p), np.sqrt(1 - p)
    lead = (1 - 2 * p) / (root + other)
    loss = np.minimum(mu * lead**2, 1 - 1e-15)
    moves = 2 * mu * root * other / (1 - loss)
    peak = i0e(m * moves) * np.where(moves > 0.5, 2, 1)
    return np.asarray(np.exp(m * np.log1p(-loss)) * np.minimum(peak * other / lead, 1))
