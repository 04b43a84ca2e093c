"""Which columns of a header hold the two items and their result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rankagg.errors import InputError, option
from rankagg.reading import cells
from rankagg.reading.comparisons import listed

LISTED_COLUMNS = 20
"""The most column names that a message lists."""

_NOUNS = ("", "model", "item", "player", "team", "option", "system", "candidate", "method", "name")
_SIDES = (("a", "b"), ("left", "right"), ("1", "2"), ("first", "second"), ("home", "away"), ("white", "black"))
_OUTCOMES = ("label", "outcome", "result", "choice", "preferred", "preference", "vote", "verdict", "win", "won")
_TIES = {"tie", "ties", "draw", "draws", "tied", "drawn", "istie", "isdraw", "winnertie", "bothbad", "tiebothbad"}
_WEIGHTS = ("weight", "weights")
_COUNTS = ("count", "counts", "n", "votes", "times", "freq", "frequency", "wins")


def _paired(words: Sequence[str], sides: tuple[str, str]) -> list[tuple[str, str]]:
    """The pairs of keywords with a side after or before each word, such as `modela, modelb` and `amodel, bmodel`."""
    a, b = sides
    pairs = []
    for word in words:
        pairs += [(word + a, word + b), (a + word, b + word)]
    return list(dict.fromkeys(pairs))


_ITEMS = {pair: sides for sides in _SIDES for pair in _paired(_NOUNS, sides) if pair != ("1", "2")}
"""The usual pairs of item columns, each with its sides. A bare `1, 2` is more likely a row of data."""


def result_options() -> str:
    """The three ways to name the result, for a message."""
    return f"{option('winner', 'COLUMN')}, {option('scores', 'A,B')} or {option('wins', 'A,B')}"


@dataclass(frozen=True)
class Choices:
    """The columns that the user named. A `weight` of "" turns the search for one off."""

    items: tuple[str, ...] | None = None
    winner: str | None = None
    scores: tuple[str, ...] | None = None
    wins: tuple[str, ...] | None = None
    weight: str | None = None
    cluster: str | None = None

    @property
    def paired_columns(self) -> tuple[str, ...]:
        """The columns that were named one for each side."""
        return (*(self.items or ()), *(self.scores or ()), *(self.wins or ()))

    @property
    def names_pairs(self) -> bool:
        return any((self.items, self.winner, self.scores, self.wins))


@dataclass(frozen=True)
class Layout:
    """Column indices. `kind` is "winner", "scores", "counts" or "winner-loser", and `results` are its columns."""

    kind: str
    header: tuple[str, ...]
    items: tuple[int, ...]
    results: tuple[int, ...]
    weight: int | None
    cluster: int | None

    @property
    def columns(self) -> list[int]:
        optional = [k for k in (self.weight, self.cluster) if k is not None]
        return sorted({*self.items, *self.results, *optional})

    def side_words(self) -> dict[str, int]:
        """The outcomes that mean the first item (0) or the second (1)."""
        names = cells.keyword(self.header[self.items[0]]), cells.keyword(self.header[self.items[1]])
        flipped = names[::-1] in _ITEMS  # the user gave `model_b` first, and "b" still means that column
        if flipped:
            names = names[::-1]
        own = _ITEMS.get(names)
        if own == ("home", "away"):
            words = [own, ("h", "a"), ("homewin", "awaywin")]
        elif own == ("white", "black"):
            words = [own, ("1-0", "0-1")]
        else:
            words = [("a", "b"), ("left", "right"), ("modela", "modelb"), ("first", "second"), own or names]
        sides = (1, 0) if flipped else (0, 1)
        return {word: side for pair in [*words, names] for word, side in zip(pair, sides)}

    def __str__(self) -> str:
        a, b, *results = (repr(self.header[k]) for k in (*self.items, *self.results))
        if self.kind == "winner-loser":
            said = f"{a} over {b}" + "".join(f", unless {column} marks a tie" for column in results)
        elif self.kind == "winner":
            said = f"{a} against {b}, decided by {results[0]}"
        elif self.kind == "scores":
            said = f"{a} against {b}, won by the higher of {results[0]} and {results[1]}"
        else:
            said = f"{a} against {b}, with wins counted in {results[0]} and {results[1]}"
            if results[2:]:
                said += f", and ties in {' and '.join(results[2:])}"
        if self.weight is not None:
            said += f", weighted by {self.header[self.weight]!r}"
        return said


class Header:
    """A row that may be the header, and look-ups in it."""

    def __init__(self, row: Sequence[str], source: str) -> None:
        self.names = tuple(map(cells.name, row))
        self.keys = [cells.keyword(name) for name in self.names]
        self.source = source

    def has(self, *names: str) -> bool:
        return all(cells.keyword(name) in self.keys for name in names)

    def index(self, name: str) -> int:
        """The one column with exactly this `name`, or else with its keyword."""
        found = [k for k, own in enumerate(self.names) if own == cells.name(name)]
        found = found or [k for k, key in enumerate(self.keys) if key == cells.keyword(name)]
        if not found:
            raise InputError(
                f"{self.source} has no column {name!r}; its columns are {listed(self.names, LISTED_COLUMNS)}"
            )
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns named {name!r}; rename all but one")
        return found[0]

    def one(self, options: Sequence[tuple[str, ...]], what: str, remedy: str) -> tuple[int, ...] | None:
        """The one of the `options` whose columns are all here. If two are, the error names `what` and the `remedy`."""
        present = [tuple(map(self.index, keys)) for keys in options if set(keys) <= set(self.keys)]
        found = list(dict.fromkeys(present))
        if len(found) > 1:
            either = " or ".join(",".join(self.names[k] for k in columns) for columns in found)
            raise InputError(f"{self.source}: {what} may be in {either}; choose with {remedy}")
        return found[0] if found else None

    def weight(self, chosen: str | None, *, counted: bool = False) -> int | None:
        """The `chosen` column of weights, or else a usual one. If wins are already `counted`, `n` is no weight."""
        if chosen is not None:
            return self.index(chosen) if chosen else None
        usual = _WEIGHTS if counted else _WEIGHTS + _COUNTS
        found = self.one([(key,) for key in usual], "the weight", option("weight", "COLUMN"))
        return found[0] if found else None


def _results(header: Header, items: tuple[int, ...], chosen: Choices) -> tuple[str, tuple[int, ...]] | None:
    """The kind of layout and its result columns, if the header has a result for the columns `items`."""
    ties = tuple(k for k, key in enumerate(header.keys) if key in _TIES)
    if chosen.winner:
        return "winner", (header.index(chosen.winner),)
    if chosen.scores:
        return "scores", tuple(map(header.index, chosen.scores))
    if chosen.wins:
        columns = tuple(map(header.index, chosen.wins))
        if len(columns) == 2:
            columns += tuple(k for k in ties if k not in columns)
        return "counts", columns
    names = (header.keys[items[0]], header.keys[items[1]])
    if names == ("winner", "loser"):
        return "winner-loser", ties or tuple(k for k, key in enumerate(header.keys) if key in ("outcome", "result"))
    if header.has("winner") and header.index("winner") not in items:
        return "winner", (header.index("winner"),)

    sides = [names, _sides_of(names)]  # beside `home_team`, a score may be `home_team_score` or `home_score`
    scores = [pair for side in sides for pair in _paired(("score", "goals", "points"), side)]
    wins = [pair for side in sides for pair in _paired(("wins", "win", "votes", "count", "winner"), side)]
    outcomes = [(key,) for key in _OUTCOMES]
    found = header.one([*outcomes, *scores, *wins, ("wins", "losses")], "the result", result_options())
    if found is None:
        return None
    if len(found) == 1:
        return "winner", found
    if tuple(header.keys[k] for k in found) in scores:
        return "scores", found
    return "counts", found + ties


def _sides_of(names: tuple[str, str]) -> tuple[str, str]:
    """The sides that two item columns stand for, in the columns' order."""
    if names in _ITEMS:
        return _ITEMS[names]
    if names[::-1] in _ITEMS:
        return _ITEMS[names[::-1]][::-1]
    return "a", "b"


def find_layout(header: Header, chosen: Choices) -> Layout | None:
    """The layout under this header, or None if it is not the header of a table of pairs."""
    if not header.has(*chosen.paired_columns):
        return None
    if chosen.winner and not header.has(chosen.winner):
        return None
    if chosen.items:
        options = [tuple(map(header.index, chosen.items))]
    else:
        options = [tuple(map(header.keys.index, pair)) for pair in _ITEMS if set(pair) <= set(header.keys)]
    fitting = []
    for pair in options:
        found = _results(header, pair, chosen)
        if found:
            fitting.append((pair, found))
    # `winner` names an item column only if it is not the result of two others.
    if not fitting and not chosen.items and header.has("winner", "loser"):
        return find_layout(header, replace(chosen, items=("winner", "loser")))
    if not fitting:
        return None
    if len(fitting) > 1:
        either = " or ".join(",".join(header.names[k] for k in items) for items, _ in fitting)
        raise InputError(f"{header.source}: the items may be in {either}; choose with {option('items', 'A,B')}")
    items, (kind, results) = fitting[0]
    if not chosen.items:
        items = tuple(header.index(header.keys[k]) for k in items)  # refuses a name that two columns share
    if items[0] == items[1] or len(set(results)) < len(results):
        raise InputError(f"{header.source}: one column is named for both sides; name two different columns")
    weight = header.weight(chosen.weight, counted=kind == "counts")
    cluster = header.index(chosen.cluster) if chosen.cluster else None
    return Layout(kind, header.names, items, results, weight, cluster)
