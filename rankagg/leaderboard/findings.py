"""Tests of BTL, LN and GLN on observed comparisons, each with the pairs or cycles responsible.

A majority is *clear* if its sign test rejects an even pair, after allowing for the number of pairs.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csgraph
from scipy.special import chdtrc, expit, log_expit, ndtr, xlogy

from rankagg.algorithms.pairs import Pairs
from rankagg.errors import option
from rankagg.leaderboard import groups
from rankagg.leaderboard.clusters import Clustering
from rankagg.leaderboard.covariates import Terms
from rankagg.leaderboard.fit import Group, split
from rankagg.leaderboard.majorities import Majorities, at_least
from rankagg.leaderboard.uncertainty import gram, variance_table
from rankagg.model.types import Bools, Floats
from rankagg.reading.comparisons import Comparisons
from rankagg.wording import plural

_SHOWN = 20
"""The most pairs or cycles that a finding lists."""


@dataclass(frozen=True)
class HeadToHead:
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
    """`verdict` is "rejected", "not rejected" or, where the data cannot test the condition, "undecided".

    For BTL, `misfit` is how far the fit is from a typical vote's true win rate: 0.03 is 3 points.
    """

    verdict: str
    p_value: float | None
    reason: str
    pairs: tuple[HeadToHead, ...] = ()
    cycles: tuple[tuple[HeadToHead, ...], ...] = ()
    deviance: float | None = None
    degrees_of_freedom: int | None = None
    misfit: float | None = None


def _undecided(reason: str) -> Finding:
    return Finding("undecided", None, reason)


def _inherit(own: Finding, wider: Finding, name: str) -> Finding:
    """A condition's `own` finding, overruled if the `wider` condition that it implies, called `name`, is rejected."""
    if wider.verdict != "rejected" or wider.p_value is None:
        return own
    reason = own.reason if own.verdict == "rejected" else f"It implies {name}, which is rejected."
    p_value = wider.p_value if own.p_value is None else min(own.p_value, wider.p_value)
    return replace(own, verdict="rejected", p_value=p_value, reason=reason)


def _pool(groups: list[Group]) -> Group:
    """The groups as one, with their items numbered on from one group to the next."""
    starts = np.cumsum([0, *(group.n for group in groups)])
    members = np.concatenate([group.members for group in groups])
    i = np.concatenate([group.pairs.i + start for group, start in zip(groups, starts)])
    j = np.concatenate([group.pairs.j + start for group, start in zip(groups, starts)])
    offsets = [group.offsets for group in groups if group.offsets is not None]
    return Group(
        members=members,
        edges=np.concatenate([group.edges for group in groups]),
        pairs=Pairs(len(members), i, j),
        wins_i=np.concatenate([group.wins_i for group in groups]),
        wins_j=np.concatenate([group.wins_j for group in groups]),
        ties=np.zeros(len(i)),
        prior=0.5,  # keeps the fit finite in a simulated sample where an item never loses
        offsets=np.concatenate(offsets) if offsets else None,
    )


def _tail_by_moments(observed: float, draws: Floats) -> float:
    """The tail at `observed` of a shifted and scaled χ² with the first three moments of the draws."""
    spread = draws.std()
    if not spread:
        return 1.0
    skew = np.mean((draws - draws.mean()) ** 3) / spread**3
    # A χ² with k degrees of freedom has mean k, variance 2k and skew √(8 / k).
    freedom = 8 / max(skew, 0.1) ** 2  # draws that seem not to be skewed get a tail a little above the normal's
    z = (observed - draws.mean()) / spread
    return float(chdtrc(freedom, freedom + z * np.sqrt(2 * freedom)))


def _simulated_p(observed: float, draw: Callable[[int], Floats], cost: int) -> float:
    """The share of draws at least as large as `observed`. Only past every draw is the tail extended by a formula.

    `draw(k)` simulates k statistics, and each has a `cost`, in pairs.
    """
    most = int(np.clip(10_000_000 // cost, 99, 999))  # caps the work; counting then reaches 0.01 to 0.001
    largest_batch = max(1, 1_000_000 // cost)  # caps the memory
    enough = 20  # simulation stops once so many draws reach the statistic (Besag and Clifford, 1991)
    draws = np.zeros(0)
    reaching = np.zeros(0, np.int64)  # the indices of the draws that reach the statistic
    while len(draws) < most:
        doubling = max(len(draws), 50)  # data that fits well is done in about 40 draws
        size = min(doubling, most - len(draws), largest_batch)
        draws = np.append(draws, draw(size))
        reaching = np.flatnonzero(draws >= observed - 1e-9)  # or equal it but for rounding
        if len(reaching) >= enough:
            # The p-value is that of stopping at exactly this draw, whatever else its batch held.
            needed = int(reaching[enough - 1]) + 1
            return enough / needed
        if not len(reaching) and len(draws) >= 200 and _tail_by_moments(observed, draws) < 1e-5:
            break  # the remaining draws would hardly reach it either
    p = (len(reaching) + 1) / (len(draws) + 1)  # under the model, the observed sample is one more draw
    if len(reaching):
        return p
    return min(p, _tail_by_moments(observed, draws))


def _p_by_refitting(group: Group, rng: np.random.Generator) -> float:
    """The p-value for independent games, from samples that are drawn from the fit and each fitted again.

    The statistic is Pearson's without the terms that pair a game with itself (after Farrington, 1996), which hardly
    depends on the fitted strengths.
    """
    games = group.games
    whole_games = games.round().astype(np.int64)
    fitted = group.fitted

    def statistic(wins: Floats, theta: Floats) -> Floats:
        p = expit(group.gaps(theta))
        # A pair's residual is a sum over its games, so its square is a sum over ordered pairs of games. A game paired
        # with itself says nothing of the fit. The rest has mean 0 at the true p, and grows if games err together.
        squared_residual = (wins - games * p) ** 2
        between_games = squared_residual - wins * (1 - p) ** 2 - (games - wins) * p**2
        return _standardised_sum(between_games, games * p * (1 - p))

    def draw(size: int) -> Floats:
        wins = rng.binomial(whole_games, fitted, (size, len(games))).astype(float)
        return statistic(wins, group.refit(wins, games - wins))

    observed = float(statistic(group.wins_i, group.theta))
    return _simulated_p(observed, draw, cost=len(games))


def _p_by_sign_flips(group: Group, clusters: Clustering, p: Floats, rng: np.random.Generator) -> float:
    """The p-value for games that come in `clusters`, where `p` is each pair's fitted win rate.

    Under BTL, a cluster's residuals have mean 0 however its games depend on each other. So giving each a random sign
    keeps that dependence, and destroys any misfit that the clusters share.
    """
    variance = group.games * p * (1 - p)
    residuals = clusters.matrix(clusters.residuals(p))
    linked = replace(group, prior=1e-6)  # so that the pooled groups' information has an inverse
    covariance = linked.centred(linked.centred(linked.influence).T)
    is_repeated = clusters.counts > 1.5
    repeats = clusters.counts[is_repeated].round().astype(np.int64)
    incidence = group.pairs.incidence(np.ones(len(variance)))
    # The draws start from residuals that the fit has shrunk, as in regression, by its parameters over the observations.
    # A cluster observes no more independent gaps than it has pairs, nor than it has items less one.
    games = clusters.matrix(clusters.games)
    observed_gaps = np.minimum(np.diff((games @ abs(incidence)).indptr) - 1, np.diff(games.indptr))
    unabsorbed = max(1 - (group.n - 1) / (clusters.counts @ observed_gaps), 0.01)

    def statistic(signs: Floats) -> Floats:
        by_pair = signs @ residuals
        # One Newton step stands in for a new fit. It moves each pair's expected wins by its variance times its gap.
        by_item = by_pair @ incidence
        step = by_item @ covariance
        unexplained = by_pair - variance * group.pairs.gaps(step)
        return _standardised_sum(unexplained**2, variance)

    def draw(size: int) -> Floats:
        signs = 2.0 * rng.integers(2, size=(len(clusters.counts), size), dtype=bool).T - 1
        # Equal clusters each get their own sign, and only the sum of those signs matters.
        signs[:, is_repeated] = 2 * rng.binomial(repeats, 0.5, (size, len(repeats))) - repeats
        return statistic(signs) / unabsorbed

    all_positive = clusters.counts[None]
    observed = float(statistic(all_positive)[0])
    return _simulated_p(observed, draw, cost=max(len(p), len(clusters.counts) // 10))  # a cluster needs only a sign


def _standardised_sum(squares: Floats, variance: Floats) -> Floats:
    """Pearson's sum over the pairs. The 1 keeps an upset in a pair with almost no variance from swamping the rest."""
    return np.asarray((squares / (variance + 1)).sum(-1))


def _deviance(group: Group, gaps: Floats) -> float:
    """Twice the log-likelihood that a free win rate for every pair gains over the fitted `gaps`."""
    wins, losses, games = group.wins_i, group.wins_j, group.games
    saturated = xlogy(wins, wins / games) + xlogy(losses, losses / games)
    gain = saturated - wins * log_expit(gaps) - losses * log_expit(-gaps)
    return max(2 * float(gain.sum()), 0)  # rounding can leave a perfect fit just below 0


class ConditionTests:
    """The three tests of `data` at one `level`, within the strongly connected groups of the decisive votes.

    `rng` draws the samples that the test of BTL simulates. The fit has the data's covariates and any `side`, as in
    `rank`, and head-to-head records are taken as on neutral ground.
    """

    def __init__(self, data: Comparisons, level: float, rng: np.random.Generator, *, side: str = "auto") -> None:
        self.data = data
        self.level = level
        self.rng = rng
        # Ties are dropped: half wins vary less than the games that a test would take them for, which hides a misfit.
        labels = groups.components(data.n, *groups.arcs(data, "drop"))
        # Any record between two items meets all three conditions.
        self.groups = [group for group in split(data, labels, "drop") if group.n > 2]
        adjustment = Terms(data, "drop", side).fit(labels) if self.groups else None
        self.clusterings = [Clustering.of(data, kind, "drop", adjustment) for kind in data.clusterings]
        fair = adjustment.on_neutral_ground(data, "drop") if adjustment else data
        self.majorities = Majorities.of(fair, self.clusterings)
        self.fair_groups = [
            replace(group, wins_i=fair.wins_i[group.edges], wins_j=fair.wins_j[group.edges]) for group in self.groups
        ]
        if adjustment:
            self.groups = list(map(adjustment.attach, self.groups))

    def run(self) -> dict[str, Finding]:
        """BTL implies LN, which implies GLN, so evidence against a wider condition counts against a narrower one."""
        if reason := self._why_undecided():
            return dict.fromkeys(("btl", "ln", "gln"), _undecided(reason))
        gln = self._gln()
        ln = _inherit(self._ln(), gln, "GLN")
        btl = _inherit(self._btl(), ln, "LN")
        return {"btl": btl, "ln": ln, "gln": gln}

    def _why_undecided(self) -> str | None:
        counts = [self.data.wins_i, self.data.wins_j, *(clustering.counts for clustering in self.clusterings)]
        if any((np.abs(part - part.round()) > 1e-6).any() for part in counts):  # weights of 0.1 add up only roughly
            remedy = f"Give counts, or leave the weights out with {option('weight', '')}."
            return f"The tests need whole numbers of votes. {remedy}"
        if not self.groups:
            return "No three items each beat the others, even through third parties, so there is nothing to test."
        return None

    def _record(self, edge: int, p: float, averages: tuple[float, float] | None = None) -> HeadToHead:
        majorities = self.majorities
        return HeadToHead(
            winner=self.data.items[majorities.winner[edge]],
            loser=self.data.items[majorities.loser[edge]],
            wins=float(majorities.wins[edge]),
            losses=float(majorities.losses[edge]),
            p_value=float(p),
            averages=averages,
        )

    def _btl(self) -> Finding:
        """An overall test, and a binomial test of each pair, which finds one bad pair among many good ones."""
        pooled = _pool(self.groups)
        wins, losses, games = pooled.wins_i, pooled.wins_j, pooled.games
        gaps = np.concatenate([group.gaps(group.theta) for group in self.groups])  # each group's own fit, with no prior
        p = expit(gaps)
        freedom = len(games) - (pooled.n - len(self.groups))  # the level of each group is free
        fit = Finding("undecided", None, "", deviance=_deviance(pooled, gaps), degrees_of_freedom=freedom)
        if not freedom:
            return replace(fit, reason="The compared pairs form no loop, so any result fits.")
        if games.max() < 2:
            return replace(fit, reason="No pair met twice, so there is no win rate to test.")

        design_effects = self.majorities.design_effects[pooled.edges]
        too_many = at_least(wins / design_effects, losses / design_effects, p)
        too_few = at_least(losses / design_effects, wins / design_effects, expit(-gaps))
        pair_p = 2 * len(gaps) * np.minimum(too_many, too_few)
        # The least level at which either rejects, when nine tenths of it go to the overall test.
        p_value = min(self._overall_p(pooled, gaps, freedom) / 0.9, float(pair_p.min()) / 0.1, 1.0)
        noise = (p * (1 - p) * design_effects).sum() * freedom / len(games)  # the fit absorbs the rest of it
        misfit = float(np.sqrt(max(((wins - games * p) ** 2 / games).sum() - noise, 0) / games.sum()))
        fit = replace(fit, p_value=p_value, misfit=misfit)
        if p_value > self.level:
            return replace(
                fit, verdict="not rejected", reason="The win rates are within noise of one strength an item."
            )

        clear = int((pair_p <= self.level).sum())
        where = f"The misfit is clear in {plural(clear, 'pair')}." if clear else "No single pair shows it alone."
        worst = np.argsort(pair_p, kind="stable")[: min(clear, _SHOWN) or 3]  # if none is clear, where to look
        pairs = tuple(self._as_played(pooled.edges[k], float(pair_p[k]), float(p[k])) for k in worst if pair_p[k] < 1)
        return replace(fit, verdict="rejected", reason=f"No strengths explain the win rates. {where}", pairs=pairs)

    def _overall_p(self, pooled: Group, gaps: Floats, freedom: int) -> float:
        p = expit(gaps)
        clusterings = [clustering.within(pooled).in_order() for clustering in self.clusterings]
        # Flipping k signs gives no p-value below 2 / 2^k, and 6 is the first k for which that is below 0.05.
        flipped = max(
            (_p_by_sign_flips(pooled, one, p, self.rng) for one in clusterings if one.count >= 6), default=0.0
        )
        if flipped > 0.5 or min((one.count for one in clusterings), default=0) >= 50:  # no level is over 1/2
            return flipped
        # With fewer clusters, flipping rejects too often, so a test on single games must agree. Each pair's games count
        # as so many independent ones (Rao and Scott, 1992).
        games = pooled.games
        kept = np.rint(games / self.majorities.design_effects[pooled.edges]).clip(1) / games
        fewer = replace(pooled, wins_i=pooled.wins_i * kept, wins_j=pooled.wins_j * kept)
        if (games * kept * np.minimum(p, 1 - p)).min() >= 10:  # twice the usual rule of thumb for χ²
            return max(flipped, float(chdtrc(freedom, _deviance(fewer, gaps))))
        return max(flipped, _p_by_refitting(fewer, self.rng))

    def _as_played(self, edge: int, p_value: float, expected: float) -> HeadToHead:
        """The record of a pair whose first item has this `expected` share."""
        data = self.data
        first = (data.items[data.i[edge]], float(data.wins_i[edge]), expected)
        second = (data.items[data.j[edge]], float(data.wins_j[edge]), 1 - expected)
        (winner, wins, share), (loser, losses, _) = sorted([first, second], key=lambda side: -side[1])
        return HeadToHead(winner, loser, wins, losses, p_value, expected=share)

    def _total_variances(self, group: Group, rate: Floats) -> Floats:
        """`[i, j]`: a generous variance for the difference between the total win rates of i and j."""
        # Every pair is taken as even, since the observed rate would give a perfect record no variance at all.
        pairs, games = group.pairs, group.games
        each = 0.25 * self.majorities.design_effects[group.edges] / games
        variances = variance_table(pairs.laplacian(each))  # what one side gains, the other loses
        for clustering in self.clusterings:  # the sandwich estimate
            own = clustering.within(group)
            residuals = own.matrix(own.residuals(rate) * np.sqrt(own.counts[own.cluster]))
            variances = np.maximum(variances, variance_table(gram([residuals @ pairs.incidence(1 / games)])))
        return variances[1:]

    def _reversals(self, group: Group) -> tuple[Floats, Floats]:
        """For each pair, the p-value of "the winner's total win rate is at least the loser's", and their averages."""
        rate = group.wins_i / group.games
        totals = group.pairs.totals(rate, 1 - rate)
        ones = np.ones(len(rate))
        opponents = group.pairs.totals(ones, ones)
        winner = np.searchsorted(group.members, self.majorities.winner[group.edges])  # as indices into the group
        loser = np.searchsorted(group.members, self.majorities.loser[group.edges])

        # Unobserved pairs are given the rates that suit LN best: 1 in the winner's, and 0 in the loser's.
        unobserved = group.n - 1 - opponents[winner]
        losers_lead = totals[loser] - totals[winner] - unobserved
        error = np.sqrt(self._total_variances(group, rate)[winner, loser])
        averages = totals / opponents
        return ndtr(-losers_lead / error), np.stack([averages[winner], averages[loser]], axis=1)

    def _ln(self) -> Finding:
        """Under LN, the winner of a pair has the higher total win rate."""
        edges = np.concatenate([group.edges for group in self.groups])
        reversals = [self._reversals(group) for group in self.fair_groups]
        reversed_p, averages = map(np.concatenate, zip(*reversals))
        # A violation needs both a true majority and a true reversal, so its p-value is the larger of the two. Either
        # item of a pair could have been the one accused, which makes two sides.
        p = self.majorities.adjusted(np.maximum(self.majorities.p(edges), reversed_p), sides=2)
        p_value = float(p.min())
        if p_value <= self.level:
            worst = [k for k in np.argsort(p, kind="stable")[:_SHOWN] if p[k] <= self.level]
            pairs = tuple(self._record(edges[k], p[k], averages=tuple(averages[k].tolist())) for k in worst)
            reason = "An item wins a pair head to head, yet has the lower average win rate."
            return Finding("rejected", p_value, reason, pairs)

        if missing := sum(group.unobserved for group in self.groups):
            return _undecided(f"It depends on every pair, and {plural(missing, 'pair')} had no decisive vote.")
        if not self._could_be_clear().any():
            return _undecided("No pair has enough votes to show a clear majority.")
        return Finding("not rejected", p_value, "No head-to-head winner has a clearly lower average win rate.")

    def _could_be_clear(self) -> Bools:
        """The pairs in which a perfect record would be significant."""
        return self.majorities.adjusted(self.majorities.least_p, sides=1) <= self.level

    def _on_cycles(self, chosen: Bools) -> Bools:
        """Those of the `chosen` majorities that lie on a cycle of them, which is to say inside a strong component."""
        winner, loser = self.majorities.winner, self.majorities.loser
        labels = groups.components(self.data.n, winner[chosen], loser[chosen])
        return np.asarray(chosen & (labels[winner] == labels[loser]))

    def _has_loop(self, chosen: Bools) -> bool:
        """Whether the `chosen` pairs could hold a cycle, if their majorities pointed the right way."""
        labels = groups.components(self.data.n, self.majorities.winner[chosen], self.majorities.loser[chosen], "weak")
        trees = labels.max() + 1
        return bool(chosen.sum() > self.data.n - trees)  # a forest has as many edges as items, less one a tree

    def _least_level_with_cycle(self, p: Floats) -> float:
        """The least level at which the majorities with p-values `p` hold a clear cycle, or 1."""

        def has_cycle(level: float) -> bool:
            return bool(self._on_cycles(p <= level).any())

        # A higher level only adds majorities, so bisection finds the first with a cycle.
        levels = np.unique(p[p < 1])
        first = bisect_left(levels, True, key=has_cycle)
        return float(levels[first]) if first < len(levels) else 1.0

    def _gln(self) -> Finding:
        """Under GLN the majorities follow one order, so a cycle of clear ones needs a false one against that order."""
        majorities = self.majorities
        # Only the direction against that order can raise a false alarm, so each pair counts as one test.
        p = np.where(majorities.wins > majorities.losses, majorities.adjusted(majorities.p(), sides=1), 1)
        p_value = self._least_level_with_cycle(p)
        if p_value <= self.level:
            return Finding("rejected", p_value, "Clear majorities run in a cycle.", cycles=self._cycles(p))
        if not self._has_loop(self._could_be_clear()):
            return _undecided("The pairs with enough votes to show a clear majority form no loop.")
        return Finding("not rejected", p_value, "No cycle runs through clear majorities only.")

    def _shortest_cycle(self, chosen: Bools, p: Floats) -> list[int]:
        """The edges, in order, of a shortest cycle among `chosen`. It starts at the clearest edge that is on one."""
        edges = np.flatnonzero(chosen)
        winners, losers = self.majorities.winner[edges], self.majorities.loser[edges]
        graph = groups.graph(self.data.n, winners, losers)
        steps, before = csgraph.shortest_path(graph, unweighted=True, return_predecessors=True, method="D")
        # An edge's shortest cycle is the edge itself, and the shortest way back from its loser to its winner.
        first = np.lexsort((p[edges], steps[losers, winners]))[0]

        edge_between = dict(zip(zip(winners.tolist(), losers.tolist()), edges.tolist()))
        start = int(losers[first])
        item = int(winners[first])
        way_back = []  # `before` gives it from its end
        while item != start:
            previous = int(before[start, item])
            way_back.append(edge_between[previous, item])
            item = previous
        return [int(edges[first]), *reversed(way_back)]

    def _cycles(self, p: Floats) -> tuple[tuple[HeadToHead, ...], ...]:
        """Short cycles of clear majorities, clearest first. Each takes its weakest link out of the next search."""
        cycles: list[tuple[HeadToHead, ...]] = []
        chosen = p <= self.level
        while len(cycles) < _SHOWN:
            chosen = self._on_cycles(chosen)
            if not chosen.any():
                break
            cycle = self._shortest_cycle(chosen, p)
            cycles.append(tuple(self._record(edge, p[edge]) for edge in cycle))
            weakest = max(cycle, key=lambda edge: p[edge])
            chosen[weakest] = False
        return tuple(sorted(cycles, key=lambda cycle: max(record.p_value for record in cycle)))
