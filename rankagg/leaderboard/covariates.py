"""The side and the covariates: terms of the log-odds that belong to a game, and not to its items.

Their effects are fitted along with the scores. Each pair's games are then pooled again, and what the terms gave that
pair is kept as an offset to its gap. So the rest of the package still sees one record for each pair.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn

import numpy as np

from rankagg.algorithms.likelihood import ListLikelihood, win_probability
from rankagg.algorithms.newton import Derivatives, maximise
from rankagg.algorithms.pairs import Pairs
from rankagg.errors import InputError, option
from rankagg.leaderboard.fit import Group, add_up, renumbered, variances_with_ties, without_offsets
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading.comparisons import Comparisons, tie_share
from rankagg.reading.records import Records


@dataclass(frozen=True, slots=True)
class Side:
    """What the item that is listed first gains, on the scale of the scores, and the standard error of that."""

    advantage: float
    se: float


@dataclass(frozen=True, slots=True)
class Effect:
    """What the first item gains for each unit by which the first of the `columns` exceeds the second."""

    columns: tuple[str, str]
    effect: float
    se: float


@dataclass(frozen=True, eq=False)
class Adjustment:
    """The fitted `effects`, with the side's first. See `Group` for `offsets`, `retained` and `drift`."""

    effects: Floats
    errors: Floats
    scores: Floats
    offsets: Floats
    retained: Floats
    drift: Floats
    stratum: Ints
    shifts: Floats
    """How far the win rate in each row's `stratum` is above that of its whole pair."""
    from_swaps: Floats
    """How the scores would move if a default side were learnt only from the pairs that met both ways round."""

    def attach(self, group: Group) -> Group:
        """The `group`, to be fitted with these effects."""
        edges, members = group.edges, group.members
        start = None if group.prior else self.scores[members]
        return replace(
            group, start=start, offsets=self.offsets[edges], retained=self.retained[edges], drift=self.drift[:, members]
        )

    def on_neutral_ground(self, data: Comparisons, ties: str) -> Comparisons:
        """`data`, less the wins that the terms gave, to the nearest vote."""
        wins_i, wins_j = data.pair_wins(ties)
        fair_i, _ = without_offsets(wins_i, wins_j, self.offsets)
        moved = np.trunc(np.rint(wins_i - fair_i).clip(-data.wins_j, data.wins_i))
        return replace(data, wins_i=data.wins_i - moved, wins_j=data.wins_j + moved)


class Regression:
    """A `Likelihood` of one trial, in which a pair's log-odds are its gap and `x` times some effects.

    The parameters are the items' scores, and then the effects. A pair may be listed several times.
    """

    def __init__(self, pairs: Pairs, wins_i: Floats, wins_j: Floats, x: Floats) -> None:
        self.pairs = pairs
        self.x = x
        self.scores = ListLikelihood(pairs, wins_i[None], wins_j[None])
        self.sizes = (wins_i + wins_j) @ np.abs(x)

    def only(self, trials: Bools) -> "Regression":
        return self

    def widest(self, step: Floats) -> Floats:
        return np.array([np.abs(self.pairs.gaps(step[0]) + self.x @ step[0, self.pairs.n :]).max()])

    def derivatives(self, theta: Floats) -> Derivatives:
        n, k = self.pairs.n, self.x.shape[1]
        scores = self.scores
        scores.offsets = (self.x @ theta[0, n:])[None]
        own = self._own = scores.derivatives(theta[:, :n])
        p = win_probability(self.pairs.gaps(theta[0]) + scores.offsets[0])
        gradient = (scores.wins_i[0] * (1 - p) - scores.wins_j[0] * p) @ self.x
        return own._replace(
            gradient=np.append(own.gradient, gradient)[None],
            terms=np.append(own.terms, self.sizes)[None],
            diagonal=np.append(own.diagonal, np.zeros(k))[None],  # `profile` works out the effects' own information
            solve=self._step,
        )

    def profile(self, prior: Floats, accuracy: float = 1e-8) -> tuple[Floats, Floats]:
        """The effects' likelihood if the scores are refitted at each value of them, at the latest `derivatives`.

        It gives how the scores move with the effects, and the effects' information once they have.
        """
        n = self.pairs.n
        weights = self.scores.information
        pulls = [self.pairs.totals(pull, -pull)[None] for pull in weights * self.x.T]
        diagonal = (self._own.diagonal + prior[:n]) * (1 + 1e-14) + 1e-100  # or a weak link could make it singular
        method: object = "untried"
        while method != self.scores.factorises:  # a solver that changes its method has left its step unfinished
            method = self.scores.factorises
            slopes = -np.vstack([self._own.solve(diagonal, pull, np.array([accuracy])) for pull in pulls])
        left = self.x + self.pairs.gaps(slopes).T
        return slopes, (left.T * weights) @ left + (slopes * prior[:n]) @ slopes.T + np.diag(prior[n:])

    def _step(self, diagonal: Floats, gradient: Floats, accuracy: Floats) -> Floats:
        """A `Solver`, by block elimination."""
        n = self.pairs.n
        prior = diagonal[0] - np.pad(self._own.diagonal[0], (0, self.x.shape[1]))
        slopes, information = self.profile(prior, accuracy[0])
        effects = np.linalg.solve(information, gradient[0, n:] + slopes @ gradient[0, :n])
        scores = self._own.solve(diagonal[:, :n], gradient[:, :n], accuracy) + effects @ slopes
        return np.append(scores, effects)[None]


class Mode(NamedTuple):
    """A `Regression` at its maximum under this `prior` on the effects, and its `profile` there."""

    scores: Floats
    effects: Floats
    prior: Floats
    slopes: Floats
    information: Floats


class Terms:
    """The terms that the option `side` and its own covariates give `data`. `ties` is "half" or "drop".

    A stratum is all the rows with one `pair` and the same terms `x`. Its `wins` and `x` are those of the pair's item i.
    """

    def __init__(self, data: Comparisons, ties: str, side: str) -> None:
        self.data = data
        self.tie_share = tie_share(ties)
        self.caveat: str | None = None
        """What must be said before the scores are read."""
        if side == "fit" and data.sided is None:
            raise InputError(f"{option('side', 'fit')} needs rows with a first and a second item, and a result apart")
        self.is_auto = side == "auto" and self._order_is_a_side()
        self.has_side = side == "fit" or self.is_auto
        if data.rows and (self.has_side or data.covariates):
            self._stratify(data.rows)

    def _order_is_a_side(self) -> bool:
        data = self.data
        if data.rows is None or data.sided is None:
            return False
        if data.reading.layout == "counts" and len(data.sided) <= len(data.i) and not data.has_venues:
            return False  # with one row for each pair, some item has to come first
        won, lost = (wins.sum(where=data.sided, dtype=float) for wins in (data.rows.wins, data.rows.losses))
        if min(won, lost) > 0.01 * (won + lost):  # a biased judge may give one slot 95% of the wins, but hardly 99%
            return True
        if won + lost >= 10:  # fewer may go one way by chance
            self.caveat = (
                "One side nearly always wins, so the order of the items seems to give the result, and no side is "
                f"fitted. If the side does help, say {option('side', 'fit')}."
            )
        return False

    def _row_results(self, rows: Records) -> tuple[Floats, Floats, Floats]:
        """Each row's wins of its pair's item i, its games and its ties, as they are counted."""
        ties = rows.ties * (2 * self.tie_share)
        wins = np.where(rows.first < rows.second, rows.wins, rows.losses) + ties / 2
        return wins, rows.wins + rows.losses + ties, ties

    def _stratify(self, rows: Records) -> None:
        data = self.data
        sign = 2 * (rows.first < rows.second).astype(np.int8) - 1
        slot = sign * data.sided if self.has_side and data.sided is not None else 0 * sign
        if data.covariates:
            self.stratum, self.pair = np.arange(len(sign)), data.row_pairs
            x = np.column_stack([slot, *(sign * covariate.differences for covariate in data.covariates)])
        else:  # j is first, the venue is neutral, or i is first
            keys, self.stratum = renumbered(3 * data.row_pairs + 1 + slot)
            self.pair, setting = np.divmod(keys, 3)
            x = setting[:, None].astype(np.int8) - 1
        self.x = x[:, 1 - self.has_side :]
        self.wins, self.games, self.ties = (add_up(self.stratum, own) for own in self._row_results(rows))

    def fit(self, labels: Ints, ridge: float = 0) -> Adjustment | None:
        """One effect of each term for all the groups of these `labels`, whose scores have a prior if `ridge` is set."""
        data = self.data
        if not (self.has_side or data.covariates):
            return None
        pairs = Pairs(data.n, data.i.astype(np.int32), data.j.astype(np.int32))[self.pair]
        inside = (labels[pairs.i] == labels[pairs.j]) & (self.games > 0)
        units = np.abs(self.x[inside]).max(0, initial=0).astype(float)  # each term is fitted in units of its largest
        if not units.all():
            return self._without_side(labels, ridge) if self.is_auto and not units[0] else self._refuse()
        mode = self._mode(pairs[inside], inside, units, ridge)
        return self._adjustment(pairs, inside, units, mode) if mode else self._without_side(labels, ridge)

    def _mode(self, pairs: Pairs, inside: Bools, units: Floats, ridge: float) -> Mode | None:
        """That of the strata `inside` the groups, or None if a default side cannot be told from the items."""
        n, terms = pairs.n, len(units)
        wins, losses = self.wins[inside], (self.games - self.wins).clip(0)[inside]
        likelihood = Regression(pairs, wins, losses, self.x[inside] / units)
        leaders = pairs.leaders()
        won, lost = pairs.totals(wins, losses), pairs.totals(losses, wins)
        # A prior on one of each set of linked items fixes their level, and nothing else.
        pins = (leaders == np.arange(n)) * (1 + won + lost)
        prior = np.pad(np.full(n, ridge) if ridge else pins, (0, terms))
        prior[n] = self.is_auto / 3**2  # a default side must stay finite even if every swapped game went one way

        # A faint prior keeps every effect finite. If the data then knows little more than that prior, it has no fit.
        faint = 1e-10 * likelihood.sizes
        guess = np.log((1 + won) / (1 + lost))
        start = np.pad(guess if ridge else guess - guess[leaders], (0, terms))
        first = maximise(likelihood, start[None], prior + np.pad(faint, (n, 0)))
        known = likelihood.profile(np.pad(pins, (0, terms)))[1] - 100 * np.diag(faint)
        if self.is_auto and known[0, 0] < 0:
            self.caveat = (
                "The items always meet in the same slots, which cannot be told from their strengths. "
                "So each score includes any advantage of the item's slot."
            )
            return None
        if np.linalg.eigvalsh(known)[0] < 0:
            self._refuse()
        slot = self.x[:, 0]
        if self.is_auto and not np.isin(self.pair[slot > 0], self.pair[slot < 0]).any():
            self.doubt_the_side("No pair")

        # A default side's final prior widens with that first estimate, so that it never hides a large side.
        final = prior.copy()
        final[n] = self.is_auto / (0.5**2 + first[0, n] ** 2)
        [theta] = maximise(likelihood, first, final)
        # It steadies the scores, but must not narrow the errors: a large side can give a small first estimate.
        return Mode(theta[:n], theta[n:], final[n:], *likelihood.profile(np.minimum(prior, final)))

    def _adjustment(self, pairs: Pairs, inside: Bools, units: Floats, mode: Mode) -> Adjustment:
        gaps = pairs.gaps(mode.scores) * inside
        p, q = (win_probability(sign * (gaps + self.x @ (mode.effects / units))) for sign in (1, -1))
        left = (self.x / units + pairs.gaps(mode.slopes).T) * inside[:, None]  # of x, once the scores have moved
        inverse = np.linalg.inv(mode.information)
        covariance = inverse @ (mode.information + self._excess(pairs, left, p, q)) @ inverse
        step = self._step_to_swaps(p, mode.effects[0], mode.prior[0]) if self.is_auto else 0
        mean_p, mean_q = self._pair_means(p), self._pair_means(q)
        return Adjustment(
            effects=mode.effects / units,
            errors=np.sqrt(covariance.diagonal()) / units,
            scores=mode.scores,
            offsets=np.log(mean_p / mean_q) - self._pair_means(gaps),
            retained=self._pair_means(p * q) / (mean_p * mean_q),
            drift=np.linalg.cholesky(covariance).T @ mode.slopes,
            stratum=self.stratum,
            shifts=p - mean_p[self.pair],
            from_swaps=step * mode.slopes[0],
        )

    def _step_to_swaps(self, p: Floats, side: float, prior: float) -> float:
        """Newton's step from the fitted `side` to the one that holds if each pair has log-odds of its own."""
        swapped = self.x[:, 0] - self._pair_means(self.x[:, 0])[self.pair]
        gradient = swapped @ (self.wins - self.games * p) - prior * side
        return float(gradient / (swapped**2 @ (self.games * p * (1 - p)) + prior))

    def doubt_the_side(self, who: str) -> None:
        self.caveat = self.caveat or (
            f"{who} met both ways round, so a slot's advantage and a steady order that is not Bradley-Terry look "
            f"alike. The advantage is fitted; if the order means nothing, say {option('side', 'none')}."
        )

    def _without_side(self, labels: Ints, ridge: float) -> Adjustment | None:
        self.has_side = self.is_auto = False
        self.x = self.x[:, 1:]
        return self.fit(labels, ridge)

    def _refuse(self) -> NoReturn:
        names = ["the side"] * self.has_side + [" less ".join(map(repr, own.columns)) for own in self.data.covariates]
        remedy = "leave out a covariate" if self.data.covariates else f"use {option('side', 'none')}"
        raise InputError(
            f"{self.data.reading.source} gives no finite effect to {' with '.join(names)}: a term decides every game, "
            f"or cannot be told from the items or from another term; {remedy}"
        )

    def _pair_means(self, values: Floats) -> Floats:
        games = self.games.clip(1e-100)  # a pair has none if its only results are dropped ties
        return add_up(self.pair, games * values) / add_up(self.pair, games)

    def _excess(self, pairs: Pairs, left: Floats, p: Floats, q: Floats) -> Floats:
        """The covariance of the effects' gradient, less their information. Ties lower it, and clusters raise it."""
        weights = self.games * p * q
        independent = (left.T * variances_with_ties(pairs, weights, self.games.clip(1e-100), self.ties)) @ left
        excess = independent - (left.T * weights) @ left
        if not (self.data.clusters and self.data.rows):
            return np.asarray(excess)
        wins, games, _ = self._row_results(self.data.rows)
        residuals = wins - games * p[self.stratum]
        for clusters in self.data.clusters:  # the sandwich estimate, wherever it is the greater
            totals = np.array([add_up(clusters.cluster, own[self.stratum] * residuals) for own in left.T])
            count = totals.shape[1]
            values, vectors = np.linalg.eigh(totals @ totals.T * count / max(count - 1, 1) - independent)
            excess += (vectors * values.clip(0)) @ vectors.T
        return np.asarray(excess)

    def reported(self, fitted: Adjustment | None, points: float) -> tuple[Side | None, tuple[Effect, ...]]:
        """The side and the covariates, on a scale with so many `points` for log-odds of 1."""
        found = list(zip((points * fitted.effects).tolist(), (points * fitted.errors).tolist())) if fitted else []
        side = Side(*found.pop(0)) if self.has_side else None
        return side, tuple(Effect(own.columns, *numbers) for own, numbers in zip(self.data.covariates, found))
