"""The Kemeny order of a few items, by a recursion over the sets that an optimal order can start with. NumPy only."""

import numpy as np

from rankagg.consensus.effort import Effort
from rankagg.consensus.weights import Whole
from rankagg.model.types import Ints


def _padded(margins: Whole, groups: list[list[int]]) -> tuple[Ints, Whole, Whole]:
    """The groups at one size, what placing each item adds to `spare`, and `spare` at the start.

    An item may come next when its `spare` is not negative. A filler, -1, waits for as many items as precede it.
    """
    n = max(map(len, groups))
    items = np.array([group + [-1] * (n - len(group)) for group in groups])
    rows, columns = items[:, :, None], items[:, None]
    margins = np.where((rows | columns) < 0, 0, margins[rows, columns])
    return items, margins + (columns < 0), np.where(items < 0, -np.arange(n), np.minimum(margins.sum(axis=2), 0))


def best_by_subsets(
    margins: Whole, groups: list[list[int]], max_sets: float, effort: Effort
) -> tuple[list[list[int]], bool] | None:
    """An optimal order of each group and whether all are unique, or None if over `max_sets` sets have one size.

    An order's gain is the sum of the margins that it follows, less the sum of those that it reverses. An item
    comes next only if, on balance, it neither loses to the unplaced items nor beats the placed ones. Otherwise
    moving it to one end would be strictly better, so the rule discards no optimum.
    """
    if max(map(len, groups)) + len(groups).bit_length() > 63:
        return None
    items, margins, spare = _padded(margins, groups)
    count, n = items.shape
    # A state is a group, in the high bits, with the set of its placed items. `spare` is each item's margin over the
    # unplaced items, less the least that lets it come next. That shifts the gain of all orders of a set alike.
    state, bits = np.arange(count) << n, 1 << np.arange(n)
    gain, tied, layers = np.zeros(count, margins.dtype), np.zeros(count, bool), []
    for _ in range(n):
        effort.check()
        parent, item = ((spare >= 0) & (state[:, None] & bits == 0)).nonzero()
        state, gain = state[parent] | bits[item], gain[parent] + spare[parent, item]
        ranked = np.lexsort((-gain, state))
        state, gain = state[ranked], gain[ranked]
        repeated = state[1:] == state[:-1]
        first = np.concatenate(([True], ~repeated)).nonzero()[0]
        if len(first) > max_sets:
            return None
        rivalled, kept = np.concatenate((repeated & (gain[1:] == gain[:-1]), [False])), ranked[first]
        parent, item = parent[kept], item[kept]
        state, gain, tied = state[first], gain[first], tied[parent] | rivalled[first]
        spare = spare.take(parent, 0) + margins[state >> n, item]
        layers.append((parent, item))
    backwards, at = [], np.arange(count)
    for parent, item in reversed(layers):
        backwards.append(item[at])
        at = parent[at]
    orders = items[np.arange(count), backwards[::-1]].T.tolist()
    return [order[: len(group)] for order, group in zip(orders, groups)], not tied.any()
