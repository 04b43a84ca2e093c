"""How often an algorithm recovers an optimal order from m comparisons."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankagg.checking.batches import Batches
from rankagg.checking.evidence import Failures, proportion_interval
from rankagg.errors import InputError
from rankagg.model.designs import Design, DesignLike, as_design
from rankagg.model.distribution import Distribution
from rankagg.model.exact import is_exact
from rankagg.model.sampling import Sample
from rankagg.model.ties import above, first_pair, majority
from rankagg.model.types import Bools, Seed
from rankagg.model.validation import check_count, check_trials
from rankagg.rankers.ranker import Ranker, RankerLike
from rankagg.targets.target import Target
from rankagg.targets.truth import Truth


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


def _counter(
    event: Callable[[Sample], Bools], d: Distribution, m: int, design: Design, workers: int | None
) -> Failures:
    m = check_count(m, "m")

    def in_batch(sample: Sample) -> int:
        happened = event(sample)
        if np.shape(happened) != (len(sample),):
            raise InputError(
                f"the event must give one boolean for each of the {len(sample)} trials, "
                f"but gave shape {np.shape(happened)}"
            )
        return int(np.count_nonzero(happened))

    def count(trials: int, rng: np.random.Generator) -> int:
        return Batches(d, m, trials, rng, design).total(in_batch, workers)

    return count


def occurrences(event: Callable[[Sample], Bools], d: Distribution, m: int, *, design: DesignLike = None) -> Failures:
    """A counter of the samples of size `m` from `d` in which `event` happens, for a claim's `check`.

    `event` takes a `Sample` of many trials, and gives a boolean for each. `design` is as for `recovery`.
    """
    return _counter(event, d, m, as_design(design), workers=1)


def misses(
    ranker: RankerLike,
    d: Distribution,
    m: int,
    *,
    top: int | None = None,
    design: DesignLike = None,
    workers: int | None = None,
) -> Failures:
    """A counter of the samples from which the ranker misses the target. The parameters are those of `recovery`."""
    rank = Ranker(ranker)
    design = as_design(design)
    truth = Target(top).on(design.judged(d))
    refuse_unresolvable(rank, truth)
    if workers is not None:
        workers = check_count(workers, "workers", least=1)
    if rank.algorithm is None or not rank.is_built_in:
        workers = workers or 1  # a user's function may not be safe in threads
    elif rank.algorithm.slow:
        workers = 1  # the solvers are not
    return _counter(lambda sample: ~truth.recovered_by(rank(sample.wins)), d, m, design, workers)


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
    design: DesignLike = None,
    workers: int | None = None,
) -> Recovery:
    """Draw `trials` samples of `m` comparisons from `d`, and count those from which the ranker reaches the target.

    - `ranker` is an algorithm's name, a function, or anything else that `Ranker` takes.
    - `rng` is a seed or a NumPy `Generator`.
    - The target is an optimal order or, with `top=k`, the set of the first k items. Every order that the scores allow
      must reach it, so a tie is no lucky pass.
    - `design` is a `Design` or its name. With one, `m` counts its unit, such as games an edge.
    - `workers` is the number of threads in a long run, and changes no result. By default a built-in algorithm gets one
      a core, and your own function just the calling thread. The SVM and Kemeny's search always run in that one.

    >>> recovery("borda", Distribution.btl([1, 2, 3]), 10**6, trials=100, rng=0).successes
    100
    """
    trials = check_trials(trials)
    failures = misses(ranker, d, m, top=top, design=design, workers=workers)(trials, np.random.default_rng(rng))
    return Recovery(trials - failures, trials)
