"""The strategies stay inside their classes, and reach the hard places."""

import random
from fractions import Fraction

import numpy as np
from hypothesis import Phase, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

import rankagg as ra
from rankagg.algorithms.limits import exact_scores
from rankagg.checking.claims import claim
from rankagg.checking.optimality import wrong_pairs
from rankagg.strategies import (
    btl_matrices,
    cyclic_matrices,
    distributions,
    gln_matrices,
    ln_matrices,
    matrices,
    pair_weights,
)

HALF = Fraction(1, 2)


@st.composite
def requests(draw, under, exclusive=False):
    """Options, and a matrix drawn with them."""
    low = draw(st.sampled_from([2, 3, 4, 5, 8, 19]))
    options = {"min_items": low, "max_items": low + 1, "ties": draw(st.booleans()), "extremes": draw(st.booleans())}
    return options, draw(matrices(under, exclusive=exclusive, **options))


@claim("property/strategies/btl", allowed=["btl"], asked=requests("btl"))
@claim("property/strategies/ln", allowed=["btl", "ln"], asked=requests("ln"))
@claim("property/strategies/ln-not-btl", allowed=["ln"], asked=requests("ln", exclusive=True))
@claim("property/strategies/gln", allowed=["btl", "ln", "gln"], asked=requests("gln"))
@claim("property/strategies/gln-not-ln", allowed=["gln"], asked=requests("gln", exclusive=True))
@claim("property/strategies/cyclic", allowed=["cyclic"], asked=requests("cyclic"))
def test_sound(check, allowed, asked):
    """From 2 to 20 items, the matrices are rational, in {allowed}, and have ties and 0/1 entries only on request."""
    options, P = asked
    entries = set(P[~np.eye(len(P), dtype=bool)])
    assert ra.classify(P).name in allowed
    assert options["min_items"] <= len(P) <= options["max_items"]
    assert all(type(entry) is Fraction for entry in P.flat)
    assert options["ties"] or HALF not in entries
    assert options["extremes"] or 0 not in entries


@claim("property/strategies/mu", even=pair_weights(4, skewed=False), skewed=pair_weights(4, skewed=True))
def test_pair_weights(check, even, skewed):
    """μ is positive, adds up to 1, and is uniform or skewed as asked."""
    assert set(even) == {Fraction(1, 6)}
    assert skewed.sum() == 1
    assert 0 < skewed.min() < skewed.max()


def first(check, strategy, condition, *phases):
    search = settings(max_examples=3000, phases=[Phase.generate, *phases], database=None)
    try:
        return find(strategy, condition, settings=search, random=random.Random(int(check.rng.integers(2**62))))
    except NoSuchExample:
        raise AssertionError("none of 3,000 draws got there") from None


def spread(values):
    return max(values) / min(values)


def near_tie(P):
    return abs(P - HALF).min() < Fraction(1, 10**4)


HARD_PLACES = {
    "a BTL near-tie": (btl_matrices(), near_tie),
    "an LN near-tie": (ln_matrices(exclusive=True), near_tie),
    "a GLN near-tie": (gln_matrices(exclusive=True), near_tie),
    "a weight ratio of 1e6": (btl_matrices(), lambda P: spread(ra.classify(P).weights) >= 10**6),
    "a skew of 1000:1": (distributions(), lambda d: d.mu.max() >= 1000 * d.mu_min),
    "a uniform μ": (distributions(min_items=3), lambda d: d.mu.max() == d.mu_min),
    "an LN matrix that breaks rank centrality": (
        ln_matrices(),
        lambda P: wrong_pairs(exact_scores("rank-centrality", P), P, strict=True),
    ),
    "BTL inside LN": (ln_matrices(min_items=4), lambda P: ra.classify(P).name == "btl"),
    "a cycle among any": (matrices(), lambda P: ra.classify(P).name == "cyclic"),
    "a BTL tie": (btl_matrices(ties=True), lambda P: (P == HALF).any()),
    "an LN tie": (ln_matrices(exclusive=True, ties=True), lambda P: (P == HALF).any()),
    "an LN certainty": (ln_matrices(exclusive=True, extremes=True), lambda P: (P == 1).any()),
    "a GLN certainty": (gln_matrices(exclusive=True, extremes=True), lambda P: (P == 1).any()),
    "the last label first": (btl_matrices(min_items=4), lambda P: ra.classify(P).order[0] == len(P) - 1),
    "20 items": (ln_matrices(min_items=17, max_items=20), lambda P: len(P) == 20),
}


@claim("property/strategies/reach", examples=[{"place": place} for place in HARD_PLACES])
def test_reach(check, place):
    """The strategies reach near-ties, extreme weights, skew, failures of rank centrality, ties and certainties."""
    strategy, condition = HARD_PLACES[place]
    assert condition(first(check, strategy, condition))


@claim("property/strategies/shrinking")
def test_shrinking(check):
    """Each strategy shrinks to the fewest items and to one-digit denominators."""
    for strategy in (
        btl_matrices(min_items=3),
        ln_matrices(exclusive=True),
        gln_matrices(exclusive=True),
        cyclic_matrices(),
    ):
        P = first(check, strategy, lambda P: True, Phase.shrink)
        assert len(P) == 3
        assert max(entry.denominator for entry in P.flat) < 10
