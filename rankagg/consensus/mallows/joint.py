"""The centre of the per-stage model, fitted together with θ: the order with the least sum of f_m(mean V_j).

The cost of the last stages depends only on the set of items in them, so the search runs over sets.
"""

import contextlib
from types import ModuleType

import numpy as np

from rankagg.consensus.effort import Effort
from rankagg.consensus.kemeny.approximations import greedy_order
from rankagg.consensus.kemeny.solve import SMALL
from rankagg.consensus.mallows.stages import best_stage_cost, fit_theta, stage_sizes
from rankagg.consensus.rankings import Statistics
from rankagg.errors import InputError
from rankagg.model.types import Floats, Ints

MAX_ITEMS = 500
EVERY_SET = 25
"""Up to this many items, a table of all 2^n sets settles any data."""
MAX_SETS = 2**25
"""The most that a layer's sets times the items may come to, which limits memory."""
CELLS = 2048
TOLERANCE = 1e-10
"""Centres whose mean log-likelihoods differ by less than this count as tied."""


def _members(bits: int) -> Floats:
    """`[set, item]`: 1 if the item is in the set."""
    return (np.arange(1 << bits)[:, None] >> np.arange(bits) & 1).astype(float)


def _all_sets(Q: Floats) -> Floats:
    """The least cost of each set, in NumPy."""
    members = _members(len(Q))
    means, sizes, least = members @ Q, members.sum(axis=1), np.zeros(len(members))
    for m in range(2, len(Q) + 1):
        sets = np.flatnonzero(sizes == m)[:, None]
        items = members[sets[:, 0]].nonzero()[1].reshape(-1, m)
        distinct, which = np.unique(means[sets, items], return_inverse=True)
        costs = best_stage_cost(m, distinct)[which.reshape(-1, m)]
        least[sets[:, 0]] = (costs + least[sets ^ 1 << items]).min(axis=1)
    return least


def _follow(Q: Floats, least: Floats) -> Ints:
    """The order that attains the least cost of the whole set."""
    rest, order = np.arange(len(Q)), []
    while len(rest) > 1:
        costs = best_stage_cost(len(rest), Q[np.ix_(rest, rest)].sum(axis=0))
        order.append(rest[(costs + least[(1 << rest).sum() ^ 1 << rest]).argmin()])
        rest = rest[rest != order[-1]]
    return np.array([*order, *rest])


def cost_table(n: int) -> Floats:
    """`[m, k]`: f_m and its slope, for cubic interpolation, where the mean is (k / CELLS)^4 of its uniform value.

    The fourth power smooths out the -v ln v at 0, which leaves an error of about 1e-12.
    """
    table, root = np.zeros((n + 1, CELLS + 2, 2)), np.arange(1, CELLS + 1) / CELLS
    for m in range(2, n + 1):
        mean = root**4 * (m - 1) / 2
        table[m, 1:-1, 0], table[m, 1:-1, 1] = best_stage_cost(m, mean), fit_theta([m], mean) * 4 * mean / root / CELLS
    return table


class _Search:
    def __init__(self, data: Statistics, effort: Effort) -> None:
        self.data, self.Q, self.n, self.effort = data, data.Q, len(data.items), effort
        self.order, self.cost, self.nodes, self.proved = np.arange(self.n), np.inf, 0, False

    def offer(self, order: Ints) -> None:
        cost = best_stage_cost(stage_sizes(self.n), self.data.stage_means(order)).sum()
        if cost < self.cost:
            self.order, self.cost = order, cost

    def run(self) -> None:
        compiled, table = self.effort.compiled("mallows.joint_sets"), cost_table(self.n)
        widest = MAX_SETS // self.n if self.n > EVERY_SET else 2**self.n >> 13
        for width in (widest >> halvings for halvings in range(24, -1, -4)):
            if width and self.beam(compiled, table, width):
                self.proved = True
                return
        if self.n <= EVERY_SET:
            least, half = np.zeros(1 << self.n), self.n // 2
            low, high = _members(half) @ self.Q[:half], _members(self.n - half) @ self.Q[half:]
            for block in range(len(high)):
                self.effort.check()
                compiled.fill(table, low, high, block, least)
                self.nodes += len(low)
            self.offer(_follow(self.Q, least))
            self.proved = True

    def beam(self, compiled: ModuleType, table: Floats, width: int) -> bool:
        """Build the centre from its end, keeping the `width` best sets of each size. True if that lost no rival."""
        n, whole, layers = self.n, True, []
        placed, spent = np.zeros((1, n), bool), np.zeros(1)
        by_share, batch = np.ascontiguousarray(self.Q.T.argsort(axis=1)), 1 + 10**7 // n**3
        for _ in range(n):
            found = []
            for start in range(0, len(spent), batch):
                self.effort.check()
                sets = placed[start : start + batch]
                steps, bounds = np.empty((2, *sets.shape))
                compiled.extend(table, self.Q, by_share, sets, steps, bounds)
                bounds += spent[start : start + batch, None]
                parent, item = np.nonzero(bounds < self.cost - TOLERANCE)
                found.append((parent + start, item, spent[parent + start] + steps[parent, item], bounds[parent, item]))
                self.nodes += len(sets)
            parent, item, spent, bound = map(np.concatenate, zip(*found))
            if not len(parent):
                return whole
            kept = np.argpartition(bound, 4 * width)[: 4 * width] if len(bound) > 4 * width else np.arange(len(bound))
            kept = kept[spent[kept].argsort()]
            placed = placed[parent[kept]] | (item[kept, None] == np.arange(n))
            first = np.unique(np.packbits(placed, axis=1).view(f"V{-(-n // 8)}"), return_index=True)[1]
            whole &= len(kept) == len(bound) and len(first) <= width
            first = first[bound[kept[first]].argsort()[:width]]
            placed, kept = placed[first], kept[first]
            spent = spent[kept]
            layers.append((parent[kept].astype(np.int32), item[kept].astype(np.int16)))
        order, at = [], 0
        for parents, items in reversed(layers):
            order.append(int(items[at]))
            at = parents[at]
        self.offer(np.array(order))
        return whole


def best_center(data: Statistics, effort: Effort, *, compile_above: int = SMALL) -> tuple[Ints, bool, int]:
    """The best centre found, whether it is proved, and the number of sets expanded."""
    n = len(data.items)
    if n > MAX_ITEMS:
        raise InputError(f"a fit with a theta for each stage is limited to {MAX_ITEMS} items, and there are {n:,}")
    if n <= compile_above:
        return _follow(data.Q, _all_sets(data.Q)), True, 2**n - n - 1
    search = _Search(data, effort)
    search.offer(greedy_order(data.wins))
    with contextlib.suppress(TimeoutError, KeyboardInterrupt):
        search.run()
    return search.order, search.proved, search.nodes
