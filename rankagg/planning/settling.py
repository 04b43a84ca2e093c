"""When is a target settled, and how does its p-value fall with further games?

The target needs some gaps, and each is tested against an error by its likelihood ratio, z². The normal tail Φ(-z) is a
p-value only if nobody looked before. By Robbins's (1970) normal mixture, √(1 + N/ρ) exp(-z² N / (2N + 2ρ)) is one after
every number N of games at once. Each gap has an equal share of δ, so no choice of pairs can move δ to a lucky one.

That is exact for a gap that is measured head to head. One that is measured through third items weighs their games by a
schedule that the results may have steered. The counts cannot show that, so a rule that allowed for it would charge
honest schedules alike. The output states the limit.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri

from rankagg.algorithms.likelihood import ListLikelihood
from rankagg.algorithms.newton import maximise
from rankagg.algorithms.pairs import Pairs
from rankagg.bounds.risk import Resistances
from rankagg.errors import InputError
from rankagg.leaderboard.board import Leaderboard
from rankagg.leaderboard.fit import Group
from rankagg.leaderboard.uncertainty import Uncertainty, variance_table
from rankagg.model.types import Floats
from rankagg.targets import Target

TUNED_GAMES = 200
"""ρ. The bound is tightest at about ten times this many games of an even pair, which decide a win rate of 53%."""


def _threshold(even_games: Floats, share: float) -> Floats:
    """The z² at which Robbins's p-value falls to `share`, for a gap that is known as well as from `even_games`."""
    return np.asarray((1 + TUNED_GAMES / even_games) * (np.log1p(even_games / TUNED_GAMES) - 2 * math.log(share)))


def likelihood_ratio(free: Group, a: int, b: int, margin: float) -> float:
    """Twice the log-likelihood that the `free` fit gains over the best one in which b is `margin` above a."""
    # Item a plays b's games too, with the margin as a head start.
    i, j = free.pairs.i, free.pairs.j
    offsets = free.gaps(margin * (np.arange(free.n) == b))
    merged = Pairs(free.n, np.where(i == b, a, i), np.where(j == b, a, j))
    kept = merged.i != merged.j
    theta = np.zeros(free.n)
    if kept.any():  # a rival of both is now listed twice, with different offsets, which no matrix could hold
        likelihood = ListLikelihood(merged[kept], free.wins_i[None, kept], free.wins_j[None, kept], offsets[kept])
        [theta] = maximise(likelihood, free.theta[None], np.full(free.n, free.ridge))
    theta[b] = theta[a] + margin
    return max(2 * (free.log_likelihood(free.theta) - free.log_likelihood(theta)), 0)


class GapTests:
    """For the `target` within group 1 of the `board`. An error puts an item above one that is better by over `margin`.

    Items are numbered best first, and games are listed for each pair i < j, in row order. Further games are taken to be
    like those so far: they follow the fit, tie as often, and come from new clusters of the same size.
    With `once`, the data is judged only this once, and not again as more comes in.
    """

    def __init__(self, board: Leaderboard, target: Target, margin: float, delta: float, once: bool) -> None:
        group = board.model.groups[0]
        if not board.model.main_estimates:
            raise InputError(f"group 1 has no standard errors to plan with. {' '.join(board.notes)}")
        self.fit, posterior, *_ = board.model.main_estimates
        self.margin = margin
        self.once = once
        self.names = tuple(entry.item for entry in board.items if entry.group == 1)
        index = {board.model.data.items[item]: k for k, item in enumerate(group.members)}
        order = np.array([index[name] for name in self.names])
        self.theta = group.theta[order]
        self.needed = target.pairs(-np.arange(group.n))
        self.a, self.b = (order[ends] for ends in np.nonzero(self.needed))  # as the group numbers them
        self.share = delta / len(self.a)
        self.rests_on_the_side = bool(board.model.rests_on_the_side(group)[self.a, self.b].any())
        games = np.abs(group.pairs.laplacian(group.games))
        self.played = games[np.ix_(order, order)][np.triu_indices(group.n, 1)]

        # A design effect is how many games weigh as one that is independent, and has no tie and no side.
        independent = self._of_gaps(variance_table(replace(group, retained=1).influence))
        self.design_effects = self._of_gaps(self.fit.variances) / independent
        from_terms = 0 if group.drift is None else ((group.drift[:, self.a] - group.drift[:, self.b]) ** 2).sum(0)
        # An error that rests on few clusters is itself in doubt, which costs as much as a larger one.
        self.student_factor = (self.fit.critical(self.share / 2) / ndtri(self.share / 2)) ** 2

        self.resistances = Resistances(self.theta, self.needed)
        self.precision = 1 / self._variances(self.resistances, 0)
        # N counts games as if they were even. Otherwise a stronger record would count as a shorter one.
        even_games = 4 / self._variances(Resistances(0 * self.theta, self.needed), 0)
        self.even_games = even_games / self.design_effects
        ratios, self.z_squared = self._z_squared(group, posterior)
        self.gaps = self.resistances.gap + margin
        rates = np.maximum(ratios / self.precision, self.gaps**2 * _least_share(self.gaps))
        self.rates = rates / (self.design_effects - from_terms / independent) / self.student_factor
        """What each z² gains as its gap's precision grows by 1."""
        self.design_effect = float(self.design_effects[self.z_squared.argmin()])
        """That of the weakest gap."""

    def _of_gaps(self, table: Floats) -> Floats:
        return np.asarray(table[1 + self.a, self.b])

    def _variances(self, resistances: Resistances, more: Floats | float) -> Floats:
        return resistances.after(self.played + more + 1e-9)[0]  # under a normal prior, some items may not be linked

    def _z_squared(self, group: Group, posterior: Uncertainty) -> tuple[Floats, Floats]:
        """Each gap's z² so far: as if the games were independent, and as it counts."""
        free = replace(group, prior=0, ridge=1e-9, retained=1, start=group.theta)  # a prior's games are no evidence
        gaps = (free.theta[self.a] - free.theta[self.b] + self.margin).clip(1e-9)
        wald = gaps**2 / self._of_gaps(variance_table(free.influence))
        ratios = wald * _least_share(gaps)
        threshold = _threshold(self.even_games, self.share)
        weights = 1 / (self.design_effects * self.student_factor)
        if not self.once:
            # Pairs may have been chosen for their luck, so the posterior must agree. It need not pay for looking.
            agreement = self._wald(posterior) / (self._wald(self.fit) * self.design_effects.clip(1)).clip(1e-300)
            weights *= np.minimum(agreement * threshold / ndtri(self.share / 2) ** 2, 1)

        # The bound gives way to the ratio itself for the weakest gaps, and for all others on which the verdict hangs.
        has_failed = False
        for count, k in enumerate(np.argsort(ratios * weights / threshold)):
            if count >= 20 and (has_failed or ratios[k] * weights[k] >= threshold[k]):
                break
            if gaps[k] > 1e-9:
                ratios[k] = likelihood_ratio(free, self.a[k], self.b[k], self.margin)
            has_failed |= ratios[k] * weights[k] < threshold[k]
        return ratios, ratios * weights

    def _wald(self, of: Uncertainty) -> Floats:
        gaps = of.scores[self.a] - of.scores[self.b] + self.margin
        return np.asarray(gaps.clip(0) ** 2 / self._of_gaps(of.variances))

    def _after(self, games: Floats) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        """Each gap's z² after these further games, and what `Resistances.after` gives."""
        variances, in_games = self.resistances.after(self.played + games + 1e-9)
        return (self.z_squared + self.rates * (1 / variances - self.precision)).clip(1e-12), variances, in_games

    def risk(self, games: Floats) -> tuple[float, Floats]:
        """A `Risk` of further games: the sum of the errors' chances at a single look. It may pass 1."""
        z_squared, variances, in_games = self._after(games)
        logs = log_ndtr(-np.sqrt(z_squared))
        slopes = self.rates / (erfcx(np.sqrt(z_squared / 2)) * np.sqrt(2 * math.pi * z_squared))
        parts = np.exp(logs - logs.max())
        return float(logs.max()) + math.log(parts.sum()), in_games(parts / parts.sum() * slopes / variances**2)

    def log_p_value(self, games: Floats) -> float:
        """The logarithm of what must fall to δ with further games: the greatest p-value, over its share of δ."""
        if self.once:
            return self.risk(games)[0]
        z_squared, variances, _ = self._after(games)
        even_games = self.even_games / self.precision / variances
        logs = (np.log1p(even_games / TUNED_GAMES) - z_squared * even_games / (even_games + TUNED_GAMES)) / 2
        return float(logs.max()) + math.log(len(logs))

    def precisions(self, delta: float) -> Floats:
        """The precision at which each gap reaches its share of `delta`, or 0 if it already has."""
        share = delta / len(self.a)
        start = self.z_squared - self.rates * self.precision
        tuned = TUNED_GAMES * self.precision / self.even_games
        precision = self.precision
        for _ in range(12):  # `_threshold` gives a quadratic equation, but for a logarithm that hardly moves
            log = np.log1p(precision / tuned) - 2 * math.log(share)
            half = (log - start) / self.rates / 2
            precision = half + np.sqrt(half**2 + log * tuned / self.rates)
        return np.where(self.z_squared < _threshold(self.even_games, share), precision, 0)

    def settles(self, delta: float, games: Floats | float = 0) -> bool:
        """Whether the target is settled after these further games."""
        return self.log_p_value(games + 0 * self.played) <= math.log(delta)

    def cluster_growth(self, more: Floats) -> list[float]:
        """For each kind of cluster, by what factor their number must grow along with `more` games.

        It is 1 where enough rows from the same clusters would do.
        """
        growth = 1 / self._variances(self.resistances, more) / self.precision
        parts = np.array([self._of_gaps(part) for part in self.fit.between_clusters]).reshape(-1, len(growth))
        floor = parts.sum(0).clip(1e-300)  # the variance that would be left
        threshold = ndtri(self.share) ** 2 if self.once else _threshold(4 / floor, self.share)
        is_stuck = self.gaps**2 / floor / self.student_factor < threshold
        # A kind with under a tenth of that variance is not what holds a gap back.
        return [float(growth.max(where=is_stuck & (part > floor / 10), initial=1)) for part in parts]


def _least_share(gaps: Floats) -> Floats:
    """The least share of Wald's z² that the likelihood ratio has, for `gaps` that are so far from an error.

    Closing such a gap moves no pair's by more, and a pair's information falls by at most a factor e for each unit.
    """
    gaps = gaps.clip(1e-6)
    return np.asarray(2 * (np.expm1(-gaps) + gaps) / gaps**2)
