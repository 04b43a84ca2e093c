"""How often an algorithm recovers an optimal order from m comparisons."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import numpy as np

from rankagg.checking.evidence import Failures, proportion_interval
from rankagg.errors import InputError
from rankagg.model.designs import DRAWS, Design, DesignLike, as_design
from rankagg.model.distribution import Distribution
from rankagg.model.exact import is_exact
from rankagg.model.sampling import LARGEST_COUNT, Sample
from rankagg.model.tables import Tables, tables_pay
from rankagg.model.ties import above, first_pair, majority
from rankagg.model.types import Bools, Floats, Ints, Seed
from rankagg.model.validation import check_count, check_trials
from rankagg.rankers.duels import Runs
from rankagg.rankers.labels import Labels
from rankagg.rankers.ranker import Ranker, RankerLike
from rankagg.targets import Truth

BATCH_ENTRIES = 2**16
"""Trials run in batches of about this many matrix entries, which caps memory and stays in the cache."""


def cores() -> int:
    """The cores that we may use. A worker of pytest-xdist has one, since the others are as busy as it is."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def whole_seed(rng: Seed) -> int:
    """The number that `rng` is, or one drawn from it, for a report that must say how to run it again."""
    if isinstance(rng, np.random.Generator | np.random.SeedSequence | None):
        return int(np.random.default_rng(rng).integers(2**32))
    return check_count(rng, "rng")


class Batches:
    """`trials` samples of size `m`. In a long run each batch has a stream of its own, and so can be drawn anywhere."""

    def __init__(self, d: Distribution, m: int, trials: int, rng: np.random.Generator, design: Design = DRAWS) -> None:
        m = min(m, LARGEST_COUNT)
        self.trials = trials
        self.rng = rng
        self.is_long = trials * d.n**2 >= 2**20  # a tenth of a second's work, for which tables and threads pay
        # Threads take turns at Python's own work between NumPy's calls, so they need larger batches.
        entries = 2 * BATCH_ENTRIES if self.is_long else BATCH_ENTRIES
        self.size = max(1, entries // d.n**2)
        self.starts = range(0, trials, self.size)
        self.entropy = int.from_bytes(rng.bytes(16)) if self.is_long else None
        self.draw: Callable[[int, np.random.Generator], Sample] = partial(design.sample, d, m)
        if self.is_long and design.uses_mu and tables_pay(d, m, trials):
            self.draw = Tables(d, m).sample

    def total(self, count: Callable[[Sample, np.random.Generator], int], workers: int | None = 1) -> int:
        """The sum of `count` over the batches, each with its stream.

        A long run calls it from `workers` threads, or with None one a core.
        """

        def in_batch(start: int) -> int:
            rng = self.rng if self.entropy is None else np.random.default_rng([self.entropy, start])
            return count(self.draw(min(self.size, self.trials - start), rng), rng)

        # glibc returns a batch's memory to the system, and takes a quarter of the time to fault it in for the next,
        # unless it has once freed a larger block. This one is never touched, and so costs nothing.
        np.empty(2**24, np.uint8)
        workers = workers or cores()
        if workers == 1 or not self.is_long:
            return sum(map(in_batch, self.starts))
        from threadpoolctl import threadpool_limits

        found = 0
        queued = 256  # the batches that wait for a thread at one time
        with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:  # BLAS's threads would compete with ours
            for first in range(0, len(self.starts), queued):
                found += sum(pool.map(in_batch, self.starts[first : first + queued]))
        return found


BatchRanker: TypeAlias = Callable[[Floats], Floats] | Runs
"""A function of batched wins, or an adaptive ranker's runs."""


class Misses:
    """Counts the trials in which a ranker misses the target. One with no answer does, even if any order is right.

    A user's ranker gets each trial with its labels shuffled. Ours make no use of labels, so they are spared the work.
    """

    def __init__(self, rank: BatchRanker, truth: Truth, design: Design = DRAWS, workers: int | None = 1) -> None:
        self.rank = rank
        self.truth = truth
        self.design = design
        self.workers = workers
        ranker = rank.rank if isinstance(rank, Runs) else rank
        self.shuffles = isinstance(ranker, Ranker) and not ranker.is_built_in
        self.latest = np.empty((0, truth.d.n))
        """The scores that missed, in the latest batch that had any."""

    def __call__(self, m: int, trials: int, rng: np.random.Generator) -> int:
        d = self.truth.d
        rank = self.rank
        if not isinstance(rank, Runs):
            batches = Batches(d, m, trials, rng, self.design)
            return batches.total(lambda sample, rng: self._count(rank, sample.wins, len(sample), rng), self.workers)
        size = max(1, BATCH_ENTRIES // d.n**2)
        counts = [min(size, trials - start) for start in range(0, trials, size)]
        return sum(self._count(partial(rank, budget=m, trials=k, rng=rng), d.P_float, k, rng) for k in counts)

    def _count(self, rank: Callable[[Floats], Floats], given: Floats, trials: int, rng: np.random.Generator) -> int:
        """The misses in one batch, in which the ranker is `given` a matrix for each trial, or one for all."""
        if self.shuffles:
            [apart] = rng.spawn(1)  # so that a seed gives every ranker the same samples
            labels = Labels.shuffled(self.truth.d.n, trials, apart)
            scores = labels.by_item(rank(labels.by_label(given)))
        else:
            scores = rank(given)
        is_blank = np.isnan(scores).all(-1)
        is_wrong = ~self.truth.recovered_by(scores)
        if is_wrong.any():
            self.latest = scores[is_wrong & ~is_blank]
        return int(np.count_nonzero(is_wrong | is_blank))


@dataclass(frozen=True)
class Recovery:
    """What `recovery` counted.

    - `successes`: the trials in which the ranker reached the target.
    - `trials`: how many there were.
    - `comparisons`: for an adaptive ranker, the games that each trial played.
    - `overruns`: how many of its misses are runs that asked for more than the budget.
    """

    successes: int
    trials: int
    comparisons: Ints | None = field(default=None, repr=False, compare=False)
    overruns: int = field(default=0, repr=False, compare=False)

    @property
    def rate(self) -> float:
        return self.successes / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% Clopper-Pearson interval for the probability of recovery."""
        return proportion_interval(self.successes, self.trials)


def occurrences(event: Callable[[Sample], Bools], d: Distribution, m: int, *, design: DesignLike = None) -> Failures:
    """A counter of the samples of size `m` from `d` in which `event` happens, for a claim's `check`.

    - `event`: a function that takes a `Sample` of many trials, and gives a boolean for each.
    - `d`, `m`, `design`: as in `recovery`.
    """
    m = check_count(m, "m")
    chosen = as_design(design)

    def count(sample: Sample, rng: np.random.Generator) -> int:
        happened = event(sample)
        if np.shape(happened) != (len(sample),):
            raise InputError(
                f"the event must give one boolean for each of the {len(sample)} trials, "
                f"but gave shape {np.shape(happened)}"
            )
        return int(np.count_nonzero(happened))

    return lambda trials, rng: Batches(d, m, trials, rng, chosen).total(count)


def misses(
    ranker: RankerLike,
    d: Distribution,
    m: int,
    *,
    top: int | None = None,
    epsilon: float = 0,
    design: DesignLike = None,
    workers: int | None = None,
) -> Failures:
    """A counter of the samples from which the ranker misses the target, for a claim's `check`.

    A claim speaks of the very instance that it is given. So here, unlike in `recovery`, the items keep their labels.

    - `ranker`, `d`, `m`, `top`, `epsilon`, `design`, `workers`: as in `recovery`.
    """
    counter = misses_of(Ranker(ranker), d, top, epsilon, design, workers)
    counter.shuffles = False
    return partial(counter, check_count(m, "m"))


def misses_of(
    rank: Ranker,
    d: Distribution,
    top: int | None,
    epsilon: float,
    design: DesignLike,
    workers: int | None,
    delta: float = 0.05,
) -> Misses:
    """From the parameters of `recovery`. An adaptive ranker that requires `delta` is told this one."""
    design = rank.design(design)
    target = rank.target(top, epsilon)
    truth = target.on(design.judged(d))
    refuse_unresolvable(rank, truth)
    if workers is not None:
        workers = check_count(workers, "workers", least=1)
    if rank.algorithm is None or not rank.is_built_in:
        workers = workers or 1  # a user's function may not be safe in threads
    elif rank.algorithm.slow:
        workers = 1  # the solvers are not
    return Misses(Runs(rank, target, delta) if rank.convention.is_adaptive else rank, truth, design, workers)


def refuse_unresolvable(rank: Ranker, truth: Truth) -> None:
    """Floats would read as a tie, and so as a failure, a gap that exact arithmetic gets right."""
    d = truth.d
    if rank.algorithm is None or not is_exact(d.P):
        return
    hidden = truth.decisive & truth.arcs & ~majority(d.P_float)
    if rank.algorithm.limit and not rank.algorithm.follows_majorities:
        higher = above(rank(d.mu_float * d.P_float.T))
        tied = truth.decisive & ~higher & ~higher.T
        if tied.any() and (exact := rank.algorithm.limit(d)) is not None:
            hidden |= tied & above(exact)
    if pair := first_pair(hidden):
        raise InputError("the score gap of items {} and {} is under 1e-12, which float64 cannot resolve".format(*pair))


def recovery(
    ranker: RankerLike,
    d: Distribution,
    m: int,
    trials: int = 1000,
    rng: Seed = None,
    *,
    top: int | None = None,
    epsilon: float = 0,
    design: DesignLike = None,
    workers: int | None = None,
) -> Recovery:
    """Draw `trials` samples of `m` comparisons from `d`, and count those from which the ranker reaches the target.

    - `ranker`: an algorithm's name, a function, or anything else that `Ranker` takes. It gets each sample with the
      items' labels shuffled, so their order cannot help it.
    - `d`: the `Distribution` of one comparison.
    - `m`: the comparisons in a sample. For an adaptive ranker it is the budget, and to ask for more is a miss.
    - `trials`: the number of samples.
    - `rng`: a seed or a NumPy `Generator`.
    - `top`: with k, the target is the set of the first k items, and otherwise an optimal order. Every order that the
      scores allow must reach it, so a tie is no lucky pass.
    - `epsilon`: a pair may be out of order if its better item wins with probability at most 1/2 + `epsilon`.
    - `design`: a `Design` or its name, which says what `m` counts, such as games an edge.
    - `workers`: the threads in a long run, which change no result. By default a built-in algorithm gets one a core,
      and your own function just the calling thread. The SVM and Kemeny's search always run in that one.

    >>> recovery("borda", Distribution.btl([1, 2, 3]), 10**6, trials=100, rng=0).successes
    100
    """
    trials = check_trials(trials)
    counter = misses_of(Ranker(ranker), d, top, epsilon, design, workers)
    successes = trials - counter(check_count(m, "m"), trials, np.random.default_rng(rng))
    if isinstance(counter.rank, Runs):
        return Recovery(successes, trials, np.array(counter.rank.comparisons), counter.rank.overruns)
    return Recovery(successes, trials)
