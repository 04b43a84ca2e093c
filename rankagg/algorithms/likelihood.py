"""The BTL likelihood and its maximum, on matrices and on lists of pairs: Algorithm 4 and the Bradley-Terry fit."""

from collections.abc import Iterator

import numpy as np

from rankagg.algorithms.newton import RESOLUTION, Derivatives, conjugate_gradients, maximise, solve_dense
from rankagg.algorithms.pairs import Pairs
from rankagg.errors import ConvergenceError
from rankagg.model.graphs import near_first_item
from rankagg.model.types import Bools, Floats

MAX_GAP = 700
"""`exp` overflows a little above this."""
CHUNK = 2**16
"""Pairs that are worked on at once, so that the working arrays stay small."""
MANY_PAIRS = 3_000_000
"""Past this many pairs, a matrix or a few more copies of the list would take hundreds of megabytes."""


def win_probability(gap: Floats) -> Floats:
    """σ(gap), for an item whose θ is `gap` above its opponent's."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-gap, MAX_GAP))))


def _centred(theta: Floats) -> Floats:
    return np.asarray(theta - theta.sum(-1, keepdims=True) / theta.shape[-1])


def _balanced(gradient: Floats, terms: Floats) -> Floats:
    """The gradient adds up to 0 but for rounding, which no step could mend. So take that out."""
    ones = np.ones((terms.shape[-1], 1))  # a product with these sums a short axis quicker than `sum` does
    return np.asarray(gradient - terms * ((gradient @ ones) / (terms @ ones)))


def _from_records(wins: Floats, losses: Floats) -> Floats:
    """A guess at θ from each item's record. It is exact for two items."""
    return _centred((np.log(wins) - np.log(losses)) * (1 - 1 / wins.shape[-1]))


class MatrixLikelihood:
    """A `Likelihood` for `wins` shaped `(trials, n, n)`. `offsets[i, j]` adds to the gap of i over j in all trials."""

    def __init__(self, wins: Floats, offsets: Floats | None = None) -> None:
        self.wins = wins
        self.offsets = offsets
        self.offset = 0 if offsets is None else min(offsets.max(), MAX_GAP)
        self.surprise = np.empty(wins.shape)
        """wins × q, where p = 1 - q is the winner's chance."""
        self.information = np.empty(wins.shape)
        """wins × p × q. A pair's information is the sum of its two entries."""
        trials, n, _ = wins.shape
        self.factorises = n <= 16 or trials * n**3 <= 500_000
        """That is quicker on small batches, and once conjugate gradients have been slow."""

    def only(self, trials: Bools) -> "MatrixLikelihood":
        rest = MatrixLikelihood(self.wins[trials], self.offsets)
        rest.factorises |= self.factorises
        return rest

    def widest(self, step: Floats) -> Floats:
        if step.max() - step.min() <= 1:
            return np.ones(len(step))
        change = np.abs(step[:, :, None] - step[:, None, :])
        return np.asarray((change * (self.wins > 0)).max((1, 2)))

    def first_guess(self) -> Floats:
        ones = np.ones(self.wins.shape[-1])
        return _from_records(self.wins @ ones, ones @ self.wins)

    def listed(self) -> "ListLikelihood":
        i, j = np.nonzero(np.triu((self.wins + self.wins.mT).any(0)))
        offsets = None if self.offsets is None else self.offsets[i, j]
        return ListLikelihood(Pairs(self.wins.shape[-1], i, j), self.wins[:, i, j], self.wins[:, j, i], offsets)

    def weigh(self, theta: Floats) -> None:
        """Work out `surprise` and `information` at `theta`."""
        odds = self.information  # its memory serves for both
        if 2 * np.abs(theta).max() + self.offset < MAX_GAP:  # n exponentials for each trial, not n²
            w = np.exp(theta)
            np.einsum("ti,tj->tij", w, 1 / w, out=odds)
            if self.offsets is not None:
                odds *= np.exp(self.offsets)
        else:
            gaps = theta[:, :, None] - theta[:, None, :] + (0 if self.offsets is None else self.offsets)
            np.exp(np.minimum(gaps, MAX_GAP), out=odds)
        odds += 1
        np.divide(self.wins, odds, out=self.surprise)
        np.subtract(self.surprise, np.divide(self.surprise, odds, out=odds), out=self.information)

    def derivatives(self, theta: Floats) -> Derivatives:
        self.weigh(theta)
        ones = np.ones(theta.shape[-1])
        gain = self.surprise @ ones
        loss = ones @ self.surprise
        terms = gain + loss
        diagonal = self.information @ ones + ones @ self.information
        return Derivatives(_balanced(gain - loss, terms), terms, diagonal, self._solve, self.offset)

    def _solve(self, diagonal: Floats, gradient: Floats, accuracy: Floats) -> Floats:
        half = self.information

        def coupling(x: Floats) -> Floats:
            return np.asarray((half @ x[:, :, None])[..., 0] + (x[:, None, :] @ half)[:, 0])

        if not self.factorises:
            iterations = 20 + gradient.shape[-1] // 10  # about as long as factorising would take
            step, solved = conjugate_gradients(coupling, diagonal, gradient, accuracy, iterations)
            if solved:
                return step
            self.factorises = True
        return solve_dense(half, diagonal, gradient)


class ListLikelihood:
    """A `Likelihood` for each side's wins in the `pairs`, and `offsets` to add to their gaps: `(trials, pairs)`."""

    def __init__(self, pairs: Pairs, wins_i: Floats, wins_j: Floats, offsets: Floats | None = None) -> None:
        self.pairs = pairs
        self.wins_i = wins_i
        self.wins_j = wins_j
        self.offsets = np.broadcast_to(0.0 if offsets is None else offsets, wins_i.shape)
        self.batch = pairs.repeated(len(wins_i))
        self.information = np.empty(wins_i.size)
        """Each pair's games × p × (1 - p), at the θ of the latest `derivatives`."""
        self.factorises: bool | None = None
        """Decided once conjugate gradients have been slow, as they are along a chain or across light links."""

    def only(self, trials: Bools) -> "ListLikelihood":
        rest = ListLikelihood(self.pairs, self.wins_i[trials], self.wins_j[trials], self.offsets[trials])
        rest.factorises = self.factorises
        return rest

    def widest(self, step: Floats) -> Floats:
        parts = (self.pairs[start : start + CHUNK] for start in range(0, len(self.pairs.i), CHUNK))
        return np.asarray(np.max([np.abs(part.gaps(step)).max(-1) for part in parts], axis=0))

    def first_guess(self) -> Floats:
        won, lost = self.wins_i.ravel(), self.wins_j.ravel()
        shape = (len(self.wins_i), self.pairs.n)
        return _from_records(self.batch.totals(won, lost).reshape(shape), self.batch.totals(lost, won).reshape(shape))

    def _chunks(self) -> Iterator[tuple[Pairs, Floats, Floats, Floats, Floats]]:
        """The batch's pairs with their wins, offsets and information."""
        columns = [array.reshape(-1) for array in (self.wins_i, self.wins_j, self.offsets)]
        size = max(4 * self.batch.n, CHUNK)  # each chunk also costs a pass over the items
        for start in range(0, self.information.size, size):
            part = slice(start, start + size)
            # NumPy would convert narrower indices again at each use.
            i, j = (ends[part].astype(np.intp, copy=False) for ends in (self.batch.i, self.batch.j))
            yield (
                Pairs(self.batch.n, i, j),
                columns[0][part],
                columns[1][part],
                columns[2][part],
                self.information[part],
            )

    def derivatives(self, theta: Floats) -> Derivatives:
        # An underdog's surplus is its wins less those expected. The two are summed apart, so that an item's upsets for
        # and against it cancel exactly, and leave the expected wins however few those are.
        upsets, expected, diagonal = np.zeros((3, theta.size))
        for pairs, wins_i, wins_j, offsets, information in self._chunks():
            gaps = pairs.gaps(theta.ravel()) + offsets
            chance = win_probability(-np.abs(gaps))
            share = (wins_i + wins_j) * chance
            np.multiply(share, 1 - chance, out=information)
            diagonal += pairs.totals(information, information)
            np.copysign(share, gaps, out=share)
            expected += pairs.totals(share, -share)
            won = np.where(np.signbit(gaps), wins_i, -wins_j)
            upsets += pairs.totals(won, -won)
        gradient = (upsets + expected).reshape(theta.shape)
        terms = (diagonal + np.abs(upsets)).reshape(theta.shape)
        return Derivatives(
            _balanced(gradient, terms),
            terms,
            diagonal.reshape(theta.shape),
            self._solve,
            offset=min(max(-self.offsets.min(), self.offsets.max()), MAX_GAP),  # a wider gap adds nothing
            spare_steps=2 if self.factorises else 0,
        )

    def _solve(self, diagonal: Floats, gradient: Floats, accuracy: Floats) -> Floats:
        n = self.pairs.n
        if n <= 16 or gradient.size <= 200:  # quicker than iterating, and it needs no SciPy
            return solve_dense(self.pairs.matrix(self.information.reshape(len(gradient), -1)), diagonal, gradient)
        if self.factorises:
            return self.batch.factorised(self.information, diagonal.ravel())(gradient.ravel()).reshape(-1, n)
        from scipy.sparse import coo_array

        upper = coo_array((self.information, (self.batch.i, self.batch.j)), shape=(self.batch.n, self.batch.n))
        lower = upper.T

        def coupling(x: Floats) -> Floats:
            return np.asarray(upper @ x.ravel() + lower @ x.ravel()).reshape(-1, n)

        iterations = 50 if self.factorises is None else 4 * n  # n would be enough, but for rounding
        step, solved = conjugate_gradients(coupling, diagonal, gradient, accuracy, iterations)
        if solved:
            return step
        if self.factorises is None:
            self.factorises = self.pairs.is_narrow
        elif n <= 5000:  # even a full factor then takes only seconds
            self.factorises = True
        else:
            raise ConvergenceError(f"the pairs of these {n:,} items are too unequal in weight for a Bradley-Terry fit")
        return step


def fit(wins: Floats) -> Floats:
    """The centred θ of greatest likelihood, for `wins` shaped `(trials, n, n)` whose graphs are strongly connected."""
    if not len(wins):
        return np.empty(wins.shape[:-1])
    likelihood = MatrixLikelihood(wins)
    return _fit(likelihood, likelihood.first_guess())


def _fit(likelihood: MatrixLikelihood | ListLikelihood, start: Floats) -> Floats:
    if isinstance(likelihood, ListLikelihood):
        return _centred(_fit_heaviest_first(likelihood, start))
    theta = maximise(likelihood, start)
    # That is final if heavy pairs hold all the items together, as they usually do.
    likelihood.weigh(theta)
    loose = ~near_first_item(likelihood.information >= RESOLUTION * likelihood.surprise.max((1, 2), keepdims=True))
    if loose.any():
        theta[loose] = _fit_heaviest_first(likelihood.only(loose).listed(), theta[loose])
    return _centred(theta)


def _fit_heaviest_first(likelihood: ListLikelihood, start: Floats) -> Floats:
    """The maximisers, however unequal the pairs' weights are.

    Newton's method balances each item to within the rounding of its heaviest pairs, which hides a light link between
    heavy groups. But no pair's gap is off by more than the items' total imbalance over that pair's information. So
    the groups that heavy pairs join are final. Each becomes one item, and the pairs across them are fitted again.
    """
    pairs = likelihood.pairs
    theta = maximise(likelihood, start)
    likelihood.derivatives(theta)  # for every trial's final information
    information = likelihood.information.reshape(len(theta), -1)
    heavy = information >= RESOLUTION * information.max(-1, keepdims=True)
    capped = information <= (likelihood.wins_i + likelihood.wins_j) * 1e-304  # just above σ(-MAX_GAP)
    if (heavy & capped).any():
        raise ConvergenceError("the Bradley-Terry fit rests on a chance below 1e-304, which floats cannot hold")
    if heavy.all():
        return theta
    leaders = likelihood.batch[heavy.ravel()].leaders().reshape(theta.shape) % pairs.n
    for grouping in np.unique(leaders[leaders.any(-1)], axis=0):
        trials = (leaders == grouping).all(-1)
        firsts, group = np.unique(grouping, return_inverse=True)
        across = group[pairs.i] != group[pairs.j]
        links = pairs[across]
        own = np.ix_(trials, across)
        offsets = likelihood.offsets[own] + links.gaps(theta[trials])
        joined = Pairs(len(firsts), group[links.i], group[links.j])
        rest = ListLikelihood(joined, likelihood.wins_i[own], likelihood.wins_j[own], offsets)
        theta[trials] += _fit_heaviest_first(rest, np.zeros((len(offsets), joined.n)))[:, group]
    return theta


def fit_pairs(
    pairs: Pairs,
    wins_i: Floats,
    wins_j: Floats,
    *,
    start: Floats | None = None,
    offsets: Floats | None = None,
    ridge: float = 0,
) -> Floats:
    """Log-strengths, shaped `(..., n)`, from each side's wins, shaped `(..., pairs)`.

    - `start`: a guess, such as the fit before resampling.
    - `offsets`: what to add to each pair's gap. With them, no pair may be listed twice.
    - `ridge`: the precision of a normal prior around 0. Without one, every win graph must be strongly connected, and
      the result is centred.
    """
    shape = (*wins_i.shape[:-1], pairs.n)
    size = len(pairs.i)
    if not size:
        return np.zeros(shape)
    wins_i = wins_i.reshape(-1, size)
    wins_j = wins_j.reshape(-1, size)
    if start is not None:
        start = np.broadcast_to(start, shape).reshape(-1, pairs.n)
    likelihood: MatrixLikelihood | ListLikelihood
    # With few items, or few entries of the matrix for each pair, matrix products are the quicker way.
    if size <= MANY_PAIRS and pairs.n**2 <= max(32**2, 10 * size):
        by_entry = None if offsets is None else pairs.matrix(offsets, -offsets)
        likelihood = MatrixLikelihood(pairs.matrix(wins_i, wins_j), by_entry)
    else:
        likelihood = ListLikelihood(pairs, wins_i, wins_j, offsets)
    if ridge:
        start = np.zeros((len(wins_i), pairs.n)) if start is None else start
        return maximise(likelihood, start, np.full(pairs.n, ridge)).reshape(shape)
    return _fit(likelihood, likelihood.first_guess() if start is None else start).reshape(shape)
