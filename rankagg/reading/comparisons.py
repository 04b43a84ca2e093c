"""Comparisons as read from a file: counts for each compared pair, and the independent units that they came in."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Floats, Ints

Order = tuple[tuple[int, ...], ...]

MAX_ITEMS = 1_000_000
MAX_DENSE_ITEMS = 10_000
MAX_BALLOT_PAIRS = 500_000_000
MAX_TOTAL = 1e15
_CHUNK = 1_000_000


class Records(NamedTuple):
    """Results between `first[k]` and `second[k]`. `unit[k]` is the ballot or cluster that gave them."""

    first: Ints
    second: Ints
    wins: Floats
    losses: Floats
    ties: Floats
    unit: Ints | None = None

    def take(self, which: Any) -> "Records":
        first, second, wins, losses, ties, unit = self
        unit = None if unit is None else unit[which]
        return Records(first[which], second[which], wins[which], losses[which], ties[which], unit)

    def upright(self) -> "Records":
        """The same results with the lower index first."""
        swap = self.first > self.second
        wins, losses = np.where(swap, self.losses, self.wins), np.where(swap, self.wins, self.losses)
        return Records(
            np.minimum(self.first, self.second), np.maximum(self.first, self.second), wins, losses, self.ties, self.unit
        )


def _merge(n: int, records: Records) -> Records:
    records = records.upright()
    keys = records.first * n + records.second
    pairs, keys = (np.arange(n * n), keys) if n * n <= 2 * len(keys) else np.unique(keys, return_inverse=True)
    wins, losses, ties = (np.bincount(keys, counts, len(pairs)).astype(float) for counts in records[2:5])
    return Records(pairs // n, pairs % n, wins, losses, ties).take(wins + losses + ties > 0)


def tally(n: int, chunks: Iterable[Records]) -> Records:
    """One record for each compared pair, sorted, with the lower index first."""
    parts: list[Records] = []

    def merged() -> Records:
        first, second, wins, losses, ties = (np.concatenate(field) for field in zip(*(part[:5] for part in parts)))
        return _merge(n, Records(first, second, wins, losses, ties))

    for chunk in chunks:
        parts.append(_merge(n, chunk))
        if sum(len(part.first) for part in parts[1:]) > max(_CHUNK, len(parts[0].first)):
            parts = [merged()]
    if not parts:
        return Records(*(np.zeros(0, np.int64),) * 2, *(np.zeros(0),) * 3)
    return parts[0] if len(parts) == 1 else merged()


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
        return all(len(tied) == 1 for order in self.orders for tied in order)

    @property
    def complete(self) -> bool:
        return all(sum(map(len, order)) == self.n for order in self.orders)

    @property
    def size(self) -> int:
        """How many pairs the distinct rankings hold."""
        lengths = np.array([sum(map(len, order)) for order in self.orders])
        return int((lengths * (lengths - 1) // 2 + lengths * (self.n - lengths) * (self.unranked == "last")).sum())

    def records(self) -> Iterator[Records]:
        """The pairs of one copy of each ballot, in chunks that keep a ballot whole."""
        by_length = defaultdict(list)
        for unit, order in enumerate(self.orders):
            by_length[sum(map(len, order))].append(unit)
        last = self.unranked == "last"
        if self.size > MAX_BALLOT_PAIRS:
            raise InputError(f"the distinct rankings hold {self.size:,} pairs; the limit is {MAX_BALLOT_PAIRS:,}")
        if (longest := max(by_length)) * (self.n if last else longest) > MAX_DENSE_ITEMS**2:
            raise InputError(
                f"one ranking may span {MAX_DENSE_ITEMS:,} items, but one spans {max(longest, self.n * last):,}"
            )
        for length, units in by_length.items():
            width = self.n if last else length
            upper, lower = np.triu_indices(length, 1, width)
            step = max(1, _CHUNK // max(len(upper), width, 1))
            for start in range(0, len(units), step):
                some = units[start : start + step]
                items, places = np.empty((len(some), width), np.int64), np.full((len(some), width), self.n)
                items[:, :length] = [[item for tied in self.orders[k] for item in tied] for k in some]
                places[:, :length] = [[p for p, tied in enumerate(self.orders[k]) for _ in tied] for k in some]
                if last:
                    missing = np.ones(items.shape, bool)
                    np.put_along_axis(missing, items[:, :length], False, axis=1)
                    items[:, length:] = np.nonzero(missing)[1].reshape(len(some), width - length)
                ties = (places[:, upper] == places[:, lower]).ravel().astype(float)
                first, second = items[:, upper].ravel(), items[:, lower].ravel()
                yield Records(first, second, 1 - ties, np.zeros(len(ties)), ties, np.repeat(some, len(upper)))

    def pairs(self) -> Records:
        def counted(records: Records) -> Records:
            times = self.counts[records.unit]
            return records._replace(wins=records.wins * times, ties=records.ties * times)

        return tally(self.n, map(counted, self.records()))


@dataclass(frozen=True, eq=False)
class Clusters:
    """Comparisons that share a value of `column`, such as the voter, and so may depend on each other."""

    column: str
    counts: Floats
    results: Records

    @property
    def size(self) -> int:
        return len(self.results.first)

    def records(self) -> Iterator[Records]:
        yield self.results


@dataclass(frozen=True)
class Reading:
    """How a source was read. `str()` gives it in a sentence or a few."""

    source: str
    format: str
    layout: str
    summary: str
    notes: tuple[str, ...] = ()
    self_comparisons: float = 0

    def __str__(self) -> str:
        return " ".join([f"Read {self.source} ({self.format}): {self.summary}.", *self.notes])


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons:
    """`items[i[k]]` beat `items[j[k]]` `wins_i[k]` times, lost `wins_j[k]` times and tied `ties[k]` times.

    Only compared pairs are listed, once each, with i < j.
    """

    items: tuple[str, ...]
    i: Ints
    j: Ints
    wins_i: Floats
    wins_j: Floats
    ties: Floats
    reading: Reading
    ballots: Ballots | None = None
    clusters: Clusters | None = None

    def __post_init__(self) -> None:
        if self.n > MAX_ITEMS:
            raise InputError(f"{self.reading.source} has {self.n:,} items; the limit is {MAX_ITEMS:,}")
        if not self.total <= MAX_TOTAL:
            raise InputError(f"the counts of {self.reading.source} add up to more than the limit of {MAX_TOTAL:g}")

    def __repr__(self) -> str:
        return f"<Comparisons: {self.n} items, {len(self.i)} pairs, {self.total:g} comparisons>"

    @property
    def n(self) -> int:
        return len(self.items)

    @property
    def total(self) -> float:
        return float(self.wins_i.sum() + self.wins_j.sum() + self.ties.sum())

    @property
    def units(self) -> Ballots | Clusters | None:
        """What is independent, if single comparisons are not."""
        return self.clusters or self.ballots

    def pair_wins(self, ties: str = "half") -> tuple[Floats, Floats]:
        """The wins of i and of j in each pair, with a tie as `"half"` a win for each or left out (`"drop"`)."""
        share = tie_share(ties)
        return self.wins_i + share * self.ties, self.wins_j + share * self.ties

    def matrix(self, ties: str = "half") -> Floats:
        """The dense `wins`: entry [i, j] counts the times that i beat j."""
        if self.n > MAX_DENSE_ITEMS:
            raise InputError(f"this needs a full matrix, which is limited to {MAX_DENSE_ITEMS:,} items; got {self.n:,}")
        wins = np.zeros((self.n, self.n))
        wins[self.i, self.j], wins[self.j, self.i] = self.pair_wins(ties)
        return wins


def tie_share(ties: str) -> float:
    if ties not in ("half", "drop"):
        raise InputError(f"ties must be 'half' or 'drop', not {ties!r}")
    return 0.5 if ties == "half" else 0.0


def plural(count: float, noun: str) -> str:
    return f"{count:,.15g} {noun}{'' if count == 1 else 's'}" if count == int(count) else f"{count:,.6g} {noun}s"


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    shown = [str(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
