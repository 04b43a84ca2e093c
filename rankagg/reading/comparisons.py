"""Comparisons as read from a file: counts for each compared pair, and the clusters that they came in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankagg.errors import InputError, Limit, option
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading.options import TIE_SHARES
from rankagg.reading.records import MAX_DENSE_ITEMS, Ballots, Records
from rankagg.wording import plural

MAX_ITEMS = 1_000_000
MAX_TOTAL = 1e15
"""Below 2^53, so that floats still count single games exactly."""


@dataclass(frozen=True, eq=False)
class Clusters:
    """Comparisons that share a value of `column`, such as the voter, and so may depend on each other."""

    column: str
    cluster: Ints
    """The cluster of each of the rows or rankings in `results`, from 0."""
    results: Records | Ballots

    @cached_property
    def counts(self) -> Floats:
        """How many times each cluster counts, which is once."""
        return np.ones(self.cluster.max(initial=-1) + 1)

    @property
    def size(self) -> int:
        """How many records the clusters hold."""
        return self.results.size if isinstance(self.results, Ballots) else len(self.cluster)

    def records(self) -> Iterator[Records]:
        """The results, in chunks."""
        if isinstance(self.results, Records):
            return self.results._replace(cluster=self.cluster).chunks()
        return (records._replace(cluster=self.cluster[records.cluster]) for records in self.results.counted())


@dataclass(frozen=True, eq=False)
class Covariate:
    """For each row, the number in the first of two `columns` less that in the second."""

    columns: tuple[str, str]
    differences: Floats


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
    has_venues: bool = False
    """Whether the items' columns are named for real sides, such as home and away."""
    covariates: tuple[Covariate, ...] = ()
    unused: tuple[Clusters, ...] = ()
    """The columns that serve no other purpose, as clusters, if `read` was asked to keep them."""

    def __post_init__(self) -> None:
        Limit(f"reading {self.reading.source}", MAX_ITEMS).check(self.n)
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
    def clusterings(self) -> tuple[Ballots | Clusters, ...]:
        """Each way in which the comparisons fall into clusters. There is none if they are independent."""
        return self.clusters or ((self.ballots,) if self.ballots else ())

    @cached_property
    def _pair_keys(self) -> Ints:
        return self.i.astype(np.int64) * self.n + self.j  # ascending, since the pairs are sorted

    @cached_property
    def _pair_table(self) -> Ints:
        table: np.ndarray = np.zeros(self.n**2, np.int32)
        table[self._pair_keys] = np.arange(len(self.i))
        return table

    def pair_index(self, first: Ints, second: Ints) -> Ints:
        """Where these pairs, in either order, are listed. One whose rows all weigh 0 gets the index of another."""
        keys = np.minimum(first, second, dtype=np.int64) * self.n + np.maximum(first, second)
        if self.n <= 2000:  # a table of all pairs then takes at most 16 MB, and is quicker than a search
            return np.asarray(self._pair_table.take(keys))
        return np.asarray(np.searchsorted(self._pair_keys[:-1], keys).astype(np.int32))

    @cached_property
    def row_pairs(self) -> Ints:
        """Where the pair of each of the `rows` is listed."""
        assert self.rows is not None
        return self.pair_index(self.rows.first, self.rows.second)

    def with_notes(self, notes: Iterable[str]) -> "Comparisons":
        """The same comparisons, with these further `notes` on how they were read."""
        return replace(self, reading=replace(self.reading, notes=(*self.reading.notes, *notes)))

    def clustered_by(self, columns: tuple[str, ...]) -> "Comparisons":
        """The same comparisons with only these `columns` of clusters."""
        known = {clusters.column: clusters for clusters in self.clusters}
        for column in columns:
            if column not in known:
                raise InputError(f"this data was read without {option('cluster', column)}; give that to read()")
        return replace(self, clusters=tuple(known[column] for column in columns))

    def pair_wins(self, ties: str = "half") -> tuple[Floats, Floats]:
        """The wins of i and of j in each pair. `ties` is as in `rank`."""
        share = tie_share(ties)
        if not self.ties.any():  # the arrays may be large, so they are not copied without need
            return self.wins_i, self.wins_j
        return self.wins_i + share * self.ties, self.wins_j + share * self.ties

    def matrix(self, ties: str = "half") -> Floats:
        """The dense `wins`: entry [i, j] counts the times that i beat j. `ties` is as in `rank`."""
        Limit("this needs a full matrix, which", MAX_DENSE_ITEMS).check(self.n)
        wins = np.zeros((self.n, self.n))
        wins[self.i, self.j], wins[self.j, self.i] = self.pair_wins(ties)
        return wins


def from_tally(items: Iterable[str], pairs: Records, reading: Reading, ballots: Ballots | None = None) -> Comparisons:
    """The comparisons of these `items`, whose `pairs` came from `tally`."""
    return Comparisons(tuple(items), pairs.first, pairs.second, pairs.wins, pairs.losses, pairs.ties, reading, ballots)


def from_wins(wins: Floats, items: list[str], reading: Reading) -> Comparisons:
    """The comparisons of the `items` in a matrix of `wins`. The `reading` gets its summary here."""
    notes = list(reading.notes)
    wins = wins.clip(max=2 * MAX_TOTAL)  # which is still refused, and overflows no sum first
    own = float(wins.trace())
    i, j = np.nonzero(np.triu(wins + wins.T, 1))
    if np.allclose(wins[i, j] + wins[j, i], 1, atol=0.011) and (wins[i, j] % 1).any():  # each may have two decimals
        notes.append("The entries are win rates, so each pair counts as one comparison; counts give real intervals.")
    elif own:
        notes.append(f"Left out {plural(own, 'self-comparison')} on the diagonal.")
    summary = f"a {len(wins)} by {len(wins)} matrix in which the row beats the column"
    reading = replace(reading, summary=summary, notes=tuple(notes), self_comparisons=own)
    return Comparisons(tuple(items), i, j, wins[i, j], wins[j, i], np.zeros(len(i)), reading)


def tie_share(ties: str) -> float:
    """How much of a win a tie gives each side, under the option `ties`."""
    if not isinstance(ties, str) or ties not in TIE_SHARES:
        raise InputError(f"ties must be {' or '.join(map(repr, TIE_SHARES))}, not {ties!r}")
    return TIE_SHARES[ties]
