"""The distributions that an audit tries, each with a small whole number of games for every pair."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankagg.checking.optimality import Optimum
from rankagg.counterexamples import grid
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions
from rankagg.model.types import Floats, Ints, Numbers

MOST_ITEMS = 12
LEAST_GAP = 0.01
MOST_SKEW = 1000
MILD_SKEW = 20
SIZES = (3, 4, 5, 6, 7, 8, 9, 10, 11, MOST_ITEMS)
SHAPES = ("star", "clusters", "chain", "one-pair", "scattered")


@dataclass(frozen=True, eq=False)
class Case:
    odds: Ints
    """Item i beats item j `odds[i, j]` times for every `odds[j, i]` times that it loses."""
    games: Ints

    @classmethod
    def of(cls, odds: Ints, weights: Ints | int = 1, most_games: int = 600) -> "Case":
        """Games in about these proportions: enough to realise the odds exactly, unless that is over `most_games`."""
        units = (odds + odds.T) // np.gcd(odds, odds.T).clip(1)
        common, weights = math.lcm(*units[units > 0].tolist()), weights * (units > 0)
        if common <= 20 or weights.max() == 1:
            clear = math.ceil(2 / cls(odds, weights).gap)  # so that rounding leaves every majority standing
            return cls(odds, weights * min(common, max(most_games, clear)))
        lightest = int(units[weights == 1].max())
        least = int((units * (lightest // units.clip(1)))[weights == 1].min())
        wanted = np.where(weights > 1, np.maximum(weights * least, lightest), lightest)
        return cls(odds, units * np.maximum(wanted // units.clip(1), 1))

    @property
    def n(self) -> int:
        return len(self.odds)

    @cached_property
    def m(self) -> int:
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
        return np.asarray(self.odds / (self.odds + self.odds.T).clip(1))

    @cached_property
    def gap(self) -> float:
        """By how much the two sides' win rates differ in the closest pair."""
        return round(float(abs(self.shares - self.shares.T)[self.games > 0].min()), 6)

    @property
    def P(self) -> Numbers:
        return np.asarray(fractions(self.odds.T) / (self.odds + self.odds.T).clip(1).astype(object))

    @cached_property
    def optimum(self) -> Optimum:
        return Optimum(Distribution(self.shares.T, self.games.astype(float)))

    def wins(self, scale: int = 1) -> Floats:
        """Noise-free counts."""
        return np.rint(self.shares * self.games * scale)

    def only(self, items: Sequence[int] | Ints) -> "Case":
        """These items, renamed 0, 1, and so on."""
        kept = np.ix_(np.array(items), np.array(items))
        return Case(self.odds[kept], self.games[kept])


def btl_odds(weights: Sequence[int] | Ints) -> Ints:
    return np.where(np.eye(len(weights)), 0, np.asarray(weights)[:, None])


def _btl(n: int, near_tie: bool, rng: np.random.Generator) -> Ints:
    if not near_tie:
        return btl_odds(np.sort(rng.choice(np.arange(1, rng.choice([n + 2, 2 * n, 4 * n])), n, replace=False))[::-1])
    others = np.array([10, 20, 30, 40, 50, 60, 75, 120, 150, 200, 300, 500])
    return btl_odds(np.sort([101, 99, *rng.choice(others, n - 2, replace=False)])[::-1])


def _acyclic(n: int, low_noise: bool, near_tie: bool, rng: np.random.Generator) -> Ints:
    """Redraw entries of an even matrix. For LN, keep only the draws that leave the totals `LEAST_GAP` apart."""
    total = 200 if near_tie else 20
    odds = np.triu(np.full((n, n), total * 3 // 5), 1)
    odds += np.tril(total - odds.T, -1)
    pairs = np.transpose(np.triu_indices(n, 1))
    close = int(rng.integers(n - 1)) if near_tie else -1
    draws = [(i, j, int(rng.integers(total // 2 + 1, total))) for i, j in rng.choice(pairs, 3 * len(pairs)).tolist()]
    for i, j, wins in [(close, close + 1, 101)] * near_tie + [d for d in draws if d[:2] != (close, close + 1)]:
        before = odds[i, j]
        odds[i, j], odds[j, i] = wins, total - wins
        if low_noise and np.diff(odds.sum(1)).max() > -LEAST_GAP * total:
            odds[i, j], odds[j, i] = before, total - before
    return odds


def _weights(shape: str, n: int, ratio: int, rng: np.random.Generator) -> Ints:
    """How often each pair meets, from 1 to `ratio`."""
    places = rng.permutation(n)
    first, second = np.minimum.outer(places, places), np.maximum.outer(places, places)
    if shape == "scattered":
        powers = rng.random((n, n))[first, second]
        powers[(first == 0) & (second == 1)], powers[(first == 0) & (second == 2)] = 0, 1
        return np.asarray(np.rint(ratio**powers), dtype=np.int64)
    heavy = {
        "star": first == 0,
        "clusters": (first < n // 2) == (second < n // 2),
        "chain": second - first == 1,
        "one-pair": second == 1,
    }[shape]
    return np.where(heavy, ratio, 1)


def _three_items(under: str, skewed: bool) -> Iterator[Case]:
    """The smallest matrices, in the order of the counterexample search."""
    if under == "btl":
        matrices = [btl_odds(w) for w in ([4, 2, 1], [9, 3, 1], [3, 2, 1], [4, 3, 2], [6, 3, 2], [5, 4, 1])]
    else:
        matrices = [P.T for denominator in range(3, 11) for P in grid.numerators(under, 3, denominator)]
    patterns = grid.pair_weights(3)[1:] if skewed else np.ones((1, 3), dtype=int)
    for k, odds in enumerate(matrices):
        for a, b, c in patterns if k < 10 or not skewed else patterns[[k % len(patterns)]]:
            yield Case.of(odds, np.array([[0, a, b], [a, 0, c], [b, c, 0]]))


def cases(under: str, skewed: bool, rng: np.random.Generator, rounds: int = 1) -> list[list[Case]]:
    """Three lists with shuffled labels: small cases; the landmarks that a pass needs; and the rest, cheapest first."""

    def draw(n: int, near_tie: bool, shape: str = "star", ratio: int = 10) -> Case:
        odds = _btl(n, near_tie, rng) if under == "btl" else _acyclic(n, under == "ln", near_tie, rng)
        weights = _weights(shape, n, ratio, rng) if skewed else 1
        return Case.of(odds, weights, 200 if near_tie or n < 6 else 60)

    small = sorted(_three_items(under, skewed), key=lambda case: case.m)
    landmarks = [draw(MOST_ITEMS, False, ratio=3), draw(4, True, ratio=3)]
    while landmarks[1].gap > LEAST_GAP:
        landmarks[1] = draw(4, True, ratio=3)
    if skewed:
        landmarks += [Case.of(btl_odds([4, 2, 1]), _weights("star", 3, MOST_SKEW, rng))]
        small += [Case.of(btl_odds([6, 3, 2, 1]), np.kron([[r, 1], [1, r]], [[1, 1], [1, 1]])) for r in (10, MOST_SKEW)]
        plan = [(n, shape, ratio) for n in SIZES for shape in SHAPES for ratio in (10, 100, MOST_SKEW)]
        rest = [draw(n, rng.random() < 0.3, shape, ratio) for n, shape, ratio in plan * rounds]
    else:
        rest = [draw(n, k % 3 == 0) for n in SIZES for k in range(9 * rounds)]
    rest.sort(key=lambda case: case.m)
    return [[case.only(rng.permutation(case.n)) for case in part] for part in (small, landmarks, rest)]
