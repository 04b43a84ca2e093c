"""Newton's method for batches of BTL likelihoods: the solver behind Algorithm 4 and the Bradley-Terry fit."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from rankagg.errors import ConvergenceError
from rankagg.model.types import Bools, Floats

GRADIENT_TOLERANCE = 1e-14
"""Relative to the terms that make up an item's gradient, and scaled up by the size of θ."""
MAX_STEPS = 2000
_RIDGE = 1 + 1e-12  # makes the Hessian invertible: the likelihood ignores a shift of θ


class Derivatives(NamedTuple):
    """The gradient is `gain - loss`. The negated Hessian is the Laplacian of the weights that `coupling` applies."""

    gain: Floats
    loss: Floats
    coupling: Callable[[Floats], Floats]
    weights: Callable[[], Floats] | None = None
    """The same weights as matrices, where factorising them is quicker than iterating."""


class Likelihood(Protocol):
    """A batch of log-likelihoods, Σ wins[i, j] ln σ(θ[i] - θ[j])."""

    def only(self, trials: Bools) -> Self: ...

    def record(self) -> tuple[Floats, Floats]:
        """Each item's wins and losses."""

    def widest(self, step: Floats) -> Floats:
        """The most that `step` changes the gap of a compared pair."""

    def derivatives(self, theta: Floats) -> Derivatives: ...


def win_probability(gap: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.minimum(-gap, 700))))


class DenseLikelihood:
    """For `wins` shaped `(trials, n, n)`."""

    def __init__(self, wins: Floats) -> None:
        self.wins = wins
        self.ones = np.ones(wins.shape[-1])

    def only(self, trials: Bools) -> "DenseLikelihood":
        return DenseLikelihood(self.wins[trials])

    def record(self) -> tuple[Floats, Floats]:
        return self.wins @ self.ones, self.ones @ self.wins

    def widest(self, step: Floats) -> Floats:
        return np.asarray((np.abs(step[:, :, None] - step[:, None, :]) * (self.wins > 0)).max((1, 2)))

    def derivatives(self, theta: Floats) -> Derivatives:
        if np.abs(theta).max() < 300:  # n exponentials, not n²
            w = np.exp(theta)
            sigma = w[:, :, None] + w[:, None, :]
            np.divide(w[:, :, None], sigma, out=sigma)
        else:
            sigma = win_probability(theta[:, :, None] - theta[:, None, :])
        surprise = self.wins * sigma.mT
        h = np.multiply(surprise, sigma, out=sigma)
        trials, n = theta.shape
        return Derivatives(
            surprise @ self.ones,
            self.ones @ surprise,
            lambda x: (h @ x[:, :, None])[..., 0] + (x[:, None, :] @ h)[:, 0],
            (lambda: h + h.mT) if n <= 16 or trials * n**3 < 500_000 else None,
        )


def _newton_step(at: Derivatives, accuracy: Floats) -> Floats:
    """Solve Hessian × step = gradient: directly, or by conjugate gradients to a relative `accuracy`."""
    gradient = at.gain - at.loss
    if at.weights:
        H = at.weights()
        np.einsum("tii->ti", H)[...] = H.sum(-1) * -_RIDGE
        return np.asarray(-np.linalg.solve(H, gradient[..., None])[..., 0], float)
    diagonal = at.coupling(np.ones_like(gradient)) * _RIDGE
    residual = gradient - diagonal * (gradient.sum(-1) / diagonal.sum(-1))[:, None]
    step, direction = np.zeros_like(gradient), residual / diagonal
    goal, size = accuracy * np.abs(direction).max(-1), np.vecdot(residual, direction)
    going = size > 0
    for _ in range(4 * gradient.shape[-1]):
        image = diagonal * direction - at.coupling(direction)
        length = np.divide(size, np.vecdot(direction, image), out=np.zeros_like(size), where=going)[:, None]
        step += length * direction
        residual -= length * image
        scaled = residual / diagonal
        going &= np.abs(scaled).max(-1) > goal
        if not going.any():
            break
        previous, size = size, np.vecdot(residual, scaled)
        direction = scaled + np.divide(size, previous, out=np.zeros_like(size), where=going)[:, None] * direction
    return step


def maximise(likelihood: Likelihood, start: Floats | None = None) -> Floats:
    """The centred maximisers, shaped `(trials, n)`. Every win graph must be strongly connected.

    A step that would move some gap by d > 1 is scaled by ln(1 + d) / d. The logistic loss's third derivative is at
    most its second, so every step gains, with no line search.
    """
    if start is None:
        wins, losses = likelihood.record()
        start = (np.log(wins) - np.log(losses)) * (1 - 1 / wins.shape[-1])
    theta, result, active = start, np.empty_like(start), np.arange(len(start))
    for _ in range(MAX_STEPS):
        if not len(active):
            return result
        theta = theta - theta.sum(-1, keepdims=True) / theta.shape[-1]
        at = likelihood.derivatives(theta)
        error = (np.abs(at.gain - at.loss) / (at.gain + at.loss)).max(-1)
        tolerance = GRADIENT_TOLERANCE * (4 + np.abs(theta).max(-1))
        done = error <= tolerance
        result[active[done]] = theta[done]
        if done.all():
            return result
        error = np.maximum(error, tolerance)
        step = _newton_step(at, np.minimum(np.maximum(error, 0.1 * tolerance / error), 0.1))
        if (step.max(-1) - step.min(-1)).max() > 1:
            widest = np.maximum(likelihood.widest(step), 1)
            step *= np.where(widest > 1, np.log1p(widest) / widest, 1)[:, None]
        theta = theta + step
        if done.any():
            theta, active, likelihood = theta[~done], active[~done], likelihood.only(~done)
    raise ConvergenceError(f"the BTL fit did not converge in {MAX_STEPS} Newton steps")
