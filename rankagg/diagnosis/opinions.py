"""What each algorithm makes of the data, and whether the theory backs it there."""

from dataclasses import dataclass, replace

import numpy as np

from rankagg.algorithms.record import Algorithm
from rankagg.algorithms.registry import ALGORITHMS
from rankagg.diagnosis.findings import Finding, Tests
from rankagg.leaderboard.board import Leaderboard
from rankagg.leaderboard.duels import contradictions
from rankagg.leaderboard.methods import Method, is_model_fit
from rankagg.leaderboard.scoring import places
from rankagg.model.conditions import BTL
from rankagg.model.conditions.registry import implies

SEARCH_SECONDS = 5


@dataclass(frozen=True)
class Opinion:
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


def _in_theory(algorithm: Algorithm, findings: dict[str, Finding], complete: bool) -> Opinion:
    needs = algorithm.condition
    if needs is None:
        return Opinion(None, "not backed")
    verdict = findings[needs.name].verdict if needs.name in findings else "undecided"
    if verdict == "rejected":
        return Opinion(needs.name, "not backed")
    if not complete and not is_model_fit(algorithm):  # that fit alone needs no more than a connected group
        return Opinion(needs.name, "untested")
    follows_from_btl = implies(BTL, needs) and findings[BTL.name].verdict == "not rejected"
    return Opinion(needs.name, "backed" if verdict == "not rejected" or follows_from_btl else "untested")


def _why_not_run(algorithm: Algorithm, n: int) -> str | None:
    if algorithm.preparation is None:
        return "it has no preparation for real data"
    if n < 2:
        return "group 1 has one item"
    most = min(algorithm.max_compared, algorithm.max_items)
    return f"over {most:,} items" if n > most else None


def opinions(tests: Tests, board: Leaderboard, findings: dict[str, Finding]) -> dict[str, Opinion]:
    """Those of all the registered algorithms."""
    data = tests.data
    group = board.main
    outside = np.ones(data.n, np.int64)
    outside[group.members] = 0
    names = [data.items[k] for k in group.members]

    def opinion(algorithm: Algorithm) -> Opinion:
        in_theory = _in_theory(algorithm, findings, complete=not group.unobserved)
        if why_not := _why_not_run(algorithm, group.n):
            return replace(in_theory, why_not=why_not)
        method = None if is_model_fit(algorithm) else Method(algorithm, group)
        scores = method.own_scores(SEARCH_SECONDS) if method else group.theta
        order, ranks = places(scores)
        _, usual = places(group.theta)
        ranks_of_all = np.zeros(data.n, np.int64)
        ranks_of_all[group.members] = ranks
        return replace(
            in_theory,
            ranks={names[k]: int(ranks[k]) for k in order},
            first=tuple(names[k] for k in np.flatnonzero(ranks == 1)),
            reversed_pairs=int(((ranks[:, None] < ranks) & (usual[:, None] > usual)).sum()),
            contradicted=len(contradictions(data, tests.duels, outside, ranks_of_all, tests.level)),
            is_one_of_several=method is not None and (method.unique is False or not method.proved),
        )

    return {name: opinion(algorithm) for name, algorithm in ALGORITHMS.items()}
