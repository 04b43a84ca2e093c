"""Section 6: SVM-RankAggregation under the generalized low-noise condition."""

from itertools import combinations

import numpy as np

import rankagg as ra
from rankagg.bounds import paper
from rankagg.checking.claims import claim, deltas, sized
from rankagg.checking.recovery import misses
from rankagg.model.conditions import gln_by_definition, satisfies_gln
from rankagg.strategies import distributions, ln_matrices, matrices


@claim("definition-17", P=sized(ln_matrices, ties=True, extremes=True), cases=60)
def test_ln_implies_gln(check, P):
    """Every LN matrix is GLN, with α = (1, ..., 1)."""
    assert satisfies_gln(P, np.ones(len(P), dtype=int))


@claim("proposition-19", P=sized(matrices, extremes=True), cases=60)
def test_proposition_19(check, P):
    """A tie-free P is GLN if and only if a hyperplane through the origin separates its induced data set.

    Each side has an exact certificate: α, or rows that add up to 0 and so cannot all be on the positive side.
    """
    rows = {(i, j): np.sign(P[j, i] - P[i, j]) * (P[:, i] - P[:, j]) for i, j in combinations(range(len(P)), 2)}
    alpha = gln_by_definition(P)
    if alpha is None:
        cycle = ra.classify(P).cycle
        assert (sum(rows[tuple(sorted(arc))] for arc in zip(cycle, cycle[1:] + cycle[:1])) == 0).all()
    else:
        assert satisfies_gln(P, alpha)
        assert all(alpha @ row > 0 for row in rows.values())
    assert ra.svm_rank(P).hard_margin == (alpha is not None)


@claim("theorem-20", d=sized(distributions, "gln", extremes=True), delta=deltas)
def test_theorem_20(check, d, delta):
    """Under tie-free GLN, the SVM recovers an optimal order with probability at least 1 - δ (r_min over i ≠ j)."""
    m = paper.theorem_20(d, delta)
    assert m <= paper.theorem_20(d, delta, ra.classify(d.P).alpha) * (1 + 1e-6), "no other α asks for less"
    check.fails_at_most(delta, misses("svm", d, m))
