"""Meilă, Patterson and Bilmes: the search is exact, and its work depends on the consensus."""

import math
from itertools import permutations

import numpy as np
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logsumexp

from rankagg.checking.claims import claim, sized
from rankagg.consensus.kemeny.approximations import greedy_order
from rankagg.consensus.kemeny.solve import kemeny
from rankagg.consensus.mallows.fit import fit_mallows
from rankagg.consensus.mallows.kendall import kendall_distance
from rankagg.consensus.mallows.model import Mallows
from rankagg.consensus.mallows.prefix import prefix_search
from rankagg.consensus.rankings import sufficient_statistics
from rankagg.model.graphs import acyclic
from rankagg.strategies.profiles import profiles, thetas

PROFILES = sized(profiles, items=(5, 6))
CYCLIC = [[0, 1, 2, 3], [1, 2, 3, 0], [2, 3, 0, 1]]
SWITCHES = {"bound": st.booleans(), "merge": st.booleans()}
GRID = np.append(np.linspace(0, 6, 601), 40)
"""Values of θ for brute force. The best of them is within 1e-3 a ranking of the best θ."""


def totals_about_every_center(profile):
    """`[centre, j]`: the sum of V_j over the rankings, by its definition."""
    places = np.argsort(profile)[:, list(permutations(range(len(profile[0]))))]
    return np.triu(places[..., :, None] > places[..., None, :]).sum(axis=(0, -1))[:, :-1]


def log_likelihoods_on_grid(profile):
    """`[θ, centre, j]`: each stage's part of the log-likelihood."""
    log_psi = [logsumexp(-np.outer(GRID, range(m)), axis=1) for m in range(len(profile[0]), 1, -1)]
    return -GRID[:, None, None] * totals_about_every_center(profile) - len(profile) * np.transpose(log_psi)[:, None]


@claim("mallows/exact/known-single", profile=PROFILES, theta=thetas(), **SWITCHES, kind="one θ")
@claim(
    "mallows/exact/known-per-stage",
    profile=PROFILES,
    theta=st.lists(thetas(), min_size=5, max_size=5),
    **SWITCHES,
    kind="a θ for each stage",
)
def test_exact_with_known_theta(check, profile, theta, bound, merge, kind):
    """Given {kind}, the search finds a centre as likely as the best of all n!."""
    theta = theta[: len(profile[0]) - 1] if np.ndim(theta) else theta
    fit, totals = prefix_search(profile, theta, bound=bound, merge=merge), totals_about_every_center(profile)
    least = (np.where(totals, theta, 0) * totals).sum(axis=1).min()
    assert fit.proved
    assert fit.model.log_prob(profile).sum() == approx(-least - len(profile) * fit.model.log_normalizer)


@claim("mallows/exact/joint-single", profile=PROFILES, **SWITCHES, theta="single")
@claim("mallows/exact/joint-per-stage", profile=PROFILES, **SWITCHES, theta="per-stage")
def test_exact_joint_estimate(check, profile, bound, merge, theta):
    """The search maximises the likelihood over the centre and a {theta} θ together, as does the fast fit."""
    parts = log_likelihoods_on_grid(profile)
    best = parts.sum(axis=-1).max() if theta == "single" else parts.max(axis=0).sum(axis=-1).max()
    for fit in prefix_search(profile, theta, bound=bound, merge=merge), fit_mallows(profile, theta == "per-stage"):
        assert fit.proved
        assert fit.log_likelihood == approx(fit.model.log_prob(profile).sum())
        assert best - 1e-9 <= fit.log_likelihood <= best + 1e-3 * len(profile)


@claim(
    "mallows/consensus",
    profile=PROFILES,
    theta="per-stage",
    refuted_by={"profile": [[2, 1, 0], [1, 0, 2], [1, 0, 2]]},
)
@claim("mallows/consensus/repaired", profile=PROFILES, theta="single")
def test_consensus(check, profile, theta):
    """Estimating the centre with a {theta} θ is the consensus problem: the estimate is a Kemeny ranking."""
    least = totals_about_every_center(profile).sum(axis=1).min()
    assert kendall_distance(profile, prefix_search(profile, theta).center).sum() == least
    assert kemeny(sufficient_statistics(profile).wins).cost == least


@claim("mallows/greedy", profile=sized(profiles, items=(6, 10)), spare=st.integers(1, 9))
def test_greedy(check, profile, spare):
    """If the mean distance to the centre is under 1/2, the search expands n - 1 prefixes: the greedy algorithm."""
    center = profile[0]
    profile = profile + [center] * (2 * kendall_distance(profile, center).sum() + spare - 1)
    fit = prefix_search(profile, bound=False, merge=False)
    assert fit.nodes == len(center) - 1
    assert fit.center.tolist() == center == greedy_order(sufficient_statistics(profile).wins).tolist()


@claim("mallows/greedy/majority", profile=sized(profiles, items=(7, 12)))
def test_greedy_with_bound(check, profile):
    """With its bound, the search expands only n - 1 prefixes whenever the majorities have no cycle."""
    weights = np.ones(len(profile))
    while not acyclic((wins := sufficient_statistics(profile, weights).wins) > wins.T):
        weights[0] += 1
    assert prefix_search(profile, weights=weights, merge=False).nodes == len(wins) - 1


@claim("mallows/greedy/rule", shown_by={"profile": [[0, 1, 2]] * 3 + [[1, 2, 0]] * 2})
def test_greedy_rule_needs_more(check, profile):
    """A majority without cycles is not consensus enough for the greedy algorithm itself to be exact."""
    wins = sufficient_statistics(profile).wins
    assert acyclic(wins > wins.T) and kendall_distance(profile, greedy_order(wins)).sum() > kemeny(wins).cost


@claim("mallows/factorial", examples=[{"n": n} for n in range(2, 8)])
def test_factorial(check, n):
    """On uniform data the plain search expands every prefix, about 0.72 n!. Merging sets leaves 2^n - n - 1."""
    uniform = sufficient_statistics(list(permutations(range(n))))
    assert prefix_search(uniform, bound=False, merge=False).nodes == sum(math.perm(n, k) for k in range(n - 1))
    assert prefix_search(uniform, bound=False).nodes == 2**n - n - 1


@claim(
    "mallows/divergent",
    refuted_by={"divergent": [[0, 1, 2, 3], [3, 2, 1, 0]], "closer": CYCLIC},
)
@claim(
    "mallows/divergent/uniform",
    refuted_by={"divergent": list(permutations(range(4))), "closer": CYCLIC},
)
def test_divergent(check, divergent, closer):
    """The problem is as hard as the views are divergent: rankings further from any consensus take no less work."""
    spread = [prefix_search(profile).theta for profile in (divergent, closer)]
    assert spread[0] > spread[1] or prefix_search(divergent).nodes >= prefix_search(closer).nodes


@claim("mallows/work", refuted_by={"samples": [[[0, 1, 2, 3]] * 3, CYCLIC], "theta": 1})
def test_work_is_determined(check, samples, theta):
    """The true θ determines the work of the search: all samples of one size that it can give take the same."""
    possible = [sample for sample in samples if Mallows(range(4), theta).log_likelihood(sample) > -math.inf]
    assert len({prefix_search(sample).nodes for sample in possible}) == 1


@claim("mallows/work/repaired", n=6, bound=False, steps=(3, 1.2, 0.2), cases=1)
@claim("mallows/work/repaired/bounded", n=11, bound=True, steps=(1.5, 0.02), cases=1)
def test_work_grows(check, n, bound, steps):
    """On 11 rankings of {n} items, each step down through θ = {steps} usually makes the search work harder."""

    def nodes(theta, rng):
        return prefix_search(Mallows(range(n), theta).sample(11, rng), 1, bound=bound).nodes

    def failures(trials, rng):
        work = np.array([[nodes(theta, rng) for theta in steps] for _ in range(trials)])
        check.note("mean prefixes expanded: " + ", ".join(f"{mean:.0f}" for mean in work.mean(axis=0)))
        return (np.diff(work) <= 0).any(axis=1).sum()

    check.fails_at_most(0.5, failures)
