"""The stationary vector and the likelihood fits against oracles, on graphs that defeat plain floating point."""

import csv
from decimal import Context, Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner

import rankagg as ra
from rankagg.algorithms.likelihood import fit_pairs
from rankagg.algorithms.pairs import Pairs
from rankagg.cli.main import main
from rankagg.model import exact


def counts(rng, shape, decades):
    """Whole numbers from 1 to 10^decades, even in their logarithm."""
    return np.rint(10 ** rng.uniform(0, decades, shape))


def ladder(up, down):
    """Item k + 1 beats item k `up[k]` times, and loses to it `down[k]` times."""
    return np.diag(up, -1) + np.diag(down, 1)


def chain(rng, n):
    return ladder(*counts(rng, (2, n - 1), 15))


def valleys(rng, n):
    """Steep slopes that change direction at a few places."""
    rising = np.cumsum(rng.random(n - 1) < 4 / n) % 2 == 0
    steep = 1e12 * counts(rng, n - 1, 3)
    return ladder(np.where(rising, steep, 1), np.where(rising, 1, steep))


def heavy_groups(rng, n):
    """Groups in which all pairs met, each heavy to its own degree, on a ring of light links."""
    wins = np.zeros((n, n))
    groups = np.array_split(np.arange(n), rng.integers(2, 5))
    for group in groups:
        wins[np.ix_(group, group)] = counts(rng, (len(group), len(group)), 1) * 10.0 ** rng.integers(6, 15)
    for group, following in zip(groups, groups[1:] + groups[:1]):
        wins[rng.choice(group), rng.choice(following)] += rng.integers(1, 9)
    return wins


def nested_groups(rng, n):
    """Halves within halves, with fewer games across each larger divide."""
    shared_levels = np.log2(n) - np.log2(np.arange(n)[:, None] ^ np.arange(n) | 1).astype(int)
    return counts(rng, (n, n), 1) * np.rint(10 ** (14 * (shared_levels / np.log2(n)) ** 2))


def ring_with_upsets(rng, n):
    """A steep ladder, and a few single wins between any two of its items."""
    wins = ladder(counts(rng, n - 1, 15), np.ones(n - 1))
    wins[*rng.integers(n, size=(2, 3))] += 1
    return wins


def go_between(rng, n):
    """One item has beaten the top of a steep ladder, and has lost to its foot."""
    wins = np.pad(ladder(counts(rng, n - 2, 9), np.ones(n - 2)), (0, 1))
    wins[-1, -2] = wins[0, -1] = 1
    return wins


def ordinary(rng, n):
    return counts(rng, (n, n), 1)


GRAPHS = [chain, valleys, heavy_groups, nested_groups, ring_with_upsets, go_between, ordinary]


def drawn(graph, n, seed):
    """Its wins, with the items in random order."""
    rng = np.random.default_rng(seed)
    wins = graph(rng, n)
    np.fill_diagonal(wins, 0)
    labels = rng.permutation(n)
    return wins[np.ix_(labels, labels)]


def exact_pi(rates):
    """The balance equations, solved in integers by Bareiss's elimination."""
    rates = exact.fractions(rates)
    equations = (rates - np.diag(rates.sum(1))).T
    equations[0] = Fraction(1)
    return exact.solve(equations, np.eye(len(rates), dtype=int)[0]).astype(float)


def distance_to_maximum(wins, theta):
    """The widest gap of Newton's step from `theta`, in 400 digits. If it is small, it is the error of `theta`."""
    n = len(wins)
    with localcontext(prec=400):
        w = [Decimal(value).exp(context=Context(prec=30)) for value in theta]
        system = np.zeros((n, n + 1), object)  # the information, and then the gradient
        for i, j in np.argwhere(wins):
            p = w[i] / (w[i] + w[j])
            q = w[j] / (w[i] + w[j])
            surprise = Decimal(wins[i, j]) * q
            system[i, [i, j, n]] += [surprise * p, -surprise * p, surprise]
            system[j, [j, i, n]] += [surprise * p, -surprise * p, -surprise]
        for k in range(1, n):  # Gauss and Jordan's elimination, with item 0 held still
            system[k] /= system[k, k]
            others = np.setdiff1d(np.flatnonzero(system[:, k]), [k])
            system[others, k:] -= np.outer(system[others, k], system[k, k:])
    return np.ptp(np.append(system[1:, n].astype(float), 0))


def assert_close_in_every_entry(pi, expected):
    assert (pi > 0).all()
    assert np.allclose(pi, expected, rtol=1e-12, atol=1e-320)


def listed(wins):
    """The fit as a leaderboard asks for it. Its offsets shift each item, and that is added back."""
    games = wins.reshape(-1, *wins.shape[-2:]).sum(0)
    i, j = np.nonzero(np.triu(games + games.T))
    pairs = Pairs(len(games), i, j)
    shifts = np.linspace(-2, 2, len(games))
    return fit_pairs(pairs, wins[..., i, j], wins[..., j, i], offsets=pairs.gaps(shifts)) + shifts


@pytest.fixture(params=["by size", "list"])
def either_form(request, monkeypatch):
    """Pairs that would fit in a matrix are also fitted as the list that a large design is."""
    if request.param == "list":
        monkeypatch.setattr("rankagg.algorithms.likelihood.MANY_PAIRS", 0)


SIZES_AND_SEEDS = [(5, range(6)), (12, range(3)), (36, range(1))]


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize(("n", "seeds"), SIZES_AND_SEEDS)
def test_the_stationary_vector_is_the_exact_one(graph, n, seeds):
    for seed in seeds:
        wins = drawn(graph, n, seed)
        assert_close_in_every_entry(ra.lsr(wins).scores, exact_pi(wins.T))
        if n < 20:  # the digits of an exact π grow quickly with those of the shares
            p_hat = ra.comparison_from_wins(wins)
            assert_close_in_every_entry(ra.rank_centrality(p_hat).scores, exact_pi(p_hat))


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize(("n", "seeds"), SIZES_AND_SEEDS)
@pytest.mark.usefixtures("either_form")
def test_the_fits_find_the_maximum(graph, n, seeds):
    for seed in seeds:
        wins = drawn(graph, n, seed)
        theta = ra.bradley_terry(wins).scores
        assert distance_to_maximum(wins, theta) < 1e-8
        assert np.allclose(listed(wins), theta, rtol=0, atol=1e-8)
        p_hat = ra.comparison_from_wins(wins)
        assert distance_to_maximum(p_hat.T, ra.btl_ml(p_hat).scores) < 1e-8


@pytest.mark.parametrize("n", [8, 36])
@pytest.mark.usefixtures("either_form")
def test_a_batch_of_easy_and_hard_graphs_gives_each_its_own_scores(n):
    batch = np.array([[drawn(graph, n, seed) for graph in GRAPHS] for seed in range(2)])
    theta = ra.bradley_terry(batch).scores
    pi = ra.lsr(batch).scores
    for trial in np.ndindex(batch.shape[:2]):
        assert np.allclose(theta[trial], ra.bradley_terry(batch[trial]).scores, rtol=0, atol=1e-8)
        assert_close_in_every_entry(pi[trial], ra.lsr(batch[trial]).scores)
    assert np.allclose(listed(batch), theta, rtol=0, atol=1e-8)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("slopes", "rate"),
    [([11], 1e-60), ([-11], 1e-60), ([-5, 5], 1e-64), ([-5, 6], 1e-70), ([-9, 9, -8, 8, -10, 10], 1e-40)],
)
def test_a_ladder_may_span_more_than_floats_do(slopes, rate, shuffled):
    rising = np.repeat(np.sign(slopes), np.abs(slopes)) > 0
    wins = ladder(np.where(rising, 1, rate), np.where(rising, rate, 1))
    heights = np.cumprod([Fraction(1), *(Fraction(rate) ** (-1 if up else 1) for up in rising)])
    labels = np.random.default_rng(0).permutation(len(wins)) if shuffled else np.arange(len(wins))
    wins = wins[np.ix_(labels, labels)]
    for found in (ra.lsr(wins), ra.rank_centrality(wins.T)):
        assert not found.degenerate
        assert_close_in_every_entry(found.scores, (heights / heights.sum()).astype(float)[labels])


@pytest.mark.parametrize("density", [0.1, 1])
def test_a_full_matrix_may_span_more_than_floats_do(density):
    """Rates that balance pair by pair have a known π."""
    rng = np.random.default_rng(0)
    w = rng.permutation(np.geomspace(1e-150, 1e150, 80))
    links = np.triu(rng.random((80, 80)) * (rng.random((80, 80)) < density), 1) + np.eye(80, k=1)
    assert_close_in_every_entry(ra.lsr((links + links.T) * w[:, None]).scores, w / w.sum())


@pytest.mark.parametrize("games", [1e8, 1e11, 1e15])
@pytest.mark.parametrize("half", [20, 300])
@pytest.mark.usefixtures("either_form")
def test_one_record_sets_the_gap_between_two_heavy_groups(games, half):
    wins = np.kron(np.eye(2), np.ones((half, half))) - np.eye(2 * half)
    wins *= np.rint(games * np.random.default_rng(0).uniform(0.1, 1, wins.shape))
    wins[0, -1], wins[-1, 0] = 3, 1
    for theta in (ra.bradley_terry(wins).scores, listed(wins)):
        assert theta[0] - theta[-1] == pytest.approx(np.log(3), abs=1e-10)


def test_a_fit_that_floats_cannot_hold_is_refused():
    wins = np.pad(ladder(np.full(49, 1e15), np.ones(49)), (0, 1))
    wins[-1, -2] = wins[0, -1] = 1  # this item belongs halfway, over 800 from either opponent
    with pytest.raises(ra.ConvergenceError, match="floats cannot hold"):
        ra.bradley_terry(wins)


def board(wins, tmp_path, *options):
    """The items' scores from `rankagg rank`, best first."""
    rows = [f"i{i:03},i{j:03},{wins[i, j]:.0f}" for i, j in np.argwhere(wins)]
    (tmp_path / "wins.csv").write_text("\n".join(["winner,loser,count", *rows]), encoding="utf-8")
    result = CliRunner().invoke(main, ["rank", str(tmp_path / "wins.csv"), "--format", "csv", *options])
    assert result.exit_code == 0, result.output
    return {row["item"]: float(row["score"]) for row in csv.DictReader(result.stdout.splitlines())}


@pytest.mark.parametrize("method", ["rank-centrality", "lsr"])
def test_the_higher_side_of_a_deep_valley_leads_the_board(method, tmp_path):
    rising = np.arange(61) >= 30
    scores = board(ladder(np.where(rising, 1e12, 1), np.where(rising, 1, 1e12)), tmp_path, "--method", method)
    assert next(iter(scores)) == "i061"


def test_the_board_joins_heavy_groups_by_their_light_link(tmp_path):
    wins = (np.kron(np.eye(2), np.ones((10, 10))) - np.eye(20)) * np.random.default_rng(0).integers(1e7, 1e8, (20, 20))
    wins[0, -1], wins[-1, 0] = 3, 1
    scores = board(wins, tmp_path)
    assert scores["i000"] - scores["i019"] == pytest.approx(np.log(3))
