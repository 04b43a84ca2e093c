"""Rating objects, which take one game at a time. Each function plays a log, as in `shapes`, among n new players.

The source of these functions is copied into pasteable tests, so each stands alone.
"""

from types import SimpleNamespace
from typing import Any


def play_teams(model: Any, n: int, log: list[tuple[int, int, int]]) -> Any:
    """A model with `rate`, as in openskill and trueskill."""
    new_rating = model.rating if hasattr(model, "rating") else model.create_rating
    ratings = [new_rating() for _ in range(n)]
    for x, y, winner in log:
        ranks = {} if winner == 1 else {"ranks": [1, 0] if winner == 2 else [0, 0]}
        [ratings[x]], [ratings[y]] = model.rate([[ratings[x]], [ratings[y]]], **ranks)
    result = SimpleNamespace(scores=ratings)
    if hasattr(model, "predict_win"):
        result.predict_proba = lambda i, j: model.predict_win([[ratings[i]], [ratings[j]]])[0]
    return result


def play_duels(rate: Any, n: int, log: list[tuple[int, int, int]], **options: Any) -> Any:
    """A function like trueskill's `rate_1vs1`, with a `Rating` beside it."""
    new_rating = rate.__globals__["Rating"]
    ratings = [new_rating() for _ in range(n)]
    for x, y, winner in log:
        first, second = (y, x) if winner == 2 else (x, y)
        ratings[first], ratings[second] = rate(ratings[first], ratings[second], drawn=winner == 0, **options)
    return ratings


def play_competitors(kind: Any, n: int, log: list[tuple[int, int, int]], **options: Any) -> Any:
    """A class whose instances `beat` each other, as in elote."""
    players = [kind(**options) for _ in range(n)]
    for x, y, winner in log:
        if winner == 0:
            players[x].tied(players[y])
        elif winner == 1:
            players[x].beat(players[y])
        elif hasattr(kind, "lost_to"):
            players[x].lost_to(players[y])
        else:
            players[y].beat(players[x])
    result = SimpleNamespace(scores=players)
    if hasattr(kind, "expected_score"):
        result.predict_proba = lambda i, j: players[i].expected_score(players[j])
    return result


def play_periods(kind: Any, n: int, log: list[tuple[int, int, int]], **options: Any) -> Any:
    """A class with `update_player`, as in glicko2. Each game is a rating period of its own."""
    players = [kind(**options) for _ in range(n)]
    for x, y, winner in log:
        points = (0.5, 1, 0)[winner]
        x_before = [players[x].rating], [players[x].rd]
        players[x].update_player([players[y].rating], [players[y].rd], [points])
        players[y].update_player(*x_before, [1 - points])
    return players
