"""Which columns of a header hold the two items and their result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rankagg.errors import InputError, option
from rankagg.reading.header import Header
from rankagg.reading.options import Choices, cluster_names

_NOUNS = ("name", "team", "model", "player", "item", "option", "system", "candidate", "method", "generator")
_SIDES = (("a", "b"), ("left", "right"), ("1", "2"), ("first", "second"), ("home", "away"), ("white", "black"))
_OUTCOMES = ("label", "outcome", "result", "choice", "preferred", "preference", "vote", "verdict", "win", "won")
_SCORE_CELLS = ("score", "ft", "fulltime", "finalscore")
"""Columns that hold both scores, as in 2-1."""
_TIES = {"tie", "ties", "draw", "draws", "tied", "drawn", "istie", "isdraw", "winnertie", "bothbad", "tiebothbad"}
_CLUSTERED = """question prompt instruction query task judge worker voter annotator rater user reviewer evaluator
    labeler respondent participant"""
_CLUSTERS = {noun + suffix for noun in _CLUSTERED.split() for suffix in ("", "id", "name", "text")}
_CLUSTERS |= {"qid", "uid", "judgemodel"}
_NEUTRAL = ("neutral", "isneutral", "neutralsite", "neutralvenue", "neutralground", "neutralfield")

Side = tuple[int, ...]
"""The columns of one item's name. There is mostly one."""


def _paired(words: Iterable[str], sides: tuple[str, str]) -> list[tuple[str, str]]:
    """The pairs of keywords with a side after or before each word, such as `modela, modelb` and `amodel, bmodel`."""
    a, b = sides
    return [pair for word in words for pair in [(word + a, word + b), (a + word, b + word)]]


_ITEMS = {pair: sides for sides in _SIDES for pair in _paired(["", *_NOUNS], sides) if pair != ("1", "2")}
"""The usual pairs of item columns, each with its sides. A bare `1, 2` is more likely a row of data."""
_WINNER_LOSER = [
    *_paired(["", *_NOUNS], ("winner", "loser")),
    *_paired(_NOUNS, ("winning", "losing")),
    ("winnerfirst+winnerlast", "loserfirst+loserlast"),
    ("winnerfirstname+winnerlastname", "loserfirstname+loserlastname"),
    ("winnerid", "loserid"),
    *_paired([*_NOUNS, ""], ("chosen", "rejected")),  # beside `chosen_model`, a bare `chosen` is that model's answer
]
"""A file may have several of these, such as names and ids. The earliest is taken."""


def result_options() -> str:
    """The three ways to name the result, for a message."""
    return f"{option('winner', 'COLUMN')}, {option('scores', 'A,B')} or {option('wins', 'A,B')}"


@dataclass(frozen=True)
class Layout:
    """Column indices. `kind` is "winner", "scores", "counts" or "winner-loser", and `results` are its columns."""

    kind: str
    header: Header
    items: tuple[Side, Side]
    results: list[int]
    weight: list[int]
    clusters: list[int]
    neutral: list[int]
    """The column that marks neutral venues, if there is one."""

    def __str__(self) -> str:
        names = self.header.names
        a, b = (" + ".join(repr(names[k]) for k in side) for side in self.items)
        results = [repr(names[k]) for k in self.results]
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
        return said + "".join(f", weighted by {names[k]!r}" for k in self.weight)


def usual_sides(keys: tuple[str, str]) -> tuple[tuple[str, str], bool]:
    """The sides that two item columns stand for, in their usual order, and whether the columns have the other."""
    if keys[::-1] in _ITEMS:
        return _ITEMS[keys[1], keys[0]], True
    return _ITEMS.get(keys, ("a", "b")), False


def _results(header: Header, keys: tuple[str, str], chosen: Choices) -> tuple[str, list[int]] | None:
    """The kind of layout and its result columns, if the header has a result for the item columns with these `keys`."""
    ties = header.among(_TIES)
    if chosen.winner:
        return "winner", [header.index(chosen.winner)]
    if chosen.scores:
        return "scores", list(map(header.index, chosen.scores))
    if chosen.wins:
        columns = list(map(header.index, chosen.wins))
        return "counts", columns if columns[2:] else columns + [k for k in ties if k not in columns]
    if keys in _WINNER_LOSER:
        return "winner-loser", ties or header.among(["outcome", "result"])
    if "winner" in header.present and "winner" not in keys:
        return "winner", [header.index("winner")]

    (a, b), flipped = usual_sides(keys)
    sides = [keys, (b, a) if flipped else (a, b)]  # beside `home_team`, a score is `home_team_score` or `home_score`
    scores = [pair for side in sides for pair in _paired(("score", "goals", "points"), side)]
    wins = [pair for side in sides for pair in _paired(("wins", "win", "votes", "count", "winner"), side)]
    found = header.one([*zip(_OUTCOMES), *scores, *wins, ("wins", "losses")], "the result", result_options())
    found = found or header.one(zip(_SCORE_CELLS), "the result", result_options())
    columns = list(map(header.index, found))
    if len(found) < 2:
        return ("winner", columns) if found else None
    return ("scores", columns) if found in scores else ("counts", columns + ties)


def _item_names(header: Header, chosen: Choices) -> Sequence[str]:
    """The names of the two item columns, if there are any."""
    if chosen.items:
        return chosen.items
    fitting = [pair for pair in _ITEMS if header.present.issuperset(pair) and _results(header, pair, chosen)]
    remedy = f"{option('items', 'A,B')}, or join the parts of a name as {option('items', 'A1+A2,B1+B2')}"
    found = header.one(fitting, "the items", remedy)
    # `winner` names an item column only if it is not the result of two others.
    return found or next((pair for pair in _WINNER_LOSER if header.has(*pair)), ())


def named_columns(chosen: Choices) -> list[str]:
    """The columns that a table of pairs must have, by the user's word."""
    return [name for name in (*chosen.items, *chosen.scores, *chosen.wins, chosen.winner) if name]


def find_layout(header: Header, chosen: Choices) -> Layout | None:
    """The layout under this header, or None if it is not the header of a table of pairs."""
    names = _item_names(header, chosen) if header.has(*named_columns(chosen)) else ()
    if not names:
        return None
    first, second = (tuple(map(header.index, header.parts(name))) for name in names)
    keys = "+".join(header.keys[k] for k in first), "+".join(header.keys[k] for k in second)
    found = _results(header, keys, chosen)
    if not found:
        return None
    kind, results = found
    if first == second or len(set(results)) < len(results):
        raise InputError(f"{header.source}: one column is named for both sides; name two different columns")
    weight = header.weight(chosen.weight, counted=kind == "counts")
    used = {*first, *second, *results, *weight}
    if chosen.cluster is None:
        clusters = [k for k in header.among(_CLUSTERS) if k not in used]
    else:
        clusters = [header.index(name) for name in cluster_names(chosen.cluster, header.names)]
    neutral = [k for k in header.among(_NEUTRAL) if k not in used and kind != "winner-loser"]
    return Layout(kind, header, (first, second), results, weight, clusters, neutral[:1])
