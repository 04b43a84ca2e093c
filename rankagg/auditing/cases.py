"""The distributions that an audit tries, each with a small whole number of games for every pair."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankagg.model.conditions import Grid, as_condition
from rankagg.model.conditions.construction import pair_weights
from rankagg.model.conditions.registry import members
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions
from rankagg.model.graphs import reachable
from rankagg.model.types import Floats, Ints
from rankagg.targets import WHOLE_ORDER, Target, Truth

LEAST_ITEMS = 3
MOST_ITEMS = 12
LEAST_GAP = 0.01
MOST_SKEW = 1000
"""A pass must reach this many items, win rates this close, and this ratio between the games of two pairs."""
MILD_SKEW = 20
"""Up to this ratio an iteration has no excuse for stopping early."""

SIZES = range(LEAST_ITEMS, MOST_ITEMS + 1)
NEAR_TIE_SHARE = 0.3
"""About this share of the random cases have a pair as close as `LEAST_GAP`."""
NEAR_TIE_WEIGHTS = (101, 99)
"""Win rates that differ by `LEAST_GAP`."""
FINE_GAMES = 200
COARSE_GAMES = 60
"""The games of a pair in a random case, if its odds need more. A near-tie needs the finer; many items get the fewer."""


@dataclass(frozen=True, eq=False)
class Case:
    """A matrix of win rates, and how often each pair meets."""

    odds: Ints
    """Item i beats item j `odds[i, j]` times for every `odds[j, i]` times that it loses."""
    games: Ints
    target: Target = WHOLE_ORDER

    @classmethod
    def of(cls, odds: Ints, weights: Ints | int = 1, most_games: int = 600) -> "Case":
        """Games in about the proportions of `weights`, and enough to realise `odds` exactly.

        If that takes over `most_games` for a weight of 1, the counts are rounded instead.
        """
        # A pair's odds come out exactly on any multiple of its period.
        periods = (odds + odds.T) // np.gcd(odds, odds.T).clip(1)
        common = math.lcm(*periods[periods > 0].tolist())
        weights = weights * (periods > 0)
        if common <= 20 or weights.max() == 1:  # the weights can be kept exact at little cost
            clear = math.ceil(2 / cls(odds, weights).gap)  # so that rounding leaves every majority standing
            return cls(odds, weights * min(common, max(most_games, clear)))

        # Keep the odds exact, and let the weights give way: each pair gets a multiple of its own period.
        divisors = periods.clip(1)
        is_light = weights == 1
        light_games = int(periods[is_light].max())
        fewest = int((periods * (light_games // divisors))[is_light].min())
        wanted = np.maximum(weights * fewest, light_games)
        return cls(odds, periods * np.maximum(wanted // divisors, 1))

    @property
    def n(self) -> int:
        return len(self.odds)

    @cached_property
    def m(self) -> int:
        """The games in all."""
        return int(self.games.sum()) // 2

    @cached_property
    def least(self) -> int:
        """The games of the rarest pair."""
        return int(self.games[self.games > 0].min())

    @property
    def skew(self) -> int:
        return round(int(self.games.max()) / self.least)

    @cached_property
    def shares(self) -> Floats:
        """`[i, j]`: the share of their games that i wins. It is the transpose of P."""
        return np.asarray(self.odds / (self.odds + self.odds.T).clip(1))

    @cached_property
    def gap(self) -> float:
        """By how much the two sides' win rates differ in the closest pair."""
        return round(float(abs(self.shares - self.shares.T)[self.games > 0].min()), 6)

    @property
    def P(self) -> list[list[str]]:
        """In exact fractions, as a witness shows it."""
        exact = fractions(self.odds.T) / (self.odds + self.odds.T).clip(1).astype(object)
        return list(exact.astype(str).tolist())

    @cached_property
    def truth(self) -> Truth:
        return self.target.on(Distribution(self.shares.T, self.games.astype(float)))

    @property
    def is_sparse(self) -> bool:
        """Whether some pair never meets, and yet games join all the items."""
        met = self.games > 0
        return bool(met.sum() < self.n * (self.n - 1) and reachable(met).all())

    def wins(self, scale: int = 1) -> Floats:
        """Noise-free counts, on `scale` times the games."""
        return np.rint(self.shares * self.games * scale)

    def only(self, items: Sequence[int] | Ints) -> "Case":
        """These `items`, renamed 0, 1, and so on."""
        kept = np.ix_(np.array(items), np.array(items))
        return Case(self.odds[kept], self.games[kept], self.target)


class Cases(NamedTuple):
    """A cell's cases, in the order in which they are tried."""

    small: list[Case]
    """They come first, so that a witness is easy to read."""
    landmarks: list[Case]
    """Those that a pass needs: the most items, the least gap and the most skew."""
    rest: list[Case]
    """Random ones, cheapest first."""


def btl_odds(weights: Sequence[int] | Ints) -> Ints:
    """The odds of the BTL model with these `weights`."""
    return np.where(np.eye(len(weights)), 0, np.asarray(weights)[:, None])


PLAIN = Case.of(btl_odds([2, 4, 1]))
"""A case that any ranker should get right. Its items are not in order, either way round."""


def _most_skewed(n: int) -> Case:
    """The landmark for skew. On three items it has the fewest games that realise its odds."""
    if n <= LEAST_ITEMS:
        return Case(btl_odds([4, 2, 1]), np.array([[0, 3 * MOST_SKEW, 5], [3 * MOST_SKEW, 0, 3], [5, 3, 0]]))
    games = FINE_GAMES * (1 - np.eye(n, dtype=int))
    games[0, 1] = games[1, 0] = FINE_GAMES * MOST_SKEW
    return Case(btl_odds(range(n, 0, -1)), games)


def _random_btl(n: int, near_tie: bool, rng: np.random.Generator) -> Ints:
    if near_tie:
        others = (10, 20, 30, 40, 50, 60, 75, 120, 150, 200, 300, 500)
        weights = np.array([*NEAR_TIE_WEIGHTS, *rng.choice(others, n - 2, replace=False)])
    else:
        ceiling = rng.choice([n + 2, 2 * n, 4 * n])  # from crowded to spread out
        weights = rng.choice(np.arange(1, ceiling), n, replace=False)
    return btl_odds(np.sort(weights)[::-1])


def _random_acyclic(n: int, low_noise: bool, near_tie: bool, rng: np.random.Generator) -> Ints:
    """Redraw entries of a matrix in which each item beats all later ones 3 to 2.

    For LN, keep only the draws that leave the items' totals in order and `LEAST_GAP` apart.
    """
    total = sum(NEAR_TIE_WEIGHTS) if near_tie else 20
    odds = np.triu(np.full((n, n), total * 3 // 5), 1)
    odds += np.tril(total - odds.T, -1)

    totals = odds.sum(1).tolist()

    def redraw(i: int, j: int, wins: int) -> None:
        changed = totals.copy()
        changed[i] += wins - int(odds[i, j])
        changed[j] -= wins - int(odds[i, j])
        if not low_noise or all(a - b >= LEAST_GAP * total for a, b in itertools.pairwise(changed)):
            odds[i, j] = wins
            odds[j, i] = total - wins
            totals[:] = changed

    close_pair = None
    if near_tie:
        first = int(rng.integers(n - 1))
        close_pair = (first, first + 1)
        redraw(*close_pair, NEAR_TIE_WEIGHTS[0])
    pairs = np.transpose(np.triu_indices(n, 1))
    for i, j in rng.choice(pairs, 3 * len(pairs)).tolist():  # so nearly every pair is redrawn
        wins = int(rng.integers(total // 2 + 1, total))
        if (i, j) != close_pair:
            redraw(i, j, wins)
    return odds


def _weights(shape: str, n: int, skew: int, rng: np.random.Generator) -> Ints:
    """How often each pair meets, from 1 to `skew`."""
    # The shape is laid over the items at random. Each pair is known by its earlier and its later place in it.
    places = rng.permutation(n)
    first = np.minimum.outer(places, places)
    second = np.maximum.outer(places, places)
    if shape == "scattered":
        powers = rng.random((n, n))
        powers[0, 1:3] = [0, 1]  # so that both ends of the range occur
        return np.asarray(np.rint(skew ** powers[first, second]), dtype=np.int64)
    heavy = {
        "star": first == 0,
        "clusters": (first < n // 2) == (second < n // 2),
        "chain": second - first == 1,
        "one-pair": second == 1,
    }[shape]
    return np.where(heavy, skew, 1)


def _three_items(under: str, skewed: bool) -> Iterator[Case]:
    """The smallest matrices, in the order of the counterexample search."""
    if under == "btl":
        matrices = list(map(btl_odds, ([4, 2, 1], [9, 3, 1], [3, 2, 1], [4, 3, 2], [6, 3, 2], [5, 4, 1])))
    else:
        grids = [Grid(3, denominator) for denominator in range(3, 11)]
        matrices = [P.T for grid in grids for P in members(as_condition(under), grid)]
    if not skewed:
        yield from map(Case.of, matrices)
        return
    patterns = pair_weights(3)[1:]  # the first is uniform
    for number, odds in enumerate(matrices):
        # The first matrices meet every pattern of skew. The rest meet one each, in turn.
        chosen = patterns if number < 10 else patterns[[number % len(patterns)]]
        for a, b, c in chosen:
            yield Case.of(odds, np.array([[0, a, b], [a, 0, c], [b, c, 0]]))


def _meetings(n: int, pairs: list[tuple[int, int]]) -> Ints:
    met = np.zeros((n, n), dtype=np.int64)
    for i, j in pairs:
        met[i, j] = met[j, i] = 1
    return met


def _two_clusters(skew: int) -> Case:
    """Two pairs that rarely meet each other: the smallest case on which an iteration is slow to converge."""
    weights = np.kron([[skew, 1], [1, skew]], [[1, 1], [1, 1]])
    return Case.of(btl_odds([6, 3, 2, 1]), weights)


def _detour() -> Case:
    """The best item meets mostly the worst, and the second best reaches it through the third.

    A fit that adds up margins, and not log-odds, finds the two steps longer than the one.
    """
    weights = np.maximum(MILD_SKEW * _meetings(4, [(0, 3), (1, 2), (2, 3)]), 1)
    return Case.of(btl_odds([10, 9, 3, 1]), weights)


def _shuffled(parts: Iterable[list[Case]], rng: np.random.Generator, target: Target) -> Cases:
    """The cases under labels that `rng` draws, less those too small to have the `target`."""
    large_enough = ([replace(case, target=target) for case in part if case.n >= target.min_items] for part in parts)
    return Cases(*([case.only(rng.permutation(case.n)) for case in part] for part in large_enough))


def cases(
    under: str,
    skewed: bool,
    rng: np.random.Generator,
    rounds: int = 1,
    target: Target = WHOLE_ORDER,
    most_games: float = math.inf,
) -> Cases:
    """The cases of the class `under`, with `skewed` or uniform sampling. Their labels are shuffled.

    `rng` draws the random ones, `rounds` times over. Those too small to have the `target` are left out. A random
    case gets less skew until it has at most `most_games`, or hardly any skew.
    """
    least_skew = 3  # so that the landmarks for size and for closeness stay cheap in a skewed cell

    def draw(n: int, near_tie: bool, shape: str = "star", skew: int = least_skew) -> Case:
        odds = _random_btl(n, near_tie, rng) if under == "btl" else _random_acyclic(n, under == "ln", near_tie, rng)
        pair_games = FINE_GAMES if near_tie or n < 6 else COARSE_GAMES
        case = Case.of(odds, _weights(shape, n, skew, rng) if skewed else 1, pair_games)
        while skewed and case.m > most_games and skew > least_skew:
            skew = max(skew // 2, least_skew)
            case = Case.of(odds, _weights(shape, n, skew, rng), pair_games)
        return case

    small = sorted(_three_items(under, skewed), key=lambda case: case.m)
    largest = draw(MOST_ITEMS, near_tie=False)
    few = max(LEAST_ITEMS + 1, target.min_items)
    closest = draw(few, near_tie=True)
    while closest.gap > LEAST_GAP:  # LN may have turned the near-tie down
        closest = draw(few, near_tie=True)
    landmarks = [largest, closest]

    if skewed:
        small += [_two_clusters(10), _detour(), _two_clusters(100)]
        landmarks.append(_most_skewed(target.min_items))
        shapes = ("star", "clusters", "chain", "one-pair", "scattered")
        plan = list(itertools.product(SIZES, shapes, (10, 100, MOST_SKEW))) * rounds
        rest = [draw(n, rng.random() < NEAR_TIE_SHARE, shape, skew) for n, shape, skew in plan]
        # Not among the small cases, which are always tried: an iteration over rows may take a minute on it.
        rest.append(_two_clusters(MOST_SKEW))
    else:
        count = 9 * rounds  # for each size
        rest = [draw(n, number < NEAR_TIE_SHARE * count) for n in SIZES for number in range(count)]
    rest.sort(key=lambda case: case.m)
    return _shuffled((small, landmarks, rest), rng, target)


def _pairs(graph: str, n: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    if graph == "ladder":  # each meets only its neighbours in strength
        return list(itertools.pairwise(range(n)))
    items = rng.permutation(n).tolist()
    tree = [(items[k], items[rng.integers(k)]) for k in range(1, n)]
    chosen = [pair for pair in itertools.combinations(items, 2) if rng.random() < 0.3]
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
        return Case.of(_random_btl(n, near_tie, rng), met, FINE_GAMES if near_tie else COARSE_GAMES)

    # Their steps are even and uneven, since a wrong guess at an unmet pair outweighs only a small one.
    small_weights = ([4, 2, 1], [9, 3, 2], [4, 3, 1], [12, 4, 3, 2], [12, 9, 3, 1])
    small = [case for weights in small_weights for case in _chains(weights)]
    closest = draw(max(4, target.min_items), "ladder", near_tie=True)
    assert closest.gap == LEAST_GAP  # no weight lies between the near-tie's two, so they are neighbours
    landmarks = [draw(MOST_ITEMS, "scattered", near_tie=False), closest]
    graphs = ("chain", "ring", "star", "tree", "two-sided", "ladder", "scattered")
    plan = list(itertools.product(SIZES, graphs)) * rounds
    drawn = [draw(n, graph, rng.random() < NEAR_TIE_SHARE) for n, graph in plan]
    rest = sorted((case for case in drawn if case.is_sparse), key=lambda case: case.m)
    return _shuffled((small, landmarks, rest), rng, target)


def league(n: int, kind: str, sparse: bool) -> np.ndarray:
    """Noise-free BTL wins among n items. In a "ladder" a lower number is better; otherwise a lower number modulo 3.

    In a "lopsided" league the two weaker tiers meet most. In a sparse one, items 3k to 3k + 2 meet few other trios.
    """
    items = np.arange(n)
    if kind == "ladder":
        return np.asarray(np.rint(1000 / (1 + 1.02 ** (items[:, None] - items))) * (items[:, None] != items))
    by_tier = [[1, 3, 9], [1, 1, 30], [1, 10, 1]] if kind == "lopsided" else [[1, 3, 9], [1, 1, 3], [1, 1, 1]]
    wins = np.array(by_tier, float)[np.ix_(items % 3, items % 3)] * (items[:, None] != items)
    trios = n // 3
    apart = (items[:, None] // 3 - items // 3) % trios
    near = np.isin(np.minimum(apart, trios - apart), [0, 1, int((trios - 1) ** 0.5)])
    return np.asarray(wins * near if sparse else wins)
