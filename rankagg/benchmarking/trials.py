"""One ranker's answers to a problem's samples, which are the same for every ranker."""

import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rankagg.benchmarking.problems import Problem
from rankagg.benchmarking.sweeps import stream
from rankagg.deadline import Deadline
from rankagg.errors import ConvergenceError, InputError, MessagePart, describe
from rankagg.model.ties import above
from rankagg.model.types import Bools, Floats
from rankagg.rankers.duels import Runs
from rankagg.rankers.labels import Labels
from rankagg.rankers.serving import set_timer


class NanOnError:
    """A sample on which `rank` raises a `caught` error gets NaN for scores, and so is a failed run. It is counted."""

    def __init__(self, rank: Callable[[Floats], Floats], caught: type[BaseException] = ConvergenceError) -> None:
        self.rank = rank
        self.caught = caught
        self.unsolved = 0
        self.cause: Sequence[MessagePart] = ()
        """Of the latest such failure."""

    def __call__(self, wins: Floats) -> Floats:
        try:
            return self.rank(wins)
        except self.caught as error:
            if len(wins) > 1:
                return np.concatenate([self(half) for half in np.array_split(wins, 2)])
            self.unsolved += 1
            self.cause = error.parts if isinstance(error, InputError) else [f"it raised {describe(error)}"]
            return np.full(wins.shape[:-1], np.nan)


class Answers(NamedTuple):
    scores: Floats
    """Shaped `(trials, n)`, under the problem's own labels, and with no ties."""
    given: Bools
    """Where this is false the ranker failed, and the scores are a random order."""


def _waits() -> int:
    """How often this process has stopped to wait for something."""
    import resource  # Windows has none, and must get as far as our own refusal

    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


class Meter:
    """The seconds that a ranker has used: processor time, so that a busy machine changes nothing.

    A call that waits, as for a server or another process, is charged all its time.
    """

    def __init__(self, rank: NanOnError, pays_per_game: bool, timeout: float) -> None:
        self.rank = rank
        self.pays_per_game = pays_per_game
        self.timeout = timeout
        self.used = 0.0
        self.deadline = Deadline()
        """No call starts that is expected to end after this."""
        self.price = 0.0
        """The least that a call of the present size has cost, or each of its games if it `pays_per_game`."""
        self.size = 0
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # so the timer ends the process, even in compiled code

    def expected(self, games: float) -> float:
        return self.price * max(games, 1) if self.pays_per_game else self.price

    def call(self, wins: Floats, games: int) -> Floats:
        modules = len(sys.modules)
        waits = _waits()
        wall = time.perf_counter()
        processor = time.process_time()
        set_timer(signal.ITIMER_REAL, self.timeout)
        scores = self.rank(wins[None])
        set_timer(signal.ITIMER_REAL, 0)
        seconds = time.process_time() - processor
        if _waits() > waits:
            seconds = max(seconds, time.perf_counter() - wall)
        if len(sys.modules) > modules:  # an import is paid once, by whichever problem comes first
            return scores
        self.used += seconds
        price = seconds / max(games, 1) if self.pays_per_game else seconds
        self.price = min(self.price, price) if games == self.size else price
        self.size = games
        return scores

    def calls(self, wins: Floats, games: int, at_least_one: bool) -> Floats:
        """The scores for as many of these samples, of about so many `games`, as there is time for."""
        scores = [np.empty((0, wins.shape[-1]))]
        for matrix in wins:
            if self.expected(games) >= self.deadline.left() and not at_least_one:
                break
            scores.append(self.call(matrix, games))
            at_least_one = False
        return np.concatenate(scores)


class Trials:
    """Each sample has its labels shuffled, and ties go to the lower of those labels: so they are broken at random.

    A ranker with a `timeout` is a user's, and runs on the `meter`.
    """

    def __init__(
        self,
        rank: Callable[[Floats], Floats],
        problem: Problem,
        seed: int,
        timeout: float | None,
        pays_per_game: bool = False,
    ) -> None:
        self.problem = problem
        self.seed = seed
        self.rank = NanOnError(rank) if timeout is None else NanOnError(rank, BaseException)
        self.meter = None if timeout is None else Meter(self.rank, pays_per_game, timeout)
        self.block_size = max(1, min(100, 2**15 // problem.d.n**2))
        """Samples come in numbered blocks, so a ranker with fewer trials gets the first of the same."""
        self._block = lru_cache(64)(self._draw_block)
        """A search takes a block's samples a few at a time, and the next target's search takes many of them again."""
        self.calls = 0
        self.errors = 0

    def _stream(self, *name: object) -> np.random.Generator:
        return np.random.default_rng(stream(self.seed, "samples", self.problem.place, self.problem.instance, *name))

    def _labels(self, rng: np.random.Generator) -> Labels:
        return Labels.shuffled(self.problem.d.n, self.block_size, rng)

    def _draw_block(self, m: int, number: int) -> tuple[Floats, Labels]:
        rng = self._stream(m, number)
        return self.problem.design.sample(self.problem.d, m, self.block_size, rng).wins, self._labels(rng)

    def _matrices(self, m: int, start: int) -> tuple[Floats, Labels]:
        """What the ranker gets in the block that holds the trial numbered `start`, and the labels for it."""
        return self._block(m, start // self.block_size)

    def _shuffled(self, m: int, start: int, count: int) -> tuple[Floats, Labels]:
        """So many samples from the one numbered `start`, or the rest of its block, under their labels; and those."""
        wins, labels = self._matrices(m, start)
        first = start % self.block_size
        samples = slice(first, first + count)
        return labels[samples].by_label(wins[samples]), labels[samples]

    def warm_up(self) -> None:
        """A first call may import or compile, and is not charged."""
        if self.meter:
            m = self.problem.ladder[0]
            wins, _ = self._shuffled(m, 0, 1)
            self.meter.call(wins[0], 1)
            self.meter.used = self.meter.price = 0

    def _answers(self, scores: Floats, labels: Labels) -> Answers:
        n = self.problem.d.n
        given = np.asarray(~np.isnan(scores).any(1))
        self.calls += len(given)
        self.errors += int((~given).sum())
        with np.errstate(all="ignore"):  # scores may be infinite
            level = above(np.where(given[:, None], scores, 0)).sum(-1)
        by_label = level * n - np.arange(n)  # one level outweighs any difference of labels, which only breaks ties
        return Answers(labels.by_item(by_label), given)

    def answers(self, m: int, start: int, count: int, *, at_least_one: bool = False) -> Iterator[Answers]:
        """Those to `count` samples of size `m`, from the one numbered `start`; or to fewer, if time runs out."""
        end = start + count
        games = self.problem.design.comparisons(self.problem.d, m)
        while start < end:
            wins, labels = self._shuffled(m, start, end - start)
            scores = self.meter.calls(wins, games, at_least_one) if self.meter else self.rank(wins)
            if len(scores):
                yield self._answers(scores, labels[: len(scores)])
            if len(scores) < len(wins):
                return
            start += len(wins)
            at_least_one = False


class AdaptiveTrials(Trials):
    """Each trial is a run on P with its labels shuffled, and m is its budget."""

    def __init__(self, runs: Runs, problem: Problem, seed: int, timeout: float | None) -> None:
        self.runs = runs
        self.has_budget = "budget" in runs.rank.convention.told
        super().__init__(self._play, problem, seed, timeout, pays_per_game=self.has_budget)

    def _matrices(self, m: int, start: int) -> tuple[Floats, Labels]:
        # A ranker that is not told its budget plays the same games under any that it stays within.
        size = m if self.has_budget else None
        self._budget = m
        self._rng = self._stream("games", size, start)
        P = self.problem.d.P_float
        labels = self._labels(self._stream(size, start // self.block_size))
        return np.broadcast_to(P, (self.block_size, *P.shape)), labels

    def _play(self, matrices: Floats) -> Floats:
        scores = np.concatenate([self.runs(P, self._budget, 1, self._rng) for P in matrices])
        if self.has_budget and self.runs.overruns:
            self.rank.cause = ["it asked for more than its budget"]
        return scores

    def affordable(self, most: int, seconds: float) -> int:
        """A budget, up to `most`, that would end a run within about these `seconds`.

        A ranker that plays many games at once can use billions, and one that plays them singly only millions.
        """
        if not self.meter:
            return most
        budget = min(10**4, most)
        while budget < most:
            self.meter.used = 0
            self.runs.forget()
            self.meter.call(self._shuffled(budget, 0, 1)[0][0], budget)
            # A run that raised an error has no count of its games, and must not look slow for that.
            has_ended = self.runs.comparisons and not self.runs.overruns
            games = sum(self.runs.comparisons) if has_ended else budget
            price = self.meter.used / max(games, 1)
            if 4 * budget * price > seconds:
                break
            budget = min(4 * budget, most)
        self.meter.used = self.meter.price = 0
        return budget
