"""Tests of BTL, LN and GLN on observed comparisons, each with the pairs or cycles responsible."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csgraph
from scipy.special import ndtr

from rankagg.diagnosis.misfit import FEWEST_UNITS, misfit
from rankagg.leaderboard import groups
from rankagg.leaderboard.duels import Duels
from rankagg.leaderboard.groups import Group
from rankagg.leaderboard.uncertainty import gap_variances
from rankagg.leaderboard.units import Units
from rankagg.model.types import Bools, Floats
from rankagg.reading.comparisons import Comparisons, plural

_SHOWN = 20


@dataclass(frozen=True)
class Record:
    """`winner` beat `loser` `wins` to `losses` in decisive votes. The p-value is adjusted for the number of pairs.

    For BTL, `expected` is the winner's share under the fit. For LN, `averages` holds each one's mean win rate.
    """

    winner: str
    loser: str
    wins: float
    losses: float
    p_value: float
    expected: float | None = None
    averages: tuple[float, float] | None = None


@dataclass(frozen=True)
class Finding:
    """`verdict` is "rejected", "not rejected" or, where the data cannot test the condition, "undecided"."""

    verdict: str
    p_value: float | None
    reason: str
    pairs: tuple[Record, ...] = ()
    cycles: tuple[tuple[Record, ...], ...] = ()
    deviance: float | None = None
    degrees_of_freedom: int | None = None


def _undecided(reason: str) -> Finding:
    return Finding("undecided", None, reason)


class Tests:
    """The three tests at one `level`, within the strongly connected groups of the decisive votes."""

    def __init__(self, data: Comparisons, level: float, rng: np.random.Generator) -> None:
        self.data, self.level, self.rng = data, level, rng
        self.units = Units.of(data, "drop")
        self.duels = Duels.of(data, self.units)
        labels = groups.components(data.n, *groups.arcs(data, "drop")[:2])
        self.groups = [group for group in groups.split(data, labels, "drop") if group.n > 2]

    def run(self) -> dict[str, Finding]:
        """BTL implies LN, which implies GLN, so evidence against a wider condition counts against a narrower one."""
        counts = [self.data.wins_i, self.data.wins_j, *([self.units.counts] if self.units else [])]
        if any((np.abs(part - part.round()) > 1e-6).any() for part in counts):
            reason = "The tests need whole numbers of votes. Give counts, or leave the weights out with --weight ''."
            return dict.fromkeys(("btl", "ln", "gln"), _undecided(reason))
        if not self.groups:
            reason = "No three items each beat the others, even through third parties, so there is nothing to test."
            return dict.fromkeys(("btl", "ln", "gln"), _undecided(reason))
        gln = self._gln()
        ln = self._inherit(self._ln(), gln, "GLN")
        return {"btl": self._inherit(self._btl(), ln, "LN"), "ln": ln, "gln": gln}

    def _inherit(self, own: Finding, wider: Finding, name: str) -> Finding:
        if wider.verdict != "rejected" or wider.p_value is None:
            return own
        reason = own.reason if own.verdict == "rejected" else f"It implies {name}, which is rejected."
        p_value = wider.p_value if own.p_value is None else min(own.p_value, wider.p_value)
        return replace(own, verdict="rejected", p_value=p_value, reason=reason)

    def _record(self, edge: int, p: float) -> Record:
        duels, items = self.duels, self.data.items
        names = items[duels.winner[edge]], items[duels.loser[edge]]
        return Record(*names, float(duels.wins[edge]), float(duels.losses[edge]), min(float(p), 1.0))

    def _btl(self) -> Finding:
        found = misfit(self.groups, self.units, self.duels.inflation, self.rng)
        if found.p_value is None:
            if not found.freedom:
                result = _undecided("The compared pairs form no loop, so any result fits.")
            elif (found.pooled.wins_i + found.pooled.wins_j).max() < 2:
                result = _undecided("No pair met twice, so there is no win rate to test.")
            else:
                result = _undecided(f"The test needs at least {FEWEST_UNITS} independent rankings or clusters.")
        elif found.p_value > self.level:
            result = Finding("not rejected", found.p_value, "The win rates are within noise of one strength an item.")
        else:
            clear = int((found.pair_p <= self.level).sum())
            edges = found.pooled.edges
            expected = np.where(self.duels.winner[edges] == self.data.i[edges], found.expected, 1 - found.expected)
            worst = np.argsort(found.pair_p, kind="stable")[: min(clear or 3, _SHOWN)]
            pairs = [replace(self._record(edges[k], found.pair_p[k]), expected=float(expected[k])) for k in worst]
            where = f"The misfit is clear in {plural(clear, 'pair')}." if clear else "No single pair shows it alone."
            result = Finding("rejected", found.p_value, f"No strengths explain the win rates. {where}", tuple(pairs))
        return replace(result, deviance=found.deviance, degrees_of_freedom=found.freedom)

    def _reversals(self, group: Group) -> tuple[Floats, Floats]:
        """For each pair, the p-value of "the winner's total win rate is at least the loser's", and those totals."""
        pairs, games = group.pairs, group.wins_i + group.wins_j
        rate, ones = group.wins_i / games, np.ones(len(games))
        totals, met = pairs.totals(rate, 1 - rate), pairs.totals(ones, ones)
        covariance = np.diag(pairs.totals(0.25 / games, 0.25 / games))  # no win rate varies more than an even one
        covariance[pairs.i, pairs.j] = covariance[pairs.j, pairs.i] = -0.25 / games
        variances = gap_variances(covariance)
        if self.units:
            variances = np.maximum(variances, gap_variances(self.units.within(group).spread(group, rate, 1 / games)))
        winner, loser = (
            np.searchsorted(group.members, side[group.edges]) for side in (self.duels.winner, self.duels.loser)
        )
        lead = totals[loser] - totals[winner] - (group.n - 1 - met[winner])  # unobserved pairs all favour the winner
        return ndtr(-lead / np.sqrt(variances[winner, loser])), (totals / met)[np.stack([winner, loser], axis=1)]

    def _ln(self) -> Finding:
        edges = np.concatenate([group.edges for group in self.groups])
        reversed_p, averages = map(np.concatenate, zip(*map(self._reversals, self.groups)))
        p = self.duels.adjusted(np.maximum(self.duels.p(edges), reversed_p), 2)
        if p.min() <= self.level:
            worst = [k for k in np.argsort(p, kind="stable")[:_SHOWN] if p[k] <= self.level]
            pairs = tuple(replace(self._record(edges[k], p[k]), averages=tuple(averages[k].tolist())) for k in worst)
            reason = "An item wins a pair head to head, yet has the lower average win rate."
            return Finding("rejected", float(p.min()), reason, pairs)
        if missing := sum(group.n * (group.n - 1) // 2 for group in self.groups) - len(edges):
            return _undecided(f"It depends on every pair, and {plural(missing, 'pair')} had no decisive vote.")
        if not self._able().any():
            return _undecided("No pair has enough votes to show a clear majority.")
        return Finding("not rejected", float(p.min()), "No head-to-head winner has a clearly lower average win rate.")

    def _able(self) -> Bools:
        """The pairs in which a perfect record would be significant."""
        return self.duels.adjusted(self.duels.least_p, 1) <= self.level

    def _on_cycles(self, chosen: Bools) -> Bools:
        winner, loser = self.duels.winner, self.duels.loser
        labels = groups.components(self.data.n, winner[chosen], loser[chosen])
        return np.asarray(chosen & (labels[winner] == labels[loser]))

    def _gln(self) -> Finding:
        """Under GLN the majorities follow one order, so a cycle of clear ones needs a false one against that order."""
        duels, n = self.duels, self.data.n
        p = np.where(duels.wins > duels.losses, duels.adjusted(duels.p(), 1), 1)
        steps = np.unique(p[p < 1])
        at = bisect_left(steps, True, key=lambda step: bool(self._on_cycles(p <= step).any()))
        p_value = float(steps[at]) if at < len(steps) else 1.0
        if p_value <= self.level:
            return Finding("rejected", p_value, "Clear majorities run in a cycle.", cycles=self._cycles(p))
        able = self._able()
        if able.sum() <= n - 1 - groups.components(n, duels.winner[able], duels.loser[able], "weak").max():
            return _undecided("The pairs with enough votes to show a clear majority form no loop.")
        return Finding("not rejected", p_value, "No cycle runs through clear majorities only.")

    def _cycles(self, p: Floats) -> tuple[tuple[Record, ...], ...]:
        """Short cycles of clear majorities. Each takes its weakest link out of the search for the next."""
        winner, loser, chosen = self.duels.winner, self.duels.loser, p <= self.level
        cycles: list[tuple[Record, ...]] = []
        while len(cycles) < _SHOWN and (chosen := self._on_cycles(chosen)).any():
            edges = np.flatnonzero(chosen)
            edge = dict(zip(zip(winner[edges].tolist(), loser[edges].tolist()), edges.tolist()))
            graph = groups.graph(self.data.n, winner[edges], loser[edges])
            steps, before = csgraph.shortest_path(graph, unweighted=True, return_predecessors=True, method="D")
            closing = edges[np.lexsort((p[edges], steps[loser[edges], winner[edges]]))[0]]
            cycle, item = [closing], int(winner[closing])
            while item != loser[closing]:
                cycle.insert(1, edge[int(before[loser[closing], item]), item])
                item = int(winner[cycle[1]])
            cycles.append(tuple(self._record(e, p[e]) for e in cycle))
            chosen[max(cycle, key=lambda e: p[e])] = False
        return tuple(sorted(cycles, key=lambda cycle: max(record.p_value for record in cycle)))
