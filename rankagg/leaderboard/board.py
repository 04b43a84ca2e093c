"""`rank`: a leaderboard that says which of its places the data supports.

>>> board = rank([[0, 30, 0], [10, 0, 2], [0, 0, 0]])
>>> [(entry.item, entry.rank, entry.group) for entry in board.items], board.winless
([('0', 1, 1), ('1', 2, 1), ('2', None, 2)], ('2',))
"""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.algorithms.pairs import Pairs
from rankagg.algorithms.record import Algorithm
from rankagg.algorithms.registry import ALGORITHMS, AlgorithmLike, as_algorithm, find_algorithm
from rankagg.deadline import Deadline, check_seconds
from rankagg.errors import InputError, Limit, option
from rankagg.json_values import as_plain
from rankagg.leaderboard import groups
from rankagg.leaderboard.clusters import Clustering
from rankagg.leaderboard.covariates import Effect, Side, Terms
from rankagg.leaderboard.groups import Standing
from rankagg.leaderboard.majorities import Contradiction, Majorities, contradictions
from rankagg.leaderboard.methods import is_model_fit
from rankagg.leaderboard.scoring import BoardModel
from rankagg.model.types import Bools, Floats, Ints, Seed
from rankagg.model.validation import check_count
from rankagg.rankers.conventions import Convention
from rankagg.rankers.loading import load
from rankagg.reading.comparisons import Comparisons, Reading, tie_share
from rankagg.reading.options import SCALES, SIDES
from rankagg.reading.reader import read
from rankagg.wording import listed

ELO_POINTS = 400 / math.log(10)
"""For one unit of log-strength: 400 points are odds of 10 to 1."""
ELO_CENTRE = 1000


class Scale(NamedTuple):
    """What a score is, and the format that prints one."""

    meaning: str
    format: str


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
    """What `rank` found. `items` lists any leading groups, then group 1, then the rest, each best first.

    - `groups`: how each group stands to the others.
    - `unbeaten`, `winless`, `uncompared`: the names of such items.
    - `contradictions`: the clear head-to-head records that the order goes against.
    - `spread`: with the prior "auto", the estimated standard deviation of the true scores.
    - `side`, `covariates`: the fitted advantage of the item that a row lists first, if any, and the other effects.
    - `clusters`: the columns whose equal values were taken to mark dependent rows.
    - `paired_by_results`: whether the posterior, which allows for such pairing, changed a tier or a rank range.
    - `notes`, `reading`: what else the reader must know, and how the data was read.
    - `method`, `ties`, `prior`, `bootstrap`, `confidence`, `anchor`, `elo`: the options that it was made with.
    """

    items: tuple[Entry, ...]
    groups: tuple[Standing, ...]
    unbeaten: tuple[str, ...]
    winless: tuple[str, ...]
    uncompared: tuple[str, ...]
    contradictions: tuple[Contradiction, ...]
    method: str
    ties: str
    prior: float | str
    spread: float | None
    bootstrap: int
    confidence: float
    notes: tuple[str, ...]
    reading: Reading
    side: Side | None
    covariates: tuple[Effect, ...]
    clusters: tuple[str, ...]
    paired_by_results: bool
    anchor: str | None
    elo: bool
    _scale: Scale = field(repr=False, compare=False)
    _model: BoardModel = field(repr=False, compare=False)

    @property
    def model(self) -> BoardModel:
        """The fit and the errors behind the board."""
        return self._model

    @property
    def scale(self) -> Scale:
        return self._scale

    def __getitem__(self, item: str) -> Entry:
        for entry in self.items:
            if entry.item == item:
                return entry
        raise KeyError(item)

    def to_dict(self) -> dict[str, Any]:
        return dict(as_plain(self))


def _check_options(algorithm: Algorithm, prior: float | str, confidence: float, side: str, scale: str) -> None:
    algorithm.part("preparation")
    if prior != "auto" and not (isinstance(prior, Real) and (prior == 0 or 1e-6 <= float(prior) <= 1e9)):
        raise InputError(f"prior must be 0, 'auto' or a number of games from 1e-6 to 1e9, but is {prior!r}")
    if prior and not is_model_fit(algorithm):
        raise InputError(f"a prior applies to {BRADLEY_TERRY} only, not to {algorithm}")
    if not isinstance(confidence, Real) or not 0.5 <= float(confidence) < 1:
        raise InputError(f"confidence must be at least 0.5 and below 1, but is {confidence!r}")
    for name, value, allowed in (("side", side, SIDES), ("scale", scale, SCALES)):
        if not isinstance(value, str) or value not in allowed:
            raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def _check_work(algorithm: Algorithm, model: BoardModel, bootstrap: int) -> None:
    Limit(str(algorithm), algorithm.max_items, "items in a group", f"use {BRADLEY_TERRY}").check(model.groups[0].n)
    data = model.data
    pairs = max(len(data.i), data.n) if is_model_fit(algorithm) else sum(group.n**2 for group in model.groups)
    if bootstrap > (most := 2_000_000_000 // pairs):
        raise InputError(f"{option('bootstrap')} is limited to {most:,} resamples on data of this size")


def _anchor_index(data: Comparisons, labels: Ints, anchor: str | None) -> int | None:
    if anchor is None:
        return None
    if str(anchor) not in data.items:
        raise InputError(f"the anchor {anchor!r} is not among the items: {listed(data.items)}")
    index = data.items.index(str(anchor))
    if np.count_nonzero(labels == labels[index]) == 1:
        raise InputError(f"the anchor {anchor!r} has no finite score; choose another, or give {option('prior', 1)}")
    return index


def _scale(algorithm: Algorithm, scale: str, anchor: str | None) -> Scale:
    if (scale == "elo" or anchor is not None) and not is_model_fit(algorithm):
        raise InputError(
            f"{option('scale', 'elo')} and {option('anchor')} apply to {BRADLEY_TERRY}, not to {algorithm}"
        )
    if scale == "elo":
        return Scale(f"Elo points, with {anchor or 'the mean'} at {ELO_CENTRE}", ".0f")
    if anchor is not None:
        return Scale(f"log-strength, with {anchor} at 0", algorithm.score_format)
    return Scale(algorithm.scale or f"{algorithm}'s own", algorithm.score_format)


def _records(data: Comparisons) -> Floats:
    """Three rows: each item's wins, losses and ties."""
    totals = Pairs(data.n, data.i, data.j).totals
    return np.array([totals(data.wins_i, data.wins_j), totals(data.wins_j, data.wins_i), totals(data.ties, data.ties)])


def _entries(model: BoardModel, records: Floats, anchor: int | None, elo: bool) -> tuple[list[Entry], Ints]:
    """The entries, group by group and best first; and each item's rank within its group, or 0 if it is alone."""
    ranks = np.zeros(model.data.n, np.int64)
    by_item = records.T.tolist()
    entries = []
    for number, group in enumerate(model.groups, 1):
        columns = model.columns(group, anchor) if group.n > 1 else {}
        for name in columns.keys() & {"score", "se", "low", "high"} if elo else ():
            columns[name] = ELO_POINTS * columns[name] + (0 if name == "se" else ELO_CENTRE)
        ranks[group.members] = columns.get("rank", 0)
        values = {name: column.tolist() for name, column in columns.items()}
        members = group.members.tolist()
        for k in np.argsort(ranks[group.members], kind="stable").tolist():
            own = {name: column[k] for name, column in values.items()}
            entries.append(Entry(model.data.items[members[k]], number, *by_item[members[k]], **own))
    return entries, ranks


def _contradictions(model: BoardModel, ranks: Ints, level: float) -> tuple[Contradiction, ...]:
    data = model.data
    if 0.5 ** max(data.wins_i.max(), data.wins_j.max()) > level:  # too few games for even a perfect record to count
        return ()
    fair = model.adjustment.on_neutral_ground(data, model.ties) if model.adjustment else data
    majorities = Majorities.of(fair, [])
    # Clusters only weaken a record, and cost a pass over the rows, so they wait until there is one to weaken.
    if data.clusters and len(majorities.suspects(model.labels, ranks, level)):
        majorities = Majorities.of(
            fair, [Clustering.of(data, kind, "drop", model.adjustment) for kind in data.clusters]
        )
    return contradictions(data, majorities, model.labels, ranks, level)


def _names(data: Comparisons, chosen: Bools) -> tuple[str, ...]:
    return tuple(data.items[k] for k in np.flatnonzero(chosen))


def rank(
    data: Any,
    *,
    method: AlgorithmLike = BRADLEY_TERRY.name,
    ties: str = "half",
    side: str = "auto",
    prior: float | str = 0,
    bootstrap: int = 0,
    confidence: float = 0.95,
    scale: str = "log",
    anchor: str | None = None,
    time_limit: float = 60,
    rng: Seed = 0,
    **reading: Any,
) -> Leaderboard:
    """Rank the items of `data`, and say which places it supports.

    - `data`: `Comparisons`, or anything that `read` takes.
    - `method`: an algorithm or its name.
    - `ties`: they count as "half" a win for each side, or "drop" out.
    - `side`: the advantage of the item that a row lists first is fitted under a weak prior wherever the rows have sides
      ("auto"), by plain maximum likelihood ("fit") or never ("none").
    - `prior`: each item gets that many evenly split games against an average opponent. With "auto", the scores have a
      normal prior whose spread is estimated, and all items share one scale.
    - `bootstrap`: the number of resamples to take the errors from. Rankings and clusters are resampled whole.
    - `confidence`: that of each score's interval, and of all the rank ranges at once.
    - `scale`: "log" for log-strengths, or "elo" for Elo points around 1000.
    - `anchor`: the item that stands at 0, or at 1000 points, in place of the mean. Errors are then of the gaps to it.
    - `time_limit`: the seconds after which a method that is a search, as "kemeny" is, stops.
    - `rng`: a seed or a NumPy `Generator`, for the bootstrap.
    - `reading`: the options of `read`, such as `cluster` and `covariates`.
    """
    if isinstance(method, str) and ":" not in method and not find_algorithm(method):
        raise InputError(f"unknown method {method!r}: choose from {', '.join(ALGORITHMS)}")
    algorithm = as_algorithm(load(method))
    Convention.of(algorithm.function).require_scores_of_games(algorithm.name)
    tie_share(ties)  # refuses an unknown value before the file is read
    bootstrap = check_count(bootstrap, "bootstrap", least=20 if bootstrap else 0)  # fewer say little of a spread
    _check_options(algorithm, prior, confidence, side, scale)
    check_seconds(time_limit, "time_limit")
    if bootstrap and algorithm.slow:
        remedy = "; copeland follows the majorities too, and has one" if algorithm.follows_majorities else ""
        raise InputError(f"{algorithm} has no bootstrap{remedy}")
    meaning = _scale(algorithm, scale, anchor)
    data = read(data, **reading)
    wins, losses, tied = records = _records(data)
    won = wins + tie_share(ties) * tied > 0
    lost = losses + tie_share(ties) * tied > 0
    if not won.any():
        remedy = f"; all are ties, so count them with {option('ties', 'half')}" if len(data.i) else ""
        raise InputError(f"{data.reading.source} holds no comparison that was won{remedy}")

    terms = Terms(data, ties, side)
    model = BoardModel(data, algorithm, ties, terms, prior, bootstrap, confidence, Deadline(time_limit), rng)
    _check_work(algorithm, model, bootstrap)
    entries, ranks = _entries(model, records, _anchor_index(data, model.labels, anchor), scale == "elo")
    points = ELO_POINTS if scale == "elo" else 1
    advantage, covariates = terms.reported(model.adjustment, points)
    relations, places = groups.standings(data, model.labels, ties, confidence)
    return Leaderboard(
        items=tuple(sorted(entries, key=lambda entry: places[entry.group - 1])),
        groups=relations,
        unbeaten=_names(data, won & ~lost),
        winless=_names(data, lost & ~won),
        uncompared=_names(data, ~won & ~lost),
        contradictions=_contradictions(model, ranks, 1 - confidence),
        method=algorithm.name,
        ties=ties,
        prior=prior if prior == "auto" else float(prior),
        spread=model.spread and points * model.spread,
        bootstrap=bootstrap,
        confidence=float(confidence),
        notes=model.notes(),
        reading=data.reading,
        side=advantage,
        covariates=covariates,
        clusters=tuple(kind.column for kind in data.clusters),
        paired_by_results=model.posterior_decided,
        anchor=None if anchor is None else str(anchor),
        elo=scale == "elo",
        _scale=meaning,
        _model=model,
    )
