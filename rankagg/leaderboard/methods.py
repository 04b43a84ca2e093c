"""An algorithm on real data. It runs unchanged, on counts that its record's `Preparation` has repaired."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY, bradley_terry
from rankagg.algorithms.likelihood import win_probability
from rankagg.algorithms.record import Algorithm, Preparation
from rankagg.errors import ConvergenceError, InputError, describe, is_in_command
from rankagg.leaderboard.fit import Group, without_offsets
from rankagg.leaderboard.groups import components
from rankagg.model.types import Bools, Floats
from rankagg.rankers.ranker import Ranker


def is_model_fit(algorithm: Algorithm) -> bool:
    """Whether it is the fit that a `Group` makes of itself, which alone has a prior, errors and no n × n matrix."""
    return algorithm is BRADLEY_TERRY


@contextmanager
def own_errors(ranker: Ranker) -> Iterator[None]:
    """In a command, an exception from a user's `ranker` becomes one line. In Python, its traceback is of more use."""
    try:
        yield
    except (InputError, ConvergenceError):
        raise
    except Exception as error:
        if ranker.is_built_in or not is_in_command():
            raise
        raise InputError(f"{ranker.name} raised {describe(error)}") from error


def perfect(group: Group) -> Bools:
    """The pairs in which one side never won."""
    return np.asarray((group.wins_i == 0) | (group.wins_j == 0))


class Method:
    """One algorithm on one group."""

    def __init__(self, algorithm: Algorithm, group: Group) -> None:
        self.ranker = Ranker(algorithm)
        self.group = group
        self.preparation: Preparation = algorithm.part("preparation")
        winners, losers = np.nonzero(group.pairs.matrix(group.wins_i, group.wins_j))
        self.components = components(group.n, winners, losers)
        """Each item's strong component, from 0."""
        reducible = bool(self.components.any())
        softens = self.preparation.soften == "always" or (self.preparation.soften == "if reducible" and reducible)
        self.softened = perfect(group) & softens
        """The pairs that get half a win on each side."""
        self.filled = group.unobserved if self.preparation.fill else 0
        """How many pairs get the Bradley-Terry fit's win rate."""
        self.proved = True
        self.unique: bool | None = None
        """What the latest search knew of its order, if the algorithm is one."""

    def _repaired(self, wins_i: Floats, wins_j: Floats) -> Floats:
        if self.group.offsets is not None:
            wins_i, wins_j = without_offsets(wins_i, wins_j, self.group.offsets)
        wins = self.group.pairs.matrix(wins_i + self.softened / 2, wins_j + self.softened / 2)
        if not self.filled:
            return wins
        # A group joins several strong components only if all pairs across them were observed.
        for label in np.flatnonzero(np.bincount(self.components) > 2):
            inside = np.flatnonzero(self.components == label)
            block = (..., inside[:, None], inside)
            theta = bradley_terry(wins[block]).scores
            fitted = win_probability(theta[..., :, None] - theta[..., None, :])
            observed = wins[block] + wins[block].mT + np.eye(len(inside)) > 0
            wins[block] = np.where(observed, wins[block], fitted)
        return wins

    def scores(self, wins_i: Floats, wins_j: Floats) -> Floats:
        """For a batch of results on the group's pairs."""
        wins = self._repaired(wins_i, wins_j)
        with own_errors(self.ranker):
            scores = self.ranker(wins)
        if not np.isfinite(scores).all():
            raise InputError(f"{self.ranker.name} gave a score that is not finite, on a group of {self.group.n} items")
        return scores

    def own_scores(self, time_limit: float) -> Floats:
        """For the group's own results. A search gives each item the number that it puts below that one."""
        if self.preparation.search is None:
            return self.scores(self.group.wins_i, self.group.wins_j)
        wins = self._repaired(self.group.wins_i, self.group.wins_j)
        with own_errors(self.ranker):
            found = self.preparation.search(wins, time_limit=time_limit)
        self.proved = found.proved
        self.unique = found.unique
        return np.asarray(self.group.n - 1 - np.argsort(found.order), dtype=float)
