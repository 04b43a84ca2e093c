"""Head-to-head majorities, tested on decisive votes with allowance for testing many pairs at once."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankagg.leaderboard.clusters import Clustering
from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import Comparisons


def at_least(wins: Floats, losses: Floats, p: Floats | float = 0.5) -> Floats:
    """The chance of `wins` wins or more in `wins + losses` games, at the win rate `p`."""
    from rankagg.checking import evidence  # it loads SciPy, which most leaderboards do not need

    return np.asarray(evidence.at_least(wins, wins + losses, p))


@dataclass(frozen=True, eq=False)
class Majorities:
    """Each pair of the data, with the item that won more often first."""

    winner: Ints
    loser: Ints
    wins: Floats
    losses: Floats
    design_effects: Floats
    """How many games weigh as one independent game."""

    @classmethod
    def of(cls, data: Comparisons, clusterings: list[Clustering]) -> "Majorities":
        """The decisive votes of `data`. The `clusterings` have ties dropped."""
        design_effects = np.ones(len(data.i))
        if data.clusters:  # a ballot holds a pair only once, so it inflates nothing
            design_effects += sum(clustering.design_effects() - 1 for clustering in clusterings)
        i_ahead = data.wins_i >= data.wins_j
        return cls(
            winner=np.where(i_ahead, data.i, data.j),
            loser=np.where(i_ahead, data.j, data.i),
            wins=np.maximum(data.wins_i, data.wins_j),
            losses=np.minimum(data.wins_i, data.wins_j),
            design_effects=design_effects,
        )

    @cached_property
    def least_p(self) -> Floats:
        """What `p` would be for a perfect record."""
        independent_games = (self.wins + self.losses) / self.design_effects
        return np.asarray(0.5**independent_games)

    def p(self, edges: Ints | slice = slice(None)) -> Floats:
        """The one-sided sign test's p-values for the pairs `edges`, by default all."""
        wins = self.wins[edges] / self.design_effects[edges]
        losses = self.losses[edges] / self.design_effects[edges]
        return np.asarray(np.maximum(at_least(wins, losses), self.least_p[edges]))

    def promising(self, edges: Ints, level: float) -> Ints:
        """Those of the `edges` whose adjusted two-sided p-value may reach the `level`.

        Most leaderboards have none, and then need no exact test and no SciPy. By Zubkov and Serov's bound, a binomial
        tail is at least erfc(√D) / 2, where D is the games times the win rate's Kullback-Leibler divergence from 1/2.
        """
        wins, losses = self.wins[edges], self.losses[edges]
        games = wins + losses
        divergence = np.zeros(len(edges))
        for side in (wins, losses):
            divergence += side * np.log(np.maximum(2 * side / games, 1e-300))  # so that 0 × log 0 is 0
        roots = np.sqrt(np.maximum(divergence, 0) / self.design_effects[edges])
        bound = [math.erfc(root) / 2 for root in roots.tolist()]
        least = np.maximum(bound, self.least_p[edges])
        return np.asarray(edges[self.adjusted(least, sides=2) <= level])

    def suspects(self, labels: Ints, ranks: Ints, level: float) -> Ints:
        """The pairs with equal `labels` that run against the `ranks`, and may do so clearly at this `level`."""
        same_group = labels[self.winner] == labels[self.loser]
        inverted = same_group & (ranks[self.winner] > ranks[self.loser]) & (self.wins > self.losses)
        return self.promising(np.flatnonzero(inverted & (self.least_p <= level)), level)

    def adjusted(self, p: Floats, sides: int) -> Floats:
        """The one-sided p-values `p` after Bonferroni's correction for `sides` tests of each pair.

        A pair with too few games to reach so small a p cannot raise a false alarm, and is not counted (Tarone, 1990).
        """
        able = np.searchsorted(np.sort(self.least_p), p * (1 + 1e-9), side="right")  # however the two were rounded
        return np.asarray(np.minimum(p * np.maximum(able, 1) * sides, 1))


@dataclass(frozen=True)
class Contradiction:
    """`above` is ranked over `below`, yet lost to it by more than chance explains. The p-value is adjusted."""

    above: str
    below: str
    above_wins: float
    below_wins: float
    p_value: float


def contradictions(
    data: Comparisons, majorities: Majorities, labels: Ints, ranks: Ints, level: float
) -> tuple[Contradiction, ...]:
    """The `majorities` of `data` that run against the ranks within a group, strongest first.

    `labels` and `ranks` hold each item's group and rank, and `level` is the largest adjusted p-value that counts.
    """
    suspects = majorities.suspects(labels, ranks, level)
    if not len(suspects):
        return ()

    # Two-sided, since the same data chose the ranks, and so the direction in which each pair is tested.
    p_values = majorities.adjusted(majorities.p(suspects), sides=2)
    found = [
        Contradiction(
            above=data.items[majorities.loser[edge]],
            below=data.items[majorities.winner[edge]],
            above_wins=float(majorities.losses[edge]),
            below_wins=float(majorities.wins[edge]),
            p_value=p,
        )
        for edge, p in zip(suspects, p_values.tolist())
        if p <= level
    ]
    return tuple(sorted(found, key=lambda record: record.p_value))
