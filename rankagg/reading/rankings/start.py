"""Whether a table says that it holds rankings, and in which row they start."""

import re
from collections import Counter

from rankagg.errors import InputError, option
from rankagg.reading import cells
from rankagg.reading.formats.tables import Table
from rankagg.reading.header import Header
from rankagg.reading.rankings import words

_CHAIN_HEADER = re.compile(r"(winner|better|best|first) ?>.*(loser|worse|worst|second|third|last)", re.IGNORECASE)
_HEADER_WITHIN = 10
"""The header of a table of rankings is among its first so many filled rows."""


class _Head:
    """The filled rows at the top of a table, without their empty cells. `numbers` says where each stands."""

    def __init__(self, table: Table) -> None:
        self.numbers = [k for k, row in enumerate(table.head) if any(row)]
        self.rows = [[cell for cell in table.head[k] if cell] for k in self.numbers]
        distinct = set(map(tuple, self.rows))
        self._uses = Counter(cell for row in distinct for cell in set(map(str.casefold, row)))

    def is_shared(self, row: list[str]) -> bool:
        """Items recur from row to row, and the words of a header or a title do not, unless the whole header does."""
        return any(self._uses[cell.casefold()] > 1 for cell in row)

    def is_ranking(self, row: list[str]) -> bool:
        """Whether it surely is one. If no item recurs, all rankings are the same as the last."""
        return any(map(words.is_list, row)) or self.is_shared(row) or row == self.rows[-1]

    def stands_above_places(self, at: int) -> bool:
        """Whether this row holds names, and every row below it holds places."""
        row = self.rows[at]
        below = [other for other in self.rows[at + 1 :] if other != row]
        is_text = not any(words.is_place(cell) and cell.casefold() not in words.ORDINALS for cell in row)
        has_places = bool(below) and all(any(map(words.is_place, other)) for other in below)
        return len(row) > 1 and is_text and has_places and not self.is_shared(row)


def _telling_cells(row: list[str], source: str) -> list[str]:
    """Those that would make this `row` the header of some layout of rankings."""
    top = Header(row, source)
    columns = [k for _, k in words.numbered(top)] or words.long_columns(top).place or top.among(words.LISTS)
    return [row[k] for k in columns]


def looks_like_rankings(table: Table) -> bool:
    """Whether the table says by itself that it holds rankings: by its header, or by rows such as `A > B > C`."""
    rows = _Head(table).rows
    tops = [Header(row, table.source) for row in rows[: 1 if table.named else _HEADER_WITHIN]]
    # A bare `item, rank` may as well be a finished leaderboard.
    if any(words.numbered(top) or words.long_columns(top).voters or top.among(words.LISTS) for top in tops):
        return True
    return 2 * sum(len(row) == 1 and ">" in row[0] for row in rows) > len(rows)


def first_ranking(table: Table, header: bool | None) -> int:
    """The row in which the rankings start. The one above it is the header, or ends a title."""
    head = _Head(table)
    if table.named or header is False or not head.rows:
        return int(table.named)
    first = head.rows[0]
    is_from_pandas = table.head[head.numbers[0]] == ["", *map(str, range(len(first)))]
    if is_from_pandas or _CHAIN_HEADER.fullmatch(first[0]):
        return head.numbers[0] + 1
    for k, row in zip(head.numbers[:_HEADER_WITHIN], head.rows):
        telling = _telling_cells(row, table.source)
        if telling and not head.is_shared(telling):
            return k + 1
    if header:  # it is the first row of several cells, and any above it are a title
        return 1 + next((k for k, row in zip(head.numbers, head.rows) if len(row) > 1), head.numbers[0])
    return _start_by_cells(table, head)


def _start_by_cells(table: Table, head: _Head) -> int:
    """Where the rankings start, if neither a header nor the user says so."""
    start = next(at for at, row in enumerate(head.rows) if head.is_ranking(row))
    for at in range(start + 1):
        if head.stands_above_places(at):
            return head.numbers[at] + 1
    if start == 0:
        return 0

    # The rows above `start` could still be rankings of items that nobody else ranked. Any of these says otherwise.
    k = head.numbers[start - 1]
    above = head.rows[start - 1]
    is_title = head.numbers[start] > k + 1 and all(len(row) == 1 for row in head.rows[:start])
    if is_title:
        return head.numbers[start]
    rankings = [row for row in head.rows[start:] if row != above]
    same_items = len(set(map(frozenset, rankings))) == 1 and len(rankings) > 1
    is_labelled = any(words.LABEL.fullmatch(cells.keyword(cell)) for cell in above)
    are_lists = all(any(map(words.is_list, row)) for row in rankings)
    if same_items or is_labelled or are_lists:
        return k + 1
    raise InputError(
        f"{table.place(k, 'line')} shares no item with the other rows; "
        f"say {option('header', True)} if it names the columns, or {option('header', False)} if it is a ranking"
    )
