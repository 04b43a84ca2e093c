"""Exact fractions give a predicate the answers that floats would, wherever floats do not round."""

import itertools
import math

import numpy as np
import pytest

from rankagg.model.decimals import Exact, exact_entries, math_isclose, numpy_call, numpy_isclose, without_floats

PAIRS = list(itertools.product([-2, 0, 0.5, 1, 1.000001, 1.25, 2, 4], repeat=2))


@pytest.mark.parametrize("tolerances", [{}, {"rtol": 0.5, "atol": 0}, {"rtol": 0.25, "atol": 0.5}])
def test_numpys_isclose(tolerances):
    assert [numpy_isclose(*pair, **tolerances) for pair in PAIRS] == [np.isclose(*pair, **tolerances) for pair in PAIRS]


@pytest.mark.parametrize("tolerances", [{}, {"rel_tol": 0.5}, {"rel_tol": 0.125, "abs_tol": 0.5}])
def test_pythons_isclose(tolerances):
    assert [math_isclose(*pair, **tolerances) for pair in PAIRS] == [
        math.isclose(*pair, **tolerances) for pair in PAIRS
    ]


def test_formats():
    assert f"{Exact(1, 4):.3f} {Exact(1, 4)}" == "0.250 1/4"


def test_booleans_among_fractions_become_numbers():
    chosen = numpy_call(np.where, [True, True, False], np.True_, exact_entries([0.5] * 3))
    assert chosen.tolist() == [1, 1, 0.5]
    assert set(map(type, chosen)) == {Exact}


def test_an_array_of_integers_can_still_index():
    assert np.arange(5)[without_floats(np.ones, 2, dtype=int)].tolist() == [1, 1]
