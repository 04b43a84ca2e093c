import math
import tracemalloc

import numpy as np
import pytest

import rankagg as ra
from rankagg.algorithms import newton, svm
from rankagg.algorithms.registry import ALGORITHMS
from rankagg.algorithms.sparse_fit import Pairs, fit_pairs
from rankagg.algorithms.theory import exact_scores
from rankagg.bounds import paper
from rankagg.checking import evidence
from rankagg.rankers.ranker import Ranker
from rankagg.targets.order import wrong_pairs

FIVE = ra.Distribution.btl([1, 2, 3, 4, 5])
LN, GLN, CYCLE = (ra.Distribution(ra.upper(*x)) for x in [(0.1, 0.4, 0.3), (0.1, 0.4, 0.4), (0.4, 0.6, 0.4)])
TIED = ra.Distribution.btl([1, 1, 1])


def test_known_scores():
    assert np.allclose(ra.rank_centrality(LN.P).scores, np.array([135, 41, 51]) / 227)
    assert np.allclose(ra.least_squares(LN.P).scores, [0.8675632284814613, -0.4499755723163386, -0.41758765616512267])
    assert np.allclose(
        ra.btl_ml(LN.P).scores, [0.7332924729941648, -0.2938101294700068, -0.43948234352415794], 0, 1e-13
    )
    assert np.allclose(ra.svm_rank(LN.P).alpha, np.array([-22, 27, 35]) / 23, 0, 1e-9)
    assert ra.rank_centrality(LN.P).order.tolist() == [0, 2, 1]


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("batch", [(), (0,), (2, 3)])
def test_shapes_and_an_empty_sample(name, batch):
    nothing = np.zeros((*batch, 4, 4))
    fit = ALGORITHMS[name].function(nothing)
    assert (fit.scores.shape, np.shape(fit.degenerate)) == ((*batch, 4), batch)
    assert not fit.scores.any()
    assert fit.degenerate.all()


@pytest.mark.parametrize("name", ALGORITHMS)
def test_input_is_left_alone(name):
    P = CYCLE.P_float.copy()
    ALGORITHMS[name].function(P)
    assert (CYCLE.P_float == P).all()


def test_the_soft_margin_keeps_ties():
    fit = ra.svm_rank(CYCLE.P)
    assert not fit.hard_margin
    assert len(set(fit.scores)) == 1
    assert (
        exact_scores("svm", CYCLE)
        is exact_scores("svm", TIED)
        is exact_scores("bradley-terry", ra.Distribution(LN.P, [1, 2, 3]))
        is None
    )


def test_stacked_svm_trials_match_single_ones():
    p_hat = FIVE.sample(300, 1500).p_hat
    together = ra.svm_rank(p_hat)
    for t in (0, 700, 1499):
        assert np.allclose(together.alpha[t], ra.svm_rank(p_hat[t]).alpha, atol=1e-3)


@pytest.mark.parametrize("n", [30, 700])
def test_a_long_chain_converges(n):
    wins = 3 * np.eye(n, k=1) + np.eye(n, k=-1)
    listed = fit_pairs(Pairs(n, np.arange(n - 1), np.arange(1, n)), np.full(n - 1, 3.0), np.ones(n - 1))
    assert np.allclose(np.diff(listed), -math.log(3), rtol=0, atol=1e-8)
    assert np.allclose(ra.bradley_terry(wins).scores, listed, rtol=0, atol=1e-6)


def test_rank_centrality_survives_a_ratio_beyond_floats():
    wins = 9 * np.eye(400, k=1) + np.eye(400, k=-1)
    for labels in (np.arange(400), np.arange(400)[::-1]):
        pi = ra.rank_centrality(ra.comparison_from_wins(wins[np.ix_(labels, labels)])).scores[labels]
        assert np.allclose(pi[:3], [8 / 9, 8 / 81, 8 / 729])


def test_a_start_changes_nothing():
    pairs, wins = Pairs(3, np.array([0, 1]), np.array([1, 2])), np.array([[3.0, 2], [1, 1]])
    assert np.allclose(fit_pairs(pairs, *wins, start=np.array([-30.0, 40, 0])), fit_pairs(pairs, *wins))
    assert fit_pairs(Pairs(1, np.array([], int), np.array([], int)), np.zeros(0), np.zeros(0)).tolist() == [0]


def test_an_unconverged_fit_raises(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 2)
    with pytest.raises(ra.ConvergenceError, match="2 Newton steps"):
        ra.btl_ml(LN.P)


@pytest.mark.parametrize("n", [5, 40])
def test_newton_needs_few_steps(monkeypatch, n):
    monkeypatch.setattr(newton, "MAX_STEPS", 8)
    d = ra.Distribution.btl(np.arange(1.0, n + 1))
    assert ra.btl_ml(d.sample(10**6, 50).p_hat).has_minimiser.all()


def test_recovery_takes_a_name_an_algorithm_or_a_function():
    def win_rates(wins):
        rates = wins / np.maximum(wins + wins.T, 1)
        wins[:] = 0
        return rates.sum(1).tolist()

    runs = [ra.recovery(ranker, FIVE, 300, trials=500, rng=1) for ranker in ("borda", ra.borda, win_rates)]
    assert runs[0] == runs[1] == runs[2]
    assert 0 < runs[0].interval[0] < runs[0].rate < runs[0].interval[1] < 1
    assert Ranker(lambda wins: ra.bradley_terry(wins))(np.array([[0.0, 1], [1, 0]])).tolist() == [0, 0]


def test_a_million_trials_run_in_bounded_memory():
    tracemalloc.start()
    found = ra.recovery("borda", FIVE, 10**6, trials=10**6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.successes == found.trials == 10**6
    assert peak < 20e6


def test_the_interval_is_clopper_and_pearsons():
    from scipy.stats import binomtest

    for k in (0, 1, 7, 20):
        assert np.allclose(evidence.proportion_interval(k, 20), binomtest(k, 20).proportion_ci())


def test_the_three_way_test_at_its_edges():
    assert evidence.weigh(1, None) == evidence.Evidence("supported", 0, 0)
    assert evidence.weigh(0.5, lambda trials, rng: trials // 2, looks=3) == evidence.Evidence("inconclusive", 69, 140)
    assert evidence.weigh(0.5, lambda trials, rng: trials) == evidence.Evidence("refuted", 37, 37)
    assert evidence.weigh(0.5, lambda trials, rng: rng.integers(trials), 3) == evidence.weigh(
        0.5, lambda trials, rng: rng.integers(trials), 3
    )
    assert evidence.consistent([0, 34], 34, 0.5) is evidence.consistent([0, 5], 5, [0, 1]) is True
    assert (
        evidence.consistent(0, 35, 0.5)
        is evidence.consistent(35, 35, 0.5)
        is evidence.consistent([1, 0], 5, 0)
        is False
    )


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
        (lambda: ra.svm_rank(LN.P, C=0), "^C must"),
        (lambda: ra.svm_rank(LN.P, C=math.inf), "^C must"),
        (lambda: ra.svm_rank(np.zeros((2001, 2001))), "at most 2000 items"),
        (lambda: ra.recovery(lambda wins: [1, 2], LN, 9), "must return 3 scores, but returned"),
        (lambda: ra.recovery("borda", LN, 9, trials=0), "^trials must"),
        (lambda: ra.recovery("borda", LN, -9), "^m must"),
        (
            lambda: ra.recovery("borda", ra.Distribution.btl([10**14, 10**14 + 1]), 10**40),
            "items 1 and 0 is under 1e-12",
        ),
        (lambda: ra.recovery("borda", ra.Distribution(ra.upper(0.1, 0.3, "0.3999999999999")), 10**40), "under 1e-12"),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises(ra.InputError, match=message):
        call()


def test_exact_scores_at_the_edges():
    unbeaten = ra.upper(0, 0, 0.25)
    assert exact_scores("rank-centrality", ra.Distribution(unbeaten)).tolist() == [0, 0, 0]
    assert exact_scores("rank-centrality", ra.Distribution(unbeaten.T)).tolist() == [0, 0, 0]
    assert exact_scores("svm", GLN).tolist() == [2, 1, 0]
    assert exact_scores("least-squares", ra.Distribution(unbeaten)).astype(str).tolist() == ["1", "3", "1/3"]


def test_wrong_pairs_count_ties_unless_strict():
    scores = np.array([1.0, 0, 1])
    assert wrong_pairs(scores, LN.P) == [(0, 2), (1, 2)]
    assert wrong_pairs(scores, LN.P, strict=True) == [(1, 2)]
    assert ra.is_optimal([0, 1, 2], LN)
    assert not ra.is_optimal([2, 1, 0], LN)


def test_optimal_orders_of_a_cycle_are_exact_on_fractions_and_forgive_rounding():
    rotations = [[0, 1, 2], [1, 2, 0], [2, 0, 1]]
    tilted = ra.Distribution(ra.upper("0.4", "0.59999999999999999999", "0.4"))
    assert [ra.is_optimal(order, tilted) for order in rotations] == [True, False, False]
    rounded = ra.Distribution(ra.upper("0.4", "0.59999999999999", "0.4").astype(float))
    assert all(ra.is_optimal(order, rounded) for order in rotations)


def test_many_sparse_items_are_fitted_in_little_memory():
    n, rng = 3000, np.random.default_rng()
    i = np.tile(np.arange(n), 3)
    pairs, wins = (
        Pairs(n, i, (i + np.append(np.ones(n, int), rng.integers(1, n, 2 * n))) % n),
        rng.uniform(1, 9, (2, 3 * n)),
    )
    fit_pairs(pairs, *wins)
    tracemalloc.start()
    theta = fit_pairs(pairs, *wins)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    surplus = wins[0] - wins.sum(0) * newton.win_probability(pairs.gaps(theta))
    assert abs(pairs.totals(surplus, -surplus)).max() < 1e-9
    assert peak < 10e6


def test_a_start_serves_a_whole_batch():
    pairs, wins = Pairs(2, np.array([0]), np.array([1])), np.array([[1.0], [4.0]])
    assert np.allclose(fit_pairs(pairs, wins, np.ones((2, 1)), start=np.zeros(2))[:, 0], [0, math.log(2)])


def test_bounds_at_their_edges():
    assert paper.lemma_3_3(FIVE, 2) == 0
    assert paper.lemma_3_4(ra.Distribution.btl([1, 1, 1]), 1e-300) == math.ceil(3 * math.log(2e300))
    with pytest.raises(ra.InputError, match=r"^mu\[0, 1\] is 0"):
        paper.lemma_3_1(ra.Distribution(LN.P, [0, 1, 1]))
    with pytest.raises(ra.InputError, match="every entry of P is 1/2"):
        ra.paper_bound("rank-centrality", ra.Distribution.btl([1, 1 + 1.5e-12]))


def test_the_svm_separates_a_matrix_on_which_an_interior_point_method_stalls():
    p_hat = ra.Distribution.btl(np.arange(1.0, 25)).P.copy()
    p_hat[2, 15] = p_hat[15, 2] = 0
    assert ra.svm_rank(p_hat).hard_margin


def test_the_optimal_order_is_best_first():
    assert ra.optimal_order(FIVE) == [4, 3, 2, 1, 0]


def test_conjugate_gradients_solve_the_newton_system_and_stop_early():
    n, rng = 12, np.random.default_rng()
    weights, gradient, calls = np.diag(rng.uniform(1, 100, n - 1), 1), np.linspace(-1, 1, n)[None], []
    weights += weights.T

    def coupling(x):
        calls.append(x)
        return x @ weights

    step = newton._newton_step(newton.Derivatives(gradient + 1, np.ones((1, n)), coupling), np.array([1e-8]))
    assert np.allclose(step * weights.sum(1) - step @ weights, gradient, rtol=0, atol=1e-5)
    assert len(calls) <= n + 4


@pytest.mark.parametrize("gap", [1.2, 2.2, 2.8, 30])
def test_a_long_newton_step_is_shortened(gap, monkeypatch):
    seen, derivatives = [], newton.DenseLikelihood.derivatives
    monkeypatch.setattr(
        newton.DenseLikelihood, "derivatives", lambda self, at: seen.append(at) or derivatives(self, at)
    )
    newton.maximise(newton.DenseLikelihood(np.array([[[0, 0.5], [0.5, 0]]])), np.array([[gap, 0]]))
    assert seen[1][0, 0] - seen[1][0, 1] == pytest.approx(gap - math.log1p(math.sinh(gap)), abs=1e-6)


def test_only_compared_pairs_limit_a_step():
    chain = newton.DenseLikelihood(0.5 * np.eye(3, k=1)[None])
    assert chain.widest(np.array([[1.0, 3, 6]])).tolist() == [3]


def test_the_svm_limit_counts_items_and_C_is_100(monkeypatch):
    p_hat = ra.upper(0.499, 0.501, *[0.499] * 188)  # one cycle, and margins so narrow that α is long
    assert np.allclose(ra.svm_rank(p_hat).alpha, ra.svm_rank(p_hat, C=100).alpha, rtol=1e-9, atol=0)
    assert not np.allclose(ra.svm_rank(p_hat).alpha, ra.svm_rank(p_hat, C=101).alpha)
    monkeypatch.setattr(svm, "MAX_ITEMS", 3)
    assert ra.svm_rank(np.zeros((1, 9, 3, 3))).scores.shape == (1, 9, 3)
    with pytest.raises(ra.InputError, match="has 4"):
        ra.svm_rank(np.zeros((1, 2, 4, 4)))


def test_a_solver_that_stops_short_raises(monkeypatch):
    import cvxpy

    solve = cvxpy.Problem.solve
    monkeypatch.setattr(cvxpy.Problem, "solve", lambda self, **options: solve(self, max_iter=3, **options))
    with pytest.raises(ra.ConvergenceError, match="SVM's solver"):
        ra.svm_rank(CYCLE.sample(9999, 20).p_hat)


def test_all_tails_share_the_level():
    assert not evidence.consistent([0], 1, 1 - 4e-11)
    assert evidence.consistent([0], 1, 1 - 6e-11)


def test_the_binomial_tail_at_its_ends():
    assert evidence.at_least(np.arange(-1, 4), 2, 0.5).tolist() == [1, 1, 0.75, 0.25, 0]


@pytest.mark.parametrize("ratio", [1e10, 1e15, 1e30, 1e100])
def test_the_fits_are_right_between_groups_that_lie_far_apart(ratio):
    weights = np.array([ratio, 1, 3 * ratio, 2, ratio**2, 5 * ratio**2, 4])
    P = ra.Distribution.btl(weights).P
    theta = np.log(weights) - np.log(weights).mean()
    assert np.allclose(ra.btl_ml(P).scores, theta, rtol=0, atol=1e-9)
    assert np.allclose(ra.bradley_terry(np.stack([P.T, 7 * P.T])).scores, theta, rtol=0, atol=1e-9)
