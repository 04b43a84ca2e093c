"""How many times smaller a sample size could be, on one fixed instance. Each function gives an `About`'s `headroom`."""

from collections.abc import Callable

from rankagg.checking.check import Check
from rankagg.checking.evidence import Failures
from rankagg.checking.recovery import misses
from rankagg.model.distribution import Distribution

INSTANCE = Distribution.btl([1, 2, 3, 4, 5])
DELTA = 0.05
EPSILON = 0.01


def of_event(
    failures: Callable[[Distribution, int], Failures], size: Callable[[Distribution, float], int]
) -> Callable[[Check], float]:
    """For a statement that from `size(d, delta)` on, the trials of `failures(d, m)` fail with chance at most δ."""
    return lambda check: check.headroom(size(INSTANCE, DELTA), DELTA, lambda m: failures(INSTANCE, m))


def of_recovery(name: str, size: Callable[[Distribution, float], int]) -> Callable[[Check], float]:
    """The same, where the algorithm `name` must recover an optimal order."""
    return of_event(lambda d, m: misses(name, d, m), size)


def of_deviation(
    failures: Callable[[Distribution, float, int], Failures], size: Callable[[Distribution, float, float], int]
) -> Callable[[Check], float]:
    """The same, where both functions take an ε after `d`."""
    return of_event(lambda d, m: failures(d, EPSILON, m), lambda d, delta: size(d, EPSILON, delta))
