"""Runs of an adaptive ranker, which chooses its own pairs: its games are played, counted, and ended by a budget."""

import random
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from rankagg.errors import InputError
from rankagg.model.sampling import EXACT_UP_TO, binomial
from rankagg.model.types import Duel, Floats
from rankagg.model.validation import check_count
from rankagg.rankers.ranker import Ranker, lists_places, refuse_misread
from rankagg.targets import Target


class OverBudget(BaseException):
    """It ends a run. It is no `Exception`, so that a ranker's own error handling lets it pass."""


def oracle(
    chances: list[list[Any]], budget: int, rng: np.random.Generator, uniform: Callable[[], float]
) -> tuple[Duel, Callable[[], tuple[int, bool]]]:
    """`duel`, and a function that gives the games played so far and whether more than the `budget` were asked for.

    `chances[i][j]` is the probability that i beats j, and None on the diagonal. A single game is drawn with `uniform`,
    Python's own generator, since one call of NumPy's costs several times as much as all of `duel`.
    """
    left = budget
    is_over = False

    def duel(i: int, j: int, games: int = 1) -> int:
        nonlocal left, is_over
        try:
            chance = chances[i][j] if i >= 0 and j >= 0 else None
        except (TypeError, ValueError, IndexError):
            chance = None
        if chance is None:
            raise InputError(f"duel takes two different items from 0 to {len(chances) - 1}, not {i!r:.40}, {j!r:.40}")
        if type(games) is not int or games < 0:
            games = check_count(games, "the number of games of a duel")
        if games > left:
            is_over = True
            raise OverBudget
        left -= games
        if games == 1:
            return 1 if uniform() < chance else 0
        if games <= EXACT_UP_TO:
            return int(rng.binomial(games, chance))
        other = chances[j][i]
        upsets = int(binomial(np.array([float(games)]), np.array([min(chance, other)]), rng)[0])
        return upsets if chance <= other else games - upsets

    return duel, lambda: (budget - left, is_over)


class Runs:
    """Runs of one adaptive ranker. `target` and `delta` are what it is told, if it requires them."""

    def __init__(self, rank: Ranker, target: Target, delta: float = 0.05) -> None:
        self.rank = rank
        self.facts = {"top": target.top, "epsilon": target.epsilon, "delta": delta}
        self._is_vetted = rank.convention.returns_stated
        self.forget()

    def forget(self) -> None:
        """Start the record of runs afresh."""
        self.comparisons: list[int] = []
        """The games of each run so far."""
        self.overruns = 0
        """How many of those runs asked for more than their budget."""

    def __call__(self, P: Floats, budget: int, trials: int, rng: np.random.Generator) -> Floats:
        """The scores of each trial. They are NaN, and so a miss, if it asked for more than the `budget`.

        `P` is one matrix for all the trials, or one for each.
        """
        scores, comparisons, overruns = self._play(P, budget, trials, rng)
        self.comparisons += comparisons
        self.overruns += overruns
        if not self._is_vetted and any(map(lists_places, scores)):

            def without_upsets(wins: Floats) -> Floats:
                """Where the better item always wins, an order is plain to see."""
                [answer], _, _ = self._play(np.asarray(wins < wins.T, float), budget, 1, np.random.default_rng(0))
                return np.asarray(answer)

            refuse_misread(self.rank.name, without_upsets, P.shape[-1])
            self._is_vetted = True
        return scores

    def _play(self, P: Floats, budget: int, trials: int, rng: np.random.Generator) -> tuple[Floats, list[int], int]:
        n = P.shape[-1]
        convention = self.rank.convention
        chances = np.where(np.eye(n, dtype=bool), np.array(None), P.mT).tolist()
        seeds = rng.integers(2**63, size=3).tolist()
        ours = np.random.default_rng(seeds[0])
        uniform = random.Random(seeds[1]).random
        facts = self.facts | {"budget": budget, "rng": np.random.default_rng(seeds[2])}
        keywords = {name: facts[name] for name in convention.told}
        scores = np.full((trials, n), np.nan)
        comparisons = []
        overruns = 0
        for trial in range(trials):
            duel, account = oracle(chances[trial] if P.ndim == 3 else chances, budget, ours, uniform)
            with suppress(OverBudget):
                result = convention.bind(self.rank.function, n)(duel, n, **keywords)
            played, is_over = account()  # the ranker may have caught the exception, and answered all the same
            comparisons.append(played)
            overruns += is_over
            if not is_over:
                scores[trial] = convention.read(result, n)
        return scores, comparisons, overruns
