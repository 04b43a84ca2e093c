"""Stationary vectors, and the questions about graphs that decide whether there is one."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import rankagg as ra
from rankagg.model import chain, graphs
from rankagg.model.chain import markov_chain, stationary


@pytest.mark.parametrize("n", [2, 9, 32, 33, 64, 65, 66, 200])
def test_the_stationary_vector_is_accurate_in_every_entry(n):
    w = np.random.default_rng().permutation(np.geomspace(1, 1e200, n))
    assert np.allclose(stationary(markov_chain(ra.Distribution.btl(w).P)), w / w.sum(), rtol=1e-12, atol=0)
    Q = np.random.default_rng().dirichlet(np.ones(n), n)
    assert np.allclose(stationary(Q) @ Q, stationary(Q), rtol=1e-12, atol=0)


def test_long_paths_reach_networkx():
    ring = np.roll(np.eye(20, dtype=bool), 1, axis=1)
    two_rings = np.kron(np.eye(2), np.roll(np.eye(10), 1, axis=1)) > 0
    joined = two_rings | np.eye(20, k=19, dtype=bool)
    batch = np.array([two_rings, ring, joined, ring, ~np.eye(20, dtype=bool), np.eye(20, k=1, dtype=bool)])
    found = graphs.strongly_connected(batch.reshape(2, 3, 20, 20))
    assert found.tolist() == [[False, True, False], [True, True, False]]


def test_strong_connection_of_every_graph_on_four_items():
    every = np.zeros((4096, 4, 4), bool)
    every[:, ~np.eye(4, dtype=bool)] = np.arange(4096)[:, None] >> np.arange(12) & 1
    assert (graphs.strongly_connected(every) == graphs.reachable(every).all((1, 2))).all()


def test_a_large_exact_chain_stays_exact():
    assert set(stationary(markov_chain(ra.upper(*[0.5] * (65 * 32))))) == {Fraction(1, 65)}


def test_chains_take_any_batch_shape():
    Q = markov_chain(np.broadcast_to(ra.upper(0.1, 0.4, 0.3).astype(float), (2, 5, 3, 3)))
    assert np.allclose(Q.sum(-1), 1)
    assert np.allclose(stationary(Q), np.array([135, 41, 51]) / 227)


@pytest.mark.parametrize("half", [5, 16, 50])
@pytest.mark.parametrize("link", [1, 1e-3, 1e-9, 1e-20])
def test_running_the_chain_is_trusted_only_if_it_mixes(link, half, monkeypatch):
    w = np.concatenate([np.linspace(1, 2, half), np.linspace(3, 4, half)])
    within = np.kron(np.eye(2), np.ones((half, half))) > 0
    Q = markov_chain(ra.Distribution.btl(w).P * np.where(within, 1, link))
    assert np.allclose(stationary(np.array([[Q, Q, Q]])), w / w.sum(), rtol=2e-13, atol=0)
    if link == 1:
        monkeypatch.setattr(chain, "_eliminated", None)
    assert np.allclose(stationary(Q), w / w.sum(), rtol=2e-13, atol=0)


def test_a_weak_link_between_halves_that_look_balanced():
    # An even start is at rest within each half, so one start alone would seem to have converged.
    rates = np.kron([[1, 1e-18], [3e-18, 1]], np.ones((20, 20))) / 2
    np.fill_diagonal(rates, 0)
    assert np.allclose(stationary(markov_chain(rates)), np.repeat([3, 1], 20) / 80, rtol=2e-13, atol=0)


def test_a_sample_with_few_games_needs_no_elimination(monkeypatch):
    Q = markov_chain(ra.Distribution.btl(np.linspace(1, 3, 80)).sample(80 * 80, rng=0).p_hat[0])
    eliminated = chain._eliminated(Q)
    monkeypatch.setattr(chain, "_eliminated", None)
    assert np.allclose(stationary(Q), eliminated, rtol=2e-13, atol=0)


def test_a_state_that_is_almost_never_left(monkeypatch):
    rates = 0.5 - np.eye(40) / 2
    rates[0] *= 1e-308
    monkeypatch.setattr(chain, "_eliminated", None)
    assert stationary(markov_chain(rates))[0] == 1


def test_small_chains_in_a_large_batch_are_eliminated(monkeypatch):
    monkeypatch.setattr(chain, "_squared", None)
    monkeypatch.setattr(chain, "_iterated", None)
    assert np.allclose(stationary(np.full((2, 32, 32), 1 / 32)), 1 / 32)


def test_a_long_ladder_does_not_overflow():
    n = 100  # each state is 1e30 times as likely as the last, so the whole spans far more than a float does
    pi = stationary(markov_chain(np.eye(n, k=1) + 1e-30 * np.eye(n, k=-1)))
    assert np.allclose(pi[-3:], [1e-60, 1e-30, 1], rtol=1e-12, atol=0)


def test_near_graphs_do_not_reach_networkx(monkeypatch):
    monkeypatch.setattr(nx, "is_strongly_connected", None)
    ring = np.roll(np.eye(9, dtype=bool), 1, axis=1)
    source = np.triu(np.ones((9, 9), bool), 1) | ring
    source[-1] = np.arange(9) == 1
    assert graphs.strongly_connected(np.array([ring, source, source.T])).tolist() == [True, False, False]


def test_dense_graphs_need_no_search(monkeypatch):
    monkeypatch.setattr(graphs, "_near_first_item", None)
    ring = np.roll(np.eye(5, dtype=bool), 1, axis=1)
    assert graphs.strongly_connected(ring | ring.T)


def test_what_item_0_reaches():
    path = np.eye(9, k=1, dtype=bool)
    longer = np.eye(10, k=1, dtype=bool)
    assert graphs._near_first_item(np.array([path, path.T])).tolist() == [True, False]
    assert not graphs._near_first_item(longer[None])


def test_completeness_of_one_graph_and_of_a_batch():
    full = ~np.eye(4, dtype=bool)
    assert graphs.complete(full)
    assert graphs.complete(np.array([full, np.triu(full)])).tolist() == [True, False]
