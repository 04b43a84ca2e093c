"""Newton's method for batches of logistic likelihoods: one damped loop, and the solvers of its linear systems."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from rankagg.errors import ConvergenceError
from rankagg.model.types import Bools, Floats

RESOLUTION = 1e-4
"""Terms below this share of the largest are too light for one run of `maximise` to weigh to full accuracy."""

Solver: TypeAlias = Callable[[Floats, Floats, Floats], Floats]
"""From a diagonal, a gradient and each trial's relative accuracy, to the step: (diagonal - coupling)⁻¹ × gradient."""


class Derivatives(NamedTuple):
    """Arrays shaped `(trials, parameters)`. The negated Hessian is `diagonal`, less a coupling that `solve` knows."""

    gradient: Floats
    terms: Floats
    """The size of what each entry of the gradient adds up, which its rounding follows."""
    diagonal: Floats
    solve: Solver
    offset: float = 0
    """The largest constant in any gap, in size."""
    spare_steps: int = 0
    """To take once the gradient passes. Along a chain, imbalances that no one item shows can add up."""


class Likelihood(Protocol):
    """A batch of log-likelihoods, Σ wins × ln σ(gap), where each gap is linear in θ."""

    def only(self, trials: Bools) -> Self:
        """The batch of just these trials."""

    def widest(self, step: Floats) -> Floats:
        """The most that `step` changes a gap in each trial. Up to 1, any bound on that will do."""

    def derivatives(self, theta: Floats) -> Derivatives:
        """At `theta`, shaped `(trials, parameters)`."""


def _largest(values: Floats) -> Floats:
    """Each trial's largest entry in size. NumPy is slow along a short axis, unless the columns are stored whole."""
    return np.asarray(np.abs(values, order="F" if len(values) > values.shape[-1] else "C").max(-1))


def maximise(likelihood: Likelihood, theta: Floats, prior: Floats | None = None) -> Floats:
    """The maximisers, from the start `theta`. `prior` is each parameter's precision in a normal prior around 0.

    A step that would move some gap by d > 1 is scaled by ln(1 + d) / d. The logistic loss's third derivative is at
    most its second, so every step gains, with no line search.
    """
    result = np.empty_like(theta)
    active = np.arange(len(theta))  # the trials that `theta` and `likelihood` still hold
    passes = np.zeros(len(theta), int)
    for _ in range(2000):
        gradient, terms, diagonal, solve, offset, spare_steps = likelihood.derivatives(theta)
        if prior is not None:
            gradient = gradient - prior * theta
            terms = terms + prior
            diagonal = diagonal + prior
        error = _largest(gradient / np.maximum(terms, RESOLUTION * _largest(terms)[:, None]))
        tolerance = 1e-15 * (50 + offset + _largest(theta))  # a long sum rounds, and so does each gap
        passes = (passes + 1) * (error <= tolerance)
        done = passes > spare_steps
        finished = np.count_nonzero(done)
        if finished:
            result[active[done]] = theta[done]
        if finished == len(done):
            return result

        # A step as accurate as the error keeps the convergence quadratic, but the last need only pass the tolerance.
        error = np.maximum(error, tolerance)
        accuracy = np.minimum(np.maximum(error, 0.1 * tolerance / error), 0.1)
        # The ridge keeps rounding from moving θ far where the likelihood is flat, as it is along a shift of all items.
        step = solve(diagonal + 1e-14 * terms, gradient, accuracy)
        widest = likelihood.widest(step)
        if widest.max() > 1:
            far = widest > 1
            step[far] *= (np.log1p(widest[far]) / widest[far])[:, None]
        theta = theta + step
        if finished:
            theta = theta[~done]
            active = active[~done]
            passes = passes[~done]
            likelihood = likelihood.only(~done)
    raise ConvergenceError("the Bradley-Terry fit did not converge in 2,000 Newton steps")


def solve_dense(half: Floats, diagonal: Floats, gradient: Floats) -> Floats:
    """A `Solver`'s step for the coupling `half + half.mT`, shaped `(trials, n, n)`, by LU."""
    hessian = half + half.mT
    np.einsum("tii->ti", hessian)[...] = -diagonal
    return np.asarray(-np.linalg.solve(hessian, gradient[..., None])[..., 0], float)


def conjugate_gradients(
    coupling: Callable[[Floats], Floats], diagonal: Floats, gradient: Floats, accuracy: Floats, iterations: int
) -> tuple[Floats, bool]:
    """A `Solver`'s step, and whether the `iterations` were enough. The diagonal is the preconditioner."""
    step = np.zeros_like(gradient)
    residual = gradient.copy()
    direction = residual / diagonal
    goal = accuracy * _largest(direction)
    size = np.vecdot(residual, direction)
    going = size > 0
    for _ in range(iterations):
        image = diagonal * direction - coupling(direction)
        length = _ratio(size, np.vecdot(direction, image), going)
        step += length * direction
        residual -= length * image
        scaled = residual / diagonal
        going &= _largest(scaled) > goal
        if not going.any():
            break
        previous = size
        size = np.vecdot(residual, scaled)
        direction = scaled + _ratio(size, previous, going) * direction
    return step, not going.any()


def _ratio(above: Floats, below: Floats, going: Bools) -> Floats:
    """A column with the ratio for each trial that is `going`, and 0 for the rest, which so stand still."""
    return np.divide(above, below, out=np.zeros_like(above), where=going)[:, None]
