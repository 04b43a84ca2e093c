"""The solvers behind the two likelihood fits: Newton's method, on matrices and on lists of pairs."""

import math
import tracemalloc

import numpy as np
import pytest

import rankagg as ra
from rankagg.algorithms import newton, sparse_fit, wide_gaps
from rankagg.algorithms.sparse_fit import Pairs, fit_one, fit_pairs

LN = ra.Distribution(ra.upper(0.1, 0.4, 0.3))


@pytest.mark.parametrize("n", [30, 700])
def test_a_long_chain_converges(n):
    wins = 3 * np.eye(n, k=1) + np.eye(n, k=-1)
    listed = fit_pairs(Pairs(n, np.arange(n - 1), np.arange(1, n)), np.full(n - 1, 3.0), np.ones(n - 1))
    assert np.allclose(np.diff(listed), -math.log(3), rtol=0, atol=1e-8)
    assert np.allclose(ra.bradley_terry(wins).scores, listed, rtol=0, atol=1e-6)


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


@pytest.mark.parametrize("ratio", [1e10, 1e15, 1e30, 1e100])
def test_the_fits_are_right_between_groups_that_lie_far_apart(ratio):
    weights = np.array([ratio, 1, 3 * ratio, 2, ratio**2, 5 * ratio**2, 4])
    P = ra.Distribution.btl(weights).P
    theta = np.log(weights) - np.log(weights).mean()
    assert np.allclose(ra.btl_ml(P).scores, theta, rtol=0, atol=1e-9)
    assert np.allclose(ra.bradley_terry(np.stack([P.T, 7 * P.T])).scores, theta, rtol=0, atol=1e-9)


def chain(n):
    return Pairs(n, np.arange(n - 1), np.arange(1, n))


def ring_with_chords(n, rng):
    i = np.arange(n)
    return Pairs(n, np.append(i, i[: n // 2]), np.append((i + 1) % n, (i[: n // 2] + n // 2 - 1) % n))


def dense(pairs, wins_i, wins_j):
    wins = np.zeros((len(wins_i), pairs.n, pairs.n))
    wins[:, pairs.i, pairs.j] = wins_i
    wins[:, pairs.j, pairs.i] = wins_j
    return wins


def log_likelihood(wins, theta):
    return -(wins * np.logaddexp(0, theta - theta[:, None])).sum()


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("shift", [0, 800])
def test_the_derivatives_are_those_of_the_likelihood(listed, shift):
    rng = np.random.default_rng(0)
    pairs = ring_with_chords(8, rng)
    wins_i, wins_j = rng.uniform(1, 9, (2, 2, len(pairs.i)))
    wins = dense(pairs, wins_i, wins_j)
    likelihood = sparse_fit._PairLikelihood(pairs, wins_i, wins_j, 0) if listed else newton.DenseLikelihood(wins)
    theta, x = rng.normal(size=(2, 2, 8))
    at = likelihood.derivatives(theta + shift)
    weights = at.weights()
    assert np.allclose(likelihood.record(), [wins.sum(2), wins.sum(1)])
    assert np.allclose(at.coupling(x), (weights @ x[..., None])[..., 0])
    for t in range(2):
        low, middle, high = (log_likelihood(wins[t], theta[t] + step * x[t]) for step in (-1e-4, 0, 1e-4))
        laplacian = np.diag(weights[t].sum(1)) - weights[t]
        assert (high - low) / 2e-4 == pytest.approx((at.gain - at.loss)[t] @ x[t], rel=1e-6)
        assert (high - 2 * middle + low) / 1e-8 == pytest.approx(-x[t] @ laplacian @ x[t], rel=1e-4)
    assert np.allclose(likelihood.widest(x), abs(pairs.gaps(x)).max(-1))


@pytest.mark.parametrize(
    ("trials", "n", "is_direct"), [(999, 16, True), (101, 17, True), (102, 17, False), (4, 50, False)]
)
def test_small_systems_are_factorised(trials, n, is_direct):
    at = newton.DenseLikelihood(np.ones((trials, n, n))).derivatives(np.zeros((trials, n)))
    assert (at.weights is not None) == is_direct
    ones = np.ones((1, n - 1))
    listed = sparse_fit._PairLikelihood(chain(n), ones, ones, 0).derivatives(np.zeros((1, n)))
    assert (listed.weights is not None) == (n <= 16)


def test_two_items_need_no_step(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 1)
    assert np.allclose(ra.bradley_terry([[[0, 3], [1, 0]]] * 3).scores, np.log(3) * np.array([0.5, -0.5]))


def test_a_batch_is_fitted_with_few_products(monkeypatch):
    """A sloppy step, or a wrong direction, still converges in the end. It shows only in the work."""
    products = []
    solve = newton._conjugate_gradients

    def counted(coupling, gradient, accuracy):
        return solve(lambda x: products.append(x) or coupling(x), gradient, accuracy)

    monkeypatch.setattr(newton, "_conjugate_gradients", counted)
    monkeypatch.setattr(newton, "MAX_STEPS", 6)
    ra.bradley_terry(ra.Distribution.btl(np.arange(1.0, 61)).sample(10**5, 3, rng=0).wins)
    assert 10 <= len(products) <= 21


def test_a_trial_that_is_solved_stands_still_while_the_others_go_on():
    weights = np.diag([1.0, 5, 2, 7], 1)
    weights += weights.T
    gradient = np.array([np.zeros(5), np.linspace(-1, 1, 5), np.linspace(-1, 1, 5) + 0.1])
    step = newton._conjugate_gradients(lambda x: x @ weights, gradient, np.full(3, 1e-10))
    balanced = gradient - weights.sum(1) * gradient.sum(1, keepdims=True) / weights.sum()
    assert np.allclose(step * weights.sum(1) - step @ weights, balanced, rtol=0, atol=1e-8)


def test_laplacians_and_their_solver():
    rng = np.random.default_rng(0)
    pairs = ring_with_chords(12, rng)
    weights = rng.uniform(1, 9, len(pairs.i))
    x = rng.normal(size=12)
    flows = weights * pairs.gaps(x)
    b = pairs.totals(flows, -flows)
    assert np.allclose(pairs.incidence(weights) @ x, flows)
    assert np.allclose(pairs.laplacian(weights) @ x, b)
    assert np.allclose(pairs.sparse_laplacian(weights) @ x, b)
    assert np.allclose(pairs.gaps(pairs.factorised(weights)(b)), pairs.gaps(x))


@pytest.mark.parametrize("with_offsets", [False, True])
@pytest.mark.parametrize(
    ("pairs", "heaviest", "is_factorised"),
    [
        (chain(500), 1, False),
        (chain(501), 1, True),
        (chain(40), 1e7, False),
        (chain(40), 1.1e7, True),
        (Pairs(501, *np.triu_indices(501, 1)), 1, False),
    ],
)
def test_a_long_or_stiff_design_is_factorised(pairs, heaviest, is_factorised, with_offsets, monkeypatch):
    for solver in ("fit_pairs", "_fit_by_factorising"):
        monkeypatch.setattr(sparse_fit, solver, lambda *arguments, solver=solver, **options: (solver, arguments[3:]))
    wins = np.full(len(pairs.i), 0.25)
    wins[0] *= heaviest
    offsets = 7 if with_offsets else None
    expected = ("_fit_by_factorising", (offsets or 0,)) if is_factorised else ("fit_pairs", ())
    assert (
        fit_one(pairs, 3 * wins, wins, offsets=offsets)
        == fit_one(pairs, 4 * wins, 4 * wins, offsets=offsets)
        == expected
    )


def test_a_design_that_would_fill_its_factor_is_iterated(monkeypatch):
    monkeypatch.setattr(sparse_fit, "FACTORING_WORK_A_PAIR", 0)
    monkeypatch.setattr(sparse_fit, "_fit_by_factorising", None)
    assert np.allclose(np.diff(fit_one(chain(3), np.array([2e8, 2]), np.array([1e8, 1]))), -math.log(2))
    assert fit_one(chain(1), np.zeros(0), np.zeros(0)).tolist() == [0]


@pytest.mark.parametrize("offset", [0, 0.5])
def test_factorising_finds_each_gap_of_a_stiff_chain(offset, monkeypatch):
    monkeypatch.setattr(sparse_fit, "MAX_STEPS", 40)
    wins_i, wins_j = np.array([3e12, 1, 2e8, 5]), np.array([1e12, 4, 1, 5])
    theta = fit_one(chain(5), wins_i, wins_j, offsets=np.full(4, offset))
    assert np.allclose(-np.diff(theta), np.log(wins_i / wins_j) - offset, rtol=0, atol=1e-9)
    assert abs(theta.sum()) < 1e-12
    assert np.allclose(np.diff(fit_pairs(chain(3), np.ones(2), np.ones(2), offsets=np.full(2, offset))), offset)


@pytest.mark.parametrize("odds", [1.5, 2.9, 3.1, 1000])
def test_factorising_shortens_a_long_step_too(odds, monkeypatch):
    seen = []
    monkeypatch.setattr(sparse_fit, "win_probability", lambda gaps: seen.append(gaps) or newton.win_probability(gaps))
    sparse_fit._fit_by_factorising(chain(2), np.array([odds]), np.ones(1), 0)
    step = 2 * (odds - 1) / (odds + 1)
    assert seen[2] == pytest.approx(step if step <= 1 else math.log1p(step))


@pytest.mark.parametrize(
    ("n", "size", "is_dense"), [(32, 31, True), (33, 32, False), (40, 160, True), (40, 159, False)]
)
def test_a_small_or_full_design_is_fitted_as_a_matrix(n, size, is_dense, monkeypatch):
    used = []
    monkeypatch.setattr(sparse_fit, "maximise", lambda likelihood, start: used.append(likelihood) or np.zeros(n))
    i, j = np.triu_indices(n, 1)
    fit_pairs(Pairs(n, i[:size], j[:size]), np.ones(size), np.ones(size))
    assert isinstance(used[0], newton.DenseLikelihood) == is_dense


def test_one_sweep_balances_a_wide_gap_in_each_trial_that_has_one():
    theta = np.array([[-20.0, 20, -21, 21, 20], [0, 1, 2, 3, -6], [-40, 10, 10, 10, 10]])
    wins = newton.win_probability(theta[:, :, None] - theta[:, None]) * (1 - np.eye(5))
    off = theta + 0.7 * np.array([-0.6, 0.4, -0.6, 0.4, 0.4])
    before = off.copy()
    assert wide_gaps._balance_wide_gaps(wins, off) == pytest.approx(0.7)
    assert np.allclose(off, [theta[0], before[1], before[2]], rtol=0, atol=1e-12)


@pytest.mark.parametrize(("weights", "sweeps"), [([1e5, 1e5, 1, 1], 0), ([1e6, 1e6, 1, 1], 1), ([1e30, 2e30, 1, 3], 2)])
def test_sweeps_start_past_a_wide_gap_and_stop_once_it_is_settled(weights, sweeps, monkeypatch):
    shifts = iter([1, 0][2 - sweeps :])
    monkeypatch.setattr(wide_gaps, "_balance_wide_gaps", lambda wins, theta: next(shifts))
    ra.btl_ml(ra.Distribution.btl(weights).P)
    assert next(shifts, None) is None
