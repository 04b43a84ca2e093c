"""Algorithm 5: SVM-RankAggregation.

Definition 18 labels the difference of two columns of P with the winner of their pair. So with f = Pᵀα, a row of the
data set asks for `f[winner] - f[loser] >= 1`. There is no intercept.
"""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rankagg.algorithms.scores import Scores
from rankagg.errors import ConvergenceError, InputError
from rankagg.model.graphs import acyclic, complete, then
from rankagg.model.ties import majority
from rankagg.model.types import Bools, Floats, MatrixLike
from rankagg.model.validation import comparison_matrix

MAX_ITEMS = 2000
MERGE_WITHIN = 1e-4
"""Scores closer than this are made equal. The margin is 1, and the solver's error must not break a tie."""
_STACK = 12_000  # matrix entries in one problem


@dataclass(frozen=True, eq=False)
class SvmScores(Scores):
    alpha: Floats
    """Shaped `(..., n)`: the normal of the hyperplane."""
    hard_margin: Bools
    """Shaped `(...)`: the induced data set was separable."""


def svm_rank(p_hat: MatrixLike, *, C: float = 100.0) -> SvmScores:
    """f = Pᵀα, for the α of widest margin, or else of least |α|²/2 + C × the hinge loss.

    Degenerate if a pair is tied or unobserved: it has no label, so its row is dropped.

    >>> svm_rank([[0, 0.75], [0.25, 0]]).scores.round(4)
    array([-0.1,  0.9])
    """
    P = comparison_matrix(p_hat)
    if not 0 < C < np.inf:
        raise InputError(f"C must be a positive number, but is {C!r}")
    if P.shape[-1] > MAX_ITEMS:
        raise InputError(f"the SVM takes at most {MAX_ITEMS} items, but p_hat has {P.shape[-1]}")
    beats = majority(P)
    needed = beats & ~then(beats, beats)  # a hard margin over i > k and k > j implies one over i > j

    # With every pair observed, some α gives any f up to a constant, so only a cycle prevents separation.
    separable = acyclic(beats)
    unsure = separable & ~complete(P + P.mT > 0)
    separable[unsure] = _train(P[unsure], needed[unsure], "separable")[:, 0] < 0.5

    alpha = np.empty(P.shape[:-1])
    alpha[separable] = _train(P[separable], needed[separable], "hard")
    alpha[~separable] = _train(P[~separable], beats[~separable], "soft", C)
    f = (alpha[..., None, :] @ P)[..., 0, :]
    return SvmScores(_merge_ties(f), ~complete(beats | beats.mT), alpha, separable)


def _train(P: Floats, rows: Bools, goal: Literal["separable", "hard", "soft"], C: float = 0) -> Floats:
    """α for each matrix; or, to test separability, the least shortfall in margin, which is 0 or 1.

    Trials share no variable, so many are stacked in one problem and cvxpy's overhead is paid once.
    """
    trials, n = P.shape[:2]
    if not rows.any():
        return np.zeros((trials, n))
    if trials > (size := max(1, _STACK // n**2)):
        return np.concatenate([_train(P[t : t + size], rows[t : t + size], goal, C) for t in range(0, trials, size)])
    import cvxpy as cp
    from scipy import sparse

    trial, winner, loser = np.nonzero(rows)
    alpha, f, item = cp.Variable(trials * n), cp.Variable(trials * n), sparse.eye_array(trials * n, format="csr")
    transposes = sparse.bsr_array((P.mT, np.arange(trials), np.arange(trials + 1))).tocsr()
    gaps = item[trial * n + winner] - item[trial * n + loser]
    if goal == "hard":
        _solve(cp.Problem(cp.Minimize(cp.sum_squares(alpha) / 2), [(gaps @ transposes) @ alpha >= 1]))
        return np.reshape(alpha.value, (trials, n))
    slack = cp.Variable(len(trial) if goal == "soft" else trials, nonneg=True)
    if goal == "soft":
        cost = cp.sum_squares(alpha) / 2 + C * cp.sum(slack)
        _solve(cp.Problem(cp.Minimize(cost), [f == transposes @ alpha, gaps @ f + slack >= 1]))
        return np.reshape(alpha.value, (trials, n))
    _solve(cp.Problem(cp.Minimize(cp.sum(slack)), [f == transposes @ alpha, gaps @ f + slack[trial] >= 1]))
    return np.repeat(slack.value[:, None], n, axis=1)


def _solve(problem: Any) -> None:
    """Aim for a gap of 1e-14, which a tie needs, and settle for 1e-8."""
    import cvxpy as cp

    aims = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-14, "reduced_tol_gap_rel": 1e-8, "reduced_tol_feas": 1e-7}
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            if problem.objective.expr.is_affine():  # HiGHS: Clarabel can stall on this program's unbounded optimum
                problem.solve(solver="SCIPY")
            else:
                problem.solve(solver="CLARABEL", reduced_tol_gap_abs=1e-8, **aims)
    except cp.SolverError as error:
        raise ConvergenceError(f"the SVM's solver failed: {error}") from error
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise ConvergenceError(f"the SVM's solver stopped with status {problem.status}")


def _merge_ties(f: Floats) -> Floats:
    order = np.argsort(f, axis=-1)
    rising = np.take_along_axis(f, order, -1)
    starts = np.where(np.diff(rising, prepend=-np.inf) > MERGE_WITHIN, rising, -np.inf)
    np.put_along_axis(f, order, np.maximum.accumulate(starts, axis=-1), -1)
    return f
