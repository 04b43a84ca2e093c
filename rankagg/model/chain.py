"""The Markov chain of Eq. 6, which moves from a loser to a winner, and its stationary vector."""

import numpy as np

from rankagg.model.exact import is_exact
from rankagg.model.types import Floats, Numbers

ACCURACY = 2e-13
"""Of each entry of an iterated π, relative to that entry. It is well inside the tolerance for ties."""
_PANEL = 64
"""States that are eliminated together. A chain of no more is too small for iteration to pay."""
_ITERATIONS = 40
"""A chain that needs more mixes slowly, and goes to elimination."""
_ROUNDING = 1e-16
"""What a computed residual may hide."""
_RESCALE_EVERY = 8
"""States: often enough that no entry of π overflows."""


def markov_chain(P: Numbers) -> Numbers:
    """Eq. 6. Its diagonal is at least 1/n, so the chain is always aperiodic."""
    n = P.shape[-1]
    Q: Numbers = P / n
    Q[..., range(n), range(n)] = 1 - Q.sum(-1)
    return Q


def stationary(Q: Numbers) -> Numbers:
    """The stationary vectors of irreducible chains shaped `(..., n, n)`, in floats or `Fraction`s."""
    pi = _iterated(Q) if Q.shape[-1] > _PANEL and not is_exact(Q) else None
    return _eliminated(Q) if pi is None else pi


def _iterated(Q: Floats) -> Floats | None:
    """Balance each state's inflow against its outflow, and give up unless that is provably accurate in every entry.

    Rows that overlap by `overlap` put π within residual / overlap of the truth in the L1 norm. A last balancing step
    then leaves each entry an error of at most that times the largest rate, over the state's outflow.
    """
    overlap = Q.min(-2).sum(-1)
    rates = Q.copy()
    np.einsum("...ii->...i", rates)[...] = 0  # the diagonal
    leaving = rates.sum(-1)
    fastest = rates.max(initial=0)
    pi = np.ones(Q.shape[:-1])
    for _ in range(_ITERATIONS):
        pi /= pi.sum(-1, keepdims=True)
        inflow = (pi[..., None, :] @ rates)[..., 0, :]
        residual = np.abs(inflow - pi * leaving).sum(-1)
        pi = inflow / leaving
        if ((residual + _ROUNDING) * fastest < ACCURACY * overlap * inflow.min(-1)).all():
            return np.asarray(pi / pi.sum(-1, keepdims=True))
    return None


def _eliminated(Q: Numbers) -> Numbers:
    """Grassmann, Taksar and Heyman's elimination never subtracts, so the smallest entry is as accurate as the largest.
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
