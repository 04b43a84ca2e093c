"""The Mallows model, in which a ranking has a probability proportional to exp(-d_θ) about a centre.

>>> model = Mallows(["a", "b", "c"], np.log(2))
>>> print(f"{np.exp(model.log_normalizer):.3f} {np.exp(model.log_prob(['a', 'b', 'c'])):.6f}")
2.625 0.380952
"""

from typing import Any

import numpy as np

from rankagg.consensus.mallows import stages
from rankagg.consensus.mallows.kendall import plain, stage_distance
from rankagg.consensus.rankings import Items, one_ranking, places, sufficient_statistics
from rankagg.consensus.weights import check_size
from rankagg.errors import InputError
from rankagg.model.distribution import LARGEST_SAMPLE, Distribution
from rankagg.model.types import Floats, Ints, MatrixLike, Seed
from rankagg.model.validation import check_count


class Mallows:
    """`center` lists the items best first. `theta` is one number, or n - 1 for the generalized model.

    θ_j belongs to the centre's j-th item. At 0 that item falls anywhere among the later ones, and at infinity it
    is always ahead of them. Matrices list the items in sorted order, as in `items`.
    """

    def __init__(self, center: MatrixLike, theta: MatrixLike) -> None:
        self.center = one_ranking(center, "center")
        self.n, self.items = len(self.center), np.sort(self.center)
        self._thetas, self._sizes = stages.stage_thetas(theta, self.n), stages.stage_sizes(self.n)
        self.theta: Any = self._thetas if np.ndim(theta) else float(theta)
        self.center.flags.writeable = False

    def __repr__(self) -> str:
        return f"Mallows({self.center.tolist()}, {np.asarray(self.theta).tolist()})"

    @property
    def log_normalizer(self) -> float:
        return float(stages.log_psi(self._sizes, self._thetas).sum())

    @property
    def mean_distance(self) -> float:
        """The expected Kendall distance from the centre."""
        return float(stages.stage_mean(self._sizes, self._thetas).sum())

    def log_prob(self, rankings: MatrixLike) -> Any:
        """The log-probability of a ranking, or of each of several."""
        return plain(0.0 - np.asarray(stage_distance(rankings, self.center, self._thetas)) - self.log_normalizer)

    def log_likelihood(self, rankings: MatrixLike, weights: MatrixLike = None) -> float:
        """The total log-probability of the rankings, computed from their `Statistics` alone, which may stand in."""
        data = sufficient_statistics(rankings, weights)
        means = data.stage_means(places(data.items, self.center, "rankings"))
        return 0.0 - data.total * (float(stages.times(self._thetas, means).sum()) + self.log_normalizer)

    def sample(self, size: int, rng: Seed = None) -> Items:
        """`size` independent rankings, one a row. The V_j are drawn exactly, and fix the ranking."""
        size, rng = check_count(size, "size"), np.random.default_rng(rng)
        if size * self.n > LARGEST_SAMPLE:
            raise InputError(f"{size} rankings of {self.n} items are over {LARGEST_SAMPLE:,} entries: draw in batches")
        rankings, batch = np.empty((size, self.n), self.center.dtype), max(64, 2**18 // self.n)
        for start in range(0, size, batch):
            rows = rankings[start : start + batch]
            np.put_along_axis(rows, self._places(len(rows), rng), self.center, axis=1)
        return rankings

    def _places(self, size: int, rng: np.random.Generator) -> Ints:
        theta, m = np.clip(self._thetas, stages.NEGLIGIBLE, 1e3), self._sizes
        draws = np.log1p(rng.random((size, self.n - 1)) * np.expm1(-m * theta)) / -theta
        place = np.zeros((self.n, size), np.min_scalar_type(self.n))
        place[:-1] = np.minimum(draws, m - 1).T
        if size < 64:  # NumPy is quick only along a long axis.
            place = np.asfortranarray(place)
        for j in range(self.n - 2, -1, -1):
            place[j + 1 :] += (place[j + 1 :] >= place[j]).view(np.uint8)
        return np.asarray(place.T)

    def marginals(self) -> Floats:
        """The expectation of Q: `[a, b]` is the probability that `items[a]` is ahead of `items[b]`."""
        check_size(self.n)
        if len(set(self._thetas)) == 1:
            gap = np.arange(1, self.n)
            by_gap = np.append(0, stages.tail_difference(gap, gap + 1, self._thetas[0]))
            upsets = by_gap[np.maximum(np.arange(self.n) - np.arange(self.n)[:, None], 0)]
        else:
            upsets = self._upsets_by_stage()
        at = self.center.argsort()
        return np.asarray((np.triu(1 - upsets, 1) + upsets.T)[np.ix_(at, at)])

    def _upsets_by_stage(self) -> Floats:
        """`[i, j]`, for i < j: the probability that the centre's j-th item is ahead of its i-th."""
        n = self.n
        upsets, ahead = np.zeros((n, n)), np.zeros((n, n))  # [j, r]: r of the items inserted so far are ahead of j
        ahead[-1, 0] = 1
        for i in range(n - 2, -1, -1):
            law = stages.stage_law(n - i, self._thetas[i])
            behind = law[::-1].cumsum()[-2::-1]
            later = ahead[i + 1 :, : n - i - 1]
            upsets[i, i + 1 :], pushed = later @ behind, later * law.cumsum()[:-1]
            later *= behind
            ahead[i + 1 :, 1 : n - i] += pushed
            ahead[i, : n - i] = law
        return np.minimum(upsets, 1)

    def distribution(self, mu: MatrixLike = None) -> Distribution:
        """The pairwise comparisons that the model implies, for the algorithms that rank from pairs."""
        return Distribution(self.marginals().T, mu)

    def pair_count_law(self, size: int, first: Any, second: Any) -> Floats:
        """`[k]`: the probability that k of `size` rankings put `first` ahead of `second`. It is binomial."""
        from scipy.stats import binom

        items, size = self.items.tolist(), check_count(size, "size")
        if first not in items or second not in items or first == second:
            raise InputError(f"{first!r} and {second!r} must be two different items of the model")
        share = self.marginals()[items.index(first), items.index(second)]
        return np.asarray(binom.pmf(np.arange(size + 1), size, share))

    def stage_total_law(self, size: int, stage: int) -> Floats:
        """`[s]`: the probability that V at `stage`, counted from 0, adds up to s over `size` rankings.

        The totals of different stages are independent.
        """
        if check_count(stage, "stage") >= self.n - 1:
            raise InputError(f"stage must be below {self.n - 1}, but is {stage}")
        law, total = stages.stage_law(self.n - stage, self._thetas[stage]), np.ones(1)
        for bit in f"{check_count(size, 'size'):b}":
            total = np.convolve(total, total)
            total = np.convolve(total, law) if bit == "1" else total
        return total
