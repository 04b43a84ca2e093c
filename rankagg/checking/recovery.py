"""How often an algorithm recovers an optimal order from m comparisons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rankagg.algorithms.limits import exact_scores
from rankagg.algorithms.registry import ALGORITHMS, Ranker, as_ranker, name_of
from rankagg.checking.evidence import Failures, proportion_interval
from rankagg.checking.optimality import Optimum
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.exact import is_exact
from rankagg.model.sampling import LARGEST_COUNT, Sample
from rankagg.model.ties import above, majority
from rankagg.model.types import Bools, Seed
from rankagg.model.validation import check_count

BATCH_ENTRIES = 2**16
"""Trials run in batches of about this many matrix entries, which caps memory and stays in the cache."""


@dataclass(frozen=True)
class Recovery:
    successes: int
    trials: int

    @property
    def rate(self) -> float:
        return self.successes / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% Clopper-Pearson interval for the probability of recovery."""
        return proportion_interval(self.successes, self.trials)


def batches(d: Distribution, m: int, trials: int, rng: np.random.Generator) -> Iterator[Sample]:
    size = max(1, BATCH_ENTRIES // d.n**2)
    for start in range(0, trials, size):
        yield d.sample(min(m, LARGEST_COUNT), min(size, trials - start), rng)


def occurrences(event: Callable[[Sample], Bools], d: Distribution, m: int) -> Failures:
    """A counter of the samples of size m in which `event` happens, for `evidence.weigh`."""
    return lambda trials, rng: sum(int(np.count_nonzero(event(sample))) for sample in batches(d, m, trials, rng))


def misses(ranker: Ranker, d: Distribution, m: int) -> Failures:
    """A counter of the samples of size m from which the ranker does not recover an optimal order."""
    rank, optimum = as_ranker(ranker), Optimum(d)
    _refuse_unresolvable(name_of(ranker), optimum)
    return occurrences(lambda sample: ~optimum.recovered_by(rank(sample.wins)), d, check_count(m, "m"))


def _refuse_unresolvable(name: str | None, optimum: Optimum) -> None:
    """Floats would read as a tie, and so as a failure, a gap that exact arithmetic gets right."""
    d = optimum.d
    if name is None or not is_exact(d.P):
        return
    hidden = optimum.arcs & ~majority(d.P_float)
    if name in ("rank-centrality", "least-squares", "borda", "btl-ml"):
        higher = above(ALGORITHMS[name](d.P_float).scores)
        if (tied := optimum.arcs & ~higher & ~higher.T).any():
            hidden |= tied & above(np.asarray(exact_scores(name, d.P)))
    for i, j in np.argwhere(hidden)[:1]:
        raise InputError(f"the score gap of items {i} and {j} is under 1e-12, which float64 cannot resolve")


def recovery(ranker: Ranker, d: Distribution, m: int, trials: int = 1000, rng: Seed = None) -> Recovery:
    """Draw `trials` samples of `m` comparisons, and count those on which every order that the scores allow is optimal.

    `ranker` is an algorithm's name, one of our algorithms, or a function from one `wins` matrix to n scores.

    >>> recovery("borda", Distribution.btl([1, 2, 3]), 10**6, trials=100, rng=0).successes
    100
    """
    trials = check_count(trials, "trials", least=1)
    return Recovery(trials - misses(ranker, d, m)(trials, np.random.default_rng(rng)), trials)
