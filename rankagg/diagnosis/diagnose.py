"""`diagnose`: which of the paper's conditions the data rules out, and so which algorithms the theory backs."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from rankagg.diagnosis.findings import Finding, Tests
from rankagg.errors import InputError
from rankagg.leaderboard import groups, methods
from rankagg.leaderboard.board import Leaderboard, places, rank
from rankagg.leaderboard.duels import Contradiction, contradictions
from rankagg.leaderboard.units import MAX_RECORDS
from rankagg.model.types import Seed
from rankagg.plain import as_plain
from rankagg.reading.comparisons import Comparisons, Reading
from rankagg.reading.reader import read

MAX_ITEMS = 2000
COMPARED_UP_TO = {"svm": 80, "kemeny": 15}
"""The slower methods join the comparison only in groups of up to this many items."""
NEEDS = {
    "bradley-terry": "btl",
    "rank-centrality": "btl",
    "least-squares": "btl",
    "borda": "ln",
    "btl-ml": "ln",
    "svm": "gln",
    "copeland": "gln",
    "kemeny": "gln",
}
"""The widest condition under which each method converges to an optimal order, however unevenly pairs are sampled."""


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
class Opinion:
    """One method on the leaderboard's group 1. `reversed_pairs` counts those that it orders against Bradley-Terry.

    `status` is "backed" if the condition that it `needs` is not rejected, "not backed" if it is, and else "untested".
    `contradicted` counts the clear head-to-head records that its order goes against. `ranks` is None if it was not run.
    """

    needs: str
    status: str
    ranks: dict[str, int] | None = None
    first: tuple[str, ...] = ()
    reversed_pairs: int | None = None
    contradicted: int | None = None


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
        return as_plain(self)  # type: ignore[no-any-return]


def diagnose(data: Any, *, level: float = 0.05, ties: str = "half", rng: Seed = 0, **reading: Any) -> Diagnosis:
    """Test BTL, LN and GLN on `data`: `Comparisons`, or anything that `read` takes, with its options.

    Each test wrongly rejects with probability at most about `level`. The tests use decisive votes only; `ties` is for
    the leaderboard that they are set against. With `cluster="voter"`, one voter's votes may depend on each other.
    """
    if not isinstance(level, Real) or not 0.001 <= float(level) <= 0.5:
        raise InputError(f"level must be from 0.001 to 0.5, but is {level!r}")
    data = read(data, **reading)
    if data.n > MAX_ITEMS:
        raise InputError(f"diagnose takes up to {MAX_ITEMS:,} items, not {data.n:,}; keep the most compared ones")
    if data.units and data.units.size > MAX_RECORDS:
        raise InputError(f"diagnose takes rankings or clusters that hold up to {MAX_RECORDS:,} pairs in all")
    board = rank(data, ties=ties, confidence=1 - level)
    tests = Tests(data, level, np.random.default_rng(rng))
    findings, sampling = tests.run(), _sampling(data)
    opinions = _opinions(tests, board, findings)
    advice = _advice(findings, sampling, opinions)
    return Diagnosis(findings, board.contradictions, sampling, opinions, advice, level, board, data.reading, data)


def _sampling(data: Comparisons) -> Sampling:
    games, pairs = data.wins_i + data.wins_j, data.n * (data.n - 1) // 2
    games, tie_rate = np.sort(games[games > 0]), float(data.ties.sum()) / data.total
    if not len(games):
        return Sampling(pairs, 0, 0, 0, 0, 0, tie_rate, False)
    mean = games.sum() / pairs
    excess = ((games**2).sum() / pairs - mean**2 - mean) / mean**2  # the squared variation beyond Poisson's
    fewest, median, most = np.quantile(games, [0, 0.5, 1]).tolist()
    busiest = float(games[-max(len(games) // 10, 1) :].sum() / games.sum())
    return Sampling(pairs, len(games), fewest, median, most, busiest, tie_rate, bool(excess > 0.1))


def _opinions(tests: Tests, board: Leaderboard, findings: dict[str, Finding]) -> dict[str, Opinion]:
    data, main = tests.data, {entry.item for entry in board.items if entry.group == 1}
    outside = np.array([item not in main for item in data.items], dtype=np.int64)
    group = groups.split(data, outside, board.ties)[0]
    names, opinions = [data.items[k] for k in group.members], {}
    for method, needs in NEEDS.items():
        status = {"rejected": "not backed", "not rejected": "backed", "undecided": "untested"}[findings[needs].verdict]
        if status == "untested" and findings["btl"].verdict == "not rejected":
            status = "backed"  # BTL is the narrowest condition, and every method converges under it
        if not 2 <= group.n <= COMPARED_UP_TO.get(method, MAX_ITEMS):
            opinions[method] = Opinion(needs, status)
            continue
        if method == "bradley-terry":
            scores = group.theta
        elif method == "kemeny":
            scores = methods.kemeny_scores(group, 5)[0]
        else:
            scores = methods.Method(method, group).scores(group.wins_i, group.wins_j)
        (order, ranks), usual = places(scores), places(group.theta)[1]
        reversed_pairs = int(((ranks[:, None] < ranks) & (usual[:, None] > usual)).sum())
        first = tuple(names[k] for k in np.flatnonzero(ranks == 1))
        everyone = np.zeros(data.n, np.int64)
        everyone[group.members] = ranks
        against = len(contradictions(data, tests.duels, outside, everyone, tests.level))
        by_name = {names[k]: int(ranks[k]) for k in order}
        opinions[method] = Opinion(needs, status, by_name, first, reversed_pairs, against)
    return opinions


def _advice(findings: dict[str, Finding], sampling: Sampling, opinions: dict[str, Opinion]) -> str:
    btl, ln, gln = (findings[name].verdict for name in ("btl", "ln", "gln"))
    majorities = "a method that follows the majorities (--method copeland, svm or kemeny)"
    if gln == "rejected":
        return (
            "No order agrees with every clear majority, so the theory backs none of the algorithms. Report the cycles "
            "with any ranking. --method kemeny gives the order that reverses the fewest votes."
        )
    if btl != "rejected" and opinions["bradley-terry"].contradicted:
        return f"The Bradley-Terry order goes against a clear head-to-head record. Check it against {majorities}."
    if btl == "undecided":
        return "This data cannot test Bradley-Terry, so it says nothing for or against any algorithm."
    if btl == "not rejected":
        return (
            "The data gives no evidence against Bradley-Terry, which does not prove it. Under that model the theory "
            "backs every algorithm here, and the Bradley-Terry fit makes the best use of the votes."
        )
    if ln == "rejected":
        said = f"Bradley-Terry and average win rates can both settle on a wrong order here. Use {majorities}."
    elif ln == "not rejected" and opinions["borda"].contradicted:
        said = f"LN is not rejected, but Borda's order goes against a clear head-to-head record. Use {majorities}."
    elif ln == "not rejected":
        said = (
            "The Bradley-Terry model does not fit, so its order is guaranteed only if pairs are sampled evenly, "
            f"as here they {'are not' if sampling.skewed else 'roughly are'}. The theory still backs --method borda or "
            f"btl-ml, which weigh every pair alike, and {majorities}."
        )
    else:
        said = "The Bradley-Terry model does not fit, so its order has no guarantee, and that of Borda and BTL-ML "
        said += f"cannot be checked. The safest choice is {majorities}."
    if not opinions["bradley-terry"].contradicted:
        said += " So far, no clear head-to-head record goes against the Bradley-Terry order."
    if sampling.compared < sampling.pairs:
        said += " Every guarantee needs votes on all pairs, so compare the missing ones that matter to you."
    return said
