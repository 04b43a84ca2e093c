"""`diagnose`: which of the paper's conditions the data rules out, and so which algorithms the theory backs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from rankagg.algorithms.borda import BORDA
from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.algorithms.record import Algorithm
from rankagg.algorithms.registry import ALGORITHMS
from rankagg.errors import InputError, Limit
from rankagg.json_values import as_plain
from rankagg.leaderboard.board import Leaderboard, rank
from rankagg.leaderboard.clusters import MAX_RECORDS, Clustering
from rankagg.leaderboard.findings import ConditionTests, Finding
from rankagg.leaderboard.fit import Group
from rankagg.leaderboard.majorities import Contradiction, contradictions
from rankagg.leaderboard.methods import Method, is_model_fit
from rankagg.leaderboard.scoring import order_and_ranks
from rankagg.leaderboard.uncertainty import estimate
from rankagg.model.conditions import BTL, GLN, LN
from rankagg.model.conditions.registry import implies
from rankagg.model.types import Seed
from rankagg.reading.comparisons import Comparisons, Reading
from rankagg.reading.reader import read
from rankagg.reading.records import is_function_of


@dataclass(frozen=True)
class MethodResult:
    """One method on the leaderboard's group 1. `reversed_pairs` counts those that it orders against Bradley-Terry.

    `status` is "backed" if the condition that it `needs` is not rejected and the data has the pairs that its guarantee
    needs, "not backed" if the condition is rejected or there is none, and else "untested". `contradicted` counts the
    clear head-to-head records that its order goes against. If it was not run, `ranks` is None and `why_not` says why.
    `is_one_of_several` marks the order of a search, if other orders are as good or it is not proved the best.
    """

    needs: str | None
    status: str
    ranks: dict[str, int] | None = None
    first: tuple[str, ...] = ()
    reversed_pairs: int | None = None
    contradicted: int | None = None
    why_not: str | None = None
    is_one_of_several: bool = False


def _in_theory(algorithm: Algorithm, findings: dict[str, Finding], complete: bool) -> MethodResult:
    needs = algorithm.condition
    if needs is None:
        return MethodResult(None, "not backed")
    verdict = findings[needs.name].verdict if needs.name in findings else "undecided"
    if verdict == "rejected":
        return MethodResult(needs.name, "not backed")
    if not complete and not is_model_fit(algorithm):  # that fit alone needs no more than a connected group
        return MethodResult(needs.name, "untested")
    follows_from_btl = implies(BTL, needs) and findings[BTL.name].verdict == "not rejected"
    return MethodResult(needs.name, "backed" if verdict == "not rejected" or follows_from_btl else "untested")


def _why_not_run(algorithm: Algorithm, n: int) -> str | None:
    if algorithm.preparation is None:
        return "it has no preparation for real data"
    if n < 2:
        return "group 1 has one item"
    most = min(algorithm.max_compared, algorithm.max_items)
    return f"over {most:,} items" if n > most else None


def _results(tests: ConditionTests, board: Leaderboard, findings: dict[str, Finding]) -> dict[str, MethodResult]:
    """One for each of the registered algorithms."""
    data = tests.data
    group = board.model.groups[0]
    _, usual = order_and_ranks(group.theta)
    names = [data.items[k] for k in group.members]

    def result(algorithm: Algorithm) -> MethodResult:
        in_theory = _in_theory(algorithm, findings, complete=not group.unobserved)
        if why_not := _why_not_run(algorithm, group.n):
            return replace(in_theory, why_not=why_not)
        method = None if is_model_fit(algorithm) else Method(algorithm, group)
        scores = method.own_scores(time_limit=5) if method else group.theta
        order, ranks = order_and_ranks(scores)
        ranks_of_all = np.zeros(data.n, np.int64)
        ranks_of_all[group.members] = ranks
        return replace(
            in_theory,
            ranks={names[k]: int(ranks[k]) for k in order},
            first=tuple(names[k] for k in np.flatnonzero(ranks == 1)),
            reversed_pairs=int(((ranks[:, None] < ranks) & (usual[:, None] > usual)).sum()),
            contradicted=len(contradictions(data, tests.majorities, board.model.labels, ranks_of_all, tests.level)),
            is_one_of_several=method is not None and (method.unique is False or not method.proved),
        )

    return {name: result(algorithm) for name, algorithm in ALGORITHMS.items()}


@dataclass(frozen=True)
class PairCounts:
    """How the decisive votes spread over the pairs. `fewest`, `median` and `most` are among the compared pairs.

    - `busiest_tenth`: the share of the votes that the busiest tenth of the compared pairs has.
    - `skewed`: whether pairs are missing, or their counts differ far more than even sampling explains.
    """

    pairs: int
    compared: int
    fewest: float
    median: float
    most: float
    busiest_tenth: float
    tie_rate: float
    skewed: bool


@dataclass(frozen=True)
class UnusedColumn:
    """A `column` that was not used, whose `values` differ in their results.

    As clusters, they would widen the errors of group 1 by the factor `widening`, in the median.
    """

    column: str
    values: int
    widening: float


def _unused_columns(board: Leaderboard) -> Iterator[UnusedColumn]:
    model = board.model
    group = model.groups[0]
    if not model.main_estimates or (rows := model.data.rows) is None:
        return
    own = model.main_estimates[0]
    for kind in model.data.unused:
        if any(is_function_of(kind.cluster, items) for items in (rows.first, rows.second)):
            continue  # it only describes an item, as an id or a maker does
        clustering = Clustering.of(model.data, kind, model.ties, model.adjustment).within(group)
        if clustering.log_ratio(group) > 10:  # a likelihood ratio of 20,000 to 1 against no difference
            [added] = estimate(group, [clustering]).between_clusters
            widening = float(np.median(np.sqrt(1 + added[0] / own.variances[0])))
            if widening > 1.1:  # on a large file, less can be certain and still not matter
                yield UnusedColumn(kind.column, len(kind.counts), widening)


@dataclass(frozen=True)
class Diagnosis:
    """What `diagnose` found. `to_dict()` gives the JSON of the command.

    - `conditions`: the finding on each of "btl", "ln" and "gln", at this `level`.
    - `contradictions`: the clear records that the order of the `leaderboard` goes against.
    - `sampling`: how the votes spread over the pairs.
    - `groupings`: the unused columns whose values differ in their results.
    - `algorithms`: by name, each one's order and whether the theory backs it.
    - `advice`: the conclusion, in words.
    - `reading`: how the data was read.
    """

    conditions: dict[str, Finding]
    contradictions: tuple[Contradiction, ...]
    sampling: PairCounts
    groupings: tuple[UnusedColumn, ...]
    algorithms: dict[str, MethodResult]
    advice: str
    level: float
    leaderboard: Leaderboard
    reading: Reading

    def to_dict(self) -> dict[str, Any]:
        return dict(as_plain(self))


def diagnose(
    data: Any, *, level: float = 0.05, ties: str = "half", side: str = "auto", rng: Seed = 0, **reading: Any
) -> Diagnosis:
    """Test the conditions BTL, LN and GLN on the decisive votes of `data`, and say which algorithms they back.

    - `data`, `side` and the `reading` options: as in `rank`. The tests allow for the side, the covariates and the
      clusters as the leaderboard does, and columns that are not used are tried as further clusters.
    - `level`: about the greatest chance that a test rejects a true condition.
    - `ties`: as in `rank`, for the leaderboard that the tests are set against.
    - `rng`: a seed or a NumPy `Generator`, for the test of fit.
    """
    if not isinstance(level, Real) or not 0.001 <= float(level) <= 0.5:
        raise InputError(f"level must be from 0.001 to 0.5, but is {level!r}")
    data = read(data, keep_unused=True, **reading)
    Limit("a diagnosis", 2000, remedy="keep the most compared ones").check(data.n)
    for kind in data.clusterings:
        Limit("a diagnosis", MAX_RECORDS, "pairs within rankings or clusters").check(kind.size)
    board = rank(data, ties=ties, side=side, confidence=1 - level)
    tests = ConditionTests(data, level, np.random.default_rng(rng), side=side)
    findings = tests.run()
    sampling = _sampling(data)
    algorithms = _results(tests, board, findings)
    advice = " ".join(_advice(findings, sampling, algorithms, board.model.groups[0]))
    if caveat := board.model.terms.caveat:
        advice = f"{caveat} {advice}"
    groupings = tuple(_unused_columns(board))
    return Diagnosis(
        findings, board.contradictions, sampling, groupings, algorithms, advice, level, board, data.reading
    )


def _sampling(data: Comparisons) -> PairCounts:
    pairs = data.n * (data.n - 1) // 2
    tie_rate = float(data.ties.sum()) / data.total
    games = data.wins_i + data.wins_j
    games = np.sort(games[games > 0])
    if not len(games):
        return PairCounts(pairs, 0, 0, 0, 0, 0, tie_rate, False)
    mean = games.sum() / pairs
    variance = (games**2).sum() / pairs - mean**2
    excess = (variance - mean) / mean**2  # even sampling is about Poisson's, whose variance is its mean
    fewest, median, most = np.quantile(games, [0, 0.5, 1]).tolist()
    tenth = max(len(games) // 10, 1)
    busiest = float(games[-tenth:].sum() / games.sum())
    skewed = bool(excess > 0.1)  # a spread of about a third
    return PairCounts(pairs, len(games), fewest, median, most, busiest, tie_rate, skewed)


def _advice(
    findings: dict[str, Finding], sampling: PairCounts, algorithms: dict[str, MethodResult], main: Group
) -> Iterator[str]:
    """The conclusion, point by point. `main` is group 1."""
    btl, ln, gln = (findings[condition.name].verdict for condition in (BTL, LN, GLN))
    fit_contradicted = algorithms[BRADLEY_TERRY.name].contradicted
    majorities = "a method that follows the majorities (copeland, svm or kemeny)"
    misfit = findings[BTL.name].misfit
    size = f" Beyond noise, the fit misses the win rates by about {100 * misfit:.2g} points." if misfit else ""
    missing = main.unobserved / max(main.unobserved + len(main.edges), 1)
    share = f"{100 * missing:.2g}%" if missing < 0.99 else "nearly all"
    need_all = f"need votes on every pair, and {share} of the pairs have none."
    no_fit = "The Bradley-Terry model does not fit,"

    if gln == "rejected":
        yield "No order agrees with every clear majority, so the theory backs none of the algorithms. Report the cycles"
        yield f"with any ranking. The method kemeny gives the order that reverses the fewest votes.{size}"
    elif btl != "rejected" and fit_contradicted:
        yield f"The Bradley-Terry order goes against a clear head-to-head record. Check it against {majorities}."
    elif btl == "undecided":
        yield "This data cannot test Bradley-Terry, so it says nothing for or against any algorithm."
    elif btl == "not rejected":
        yield "The data gives no evidence against Bradley-Terry, which does not prove it. Under that model the theory"
        if missing:
            yield f"backs the Bradley-Terry fit. The guarantees of the others {need_all}"
        else:
            yield "backs every algorithm here that has a condition, and the Bradley-Terry fit makes the best use of"
            yield "the votes."
    elif missing:
        yield f"{no_fit} and no other method is backed: their guarantees {need_all} Borda, Copeland and the SVM take"
        yield f"those from the rejected fit, so compare the missing pairs that matter to you.{size}"
    elif ln == "rejected":
        yield f"Bradley-Terry and average win rates can both settle on a wrong order here. Use {majorities}.{size}"
    elif ln == "undecided":
        yield f"{no_fit} so its order has no guarantee, and that of Borda and BTL-ML cannot be checked."
        yield f"The safest choice is {majorities}.{size}"
    elif algorithms[BORDA.name].contradicted:
        yield f"LN is not rejected, but Borda's order goes against a clear head-to-head record. Use {majorities}.{size}"
    else:
        are = "are not" if sampling.skewed else "roughly are"
        yield f"{no_fit} so its order is guaranteed only if pairs are sampled evenly, as here they {are}.{size}"
        yield f"The theory still backs borda or btl-ml, which weigh every pair alike, and {majorities}."
    if btl == "rejected" and gln != "rejected" and not fit_contradicted:
        yield "So far, no clear head-to-head record goes against the Bradley-Terry order."
