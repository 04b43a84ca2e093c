"""Section 3: the five parts of Lemma 3, on the empirical matrix P̂. Labels are shuffled, so entry (0, 1) is any."""

import math
from itertools import product

import numpy as np
from hypothesis import strategies as st

import rankagg as ra
from rankagg.bounds import paper
from rankagg.checking.claims import claim, deltas, sized
from rankagg.checking.entry_law import entry_tail
from rankagg.checking.evidence import at_least
from rankagg.checking.recovery import occurrences
from rankagg.strategies import distributions

ANY = sized(distributions, ties=True, extremes=True)
TIMES = st.sampled_from([1, 4, 100])


def expected_entry(d, m):
    mu = d.mu_float[0, 1]
    return d.P_float[0, 1] * (-math.expm1(m * math.log1p(-mu)) if mu < 1 else m > 0)


@claim("lemma-3.1", mu=st.lists(st.integers(1, 9), min_size=3, max_size=3), extra=st.integers(0, 60))
def test_lemma_3_1(check, mu, extra):
    """For m ≥ 4/μ_min, P̂_ij is strongly difference-bounded by (1, 2/(m μ_min), exp(-m μ_min²/2))."""
    d = ra.Distribution.btl([1, 1, 1], mu)
    m, mu_min = paper.lemma_3_1(d) + extra, float(d.mu_min)
    few = math.floor(m * d.mu[0, 1] / 2)  # the bad event: the pair gets at most this many games
    assert 1 - at_least(few + 1, m, d.mu_float[0, 1]) <= math.exp(-m * mu_min**2 / 2)

    def entry(counts):
        wins = np.zeros((len(counts), 2, 2))
        wins[:, 0, 1], wins[:, 1, 0] = counts[:, 0], counts[:, 1]
        return ra.comparison_from_wins(wins)[:, 0, 1]

    # P̂_01 depends on a sample only through its wins, its losses and the rest. Try every sample and every change.
    samples = np.array([(won, lost, m - won - lost) for won in range(m + 1) for lost in range(m + 1 - won)])
    for removed, added in product(np.eye(3, dtype=int), repeat=2):
        before = samples[samples @ removed > 0]
        change = abs(entry(before - removed + added) - entry(before))
        assert change.max() <= 1
        assert change[m - before[:, 2] > few].max(initial=0) <= 2 / (m * mu_min)


def check_tail(check, d, m, centre, epsilon, bound):
    check.fails_at_most(bound, occurrences(lambda sample: abs(sample.p_hat[:, 0, 1] - centre) >= epsilon, d, m))
    if m * d.mu[0, 1] < 10**6:  # the exact sum has a term for each likely number of games
        assert entry_tail(m, d.mu_float[0, 1], d.P_float[0, 1], centre, epsilon) <= bound


@claim("lemma-3.2", d=ANY, times=TIMES, delta=deltas)
def test_lemma_3_2(check, d, times, delta):
    """For m ≥ B(μ_min), Pr(|P̂_ij - E P̂_ij| ≥ ε) ≤ 4 exp(-m ε² μ_min² / 32)."""
    m = paper.lemma_3_2(d) * times
    epsilon = math.sqrt(32 * math.log(4 / delta) / (m * d.mu_min**2))
    check_tail(check, d, m, expected_entry(d, m), epsilon, paper.lemma_3_2_tail(d, m, epsilon))


@claim("lemma-3.3", d=ANY, epsilon=st.sampled_from([0.1, 0.9, 0.5, 1e-3]))
def test_lemma_3_3(check, d, epsilon):
    """E P̂_ij = P_ij (1 - (1 - μ_ij)^m), which is within ε of P_ij once m ≥ ln(1/ε) / μ_min."""
    m = paper.lemma_3_3(d, epsilon)
    assert abs(expected_entry(d, m) - d.P_float[0, 1]) <= epsilon
    # A coin of bias P̂_ij lands heads with probability E P̂_ij.
    heads = check.rng.random(4000) < d.sample(m, 4000, check.rng).p_hat[:, 0, 1]
    check.frequencies(heads.sum(), 4000, expected_entry(d, m))


@claim("lemma-3.4", d=ANY, times=TIMES, delta=deltas)
def test_lemma_3_4(check, d, times, delta):
    """For m ≥ max(B(μ_min), ln(2/ε) / μ_min), Pr(|P̂_ij - P_ij| ≥ ε) ≤ 4 exp(-m ε² μ_min² / 128)."""
    m = paper.lemma_3_2(d) * times
    epsilon = math.sqrt(128 * math.log(4 / delta) / (m * d.mu_min**2))
    assert m >= paper.lemma_3_4(d, epsilon)
    check_tail(check, d, m, d.P_float[0, 1], epsilon, paper.lemma_3_4_tail(d, m, epsilon))


@claim(
    "lemma-3.5",
    d=sized(distributions, ties=True),
    delta=deltas,
    examples=[{"d": ra.Distribution.btl([1] * 6), "delta": 0.05}],
)
def test_lemma_3_5(check, d, delta):
    """For m ≥ ln(n(n-1)/δ) / (μ_min P_min), every P̂_ij is positive with probability at least 1 - δ."""
    m, off_diagonal = paper.lemma_3_5(d, delta), ~np.eye(d.n, dtype=bool)
    union_bound = np.exp(float(m) * np.log1p(-d.expected_wins[off_diagonal].astype(float))).sum()
    assert union_bound <= delta * (1 + 1e-12)
    # The lemma is nearly tight, so sampling cannot support it; it must not refute it.
    check.not_refuted(delta, occurrences(lambda sample: (sample.p_hat[:, off_diagonal] == 0).any(-1), d, m))
