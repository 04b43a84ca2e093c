"""An algorithm's record, and the registry that finds it."""

import numpy as np
import pytest

import rankagg as ra
from rankagg.algorithms import registry
from rankagg.algorithms.registry import ALGORITHMS, as_algorithm, find_algorithm


def maximin(p_hat):
    return (p_hat + np.eye(len(p_hat))).min(0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ra.Algorithm(maximin, "maximin"), "a name and then a function"),
        (lambda: ra.Algorithm("maximin", maximin, preparation=True), "must be a Preparation"),
        (lambda: ra.Algorithm("maximin", maximin, needs="blt"), "blt"),
        (lambda: ra.Algorithm(3, maximin), "a name and then a function"),
        (lambda: ra.Algorithm("mine", "maximin"), "a name and then a function"),
        (lambda: ra.Preparation(soften="often"), "soften must be"),
        (lambda: ra.register(maximin), "takes an Algorithm"),
        (lambda: ra.register(ra.Algorithm("borda", maximin)), "already named"),
    ],
)
def test_a_faulty_record_is_refused_at_once(make, message):
    with pytest.raises(ra.InputError, match=message):
        make()


def test_a_record_is_found_by_its_name_its_function_or_its_search(monkeypatch):
    monkeypatch.setattr(registry, "ALGORITHMS", dict(ALGORITHMS))
    mine = ra.Algorithm("Mine", maximin, needs="ln", preparation=ra.Preparation(soften="always"))
    assert (find_algorithm(maximin), find_algorithm(None), find_algorithm("Mine")) == (None, None, None)
    assert as_algorithm(maximin).name == "maximin"
    assert ra.register(mine) is ra.register(mine) is find_algorithm("Mine") is find_algorithm(maximin) is mine
    assert find_algorithm("BORDA") is find_algorithm(ra.borda) is ALGORITHMS["borda"]
    assert find_algorithm(ra.kemeny) is ALGORITHMS["kemeny"]


def test_a_missing_part_is_named():
    assert ALGORITHMS["borda"].part("limit") is ALGORITHMS["borda"].limit
    with pytest.raises(ra.InputError, match="lsr has no sharper bound"):
        ALGORITHMS["lsr"].part("sharp_bound")


@pytest.mark.parametrize("bound", [ra.paper_bound, ra.sharp_bound])
def test_the_bounds_take_a_delta_of_005_and_only_the_papers_design(bound):
    d = ra.Distribution.btl([1, 3])
    assert bound("svm", d) == bound("svm", d, 0.05, design="draws")
    with pytest.raises(ra.InputError, match="does not cover"):
        bound("svm", d, design="star")


def test_the_lower_bound_counts_the_designs_unit():
    d = ra.Distribution.btl([1, 2, 3, 4, 5])
    assert (ra.information_bound(d), ra.information_bound(d, design="complete")) == (988, 99)
