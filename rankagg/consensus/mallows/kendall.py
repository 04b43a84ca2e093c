"""Kendall's distance, its stages V_j, and the weighted distance d_θ. Each takes O(n log n) a ranking.

>>> stage_counts(["c", "a", "b"], center=["a", "b", "c"]).tolist()
[1, 1]
>>> kendall_distance([2, 0, 1], [0, 1, 2]), stage_distance([2, 0, 1], [0, 1, 2], theta=[0.5, 2])
(2, 2.5)
"""

from typing import Any

import numpy as np

from rankagg.consensus.mallows.stages import stage_thetas, times
from rankagg.consensus.rankings import as_rankings, one_ranking, places
from rankagg.model.types import Ints, MatrixLike

ENTRY_BITS = 32
"""`_later_and_smaller` keeps an entry in the low bits of an int64, and its count above them, so they move together."""


def _later_and_smaller(permutations: Ints) -> Ints:
    """For each entry, how many later entries of its row are smaller: a radix sort that counts as it splits.

    Before each split, a block holds the entries that share their higher bits, in their first order. The next bit
    makes half of them small and half large, and each large entry counts the small ones after it in the block. So each
    pair is counted once, at the first bit in which it differs.
    """
    rows, n = permutations.shape
    width = 1 << (n - 1).bit_length()
    packed = np.tile(np.arange(width), (rows, 1))  # The padding is larger than any entry, so no entry counts it.
    packed[:, :n] = permutations
    half = width // 2
    while half:
        packed = packed.ravel()
        is_large = (packed & half) != 0
        at = is_large.nonzero()[0]
        # Over all blocks, the k-th large entry has at - k small ones before it. Each block has `half` of either kind.
        k = np.arange(len(at))
        small_by_end_of_block = (k | (half - 1)) + 1
        small_after = small_by_end_of_block - (at - k)
        small = packed.compress(~is_large)
        large = packed[at] + (small_after << ENTRY_BITS)
        packed = np.hstack((small.reshape(-1, half), large.reshape(-1, half)))
        half //= 2
    count_by_entry = packed.reshape(rows, width) >> ENTRY_BITS  # Each row is now sorted.
    return np.take_along_axis(count_by_entry, permutations, axis=1)


def stage_counts(rankings: MatrixLike, center: MatrixLike) -> Ints:
    """V_j: how many of the items after the centre's j-th a ranking puts ahead of it. There are n - 1 a ranking.

    Parameters
    ----------
    rankings
        One complete ranking, best first, or several, one a row.
    center
        A ranking of the same items.
    """
    array = as_rankings(rankings, "rankings", (1, 2))
    place = places(array, one_ranking(center, "center"), "rankings")
    counts = _later_and_smaller(np.atleast_2d(place)).reshape(place.shape)
    return counts[..., :-1]  # Nothing is after the last item.


def number_or_array(values: Any) -> Any:
    """A Python number for one ranking, and an array for several."""
    return values if values.ndim else values.item()


def kendall_distance(rankings: MatrixLike, center: MatrixLike) -> Any:
    """The number of pairs that a ranking, or each of several, orders otherwise than `center`.

    Parameters
    ----------
    rankings
        One complete ranking, best first, or several, one a row.
    center
        A ranking of the same items.
    """
    return number_or_array(stage_counts(rankings, center).sum(axis=-1))


def stage_distance(rankings: MatrixLike, center: MatrixLike, theta: MatrixLike) -> Any:
    """d_θ, the sum of θ_j V_j. Unless the θ_j are equal it is not symmetric, so not a metric.

    Parameters
    ----------
    rankings
        One complete ranking, best first, or several, one a row.
    center
        A ranking of the same items.
    theta
        One number, or one for each of the n - 1 stages, from 0 to infinity.
    """
    counts = stage_counts(rankings, center)
    thetas = stage_thetas(theta, n=counts.shape[-1] + 1)
    return number_or_array(times(thetas, counts).sum(axis=-1))
