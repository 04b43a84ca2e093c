"""How many rounds it takes to tell two laws apart. docs/bounds.md proves each step, under "A lower bound".

A round consists of independent draws. Each has a row of outcome probabilities under either law.
"""

import math

import numpy as np

from rankagg.model.types import Floats, Numbers

BLUR = 0.02
"""The deviation of the normal noise added to the log likelihood ratio. It costs about BLUR² / 8 of the error."""
CUTOFF = 6 / BLUR
"""Where the integral stops. The noise has damped its integrand by exp(-18) there."""
ALIASING = 1e-6
"""The share of δ that the step of the integral may cost."""
ROUNDING = 1e-6
"""The share of δ that is set aside for rounding, beside that of the phases."""
PHASE_ROUNDING = 1e-15
"""The relative error that is allowed for in each term of a phase. The terms nearly cancel where the laws are close."""
SLOWEST_RATE = 1e-250
"""A smaller rate could underflow. Raising it to this only lowers the bound."""
PRECISION = 10**6
"""The search stops within one part in this many."""


class TwoPoints:
    """Two laws, as `Fraction`s shaped `(draws, outcomes)`."""

    def __init__(self, first: Numbers, second: Numbers) -> None:
        root = np.sqrt(first.astype(float))
        other_root = np.sqrt(second.astype(float))
        difference = (first - second).astype(float)  # exact until here, so that close laws keep their digits
        common = root * other_root
        self.overlap = common.sum(-1)
        """M(1/2), for each draw."""
        self.weights = _quotient(common, self.overlap[:, None])
        self.log_ratios = 2 * np.arcsinh(_quotient(difference, 2 * common))

        loss = (_quotient(difference, root + other_root) ** 2).sum(-1) / 2  # 1 - overlap, with no cancellation
        with np.errstate(divide="ignore"):
            logs = np.where(loss < 0.5, np.log1p(-np.minimum(loss, 0.5)), np.log(self.overlap))
        self.rate = max(float(-logs.sum()), SLOWEST_RATE)
        """-ln M(1/2), for a whole round."""

    def closed_form(self, delta: float) -> int:
        """With fewer rounds than this, every test errs with probability above `delta` under one of the laws."""
        if delta >= 0.5:  # a coin toss does that well
            return 0
        # 4δ(1 - δ) = 1 - (1 - 2δ)², and each form keeps its digits at one end.
        log = math.log(4 * delta * (1 - delta)) if delta < 0.25 else math.log1p(-((1 - 2 * delta) ** 2))
        return max(1, math.ceil(-log / (2 * self.rate) * (1 - ROUNDING)))

    def bound(self, delta: float) -> int:
        """The same promise, from the error of the best test itself, or from the closed form where that is better."""
        closed_form = self.closed_form(delta)
        if closed_form == 0 or not SLOWEST_RATE < self.rate < math.inf:
            return closed_form
        error = LeastError(self, delta)
        too_few = closed_form - 1
        enough = math.ceil(-math.log(2 * delta) / self.rate)  # the least error is at most M(1/2)^m / 2
        while enough > too_few + 1 + too_few // PRECISION:
            middle = (too_few + enough) // 2
            if error.at_least(middle) > delta * (1 + ROUNDING):
                too_few = middle
            else:
                enough = middle
        return too_few + 1


class LeastError:
    """The mean error of the best test, from below. It is accurate where that error is not far under `delta`."""

    def __init__(self, laws: TwoPoints, delta: float) -> None:
        self.rate = laws.rate
        self.aliasing = ALIASING * delta
        step = math.pi / math.log1p(1 / self.aliasing)
        t = step * np.arange(math.ceil(CUTOFF / step) + 1, dtype=np.float64)
        self.kernel = step / (2 * math.pi) * np.exp(-(BLUR**2) * (0.25 + t**2) / 2) / (0.25 + t**2)
        self.kernel[0] /= 2
        self.left_out = math.exp(-((BLUR * CUTOFF) ** 2) / 2) / (2 * math.pi * CUTOFF)

        # φ(t) = M(1/2 + it) / M(1/2), over a whole round.
        self.log_size = np.zeros(len(t))
        self.phase = np.zeros(len(t))
        for weights, log_ratios in zip(laws.weights, laws.log_ratios):
            log_size, phase = _characteristic(weights, log_ratios, t)
            self.log_size += log_size
            self.phase += phase
        self.phase_error = PHASE_ROUNDING * t * (laws.weights * np.abs(laws.log_ratios)).sum()

    def at_least(self, rounds: int) -> float:
        m = float(rounds)
        cosine = np.cos(m * self.phase) - np.minimum(m * self.phase_error, 2)
        integral = self.kernel @ (np.exp(m * self.log_size) * cosine)
        return float(math.exp(-m * self.rate) * (integral - self.left_out) - self.aliasing)


def _characteristic(weights: Floats, values: Floats, t: Floats) -> tuple[Floats, Floats]:
    """ln |φ| and arg φ, for φ = Σ weight × exp(i t value). They come from φ - 1, which keeps its digits near 0."""
    real = np.zeros(len(t))
    imaginary = np.zeros(len(t))
    for weight, value in zip(weights, values):
        real -= 2 * weight * np.sin(t * value / 2) ** 2
        imaginary += weight * np.sin(t * value)
    with np.errstate(divide="ignore"):
        log_size = np.log1p(np.clip(real * (2 + real) + imaginary**2, -1, 0)) / 2
    return log_size, np.arctan2(imaginary, 1 + real)


def _quotient(above: Floats, below: Floats) -> Floats:
    """0 where the divisor is."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
