"""Which columns of a header hold the two items and their result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rankagg.errors import InputError
from rankagg.reading import cells
from rankagg.reading.comparisons import listed

_NOUNS = ("", "model", "item", "player", "team", "option", "system", "candidate", "method", "name")
_SIDES = (("a", "b"), ("left", "right"), ("1", "2"), ("first", "second"), ("home", "away"), ("white", "black"))
_OUTCOMES = ("label", "outcome", "result", "choice", "preferred", "preference", "vote", "verdict", "win", "won")
_TIES = {"tie", "ties", "draw", "draws", "tied", "drawn", "istie", "isdraw", "winnertie", "bothbad", "tiebothbad"}
_WEIGHTS = ("weight", "weights")
_COUNTS = ("count", "counts", "n", "votes", "times", "freq", "frequency", "wins")


def _paired(words: Sequence[str], sides: tuple[str, str]) -> list[tuple[str, str]]:
    a, b = sides
    return list(dict.fromkeys(pair for word in words for pair in ((word + a, word + b), (a + word, b + word))))


_ITEMS = {pair: sides for sides in _SIDES for pair in _paired(_NOUNS, sides) if pair != ("1", "2")}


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
        return sorted({*self.items, *self.results, *(k for k in (self.weight, self.cluster) if k is not None)})

    def side_words(self) -> dict[str, int]:
        """The outcomes that mean the first item (0) or the second (1)."""
        names = cells.keyword(self.header[self.items[0]]), cells.keyword(self.header[self.items[1]])
        flipped = names[::-1] in _ITEMS
        names = names[::-1] if flipped else names
        own = _ITEMS.get(names)
        if own == ("home", "away"):
            words = [own, ("h", "a"), ("homewin", "awaywin")]
        elif own == ("white", "black"):
            words = [own, ("1-0", "0-1")]
        else:
            words = [("a", "b"), ("left", "right"), ("modela", "modelb"), ("first", "second"), own or names]
        return {word: side ^ flipped for pair in [*words, names] for side, word in enumerate(pair)}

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
            said += f", and ties in {' and '.join(results[2:])}" if results[2:] else ""
        return said + ("" if self.weight is None else f", weighted by {self.header[self.weight]!r}")


class Header:
    """A row that may be the header, and look-ups in it."""

    def __init__(self, row: Sequence[str], source: str) -> None:
        self.names = tuple(map(cells.name, row))
        self.keys = [cells.keyword(name) for name in self.names]
        self.source = source

    def has(self, *names: str) -> bool:
        return all(cells.keyword(name) in self.keys for name in names)

    def index(self, name: str) -> int:
        found = [k for k, own in enumerate(self.names) if own == cells.name(name)]
        found = found or [k for k, key in enumerate(self.keys) if key == cells.keyword(name)]
        if not found:
            raise InputError(f"{self.source} has no column {name!r}; its columns are {listed(self.names, 20)}")
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns named {name!r}; rename all but one")
        return found[0]

    def one(self, options: Sequence[tuple[str, ...]], what: str, remedy: str) -> tuple[int, ...] | None:
        """The one option whose columns are all here."""
        found = list(dict.fromkeys(tuple(map(self.index, o)) for o in options if set(o) <= set(self.keys)))
        if len(found) > 1:
            either = " or ".join(",".join(self.names[k] for k in option) for option in found)
            raise InputError(f"{self.source}: {what} may be in {either}; choose with {remedy}")
        return found[0] if found else None

    def weight(self, chosen: str | None, *, counted: bool = False) -> int | None:
        if chosen is not None:
            return self.index(chosen) if chosen else None
        usual = _WEIGHTS if counted else _WEIGHTS + _COUNTS
        found = self.one([(key,) for key in usual], "the weight", "--weight COLUMN")
        return found[0] if found else None


def _results(header: Header, items: tuple[int, ...], chosen: Choices) -> tuple[str, tuple[int, ...]] | None:
    ties = tuple(k for k, key in enumerate(header.keys) if key in _TIES)
    if chosen.winner:
        return "winner", (header.index(chosen.winner),)
    if chosen.scores:
        return "scores", tuple(map(header.index, chosen.scores))
    if chosen.wins:
        columns = tuple(map(header.index, chosen.wins))
        return "counts", columns if len(columns) > 2 else columns + tuple(k for k in ties if k not in columns)
    names = (header.keys[items[0]], header.keys[items[1]])
    if names == ("winner", "loser"):
        return "winner-loser", ties or tuple(k for k, key in enumerate(header.keys) if key in ("outcome", "result"))
    if header.has("winner") and header.index("winner") not in items:
        return "winner", (header.index("winner"),)
    flipped = _ITEMS.get(names[::-1])
    sides = [names, _ITEMS.get(names, (flipped[1], flipped[0]) if flipped else ("a", "b"))]
    scores = [pair for side in sides for pair in _paired(("score", "goals", "points"), side)]
    wins = [pair for side in sides for pair in _paired(("wins", "win", "votes", "count", "winner"), side)]
    options = [*((key,) for key in _OUTCOMES), *scores, *wins, ("wins", "losses")]
    found = header.one(options, "the result", "--winner COLUMN, --scores A,B or --wins A,B")
    if found is None:
        return None
    if len(found) == 1:
        return "winner", found
    return ("scores", found) if tuple(header.keys[k] for k in found) in scores else ("counts", found + ties)


def find_layout(header: Header, chosen: Choices) -> Layout | None:
    """The layout under this header, or None if it is not the header of a table of pairs."""
    if not header.has(*(chosen.items or ()), *(chosen.scores or ()), *(chosen.wins or ())):
        return None
    if chosen.winner and not header.has(chosen.winner):
        return None
    if chosen.items:
        options = [tuple(map(header.index, chosen.items))]
    else:
        options = [tuple(map(header.keys.index, pair)) for pair in _ITEMS if set(pair) <= set(header.keys)]
    fitting = [(pair, found) for pair in options if (found := _results(header, pair, chosen))]
    if not fitting and not chosen.items and header.has("winner", "loser"):
        return find_layout(header, replace(chosen, items=("winner", "loser")))
    if not fitting:
        return None
    if len(fitting) > 1:
        either = " or ".join(",".join(header.names[k] for k in items) for items, _ in fitting)
        raise InputError(f"{header.source}: the items may be in {either}; choose with --items A,B")
    items, (kind, results) = fitting[0]
    if not chosen.items:
        items = tuple(header.index(header.keys[k]) for k in items)  # refuses a name that two columns share
    if items[0] == items[1] or len(set(results)) < len(results):
        raise InputError(f"{header.source}: one column is named for both sides; name two different columns")
    weight = header.weight(chosen.weight, counted=kind == "counts")
    return Layout(kind, header.names, items, results, weight, header.index(chosen.cluster) if chosen.cluster else None)
