"""The sampler against the model's definition, at sizes from one comparison to 1e40."""

import math
from collections import Counter

import numpy as np
from hypothesis import strategies as st
from scipy.special import ndtr

import rankagg as ra
from rankagg.checking.claims import claim, sized
from rankagg.strategies import distributions

ANY = sized(distributions, items=(4, 7), ties=True, extremes=True)
TRIALS = 4000


@claim("property/sampler/one-at-a-time", d=distributions(max_items=3, ties=True, extremes=True), m=st.integers(1, 4))
def test_one_comparison_at_a_time(check, d, m):
    """Whole samples have the law that drawing one pair and one outcome at a time gives them."""
    law = {(0,) * d.n**2: 1.0}
    for _ in range(m):
        before, law = law, {}
        for wins, chance in before.items():
            for winner, loser in np.ndindex(d.n, d.n):
                after = list(wins)
                after[winner * d.n + loser] += 1
                law[tuple(after)] = (
                    law.get(tuple(after), 0) + chance * d.mu_float[winner, loser] * d.P_float[loser, winner]
                )
    drawn = d.sample(m, TRIALS, check.rng).wins.reshape(TRIALS, -1)
    seen = Counter(map(tuple, drawn.tolist()))
    assert seen.keys() <= law.keys()
    check.frequencies([seen[wins] for wins in law], TRIALS, list(law.values()))


@claim("property/sampler/equation-3", d=ANY, m=st.integers(0, 60))
def test_equation_3(check, d, m):
    """A sample holds m comparisons, and p_hat is Eq. 3 of them."""
    sample = d.sample(m, 5, check.rng)
    for wins, p_hat in zip(sample.wins, sample.p_hat):
        assert wins.sum() == m
        for i, j in np.ndindex(d.n, d.n):
            games = wins[i, j] + wins[j, i]
            assert p_hat[i, j] == (wins[j, i] / games if games else 0)


@claim(
    "property/sampler/moments",
    d=sized(distributions, items=(4, 7), max_exponent=0),
    power=st.integers(10, 24),
    cases=40,
)
def test_moments(check, d, power):
    """From 1e10 to 1e24 comparisons, each count has the right mean and spread, and a sample's counts add up to m."""
    m, p = 10**power, d.expected_wins.astype(float)
    wins, cells = d.sample(m, TRIALS, check.rng).wins, p > 0
    assert np.allclose(wins.sum((1, 2)), float(m), rtol=1e-14, atol=0)
    z = (wins - m * p)[:, cells] / np.sqrt(m * p * (1 - p))[cells]
    cuts = np.array([-2, -1, 0, 1, 2])
    check.frequencies((z[..., None] < cuts).sum(0), TRIALS, ndtr(cuts))


@claim(
    "property/sampler/large", examples=[{"m": m} for m in (10**12, 10**12 + 1, 10**15, 10**17, 2**62, 2**63, 10**30)]
)
def test_where_numpy_fails(check, m):
    """Around the sizes at which NumPy's binomial goes wrong, a fair coin's count keeps its tails."""
    z = (ra.Distribution.btl([1, 1]).sample(m, 400_000, check.rng).wins[:, 0, 1] - m / 2) / math.sqrt(m / 4)
    cuts = np.array([-4.0, -3, 3, 4])
    check.frequencies((z[:, None] < cuts).sum(0), len(z), ndtr(cuts))


@claim("property/sampler/rare", power=st.integers(10, 40), mean=st.integers(1, 9), rare_pair=st.booleans())
def test_rare_outcomes(check, power, mean, rare_pair):
    """An outcome expected a few times in 1e10 to 1e40 comparisons has Poisson's law, and its share survives."""
    m, odds = 10**power, 10**power // mean
    d = ra.Distribution(ra.upper(1, 1, 1), [2, odds, odds]) if rare_pair else ra.Distribution.btl([odds, 1])
    sample = d.sample(m, TRIALS, check.rng)
    counts = sample.wins[:, 1, 0]
    assert ((sample.p_hat[:, 0, 1] > 0) == (counts > 0)).all()
    poisson = [math.exp(-mean) * mean**k / math.factorial(k) for k in range(12)]
    check.frequencies([(counts == k).sum() for k in range(12)], TRIALS, poisson)
