"""A `wins` matrix in the shapes that rankers take, and their answers as n scores.

The source of these functions is copied into pasteable tests, so each stands alone and needs only NumPy.
"""

import sys
from typing import Any

import numpy as np


def games(wins: np.ndarray, seed: int | str) -> list[tuple[int, int]]:
    """One (winner, loser) a game: shuffled by an integer seed, or "ascending" or "descending"."""
    kinds = [(winner, loser) for winner, loser in np.argwhere(wins).tolist()]
    rows = np.repeat(np.arange(len(kinds)), wins[wins > 0].astype(int))
    if isinstance(seed, int):
        np.random.default_rng(seed).shuffle(rows)
    elif seed == "descending":
        rows = rows[::-1]
    return [kinds[row] for row in rows.tolist()]


def columns(rows: list[tuple[int, int]], seed: int | str) -> tuple[list[int], list[int], list[Any]]:
    """The games with their sides shuffled. A winner is 1 for x and 2 for y, as in evalica's `Winner`."""
    winner = getattr(sys.modules.get("evalica"), "Winner", int)
    labels = [winner(1), winner(2)]
    rng = np.random.default_rng(seed if isinstance(seed, int) else 0)
    swaps = (rng.random(len(rows)) < 0.5).tolist()
    xs = [row[swap] for row, swap in zip(rows, swaps)]
    ys = [row[not swap] for row, swap in zip(rows, swaps)]
    return xs, ys, [labels[swap] for swap in swaps]


def play(model: Any, n: int, rows: list[tuple[int, int]]) -> list[float]:
    """Each item's mean rating after the games, played one at a time."""
    ratings = [model.rating() for _ in range(n)]
    for winner, loser in rows:
        [ratings[winner]], [ratings[loser]] = model.rate([[ratings[winner]], [ratings[loser]]])
    return [rating.mu for rating in ratings]


def scores_of(result: Any, n: int, returns: str = "scores") -> np.ndarray:
    """The scores by item. A dict or a Series is read by key, and of several arrays the first counts."""
    if hasattr(result, "scores"):
        result, returns = result.scores, "scores"
    elif hasattr(result, "order"):
        result, returns = result.order, "order"
    if isinstance(result, tuple) and np.ndim(result[0]) == 1:
        result = result[0]
    if returns == "order":
        result = [list(result).index(item) for item in range(len(result))]
    elif hasattr(result, "keys"):
        result = [result[item] for item in range(n)]
    values = np.array(result, dtype=float).reshape(n)
    return values if returns == "scores" else 0 - values
