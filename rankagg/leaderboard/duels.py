"""Head-to-head records, tested on decisive votes with allowance for testing many pairs at once."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankagg.leaderboard.units import Units
from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import Comparisons


def at_least(wins: Floats, losses: Floats, p: Floats | float = 0.5) -> Floats:
    """The chance of this many wins or more, at the win rate `p`."""
    from rankagg.checking import evidence  # it loads SciPy, which most leaderboards do not need

    return np.asarray(evidence.at_least(wins, wins + losses, p))


@dataclass(frozen=True, eq=False)
class Duels:
    """Each pair of the data, with the item that won more often first."""

    winner: Ints
    loser: Ints
    wins: Floats
    losses: Floats
    inflation: Floats
    """How many games weigh as one independent game."""

    @classmethod
    def of(cls, data: Comparisons, units: Units | None) -> "Duels":
        ahead = data.wins_i >= data.wins_j
        wins, losses = np.maximum(data.wins_i, data.wins_j), np.minimum(data.wins_i, data.wins_j)
        inflation = units.inflation() if units and data.clusters else np.ones(len(wins))
        return cls(np.where(ahead, data.i, data.j), np.where(ahead, data.j, data.i), wins, losses, inflation)

    @cached_property
    def least_p(self) -> Floats:
        """What `p` would be for a perfect record."""
        return np.asarray(0.5 ** ((self.wins + self.losses) / self.inflation))

    def p(self, edges: Ints | slice = slice(None)) -> Floats:
        """The one-sided sign test's p-values."""
        wins, losses = self.wins[edges] / self.inflation[edges], self.losses[edges] / self.inflation[edges]
        return np.asarray(np.maximum(at_least(wins, losses), self.least_p[edges]))

    def promising(self, edges: Ints, level: float) -> Ints:
        """Those whose adjusted p-value may reach the level, by Zubkov and Serov's lower bound on a binomial tail."""
        wins, losses = self.wins[edges], self.losses[edges]
        divergence = sum(side * np.log(np.maximum(2 * side / (wins + losses), 1e-300)) for side in (wins, losses))
        least = [math.erfc(x) / 2 for x in np.sqrt(np.maximum(divergence, 0) / self.inflation[edges]).tolist()]
        return np.asarray(edges[self.adjusted(np.maximum(least, self.least_p[edges]), 2) <= level])

    def adjusted(self, p: Floats, sides: int) -> Floats:
        """Bonferroni's correction, over only the pairs with enough games to reach so small a p (Tarone, 1990)."""
        able = np.searchsorted(np.sort(self.least_p), p * (1 + 1e-9), side="right")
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
    data: Comparisons, duels: Duels, groups: Ints, ranks: Ints, level: float
) -> tuple[Contradiction, ...]:
    """The records that run against the ranks within a group, strongest first."""
    winner, loser = duels.winner, duels.loser
    inverted = (groups[winner] == groups[loser]) & (ranks[winner] > ranks[loser]) & (duels.wins > duels.losses)
    against = duels.promising(np.flatnonzero(inverted & (duels.least_p <= level)), level)
    if not len(against):
        return ()
    found = [
        Contradiction(data.items[loser[e]], data.items[winner[e]], float(duels.losses[e]), float(duels.wins[e]), p)
        for e, p in zip(against, duels.adjusted(duels.p(against), 2).tolist())
        if p <= level
    ]
    return tuple(sorted(found, key=lambda record: record.p_value))
