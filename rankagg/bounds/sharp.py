"""Proved sample sizes that are close to the real need. docs/bounds.md has the proofs.

>>> d = Distribution.btl([1, 2, 3, 4, 5])
>>> sharp_bound("borda", d, 0.05) < 2000
True
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from rankagg.algorithms.registry import ALGORITHMS, Ranker, name_of
from rankagg.bounds.gaps import Gaps, LogOddsGaps, StationaryGaps
from rankagg.bounds.tails import upset_tail
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.graphs import acyclic, then
from rankagg.model.ties import above, majority
from rankagg.model.types import Bools, Floats
from rankagg.model.validation import check_count, check_delta, refuse

GAPS = {"rank-centrality": StationaryGaps, "least-squares": LogOddsGaps, "borda": Gaps, "btl-ml": Gaps}
SHARP_BOUNDS = (*GAPS, "svm", "copeland")
SHARES = (0.11, 0.03, 0.25)
"""The shares of δ that are tried for each side condition."""
MAX_TERMS = 1_700_000
"""The most coefficients in all the gaps. For a whole order: 150 items for rank centrality, 923 for the rest."""
WIDEST_RATIO = 1e10
"""Past this π_max / π_min, floats cannot hold rank centrality's coefficients, and its closed form takes over."""


def limit(name: str, d: Distribution, top: int | None) -> tuple[Floats, Bools]:
    """The algorithm's scores on P itself, and the pairs (a, b) that it must keep in that order."""
    P, beats, others = d.P_float, majority(d.P), ~np.eye(d.n, dtype=bool)
    refuse((d.mu_float < 1e-100) & others, d.mu, "mu", "the sharper bounds need every pair to have a positive weight")
    refuse((d.P > 0) & (P < 1e-100), P, "P", "a probability under 1e-100 is too small for the sharper bounds")
    if top is not None and check_count(top, "top", least=1) >= d.n:
        raise InputError(f"top must be less than the number of items, {d.n}, but is {top}")
    if name == "svm" or (name == "copeland" and top is None):
        refuse(others & ~beats & ~beats.T, d.P, "P", f"the bound for {name} allows no tie")
    if (top is None or name == "svm") and not acyclic(beats):
        raise InputError(f"the majorities of P cycle, and the bound for {name} needs an order that agrees with them")
    if name == "least-squares":
        refuse((P == 0) & others, d.P, "P", "the bound for least-squares needs every probability inside (0, 1)")

    scores = ALGORITHMS[{"svm": "copeland", "btl-ml": "borda"}.get(name, name)](P).scores
    needed = beats
    if top is not None and name != "svm":
        inside = np.isin(np.arange(d.n), np.argsort(-scores)[:top])
        needed = inside[:, None] & ~inside
        needed = needed | (beats & needed.T)
    for a, b in np.argwhere(needed & above(scores).T)[:1]:
        raise InputError(f"{name} converges to a wrong order: item {a} beats item {b}, but scores lower")
    for a, b in np.argwhere(needed & ~(above(scores) if name in GAPS else majority(P)))[:1]:
        raise InputError(f"{name} has no bound here: items {a} and {b} tie in the limit, or differ by under 1e-12")
    return scores, needed


def score_gaps(name: str, d: Distribution, scores: Floats, needed: Bools) -> Gaps:
    """The gaps that imply all those which `limit` asks for."""
    a, b = np.nonzero(needed & ~then(needed, needed))
    if (terms := len(a) * (d.n * (d.n - 1) // 2 if name == "rank-centrality" else 2 * d.n - 3)) > MAX_TERMS:
        raise InputError(f"the score gaps of {name} have {terms:,} terms on {d.n} items: the limit is {MAX_TERMS:,}")
    return GAPS[name](d, scores, a, b)


def _least(enough: Callable[[int], bool]) -> int:
    """An m that is enough, within 0.05% of one that is not."""
    low, high = 0, 1
    while not enough(high):
        if high > 10**250:
            raise InputError("the bound is above 1e250, where floats give out")
        low, high = high, 16 * high
    while high > low + 1 + low // 2000:
        middle = max(math.isqrt(low * high), low + 1)
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def rank_centrality_closed_form(d: Distribution, delta: float = 0.05, *, top: int | None = None) -> int:
    """ln(n(n-1)/δ) / (μ_min (1 - exp(-r_min² P_min² / 2))): Corollary 8 without its factors n and (π_max/π_min)³."""
    delta = check_delta(delta)
    refuse((d.P == 0) & ~np.eye(d.n, dtype=bool), d.P, "P", "this bound needs every probability inside (0, 1)")
    pi, needed = limit("rank-centrality", d, top)
    x = (Fraction((pi[:, None] - pi)[needed].min(initial=1)) * Fraction(d.P_min)) ** 2 / 2
    rate = x - x**2 / 2 if x < 1e-9 else Fraction(-math.expm1(-x))
    return math.ceil(Fraction(math.log(d.n * (d.n - 1) / delta)) / (Fraction(d.mu_min) * rate))


def svm_closed_form(d: Distribution, delta: float = 0.05) -> int:
    """ln(n(n-1)/(2δ)) / (2 γ² μ_min), where γ is the least |P - 1/2|: Theorem 20 without its term in n and r_min."""
    delta = check_delta(delta)
    gamma = Fraction((d.P.T - d.P)[limit("svm", d, None)[1]].min()) / 2
    return math.ceil(Fraction(math.log(d.n * (d.n - 1) / 2 / delta)) / (2 * gamma**2 * Fraction(d.mu_min)))


def sharp_bound(name: Ranker, d: Distribution, delta: float = 0.05, *, top: int | None = None) -> int:
    """An m from which on the algorithm provably recovers an optimal order with probability at least 1 - delta.

    With `top=k`, only the set of the first k items must be right. P need not be BTL or LN: it is enough that the
    algorithm gets P itself right.
    """
    algorithm, delta = name_of(name), check_delta(delta)
    if algorithm is None or algorithm not in SHARP_BOUNDS:
        raise InputError(f"there is no sharper bound for {name}: choose from {', '.join(SHARP_BOUNDS)}")
    if delta < 1e-100:
        raise InputError(f"delta must be at least 1e-100 for the sharper bounds, but is {delta}")
    scores, needed = limit(algorithm, d, top)
    if delta == 1 or not needed.any():
        return 0
    if algorithm not in GAPS:
        mu, p = d.mu_float[needed], d.P_float[needed]
        return _least(lambda m: upset_tail(float(m), mu, p).sum() <= delta)

    stationary = algorithm == "rank-centrality"
    if stationary and scores.max() > WIDEST_RATIO * scores.min():
        return rank_centrality_closed_form(d, delta, top=top)
    gaps = score_gaps(algorithm, d, scores, needed)
    m = _least(lambda m: any(gaps.failure(float(m), share * delta) <= delta for share in SHARES))
    return min(m, rank_centrality_closed_form(d, delta, top=top)) if stationary and d.P_min > 0 else m
