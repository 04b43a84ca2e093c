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


def _later_and_smaller(permutations: Ints) -> Ints:
    """For each entry, how many later entries of its row are smaller: a radix sort that counts as it splits."""
    rows, n = permutations.shape
    half = width = 1 << (n - 1).bit_length()
    packed = np.tile(np.arange(width), (rows, 1))  # The low 32 bits hold an entry, and the rest its count.
    packed[:, :n] = permutations
    while half := half // 2:
        packed = packed.ravel()
        large = packed & half != 0
        at = large.nonzero()[0]
        # The k-th large entry has at - k small ones before it, and its block ends after a multiple of `half` of them.
        k = np.arange(len(at))
        overtaken = (k | (half - 1)) + 1 - (at - k)
        packed = np.hstack(
            (packed.compress(~large).reshape(-1, half), (packed[at] + (overtaken << 32)).reshape(-1, half))
        )
    return np.take_along_axis(packed.reshape(rows, width) >> 32, permutations, axis=1)


def stage_counts(rankings: MatrixLike, center: MatrixLike) -> Ints:
    """V_j: how many of the items after the centre's j-th a ranking puts ahead of it. There are n - 1 a ranking."""
    place = places(as_rankings(rankings, "rankings", (1, 2)), one_ranking(center, "center"), "rankings")
    return _later_and_smaller(np.atleast_2d(place)).reshape(place.shape)[..., :-1]


def plain(values: Any) -> Any:
    """A Python number for one ranking, and an array for several."""
    return values if values.ndim else values.item()


def kendall_distance(rankings: MatrixLike, center: MatrixLike) -> Any:
    """The number of pairs that a ranking, or each of several, orders otherwise than `center`."""
    return plain(stage_counts(rankings, center).sum(axis=-1))


def stage_distance(rankings: MatrixLike, center: MatrixLike, theta: MatrixLike) -> Any:
    """d_θ, the sum of θ_j V_j. Unless the θ_j are equal it is not symmetric, so not a metric."""
    counts = stage_counts(rankings, center)
    return plain(times(stage_thetas(theta, counts.shape[-1] + 1), counts).sum(axis=-1))
