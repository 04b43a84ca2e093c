"""What the words in a table of rankings mean: the names of its columns, and the ways to write a place."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rankagg.reading import cells
from rankagg.reading.header import Header

LAYOUTS = (
    "give the table a header: 'rank 1', 'rank 2', ... above items, the items' names above their places, "
    "'ranking' above lists, or 'voter', 'item', 'rank'; other columns may stay"
)
"""The remedy for a table that is in no layout of rankings."""
EITHER_WAY = (
    "the numbers below may be items in order, or the places of these columns; "
    "name the columns 'rank 1', 'rank 2', ... for the first, or after the items for the second"
)
NOT_FINISHED = {"dnf", "dsq", "dq", "ret"}
NOT_RANKED = {"", "-", "–", "na", "n/a", "nan", "dns", "\\n"}
_PLACE_CELL = re.compile(r"[=#T]?(\d{1,9}(?:[.,][05]0*)?)(?:st|nd|rd|th|[.=])?")
"""Such as 2, 2nd, or =2 and 2.5 for a shared place."""
_EXPONENT = re.compile(r"\d(\.\d+)?[eE]\+0\d")
"""As NumPy's `savetxt` writes every number."""

MIDDLE, LAST = 1_000_000, 1_000_001
"""Places that come after every numbered one."""
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_WORDS = {word: k for k, word in enumerate(ORDINALS, 1)}
MEDALS = {"gold": 1, "silver": 2, "bronze": 3}
_WORDS |= MEDALS | {"best": 1, "middle": MIDDLE, "last": LAST, "worst": LAST}
_NOUNS = "rank|ranking|place|position|pos|choice|preference|pref|pick"
_PLACE_COLUMN = re.compile(
    rf"(?:your)?(?:(?:{_NOUNS})(\d{{1,5}})|(\d{{1,5}})(?:st|nd|rd|th)|({'|'.join(_WORDS)}))(?:{_NOUNS})?"
)
LISTS = ("ranking", "order")
_LONG_PLACES = ("rank", "place", "position", "pos", "ranking", "placing", "finish")
ITEM = re.compile(r"(item|candidate|alternative|option|model|system|team|player|driver|runner|athlete)(name|id)?")
VOTER = re.compile(
    r"(voter|judge|ballot|user|respondent|rater|annotator|participant|worker|race|event|round|game|match|task|question"
    r"|prompt|query|dataset|benchmark)(id|name|no|number)?"
)
LABEL = re.compile(rf"{VOTER.pattern}|id|name|index|unnamed0|timestamp|date|email|comments?|notes?|remarks?")
"""The names of columns that say something about a ranking, and are no part of it."""


def is_list(cell: str) -> bool:
    """Whether `cell` holds a whole ranking by the look of it."""
    return ">" in cell or (cell.startswith("[") and cell.endswith("]"))


def place_in(cell: str) -> float | None:
    """The place that a cell such as `2`, `2nd choice` or `Second` gives."""
    if _EXPONENT.fullmatch(cell):
        cell = str(float(cell))
    if found := _PLACE_CELL.fullmatch(cell):
        return float(found[1].replace(",", "."))
    found = _PLACE_COLUMN.fullmatch(cells.keyword(cell))
    if not found or found[3] not in (None, *ORDINALS):  # Gold may well be an item
        return None
    return _WORDS[found[3]] if found[3] else int(found[1] or found[2])


def is_place(cell: str) -> bool:
    return cell.casefold() in NOT_FINISHED or place_in(cell) is not None or cells.is_number(cell)


def numbered(top: Header) -> list[tuple[int, int]]:
    """The place and the column of each name such as `rank 2` or `third`, in order. A lone one means something else."""
    matches = [(_PLACE_COLUMN.fullmatch(key), k) for k, key in enumerate(top.keys)]
    found = [(_WORDS[match[3]] if match[3] else int(match[1] or match[2]), k) for match, k in matches if match]
    if top.has("first", "last") and not top.has("second") and sum(not LABEL.fullmatch(key) for key in top.keys) > 3:
        found = [(place, k) for place, k in found if top.keys[k] not in ("first", "middle", "last")]  # a person's names
    return sorted(found) if len(found) > 1 else []


class LongColumns(NamedTuple):
    """The columns that may hold the item, the one of its place, and those that tell one ranking from another."""

    items: list[int]
    place: list[int]
    voters: list[int]


def long_columns(top: Header) -> LongColumns:
    """All are empty unless the header may be that of the long form."""
    places = top.among(_LONG_PLACES)
    voters = top.among(filter(VOTER.fullmatch, top.keys))
    items = top.among(filter(ITEM.fullmatch, top.keys))
    if voters or not items:  # otherwise it is the voter's name
        items += top.among(["name"])
    if voters and not items:
        items = [k for k, key in enumerate(top.keys) if key and k not in places and not LABEL.fullmatch(key)]
    if not items or len(places) != 1:
        return LongColumns([], [], [])
    others = [k for k, key in enumerate(top.keys) if key and k not in (*items, *places)]
    return LongColumns(top.among(["item"]) or items, places, voters or others)


def stems(names: Iterable[str]) -> set[str]:
    """The `names` without their numbers. `x1, x2, x3` have one stem."""
    return {re.sub(r"\d+(st|nd|rd|th)?", "", name) for name in names}
