"""BTL cases in which some pairs never meet, though a chain of games joins every two items."""

import itertools

import numpy as np

from rankagg.auditing.cases import (
    COARSE_GAMES,
    FINE_GAMES,
    LEAST_GAP,
    MOST_ITEMS,
    NEAR_TIE_SHARE,
    SIZES,
    Case,
    Cases,
    btl_odds,
    random_btl,
    shuffled,
)
from rankagg.model.graphs import reachable
from rankagg.model.types import Ints
from rankagg.targets.target import Target

GRAPHS = ("chain", "ring", "star", "tree", "two-sided", "ladder", "scattered")
SMALL_WEIGHTS = ([4, 2, 1], [9, 3, 2], [4, 3, 1], [12, 4, 3, 2], [12, 9, 3, 1])
"""With even and uneven steps, since a wrong guess at an unmet pair outweighs only a small one."""
SCATTERED_SHARE = 0.3
"""The share of the pairs that meet, beside a tree, in a scattered graph."""


def is_sparse(case: Case) -> bool:
    """Whether some pair of `case` never meets, and yet all its items are joined."""
    met = case.games > 0
    return bool(met.sum() < case.n * (case.n - 1) and reachable(met).all())


def _meetings(n: int, pairs: list[tuple[int, int]]) -> Ints:
    met = np.zeros((n, n), dtype=np.int64)
    for i, j in pairs:
        met[i, j] = met[j, i] = 1
    return met


def _pairs(graph: str, n: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    if graph == "ladder":  # each meets only its neighbours in strength
        return list(itertools.pairwise(range(n)))
    items = rng.permutation(n).tolist()
    tree = [(items[k], items[rng.integers(k)]) for k in range(1, n)]
    chosen = [pair for pair in itertools.combinations(items, 2) if rng.random() < SCATTERED_SHARE]
    return {
        "chain": list(itertools.pairwise(items)),
        "ring": list(itertools.pairwise([*items, items[0]])),
        "star": [(items[0], other) for other in items[1:]],
        "tree": tree,
        "two-sided": list(itertools.product(items[: n // 2], items[n // 2 :])),
        "scattered": tree + chosen,
    }[graph]


def _chains(weights: list[int]) -> list[Case]:
    """Every way to put the items in a row, where each meets only its neighbours."""
    rows = [row for row in itertools.permutations(range(len(weights))) if row[0] < row[-1]]
    return [Case.of(btl_odds(weights), _meetings(len(row), list(itertools.pairwise(row)))) for row in rows]


def sparse_cases(rng: np.random.Generator, rounds: int, target: Target) -> Cases:
    """The cases of `btl/sparse`. `rng` draws the random ones, `rounds` times over, for this `target`."""

    def draw(n: int, graph: str, near_tie: bool) -> Case:
        met = _meetings(n, _pairs(graph, n, rng))
        return Case.of(random_btl(n, near_tie, rng), met, FINE_GAMES if near_tie else COARSE_GAMES)

    small = [case for weights in SMALL_WEIGHTS for case in _chains(weights)]
    closest = draw(max(len(SMALL_WEIGHTS[-1]), target.min_items), "ladder", near_tie=True)
    assert closest.gap == LEAST_GAP  # no weight lies between the near-tie's two, so they are neighbours
    landmarks = [draw(MOST_ITEMS, "scattered", near_tie=False), closest]
    plan = list(itertools.product(SIZES, GRAPHS)) * rounds
    drawn = [draw(n, graph, rng.random() < NEAR_TIE_SHARE) for n, graph in plan]
    rest = sorted(filter(is_sparse, drawn), key=lambda case: case.m)
    return Cases(*(shuffled(part, rng, target) for part in (small, landmarks, rest)))
