"""The lower bound against exact errors, limits that are known, and awkward inputs."""

import functools
import math
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from scipy.stats import binom

from rankagg.bounds import information
from rankagg.bounds.information import BLUR, LeastError, TwoPoints, hardest_swaps, information_bound, information_rounds
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions, upper
from rankagg.planning.plan import plan
from rankagg.targets import Target

ONE_TO_FIVE = Distribution.btl([1, 2, 3, 4, 5])


def coin_error(m, p):
    """Of the best test between a coin and its reverse."""
    return binom.sf(m // 2, m, p) + binom.pmf(m / 2, m, p) / 2


@pytest.mark.parametrize(
    ("n", "delta", "closed_form", "two_point"), [(5, 0.05, 606, 988), (5, 1e-6, 4536, 8245), (20, 0.05, 59783, 97395)]
)
def test_known_figures(n, delta, closed_form, two_point):
    d = Distribution.btl(range(1, n + 1))
    assert next(hardest_swaps(d, Target())).closed_form(delta) == closed_form
    assert two_point * (1 - 1e-4) <= information_bound(d, delta) <= two_point


@pytest.mark.parametrize("seed", range(10))
def test_the_few_swaps_that_are_tried_include_the_hardest(seed):
    rng = np.random.default_rng(seed)
    d = Distribution(Distribution.btl(np.sort(rng.lognormal(size=9))).P, rng.lognormal(size=36))
    P, mu = d.P_float, d.mu_float

    def overlap(a):
        label = np.arange(9)
        label[[a, a + 1]] = a + 1, a
        return (mu * np.sqrt(P * P[np.ix_(label, label)])).sum()

    found = max(laws.overlap[0] for laws in hardest_swaps(d, Target()))
    assert 1 - found == pytest.approx(1 - max(map(overlap, range(8))), rel=1e-5)


@pytest.mark.parametrize("p", [0.49, 0.4, 0.1, 1e-3, 1e-30])
@pytest.mark.parametrize("delta", [0.45, 0.05, 1e-9, 1e-100])
def test_two_items_against_the_binomial(p, delta):
    m = information_bound(Distribution(upper(p)), delta)
    assert coin_error(m - 1, p) > delta
    assert coin_error(m + 2 + m // 100, p) <= delta


@pytest.mark.parametrize("m", [1, 2, 7, 30, 31])
def test_the_least_error_is_bounded_from_below_and_closely(m):
    laws = next(hardest_swaps(Distribution(upper(0.3)), Target()))
    assert 0.99 < LeastError(laws, 0.01).at_least(m) / coin_error(m, 0.3) < 1


@pytest.mark.parametrize(("digits", "share"), [(6, 0.999), (11, 0.99), (15, 0.6), (60, 0.6)])
def test_a_near_tie_stays_under_the_normal_limit(digits, share):
    offset = Fraction(1, 10**digits)
    limit = (ndtri(0.05) / (2 * float(offset))) ** 2
    assert share * limit < information_bound(Distribution(upper(Fraction(1, 2) - offset))) <= limit


def test_extremes():
    assert information_bound(Distribution(upper(0))) == 1
    assert information_bound(Distribution(upper(Fraction(1, 2) - Fraction(1, 10**400)))) > 10**249
    assert information_bound(ONE_TO_FIVE, 0.5) == information_bound(ONE_TO_FIVE, 1) == 0
    # Only their own game tells two neighbours apart, and without it the best test tosses a coin.
    assert information_bound(Distribution(upper(0, 0, 0)), 1e-3) == math.ceil(math.log(2e-3) / math.log(2 / 3))


def test_only_swaps_that_change_every_right_answer_count():
    assert information_bound(Distribution.btl([2, 2, 2])) == 0
    assert information_bound(Distribution.btl([1, 2, 2]), top=1) == 0
    assert information_bound(Distribution.btl([2, 1, 1]), top=2) == 0
    assert information_bound(Distribution.btl([1, 2, 2]), top=2) == information_bound(Distribution.btl([1, 2, 2])) > 0
    assert information_bound(Distribution(upper(0.4, 0.6, 0.4))) == 0
    above_a_cycle = Distribution(upper(0.1, 0.1, 0.1, 0.4, 0.6, 0.4))
    assert information_bound(above_a_cycle) == information_bound(above_a_cycle, top=1) > 0


def test_a_top_takes_the_swap_across_its_cut():
    by_top = [information_bound(ONE_TO_FIVE, top=k) for k in (1, 2, 3, 4)]
    assert information_bound(ONE_TO_FIVE) == by_top[0] > by_top[1] > by_top[2] > by_top[3]


def test_labels_and_floats_change_nothing():
    assert information_bound(Distribution.btl([4.0, 1.0, 5.0, 3.0, 2.0])) == 988


def test_rounds():
    two = upper(0.4)
    assert information_rounds(two, 1) == information_bound(Distribution(two))
    r = information_rounds(two, 0.25)
    errors = [binom.pmf(range(size + 1), size, 0.25) @ coin_error(np.arange(size + 1), 0.4) for size in (r - 1, r + 2)]
    assert errors[0] > 0.05 > errors[1]
    star = np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    assert information_rounds(upper(0.1, 0.05, 0.4), star) > information_rounds(upper(0.1, 0.05, 0.4), 1)
    with pytest.raises(InputError, match="swapping items 1 and 2 changes no pair"):
        information_rounds(upper(0.1, 0.1, 0.4), star)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: information_bound(ONE_TO_FIVE, 0), "delta must be a probability"),
        (lambda: information_bound(ONE_TO_FIVE, 1e-101), "at least 1e-100"),
        (lambda: information_bound(ONE_TO_FIVE, top=5), "less than the number of items"),
        (lambda: information_bound(Distribution(upper(0.4, 0.6, 0.4)), top=1), "cycle"),
        (lambda: information_rounds(upper(0.4), 2), r"in \[0, 1\]"),
        (lambda: information_rounds(upper(0.4), [[0, 1], [0, 0]]), "symmetric"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_plan_shows_it(cli):
    d = Distribution.btl([1, 3])
    m = information_bound(d)
    assert plan(d, trials=100).to_dict()["information_bound"] == m
    assert f"Lower bound: {m}." in cli("plan", "--weights", "1,3", "--trials", "100").output


def test_the_few_swaps_that_are_tried_hold_the_hardest(monkeypatch):
    rng = np.random.default_rng(0)
    instances = [Distribution.btl(rng.uniform(1, 9, 9), rng.uniform(0.1, 1, 36)) for _ in range(3)]
    found = [information_bound(d) for d in instances]
    monkeypatch.setattr(information, "_least_visible", partial(information._least_visible, most=36))
    assert found == [information_bound(d) for d in instances]


def test_a_swap_of_a_pair_that_is_never_drawn_changes_no_answer():
    assert information_bound(Distribution(upper(0.1, 0.1, 0.4), [1, 1, 0]), top=None) == information_bound(
        Distribution(upper(0.1, 0.1, 0.4), [1, 1, 0]), top=1
    )
    assert information_rounds(upper(0.5), "1/2") == 0


@pytest.mark.parametrize("delta", [1e-9, 0.2, 0.3, Fraction(1, 2) - Fraction(1, 2**40)])
def test_the_closed_form_at_both_ends_of_delta(delta):
    laws = next(hardest_swaps(Distribution(upper(Fraction(1, 2) - Fraction(1, 10**20))), Target()))
    x = (1 - 2 * Fraction(delta)) ** 2
    log = -float(x) if x < 1e-20 else math.log(1 - x)
    assert laws.closed_form(float(delta)) == pytest.approx(-log / 4e-40 * (1 - 1e-6), rel=1e-7)


LOPSIDED = TwoPoints(
    fractions([["1/2", "3/10", "1/5"], ["9/10", "1/10", 0]]),
    fractions([["1/10", "3/10", "3/5"], ["7/10", "1/5", "1/10"]]),
)


@pytest.mark.parametrize("m", [1, 2, 4])
def test_the_least_error_of_lopsided_laws_is_that_of_the_blurred_ratio(m):
    """Swaps give nearly symmetric laws, which would hide a wrong phase."""
    first = np.outer([0.5, 0.3, 0.2], [0.9, 0.1]).ravel()
    second = np.outer([0.1, 0.3, 0.6], [0.7, 0.2]).ravel()
    p, q = (functools.reduce(np.multiply.outer, [law] * m).ravel() for law in (first, second))
    ratio = np.log(p / q)
    blurred = p @ ndtr(-ratio / BLUR - BLUR / 2) + q @ ndtr(ratio / BLUR - BLUR / 2)
    error = LeastError(LOPSIDED, 1e-4)
    assert error.at_least(m) == pytest.approx(blurred / 2, abs=1e-8)
    assert error.at_least(m) < np.minimum(p, q).sum() / 2


def test_an_error_within_rounding_of_delta_proves_nothing(monkeypatch):
    laws = next(hardest_swaps(ONE_TO_FIVE, Target()))
    monkeypatch.setattr(LeastError, "at_least", lambda self, rounds: 0.05 * (1 + 1e-6))
    assert laws.bound(0.05) == laws.closed_form(0.05)
