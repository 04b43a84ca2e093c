"""A request that is small to type and huge to answer is refused at once."""

import numpy as np
import pytest
from hypothesis import find

import rankagg as ra

FIVE = ra.Distribution.btl([1, 2, 3, 4, 5])
MALLOWS = ra.Mallows(range(5), 1.0)


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (lambda: MALLOWS.pair_count_law(10**10, 0, 1), "10,000,000"),
        (lambda: MALLOWS.stage_total_law(10**6, 0), "500,000"),
        (lambda: ra.Mallows(range(100_001), 1.0).sample(1), "100,000"),
        (lambda: ra.Mallows(range(3000), np.linspace(1, 2, 2999)).marginals(), "2,000"),
        (lambda: ra.recovery("borda", FIVE, 10, trials=10**13), "1,000,000,000"),
        (lambda: ra.samples_needed("borda", FIVE, trials=10**13), "1,000,000,000"),
        (lambda: ra.plan(FIVE, trials=10**13), "1,000,000,000"),
        (lambda: ra.plan_next([[0, 2], [1, 0]], trials=10**13), "1,000,000,000"),
        (lambda: find(ra.strategies.pair_weights(10**5), bool), "40 items"),
    ],
)
def test_the_error_names_the_limit(call, limit):
    with pytest.raises(ra.InputError, match=limit):
        call()
