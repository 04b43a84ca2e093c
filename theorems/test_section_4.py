"""Section 4: rank centrality and least squares under the BTL condition."""

from fractions import Fraction
from itertools import combinations

import numpy as np
from hypothesis import strategies as st

import rankagg as ra
from rankagg.algorithms.theory import exact_scores
from rankagg.bounds import paper
from rankagg.checking.claims import claim, deltas, sized
from rankagg.checking.recovery import misses, occurrences
from rankagg.model.conditions import is_btl, is_time_reversible
from rankagg.model.ties import majority
from rankagg.strategies import btl_matrices, distributions, matrices

BTL = sized(distributions, "btl") | sized(distributions, "btl", ties=True)
BTL_NOT_ALL_TIED = BTL.filter(lambda d: majority(d.P).any())
EPSILONS = st.sampled_from([0.01, 1, 0.1, 1e-4])


def equation_7(P):
    return np.log(np.divide(P, P.T, out=np.ones(P.shape), where=P * P.T > 0))


def equation_8(Y):
    return -Y.sum(1) / len(Y)


def nudged(P):
    """One pair of a BTL matrix, moved by a millionth: the nearest miss for both sides of the lemma."""
    P = P.copy()
    P[0, 1] *= 1 - Fraction(1, 10**6)
    P[1, 0] = 1 - P[0, 1]
    return P


BTL_MATRICES = sized(btl_matrices, ties=True)


@claim("lemma-6", P=BTL_MATRICES | BTL_MATRICES.map(nudged) | sized(matrices, ties=True, extremes=True), cases=100)
def test_lemma_6(check, P):
    """P is time-reversible if and only if it is BTL."""
    assert is_time_reversible(P) == is_btl(P)


@claim("theorem-7", d=BTL, epsilon=EPSILONS, delta=deltas)
def test_theorem_7(check, d, epsilon, delta):
    """Under BTL, rank centrality has ‖π̂ - π‖₂ ≤ ε with probability at least 1 - δ."""
    pi = ra.classify(d.P).weights.astype(float)

    def far(sample):
        return np.linalg.norm(ra.rank_centrality(sample.p_hat).scores - pi, axis=-1) > epsilon

    check.fails_at_most(delta, occurrences(far, d, paper.theorem_7(d, epsilon, delta)))


@claim("corollary-8", d=BTL_NOT_ALL_TIED, delta=deltas)
def test_corollary_8(check, d, delta):
    """Under BTL, rank centrality recovers an optimal order with probability at least 1 - δ."""
    check.fails_at_most(delta, misses("rank-centrality", d, paper.corollary_8(d, delta)))


@claim("equation-8", P=sized(matrices, ties=True))
def test_equation_8(check, P):
    """Eq. 8 is the minimum-norm solution of Algorithm 2's least squares problem."""
    Y = P - P.T  # the algebra holds for any skew-symmetric Y, and this one is exact
    f = equation_8(Y)
    residuals = f[None, :] - f[:, None] - Y
    assert (residuals.sum(0) == 0).all(), "the gradient vanishes"
    assert f.sum() == Fraction(0), "f is orthogonal to the shifts, which are the only freedom"
    assert np.allclose(ra.least_squares(P).scores, equation_8(equation_7(P.astype(float))), rtol=0, atol=1e-12)


@claim("equation-8/objective", gap="f_i - f_j", refuted_by={"P": ra.Distribution.btl([1, 2]).P})
@claim("equation-8/objective/repaired", gap="f_j - f_i", P=sized(matrices, ties=True))
def test_objective_before_equation_8(check, gap, P):
    """Eq. 8 minimises the sum over i < j of (({gap}) - Y_ij)²."""
    Y, unit, pairs = equation_7(P.astype(float)), np.eye(len(P)), list(combinations(range(len(P)), 2))
    design = [unit[i] - unit[j] if gap == "f_i - f_j" else unit[j] - unit[i] for i, j in pairs]
    minimiser = np.linalg.lstsq(design, [Y[pair] for pair in pairs], rcond=1e-9)[0]
    assert np.allclose(minimiser, equation_8(Y))


@claim("lemma-9", d=BTL, cases=60)
def test_lemma_9(check, d):
    """Under BTL, every order by the f* of Eq. 8 is optimal."""
    assert ra.recovers(exact_scores("least-squares", d), d)


@claim("theorem-10", d=sized(distributions, ties=True), epsilon=EPSILONS, delta=deltas)
def test_theorem_10(check, d, epsilon, delta):
    """For any P inside (0, 1), least squares has ‖f̂ - f*‖∞ ≤ ε with probability at least 1 - δ."""
    f = equation_8(equation_7(d.P_float))

    def far(sample):
        return abs(ra.least_squares(sample.p_hat).scores - f).max(-1) > epsilon

    check.fails_at_most(delta, occurrences(far, d, paper.theorem_10(d, epsilon, delta)))


@claim("corollary-11", d=BTL_NOT_ALL_TIED, delta=deltas)
def test_corollary_11(check, d, delta):
    """Under BTL, least squares recovers an optimal order with probability at least 1 - δ."""
    check.fails_at_most(delta, misses("least-squares", d, paper.corollary_11(d, delta)))
