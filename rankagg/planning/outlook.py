"""What further games would do, if the Bradley-Terry fit of the games so far is right."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankagg.algorithms.newton import win_probability
from rankagg.algorithms.sparse_fit import Pairs, fit_pairs
from rankagg.bounds.risk import Risk, bradley_terry_risk
from rankagg.checking.recovery import Recovery
from rankagg.model.types import Bools, Floats
from rankagg.planning.allocation import FLOOR, best_design, share_out, total_needed
from rankagg.planning.looks import risk_at_any_look

MOST_GAMES = 10**14
"""NumPy's binomial is right up to this many draws."""
BATCH_ENTRIES = 500_000
ROUNDING = 1e-9
FIRST_GROWTH = 1.001
LARGEST_GROWTH = 2
"""Where whole games fall short of the aim, they grow by the first factor, squared each time up to the second."""


def _whole(mu: Floats, m: float) -> Floats:
    """Whole games that add up to m. Rounding the running total keeps many small shares from all vanishing."""
    above_floor = np.maximum(mu - 1.01 * FLOOR / len(mu), 0)  # the floor was only there to keep variances finite
    running = np.cumsum(above_floor)
    return np.asarray(np.diff(np.rint(math.ceil(m) * running / running[-1]), prepend=0))


@dataclass(frozen=True, eq=False)
class Outlook:
    """An error is that some b comes over `margin` above an a, where (a, b) is `needed`.

    Games are listed for each pair i < j, in row order.
    """

    theta: Floats
    needed: Bools
    margin: float
    played: Floats
    """The games so far, as so many independent ones."""
    once: bool
    """Whether the data is judged only this once, and not again as more comes in."""

    @cached_property
    def _risk(self) -> Risk:
        return bradley_terry_risk(self.theta, self.needed, self.played, self.margin)

    @cached_property
    def _doubt(self) -> Risk:
        """What must fall to the aim before the target is settled."""
        return self._risk if self.once else risk_at_any_look(self.theta, self.needed, self.played, self.margin)

    def settles(self, aim: float, games: Floats | None = None) -> bool:
        """Whether the target is settled at this `aim` after these further games, or now."""
        log_doubt, _ = self._doubt(np.zeros(len(self.played)) if games is None else games)
        return log_doubt <= math.log(aim)

    @property
    def _even(self) -> Floats:
        return np.full(len(self.played), 1 / len(self.played))

    def risk_after(self, games: Floats | None = None) -> float:
        """The sum of the errors' chances after these further games, or now. It may pass 1."""
        log_risk, _ = self._risk(np.zeros(len(self.played)) if games is None else games)
        return math.exp(log_risk)

    def spend(self, budget: int) -> Floats:
        """That many further games, placed so as to lower the risk most."""
        return _whole(share_out(self._risk, budget, self._even), budget)

    def reach(self, aim: float) -> Floats:
        """The fewest further games that settle the target at this `aim`."""
        if self.settles(aim):
            return np.zeros(len(self.played))
        mu, m = best_design(self._doubt, len(self.played), aim)
        growth = FIRST_GROWTH
        while not self.settles(aim, _whole(mu, m)):
            if growth == LARGEST_GROWTH:  # m has moved so far that the shares are out of date
                mu = share_out(self._doubt, m, mu)
            m = m * growth + 1
            growth = min(growth**2, LARGEST_GROWTH)
        return _whole(mu, m)

    def reach_evenly(self, aim: float, guess: float) -> int:
        """How many games that takes if they are spread evenly over all pairs."""
        return math.ceil(total_needed(self._doubt, self._even, aim, guess))

    def simulate(self, more: Floats, trials: int, rng: np.random.Generator) -> Recovery:
        """In how many refits there is no error, when all the games, old and new, are drawn afresh from the fit."""
        n = len(self.theta)
        games = self.played + more
        i, j = (ends[games > 0] for ends in np.triu_indices(n, 1))
        pairs = Pairs(n, i, j)
        p = win_probability(self.theta[i] - self.theta[j])
        counts = np.rint(games[games > 0]).clip(max=MOST_GAMES).astype(np.int64)
        # A redraw may leave an item unbeaten, which the real one no longer can be. Half a game an item keeps it finite.
        opponents = np.bincount(np.append(i, j))
        extra = 0.5 / np.minimum(opponents[i], opponents[j])
        batch = max(1, BATCH_ENTRIES // n**2)
        met = 0
        for start in range(0, trials, batch):
            wins = rng.binomial(counts, p, (min(batch, trials - start), len(p)))
            fit = fit_pairs(pairs, wins + extra * p, counts - wins + extra * (1 - p), start=self.theta)
            overtaken = fit[:, :, None] + self.margin <= fit[:, None] + ROUNDING
            met += int((~(self.needed & overtaken).any((1, 2))).sum())
        return Recovery(met, trials)
