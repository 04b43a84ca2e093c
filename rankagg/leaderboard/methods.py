"""The other algorithms on real data. They run unchanged, on a matrix in which their edge cases cannot mislead."""

import numpy as np

from rankagg.algorithms.bradley_terry import bradley_terry
from rankagg.algorithms.newton import win_probability
from rankagg.errors import InputError
from rankagg.leaderboard.groups import Group, components
from rankagg.model.sampling import comparison_from_wins
from rankagg.model.types import Bools, Floats

MAX_ITEMS = {
    "bradley-terry": 1_000_000,
    "rank-centrality": 2000,
    "least-squares": 2000,
    "borda": 2000,
    "btl-ml": 2000,
    "svm": 500,
    "copeland": 2000,
    "kemeny": 2000,
}
"""The largest group that each method takes."""
_NEED_EVERY_PAIR = ("borda", "copeland", "svm")


def check_size(method: str, n: int) -> None:
    if n > MAX_ITEMS[method]:
        raise InputError(f"{method} takes groups of up to {MAX_ITEMS[method]:,} items, not {n:,}; use bradley-terry")


def _dense(group: Group, wins_i: Floats, wins_j: Floats) -> Floats:
    wins = np.zeros((*wins_i.shape[:-1], group.n, group.n))
    wins[..., group.pairs.i, group.pairs.j], wins[..., group.pairs.j, group.pairs.i] = wins_i, wins_j
    return wins


def perfect(group: Group) -> Bools:
    return np.asarray((group.wins_i == 0) | (group.wins_j == 0))


class Method:
    """One of the paper's algorithms, or Copeland's rule, on one group.

    A perfect record gets half a win on each side where it would read as a tie (least squares) or leave no answer
    (rank centrality and BTL-ML, with an unbeaten part). An unobserved pair gets the Bradley-Terry fit's win rate where
    it would read as a loss for both (Borda, Copeland and the SVM).
    """

    def __init__(self, name: str, group: Group) -> None:
        self.name, self.group = name, group
        winners, losers = np.nonzero(_dense(group, group.wins_i, group.wins_j))
        self.strong = components(group.n, winners, losers)
        softens = name == "least-squares" or (name not in _NEED_EVERY_PAIR and self.strong.any())
        self.softened = perfect(group) & softens
        self.filled = (group.n * (group.n - 1) // 2 - len(group.edges)) * (name in _NEED_EVERY_PAIR)

    def scores(self, wins_i: Floats, wins_j: Floats) -> Floats:
        from rankagg.algorithms.registry import ALGORITHMS

        wins = _dense(self.group, wins_i + self.softened / 2, wins_j + self.softened / 2)
        if self.filled:
            for part in np.flatnonzero(np.bincount(self.strong) > 2):  # pairs across these parts were all observed
                inside = np.flatnonzero(self.strong == part)
                at = (..., inside[:, None], inside)
                theta, seen = bradley_terry(wins[at]).scores, wins[at] + wins[at].mT + np.eye(len(inside)) > 0
                wins[at] = np.where(seen, wins[at], win_probability(theta[..., :, None] - theta[..., None, :]))
        return ALGORITHMS[self.name](comparison_from_wins(wins)).scores


def kemeny_scores(group: Group, time_limit: float) -> tuple[Floats, bool, bool | None]:
    """How many items stand below each, whether the order is proved best, and whether it is the only such order."""
    from rankagg.consensus.kemeny.solve import kemeny

    found = kemeny(_dense(group, group.wins_i, group.wins_j), time_limit=time_limit)
    return (group.n - 1 - np.argsort(found.order)).astype(float), found.proved, found.unique
