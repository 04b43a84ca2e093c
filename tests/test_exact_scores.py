"""Exact input: which algorithms give `Fraction`s for it, and the ties and orders that floats would lose."""

from fractions import Fraction

import numpy as np
import pytest

import rankagg as ra
from rankagg.algorithms import scores
from rankagg.algorithms.bradley_terry import _exact_order
from rankagg.algorithms.registry import exact_scores
from rankagg.model.exact import fractions

HAIR = Fraction(1, 10**30)
EXACT = [ra.borda, ra.rank_centrality, ra.least_squares, ra.btl_ml, ra.bradley_terry, ra.lsr, ra.win_count]


@pytest.mark.parametrize("function", EXACT)
def test_exact_input_keeps_exact_ties(function):
    for weights in ([3, 1, 7, 2, 3], [1, 9, 5, 7, 1], [6, 5, 11, 13, 6]):
        found = function(ra.Distribution.btl(weights).P).scores
        assert found.dtype == float
        assert found[0] == found[4]


def test_exact_scores_are_offered_where_they_are_rational():
    P = ra.upper("1/7", "3/7", "2/7")
    assert ra.rank_centrality(P).exact.tolist() == [Fraction(31, 56), Fraction(3, 14), Fraction(13, 56)]
    assert ra.borda(np.array([P, P.T])).exact[1].tolist() == (P.sum(1) / 3).tolist()
    assert ra.borda(P.astype(float)).exact is ra.least_squares(P).exact is None
    assert ra.copeland(ra.upper(Fraction(1, 2) + Fraction(1, 10**20))).exact.tolist() == [0, 1]
    # Two margins of the cycle are 1/5, though in floats 0.3 - 0.1 is less.
    assert ra.kemeny_scores([[0, "3/10", 0], ["1/10", 0, "1/5"], ["9/10", 0, 0]]).degenerate


def test_exact_scores_at_the_edges():
    unbeaten = ra.upper(0, 0, 0.25)
    assert exact_scores("rank-centrality", ra.Distribution(unbeaten)).tolist() == [0, 0, 0]
    assert exact_scores("rank-centrality", ra.Distribution(unbeaten.T)).tolist() == [0, 0, 0]
    assert exact_scores("svm", ra.Distribution(ra.upper(0.1, 0.4, 0.4))).tolist() == [2, 1, 0]
    assert exact_scores("least-squares", ra.Distribution(unbeaten)).astype(str).tolist() == ["1", "3", "1/3"]


def test_counts_give_exact_scores_too():
    wins = [[0, 1, 2], [3, 0, 1], [1, 1, 0]]
    assert ra.win_count(wins).exact.tolist() == [3, 4, 2]
    pi = ra.lsr(wins).exact
    assert (np.array(wins) @ pi == np.sum(wins, 0) * pi).all()
    assert ra.kemeny_scores([[0, 2, 2], [1, 0, 3], [0, 0, 0]]).exact.tolist() == [2, 1, 0]
    assert ra.ranked_pairs(ra.upper(0.1, 0.6, 0.2)).exact.tolist() == [2, 1, 0]


@pytest.mark.parametrize(("n", "is_exact"), [(40, True), (41, False)])
def test_the_sizes_up_to_which_input_stays_exact(n, is_exact):
    ones = 1 - np.eye(n, dtype=int)
    assert (ra.win_count(ones).exact is not None) == is_exact
    assert (ra.rank_centrality(fractions(ones) / 2).exact is not None) == is_exact
    assert ra.win_count(ones.astype(bool)).exact is None


def test_scores_that_rounding_may_have_swapped_are_put_in_their_exact_order():
    given = np.array([ra.upper(0.5, 0.5, 0.5)] * 4).reshape(2, 2, 3, 3)
    floats = np.array([[[5e6, 5e6 + 1e-8, 1], [3, 2, 1]], [[0, 1e-15, -0.1], [0.1, 0, -0.1]]])
    rounded = scores.Scores(floats, np.zeros((2, 2), bool))
    ordered = rounded.with_exact(given, lambda P: fractions([2, 1, 0]), order_only=True)
    assert (ordered.scores == np.sort(floats)[..., ::-1]).all()
    assert ordered.exact is None
    valued = rounded.with_exact(given, lambda P: fractions([2, 1, 0]))
    assert (np.diff(valued.scores) < 0).all()
    assert valued.exact.shape == (2, 2, 3)
    assert rounded.with_exact(given, lambda P: None).exact is None


@pytest.mark.parametrize("function", [ra.least_squares, ra.btl_ml])
def test_an_exact_order_needs_every_pair(function):
    P = ra.upper(0.5, 0.1, 0.5, 0.5, 0.9, 0.5)
    P[0, 1] = P[1, 0] = P[2, 3] = P[3, 2] = 0
    P[0, 3] = P[3, 0] = P[1, 2] = P[2, 1] = Fraction(1, 2)
    assert np.allclose(function(P).scores, function(P.astype(float)).scores)
    path = fractions([[0, "1/4", 0], ["3/4", 0, "3/4"], [0, "1/4", 0]])
    assert np.allclose(function(path).scores, np.log(3) * np.array([1, -2, 1]) / 3)


def test_exact_counts_give_the_order_of_the_count_weighted_fit():
    even = [[0, 3, 1], [1, 0, 2], [3, 2, 0]]
    uneven = [[0, 3, 1], [1, 0, 3], [3, 5, 0]]
    path = [[0, 3, 0], [1, 0, 2], [0, 2, 0]]
    for wins in map(fractions, [even, uneven, path]):
        assert np.allclose(ra.bradley_terry(wins).scores, ra.bradley_terry(wins.astype(float)).scores)
    close = ra.Distribution.btl([1, 1 + HAIR, 1 - HAIR])
    assert np.argsort(exact_scores("bradley-terry", close)).tolist() == [2, 0, 1]
    for weights in ([3, 1, 7, 2, 3], [1, 9, 5, 7, 1], [6, 5, 11, 13, 6]):
        found = ra.bradley_terry(ra.Distribution.btl(weights, mu=range(1, 11)).expected_wins).scores
        assert found[0] == found[4]


def test_ranked_pairs_tells_majorities_apart_by_a_hair_only_on_fractions():
    P = ra.upper(0.3, 0.7, Fraction(3, 10) + HAIR)
    assert ra.ranked_pairs(P).scores.tolist() == [1, 0, 2]
    assert ra.ranked_pairs(ra.upper(0.3, 0.7, 0.3 + 2e-16).astype(float)).scores.tolist() == [0, 0, 0]


def test_bordas_order_is_not_forced_on_a_fit_with_an_unobserved_pair():
    # Items 0 and 3 have the same odds against each opponent, and so tie, but item 0 has met one more.
    P = ra.Distribution.btl([2, 1, 4, 2]).P.copy()
    P[1, 3] = P[3, 1] = 0
    assert np.allclose(ra.btl_ml(P).scores, np.log([2, 1, 4, 2]) - np.log(2))
    P[2, 3] = P[3, 2] = 0
    assert np.allclose(ra.btl_ml(P).scores, np.log([2, 1, 4, 2]) - np.log(2))


def test_a_float_among_fractions_and_a_record_without_a_limit_give_no_exact_scores():
    assert ra.borda([[0, Fraction(1, 4)], [0.75, 0]]).exact is None
    assert exact_scores(ra.Algorithm("mine", len), ra.Distribution.btl([1, 2])) is None


def test_uneven_games_that_are_not_bradley_terry_get_no_exact_order():
    wins = np.array([[0, 1, 1], [1, 0, 3], [1, 1, 0]])
    assert _exact_order(fractions(wins)) is None
