"""What an algorithm's record promises, looked up by its name: its bounds, its risk and its exact limit."""

from collections.abc import Callable
from typing import Any

from rankagg.algorithms.registry import AlgorithmLike, as_algorithm
from rankagg.bounds.limits import SMALLEST_PROBABILITY
from rankagg.bounds.risk import Risk
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.types import Numbers
from rankagg.model.validation import check_delta
from rankagg.targets.target import Target


def paper_bound(name: AlgorithmLike, d: Distribution, delta: float = 0.05) -> int:
    """The m at which the paper promises that the algorithm `name` recovers an optimal order of the distribution `d`,
    with probability at least 1 - `delta`.

    >>> paper_bound("borda", Distribution.btl([1, 2, 3, 4, 5]), 0.05)
    362808482
    """
    return int(as_algorithm(name).part("paper_bound")(d, delta))


def sharp_bound(name: AlgorithmLike, d: Distribution, delta: float = 0.05, *, top: int | None = None) -> int:
    """An m from which on the algorithm `name` provably recovers an optimal order of the distribution `d`, with
    probability at least 1 - `delta`.

    With `top=k`, only the set of the first k items must be right. P need not be BTL or LN: it is enough that the
    algorithm gets P itself right.

    >>> sharp_bound("borda", Distribution.btl([1, 2, 3, 4, 5]), 0.05) < 2000
    True
    """
    bound: Callable[..., Any] = as_algorithm(name).part("sharp_bound")
    delta = check_delta(delta)
    if delta < SMALLEST_PROBABILITY:
        raise InputError(f"delta must be at least {SMALLEST_PROBABILITY} for the sharper bounds, but is {delta}")
    return int(bound(d, delta, Target(top)))


def algorithm_risk(name: AlgorithmLike, d: Distribution, target: Target) -> Risk:
    """The algorithm's risk of missing the target on `d.P`."""
    risk: Risk = as_algorithm(name).part("risk")(d, target)
    return risk


def exact_scores(name: AlgorithmLike, d: Distribution) -> Numbers | None:
    """`Fraction`s that order the items as the algorithm does on the exact `d`, or None if we know none."""
    limit = as_algorithm(name).limit
    return limit(d) if limit else None
