"""Square matrices, labelled or not."""

import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Floats
from rankagg.reading import cells
from rankagg.reading.comparisons import COUNT_CAP, Comparisons, Reading, Records, from_tally, listed, plural, tally
from rankagg.reading.tables import Table

_UNKNOWN = {"na", "nan", "n/a"}
_BLANK = {"", "-", "--", "–", "—", "x", "*", ".", *_UNKNOWN}
_RATE_ROUNDING = 0.011
"""Two opposite win rates, each rounded to two places, add up to within this of 1."""
_RATIO = re.compile(r"(\d{1,300}) ?/ ?(0*[1-9]\d{0,300})")
"""A fraction whose denominator is not 0, with few enough digits to stay near a float's range."""


class Square(NamedTuple):
    """The cells of a matrix, with its rows in the order of its columns. `rows[i]` is row i's number in the table."""

    table: Table
    labels: list[str] | None
    entries: list[list[str]]
    rows: list[int]

    def place(self, flat: int) -> str:
        """Where entry number `flat` stands, counting row by row."""
        i, j = divmod(flat, len(self.rows))
        column = repr(self.labels[j]) if self.labels else j + 1
        return f"{self.table.place(self.rows[i])}, column {column}"

    def numbers(self, entries: list[str]) -> Floats:
        values = cells.numbers(entries, self.place, semicolons=self.table.separator == ";")
        return values.reshape(len(self.rows), -1)


def _trimmed(row: list[str]) -> list[str]:
    """The cleaned cells, without the empty ones at the end."""
    names = [cells.name(cell) for cell in row]
    while names and not names[-1]:
        names.pop()
    return names


def _is_entry(cell: str) -> bool:
    return cell.casefold() in _BLANK or all(map(cells.is_number, cell.split("/", 1)))


def numeric_share(table: Table) -> float:
    """How much of the table's head could be entries. With decimal commas, only this tells the separator."""
    head = [cell for row in table.head for cell in _trimmed(row)]
    return sum(map(_is_entry, head)) / max(len(head), 1)


def _heads_matrix(header: list[str], below: list[list[str]]) -> bool:
    """Whether the rows `below` mostly start with names from the `header`, and go on with numbers."""
    shared = {row[0].casefold() for row in below} & {name.casefold() for name in header if name}
    could_share = min(len(below), len(header) - 1)
    if len(shared) < 2 or 2 * len(shared) < could_share:
        return False
    words = sum(not _is_entry(cell) for cell in below[0][1:])
    if 2 * words >= max(len(below[0]), 2):
        return False
    # Numbers above rows that are no longer are rankings of numbered items, or a matrix without labels.
    return not all(map(cells.is_number, header)) or max(map(len, below)) > len(header)


def find_labelled(table: Table) -> Square | None:
    """The matrix whose first column repeats the names in its header, if the table is one."""
    head = [(k, row) for k, row in enumerate(map(_trimmed, table.head)) if row]
    possible_headers = head[:1] if table.named else head[:-1]
    for at, (start, header) in enumerate(possible_headers):
        if not _heads_matrix(header, [row for _, row in head[at + 1 :]]):
            continue
        body = [(k, _trimmed(row)) for k, row in table.filled() if k > start]
        row_names = {row[0] for _, row in body}
        spelling = {name.casefold(): name for name in row_names}
        header = [name if name in row_names else spelling.get(name.casefold(), name) for name in header]
        has_corner = header[0] not in row_names or header[0] in header[1:]  # a cell above the rows' names
        return _align(table, start, header[1:] if has_corner else header, body)
    return None


def _align(table: Table, start: int, labels: list[str], body: list[tuple[int, list[str]]]) -> Square:
    """The rows of `body` in the order of the `labels`, which stand in row `start`."""
    known = set(labels)
    by_label: dict[str, tuple[int, list[str]]] = {}
    if len(known) < len(labels) or "" in known:
        raise InputError(f"{table.place(start)}: each column of a matrix needs a name of its own")
    for k, (label, *entries) in body:
        if label not in known or label in by_label:
            fault = "has a row already" if label in by_label else "heads no column"
            raise InputError(f"{table.place(k)}: {cells.shown(label)} {fault}; a matrix has one row for each column")
        if len(entries) > len(labels):
            raise InputError(f"{table.place(k)}: {len(entries)} entries for the {len(labels)} columns of the matrix")
        by_label[label] = k, entries + [""] * (len(labels) - len(entries))
    missing = [label for label in labels if label not in by_label]
    if missing:
        raise InputError(f"{table.source}: the matrix has no row for {listed(missing)}; add it or delete the column")
    ordered = [by_label[label] for label in labels]
    return Square(table, labels, entries=[row for _, row in ordered], rows=[k for k, _ in ordered])


def read_wins(square: Square) -> Comparisons:
    """A matrix in which the row beats the column. An empty cell is no wins, unless it looks left out."""
    assert square.labels is not None
    entries = [entry.casefold() for row in square.entries for entry in row]
    wins = square.numbers(["0" if entry in _BLANK else entry for entry in entries])
    blank = np.reshape([entry in _BLANK for entry in entries], wins.shape)
    unknown = np.reshape([entry in _UNKNOWN for entry in entries], wins.shape)
    np.fill_diagonal(blank, False)
    below = np.tri(len(wins), k=-1, dtype=bool)
    triangular = len(wins) > 2 and (blank[below].all() or blank[below.T].all())
    # Opposite a number, a blank looks left out if it says so, if that number is a rate, or if its triangle is blank.
    opposite = wins.T
    left_out = blank & (opposite > 0) & (unknown | (opposite < 1) | triangular)
    if left_out.any():
        place = square.place(int(left_out.argmax()))
        raise InputError(f"{place}: no number, though the opposite cell has one; write 0 for no wins")
    notes = [f"Read {plural(blank.sum(), 'empty cell')} as no wins."] if blank.any() else []
    return from_wins(wins, square.labels, square.table.source, square.table.format, notes)


def from_wins(wins: Floats, items: list[str], source: str, kind: str, notes: list[str]) -> Comparisons:
    """The comparisons of the `items` in a matrix of `wins`. `source`, `kind` and `notes` go into their `Reading`."""
    wins = wins.clip(max=COUNT_CAP)
    n = len(wins)
    own = float(wins.trace())
    i, j = np.nonzero(np.triu(wins + wins.T, 1))
    add_up_to_one = np.allclose(wins[i, j] + wins[j, i], 1, atol=_RATE_ROUNDING)
    if add_up_to_one and (wins[i, j] % 1).any():
        notes.append("The entries are win rates, so each pair counts as one comparison; counts give real intervals.")
    elif own:
        notes.append(f"Left out {plural(own, 'self-comparison')} on the diagonal.")
    pairs = tally(n, [Records(i, j, wins[i, j], wins[j, i], np.zeros(len(i)))])
    summary = f"a {n} by {n} matrix in which the row beats the column"
    return from_tally(items, pairs, Reading(source, kind, "matrix", summary, tuple(notes), own))


def find_plain(table: Table) -> Square:
    """A matrix of bare numbers, below a title or a row of names if there is one."""
    body = [(k, _trimmed(row)) for k, row in table.filled()]
    labels = None
    while body:
        k, row = body[0]
        is_column_names = table.named and k == 0
        if not is_column_names and all(map(_is_entry, row)):
            break
        if len(row) > 1 and len(row) == len(body) - 1:  # one name for each row below
            labels = row
            body.pop(0)
            break
        if any(map(cells.is_number, row[1:])):  # no title, but a row with a bad entry, which gets its own error
            break
        body.pop(0)
    n = len(body)
    if n < 2:
        raise InputError(f"{table.source} holds no square matrix of numbers with two rows or more")
    for i, (k, row) in enumerate(body):
        if i == n - 1 and len(row) == n - 1:  # a blank at the end of the diagonal was trimmed away
            row.append("")
        if len(row) != n:
            raise InputError(f"{table.place(k)}: {len(row)} entries in a matrix of {n} rows; it must be square")
    return Square(table, labels, [row for _, row in body], [k for k, _ in body])


def exact_entries(square: Square) -> np.ndarray:
    """The entries as `Fraction`s. A blank on the diagonal is 0."""
    n = len(square.rows)
    flat = [
        "0" if i == j and entry.casefold() in _BLANK else entry
        for i, row in enumerate(square.entries)
        for j, entry in enumerate(row)
    ]
    ratios = [_RATIO.fullmatch(entry) for entry in flat]
    decimals = square.numbers(["0" if ratio else entry for ratio, entry in zip(ratios, flat)])
    values = []
    for ratio, decimal in zip(ratios, decimals.ravel().tolist()):
        if ratio:
            values.append(Fraction(int(ratio[1]), int(ratio[2])))
        else:
            values.append(Fraction(repr(decimal)))  # by way of its digits, so that 0.3 is 3/10
    return np.array(values, dtype=object).reshape(n, n)
