"""Designs in the functions that take one, and long runs."""

import math
import threading

import networkx as nx
import numpy as np
import pytest
from scipy.stats import binom, poisson

import rankagg as ra
from rankagg.checking.evidence import consistent
from rankagg.json_values import as_plain
from rankagg.model import tables
from rankagg.model.designs import as_design

D = ra.Distribution.btl([1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("design", "edges"),
    [
        ("complete", "01 02 03 04 12 13 14 23 24 34"),
        ("star", "01 02 03 04"),
        ("star:2", "02 12 23 24"),
        ("Chain", "01 12 23 34"),
        ("clusters", "01 02 12 23 34"),
        ("graph:4-0,0-4,1-2", "04 12"),
        (ra.Design.graph(nx.cycle_graph(3)), "01 02 12"),
    ],
)
def test_the_edges_of_each_graph(design, edges):
    design = as_design(design)
    wins = design.sample(D, 7, rng=0).wins[0]
    games = np.triu(wins + wins.T)
    assert " ".join(f"{i}{j}" for i, j in np.argwhere(games)) == edges
    assert set(games.flat) == {0, 7}
    assert design.comparisons(D, 7) == games.sum()
    assert as_design(as_plain(design)) == design


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ("ring", "unknown design"),
        ("chain:3", "cannot read"),
        ("graph", "cannot read"),
        ("graph:0-1-2", "pairs of items"),
        ("graph:1-1", "itself"),
        ("graph:0-5", "at least 6 items"),
        ("star:5", "at least 6 items"),
        ("binomial:0", "probability"),
        ("erdos-renyi:nan", "probability"),
    ],
)
def test_bad_designs(design, cause):
    with pytest.raises(ra.InputError, match=cause):
        ra.recovery("borda", D, 10, design=design)


def test_the_truth_is_that_of_all_pairs_whatever_mu_is():
    only_first_pair = ra.Distribution(D.P, [1] + [0] * 9)
    assert ra.recovery("bradley-terry", only_first_pair, 10**6, 20, 0, design="chain").rate == 1
    assert ra.recovery("bradley-terry", only_first_pair, 10**6, 20, 0, design="graph:0-1").rate == 0
    assert ra.samples_needed("borda", D, design="chain", rng=0).m is None


def test_a_need_counts_the_designs_unit():
    two = ra.Distribution.btl([2, 3])
    found = ra.recovery("borda", two, 41, 20_000, 0, design="complete")
    assert consistent(found.successes, found.trials, binom.sf(20, 41, 0.6))
    need = ra.samples_needed("borda", D, design="complete", rng=0)
    assert ra.information_bound(D, design="complete") <= need.interval[1] < 140


@pytest.mark.parametrize("design", ["complete", "binomial:0.9", "erdos-renyi"])
def test_huge_samples(design):
    assert ra.recovery("bradley-terry", D, 10**40, 5, 0, design=design).rate == 1


@pytest.mark.parametrize("bound", [ra.paper_bound, ra.sharp_bound])
def test_an_upper_bound_refuses_other_designs(bound):
    assert bound("borda", D, design="draws") == bound("borda", D)
    with pytest.raises(ra.InputError, match="does not cover the design star"):
        bound("borda", D, design="star")


def test_the_tables_invert_poissons_law_in_every_slot():
    means = np.array([0, 1e-9, 0.3, 7, tables.LARGEST_MEAN])
    at_most = tables._poisson_distributions(means)
    assert np.allclose(at_most, poisson.cdf(np.arange(at_most.shape[1]), means[:, None]), rtol=1e-12, atol=0)
    assert poisson.sf(at_most.shape[1] - 1, means).max() < 1e-20
    ends = np.arange(tables.SLOTS + 1) / tables.SLOTS
    for law, guide in zip(at_most, tables._guide(at_most)):
        least, most = np.searchsorted(law, ends[:-1], "right"), np.searchsorted(law, ends[1:], "left")
        assert (guide == np.where(least == most, least, ~least)).all()


@pytest.mark.parametrize("m", [2000, 20_000])
def test_a_long_run_is_the_same_for_any_workers_and_calls_a_users_function_in_one_thread(m):
    d = ra.Distribution.btl(np.arange(1.0, 21) ** 2)
    threads = set()

    def mine(p_hat):
        threads.add(threading.current_thread())
        return p_hat.mean(-2)

    found = {ra.recovery("borda", d, m, 3000, 0, top=1, workers=workers) for workers in (1, 2, 5)}
    found.add(ra.recovery(ra.Algorithm("mine", mine, batched=True), d, m, 3000, 0, top=1))
    assert len(found) == 1
    assert 0 < found.pop().rate < 1
    assert threads == {threading.current_thread()}


def test_the_batches_of_a_long_run_differ():
    firsts = []

    def event(sample):
        firsts.append(sample.wins[0].tobytes())
        return np.zeros(len(sample), bool)

    ra.occurrences(event, D, 10**6)(50_000, np.random.default_rng(0))
    assert len(set(firsts)) == len(firsts) > 1


def test_names_units_and_equality():
    names = ["star", "star:1", "clusters:1", "erdos-renyi", "erdos-renyi:1.0", "binomial:0.5"]
    assert [as_design(name).name for name in names] == names
    assert as_design("binomial") == as_design("binomial:0.5") != as_design("chain")
    assert as_design("chain") != "chain"
    assert ra.Design.graph(nx.path_graph(3)) == as_design("graph:0-1,1-2")
    with pytest.raises(ra.InputError, match="probability"):
        ra.Design.binomial(1.5)


@pytest.mark.parametrize(
    ("design", "n", "rate", "covering"),
    [
        ("draws", 5, 0.1, 0.1),
        ("complete", 5, 1, 1),
        ("binomial:0.25", 5, 0.25, 0.25),
        ("erdos-renyi:0.25", 5, 0.25, 1),
        ("erdos-renyi", 3, 1, 1),
        ("erdos-renyi", 30, math.log(30) / 10, 1),
    ],
)
def test_the_games_that_a_pair_expects(design, n, rate, covering):
    d = ra.Distribution.btl(np.ones(n))
    assert np.allclose(as_design(design).rates(d), rate * (1 - np.eye(n)))
    assert np.allclose(as_design(design).covering_rounds(d), covering * (1 - np.eye(n)))


@pytest.mark.parametrize("p", [1e-20, 0.25, 0.5, 0.75, 1 - 2**-50])
def test_binomial_games_keep_the_rarer_outcome_at_any_size(p):
    m = 2**50 if p > 0.1 else 10**20
    wins = ra.Design.binomial(p).sample(ra.Distribution.btl([1, 1]), m, 4000, rng=0).wins
    games = wins.sum((1, 2))
    assert games.mean() == pytest.approx(m * p, abs=5 * math.sqrt(m * p * (1 - p) / 4000) + 1)
    assert games.std() == pytest.approx(math.sqrt(m * p * (1 - p)), rel=0.1)


def test_sizes_and_comparisons():
    draws, chain = as_design("draws"), as_design("chain")
    assert [chain.size_for(D, comparisons) for comparisons in (0, 7, 8, 11)] == [1, 1, 2, 2]
    assert (draws.size_for(D, 0), draws.comparisons(D, 10**30 + 1)) == (0, 10**30 + 1)
    uneven = ra.Distribution(D.P_float, np.arange(1.0, 11) ** 0.5)
    assert draws.comparisons(uneven, 10**30) == 10**30
    assert draws.judged(D) is D
    assert len(chain.sample(D, 3)) == 1


def test_the_tables_are_right_at_the_least_and_the_largest_size_that_they_take():
    d = ra.Distribution.btl(range(1, 13))
    sizes = [m for m in np.unique(np.geomspace(1, 10**6, 200).astype(int)) if tables.tables_pay(d, m, 2000)]
    for m in (sizes[0], sizes[-1]):
        wins = tables.Tables(d, m).sample(2000, np.random.default_rng(0)).wins
        expected = 2000 * m * d.expected_wins.astype(float)
        assert (wins.sum((1, 2)) == m).all()
        assert (abs(wins.sum(0) - expected) <= 6 * np.sqrt(expected)).all()


def test_the_tables_take_the_largest_uniform_number():
    class Largest:
        def bytes(self, count):
            return b"\xff" * count

        def random(self, count):
            return np.full(count, np.nextafter(1, 0))

    drawn = tables.Tables(D, 400)
    counts = drawn._poisson_counts(1, Largest())[0]
    assert (counts == (drawn.at_most < 1).sum(1)).all()
