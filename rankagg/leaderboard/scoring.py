"""The model behind a board: the groups and their fits, and then the scores, ranks and intervals of each."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankagg.algorithms.record import Algorithm
from rankagg.deadline import Deadline
from rankagg.errors import option
from rankagg.leaderboard import groups
from rankagg.leaderboard.clusters import MAX_RECORDS, Clustering
from rankagg.leaderboard.covariates import Adjustment, Terms
from rankagg.leaderboard.fit import MAX_DENSE, Group, split
from rankagg.leaderboard.methods import Method, is_model_fit
from rankagg.leaderboard.posterior import Posterior
from rankagg.leaderboard.uncertainty import OutOfReachError, Uncertainty, bootstrap, estimate, tiers
from rankagg.model.ties import above
from rankagg.model.types import Bools, Floats, Ints, Seed
from rankagg.reading.comparisons import Comparisons
from rankagg.wording import plural


def order_and_ranks(scores: Floats) -> tuple[Ints, Ints]:
    """The order, best first, and each item's rank from 1. Tied items share the better rank."""
    order = np.argsort(-scores, kind="stable")
    # The least score goes with each two neighbours, so that they tie by the same rule as within all the scores.
    neighbours = np.stack(np.broadcast_arrays(scores[order[:-1]], scores[order[1:]], scores.min()), axis=-1)
    starts_rank = np.append(True, above(neighbours)[:, 0, 1])
    ranks = np.empty(len(scores), np.int64)
    ranks[order] = np.maximum.accumulate(np.where(starts_rank, np.arange(1, len(scores) + 1), 0))
    return np.argsort(ranks, kind="stable"), ranks


@dataclass(eq=False)
class BoardModel:
    """The options are those of `rank`. It also keeps what the reader must be told."""

    data: Comparisons
    algorithm: Algorithm
    ties: str
    terms: Terms
    prior: float | str
    bootstrap: int
    confidence: float
    deadline: Deadline
    seed: Seed

    def __post_init__(self) -> None:
        self.posterior_decided = False
        self.main_estimates: list[Uncertainty] = []
        """Group 1 by its own fit, and by the posterior, once its `columns` have errors."""
        self._notes: list[str] = []
        self._repairs = Counter[str]()
        self.spread: float | None = None
        """That of the prior "auto"."""
        self.adjustment: Adjustment | None = None
        if isinstance(self.prior, str):
            self._fit_together()
        else:
            self._fit_groups(self.prior)

    def _split(self, labels: Ints, prior: float = 0) -> list[Group]:
        parts = split(self.data, labels, self.ties, prior)
        return list(map(self.adjustment.attach, parts)) if self.adjustment else parts

    def _fit_groups(self, prior: float) -> None:
        data, ties = self.data, self.ties
        labels = groups.components(data.n, *groups.arcs(data, ties), "weak" if prior else "strong")
        self.adjustment = self.terms.fit(labels, ridge=prior / 4)  # the information in so many even games
        if not is_model_fit(self.algorithm):
            labels = groups.join_fully_compared(data, labels, ties)
        self.labels = groups.by_size(data, labels, ties)
        self.groups = self._split(self.labels, prior)

    def _fit_together(self) -> None:
        """The spread and the terms' effects depend on each other, though little, so they are fitted in turn."""
        data = self.data
        self.labels = np.zeros(data.n, np.int64)
        self.spread, (fit, *self._extremes) = Posterior(self._split(self.labels)[0], np.zeros(data.n)).scan()
        if adjustment := self.terms.fit(self.labels, ridge=fit.ridge):
            self.adjustment = adjustment
            self.spread, (fit, *self._extremes) = Posterior(self._split(self.labels)[0], fit.theta).scan()
        self.groups = [fit]
        if apart := int(groups.components(data.n, *groups.arcs(data, self.ties), "weak").max()):
            self._say(f"The items form {apart + 1:,} sets that never met. Only the prior puts those on one scale.")

    @cached_property
    def _posterior(self) -> Posterior:
        start = np.zeros(self.data.n)
        for group in self.groups:
            start[group.members] = group.theta if group.n > 1 else 0
        return Posterior(self._split(np.zeros(self.data.n, np.int64))[0], start)

    @cached_property
    def clusterings(self) -> list[Clustering]:
        return [Clustering.of(self.data, kind, self.ties, self.adjustment) for kind in self.data.clusterings]

    @cached_property
    def _rng(self) -> "np.random.Generator":
        return np.random.default_rng(self.seed)

    def _say(self, note: str) -> None:
        if note not in self._notes:
            self._notes.append(note)

    def notes(self) -> tuple[str, ...]:
        """Those on all the groups so far."""
        notes = [self.terms.caveat, *self._notes] if self.terms.caveat else [*self._notes]
        if softened := self._repairs["softened"]:
            notes.append(f"Added half a win to each side of {plural(softened, 'perfect record')}.")
        if filled := self._repairs["filled"]:
            notes.append(f"Filled {plural(filled, 'unobserved pair')} with the Bradley-Terry fit's win rate.")
        if self.posterior_decided:
            notes.append(
                "Some rank ranges are widened, in case pairs were chosen by earlier results, as in Swiss rounds."
            )
        unscored = sum(group.n == 1 for group in self.groups)
        if is_model_fit(self.algorithm) and unscored >= max(3, self.data.n / 10):  # more than a newcomer or two
            remedy = f"`rank` scores all on one scale with {option('prior', 'auto')}"
            notes.append(f"{unscored:,} items have no finite score; {remedy}.")
        return tuple(notes)

    def columns(self, group: Group, anchor: int | None) -> dict[str, Any]:
        """The fields of an `Entry` that this group has, each as an array over its items. The item `anchor` is at 0."""
        method = None if is_model_fit(self.algorithm) else Method(self.algorithm, group)
        scores = self._scores(method) if method else group.theta
        order, ranks = order_and_ranks(scores)
        estimates = self._estimates(group, method, scores)
        if group is self.groups[0]:
            self.main_estimates = estimates
        if anchor is not None and anchor in group.members:
            anchor = int(np.searchsorted(group.members, anchor))
            scores = scores - scores[anchor]
            if estimates and group.is_large:
                self._say(f"Above {MAX_DENSE:,} items in a group, an anchor leaves the scores without errors.")
            estimates = [one.against(anchor) for one in estimates if not group.is_large]
        columns: dict[str, Any] = {"score": scores, "rank": ranks}
        if not estimates:
            return columns

        # The board claims only what both the fit and the posterior do.
        lows, highs = zip(*(one.interval(self.confidence) for one in estimates))
        columns |= {"se": np.sqrt(estimates[0].variances[0]), "low": np.min(lows, 0), "high": np.max(highs, 0)}
        if group.is_large:
            self._say(f"Above {MAX_DENSE:,} items in a group, rank ranges are left out.")
        elif method is None:
            by_fit, *by_posterior = (one.separated(self.confidence) for one in estimates)
            separated = by_fit & np.all(by_posterior, 0)
            self.posterior_decided |= not self.spread and bool((by_fit != separated).any())
            if (doubted := separated & self.rests_on_the_side(group)).any():
                self.terms.doubt_the_side("Few pairs")
                separated &= ~doubted
            columns["best_rank"] = 1 + separated.sum(0)
            columns["worst_rank"] = group.n - separated.sum(1)
            columns["tier"] = tiers(separated, order)
        return columns

    def rests_on_the_side(self, group: Group) -> Bools:
        """`[i, j]`: i is above j only by a side that the swaps do not bear out.

        Where items keep their slots, the side is inferred from how the win rates depart from Bradley-Terry's. A steady
        order of another kind would then be taken for a side, and could come out backwards.
        """
        scores = group.theta
        other = scores + (self.adjustment.from_swaps[group.members] if self.adjustment else 0)
        return np.asarray((scores[:, None] > scores) & (other[:, None] < other))

    def _scores(self, method: Method) -> Floats:
        scores = method.own_scores(max(self.deadline.left(), 0.01))  # once the time is up, each search gets a moment
        self._repairs.update(softened=int(method.softened.sum()), filled=method.filled)
        if not method.proved:
            self.deadline.expire()  # If it was Ctrl-C that stopped it, that must end the later groups' searches too.
            self._say("The search stopped early: this order is the best found, and is not proved the best.")
        elif method.unique is False:
            self._say("Other orders reverse just as few games, so this one is not unique.")
        return scores

    def _estimates(self, group: Group, method: Method | None, scores: Floats) -> list[Uncertainty]:
        """The `scores` with their errors, and for Bradley-Terry the posterior; or nothing, with a note of why."""
        data = self.data
        if method and not self.bootstrap:
            return []
        if any(kind.size > MAX_RECORDS for kind in data.clusterings):
            self._say(f"Intervals are left out, since the rankings or clusters hold over {MAX_RECORDS:,} pairs.")
            return []
        clusterings = [clustering.within(group) for clustering in self.clusterings]
        if self.bootstrap or group.is_large:  # these errors come from random draws
            clusterings = [clustering.in_order() for clustering in clusterings]
        if data.clusterings:
            named = " and the ".join(plural(len(kind.counts), f"{kind.column!r} value") for kind in data.clusters)
            named = named or plural(data.clusterings[0].counts.sum(), "ranking")
            self._say(f"The errors allow for differences between the {named}.")
        if method and any(clustering.count < 2 for clustering in clusterings):
            self._say("A group that rests on one ranking or cluster has no intervals.")
            return []
        try:
            if self.bootstrap:
                found = replace(bootstrap(group, clusterings, method, self.bootstrap, self._rng), scores=scores)
            else:
                found = estimate(group, clusterings)
            if method:
                return [found]
            if self.spread:
                return [found, *(estimate(fit, []) for fit in self._extremes)]
            return [found, self._posterior.within(group)]
        except OutOfReachError:
            self._say("Errors are left out of a group that is too large to work them out to within 10%.")
            return []
