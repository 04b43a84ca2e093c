"""Designs in the functions that take one, and long runs."""

import threading

import networkx as nx
import numpy as np
import pytest
from hypothesis import find
from scipy.stats import binom, poisson

import rankagg as ra
from rankagg.checking.batches import Batches
from rankagg.checking.evidence import consistent
from rankagg.model import tables
from rankagg.model.designs import as_design
from rankagg.plain import as_plain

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


def test_a_strategy_gives_the_designs_shares():
    d = find(ra.strategies.distributions("btl", min_items=3, design="chain"), lambda d: True)
    assert d.mu[0].tolist() == [0, 0.5, 0]


def test_the_tables_invert_poissons_law_in_every_slot():
    means = np.array([0, 1e-9, 0.3, 7, tables.LARGEST_MEAN])
    at_most = tables._poisson_distributions(means)
    assert np.allclose(at_most, poisson.cdf(np.arange(at_most.shape[1]), means[:, None]), rtol=1e-12, atol=0)
    assert poisson.sf(at_most.shape[1] - 1, means).max() < 1e-20
    ends = np.arange(tables.SLOTS + 1) / tables.SLOTS
    for law, guide in zip(at_most, tables._guide(at_most)):
        least, most = np.searchsorted(law, ends[:-1], "right"), np.searchsorted(law, ends[1:], "left")
        assert (guide == np.where(least == most, least, ~least)).all()


def test_only_long_runs_with_few_games_build_tables():
    d = ra.Distribution.btl(range(1, 21))

    def uses_tables(m, trials):
        return isinstance(getattr(Batches(d, m, trials, np.random.default_rng(0)).draw, "__self__", 0), tables.Tables)

    assert [uses_tables(3000, 5000), uses_tables(3000, 500), uses_tables(10**6, 5000)] == [True, False, False]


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
    first, second, *_ = Batches(D, 10**6, 50_000, np.random.default_rng(0))
    assert not np.array_equal(first.wins, second.wins)
