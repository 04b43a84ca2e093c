"""The split of the majority graph into the sets of items that its cycles join."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankagg.model.types import Bools


def _finishing_orders(arcs: Bools, roots: Iterable[int]) -> list[list[int]]:
    """The trees of a depth-first search from `roots`, each with its items in the order that the search left them.

    A set of items is the bits of one integer. One `&` then finds an unseen successor, so even a dense graph takes
    O(n) steps of Python.
    """
    packed = np.packbits(arcs, axis=1, bitorder="little").copy()  # The copy makes each row contiguous.
    successors = [int.from_bytes(row, "little") for row in packed]
    unseen = (1 << len(arcs)) - 1
    trees = []
    for root in roots:
        if not unseen & (1 << root):
            continue
        unseen ^= 1 << root
        path = [root]
        tree = []
        while path:
            onward = successors[path[-1]] & unseen
            if onward:
                item = onward.bit_length() - 1
                unseen ^= 1 << item
                path.append(item)
            else:
                tree.append(path.pop())
        trees.append(tree)
    return trees


def components(beats: Bools) -> list[list[int]]:
    """The strongly connected components, no later one beating an earlier one (Kosaraju's algorithm)."""
    forest = _finishing_orders(beats, reversed(range(len(beats))))
    finished = [item for tree in forest for item in tree]
    return [sorted(tree) for tree in _finishing_orders(beats.T, reversed(finished))]


def ordered_components(weights: NDArray[Any], beats: Bools) -> list[list[int]]:
    """As `components`, with the items that have none of the `weights` last."""
    compared = np.logical_or(weights.any(axis=0), weights.any(axis=1)).tolist()
    return sorted(components(beats), key=lambda group: not compared[group[0]])  # The others keep their order.
