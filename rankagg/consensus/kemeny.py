"""The Kemeny ranking: the order that reverses the least weight."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankagg.consensus.subsets import best_by_subsets
from rankagg.consensus.weights import Number, as_integers, components, reversed_weight, weight_matrix


@dataclass(frozen=True)
class Consensus:
    """`order` lists the items best first, and reverses the weight `cost`. No order costs less than `lower_bound`."""

    order: NDArray[np.intp]
    cost: Number
    lower_bound: Number
    proved: bool
    unique: bool | None


def kemeny(wins: ArrayLike, time_limit: float | None = 60.0) -> Consensus:
    """The order that reverses the least weight, where `wins[i, j]` is the weight for i ahead of j."""
    whole, restore = as_integers(weight_matrix(wins))
    margins = whole - whole.T
    parts, unique = [], True
    for members in components(margins > 0):
        part = np.array(members)
        if len(part) > 1:
            found = best_by_subsets(margins[part][:, part])
            if found is None:
                raise NotImplementedError("this majority graph needs the branching search")
            part, unique = part[found[0]], unique and found[1]
        parts.append(part)
    order = np.concatenate(parts)
    cost = restore(reversed_weight(whole, order))
    return Consensus(order, cost, cost, True, unique and bool(margins[order[:-1], order[1:]].all()))
