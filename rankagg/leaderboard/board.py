"""`rank`: a leaderboard that says which of its places the data supports.

>>> board = rank([[0, 30, 0], [10, 0, 2], [0, 0, 0]])
>>> [(entry.item, entry.rank, entry.group) for entry in board.items], board.winless
([('0', 1, 1), ('1', 2, 1), ('2', None, 2)], ('2',))
"""

import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from rankagg.errors import InputError
from rankagg.leaderboard import groups, methods, uncertainty
from rankagg.leaderboard.duels import Contradiction, Duels, contradictions
from rankagg.leaderboard.groups import Group
from rankagg.leaderboard.standings import Standing, standings
from rankagg.leaderboard.units import MAX_RECORDS, Units
from rankagg.model.ties import above
from rankagg.model.types import Floats, Ints, Seed
from rankagg.model.validation import check_count
from rankagg.plain import as_plain
from rankagg.reading.comparisons import Reading, plural, tie_share
from rankagg.reading.reader import read

MAX_BOOTSTRAP_WORK = 2_000_000_000
"""Resamples times pairs."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One item. Scores, ranks and tiers compare only within a group, so an item alone in its group has none."""

    item: str
    group: int
    wins: float
    losses: float
    ties: float
    score: float | None = None
    se: float | None = None
    low: float | None = None
    high: float | None = None
    rank: int | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    tier: int | None = None


@dataclass(frozen=True)
class Leaderboard:
    """`items` lists any leading groups, then group 1, then the rest, each best first."""

    items: tuple[Entry, ...]
    groups: tuple[Standing, ...]
    unbeaten: tuple[str, ...]
    winless: tuple[str, ...]
    uncompared: tuple[str, ...]
    contradictions: tuple[Contradiction, ...]
    method: str
    ties: str
    prior: float
    bootstrap: int
    confidence: float
    notes: tuple[str, ...]
    reading: Reading

    def __getitem__(self, item: str) -> Entry:
        for entry in self.items:
            if entry.item == item:
                return entry
        raise KeyError(item)

    def to_dict(self) -> dict[str, Any]:
        return as_plain(self)  # type: ignore[no-any-return]


def places(scores: Floats) -> tuple[Ints, Ints]:
    """The order, best first, and each item's rank from 1. Tied items share the better rank."""
    order = np.argsort(-scores, kind="stable")
    drops = above(np.stack([scores[order[:-1]], scores[order[1:]]], axis=-1))[:, 0, 1]
    ranks = np.empty(len(scores), np.int64)
    ranks[order] = np.maximum.accumulate(np.where(np.append(True, drops), np.arange(1, len(scores) + 1), 0))
    return np.argsort(ranks, kind="stable"), ranks


@dataclass
class _Scorer:
    """Scores one group after another, and keeps what the reader must be told."""

    method: str
    bootstrap: int
    confidence: float
    deadline: float
    seed: Seed
    notes: dict[str, None] = field(default_factory=dict)
    repairs: Counter[str] = field(default_factory=Counter)

    @cached_property
    def rng(self) -> "np.random.Generator":
        return np.random.default_rng(self.seed)

    def say(self, note: str) -> None:
        self.notes[note] = None

    def columns(self, group: Group, units: Units | None, intervals: bool) -> dict[str, Any]:
        method = None
        if self.method == "bradley-terry":
            scores = group.theta
        elif self.method == "kemeny":
            scores, proved, unique = methods.kemeny_scores(group, max(self.deadline - time.monotonic(), 0.01))
            if not proved:
                self.say("The search ran out of time: this order is the best found, and is not proved the best.")
            elif unique is False:
                self.say("Other orders reverse just as few games, so this one is not unique.")
        else:
            method = methods.Method(self.method, group)
            scores = method.scores(group.wins_i, group.wins_j)
            self.repairs.update(softened=int(method.softened.sum()), filled=method.filled)
        order, ranks = places(scores)
        columns = {"score": scores, "rank": ranks}
        if not intervals:
            return columns
        units = units and units.within(group)
        if units and units.total < 2:
            self.say("A group that rests on one ranking or cluster has no intervals.")
            return columns
        if units and group.n > uncertainty.MAX_ITEMS and not self.bootstrap:
            self.say(f"Above {uncertainty.MAX_ITEMS:,} items, dependent comparisons get intervals from --bootstrap.")
            return columns
        spread = self._spread(group, units, method)
        margins = spread.margins(self.confidence)
        columns |= {"se": np.sqrt(spread.variances), "low": scores - margins, "high": scores + margins}
        if spread.gaps is None:
            rough = (
                "" if self.bootstrap else " standard errors are approximate (they err low; --bootstrap does not) and"
            )
            self.say(f"Above {uncertainty.MAX_ITEMS:,} items in a group,{rough} rank intervals are left out.")
        elif method is None:
            separated = spread.separated(scores, self.confidence)
            columns |= {"best_rank": 1 + separated.sum(0), "worst_rank": group.n - separated.sum(1)}
            columns["tier"] = uncertainty.tiers(separated, order)
        return columns

    def _spread(self, group: Group, units: Units | None, method: methods.Method | None) -> uncertainty.Spread:
        if not self.bootstrap:
            return uncertainty.from_model(group, units)
        # A method that weighs each pair alike would see no noise at all in a perfect record of one game.
        extra = (methods.perfect(group) & ~method.softened) / 2 if method else 0
        score = method.scores if method else group.refit
        draws = uncertainty.resample(group, units, score, self.bootstrap, self.rng, extra=extra, dense=bool(method))
        spread = uncertainty.from_resamples(draws, units)
        if not method and (units or group.prior):  # neither a prior nor a lone unit varies between resamples
            return spread.at_least(uncertainty.from_model(group, None))
        return spread


def rank(
    data: Any,
    *,
    method: str = "bradley-terry",
    ties: str = "half",
    prior: float = 0,
    bootstrap: int = 0,
    confidence: float = 0.95,
    time_limit: float = 60,
    rng: Seed = 0,
    **reading: Any,
) -> Leaderboard:
    """Rank `data`: `Comparisons`, or anything that `read` takes, with its options.

    `method` is an algorithm's name or "kemeny", which stops after `time_limit` seconds. `ties` count as "half" a win
    for each side, or "drop" out. `prior` gives each item that many evenly split games against an average opponent.
    `bootstrap` is a number of resamples; with `cluster="voter"`, whole voters are resampled.
    """
    bootstrap = _check_options(method, ties, prior, bootstrap, confidence, time_limit)
    data = read(data, **reading)
    winners, losers, games = groups.arcs(data, ties)
    if not len(games):
        remedy = "; all are ties, so count them with --ties half" if len(data.i) else ""
        raise InputError(f"{data.reading.source} holds no comparison that was won{remedy}")
    labels = groups.components(data.n, winners, losers, "weak" if prior else "strong")
    if method != "bradley-terry":
        labels = groups.join_fully_compared(data, labels, ties)
    labels = groups.by_size(labels, winners, losers)
    parts = groups.split(data, labels, ties, prior)
    methods.check_size(method, parts[0].n)
    work = max(len(data.i), data.n) if method == "bradley-terry" else sum(part.n**2 for part in parts)
    if bootstrap * work > MAX_BOOTSTRAP_WORK:
        raise InputError(f"--bootstrap is limited to {MAX_BOOTSTRAP_WORK // work:,} resamples on data of this size")

    scorer = _Scorer(method, bootstrap, confidence, time.monotonic() + time_limit, rng)
    intervals = bool(bootstrap) or method == "bradley-terry"
    if intervals and data.units and data.units.size > MAX_RECORDS:
        intervals = False
        scorer.say(f"Intervals are left out, since the rankings or clusters hold over {MAX_RECORDS:,} pairs.")
    units = Units.of(data, ties) if intervals else None
    records = [
        np.bincount(data.i, for_i, data.n) + np.bincount(data.j, for_j, data.n)
        for for_i, for_j in ((data.wins_i, data.wins_j), (data.wins_j, data.wins_i), (data.ties, data.ties))
    ]
    record, ranks, entries = np.transpose(records).tolist(), np.zeros(data.n, np.int64), []
    for number, part in enumerate(parts, 1):
        columns = scorer.columns(part, units, intervals) if part.n > 1 else {}
        ranks[part.members] = columns.get("rank", 0)
        values = {name: column.tolist() for name, column in columns.items()}
        for k, item in sorted(enumerate(part.members.tolist()), key=lambda at: ranks[at[1]]):
            entries.append(Entry(data.items[item], number, *record[item], **{c: v[k] for c, v in values.items()}))

    relations = standings(data, parts[0], labels, (winners, losers, games), method, confidence)
    won, lost = (np.bincount(side, minlength=data.n) > 0 for side in (winners, losers))
    unbeaten, winless, uncompared = (
        tuple(data.items[k] for k in np.flatnonzero(which)) for which in (won & ~lost, lost & ~won, ~won & ~lost)
    )
    duels = Duels.of(data, Units.of(data, "drop") if data.clusters else None)
    if softened := scorer.repairs["softened"]:
        scorer.say(f"Added half a win to each side of {plural(softened, 'perfect record')}.")
    if filled := scorer.repairs["filled"]:
        scorer.say(f"Filled {plural(filled, 'unobserved pair')} with the Bradley-Terry fit's win rate.")
    if data.units and intervals:
        unit = f"{data.clusters.column!r} value" if data.clusters else "ranking"
        scorer.say(f"Intervals treat the {plural(data.units.counts.sum(), unit)} as independent, not the pairs.")
    return Leaderboard(
        tuple(sorted(entries, key=lambda entry: not relations[entry.group - 1].leads)),
        relations,
        unbeaten,
        winless,
        uncompared,
        contradictions(data, duels, labels, ranks, 1 - confidence),
        method,
        ties,
        float(prior),
        bootstrap,
        float(confidence),
        tuple(scorer.notes),
        data.reading,
    )


def _check_options(method: str, ties: str, prior: float, bootstrap: int, confidence: float, time_limit: float) -> int:
    tie_share(ties)
    if method not in tuple(methods.MAX_ITEMS):
        raise InputError(f"unknown method {method!r}: choose from {', '.join(methods.MAX_ITEMS)}")
    if not isinstance(prior, Real) or not (prior == 0 or 1e-6 <= float(prior) <= 1e9):
        raise InputError(f"prior must be 0, or a number of games from 1e-6 to 1e9, but is {prior!r}")
    if prior and method != "bradley-terry":
        raise InputError(f"a prior applies to bradley-terry only, not to {method}")
    if not isinstance(confidence, Real) or not 0.5 <= float(confidence) < 1:
        raise InputError(f"confidence must be at least 0.5 and below 1, but is {confidence!r}")
    if not isinstance(time_limit, Real) or not float(time_limit) > 0:
        raise InputError(f"time_limit must be a positive number of seconds, but is {time_limit!r}")
    if bootstrap and method in ("svm", "kemeny"):
        raise InputError(f"{method} has no bootstrap; copeland follows the majorities too, and has one")
    return check_count(bootstrap, "bootstrap", least=20 if bootstrap else 0)
