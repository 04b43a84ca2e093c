"""The Markov chain of Eq. 6, which moves from a loser to a winner, and its stationary vector."""

import numpy as np

from rankagg.model.exact import is_exact
from rankagg.model.types import Floats, Numbers

ACCURACY = 2e-13
"""Of each entry of an iterated π, relative to that entry. It is well inside the tolerance for ties."""
_FEW_STATES = 32
"""Up to this many, multiplying two matrices costs little more than the call to NumPy."""
_SQUARINGS = 10
_STEPS_A_LOOK = 5
_LOOKS = 15
"""A chain that needs more mixes slowly, and goes to elimination."""
_PANEL = 64
"""States that are eliminated together."""
_RESCALE_EVERY = 8
"""States: often enough that no entry of π overflows."""


def _diagonal(Q: Numbers) -> Numbers:
    """A view that can be written to."""
    return np.asarray(np.einsum("...ii->...i", Q))


def markov_chain(P: Numbers) -> Numbers:
    """Eq. 6. Its diagonal is at least 1/n, so the chain is always aperiodic."""
    n = P.shape[-1]
    Q: Numbers = P / n
    _diagonal(Q)[...] = 1 - Q.sum(-1)
    return Q


def stationary(Q: Numbers) -> Numbers:
    """The stationary vectors of irreducible chains shaped `(..., n, n)`, in floats or `Fraction`s.

    None of the three methods subtracts, so the smallest entry is as accurate as the largest.
    """
    if is_exact(Q):
        return _eliminated(Q)
    pi = None
    if Q.shape[-1] > _FEW_STATES:
        pi = _iterated(Q)
    elif Q.size <= _FEW_STATES**2:
        pi = _squared(Q)
    if pi is None:
        return _eliminated(Q)
    return np.asarray(pi / pi.sum(-1, keepdims=True))


def _agreed(rows: Floats) -> Floats | None:
    """Any of the `rows`, if they agree in every entry."""
    least = rows.min(-2)
    return least if (rows.max(-2) < least * (1 + ACCURACY)).all() else None


def _squared(Q: Floats) -> Floats | None:
    """π is a mean of the rows of any power of Q, and those of a high power agree if the chain mixes quickly."""
    for _ in range(_SQUARINGS):
        Q = Q @ Q
    return _agreed(Q)


def _iterated(Q: Floats) -> Floats | None:
    """A multiple of π, from the flow out of each state once two unrelated starts have led to the same one.

    One start would not do: across a weak link, it moves too slowly to be seen moving.
    """
    n = Q.shape[-1]
    jumps = Q.copy()
    _diagonal(jumps)[...] = 0
    leaving = jumps @ np.ones(n)
    jumps /= leaving[..., None]
    uneven = np.sqrt(np.arange(n))  # irrational, so that no part of the states gets an even start's share
    # As two vectors, since BLAS is slower to multiply a matrix of two rows.
    flows = np.array([[uneven], [np.full(n, uneven.sum() / n)]])
    jumps = jumps[..., None, :, :]
    for _ in range(_LOOKS):
        for _ in range(_STEPS_A_LOOK):
            flows = flows @ jumps
        if (flow := _agreed(flows[..., 0, :])) is not None:
            return np.asarray(flow * (leaving.min(-1, keepdims=True) / leaving))  # scaled, or it could overflow
    return None


def _eliminated(Q: Numbers) -> Numbers:
    """Grassmann, Taksar and Heyman's elimination, which takes any chain.

    States go a panel at a time, which turns most of the work into matrix products.
    """
    A = Q.copy()
    n = Q.shape[-1]
    for end in range(n, 1, -_PANEL):
        start = max(end - _PANEL, 1)
        for k in reversed(range(start, end)):
            state = slice(k, k + 1)
            gone = slice(k + 1, end)  # the panel's eliminated states: add the paths through them
            A[..., state, :k] += A[..., state, gone] @ A[..., gone, :k]
            A[..., :k, state] += A[..., :k, gone] @ A[..., gone, state]
            A[..., :k, state] /= A[..., state, :k].sum(-1, keepdims=True)
        A[..., :start, :start] += A[..., :start, start:end] @ A[..., start:end, :start]
    pi = np.ones_like(A[..., 0])
    for k in range(1, n):  # bring the states back, each with the inflow from those before it
        pi[..., k] = np.vecdot(pi[..., :k], A[..., :k, k])
        if k % _RESCALE_EVERY == 0 or k == n - 1:
            pi[..., : k + 1] /= pi[..., : k + 1].sum(-1, keepdims=True)
    return pi
