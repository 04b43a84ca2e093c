"""Section 2: optimal orders, and Kutin's inequality."""

import math
from itertools import permutations

from hypothesis import strategies as st

import rankagg as ra
from rankagg.bounds import paper
from rankagg.checking.claims import claim, deltas, sized
from rankagg.checking.entry_law import entry_tail
from rankagg.strategies import distributions


@claim("equation-2", d=sized(distributions, items=(4, 5), ties=True, extremes=True))
def test_optimal_orders(check, d):
    """The orders that rankagg calls optimal are exactly those of least disagreement error (Eq. 1)."""
    pairs = list(permutations(range(d.n), 2))
    errors = {
        order: sum(d.mu[i, j] * d.P[i, j] for i, j in pairs if order.index(i) < order.index(j))
        for order in permutations(range(d.n))
    }
    least = min(errors.values())
    assert errors[tuple(ra.optimal_order(d))] == least
    for order, error in errors.items():
        assert d.error(order) == error
        assert ra.is_optimal(order, d) == (error == least)


@claim("theorem-2", pairs=st.integers(1, 10), percent=st.integers(0, 99), times=st.integers(1, 20), delta=deltas)
def test_theorem_2(check, pairs, percent, times, delta):
    """A strongly difference-bounded function leaves its mean by ε with probability at most 4 exp(-m ε² / 8 λ²).

    The functions are an entry of P̂, whose constants Lemma 3.1 gives, and a plain mean, which has no bad event.
    """
    p = percent / 100
    for mu, lam, K in [(1 / pairs, 2 * pairs, 1 / (2 * pairs**2)), (1, 1, 10)]:
        m = paper.theorem_2(1, lam, K) * times
        epsilon = lam * math.sqrt(8 * math.log(4 / delta) / m)
        mean = p * (1 - (1 - mu) ** m)
        assert entry_tail(m, mu, p, mean, epsilon) <= paper.theorem_2_tail(lam, K, m, epsilon)
