"""`diagnose`: which of the paper's conditions the data rules out, and so which algorithms the theory backs."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from rankagg.algorithms.borda import BORDA
from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.diagnosis.findings import Finding, Tests
from rankagg.diagnosis.opinions import Opinion, opinions
from rankagg.errors import InputError
from rankagg.leaderboard.board import Leaderboard, rank
from rankagg.leaderboard.duels import Contradiction
from rankagg.leaderboard.units import MAX_RECORDS
from rankagg.model.conditions import BTL, GLN, LN
from rankagg.model.types import Seed
from rankagg.plain import as_plain
from rankagg.reading.comparisons import Comparisons, Reading
from rankagg.reading.reader import read
from rankagg.report.advice import advice_text

MAX_ITEMS = 2000
SKEWED_ABOVE = 0.1
"""Of the squared variation of the pairs' counts, beyond what even sampling gives: a spread of about a third."""


@dataclass(frozen=True)
class Sampling:
    """How the decisive votes spread over the pairs. `fewest`, `median` and `most` are among the compared pairs."""

    pairs: int
    compared: int
    fewest: float
    median: float
    most: float
    busiest_tenth: float
    """The share of the votes that the busiest tenth of the compared pairs has."""
    tie_rate: float
    skewed: bool
    """Pairs are missing, or their counts differ far more than even sampling explains."""


@dataclass(frozen=True)
class Diagnosis:
    conditions: dict[str, Finding]
    contradictions: tuple[Contradiction, ...]
    sampling: Sampling
    algorithms: dict[str, Opinion]
    advice: str
    level: float
    leaderboard: Leaderboard
    reading: Reading
    _data: Comparisons = field(repr=False, compare=False)

    @property
    def data(self) -> Comparisons:
        return self._data

    def to_dict(self) -> dict[str, Any]:
        return dict(as_plain(self))


def diagnose(
    data: Any, *, level: float = 0.05, ties: str = "half", side: str = "auto", rng: Seed = 0, **reading: Any
) -> Diagnosis:
    """Test BTL, LN and GLN on `data`: `Comparisons`, or anything that `read` takes, with its options in `reading`.

    Each test wrongly rejects with probability at most about `level`. The tests use decisive votes only; `ties` is for
    the leaderboard that they are set against. `side` is as for `rank`, and the tests allow for any side term and
    clusters that the leaderboard has.
    `rng` is a seed or a NumPy `Generator`, for the test of fit.
    """
    if not isinstance(level, Real) or not 0.001 <= float(level) <= 0.5:
        raise InputError(f"level must be from 0.001 to 0.5, but is {level!r}")
    data = read(data, **reading)
    if data.n > MAX_ITEMS:
        raise InputError(f"diagnose takes up to {MAX_ITEMS:,} items, not {data.n:,}; keep the most compared ones")
    if any(kind.size > MAX_RECORDS for kind in data.units):
        raise InputError(f"diagnose takes rankings or clusters that hold up to {MAX_RECORDS:,} pairs in all")
    board = rank(data, ties=ties, side=side, confidence=1 - level)
    tests = Tests(data, level, np.random.default_rng(rng), sided=board.side is not None)
    findings = tests.run()
    sampling = _sampling(data)
    algorithms = opinions(tests, board, findings)
    main = board.main
    missing = main.unobserved / max(main.unobserved + len(main.edges), 1)
    points = _advice(findings, sampling, algorithms, missing)
    advice = advice_text(points, misfit=findings[BTL.name].misfit or 0, missing=missing)
    return Diagnosis(findings, board.contradictions, sampling, algorithms, advice, level, board, data.reading, data)


def _sampling(data: Comparisons) -> Sampling:
    pairs = data.n * (data.n - 1) // 2
    tie_rate = float(data.ties.sum()) / data.total
    games = data.wins_i + data.wins_j
    games = np.sort(games[games > 0])
    if not len(games):
        return Sampling(pairs, 0, 0, 0, 0, 0, tie_rate, False)
    mean = games.sum() / pairs
    variance = (games**2).sum() / pairs - mean**2
    excess = (variance - mean) / mean**2  # even sampling is about Poisson's, whose variance is its mean
    fewest, median, most = np.quantile(games, [0, 0.5, 1]).tolist()
    tenth = max(len(games) // 10, 1)
    busiest = float(games[-tenth:].sum() / games.sum())
    return Sampling(pairs, len(games), fewest, median, most, busiest, tie_rate, bool(excess > SKEWED_ABOVE))


def _advice(
    findings: dict[str, Finding], sampling: Sampling, algorithms: dict[str, Opinion], missing: float
) -> list[str]:
    """The points to make, which `report.advice` puts in words. `missing` is the share of group 1's pairs not met."""
    btl, ln, gln = (findings[condition.name].verdict for condition in (BTL, LN, GLN))
    fit_contradicted = algorithms[BRADLEY_TERRY.name].contradicted
    size = ["size"] if findings[BTL.name].misfit else []
    if gln == "rejected":
        return ["cycles", *size]
    if btl != "rejected" and fit_contradicted:
        return ["fit contradicted"]
    if btl == "undecided":
        return ["untestable"]
    if btl == "not rejected":
        return ["btl stands", "only the fit" if missing else "all backed"]

    if missing:
        points = ["misfit, pairs missing"]
    elif ln == "rejected":
        points = ["ln rejected"]
    elif ln == "undecided":
        points = ["ln untestable"]
    elif algorithms[BORDA.name].contradicted:
        points = ["borda contradicted"]
    else:
        points = ["misfit, skewed" if sampling.skewed else "misfit, even", "ln stands"]
    if not fit_contradicted:
        points.append("fit uncontradicted")
    return [points[0], *size, *points[1:]]
