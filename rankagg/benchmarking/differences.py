"""Which of two rankers reaches the target more often, judged on the samples that both ranked."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rankagg.checking.evidence import at_least
from rankagg.model.types import Bools

LEVEL = 0.05
"""The most probability that a whole benchmark calls any difference real that is not."""
MOST_SHARED_MISSES = 0.5
"""A size at which both miss more of the samples is far below either's need, and says nothing about it."""


def paired(first: Mapping[int, Bools], second: Mapping[int, Bools]) -> dict[str, Any]:
    """McNemar's exact test, from two rankers' hits by sample size.

    If they are equally good at each size, a sample that just one gets right is equally likely to be either's. Choosing
    the sizes by the samples that both miss leaves that true.
    """
    samples = 0
    only_first = 0
    only_second = 0
    for m in first.keys() & second.keys():
        shared = min(len(first[m]), len(second[m]))
        ours = first[m][:shared]
        theirs = second[m][:shared]
        if np.count_nonzero(~ours & ~theirs) <= MOST_SHARED_MISSES * shared:
            samples += shared
            only_first += int(np.count_nonzero(ours & ~theirs))
            only_second += int(np.count_nonzero(theirs & ~ours))
    one_side = at_least(max(only_first, only_second), only_first + only_second, 0.5)
    p_value = min(1.0, 2 * float(one_side))
    return {"samples": samples, "only_first": only_first, "only_second": only_second, "p_value": p_value}


def holm(p_values: Sequence[float]) -> Bools:
    """Which of the tests Holm's method rejects at `LEVEL`, however they depend on each other."""
    order = np.argsort(p_values, kind="stable")
    passes = np.asarray(p_values)[order] * np.arange(len(order), 0, -1) <= LEVEL
    real = np.zeros(len(order), bool)
    real[order] = np.logical_and.accumulate(passes)
    return real
