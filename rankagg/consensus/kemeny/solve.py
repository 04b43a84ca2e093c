"""The Kemeny ranking of any weights.

Real weights are exact only as Python's integers, and millions of those take seconds to make, and gigabytes. So a large
problem is first searched with its weights rounded down, which makes no order dearer, and so keeps a bound a bound.

>>> found = kemeny([[0, 2, 1], [1, 0, 2], [2, 1, 0]])
>>> found.cost, found.proved, found.unique
(4, True, False)
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankagg.consensus.effort import TIME_LIMIT, Effort
from rankagg.consensus.kemeny.components import ordered_components
from rankagg.consensus.kemeny.exact import SMALL, Consensus, is_unique, search_exactly
from rankagg.consensus.weights import Number, rounded_down, weight_matrix
from rankagg.model.types import Ints, MatrixLike

LARGEST_UNROUNDED = 400
"""Up to this many items, Python's integers take a fraction of a second to make."""


def kemeny(wins: MatrixLike, time_limit: float | None = TIME_LIMIT, *, compile_above: int = SMALL) -> Consensus:
    """The order that reverses the least weight. Items with no weight go last.

    Parameters
    ----------
    wins
        A square matrix in which `wins[i, j]` is the weight for i ahead of j: integers of any size, floats or
        fractions. The diagonal is ignored.
    time_limit
        Seconds, not counting the loading of compiled code, or None for no limit. After them, or on Ctrl-C, the result
        is the best order so far, with a lower bound.
    compile_above
        A set of items joined by majority cycles is tried without compiled code if it has at most this many items,
        which also settles whether its optimum is unique.
    """
    effort = Effort(time_limit)
    weights = weight_matrix(wins)
    rounded = rounded_down(weights) if len(weights) > LARGEST_UNROUNDED else None
    if rounded is None:
        return search_exactly(weights, effort, compile_above)

    whole, unit = rounded
    rough = search_exactly(whole, effort, compile_above)
    cost = _cost(weights, rough.order)
    best = Consensus(rough.order, cost, min(rough.lower_bound * unit, cost), proved=False, unique=None)
    if rough.proved:
        with effort.stoppable():
            best = _by_components(weights, best, effort, compile_above)
    return best


def _cost(weights: NDArray[Any], order: Ints) -> Number:
    """The weight that `order` reverses. A sum of floats may be off in its last digits."""
    place = order.argsort()
    is_reversed = place[:, None] > place
    if weights.dtype.kind == "f":
        return float(weights.sum(1, float, where=is_reversed).sum())
    return int(weights[is_reversed].sum(dtype=object))


def _by_components(weights: NDArray[Any], rough: Consensus, effort: Effort, compile_above: int) -> Consensus:
    """Prove an order by an exact search of each component, which the `rough` search has shown to be within reach."""
    order = []
    inside = []
    for group in ordered_components(weights, weights > weights.T):
        if len(group) == 1:
            order += group
            continue
        if len(group) > SMALL:
            effort.check()
        found = search_exactly(weights[np.ix_(group, group)], effort, compile_above)
        if not found.proved:
            return rough
        order += [group[k] for k in found.order]
        inside.append(found.unique)
    best = np.array(order)
    cost = _cost(weights, best)
    return Consensus(best, cost, cost, proved=True, unique=is_unique(weights, best, inside))
