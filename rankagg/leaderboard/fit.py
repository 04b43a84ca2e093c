"""The Bradley-Terry fit of one group of items, and the information that it has.

SciPy takes longer to load than a million votes take to rank, so the modules that `rank` uses load it only for data
that needs it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankagg.algorithms.likelihood import fit_pairs, win_probability
from rankagg.algorithms.pairs import Pairs
from rankagg.bounds.risk import inverse
from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import Comparisons

MAX_DENSE = 2000
"""Above this many items in a group, no n by n matrix is built."""


def add_up(index: Ints, values: Floats, size: int = 0) -> Floats:
    """The total of the `values` at each `index`, for at least `size` of them."""
    return np.asarray(np.bincount(index, values, size), float)


def renumbered(labels: Ints) -> tuple[Ints, Ints]:
    """What `np.unique` gives with the inverse, for small `labels`, which need no sort."""
    is_used = np.bincount(labels) > 0
    return np.flatnonzero(is_used), (is_used.cumsum() - 1).astype(labels.dtype)[labels]


def variances_with_ties(pairs: Pairs, information: Floats, games: Floats, ties: Floats) -> Floats:
    """The variance of each pair's wins, where a tie is half a win: its `information`, less a quarter for each tie."""
    if not ties.any():
        return information
    # Two ties of each item are taken to vary as wins do, or a few ties alone would give its score no error at all.
    by_item = pairs.totals(ties, ties)
    exempt = ties * 2 / np.minimum(by_item[pairs.i], by_item[pairs.j]).clip(2)
    # A pair may have tied more often than its fitted win rate allows, which would leave less than nothing.
    return np.asarray(np.maximum(information - (ties - exempt) / 4, information * exempt / games))


def without_offsets(wins_i: Floats, wins_j: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """Each side's wins, with as many games in each pair, and with its offset taken from the log of their odds."""
    fair_i = wins_i * np.exp(-offsets)
    total = fair_i + wins_j
    scale = np.divide(wins_i + wins_j, total, out=np.zeros_like(total), where=total > 0)
    return fair_i * scale, wins_j * scale


@dataclass(frozen=True, eq=False)
class Group:
    """The items `members` and the pairs `edges` of the data between them. `pairs` indexes into `members`.

    A prior ties each item to one imaginary opponent, by so many evenly split games (`prior`) or by a normal law of
    this precision (`ridge`). That opponent belongs to this group alone, so other groups cannot move the fit.
    """

    members: Ints
    edges: Ints
    pairs: Pairs
    wins_i: Floats
    wins_j: Floats
    ties: Floats
    """The ties that are counted in the wins, as a half for each side."""
    prior: float = 0
    ridge: float = 0
    start: Floats | None = None
    """A guess at the fit, unless there is a `prior`."""
    offsets: Floats | None = None
    """What the side and the covariates add to each pair's gap, over the games that the pair played."""
    retained: Floats | float = 1
    """The share of its information that a pair keeps, since they make each of its games more one-sided."""
    drift: Floats | None = None
    """How far the scores move with each independent error in their effects, a row for each."""

    @property
    def n(self) -> int:
        return len(self.members)

    @property
    def is_large(self) -> bool:
        return self.n > MAX_DENSE

    @property
    def games(self) -> Floats:
        return self.wins_i + self.wins_j

    @property
    def unobserved(self) -> int:
        """How many of its pairs never met."""
        return self.n * (self.n - 1) // 2 - len(self.edges)

    @cached_property
    def all_pairs(self) -> Pairs:
        """The pairs and then, with a prior, each item against the imaginary opponent, who is item `n`."""
        if not (self.prior or self.ridge):
            return self.pairs
        i = np.append(self.pairs.i, np.arange(self.n))
        j = np.append(self.pairs.j, np.full(self.n, self.n))
        return Pairs(self.n + 1, i, j)

    def _fit(self, wins_i: Floats, wins_j: Floats, start: Floats | None) -> Floats:
        """For a batch of results. A `prior` adds its imaginary opponent to the scores."""
        if not self.prior:
            return fit_pairs(self.pairs, wins_i, wins_j, start=start, offsets=self.offsets, ridge=self.ridge)
        imaginary = np.full((*wins_i.shape[:-1], self.n), self.prior / 2)
        wins = np.append(wins_i, imaginary, axis=-1), np.append(wins_j, imaginary, axis=-1)
        offsets = None if self.offsets is None else np.pad(self.offsets, (0, self.n))
        return fit_pairs(self.all_pairs, *wins, start=start, offsets=offsets)

    @cached_property
    def _theta(self) -> Floats:
        return self._fit(self.wins_i, self.wins_j, self.start)

    def centred(self, theta: Floats) -> Floats:
        """The real items' entries along the last axis, less their mean."""
        real = theta[..., : self.n]
        return np.asarray(real - real.mean(-1, keepdims=True))

    @cached_property
    def theta(self) -> Floats:
        """Centred log-strengths."""
        return self.centred(self._theta)

    def refit(self, wins_i: Floats, wins_j: Floats) -> Floats:
        """The log-strengths for a batch of other results: each side's wins, shaped `(..., pairs)`."""
        return self.centred(self._fit(wins_i, wins_j, self._theta))

    def gaps(self, theta: Floats) -> Floats:
        """The log of the first item's odds in each pair, at the log-strengths `theta`."""
        gaps = self.pairs.gaps(theta)
        return gaps if self.offsets is None else gaps + self.offsets

    def log_likelihood(self, theta: Floats) -> float:
        """That of the real games, at the log-strengths `theta`."""
        gaps = self.gaps(theta)
        return float(-self.wins_i @ np.logaddexp(0, -gaps) - self.wins_j @ np.logaddexp(0, gaps))

    @cached_property
    def fitted(self) -> Floats:
        """The first item's win rate in each pair, by the fit."""
        return win_probability(self.gaps(self.theta))

    @cached_property
    def weights(self) -> Floats:
        """For each pair, its information about its gap: games × p × (1 - p)."""
        return _information(self.games, self.gaps(self.theta)) * self.retained

    @cached_property
    def variances(self) -> Floats:
        """For each pair, the variance of its wins."""
        return variances_with_ties(self.pairs, self.weights, self.games, self.ties)

    def with_prior_weights(self, values: Floats) -> Floats:
        """The pairs' `weights` or `variances`, extended to `all_pairs`."""
        if self.prior:
            return np.append(values, _information(self.prior, self._theta[:-1] - self._theta[-1]))
        return np.append(values, np.full(self.n, self.ridge)) if self.ridge else values

    @cached_property
    def influence(self) -> Floats:
        """`[k, m]`: how the score of item k moves with the total residual of m, who may be imaginary.

        The scores' level is arbitrary.
        """
        # The information is the Laplacian of the pairs' weights.
        laplacian = self.all_pairs.laplacian(self.with_prior_weights(self.weights))
        degree = laplacian.diagonal().copy()
        np.fill_diagonal(laplacian, degree * (1 + 1e-15))  # or a link too weak for a float would make it singular

        # It is singular, since only gaps can be seen. Tying the best-known item to 0 fixes the level of the scores
        # and leaves the variance of every gap as it is.
        anchor = degree.argmax()
        laplacian[anchor, anchor] *= 2
        return inverse(laplacian)[: self.n]


def _information(games: Floats | float, gaps: Floats) -> Floats:
    odds = np.exp(-np.abs(gaps))  # in the weaker side's odds, nothing overflows and 1 - p does not round to 0
    return np.asarray(games * odds / (1 + odds) ** 2)


def _by_label(indices: Ints, labels: Ints, count: int) -> list[Ints]:
    """For each of `count` labels, the `indices` that have it, in their order."""
    if count == 1:  # they may be many, and need no sort
        return [indices]
    ends = np.cumsum(np.bincount(labels, minlength=count))
    return np.split(indices[np.argsort(labels, kind="stable")], ends[:-1])


def split(data: Comparisons, labels: Ints, ties: str, prior: float = 0) -> list[Group]:
    """One group of `data` for each of the items' `labels`, which run from 0. Pairs across groups are left out.

    `ties` is "half" or "drop", and every group gets the same `prior`.
    """
    wins_i, wins_j = data.pair_wins(ties)
    counted_ties = data.ties if ties == "half" and data.ties.any() else None
    count = int(labels.max()) + 1
    labels = labels.astype(np.int32)
    is_inside = (labels[data.i] == labels[data.j]) & ((wins_i > 0) | (wins_j > 0))
    inside = np.arange(len(data.i), dtype=data.i.dtype)[is_inside]
    all_edges = _by_label(inside, labels[data.i[inside]], count)
    local: np.ndarray = np.empty(data.n, np.int32)  # each item's index in its own group
    groups = []
    for members, edges in zip(_by_label(np.arange(data.n), labels, count), all_edges):
        local[members] = np.arange(len(members))
        # Indexing copies the arrays, which may be large, so a group that holds everything shares them.
        own = slice(None) if len(edges) == len(data.i) else edges
        pairs = Pairs(data.n, data.i[own], data.j[own])
        if len(members) < data.n:
            pairs = Pairs(len(members), local[pairs.i], local[pairs.j])
        own_ties = np.zeros(len(edges)) if counted_ties is None else counted_ties[own]
        groups.append(Group(members, edges, pairs, wins_i[own], wins_j[own], own_ties, prior))
    return groups
