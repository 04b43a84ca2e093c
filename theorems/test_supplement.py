"""The supplementary material: Lemmas 21 to 25. λ_(2) is the second-largest modulus of an eigenvalue."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from rankagg.bounds import paper
from rankagg.checking.claims import claim, deltas, sized
from rankagg.checking.recovery import occurrences
from rankagg.model.chain import markov_chain, stationary
from rankagg.strategies import distributions

ROUNDING = 1e-10


def square(n, least):
    return st.lists(st.integers(least, 99), min_size=n * n, max_size=n * n).map(lambda x: np.reshape(x, (n, n)))


def chain(weights):
    return weights / weights.sum(1, keepdims=True)


def reversible(weights, graph=True):
    """Every reversible chain is a walk on a graph with symmetric weights."""
    return chain((np.triu(weights) + np.triu(weights, 1).T) * graph)


def lambda_2(Q):
    return np.sort(abs(np.linalg.eigvals(Q)))[-2]


@claim(
    "lemma-21", d=sized(distributions, ties=True, extremes=True), epsilon=st.sampled_from([0.1, 8, 1e-3]), delta=deltas
)
def test_lemma_21(check, d, epsilon, delta):
    """The empirical chain has ‖Q̂ - Q‖₂ ≤ ε with probability at least 1 - δ."""

    def far(sample):
        return np.linalg.matrix_norm(markov_chain(sample.p_hat) - markov_chain(d.P_float), ord=2) > epsilon

    check.fails_at_most(delta, occurrences(far, d, paper.lemma_21(d, epsilon, delta)))


@st.composite
def chains_on_one_graph(draw):
    n = draw(st.integers(2, 5))
    graph = np.triu(draw(square(n, 0)) < 60) | np.eye(n, k=1, dtype=bool)  # the path keeps it connected
    return [reversible(draw(square(n, 1)), graph | graph.T) for _ in range(2)]


@claim("lemma-22", edges="includes", chains=chains_on_one_graph(), cases=60)
@claim(
    "lemma-22/without-loops", edges="omits", refuted_by={"chains": np.array([[[1, 3], [3, 1]], [[2, 2], [2, 2]]]) / 4}
)
def test_lemma_22(check, edges, chains):
    """Two reversible chains on one graph have 1 - λ_(2)(Q) ≥ (α/β)(1 - λ_(2)(Q̃)), where E {edges} the self-loops."""
    Q, other = chains
    pi, other_pi = stationary(Q), stationary(other)
    E = (Q > 0) & (True if edges == "includes" else ~np.eye(len(Q), dtype=bool))
    alpha, beta = ((pi[:, None] * Q)[E] / (other_pi[:, None] * other)[E]).min(), (pi / other_pi).max()
    assert 1 - lambda_2(Q) >= alpha / beta * (1 - lambda_2(other)) - ROUNDING


@claim("lemma-23", Q=st.integers(2, 6).flatmap(lambda n: square(n, 1)).map(reversible), cases=60)
def test_lemma_23(check, Q):
    """A positive reversible chain has 1 - λ_(2)(Q) ≥ n (π_min / π_max) Q_min."""
    pi = stationary(Q)
    assert 1 - lambda_2(Q) >= len(Q) * pi.min() / pi.max() * Q.min() - ROUNDING


def distortion(Q):
    pi = stationary(Q)
    return math.sqrt(pi.max() / pi.min())


@st.composite
def nearby_chains(draw):
    """Q, a Q̂ whose distance from it keeps ρ below 1, and a start."""
    n = draw(st.integers(2, 5))
    Q, far, start = reversible(draw(square(n, 1))), chain(draw(square(n, 1))), chain(draw(square(n, 1)))[0]
    room = draw(st.integers(0, 99)) / 100 * (1 - lambda_2(Q)) / distortion(Q)
    return Q, Q + (far - Q) * min(1, room / (np.linalg.norm(far - Q, 2) + ROUNDING)), start


@claim(
    "lemma-24",
    when="any ρ",
    refuted_by={"chains": (np.array([[3, 1], [1, 3]]) / 4, np.array([[1, 3], [3, 1]]) / 4, np.array([0.5, 0.5]))},
)
@claim("lemma-24/repaired", when="ρ < 1", chains=nearby_chains(), cases=60)
def test_lemma_24(check, when, chains):
    """For {when}, ‖q_t - π‖/‖π‖ ≤ (ρ^t ‖q_0 - π‖/‖π‖ + ‖Q̂ - Q‖₂/(1 - ρ)) √(π_max/π_min)."""
    Q, Q_hat, q = chains
    pi, drift = stationary(Q), np.linalg.norm(Q_hat - Q, 2) * distortion(Q)
    rho = lambda_2(Q) + drift
    errors = [np.linalg.norm(q @ np.linalg.matrix_power(Q_hat, t) - pi) / np.linalg.norm(pi) for t in range(20)]
    for t, error in enumerate(errors):
        assert error <= rho**t * errors[0] * distortion(Q) + drift / (1 - rho) + ROUNDING


SHARES = st.integers(1, 99).map(lambda k: Fraction(k, 100))


@claim("lemma-25", u=SHARES, share=SHARES, step=st.integers(-9, 9), cases=200)
def test_lemma_25(check, u, share, step):
    """For 0 < ε < u, |u - u'| ≤ ε implies |ln u - ln u'| ≤ ε / (u - ε)."""
    epsilon = share * u
    assert abs(math.log((u + epsilon * step / 9) / u)) <= epsilon / (u - epsilon)
