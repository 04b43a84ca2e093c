"""Boxes and cells against exact probabilities, and against the algorithms themselves."""

import itertools
import math

import numpy as np
import pytest
from scipy.special import gammaln, xlogy
from scipy.stats import binom

from rankagg.algorithms import borda, least_squares, rank_centrality
from rankagg.algorithms.registry import sharp_bound
from rankagg.bounds import convolution
from rankagg.bounds.boxes import Boxes, flows_favour, likely_boxes, safely_irreducible
from rankagg.bounds.tails import divergence
from rankagg.checking.recovery import recovery
from rankagg.model.distribution import Distribution
from rankagg.model.exact import upper
from rankagg.rankers.ranker import Ranker
from rankagg.targets import Target, recovers

ANALYSES = {
    "rank-centrality": rank_centrality.ANALYSIS,
    "least-squares": least_squares.ANALYSIS,
    "borda": borda.ANALYSIS,
    "btl-ml": borda.ANALYSIS,
}


def chance_of_leaving(boxes, m, mu, p):
    """For each box, the exact probabilities that a pair leaves it, added up over the pairs."""
    games = np.arange(1, m + 1)[:, None]
    total = 0
    for pair, (low, high, or_zero) in enumerate(zip(boxes.low, boxes.high, boxes.or_zero)):
        under = binom.cdf(np.ceil(games * low) - 1, games, p[pair])
        zero = (1 - p[pair]) ** games
        inside = binom.cdf(games * high, games, p[pair]) - under + zero * (or_zero & (low > 0))
        total += 1 - binom.pmf(games[:, 0], m, mu[pair]) @ inside
    return total


@pytest.mark.parametrize(
    ("m", "mu", "p"),
    [
        (60, [1], [0.1]),
        (120, [1 / 3] * 3, [0.09, 0.01, 0.09]),
        (200, [0.2, 0.5, 0.3], [0.3, 1e-5, 0]),
        (700, [1 / 3] * 3, [0.02, 0.004, 0.4]),
        (600, [1 / 3] * 3, [0.3, 0.3, 0.01204]),  # no upset in the last pair takes nearly all the risk
    ],
)
def test_a_box_is_left_within_its_risk_at_m_and_above(m, mu, p):
    boxes = likely_boxes(m, np.array(mu, float), np.array(p), 0.1)
    left = np.array([chance_of_leaving(boxes, size, mu, p) for size in (m, m + 1, 2 * m, 5 * m, 30 * m)])
    assert 0.005 < left.max() <= 0.1


@pytest.mark.parametrize("m", [300, 600, 900, 1500, 4000])
def test_the_terms_of_the_proof_add_up_to_the_risk_at_most(m):
    """Chernoff's bound has enough slack to hide a share of the risk that is spent twice."""
    mu = np.full((3, 1), 1 / 3)
    p = np.array([[0.3], [0.02], [0.01204]])
    boxes = likely_boxes(m, mu[:, 0], p[:, 0], 0.1)

    def chernoff(end):
        return (1 + mu * np.expm1(-divergence(end, p))) ** m

    positive_but_low = np.exp(-divergence(boxes.low, p) / boxes.low)
    below = np.minimum(chernoff(boxes.low), positive_but_low + np.where(boxes.or_zero, 0, (1 - mu * p) ** m))
    above = np.minimum(chernoff(boxes.high), (1 - mu) ** m + p / boxes.high)
    assert 0.08 < (below + above).sum(0).max() <= 0.1 * (1 + 1e-9)


def test_no_box_while_a_pair_may_well_go_unobserved():
    assert likely_boxes(5, np.full(3, 1 / 3), np.array([0.1, 1e-9, 0]), 0.05).low.shape == (3, 0)


def right_at(name, gaps, d, top, shares):
    """Whether the algorithm meets the target where the underdogs win these shares, shaped `(..., pairs)`."""
    wins = np.zeros((*shares.shape[:-1], d.n, d.n))
    wins[..., gaps.column, gaps.row] = shares
    wins[..., gaps.row, gaps.column] = 1 - shares
    return recovers(Ranker(name)(wins), d, top=top)


@pytest.mark.parametrize("name", ANALYSES)
@pytest.mark.parametrize(("weights", "top"), [([9, 1, 3], None), ([1, 5, 125, 25], None), ([1, 9, 3, 50], 2)])
def test_a_kept_box_is_right_at_every_corner_and_inside(name, weights, top):
    d = Distribution.btl(weights)
    gaps = ANALYSES[name].gaps(d, Target(top))
    rng = np.random.default_rng(0)
    shape = (len(gaps.p), 150)
    width = rng.uniform(0, 1.5, shape[1])
    low = gaps.p[:, None] * np.exp(-width * rng.random(shape))
    high = np.minimum(gaps.p[:, None] * np.exp(width * rng.random(shape)), 0.9)
    boxes = Boxes(low, high, rng.random(shape) < 0.1)
    kept = gaps.kept_in(boxes)
    assert 10 < kept.sum() < 140

    choices = np.stack([boxes.least, low, high])
    picks = np.array(list(itertools.product(range(3), repeat=shape[0])))
    corners = choices[picks, np.arange(shape[0])].transpose(0, 2, 1)
    right = right_at(name, gaps, d, top, corners).all(0)
    assert right[kept].all()
    assert right_at(name, gaps, d, top, rng.uniform(low.T, high.T, (20, *low.T.shape)))[:, kept].all()
    if d.n == 3 or name != "rank-centrality":  # only then is the test exact
        assert (right == kept).all()


def exact_failures(name, d, top, sizes):
    i, j = np.nonzero(~np.eye(d.n, dtype=bool))
    for m in sizes:
        bars = np.array(list(itertools.combinations(range(m + len(i) - 1), len(i) - 1)))
        counts = np.diff(bars, prepend=-1, append=m + len(i) - 1) - 1
        logs = gammaln(m + 1) + (xlogy(counts, d.expected_wins.astype(float)[i, j]) - gammaln(counts + 1)).sum(1)
        wins = np.zeros((len(counts), d.n, d.n))
        wins[:, i, j] = counts
        yield np.exp(logs)[~recovers(Ranker(name)(wins), d, top=top)].sum()


@pytest.mark.parametrize("name", ANALYSES)
@pytest.mark.parametrize(
    ("d", "top", "sizes"),
    [
        (Distribution.btl([1, 2]), None, range(1, 40)),
        (Distribution.btl([9, 1, 3], mu=[4, 3, 5]), None, (14, 19)),
        (Distribution.btl([1, 2, 8]), 1, (17,)),
    ],
)
def test_the_convolution_bounds_the_exact_failure_closely(name, d, top, sizes):
    gaps = ANALYSES[name].gaps(d, Target(top))
    bound = convolution.failures(60, gaps.mu, gaps.p, 0.05, gaps.kept_in)[list(sizes)]
    exact = np.array(list(exact_failures(name, d, top, sizes)))
    assert (exact <= bound * (1 + 1e-9)).all()
    assert (bound < 1.5 * exact + 0.02).all()


@pytest.mark.parametrize("name", ANALYSES)
@pytest.mark.parametrize(("p", "delta"), [(0.3, 0.05), (0.1, 1e-9), (0.25, 1e-40)])
def test_two_items_at_every_m_from_the_bound_on(name, p, delta):
    d = Distribution(upper(p))
    m = sharp_bound(name, d, delta)
    assert max(exact_failures(name, d, None, [*range(m, m + 30), 2 * m, 3 * m])) <= delta
    assert max(exact_failures(name, d, None, range(m * 2 // 3, m * 2 // 3 + 2))) > delta


@pytest.mark.parametrize("name", ["rank-centrality", "least-squares"])
@pytest.mark.parametrize("weights", [[1, 10**6, 10**12], [1, 10, 100], [1, 3, 9], [1, 10**40, 10**80]])
def test_lopsided_weights_are_within_a_factor_of_1_5(name, weights):
    d = Distribution.btl(weights)
    m = sharp_bound(name, d)
    assert recovery(name, d, m, trials=20_000, rng=0).interval[1] > 0.95
    assert recovery(name, d, m * 2 // 3, trials=20_000, rng=0).interval[1] < 0.95


def test_a_chain_is_safe_only_if_every_state_reaches_every_other_fast_enough():
    one_way = np.array([[0, 1.0], [0, 0]])[..., None]
    slow_back = [one_way + rate * one_way.swapaxes(0, 1) for rate in (0, 1e-300, 1e-100)]
    assert safely_irreducible(np.concatenate(slow_back, -1)).tolist() == [False, False, True]
    one_left_out = np.array([[0, 1, 1], [1, 0, 1], [0, 0, 0.0]])[..., None]
    lopsided = np.array([[0, 1], [1e-100, 0]])[..., None] * 1e-39  # each ratio is safe, though a round trip is not
    assert not safely_irreducible(one_left_out)
    assert safely_irreducible(lopsided)


def test_flows_favour_a_state_only_by_more_than_could_underflow():
    rates = np.array([[0, 1e-150], [1e-145, 0]])[..., None]
    assert not flows_favour(rates, rates, np.arange(2), 1)
    assert flows_favour(1e10 * rates, 1e10 * rates, np.arange(2), 1)
    # Only the third state joins the two, and it leaves at rates that are far under the rounding of 1.
    rates = np.array([[0, 1e-20, 1], [1e-20, 0, 1], [2e-100, 1e-100, 0]])[..., None]
    assert flows_favour(rates, rates, np.arange(3), 1.9)


def test_the_bins_of_a_pair_share_out_its_records():
    grid = convolution._grid(0.4, 1, 200, 0.05)
    assert (np.diff(grid) >= 0).all() and grid[0] <= 1 / 200 and grid[-1] >= 199 / 200
    grid = np.linspace(0.005, 0.995, convolution.STEPS + 1)
    weights = convolution._weights(1, 0.6, grid, 40, 1e-300)[40] * math.factorial(40)
    up_to_edges = binom.cdf(np.floor(40 * np.r_[0, grid[1:], 1] + 1e-9), 40, 0.6)
    assert weights == pytest.approx(np.diff(up_to_edges, prepend=0), rel=1e-5, abs=1e-15)


def test_no_sample_goes_uncounted_though_a_pair_has_more_games_than_its_table_holds():
    def none_kept(boxes):
        return np.zeros(boxes.low.shape[1], bool)

    assert (convolution.failures(600, np.array([0.1, 0.9]), np.full(2, 0.3), 0.05, none_kept) >= 1).all()
