"""Square matrices, labelled or not."""

import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Floats
from rankagg.reading import cells
from rankagg.reading.comparisons import Comparisons, Reading, Records, listed, plural, tally
from rankagg.reading.tables import Table

_UNKNOWN = {"na", "nan", "n/a"}
_BLANK = {"", "-", "--", "–", "—", "x", "*", ".", *_UNKNOWN}


class Square(NamedTuple):
    """The cells of a matrix, with its rows in the order of its columns. `rows[i]` is row i's number in the table."""

    table: Table
    labels: list[str] | None
    entries: list[list[str]]
    rows: list[int]

    def place(self, flat: int) -> str:
        i, j = divmod(flat, len(self.rows))
        return f"{self.table.place(self.rows[i])}, column {repr(self.labels[j]) if self.labels else j + 1}"

    def numbers(self, entries: list[str]) -> Floats:
        values = cells.numbers(entries, self.place, semicolons=self.table.separator == ";")
        return values.reshape(len(self.rows), -1)


def _trimmed(row: list[str]) -> list[str]:
    names = [cells.name(cell) for cell in row]
    return names[: max((k + 1 for k, name in enumerate(names) if name), default=0)]


def _is_entry(cell: str) -> bool:
    return cell.casefold() in _BLANK or all(map(cells.is_number, cell.split("/", 1)))


def numeric_share(table: Table) -> float:
    """How much of the table's head could be entries. With decimal commas, only this tells the separator."""
    head = [cell for row in table.head for cell in _trimmed(row)]
    return sum(map(_is_entry, head)) / max(len(head), 1)


def find_labelled(table: Table) -> Square | None:
    """The matrix whose first column repeats the names in its header, if the table is one."""
    head = [(k, row) for k, row in enumerate(map(_trimmed, table.head)) if row]
    for at, (start, header) in enumerate(head[: 1 if table.named else -1]):
        below = [row for _, row in head[at + 1 :]]
        shared = {row[0].casefold() for row in below} & {name.casefold() for name in header if name}
        if len(shared) < 2 or 2 * len(shared) < min(len(below), len(header) - 1):
            continue
        if 2 * sum(not _is_entry(cell) for cell in below[0][1:]) >= max(len(below[0]), 2):
            continue
        if all(map(cells.is_number, header)) and max(map(len, below)) <= len(header):
            continue  # rankings of numbered items, or a matrix without labels
        body = [(k, _trimmed(row)) for k, row in table.filled() if k > start]
        own = {row[0] for _, row in body}
        spelling = {name.casefold(): name for name in own}
        header = [name if name in own else spelling.get(name.casefold(), name) for name in header]
        return _align(table, start, header[1:] if header[0] not in own or header[0] in header[1:] else header, body)
    return None


def _align(table: Table, start: int, labels: list[str], body: list[tuple[int, list[str]]]) -> Square:
    known, by_label = set(labels), dict[str, tuple[int, list[str]]]()
    if len(known) < len(labels) or "" in known:
        raise InputError(f"{table.place(start)}: each column of a matrix needs a name of its own")
    for k, (label, *entries) in body:
        if label not in known or label in by_label:
            fault = "has a row already" if label in by_label else "heads no column"
            raise InputError(f"{table.place(k)}: {cells.shown(label)} {fault}; a matrix has one row for each column")
        if len(entries) > len(labels):
            raise InputError(f"{table.place(k)}: {len(entries)} entries for the {len(labels)} columns of the matrix")
        by_label[label] = k, entries + [""] * (len(labels) - len(entries))
    if missing := [label for label in labels if label not in by_label]:
        raise InputError(f"{table.source}: the matrix has no row for {listed(missing)}; add it or delete the column")
    return Square(table, labels, [by_label[label][1] for label in labels], [by_label[label][0] for label in labels])


def read_wins(square: Square) -> Comparisons:
    """A matrix in which the row beats the column. An empty cell is no wins, unless it looks left out."""
    assert square.labels is not None
    entries = [entry.casefold() for row in square.entries for entry in row]
    wins = square.numbers(["0" if entry in _BLANK else entry for entry in entries])
    blank, unknown = (np.reshape([entry in kind for entry in entries], wins.shape) for kind in (_BLANK, _UNKNOWN))
    np.fill_diagonal(blank, False)
    below = np.tri(len(wins), k=-1, dtype=bool)
    triangular = len(wins) > 2 and (blank[below].all() or blank[below.T].all())
    for flat in np.flatnonzero(blank & (wins.T > 0) & (unknown | (wins.T < 1) | triangular))[:1]:
        raise InputError(f"{square.place(flat)}: no number, though the opposite cell has one; write 0 for no wins")
    notes = [f"Read {plural(blank.sum(), 'empty cell')} as no wins."] if blank.any() else []
    return from_wins(wins, square.labels, square.table.source, square.table.format, notes)


def from_wins(wins: Floats, items: list[str], source: str, kind: str, notes: list[str]) -> Comparisons:
    wins = wins.clip(max=1e100)  # past the limit on counts, but safe to add up
    n, own = len(wins), float(wins.trace())
    i, j = np.nonzero(np.triu(wins + wins.T, 1))
    if np.allclose(wins[i, j] + wins[j, i], 1, atol=0.011) and (wins[i, j] % 1).any():
        notes.append("The entries are win rates, so each pair counts as one comparison; counts give real intervals.")
    elif own:
        notes.append(f"Left out {plural(own, 'self-comparison')} on the diagonal.")
    pairs = tally(n, [Records(i, j, wins[i, j], wins[j, i], np.zeros(len(i)))])
    summary = f"a {n} by {n} matrix in which the row beats the column"
    return Comparisons(tuple(items), *pairs[:5], Reading(source, kind, "matrix", summary, tuple(notes), own))


def find_plain(table: Table) -> Square:
    """A matrix of bare numbers, below a title or a row of names if there is one."""
    body = [(k, _trimmed(row)) for k, row in table.filled()]
    labels = None
    while body and ((table.named and body[0][0] == 0) or not all(map(_is_entry, body[0][1]))):
        if len(body[0][1]) > 1 and len(body[0][1]) == len(body) - 1:
            labels = body.pop(0)[1]
            break
        if len(body[0][1]) > 1 and any(map(cells.is_number, body[0][1][1:])):
            break
        body.pop(0)
    n = len(body)
    if n < 2:
        raise InputError(f"{table.source} holds no square matrix of numbers with two rows or more")
    for i, (k, row) in enumerate(body):
        row += [""] * (i == n - 1 == len(row))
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
    ratios = [re.fullmatch(r"(\d{1,300}) ?/ ?(0*[1-9]\d{0,300})", entry) for entry in flat]
    decimals = square.numbers(["0" if ratio else entry for ratio, entry in zip(ratios, flat)]).ravel().tolist()
    values = [Fraction(int(r[1]), int(r[2])) if r else Fraction(repr(x)) for r, x in zip(ratios, decimals)]
    return np.array(values, dtype=object).reshape(n, n)
