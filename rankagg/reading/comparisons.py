"""Comparisons as read from a file: counts for each compared pair, and the independent units that they came in."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading.options import TIE_SHARES
from rankagg.reading.records import CHUNK, Records, decimals, tally

Order = tuple[tuple[int, ...], ...]

MAX_ITEMS = 1_000_000
MAX_DENSE_ITEMS = 10_000
"""A full matrix of this many items takes 800 MB."""
MAX_BALLOT_PAIRS = 500_000_000
MAX_TOTAL = 1e15
"""Below 2^53, so that floats still count single games exactly."""
COUNT_CAP = 1e100
"""Readers cut a count down to this. It is still refused as past `MAX_TOTAL`, but no sum or product overflows first."""
_TABLE_ITEMS = 2000
"""Up to this many items, a table of all pairs takes at most 16 MB, and is quicker than a search."""
_RATE_ROUNDING = 0.011
"""Two opposite win rates, each rounded to two places, add up to within this of 1."""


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

    def _spelled_out(self, units: list[int], length: int) -> tuple[Ints, Ints]:
        """A row for each of these ballots of one `length`: the items that it compares, best first, and their places."""
        width = self._width(length)
        items = np.empty((len(units), width), np.int64)
        places = np.full((len(units), width), self.n)  # an unranked item is below every place
        items[:, :length] = [[item for tied in self.orders[k] for item in tied] for k in units]
        places[:, :length] = [[place for place, tied in enumerate(self.orders[k]) for _ in tied] for k in units]
        if self.unranked == "last":
            missing = np.ones(items.shape, bool)
            np.put_along_axis(missing, items[:, :length], False, axis=1)
            items[:, length:] = np.nonzero(missing)[1].reshape(len(units), width - length)
        return items, places

    def records(self) -> Iterator[Records]:
        """The pairs of one copy of each ballot, in chunks."""
        by_length = defaultdict(list)  # ballots of one length fit in one array
        for unit, order in enumerate(self.orders):
            by_length[sum(map(len, order))].append(unit)
        if self.size > MAX_BALLOT_PAIRS:
            raise InputError(f"the distinct rankings hold {self.size:,} pairs; the limit is {MAX_BALLOT_PAIRS:,}")
        longest = max(by_length)
        span = self._width(longest)
        if longest * span > MAX_DENSE_ITEMS**2:
            raise InputError(f"one ranking may span {MAX_DENSE_ITEMS:,} items, but one spans {span:,}")

        for length, units in by_length.items():
            width = self._width(length)
            at_once = max(1, CHUNK // max(width, 1))
            for start in range(0, len(units), at_once):
                some = np.array(units[start : start + at_once])
                items, places = self._spelled_out(some.tolist(), length)
                step = max(1, at_once // len(some))
                for top in range(0, length, step):  # each of these positions against every later one
                    upper, lower = np.triu_indices(min(step, length - top), top + 1, width)
                    upper += top
                    ties = (places[:, upper] == places[:, lower]).ravel().astype(float)
                    yield Records(
                        first=items[:, upper].ravel(),
                        second=items[:, lower].ravel(),
                        wins=1 - ties,
                        losses=np.zeros(len(ties)),
                        ties=ties,
                        unit=some.repeat(len(upper)),
                    )

    def pairs(self) -> Records:
        """The totals of all voters, for each compared pair."""

        def counted(records: Records) -> Records:
            times = self.counts[records.unit]
            return records._replace(wins=records.wins * times, ties=records.ties * times)

        return tally(self.n, map(counted, self.records()), self.size, decimals(self.counts))


@dataclass(frozen=True, eq=False)
class Clusters:
    """Comparisons that share a value of `column`, such as the voter, and so may depend on each other."""

    column: str
    counts: Floats
    results: Records

    @property
    def unit(self) -> Ints:
        """Each row's cluster."""
        assert self.results.unit is not None
        return self.results.unit

    @property
    def size(self) -> int:
        """How many records the clusters hold."""
        return len(self.results.first)

    def records(self) -> Iterator[Records]:
        """The results, in chunks."""
        return self.results.chunks()


@dataclass(frozen=True)
class Reading:
    """How a source was read. `str()` gives it in a sentence or a few."""

    source: str
    format: str
    layout: str
    summary: str
    notes: tuple[str, ...] = ()
    self_comparisons: float = 0
    unknown_outcomes: int = 0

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
    clusters: tuple[Clusters, ...] = ()
    """One for each column that marks dependent rows."""
    rows: Records | None = None
    """The results of a table of pairs, in its order, and each with the item first that its row lists first."""
    sided: Bools | None = None
    """Which of the `rows` were not on neutral ground. It is None if their order says who won, and so is no side."""

    def __post_init__(self) -> None:
        if self.n > MAX_ITEMS:
            raise InputError(f"{self.reading.source} has {self.n:,} items; the limit is {MAX_ITEMS:,}")
        if not self.total <= MAX_TOTAL:  # written so that NaN fails too
            raise InputError(f"the counts of {self.reading.source} add up to more than the limit of {MAX_TOTAL:g}")

    def __repr__(self) -> str:
        return f"<Comparisons: {self.n} items, {len(self.i)} pairs, {self.total:g} comparisons>"

    @property
    def n(self) -> int:
        """The number of items."""
        return len(self.items)

    @property
    def total(self) -> float:
        """The number of comparisons, with ties."""
        return float(self.wins_i.sum() + self.wins_j.sum() + self.ties.sum())

    @property
    def units(self) -> tuple[Ballots | Clusters, ...]:
        """Each kind of lot that the comparisons came in. There is none if they are independent."""
        return (self.ballots,) if self.ballots else self.clusters

    @cached_property
    def _pair_keys(self) -> Ints:
        return self.i.astype(np.int64) * self.n + self.j  # ascending, since the pairs are sorted

    @cached_property
    def _pair_table(self) -> Ints:
        table: np.ndarray = np.zeros(self.n**2, np.int32)
        table[self._pair_keys] = np.arange(len(self.i))
        return table

    def pair_index(self, first: Ints, second: Ints) -> Ints:
        """Where these pairs are listed. One that is not, since its rows all weigh 0, gets the index of another.

        Parameters
        ----------
        first, second
            The two items of each pair, in either order.
        """
        keys = np.minimum(first, second, dtype=np.int64) * self.n + np.maximum(first, second)
        if self.n <= _TABLE_ITEMS:
            return np.asarray(self._pair_table.take(keys))
        return np.asarray(np.searchsorted(self._pair_keys[:-1], keys).astype(np.int32))

    @cached_property
    def row_pairs(self) -> Ints:
        """Where the pair of each of the `rows` is listed."""
        assert self.rows is not None
        return self.pair_index(self.rows.first, self.rows.second)

    def clustered_by(self, columns: tuple[str, ...]) -> "Comparisons":
        """The same comparisons with fewer columns of clusters.

        Parameters
        ----------
        columns
            The names of those to keep.
        """
        known = {clusters.column: clusters for clusters in self.clusters}
        for column in columns:
            if column not in known:
                raise InputError(f"this data was read without {option('cluster', column)}; give that to read()")
        return replace(self, clusters=tuple(known[column] for column in columns))

    def pair_wins(self, ties: str = "half") -> tuple[Floats, Floats]:
        """The wins of i and of j in each pair.

        Parameters
        ----------
        ties
            A tie is "half" a win for each side, or is left out with "drop".
        """
        share = tie_share(ties)
        return self.wins_i + share * self.ties, self.wins_j + share * self.ties

    def matrix(self, ties: str = "half") -> Floats:
        """The dense `wins`: entry [i, j] counts the times that i beat j.

        Parameters
        ----------
        ties
            A tie is "half" a win for each side, or is left out with "drop".
        """
        if self.n > MAX_DENSE_ITEMS:
            raise InputError(f"this needs a full matrix, which is limited to {MAX_DENSE_ITEMS:,} items; got {self.n:,}")
        wins = np.zeros((self.n, self.n))
        wins[self.i, self.j], wins[self.j, self.i] = self.pair_wins(ties)
        return wins


def from_tally(
    items: Iterable[str],
    pairs: Records,
    reading: Reading,
    *,
    ballots: Ballots | None = None,
) -> Comparisons:
    """The comparisons of these `items`, whose `pairs` came from `tally`."""
    return Comparisons(tuple(items), pairs.first, pairs.second, pairs.wins, pairs.losses, pairs.ties, reading, ballots)


def from_wins(wins: Floats, items: list[str], source: str, kind: str, notes: list[str]) -> Comparisons:
    """The comparisons of the `items` in a matrix of `wins`. `source`, `kind` and `notes` go into their `Reading`."""
    wins = wins.clip(max=COUNT_CAP)
    own = float(wins.trace())
    i, j = np.nonzero(np.triu(wins + wins.T, 1))
    if np.allclose(wins[i, j] + wins[j, i], 1, atol=_RATE_ROUNDING) and (wins[i, j] % 1).any():
        notes.append("The entries are win rates, so each pair counts as one comparison; counts give real intervals.")
    elif own:
        notes.append(f"Left out {plural(own, 'self-comparison')} on the diagonal.")
    summary = f"a {len(wins)} by {len(wins)} matrix in which the row beats the column"
    reading = Reading(source, kind, "matrix", summary, tuple(notes), own)
    return Comparisons(tuple(items), i, j, wins[i, j], wins[j, i], np.zeros(len(i)), reading)


def tie_share(ties: str) -> float:
    """How much of a win a tie gives each side, under the option `ties`."""
    if not isinstance(ties, str) or ties not in TIE_SHARES:
        raise InputError(f"ties must be {' or '.join(map(repr, TIE_SHARES))}, not {ties!r}")
    return TIE_SHARES[ties]


def plural(count: float, noun: str) -> str:
    """The `count` and its `noun`: a whole count in full, and any other to six digits."""
    if count == 1:
        return f"1 {noun}"
    if count == int(count):
        return f"{count:,.15g} {noun}s"
    return f"{count:,.6g} {noun}s"


def listed(names: Iterable[object], most: int = 8) -> str:
    """At `most` the first few `names`, and how many more there are."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    if len(texts) > most:
        return f"{shown} and {len(texts) - most:,} more"
    return shown
