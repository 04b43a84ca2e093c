"""Where a table's rankings start, and which columns hold them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from rankagg.errors import InputError, option
from rankagg.reading import cells
from rankagg.reading.comparisons import listed
from rankagg.reading.layouts import Header
from rankagg.reading.tables import Table

LAYOUTS = (
    "give the table a header: 'rank 1', 'rank 2', ... above items, the items' names above their places, "
    "'ranking' above lists, or 'voter', 'item', 'rank'; other columns may stay"
)
"""The remedy for a table that is in no layout of rankings."""
_EITHER_WAY = (
    "the numbers below may be items in order, or the places of these columns; "
    "name the columns 'rank 1', 'rank 2', ... for the first, or after the items for the second"
)
NOT_FINISHED = {"dnf", "dsq", "dq", "ret"}
NOT_RANKED = {"", "-", "–", "na", "n/a", "nan", "dns", "\\n"}
_PLACE_CELL = re.compile(r"[=#T]?(\d{1,9}(?:[.,][05]0*)?)(?:st|nd|rd|th|[.=])?")
"""Such as 2, 2nd, or =2 and 2.5 for a shared place."""

_MIDDLE, _LAST = 1_000_000, 1_000_001
"""Places that come after every numbered one."""
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_WORDS = {word: k for k, word in enumerate(_ORDINALS, 1)}
_MEDALS = {"gold": 1, "silver": 2, "bronze": 3}
_WORDS |= _MEDALS | {"best": 1, "middle": _MIDDLE, "last": _LAST, "worst": _LAST}
_NOUNS = "rank|ranking|place|position|pos|choice|preference|pref|pick"
_PLACE_COLUMN = re.compile(
    rf"(?:your)?(?:(?:{_NOUNS})(\d{{1,5}})|(\d{{1,5}})(?:st|nd|rd|th)|({'|'.join(_WORDS)}))(?:{_NOUNS})?"
)
_LISTS = ("ranking", "order")
_LONG_PLACES = ("rank", "place", "position", "pos", "ranking", "placing", "finish")
_LONG_ITEM = re.compile(r"(item|candidate|alternative|option|model|system|team|player|driver|runner|athlete)(name|id)?")
_VOTER = re.compile(
    r"(voter|judge|ballot|user|respondent|rater|annotator|participant|worker|race|event|round|game|match|task|question"
    r"|prompt|query|dataset|benchmark)(id|name|no|number)?"
)
_LABEL = re.compile(rf"{_VOTER.pattern}|id|name|index|unnamed0|timestamp|date|email|comments?|notes?|remarks?")
_CHAIN_HEADER = re.compile(r"(winner|better|best|first) ?>.*(loser|worse|worst|second|third|last)", re.IGNORECASE)
_HEADER_WITHIN = 10
"""The header of a table of rankings is among its first so many filled rows."""


def is_list(cell: str) -> bool:
    """Whether `cell` holds a whole ranking by the look of it."""
    return ">" in cell or (cell.startswith("[") and cell.endswith("]"))


def place_in(cell: str) -> float | None:
    """The place that a cell such as `2`, `2nd choice` or `Second` gives."""
    if found := _PLACE_CELL.fullmatch(cell):
        return float(found[1].replace(",", "."))
    found = _PLACE_COLUMN.fullmatch(cells.keyword(cell))
    if not found or found[3] not in (None, *_ORDINALS):  # Gold may well be an item
        return None
    return _WORDS[found[3]] if found[3] else int(found[1] or found[2])


def _is_place(cell: str) -> bool:
    return cell.casefold() in NOT_FINISHED or place_in(cell) is not None or cells.is_number(cell)


def _numbered(top: Header) -> list[tuple[int, int]]:
    """The place and the column of each name such as `rank 2` or `third`, in order. A lone one means something else."""
    matches = [(_PLACE_COLUMN.fullmatch(key), k) for k, key in enumerate(top.keys)]
    found = [(_WORDS[match[3]] if match[3] else int(match[1] or match[2]), k) for match, k in matches if match]
    if top.has("first", "last") and not top.has("second") and sum(not _LABEL.fullmatch(key) for key in top.keys) > 3:
        found = [(place, k) for place, k in found if top.keys[k] not in ("first", "middle", "last")]  # a person's names
    return sorted(found) if len(found) > 1 else []


def _long_form(top: Header) -> tuple[list[int], list[int], list[int]]:
    """The columns that may hold the item, the one of its place, and those that tell one ranking from another."""
    places = top.among(_LONG_PLACES)
    voters = top.among(filter(_VOTER.fullmatch, top.keys))
    items = top.among(filter(_LONG_ITEM.fullmatch, top.keys))
    if voters or not items:  # otherwise it is the voter's name
        items += top.among(["name"])
    if voters and not items:
        items = [k for k, key in enumerate(top.keys) if key and k not in places and not _LABEL.fullmatch(key)]
    if not items or len(places) != 1:
        return [], [], []
    others = [k for k, key in enumerate(top.keys) if key and k not in (*items, *places)]
    return top.among(["item"]) or items, places, voters or others


def _filled(table: Table) -> list[tuple[int, list[str]]]:
    return [(k, [cell for cell in row if cell]) for k, row in enumerate(table.head) if any(row)]


def looks_like_rankings(table: Table) -> bool:
    """Whether the table says by itself that it holds rankings: by its header, or by rows such as `A > B > C`."""
    rows = _filled(table)
    tops = [Header(row, table.source) for _, row in rows[: 1 if table.named else _HEADER_WITHIN]]
    # A bare `item, rank` may as well be a finished leaderboard.
    if any(_numbered(top) or _long_form(top)[2] or top.among(_LISTS) for top in tops):
        return True
    return 2 * sum(len(row) == 1 and ">" in row[0] for _, row in rows) > len(rows)


def first_ranking(table: Table, header: bool | None) -> int:
    """The row in which the rankings start. The one above it is the header, or ends a title."""
    if table.named or header is False:
        return int(table.named)
    rows = _filled(table)
    if not rows:
        return 0
    k, row = rows[0]
    if table.head[k] == ["", *map(str, range(len(row)))] or _CHAIN_HEADER.fullmatch(row[0]):  # the first is from pandas
        return k + 1
    # Items recur from row to row, and the words of a header or a title do not, unless the whole header does.
    distinct = {tuple(row) for _, row in rows}
    uses = Counter(cell for row in distinct for cell in {*map(str.casefold, row)})

    def is_shared(row: list[str]) -> bool:
        return any(uses[cell.casefold()] > 1 for cell in row)

    for k, row in rows[:_HEADER_WITHIN]:
        top = Header(row, table.source)
        columns = [column for _, column in _numbered(top)] or _long_form(top)[1] or top.among(_LISTS)
        if columns and not is_shared([row[column] for column in columns]):
            return k + 1
    if header:  # it is the first row of several cells, and any above it are a title
        return next((k for k, row in rows if len(row) > 1), rows[0][0]) + 1
    # If no item recurs, all rankings are the same as the last.
    starts = (at for at, (_, row) in enumerate(rows) if any(map(is_list, row)) or is_shared(row) or row == rows[-1][1])
    start = next(starts)
    for at, (k, row) in enumerate(rows[: start + 1]):
        below = [other for _, other in rows[at + 1 :] if other != row]
        is_words = len(row) > 1 and not any(_is_place(cell) and cell.casefold() not in _ORDINALS for cell in row)
        if is_words and below and all(any(map(_is_place, other)) for other in below) and not is_shared(row):
            return k + 1
    if start == 0:
        return 0

    # The rows above `start` could still be rankings of items that nobody else ranked. Any of these says otherwise.
    k, above = rows[start - 1]
    rankings = [row for _, row in rows[start:] if row != above]
    is_title = rows[start][0] > k + 1 and all(len(row) == 1 for _, row in rows[:start])
    if is_title:
        return rows[start][0]
    same_items = len(set(map(frozenset, rankings))) == 1 and len(rankings) > 1
    is_labelled = any(_LABEL.fullmatch(cells.keyword(cell)) for cell in above)
    if same_items or is_labelled or all(any(map(is_list, row)) for row in rankings):
        return k + 1
    raise InputError(
        f"{table.place(k, 'line')} shares no item with the other rows; "
        f"say {option('header', True)} if it names the columns, or {option('header', False)} if it is a ranking"
    )


def _in_order(table: Table, start: int, top: Header) -> list[int]:
    """The columns that are named after places, best first."""
    places, columns = zip(*_numbered(top))
    counted = [place for place in places if place < _MIDDLE]
    if len(set(places)) < len(places) or counted not in ([*range(len(counted))], [*range(1, len(counted) + 1)]):
        names = listed(repr(top.names[k]) for k in columns)
        raise InputError(f"{table.place(start - 1)}: the columns {names} repeat or skip a place; number them from 1")
    return list(columns)


def stems(names: Iterable[str]) -> set[str]:
    """The `names` without their numbers. `x1, x2, x3` have one stem."""
    return {re.sub(r"\d+(st|nd|rd|th)?", "", name) for name in names}


def _check_unused(table: Table, top: Header, body: list[dict[int, str]], unused: list[int], columns: list[int]) -> None:
    """Refuse if an `unused` column shows that the `columns` are not the items in order, in these first rows."""
    if not body:
        return
    for k in unused:
        said = [(row.get(k, ""), [row.get(own, "") for own in columns]) for row in body]
        if all(cell and cell in items for cell, items in said) and any(cell != items[0] for cell, items in said):
            raise InputError(
                f"{table.source}: {top.names[k]!r} always names one of its row's items, so they may not be in order; "
                f"if it is the winner of two, say {option('items', 'A,B')} and {option('winner', top.names[k])}, "
                "and if the rows are rankings, delete it"
            )
        if all(cell.startswith("[") and re.fullmatch(r"[][()\d., ]+", items[0]) for cell, items in said):
            raise InputError(
                f"{table.source}: the numbers in {top.names[columns[0]]!r} may be places or indices for the list in "
                f"{top.names[k]!r}; list the names themselves, best first, or delete {top.names[k]!r}"
            )


def find_columns(table: Table, start: int, top: Header, weight: Sequence[int], named: bool) -> tuple[str, list[int]]:
    """The layout of the rankings from row `start` on, and its columns. `top` is their header, if they have one.

    - "numbered": items, under `rank 1, rank 2, ...`. The columns are in that order.
    - "long": one item a row. The columns hold the item, its place and any that surely tell rankings apart.
    - "list": a whole ranking in a cell.
    - "places": each item's place, under its name.
    - "unnamed": items best first, with no header that says so.

    `named` is whether the user chose the `weight`.
    """
    body = [dict(enumerate(row)) for row in table.head[start:] if row and row != top.names]

    def filled(k: int) -> list[str]:
        return [row[k] for row in body if row.get(k, "").casefold() not in NOT_RANKED]

    def are_places(columns: Sequence[int]) -> bool:
        """Whether each row has 1, 2, 3, ... in these `columns`, once each."""
        found = [sorted(filter(None, (place_in(row.get(k, "")) for k in columns))) for row in body]
        return all(own == [*range(1, len(own) + 1)] for own in found) and all(mostly(k, _is_place) for k in columns)

    def mostly(k: int, test: Callable[[str], bool]) -> bool:
        return 2 * sum(map(test, filled(k))) > len(filled(k))

    # A first column without a name is an index that pandas wrote.
    labels = {*weight, *(k for k, key in enumerate(top.keys) if _LABEL.fullmatch(key) or not (key or k))}
    others = [k for k in range(table.index, len(top.keys)) if k not in labels]
    # A column with some places is an item, whose other cells are then errors. So is one that nobody ranked.
    placed = [k for k in others if top.keys[k] and (not filled(k) or any(map(_is_place, filled(k))))]
    medals = top.among(_MEDALS)
    is_wide = len(placed) > 1 and are_places(placed)  # so a name such as Gold or Finish is an item's
    if is_wide and medals == placed:
        raise InputError(f"{table.place(start - 1)}: {_EITHER_WAY}")
    if _numbered(top) and not (is_wide and medals and {*medals} < {*placed}):
        columns = _in_order(table, start, top)
        _check_unused(table, top, body, [k for k in others if k not in columns], columns)
        return "numbered", columns
    items, place, voters = ([k for k in columns if k not in weight] for columns in _long_form(top))
    if items and place and mostly(place[0], _is_place) and not (is_wide and {*items} <= {*placed}):
        is_named = _LONG_ITEM.fullmatch(top.keys[items[0]]) or not mostly(items[0], cells.is_number)  # not a score
        if not is_named or len({re.sub("(name|id)$", "", top.keys[k]) for k in items}) > 1:
            either = " or ".join(repr(top.names[k]) for k in items)
            raise InputError(f"{table.source}: the items may be in {either}; call the column that is ranked 'item'")
        is_sure = len(voters) == 1 or all(_VOTER.fullmatch(top.keys[k]) for k in voters)
        return "long", [items[0], *place, *(voters if is_sure else [])]
    lists = top.among(_LISTS) or [k for k in others if mostly(k, is_list)]
    if len(lists) == 1:
        _check_unused(table, top, body, [k for k in others if k not in lists], lists)
        runs_on = lists == [len(top.names) - 1]  # a list that is not quoted runs on into further cells
        return "list", list(range(lists[0], table.width())) if runs_on else lists

    # An item may be called Email or Weight. It shows itself by completing each row's places.
    for k in sorted(labels):
        is_voter = top.keys[k] in ("", "id", "index") or _VOTER.fullmatch(top.keys[k])
        if is_voter or len(placed) < 2 or not are_places([*placed, k]):
            continue
        if k in weight and not named:
            raise InputError(
                f"{table.source}: {top.names[k]!r} may be an item or may count the rows; "
                f"say {option('weight', '')} for the first, or {option('weight', top.names[k])} for the second"
            )
        if k not in weight and not is_wide:
            placed = sorted([*placed, k])
    names = [top.names[k] for k in placed]
    is_default = names == [str(k) for k in range(len(names))]  # the labels that a frame gets if it is given none
    if sum(mostly(k, _is_place) for k in placed) > 1 and not is_default:
        if len(set(names)) < len(names) or len(stems(names)) == 1:
            raise InputError(f"{table.place(start - 1)}: {_EITHER_WAY}")
        return "places", placed
    if len(stems(top.keys[k] for k in others)) == 1:
        others.sort(key=lambda k: [int(number) for number in re.findall(r"\d{1,9}", top.names[k])])
    columns = [*others, *range(len(top.names), table.width())]
    if not columns:
        raise InputError(f"{table.source} has no column of items; {LAYOUTS}")
    return "unnamed", columns
