"""The paper's bounds at the ends of their ranges, and outside their hypotheses."""

import math
from fractions import Fraction

import numpy as np
import pytest

import rankagg as ra
from rankagg.bounds import paper

FIVE = ra.Distribution.btl([1, 2, 3, 4, 5])
LN, GLN, CYCLE = (ra.Distribution(ra.upper(*x)) for x in [(0.1, 0.4, 0.3), (0.1, 0.4, 0.4), (0.4, 0.6, 0.4)])
TIED = ra.Distribution.btl([1, 1, 1])


def test_bounds_do_not_overflow_and_take_floats():
    assert ra.paper_bound("rank-centrality", ra.Distribution.btl([1, 10**100]), 0.05) > 10**500
    floats = ra.Distribution.btl([0.1 + 0.2, 0.3, 0.6])
    for name in ("rank-centrality", "least-squares", "borda"):
        assert ra.paper_bound(name, floats) == pytest.approx(
            ra.paper_bound(name, ra.Distribution.btl([1, 1, 2]), 0.05), abs=1
        )
    assert paper.theorem_20(FIVE, 0.05, np.ones(5)) == 899202921
    close = ra.Distribution.btl([10**20, 10**20 + 1])
    assert paper.corollary_11(close, 1) == pytest.approx(128 * 4 * 36e40 * math.log(64))


def test_bounds_at_their_edges():
    assert paper.lemma_3_3(FIVE, 2) == 0
    assert paper.lemma_3_4(ra.Distribution.btl([1, 1, 1]), 1e-300) == math.ceil(3 * math.log(2e300))
    with pytest.raises(ra.InputError, match=r"^mu\[0, 1\] is 0"):
        paper.lemma_3_1(ra.Distribution(LN.P, [0, 1, 1]))
    with pytest.raises(ra.InputError, match="every entry of P is 1/2"):
        ra.paper_bound("rank-centrality", ra.Distribution.btl([1, 1 + 1.5e-12]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ra.paper_bound("rank-centrality", LN, 0.05), r"^Corollary 8 needs the BTL condition.*P\[1, 2\]"),
        (lambda: ra.paper_bound("least-squares", LN, 0.05), "^Corollary 11 needs the BTL"),
        (lambda: ra.paper_bound("borda", GLN, 0.05), "^Corollary 15 needs the LN.*item 1 beats item 2"),
        (lambda: ra.paper_bound("btl-ml", GLN, 0.05), "^Theorem 16 needs the LN"),
        (lambda: ra.paper_bound("svm", CYCLE, 0.05), "^Theorem 20 needs the GLN.*cycle"),
        (lambda: ra.paper_bound("svm", TIED, 0.05), r"^P\[0, 1\] is 1/2: Theorem 20 allows no tie"),
        (lambda: ra.paper_bound("svm", LN, 1), r"delta in \(0, 1\)"),
        (lambda: ra.paper_bound("borda", TIED, 0.05), "every entry of P is 1/2"),
        (lambda: ra.paper_bound("borda", ra.Distribution(LN.P, [1, 0, 1]), 0.05), r"^mu\[0, 2\] is 0"),
        (lambda: ra.paper_bound("borda", LN, 0), "^delta must"),
        (lambda: ra.paper_bound("borda", LN, 1.5), "^delta must"),
        (lambda: ra.paper_bound("borda", LN, math.nan), "^delta must"),
        (lambda: ra.paper_bound("borda", LN, "0.05"), "^delta must"),
        (lambda: ra.paper_bound("copeland", LN, 0.05), "copeland has no bound in the paper"),
        (lambda: ra.paper_bound("elo", LN, 0.05), "unknown algorithm 'elo': choose from rank-centrality, "),
        (lambda: paper.theorem_7(LN, 0.1, 0.05), "^Theorem 7 needs"),
        (lambda: paper.theorem_7(FIVE, 1.01, 0.05), r"epsilon must lie in \(0, 1\]"),
        (lambda: paper.theorem_10(FIVE, 1.01, 0.05), "epsilon"),
        (lambda: paper.theorem_10(FIVE, 0, 0.05), "epsilon"),
        (lambda: paper.theorem_10(ra.Distribution(ra.upper(1)), 1, 0.05), r"^P\[1, 0\] is 0"),
        (lambda: paper.theorem_14(FIVE, 5.66, 0.05), r"5.657\]"),
        (lambda: paper.lemma_21(FIVE, 8.1, 0.05), "epsilon"),
        (lambda: paper.lemma_3_2_tail(FIVE, 9, 2 * math.sqrt(2)), r"2.828\)"),
        (lambda: paper.lemma_3_4_tail(FIVE, 9, 4 * math.sqrt(2)), r"5.657\)"),
        (lambda: paper.lemma_3_4(FIVE, 4 * math.sqrt(2)), r"5.657\)"),
        (lambda: paper.lemma_3_3(FIVE, math.inf), "epsilon"),
        (lambda: paper.theorem_2_tail(3, 4, 9, 12.5), r"12\]"),
        (lambda: paper.theorem_20(GLN, 0.05, np.ones(3)), "alpha must"),
        (lambda: paper.theorem_20(LN, 0.05, np.ones(2)), "alpha must"),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises(ra.InputError, match=message):
        call()


@pytest.mark.parametrize("x", [Fraction(1, 10**400), Fraction(1, 2), 1 - Fraction(1, 10**30), 2, Fraction(10**400)])
def test_a_logarithm_keeps_its_digits_near_1_and_far_from_it(x):
    x = Fraction(x)
    expected = float(x - 1) if abs(x - 1) < 1e-9 else math.log(x.numerator) - math.log(x.denominator)
    assert float(paper.ln(x)) == pytest.approx(expected, rel=1e-15, abs=0)


def test_theorem_20_reads_alpha_as_floats_of_any_scale():
    assert paper.theorem_20(FIVE, 0.05, [3] * 5) == paper.theorem_20(FIVE, 0.05, np.ones(5))
