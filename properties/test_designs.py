"""The designs and the tabulated sampler against their definitions."""

import math

import numpy as np
from hypothesis import strategies as st
from scipy.stats import binom

import rankagg as ra
from rankagg.model.tables import Tables
from rankagg.strategies import designs, distributions

TRIALS = 4000


@ra.claim(
    "property/designs",
    d=distributions(min_items=4, max_items=5, ties=True, extremes=True),
    design=designs(4),
    m=st.integers(1, 6),
    # Forty draws can miss a random graph on which "all m games or none" shows.
    examples=[{"d": ra.Distribution.btl([1, 2, 3, 4]), "design": ra.Design.erdos_renyi(0.5), "m": 4}],
    cases=40,
)
def test_each_count(check, d, design, m):
    """Under each design, the wins of one item over another have the law that its definition gives them."""
    rates = design.rates(d)
    k = np.arange(m + 1)[:, None, None]
    law = binom.pmf(k, m, rates * d.P_float.T)
    if design.name.startswith("erdos-renyi"):  # all m games or none
        law = rates * binom.pmf(k, m, d.P_float.T) + (1 - rates) * (k == 0)
    wins = design.sample(d, m, TRIALS, check.rng).wins
    check.frequencies((wins[:, None] == k).sum(0), TRIALS, law)


@ra.claim(
    "property/sampler/tables",
    d=distributions(max_items=5, ties=True, extremes=True),
    largest_mean=st.integers(5, 48),
    examples=[{"d": ra.Distribution.btl([1, 1]), "largest_mean": 48}],
    cases=20,
)
def test_tables(check, d, largest_mean):
    """Drawn from tables, a sample holds m comparisons, and each outcome's count and each item's wins are binomial."""
    chances = d.expected_wins.astype(float)
    m = math.floor(largest_mean / chances.max())
    trials = 5 * TRIALS
    wins = Tables(d, m).sample(trials, check.rng).wins.astype(int)
    assert (wins.sum((1, 2)) == m).all()
    counts = np.column_stack([wins.reshape(trials, -1), wins.sum(2)])
    seen = np.array([np.bincount(column, minlength=m + 1) for column in counts.T])
    law = binom.pmf(np.arange(m + 1), m, np.append(chances, chances.sum(1).clip(0, 1))[:, None])
    check.frequencies(seen, trials, law)
    check.frequencies(seen.cumsum(1)[:, :-1], trials, law.cumsum(1)[:, :-1].clip(0, 1 - 1e-15))
