"""The parts of a proof by paths: symbols, the copy of a function that runs on them, and the covering."""

import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.special
import z3

import rankagg as ra
from rankagg.algorithms.exact_forms import ExactScores
from rankagg.counterexamples.proofs import Scope, Unproved, covering, symbols
from rankagg.counterexamples.proofs.covering import CONSTRAINTS, Covering
from rankagg.counterexamples.proofs.purity import Copy
from rankagg.counterexamples.proofs.symbols import Contrary, Inversions, Symbol, Trace, maximum, minimum
from rankagg.deadline import Deadline
from rankagg.model.conditions import ANY, BTL, MST, SST
from rankagg.model.decimals import Exact

THIRD = Exact(1, 3)


def followable(function, name):
    return Copy(function, name).call


@pytest.fixture
def x():
    trace = Trace()
    return Symbol(trace, z3.Real("x", trace.context), THIRD)


@pytest.mark.parametrize(
    ("function", "is_nonlinear"),
    [
        (lambda x: (2 - x) * np.int64(3) / 7 + 1, False),
        (lambda x: x**1, False),
        (lambda x: x * x, True),
        (lambda x: 2 / x, True),
        (lambda x: x**16, True),
        (lambda x: x**-2, True),
        (lambda x: maximum(x, Exact(1, 2)) + minimum([x, 2 * x]) + abs(x - 1), False),
        (lambda x: (x + np.array([1, 2]))[1], False),
    ],
)
def test_a_symbols_term_and_its_value_are_those_of_a_fraction(function, is_nonlinear, x):
    found = function(x)
    assert (found.value, x.trace.nonlinear) == (function(THIRD), is_nonlinear)
    elsewhere = z3.substitute(found.term, (x.term, z3.RealVal("5/7", x.trace.context)))
    assert z3.simplify(elsewhere).as_fraction() == function(Fraction(5, 7))


@pytest.mark.parametrize("exponent", [0, 1000, 0.5])
def test_only_small_whole_powers_are_followed(exponent, x):
    with pytest.raises(Unproved, match="power"):
        x**exponent


def test_an_int_that_wins_a_maximum_stays_an_int(x):
    assert type(maximum(x, 1)) is type(maximum(2, 1)) is int
    assert maximum(THIRD, 2 * THIRD) == 2 * THIRD
    assert len(x.trace.decisions) == 1


def test_the_most_steps_in_a_call(x, monkeypatch):
    monkeypatch.setattr(symbols, "MOST_STEPS", 3)
    assert (x + 1 + 1 + 1).value == 3 + THIRD
    with pytest.raises(Unproved, match="over 3 steps"):
        x + 1


def test_a_comparison_with_none_is_followed():
    def unset(P, limit=None):
        found = limit is None
        return found

    def same(P, other=1):
        found = P is other
        return found

    assert followable(unset, "f")(0) is True
    with pytest.raises(Unproved, match=rf"test_paths.py:{same.__code__.co_firstlineno + 1} uses `is`"):
        followable(same, "f")


def test_code_after_a_failed_assertion_is_still_checked():
    def holds(P):
        assert P, P.denominator
        return P.numerator

    with pytest.raises(Unproved, match=r"`\.numerator`"):
        followable(holds, "f")


def test_a_closure_may_read_an_outer_name_and_set_its_own():
    limit = 3

    def holds(P):
        id = 2  # a name that the copy may not load as a global
        return sum(entry * id for entry in P) < limit

    assert followable(holds, "f")([1]) is True


def test_a_name_that_is_not_set_yet_hides_no_other():
    state = []

    def holds(P):
        return later if P else state

    with pytest.raises(Unproved, match=r"`state`, whose type, list"):
        followable(holds, "f")
    later = 1


@pytest.mark.parametrize("outside", [ra.kemeny, scipy.special, math.log])
def test_a_library_is_refused_where_the_user_names_it(outside):
    with pytest.raises(Unproved, match=r"test_paths.py:\d+ uses `outside`, which cannot be followed"):
        followable(lambda P: outside, "f")


@pytest.mark.parametrize("condition", [SST, MST])
def test_transitivity_allows_equality_with_either_step(condition):
    for upper in [(0.3, 0.3, 0.4), (0.4, 0.3, 0.3), (0.2, 0.3, 0.3), (0.3, 0.3, 0.2)]:
        P = ra.upper(*upper)
        solver = z3.Solver()
        solver.add(CONSTRAINTS[condition]([[z3.RealVal(str(entry)) for entry in row] for row in P]))
        assert (solver.check() == z3.sat) == condition.holds(P)


def cover(condition, n, seconds=math.inf, **scope):
    return Covering(condition, n, Scope(**scope), Deadline(seconds), one_labelling=False)


def test_an_irrational_point_is_marked_as_rounded():
    left = cover(BTL, 2)
    assert not left.rounded
    left._linear.add(2 * left._entries[0] * left._entries[0] == 1)
    assert float(left.uncovered().P[0, 1]) == pytest.approx(math.sqrt(0.5), abs=1e-11)
    assert left.rounded


def test_polynomials_in_many_unknowns_are_refused():
    assert cover(BTL, 3, vary_mu=True).uncovered().n == 3
    with pytest.raises(Unproved, match="too many unknowns"):
        cover(BTL, 8).uncovered()


@pytest.mark.parametrize(("condition", "effort"), [(SST, "LINEAR_EFFORT"), (BTL, "NONLINEAR_EFFORT")])
def test_a_solver_that_gives_up_proves_nothing(condition, effort, monkeypatch):
    monkeypatch.setattr(covering, effort, 0)
    with pytest.raises(Unproved, match="reached its limit"):
        cover(condition, 4).uncovered()


@pytest.mark.parametrize(("condition", "logic"), [(ANY, "QF_LRA"), (BTL, "QF_NRA")])
def test_a_function_that_decides_nothing_covers_all_at_once(condition, logic):
    left = cover(condition, 2)
    left.cover(left.uncovered(), lambda d: d.P.flags.writeable or d.mu.flags.writeable, False)
    assert left.uncovered() is None
    assert left.proof().smtlib.startswith(f"(set-logic {logic})")
    assert left.proof().smtlib.endswith("(assert false)")
    assert left.proof().size == 1


def test_an_error_in_our_own_code_is_not_shown_as_the_users():
    left = cover(ANY, 2)
    with pytest.raises(Unproved, match=r"^the algorithm cannot be followed$"):
        left.cover(left.uncovered(), lambda d: d.P[0, 1].numerator, 1)


@pytest.mark.parametrize(
    "given", [[[0]], [[0, 1, 0], [0, 0, 1]], [[0, 2], [-1, 0]], [[0, math.pi / 4], [1 - math.pi / 4, 0]]]
)
def test_an_algorithm_is_followed_only_on_an_exact_input_of_its_own(given):
    with pytest.raises(ValueError, match="this is no"):
        ExactScores(ra.borda, given)


def test_a_pair_that_does_not_add_up_is_no_input():
    with pytest.raises(ValueError, match="this is no input"):
        ExactScores(ra.borda, [[0, 0.25], [0.25, 0]])


def test_a_failed_assertion_is_an_exact_answer():
    names = {}
    exec("def holds(p): assert p > 0.5", names)  # so that pytest does not rewrite it
    assert Copy(names["holds"], "f").exact_answer(THIRD) is False


@pytest.mark.parametrize("other", [False, True, 2, 3])
@pytest.mark.parametrize("outcome", [False, True])
def test_a_watched_comparison_combines_as_a_boolean_does(outcome, other):
    watched = Inversions(ra.Distribution.btl([1, 2]), False).decide(lambda *_: outcome, THIRD, THIRD)
    assert (watched & other, watched | other) == (outcome & other, outcome | other)
    assert (~(watched & 3), ~(watched | 2)) == (~(outcome & 3), ~(outcome | 2))


@pytest.mark.parametrize(
    ("holds", "can_fail"),
    [(lambda d: d.P[0, 1] < 2, True), (lambda d: False, True), (lambda d: d.P[0, 1] < 2 or 1 / 0, False)],
)
def test_a_lie_shows_that_a_function_can_fail_unless_it_crashes(holds, can_fail):
    assert Contrary(ra.Distribution.btl([1, 2]), False).can_fail(holds) == can_fail


@pytest.mark.parametrize(
    "holds", [lambda p: int(p > 0) / 3 < 1, lambda p: np.mean([p > 0, p > 1]) < 1, lambda p: pow(3, -int(p > 0)) < 1]
)
def test_an_answer_is_not_exact_if_integers_may_have_made_a_float(holds):
    assert Copy(holds, "f").exact_answer(THIRD) is None
    assert Copy(lambda p: int(p > 0) * 3 > 1, "f").exact_answer(THIRD) is True
