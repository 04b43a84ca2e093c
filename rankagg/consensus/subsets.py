"""The Kemeny order of a few items, by a recursion over the sets that an optimal order can start with. NumPy only."""

import numpy as np
from numpy.typing import NDArray

from rankagg.consensus.effort import Effort
from rankagg.consensus.weights import Whole


def best_by_subsets(margins: Whole, max_sets: float, effort: Effort) -> tuple[NDArray[np.intp], bool] | None:
    """An optimal order and whether it is the only one, or None if over `max_sets` sets have one size.

    An order's gain is the sum of the margins that it follows, less the sum of those that it reverses. An item
    comes next only if, on balance, it neither loses to the unplaced items nor beats the placed ones. Otherwise
    moving it to one end would be strictly better, so the rule discards no optimum.
    """
    n = len(margins)
    if n > 62:
        return None
    bits = 1 << np.arange(n)
    net = margins.sum(axis=1)[None]  # [set, item]: the item's margin over the unplaced items
    least = np.maximum(net, 0)
    placed, gain, tied = np.zeros(1, np.int64), np.zeros(1, margins.dtype), np.zeros(1, bool)
    layers = []
    for _ in range(n):
        effort.check()
        parent, item = np.nonzero((net >= least) & (placed[:, None] & bits == 0))
        placed, gain = placed[parent] | bits[item], gain[parent] + net[parent, item]
        ranked = np.lexsort((-gain, placed))
        placed, gain = placed[ranked], gain[ranked]
        repeated = placed[1:] == placed[:-1]
        first = np.concatenate(([True], ~repeated)).nonzero()[0]
        if len(first) > max_sets:
            return None
        rivalled = np.concatenate((repeated & (gain[1:] == gain[:-1]), [False]))
        parent, item = parent[ranked[first]], item[ranked[first]]
        placed, gain, tied = placed[first], gain[first], tied[parent] | rivalled[first]
        net = net[parent] + margins[item]
        layers.append((parent, item))
    order, at = [], 0
    for parent, item in reversed(layers):
        order.append(item[at])
        at = parent[at]
    return np.array(order[::-1]), not tied[0]
