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
    return [kinds[row] for row in rows[:: -1 if seed == "descending" else 1].tolist()]


def columns(rows: list[tuple[int, int]], seed: int | str) -> tuple[list[int], list[int], list[Any]]:
    """The games with their sides shuffled. A winner is 1 for x and 2 for y, as in evalica's `Winner`."""
    first, second = map(getattr(sys.modules.get("evalica"), "Winner", int), (1, 2))
    swaps = (np.random.default_rng(seed if isinstance(seed, int) else 0).random(len(rows)) < 0.5).tolist()
    xs = [row[swap] for row, swap in zip(rows, swaps)]
    ys = [row[not swap] for row, swap in zip(rows, swaps)]
    return xs, ys, [second if swap else first for swap in swaps]


def play(model: Any, n: int, rows: list[tuple[int, int]]) -> list[float]:
    """Each item's mean rating after the games, played one at a time."""
    ratings = [model.rating() for _ in range(n)]
    for winner, loser in rows:
        [ratings[winner]], [ratings[loser]] = model.rate([[ratings[winner]], [ratings[loser]]])
    return [rating.mu for rating in ratings]


def scores_of(result: Any, n: int) -> np.ndarray:
    """The scores by item. A dict or a Series is read by key, and of several arrays the first counts."""
    result = getattr(result, "scores", result)
    if isinstance(result, tuple) and np.ndim(result[0]) == 1:
        result = result[0]
    if hasattr(result, "keys"):
        result = [result[item] for item in range(n)]
    return np.array(result, dtype=float).reshape(n)
