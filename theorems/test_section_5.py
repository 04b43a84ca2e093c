"""Section 5: the Borda count and BTL-ML under the low-noise condition."""

import math

import numpy as np
from hypothesis import strategies as st

import rankagg as ra
from rankagg.algorithms.theory import exact_scores
from rankagg.bounds import paper
from rankagg.checking.claims import claim, deltas, sized
from rankagg.checking.recovery import misses, occurrences
from rankagg.model.conditions import is_ln
from rankagg.model.ties import majority
from rankagg.strategies import btl_matrices, distributions
from rankagg.targets.order import wrong_pairs

LN = sized(distributions, "ln") | sized(distributions, "ln", ties=True, extremes=True)
LN_NOT_ALL_TIED = LN.filter(lambda d: majority(d.P).any())


@claim("lemma-13", P=sized(btl_matrices, ties=True), cases=60)
def test_lemma_13(check, P):
    """Every BTL matrix is LN."""
    assert is_ln(P)


@claim("equation-9", d=sized(distributions, "gln", ties=True, extremes=True), cases=60)
def test_equation_9(check, d):
    """Every order by the f* of Eq. 9 is optimal if P is LN, and only then."""
    assert ra.recovers(exact_scores("borda", d), d) == is_ln(d.P)


@claim(
    "theorem-14",
    d=sized(distributions, ties=True, extremes=True),
    epsilon=st.sampled_from([0.01, 5, 0.1, 1e-4]),
    delta=deltas,
)
def test_theorem_14(check, d, epsilon, delta):
    """For any P, Borda has ‖f̂ - f*‖∞ ≤ ε with probability at least 1 - δ."""
    f = d.P_float.sum(0) / d.n

    def far(sample):
        return abs(ra.borda(sample.p_hat).scores - f).max(-1) > epsilon

    check.fails_at_most(delta, occurrences(far, d, paper.theorem_14(d, epsilon, delta)))


@claim("corollary-15", d=LN_NOT_ALL_TIED, delta=deltas)
def test_corollary_15(check, d, delta):
    """Under LN, Borda recovers an optimal order with probability at least 1 - δ."""
    check.fails_at_most(delta, misses("borda", d, paper.corollary_15(d, delta)))


def counting_wins_misses(d, delta):
    """Samples on which counting wins fails, at an m where Hoeffding's inequality has settled every pair."""
    gaps = np.diff(sorted(set(d.expected_wins.sum(1))))
    m = math.ceil(2 * math.log(d.n**2 / delta) / min(gaps, default=1) ** 2)
    return occurrences(lambda sample: ~ra.recovers(sample.wins.sum(-1), d), d, m)


@claim("footnote-2", d=sized(distributions, "gln", max_exponent=2), cases=60)
def test_footnote_2(check, d):
    """Counting wins converges if P is LN with μ_ki P_ki in place of P_ki, and not if that reverses a pair."""
    totals = d.expected_wins.sum(1)
    if not wrong_pairs(totals, d.P):
        check.fails_at_most(0.05, counting_wins_misses(d, 0.001))
    elif wrong_pairs(totals, d.P, strict=True):
        check.fails_more_than(0.9, counting_wins_misses(d, 0.001))


@claim("footnote-2/skew", shown_by={"d": ra.Distribution.btl([5, 4, 1], [2, 1, 7])})
def test_counting_wins_depends_on_mu(check, d):
    """Counting wins converges to a wrong winner on some BTL distribution."""
    assert d.expected_wins.sum(1).argmax() != ra.optimal_order(d)[0]
    check.fails_more_than(0.9, counting_wins_misses(d, 0.001))


@claim("theorem-16", refuted_by={"d": ra.Distribution(ra.upper(0.999999)), "delta": 0.05})
def test_theorem_16(check, d, delta):
    """Under LN, Algorithm 4 as printed recovers an optimal order with probability at least 1 - δ."""

    def fails(sample):
        fit = ra.btl_ml(sample.p_hat)
        return ~(fit.has_minimiser & ra.recovers(fit.scores, d))

    check.fails_at_most(delta, occurrences(fails, d, paper.theorem_16(d, delta)))


@claim(
    "theorem-16/repaired",
    d=LN_NOT_ALL_TIED,
    delta=deltas,
    examples=[{"d": ra.Distribution(ra.upper(0.999999)), "delta": 0.05}],
)
def test_theorem_16_repaired(check, d, delta):
    """Theorem 16 holds if Algorithm 4 returns Borda's order when it has no minimiser."""
    check.fails_at_most(delta, misses("btl-ml", d, paper.theorem_16(d, delta)))


def fitted(theta):
    """P^θ: the BTL matrix of the fit."""
    return 1 / (1 + np.exp(theta[..., :, None] - theta[..., None, :]))


@claim("equation-13", refuted_by={"p_hat": np.array([[0, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0]])})
def test_equation_13(check, p_hat):
    """At the minimiser of Algorithm 4 as printed, each column of P^θ adds up to that of P̂."""
    as_printed = np.triu(p_hat) + np.tril(1 - p_hat.T, -1)  # the objective reads only the entries with i < j
    theta = ra.btl_ml(as_printed).scores
    check.note(f"θ = {theta.round(3) + 0}")
    assert np.allclose(fitted(theta).sum(0) - 1 / 2, p_hat.sum(0))


@claim("equation-13/repaired", d=sized(distributions, max_exponent=0), games=st.integers(1, 20))
def test_equation_13_repaired(check, d, games):
    """Eq. 13 holds when both the objective and the sums leave out the unobserved pairs."""
    p_hat = d.sample(games * d.n, 50, check.rng).p_hat
    fit, observed = ra.btl_ml(p_hat), p_hat + p_hat.mT > 0
    check.count(50)
    assert abs((fitted(fit.scores) * observed - p_hat).sum(-2))[fit.has_minimiser].max(initial=0) < 1e-11
