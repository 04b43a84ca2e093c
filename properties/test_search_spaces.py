"""The counterexample search and the audit look where they say that they look."""

import itertools
import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from rankagg.auditing.cases import LEAST_GAP, MOST_ITEMS, MOST_SKEW, cases
from rankagg.checking.claims import claim
from rankagg.counterexamples.grid import Entries, numerators, relabellings
from rankagg.counterexamples.search import find_counterexample
from rankagg.model.conditions import is_btl, is_gln, is_ln
from rankagg.model.exact import upper

MEMBER = {"btl": is_btl, "ln": is_ln, "gln": is_gln, "any": lambda P: True}
classes = st.sampled_from(list(MEMBER))


def by_brute_force(under, denominator, entries):
    allowed = [
        k
        for k in range(denominator + 1)
        if (entries.ties or 2 * k != denominator) and (entries.extremes or 0 < k < denominator)
    ]
    for row in itertools.product(allowed, repeat=3):
        P = upper(*(Fraction(k, denominator) for k in row))
        if math.gcd(denominator, *row) == 1 and MEMBER[under](P):
            yield P


@claim(
    "property/enumeration-is-complete",
    under=classes,
    denominator=st.integers(1, 7),
    ties=st.booleans(),
    extremes=st.booleans(),
    cases=20,
    examples=[{"under": "btl", "denominator": 15, "ties": False, "extremes": False}],
)
def test_enumeration_is_complete(check, under, denominator, ties, extremes):
    """The grid on three items holds each matrix of its class and denominator once, and nothing else."""
    entries = Entries(ties, extremes)
    listed = relabellings(numerators(under, 3, denominator, entries)).tolist()
    assert sorted(listed) == sorted((P * denominator).tolist() for P in by_brute_force(under, denominator, entries))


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
    assert all(holds(P) for less in range(1, witness.denominator) for P in by_brute_force(under, less, Entries()))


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
