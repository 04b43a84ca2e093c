"""What a ranker returned, as n scores and, if it offers them, as win probabilities and intervals.

The source of these functions is copied into pasteable tests, so they need only each other and NumPy.
"""

import inspect
from typing import Any

import numpy as np


def part(result: Any, *names: str) -> Any:
    """The first of these attributes, methods or keys that the result has, also as scikit-learn spells it; or None."""
    for name in names:
        for spelling in (f"{name}_", name):
            found = result.get(spelling) if isinstance(result, dict) else getattr(result, spelling, None)
            if found is not None:
                return found() if inspect.ismethod(found) else found
    return None


def indexed(result: Any) -> Any:
    """A data frame with a column of items, indexed by that column. Anything else is left as it is."""
    for name in ("item", "name", "model", "competitor"):
        if hasattr(result, "set_index") and name in result.columns:
            return result.set_index(name)
    return result


def by_item(values: Any, n: int) -> np.ndarray:
    """A number for each item. A dict or a Series is read by key, and a rating object by its `mu` or `rating`."""
    if hasattr(values, "keys"):
        key = str if "0" in values else int
        values = [values[key(item)] for item in range(n)]
    if isinstance(values, list | tuple):
        values = [value.mu if hasattr(value, "mu") else getattr(value, "rating", value) for value in values]
    return np.array(values, dtype=float).reshape(n)


def scores_of(result: Any, n: int, returns: str = "scores") -> np.ndarray:
    """The scores by item, of which higher is better. Of several arrays, the first counts."""
    result = indexed(result)
    if (scores := part(result, "scores")) is not None:
        result, returns = scores, "scores"
    elif hasattr(result, "order"):
        result, returns = result.order, "order"
    elif (inner := part(result, "ratings", "strengths", "result", "ranks")) is not None:
        return scores_of(inner, n, returns)
    elif hasattr(result, "columns"):
        is_by_position = type(result.index).__name__ == "RangeIndex" and not result.index.name
        if is_by_position and any(column.kind != "f" for column in result.dtypes):
            raise ValueError("its rows may be sorted, with the items in a column that we do not know")
        result = part(result, "score", "rating")
    if isinstance(result, tuple) and np.ndim(result[0]) == 1:
        result = result[0]
    if returns == "order":
        result = [list(result).index(item) for item in range(len(result))]
    values = by_item(result, n)
    return values if returns == "scores" else 0 - values  # unlike a bare minus, this gives no -0.0


def probabilities_of(result: Any, n: int) -> np.ndarray | None:
    """`[i, j]`: the probability that i beats j, with 1/2 on the diagonal. None if the result offers none."""
    apart = ~np.eye(n, dtype=bool)
    pairs = np.argwhere(apart)
    predict = getattr(result, "predict_proba", None)
    if predict is None:
        matrix = part(result, "probabilities", "win_probabilities")
        return None if matrix is None else np.where(apart, np.array(matrix, float).reshape(n, n), 0.5)
    if sum(given.default is given.empty for given in inspect.signature(predict).parameters.values()) == 2:
        found = np.array([predict(i, j) for i, j in pairs.tolist()], float)
    else:
        found = np.array(predict(pairs), float)
    if found.shape == (len(pairs), 2):  # libraries differ on which column is the first item's win, so the scores tell
        scores = scores_of(result, n)
        leads = scores[pairs[:, 0]] - scores[pairs[:, 1]]
        found = found[:, np.argmax(np.sign(leads) @ found)]
    matrix = np.full((n, n), 0.5)
    matrix[apart] = found.reshape(len(pairs))
    return matrix


def intervals_of(result: Any, n: int) -> np.ndarray | None:
    """Three rows: the low ends, the scores and the high ends. None if the result offers no intervals."""
    table = indexed(result)
    low = part(table, "low", "lower")
    high = part(table, "high", "upper")
    if (both := part(table, "intervals")) is not None:
        low, high = zip(*(both[item] for item in range(n)))
    if low is None or high is None:
        return None
    return np.array([by_item(low, n), scores_of(result, n), by_item(high, n)])
