"""The scores, ranks and intervals of one group after another."""

import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rankagg.algorithms.record import Algorithm
from rankagg.errors import option
from rankagg.leaderboard import uncertainty
from rankagg.leaderboard.groups import Group
from rankagg.leaderboard.methods import Method, is_model_fit, perfect
from rankagg.leaderboard.uncertainty import Spread
from rankagg.leaderboard.units import Units
from rankagg.model.ties import above
from rankagg.model.types import Floats, Ints, Seed

LEAST_SEARCH_SECONDS = 0.01
"""What each remaining group's search gets once the time is up."""


def places(scores: Floats) -> tuple[Ints, Ints]:
    """The order, best first, and each item's rank from 1. Tied items share the better rank."""
    order = np.argsort(-scores, kind="stable")
    neighbours = np.stack([scores[order[:-1]], scores[order[1:]]], axis=-1)
    starts_rank = np.append(True, above(neighbours)[:, 0, 1])
    ranks = np.empty(len(scores), np.int64)
    ranks[order] = np.maximum.accumulate(np.where(starts_rank, np.arange(1, len(scores) + 1), 0))
    return np.argsort(ranks, kind="stable"), ranks


@dataclass
class Scorer:
    """It also keeps what the reader must be told."""

    algorithm: Algorithm
    bootstrap: int
    confidence: float
    deadline: float
    seed: Seed
    notes: list[str] = field(default_factory=list)
    repairs: Counter[str] = field(default_factory=Counter)

    @cached_property
    def rng(self) -> "np.random.Generator":
        return np.random.default_rng(self.seed)

    def say(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def columns(self, group: Group, units: Units | None, intervals: bool) -> dict[str, Any]:
        """The fields of an `Entry` that this group has, each as an array over its items."""
        method = None if is_model_fit(self.algorithm) else Method(self.algorithm, group)
        scores = self._scores(method) if method else group.theta
        order, ranks = places(scores)
        columns = {"score": scores, "rank": ranks}
        spread = self._spread(group, units, method) if intervals else None
        if spread is None:
            return columns
        margins = spread.margins(self.confidence)
        columns |= {"se": np.sqrt(spread.variances), "low": scores - margins, "high": scores + margins}
        if spread.gaps is None:
            left_out = "rank intervals are left out"
            if not self.bootstrap:
                left_out = (
                    f"standard errors are approximate (they err low; {option('bootstrap')} does not) and {left_out}"
                )
            self.say(f"Above {uncertainty.MAX_ITEMS:,} items in a group, {left_out}.")
        elif method is None:
            separated = spread.separated(scores, self.confidence)
            columns["best_rank"] = 1 + separated.sum(0)
            columns["worst_rank"] = group.n - separated.sum(1)
            columns["tier"] = uncertainty.tiers(separated, order)
        return columns

    def _scores(self, method: Method) -> Floats:
        scores = method.own_scores(max(self.deadline - time.monotonic(), LEAST_SEARCH_SECONDS))
        self.repairs.update(softened=int(method.softened.sum()), filled=method.filled)
        if not method.proved:
            self.say("The search ran out of time: this order is the best found, and is not proved the best.")
        elif method.unique is False:
            self.say("Other orders reverse just as few games, so this one is not unique.")
        return scores

    def _spread(self, group: Group, units: Units | None, method: Method | None) -> Spread | None:
        if units:
            units = units.within(group)
            if units.total < 2:
                self.say("A group that rests on one ranking or cluster has no intervals.")
                return None
            if group.n > uncertainty.MAX_ITEMS and not self.bootstrap:
                source = option("bootstrap")
                self.say(f"Above {uncertainty.MAX_ITEMS:,} items, dependent comparisons get intervals from {source}.")
                return None
        if not self.bootstrap:
            return uncertainty.from_model(group, units)
        spread = self._resampled(group, units, method)
        # Neither a prior nor an item's only unit varies between resamples, so independent games set a floor.
        if method is None and (units or group.prior):
            return spread.at_least(uncertainty.from_model(group, None))
        if units:
            return spread.at_least(self._resampled(group, None, method))
        return spread

    def _resampled(self, group: Group, units: Units | None, method: Method | None) -> Spread:
        if method is None:
            draws = uncertainty.resample(group, units, group.refit, self.bootstrap, self.rng)
        else:
            # A method that weighs each pair alike would see no noise at all in a perfect record of one game.
            extra = (perfect(group) & ~method.softened) / 2
            draws = uncertainty.resample(group, units, method.scores, self.bootstrap, self.rng, extra=extra, dense=True)
        return uncertainty.from_resamples(draws, units)
