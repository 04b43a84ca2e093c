"""The paper's bounds, against values computed independently and against a second transcription."""

from math import ceil, exp, isclose, log

import numpy as np
from hypothesis import strategies as st

import rankagg as ra
from rankagg.bounds import paper
from rankagg.checking.claims import claim, deltas
from rankagg.strategies import distributions

ONE_TO_FIVE = ra.Distribution.btl([1, 2, 3, 4, 5])
SECTION_7_2 = ra.Distribution(ra.upper(0.8, 0.51, 0.51, 0.9, 0.7, 0.65))
SECTION_7_3 = ra.Distribution(ra.upper(0.51, 0.46, 0.4, 0.4, 0.49, 0.4, 0.4, 0.4, 0.4, 0.4))
KNOWN = [
    ("rank-centrality", ONE_TO_FIVE, 41930665486480.5),
    ("least-squares", ONE_TO_FIVE, 3220977420.83),
    ("borda", ONE_TO_FIVE, 362808481.08),
    ("btl-ml", ONE_TO_FIVE, 362808481.08),
    ("svm", ONE_TO_FIVE, 179594776.14),
    ("borda", SECTION_7_2, 11868648323.28),
    ("svm", SECTION_7_2, 361624897.73),
    ("svm", SECTION_7_3, 1061638353.93),
    ("btl-ml", ra.Distribution(ra.upper(0.1, 0.4, 0.3)), 61392308.91),
    ("svm", ra.Distribution(ra.upper(0.1, 0.4, 0.3)), 2309932.06),
    ("svm", ra.Distribution(ra.upper(0.1, 0.4, 0.4)), 2677056.98),
    ("btl-ml", ra.Distribution(ra.upper(0.999999)), 26581),
]


@claim("property/bounds/known", examples=[dict(zip(("name", "d", "value"), row)) for row in KNOWN])
def test_known_values(check, name, d, value):
    """At δ = 0.05, the bounds have the values that were computed independently."""
    assert isclose(ra.paper_bound(name, d, 0.05), ceil(value), rel_tol=1e-9)


def least_gap(scores):
    return np.diff(np.unique(scores.round(12))).min()


@claim(
    "property/bounds/as-printed",
    d=distributions("btl", max_exponent=0),
    eps=st.sampled_from([1, 0.3, 0.001]),
    delta=deltas,
    examples=[{"d": ra.Distribution.btl([1, 2, 2]), "eps": 1, "delta": 1}],
)
def test_as_printed(check, d, eps, delta):
    """Each bound equals its formula, copied from the paper in floats."""
    n, P, mu = d.n, d.P_float, d.mu_float[d.mu_float > 0].min()
    p, pi = P[P > 0].min(), ra.rank_centrality(P).scores
    B, ratio = 3 * (12 / mu**2 + 3) * log(12 / mu**2 + 3), pi.max() / pi.min()
    r_pi, r_log, r_borda = least_gap(pi), least_gap(np.log(pi)), least_gap(P.mean(0))
    log_16, log_4 = log(16 * n**2 / delta), log(4 * n**2 / delta)
    for ours, printed in [
        (paper.theorem_2(3, 2, eps), 3 * (6 / eps + 3) * log(6 / eps + 3)),
        (paper.theorem_2(9000, 2, 1), 4500),
        (paper.lemma_3_1(d), 4 / mu),
        (paper.lemma_3_2(d), B),
        (paper.lemma_3_3(d, eps), log(1 / eps) / mu),
        (paper.lemma_3_4(d, eps), B),
        (paper.lemma_3_4(ra.Distribution.btl([1, 2]), 1e-99), log(2e99)),
        (paper.lemma_3_5(d, delta), log(n * (n - 1) / delta) / (mu * p)),
        (paper.theorem_7(d, eps, delta), max(1024 * n / (eps * p * mu) ** 2 * ratio**3 * log_16, B)),
        (paper.corollary_8(d, delta), max(9216 * n / (r_pi * p * mu) ** 2 * ratio**3 * log_16, B)),
        (paper.theorem_10(d, eps, delta), max(128 / (p * mu) ** 2 * (1 + 2 / eps) ** 2 * log_16, B)),
        (paper.corollary_11(d, delta), max(128 / (p * mu) ** 2 * (1 + 6 / r_log) ** 2 * log_16, B)),
        (paper.theorem_14(d, 5 * eps, delta), max(128 / (5 * eps * mu) ** 2 * log_4, B)),
        (paper.corollary_15(d, delta), max(1152 / (r_borda * mu) ** 2 * log_4, B)),
        (paper.theorem_16(d, delta), max(1152 / (r_borda * mu) ** 2 * log_4, B)),
        (paper.lemma_21(d, 8 * eps, delta), max(256 * n / (8 * eps * mu) ** 2 * log(8 * n**2 / delta), B)),
    ]:
        assert printed * (1 - 1e-7) <= ours <= printed * (1 + 1e-7) + 1
    assert isclose(paper.theorem_2_tail(3, 1, 99, eps), 4 * exp(-99 * eps**2 / 72))
    assert isclose(paper.lemma_3_2_tail(d, 999, eps), 4 * exp(-999 * eps**2 * mu**2 / 32))
    assert isclose(paper.lemma_3_4_tail(d, 999, eps), 4 * exp(-999 * eps**2 * mu**2 / 128))
