"""The counterexample search and the audit look where they say that they look."""

import itertools
import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from rankagg.auditing.cases import LEAST_GAP, MOST_ITEMS, MOST_SKEW, cases
from rankagg.checking.claims import claim
from rankagg.counterexamples.search import find_counterexample
from rankagg.model.conditions import CLASSES, Grid
from rankagg.model.conditions.registry import members
from rankagg.model.exact import upper

MEMBER = {name: condition.holds for name, condition in CLASSES.items()}
classes = st.sampled_from(list(MEMBER))


def by_brute_force(under, grid):
    allowed = [
        k
        for k in range(grid.denominator + 1)
        if (grid.ties or 2 * k != grid.denominator) and (grid.extremes or 0 < k < grid.denominator)
    ]
    for row in itertools.product(allowed, repeat=grid.n * (grid.n - 1) // 2):
        P = upper(*(Fraction(k, grid.denominator) for k in row))
        if math.gcd(grid.denominator, *row) == 1 and MEMBER[under](P):
            yield P


@claim(
    "property/enumeration-is-complete",
    under=classes,
    denominator=st.integers(1, 7),
    ties=st.booleans(),
    extremes=st.booleans(),
    cases=20,
    examples=[
        {"under": "btl", "denominator": 15, "ties": False, "extremes": False},
        *({"under": name, "denominator": 6, "ties": True, "extremes": True} for name in CLASSES),
        *({"under": name, "denominator": 4, "ties": True, "extremes": False, "n": 4} for name in CLASSES),
    ],
)
def test_enumeration_is_complete(check, under, denominator, ties, extremes, n=3):
    """A grid holds each matrix of its class and denominator once, and nothing else."""
    grid = Grid(n, denominator, ties, extremes)
    listed = members(CLASSES[under], grid, every_labelling=True).tolist()
    assert sorted(listed) == sorted((P * denominator).tolist() for P in by_brute_force(under, grid))


@claim(
    "property/counterexample-is-smallest", under=st.sampled_from(["ln", "gln", "any"]), k=st.integers(1, 9), cases=10
)
def test_counterexample_is_smallest(check, under, k):
    """No matrix with a smaller denominator than an enumerated witness breaks the predicate."""

    def holds(P):
        return P[0, 1] - P[2, 1] < Fraction(k, 15)

    witness = find_counterexample(holds, under, min_items=3, max_items=3)
    assert not holds(witness.P)
    assert MEMBER[under](witness.P)
    assert all(holds(P) for less in range(1, witness.denominator) for P in by_brute_force(under, Grid(3, less)))


@claim(
    "property/audit-cases-are-in-their-cell",
    under=st.sampled_from(["btl", "ln", "gln"]),
    skewed=st.booleans(),
    cases=6,
)
def test_audit_cases_are_in_their_cell(check, under, skewed):
    """An audit's cases are tie-free members of their class, and reach the stated size, gap and skew."""
    every = [case for part in cases(under, skewed, check.rng) for case in part]
    for case in every:
        wins = case.wins()
        assert MEMBER[under](case.shares.T)
        assert np.array_equal(np.sign(wins - wins.T), np.sign(case.odds - case.odds.T))
        assert (wins + np.eye(case.n)).all()
    assert {case.n for case in every} == set(range(3, MOST_ITEMS + 1))
    assert min(case.gap for case in every) == LEAST_GAP
    assert max(case.skew for case in every) == (MOST_SKEW if skewed else 1)
