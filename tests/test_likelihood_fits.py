"""The solvers behind the two likelihood fits: Newton's method, on matrices and on lists of pairs."""

import math
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize

import rankagg as ra
from rankagg.algorithms.likelihood import MatrixLikelihood, fit_pairs, win_probability
from rankagg.algorithms.newton import maximise
from rankagg.algorithms.pairs import Pairs


def test_a_start_changes_nothing():
    pairs, wins = Pairs(3, np.array([0, 1]), np.array([1, 2])), np.array([[3.0, 2], [1, 1]])
    assert np.allclose(fit_pairs(pairs, *wins, start=np.array([-30.0, 40, 0])), fit_pairs(pairs, *wins))
    assert fit_pairs(Pairs(1, np.array([], int), np.array([], int)), np.zeros(0), np.zeros(0)).tolist() == [0]


def test_many_sparse_items_are_fitted_in_little_memory():
    n, rng = 3000, np.random.default_rng(0)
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
    surplus = wins[0] - wins.sum(0) * win_probability(pairs.gaps(theta))
    assert abs(pairs.totals(surplus, -surplus)).max() < 1e-9
    assert peak < 10e6


def test_a_start_serves_a_whole_batch():
    pairs, wins = Pairs(2, np.array([0]), np.array([1])), np.array([[1.0], [4.0]])
    assert np.allclose(fit_pairs(pairs, wins, np.ones((2, 1)), start=np.zeros(2))[:, 0], [0, math.log(2)])


@pytest.mark.parametrize("ratio", [1e10, 1e15, 1e30, 1e100])
def test_the_fits_are_right_between_groups_that_lie_far_apart(ratio):
    weights = np.array([ratio, 1, 3 * ratio, 2, ratio**2, 5 * ratio**2, 4])
    P = ra.Distribution.btl(weights).P
    theta = np.log(weights) - np.log(weights).mean()
    assert np.allclose(ra.btl_ml(P).scores, theta, rtol=0, atol=1e-9)
    assert np.allclose(ra.bradley_terry(np.stack([P.T, 7 * P.T])).scores, theta, rtol=0, atol=1e-9)


def chain(n):
    return Pairs(n, np.arange(n - 1), np.arange(1, n))


def ring_with_chords(n):
    i = np.arange(n)
    return Pairs(n, np.append(i, i[: n // 2]), np.append((i + 1) % n, (i[: n // 2] + n // 2 - 1) % n))


def dense(pairs, wins_i, wins_j):
    wins = np.zeros((len(wins_i), pairs.n, pairs.n))
    wins[:, pairs.i, pairs.j] = wins_i
    wins[:, pairs.j, pairs.i] = wins_j
    return wins


def log_likelihood(wins, theta):
    return -(wins * np.logaddexp(0, theta - theta[:, None])).sum()


def test_laplacians_and_their_solver():
    rng = np.random.default_rng(0)
    pairs = ring_with_chords(12)
    weights = rng.uniform(1, 9, len(pairs.i))
    x = rng.normal(size=12)
    flows = weights * pairs.gaps(x)
    b = pairs.totals(flows, -flows)
    assert np.allclose(pairs.incidence(weights) @ x, flows)
    assert np.allclose(pairs.laplacian(weights) @ x, b)
    assert np.allclose(pairs.gaps(pairs.factorised(weights)(b)), pairs.gaps(x))


@pytest.mark.parametrize("n", [3, 30, 700])
@pytest.mark.parametrize("offset", [None, 0.5])
@pytest.mark.parametrize("as_list", [False, True])
def test_each_gap_of_a_chain_is_its_log_odds(monkeypatch, n, offset, as_list):
    if as_list:
        monkeypatch.setattr("rankagg.algorithms.likelihood.MANY_PAIRS", 0)
    wins_i, wins_j = np.random.default_rng(n).uniform(1, 9, (2, 2, n - 1))
    wins_i[0] *= 1e12  # so the first trial's scores run far
    theta = fit_pairs(chain(n), wins_i, wins_j, offsets=offset and np.full(n - 1, offset))
    assert np.allclose(-np.diff(theta), np.log(wins_i / wins_j) - (offset or 0), rtol=0, atol=1e-7)
    assert np.allclose(theta.mean(-1), 0, atol=1e-7)


@pytest.mark.parametrize(("n", "chords"), [(100, 0), (400, 0), (300, 150)])
def test_pairs_of_very_unequal_weight_give_back_their_model(n, chords):
    rng = np.random.default_rng(n)
    i = np.append(np.arange(n - 1), np.arange(chords))
    pairs = Pairs(n, i, np.append(np.arange(1, n), rng.integers(chords + 1, n, chords)))
    theta = rng.normal(size=n)
    games = 10 ** rng.uniform(0, 12, len(i))
    wins_i, wins_j = games * win_probability(np.array([[pairs.gaps(theta)], [-pairs.gaps(theta)]]))
    assert np.ptp(fit_pairs(pairs, wins_i, wins_j) - theta) < 1e-8
    assert np.ptp(ra.bradley_terry(dense(pairs, wins_i, wins_j)).scores - theta) < 1e-8


@pytest.mark.parametrize("height", [1, 10, 100, 1000])
def test_each_step_of_a_gentle_slope_adds_up_rightly(height):
    n = 20_000
    theta = height * np.sin(np.linspace(0, 6, n))
    gaps = chain(n).gaps(theta)
    assert np.ptp(fit_pairs(chain(n), win_probability(gaps), win_probability(-gaps)) - theta) < 1e-9


@pytest.mark.parametrize(("n", "trials"), [(8, 1), (8, 50), (20, 1), (60, 5), (120, 1)])
def test_a_matrix_and_a_list_both_give_each_item_its_expected_wins(monkeypatch, n, trials):
    monkeypatch.setattr("rankagg.algorithms.likelihood.MANY_PAIRS", 0)
    rng = np.random.default_rng(n)
    pairs = ring_with_chords(n)
    wins_i, wins_j = rng.uniform(1, 9, (2, trials, len(pairs.i)))
    wins = dense(pairs, wins_i, wins_j)
    for theta in (ra.bradley_terry(wins).scores, fit_pairs(pairs, wins_i, wins_j)):
        expected = (wins + wins.mT) * win_probability(theta[:, :, None] - theta[:, None])
        assert np.allclose(expected.sum(-1), wins.sum(-1), rtol=1e-12, atol=0)


@pytest.mark.parametrize("n", [4, 100])
def test_a_normal_prior_gives_the_mode_of_the_posterior(n):
    rng = np.random.default_rng(n)
    wins = rng.poisson(1, (n, n)) * (1.0 - np.eye(n))
    wins[:, 0] = 0  # unbeaten, so only the prior keeps its score finite
    precision = rng.uniform(0.1, 3, n)

    def cost(theta):
        surprise = wins * win_probability(theta - theta[:, None])
        slope = precision * theta - surprise.sum(1) + surprise.sum(0)
        return precision @ theta**2 / 2 - log_likelihood(wins, theta), slope

    mode = minimize(cost, np.zeros(n), jac=True, method="L-BFGS-B", tol=1e-15).x
    assert np.allclose(maximise(MatrixLikelihood(wins[None]), np.zeros((1, n)), precision), mode, rtol=0, atol=1e-4)


def test_a_likelihood_with_no_maximum_raises():
    class Rising(MatrixLikelihood):
        def derivatives(self, theta):
            return super().derivatives(np.zeros_like(theta))

    with pytest.raises(ra.ConvergenceError, match="did not converge"):
        maximise(Rising(np.array([[[0.0, 3], [1, 0]]])), np.zeros((1, 2)))


@pytest.mark.parametrize("size", [0, 20, 40, 80])
def test_each_item_is_led_by_the_first_of_its_component(size):
    i, j = np.random.default_rng(size).integers(50, size=(2, size))
    graph = nx.empty_graph(50)
    graph.add_edges_from(zip(i, j))
    assert Pairs(50, i, j).leaders().tolist() == [min(nx.node_connected_component(graph, k)) for k in range(50)]
