"""Results between pairs of items, whole rankings with the pairs that they hold, and the totals of either."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rankagg.errors import InputError, Limit
from rankagg.model.types import Floats, Ints

CHUNK = 100_000
"""About how many records are worked on at once."""
MAX_DECIMALS = 12
"""A count with more decimals than this is a float written out, and not a number that somebody typed."""


class Records(NamedTuple):
    """Results between `first[k]` and `second[k]`. `cluster[k]` is the ballot or cluster that gave them."""

    first: Ints
    second: Ints
    wins: Floats
    losses: Floats
    ties: Floats
    cluster: Ints | None = None

    def take(self, which: Any) -> "Records":
        """The records that `which` picks, as a mask, a slice or indices."""
        return Records._make(None if field is None else field[which] for field in self)

    def chunks(self) -> Iterator["Records"]:
        return (self.take(slice(start, start + CHUNK)) for start in range(0, len(self.first), CHUNK))

    def upright(self) -> "Records":
        """The same results with the lower index first, and all in 64 bits."""
        swap = self.first > self.second
        return self._replace(
            first=np.minimum(self.first, self.second, dtype=np.int64),
            second=np.maximum(self.first, self.second, dtype=np.int64),
            wins=np.where(swap, self.losses, self.wins).astype(float),
            losses=np.where(swap, self.wins, self.losses).astype(float),
            ties=self.ties.astype(float),
        )


def is_function_of(values: Ints, keys: Ints) -> bool:
    """Whether equal `keys`, which count from 0, always have equal `values`."""
    by_key = np.zeros(keys.max(initial=0) + 1, values.dtype)
    by_key[keys] = values
    return bool((by_key[keys] == values).all())


def decimals(counts: Floats) -> int:
    """The fewest decimals that write all `counts`, or one more than `MAX_DECIMALS`."""
    counts = counts[np.rint(counts) != counts]  # most are whole, and this is far quicker than `round`
    for places in range(MAX_DECIMALS + 1):
        counts = counts[counts.round(places) != counts]
        if not len(counts):
            return places
    return MAX_DECIMALS + 1


def rounded(totals: Floats, places: int) -> Floats:
    """The `totals` of counts with so many decimal `places`, to as many: 0.1 + 0.2 is 0.3."""
    return totals.round(places) if 0 < places <= MAX_DECIMALS else totals


def _merged(keys: list[Ints], counts: list[Floats]) -> tuple[Ints, Floats]:
    distinct, bins = np.unique(np.concatenate(keys), return_inverse=True)
    return distinct, np.array([np.bincount(bins, row, len(distinct)) for row in np.hstack(counts)], dtype=float)


def tally(n: int, chunks: Iterable[Records], size: int, places: int) -> Records:
    """One record for each pair of the `n` items that the `chunks` compare, sorted, with the lower index first.

    The chunks hold `size` records. Their counts have so many decimal `places`.
    """
    # The pairs are numbered in order. Those of item i with the later items start at `starts[i]`.
    starts = np.append(0, np.arange(n)[::-1].cumsum())
    offsets = starts[:n] - np.arange(1, n + 1)
    index = np.int32 if n * n < 2**31 else np.int64  # half the memory, wherever even i × n + j cannot overflow
    is_dense = starts[n] <= 2 * size  # a bin for every pair then costs no more than the records, and needs no sort
    keys = [np.zeros(0, np.int64)]
    counts = [np.zeros((3, starts[n] if is_dense else 0))]
    for first, second, *results, _ in map(Records.upright, chunks):
        if is_dense:
            for total, result in zip(counts[0], results):
                if result.any():  # memory that stays 0 is never touched, and so is not taken
                    np.add.at(total, offsets[first] + second, result)
            continue
        keys.append(offsets[first] + second)
        counts.append(np.array(results))
        # Merging only when the new parts outgrow the merged one bounds both the memory and the repeated work.
        if sum(map(len, keys)) > 2 * len(keys[0]) + 10 * CHUNK:
            keys[0], counts[0] = _merged(keys, counts)
            del keys[1:], counts[1:]
    if not is_dense:
        keys[0], counts[0] = _merged(keys, counts)
    pairs: np.ndarray = np.arange(starts[n], dtype=index) if is_dense else keys[0].astype(index)
    totals = counts[0]
    is_compared = np.asarray(totals.any(0))
    if not is_compared.all():
        pairs = pairs[is_compared]
        totals = totals[:, is_compared]
    with_later = np.diff(np.searchsorted(pairs, starts.astype(index)))
    lower: np.ndarray = np.arange(n, dtype=index).repeat(with_later)
    pairs -= offsets.astype(index).repeat(with_later)  # which leaves the second item
    return Records(lower, pairs, *rounded(totals, places))


Order = tuple[tuple[int, ...], ...]

MAX_DENSE_ITEMS = 10_000
"""A full matrix of this many items takes 800 MB."""


@dataclass(frozen=True, eq=False)
class Ballots:
    """`counts[k]` voters gave `orders[k]`: groups of tied items, best first, as indices into the items.

    An order lists only what the voter ranked. `unranked` says what the rest means: "ignore" (not compared) or "last"
    (below every ranked item, and not compared with each other).
    """

    n: int
    orders: tuple[Order, ...]
    counts: Floats
    unranked: str = "ignore"

    @property
    def strict(self) -> bool:
        """Whether no ranking has a tie."""
        return all(len(tied) == 1 for order in self.orders for tied in order)

    @property
    def complete(self) -> bool:
        """Whether every ranking lists every item."""
        return all(sum(map(len, order)) == self.n for order in self.orders)

    @property
    def size(self) -> int:
        """How many pairs the distinct rankings hold."""
        lengths = np.array([sum(map(len, order)) for order in self.orders])
        pairs = lengths * (lengths - 1) // 2
        if self.unranked == "last":
            pairs += lengths * (self.n - lengths)
        return int(pairs.sum())

    def _width(self, length: int) -> int:
        """How many items a ranking of this `length` compares."""
        return self.n if self.unranked == "last" else length

    def _spelled_out(self, ballots: list[int], length: int) -> tuple[Ints, Ints]:
        """A row for each of these ballots of one `length`: the items that it compares, best first, and their places."""
        width = self._width(length)
        items = np.empty((len(ballots), width), np.int64)
        places = np.full((len(ballots), width), self.n)  # an unranked item is below every place
        items[:, :length] = [[item for tied in self.orders[k] for item in tied] for k in ballots]
        places[:, :length] = [[place for place, tied in enumerate(self.orders[k]) for _ in tied] for k in ballots]
        if self.unranked == "last":
            missing = np.ones(items.shape, bool)
            np.put_along_axis(missing, items[:, :length], False, axis=1)
            items[:, length:] = np.nonzero(missing)[1].reshape(len(ballots), width - length)
        return items, places

    def records(self) -> Iterator[Records]:
        """The pairs of one copy of each ballot, in chunks."""
        by_length = defaultdict(list)  # ballots of one length fit in one array
        for k, order in enumerate(self.orders):
            by_length[sum(map(len, order))].append(k)
        Limit("a file of rankings", 500_000_000, "pairs in its distinct rankings").check(self.size)
        longest = max(by_length)
        span = self._width(longest)
        if longest * span > MAX_DENSE_ITEMS**2:
            raise InputError(f"one ranking may span {MAX_DENSE_ITEMS:,} items, but one spans {span:,}")

        for length, ballots in by_length.items():
            width = self._width(length)
            at_once = max(1, CHUNK // max(width, 1))
            for start in range(0, len(ballots), at_once):
                some = np.array(ballots[start : start + at_once])
                items, places = self._spelled_out(some.tolist(), length)
                step = max(1, at_once // len(some))
                for top in range(0, length, step):  # each of these positions against every later one
                    upper, lower = np.triu_indices(min(step, length - top), top + 1, width)
                    upper += top
                    ties = (places[:, upper] == places[:, lower]).ravel().astype(float)
                    first, second = items[:, upper].ravel(), items[:, lower].ravel()
                    yield Records(first, second, 1 - ties, np.zeros(len(ties)), ties, some.repeat(len(upper)))

    def counted(self) -> Iterator[Records]:
        """The pairs of each ballot, times its count, in chunks."""
        for records in self.records():
            times = self.counts[records.cluster]
            yield records._replace(wins=records.wins * times, ties=records.ties * times)
