"""Newton's method for batches of BTL likelihoods: the solver behind Algorithm 4 and the Bradley-Terry fit."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from rankagg.errors import ConvergenceError
from rankagg.model.types import Bools, Floats

GRADIENT_TOLERANCE = 1e-14
"""Relative to the terms that make up an item's gradient, and scaled up by the size of θ."""
ROUNDING_TERMS = 4
"""The tolerance is multiplied by this plus the largest |θ|: a sum rounds even at θ = 0, and a gap rounds with θ."""
MAX_STEPS = 2000
MAX_EXPONENT = 700
"""`exp` overflows a little above this."""
MODERATE_THETA = 300
"""Up to this |θ|, floats hold exp(θ) and the ratio of any two."""
DIRECT_ITEMS = 16
DIRECT_WORK = 500_000
"""Up to this many items, or this many operations for the whole batch, factorising is quicker than iterating."""
ITERATIONS_PER_ITEM = 4
"""Conjugate gradients would end within n iterations in exact arithmetic. Rounding can delay them."""
LOOSEST_STEP = 0.1
"""The relative error allowed in an iterated step, far from the maximum."""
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

    def only(self, trials: Bools) -> Self:
        """The batch of just these trials."""

    def record(self) -> tuple[Floats, Floats]:
        """Each item's wins and losses."""

    def widest(self, step: Floats) -> Floats:
        """The most that `step` changes the gap of a compared pair."""

    def derivatives(self, theta: Floats) -> Derivatives:
        """At `theta`, shaped `(trials, n)`."""


def win_probability(gap: Floats) -> Floats:
    """σ(gap), for an item whose θ is `gap` above its opponent's."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-gap, MAX_EXPONENT))))


class DenseLikelihood:
    """For `wins` shaped `(trials, n, n)`."""

    def __init__(self, wins: Floats) -> None:
        self.wins = wins
        self.ones = np.ones(wins.shape[-1])  # a product with these sums a short axis quicker than `sum` does

    def only(self, trials: Bools) -> "DenseLikelihood":
        return DenseLikelihood(self.wins[trials])

    def record(self) -> tuple[Floats, Floats]:
        return self.wins @ self.ones, self.ones @ self.wins

    def widest(self, step: Floats) -> Floats:
        change = np.abs(step[:, :, None] - step[:, None, :])
        compared = self.wins > 0
        return np.asarray((change * compared).max((1, 2)))

    def derivatives(self, theta: Floats) -> Derivatives:
        if np.abs(theta).max() < MODERATE_THETA:  # n exponentials, not n²
            w = np.exp(theta)
            sigma = w[:, :, None] + w[:, None, :]
            np.divide(w[:, :, None], sigma, out=sigma)
        else:
            sigma = win_probability(theta[:, :, None] - theta[:, None, :])
        surprise = self.wins * sigma.mT  # each win, times the probability of losing that game
        h = np.multiply(surprise, sigma, out=sigma)  # a pair's weight is h[i, j] + h[j, i]

        def coupling(x: Floats) -> Floats:
            return np.asarray((h @ x[:, :, None])[..., 0] + (x[:, None, :] @ h)[:, 0])

        def weights() -> Floats:
            return np.asarray(h + h.mT)

        trials, n = theta.shape
        direct = n <= DIRECT_ITEMS or trials * n**3 < DIRECT_WORK
        return Derivatives(surprise @ self.ones, self.ones @ surprise, coupling, weights if direct else None)


def _newton_step(at: Derivatives, accuracy: Floats) -> Floats:
    """Solve -Hessian × step = gradient: directly, or by conjugate gradients to a relative `accuracy`."""
    gradient = at.gain - at.loss
    if at.weights is None:
        return _conjugate_gradients(at.coupling, gradient, accuracy)
    hessian = at.weights()
    diagonal = np.einsum("tii->ti", hessian)  # a view
    diagonal[...] = hessian.sum(-1) * -_RIDGE
    return np.asarray(-np.linalg.solve(hessian, gradient[..., None])[..., 0], float)


def _conjugate_gradients(coupling: Callable[[Floats], Floats], gradient: Floats, accuracy: Floats) -> Floats:
    """Solve Laplacian × step = gradient, with the diagonal as the preconditioner. A trial that is done stands still."""
    diagonal = coupling(np.ones_like(gradient)) * _RIDGE
    # The gradient adds up to 0 but for rounding, which the nearly singular system would blow up. So take that out.
    rounding = gradient.sum(-1) / diagonal.sum(-1)
    residual = gradient - diagonal * rounding[:, None]
    step = np.zeros_like(gradient)
    direction = residual / diagonal
    goal = accuracy * np.abs(direction).max(-1)
    size = np.vecdot(residual, direction)
    going = size > 0
    for _ in range(ITERATIONS_PER_ITEM * gradient.shape[-1]):
        image = diagonal * direction - coupling(direction)
        length = _ratio(size, np.vecdot(direction, image), going)
        step += length * direction
        residual -= length * image
        scaled = residual / diagonal
        going &= np.abs(scaled).max(-1) > goal
        if not going.any():
            break
        previous = size
        size = np.vecdot(residual, scaled)
        direction = scaled + _ratio(size, previous, going) * direction
    return step


def _ratio(above: Floats, below: Floats, going: Bools) -> Floats:
    """A column with the ratio for each trial that is `going`, and 0 for the rest, where it could be 0 / 0."""
    return np.divide(above, below, out=np.zeros_like(above), where=going)[:, None]


def maximise(likelihood: Likelihood, start: Floats | None = None) -> Floats:
    """The centred maximisers, shaped `(trials, n)`. Every win graph must be strongly connected.

    A step that would move some gap by d > 1 is scaled by ln(1 + d) / d. The logistic loss's third derivative is at
    most its second, so every step gains, with no line search.
    """
    if start is None:
        wins, losses = likelihood.record()
        start = (np.log(wins) - np.log(losses)) * (1 - 1 / wins.shape[-1])  # exact for two items
    theta = start
    result = np.empty_like(start)
    active = np.arange(len(start))  # the trials that `theta` and `likelihood` still hold
    for _ in range(MAX_STEPS):
        if not len(active):
            return result
        theta = theta - theta.sum(-1, keepdims=True) / theta.shape[-1]
        at = likelihood.derivatives(theta)
        error = (np.abs(at.gain - at.loss) / (at.gain + at.loss)).max(-1)
        tolerance = GRADIENT_TOLERANCE * (ROUNDING_TERMS + np.abs(theta).max(-1))
        done = error <= tolerance
        result[active[done]] = theta[done]
        if done.all():
            return result

        # A step as accurate as the error keeps the convergence quadratic, but the last need only pass the tolerance.
        error = np.maximum(error, tolerance)
        enough_to_finish = LOOSEST_STEP * tolerance / error
        accuracy = np.minimum(np.maximum(error, enough_to_finish), LOOSEST_STEP)
        step = _newton_step(at, accuracy)
        if (step.max(-1) - step.min(-1)).max() > 1:  # otherwise no gap at all moves that far
            widest = np.maximum(likelihood.widest(step), 1)
            step *= np.where(widest > 1, np.log1p(widest) / widest, 1)[:, None]
        theta = theta + step
        if done.any():
            theta = theta[~done]
            active = active[~done]
            likelihood = likelihood.only(~done)
    raise ConvergenceError(f"the BTL fit did not converge in {MAX_STEPS} Newton steps")
