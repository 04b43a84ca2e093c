"""Square matrices, labelled or not."""

import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading import cells
from rankagg.reading.comparisons import Comparisons, from_wins
from rankagg.reading.formats.tables import Table
from rankagg.reading.rows import BLANK, Rows
from rankagg.wording import listed, plural

_UNKNOWN = {"na", "nan", "n/a"}
_BLANK = {"", "-", "--", "–", "—", "x", "*", ".", *_UNKNOWN}
_RATIO = re.compile(r"(\d{1,300}) ?/ ?(0*[1-9]\d{0,300})")
"""A fraction whose denominator is not 0, with few enough digits to stay near a float's range."""


class Square(NamedTuple):
    """Entry [i, j] of a matrix is in the row `order[i]` of the `rows`, and in `columns[j]`."""

    rows: Rows
    labels: list[str] | None
    columns: list[int]
    order: Ints

    def codes(self) -> Ints:
        return self.rows.cells(self.columns).T[self.order]

    def numbers(self, optional: Bools) -> Floats:
        """The entries. One that is `optional` may be no number, and is then 0."""
        values = self.rows.numbers(self.columns, optional=optional[self.order.argsort()].T)
        return np.nan_to_num(values.T[self.order])


def _is_entry(cell: str) -> bool:
    return cell.casefold() in _BLANK or all(map(cells.is_number, cell.split("/", 1)))


def numeric_share(table: Table) -> float:
    """How much of the table's head could be entries. With decimal commas, only this tells the separator."""
    head = [cell for row in table.head for cell in row]
    return sum(map(_is_entry, head)) / max(len(head), 1)


def header_row(table: Table) -> int | None:
    """The row whose names the first column repeats, before numbers, if the table is such a matrix."""
    head = [(k, row) for k, row in enumerate(table.head) if row]
    for at, (k, header) in enumerate(head[:1] if table.named else head):
        below = [row for _, row in head[at + 1 :]]
        shared = {row[0].casefold() for row in below} & {name.casefold() for name in header if name}
        if len(shared) < 2 or 2 * len(shared) < min(len(below), len(header) - 1):
            continue
        words = sum(not _is_entry(cell) for cell in below[0][1:])
        # Numbers are no header if they stand below one, or above rows that are no longer: a matrix without labels.
        is_below_header = any(sum(map(bool, row)) >= len(header) - 1 for _, row in head[:at])
        is_bare = all(map(cells.is_number, header)) and max(map(len, below)) <= len(header)
        is_data = all(map(cells.is_number, shared)) and (is_below_header or is_bare)
        if 2 * words < max(len(below[0]), 2) and not is_data:
            return k
    return None


def labelled(table: Table, start: int) -> Square:
    """The matrix whose header is in row `start`, with its rows in the order of its columns."""
    header = table.head[start]
    first_cells = {row[0].casefold() for row in table.head[start + 1 :] if row}
    if header[0] and header[0].casefold() in first_cells and header[0] not in header[1:]:
        header = ["", *header]  # there is no cell above the rows' names

    def holds_remarks(k: int) -> bool:
        own = [row[k] for row in table.head[start + 1 :] if k < len(row)]
        is_text = not any(map(cells.is_number, own)) and not all(map(_is_entry, own))
        return is_text and header[k].casefold() not in first_cells

    columns = [k for k in range(1, len(header)) if not holds_remarks(k)]
    rows = Rows(table, start + 1, header, [0, *columns])
    names = [rows.values[code] for code in rows[0]]
    spelling = {name.casefold(): name for name in names} | {name: name for name in names}
    labels = [spelling.get(header[k]) or spelling.get(header[k].casefold(), header[k]) for k in columns]
    if len(set(labels)) < len(labels) or "" in labels:
        raise InputError(f"{table.place(start)}: each column of a matrix needs a name of its own")
    row_of = {name: r for r, name in reversed(list(enumerate(names)))}
    rule = "a matrix has one row for each column"
    rows.refuse(~np.isin(names, labels), 0, f"{{cell}} heads no column; {rule}")
    rows.refuse(np.array([row_of[name] != r for r, name in enumerate(names)]), 0, f"{{cell}} has a row already; {rule}")
    if missing := [label for label in labels if label not in row_of]:
        raise InputError(f"{table.source}: the matrix has no row for {listed(missing)}; add it or delete the column")
    return Square(rows, labels, columns, np.array([row_of[label] for label in labels]))


def read_wins(square: Square) -> Comparisons:
    """A matrix in which the row beats the column. An empty cell is no wins, unless it looks left out."""
    rows = square.rows
    assert square.labels is not None
    blank = rows.map(square.codes(), lambda cell: cell.casefold() in _BLANK)
    unknown = rows.map(square.codes(), lambda cell: cell.casefold() in _UNKNOWN)
    wins = square.numbers(blank)
    np.fill_diagonal(blank, False)
    below = np.tri(len(wins), k=-1, dtype=bool)
    triangular = len(wins) > 2 and (blank[below].all() or blank[below.T].all())
    # Opposite a number, a blank looks left out if it says so, if that number is a rate, or if its triangle is blank.
    left_out = blank & (wins.T > 0) & (unknown | (wins.T < 1) | triangular)
    if left_out.any():
        i, j = np.argwhere(left_out)[0]
        place = rows.place(square.order[i], square.columns[j])
        raise InputError(f"{place}: no number, though the opposite cell has one; write 0 for no wins")
    if blank.any():
        rows.notes.append(f"Read {plural(blank.sum(), 'empty cell')} as no wins.")
    if cells.keyword(rows.header[0]) == "loser":  # a cross-table of `loser` by `winner`
        rows.notes.append("The rows are headed 'loser', so the matrix was transposed first.")
        wins = wins.T
    return from_wins(wins, square.labels, rows.table.source, rows.table.format, rows.notes)


def plain(table: Table) -> Square:
    """A matrix of bare numbers, below a title or a row of names if there is one."""
    # A row with a number after its first cell is no title, even if it has a bad entry. That gets its own error.
    starts = (
        k
        for k, row in enumerate(table.head)
        if row and k >= table.named and (all(map(_is_entry, row)) or any(map(cells.is_number, row[1:])))
    )
    start = next(starts, None)
    if start is None:
        raise InputError(f"{table.source} holds no square matrix of numbers with two rows or more")
    width = table.width()
    rows = Rows(table, start, [""] * width, range(width))
    n = len(rows.row)
    lengths = width - (rows.cells(range(width)) != BLANK)[::-1].argmax(0)
    lengths[-1] += lengths[-1] == n - 1  # the diagonal may end in a blank
    if n < 2 or n > width or (lengths != n).any():
        r = int((lengths != n).argmax())
        raise InputError(f"{rows.place(r)}: {lengths[r]} entries in a matrix of {plural(n, 'row')}; it must be square")
    above = next((row[table.index :] for row in reversed(table.head[:start]) if row), [])
    return Square(rows, above if len(above) == n else None, list(range(n)), np.arange(n))


def exact_entries(square: Square) -> np.ndarray:
    """The entries as `Fraction`s. A blank on the diagonal is 0."""
    codes = square.codes()
    is_ratio = square.rows.map(codes, lambda cell: bool(_RATIO.fullmatch(cell)))
    is_blank = square.rows.map(codes, lambda cell: cell.casefold() in _BLANK)
    decimals = square.numbers(is_ratio | (is_blank & np.eye(len(codes), dtype=bool)))
    # By way of its digits, so that 0.3 is 3/10.
    values = np.array([[Fraction(repr(entry)) for entry in row] for row in decimals.tolist()], dtype=object)
    values[is_ratio] = [Fraction(square.rows.values[code].replace(" ", "")) for code in codes[is_ratio]]
    return values
