"""Square matrices, labelled or not."""

import re
from collections.abc import Callable
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Bools, Floats
from rankagg.reading import fields, structure
from rankagg.reading.comparisons import Comparisons, from_wins
from rankagg.reading.fields import is_strict
from rankagg.reading.header import ITEM, SUMMARY, VOTER, Header, possible_headers
from rankagg.reading.options import to_paste
from rankagg.reading.rows import Rows
from rankagg.reading.tables import RawTable
from rankagg.wording import listed, plural

_UNKNOWN = {"na", "nan", "n/a"}
_BLANK = {"x", "×", "*", ".", *fields.MISSING}
_STANDINGS = re.compile(f"(?i){SUMMARY}|(total )?(wins|losses|won|lost|points|pts|score)|played|games|rank|place|pos")
_RATIO = re.compile(r"(\d{1,300}) ?/ ?(0*[1-9]\d{0,300})")
"""A fraction whose denominator is not 0, with few enough digits to stay near a float's range."""


class Square(NamedTuple):
    """Entry [i, j] of a matrix is in row i of the `rows`, and in `columns[j]`."""

    rows: Rows
    labels: list[str]
    columns: list[int]

    def map(self, meaning: Callable[[str], object], dtype: type = bool) -> np.ndarray:
        """The `meaning` of each entry."""
        return self.rows.map(self.rows.codes(self.columns), meaning, dtype).T

    def numbers(self, optional: Bools) -> Floats:
        """The entries. One that is `optional` may be no number, and is then 0."""
        values = np.nan_to_num(self.rows.numbers(self.columns, optional=optional.T, trimming=" ?%$").T)
        return np.where(self.map(lambda field: field.endswith("%")), (values / 100).round(12), values)


def _is_entry(field: str) -> bool:
    return field.casefold() in _BLANK or all(map(fields.is_number, field.removesuffix("%").split("/", 1)))


def numeric_share(table: RawTable) -> float:
    """How much of the table's head could be entries. With decimal commas, only this tells the separator."""
    head = [field for row in table.head for field in row]
    return sum(map(_is_entry, head)) / max(len(head), 1)


def header_of(table: RawTable) -> Header | None:
    """The row whose names the first column repeats, before numbers, if the table is such a matrix."""
    for header in possible_headers(table):
        names, below = header.names, header.sample
        shared = {row[0].casefold() for row in below} & {name.casefold() for name in names if name}
        if len(shared) < 2 or 2 * len(shared) < min(len(below), len(names) - 1):
            continue
        words = sum(not _is_entry(field) for field in below[0][1:])
        # Numbers are no header if they stand below one, or above rows that are no longer: a matrix without labels.
        widest_above = max((sum(map(bool, row)) for row in table.head[: header.row]), default=0)
        is_bare = all(map(fields.is_number, names)) and max(map(len, below)) <= len(names)
        is_data = all(map(fields.is_number, shared)) and (widest_above >= len(names) - 1 or is_bare)
        is_voters = re.fullmatch(VOTER, header.keys[0])  # people who rank each other
        if 2 * words < max(len(below[0]), 2) and widest_above < len(names) and not is_data and not is_voters:
            return header
    return None


def _summaries(rows: Rows, columns: list[int]) -> tuple[list[int], list[int]]:
    """The rows, and those of the `columns`, that sum up the others: two sums that cross, or one that says so."""
    names = rows.texts(0)
    labels = [rows.header.names[k] for k in columns]
    values = np.nan_to_num(rows.map(rows.codes(columns), fields.number, float)).T

    def sums(lines: Floats) -> list[int]:
        # Where two totals cross, the field may be empty, so one line may disagree by being 0.
        agrees = np.isclose(2 * lines, lines.sum(0))
        found = (agrees | (lines == 0)).all(1) & ((~agrees).sum(1) <= 1) & lines.any(1)
        return np.flatnonzero(found)[::-1].tolist() if len(lines) > 2 else []

    def named(own: list[str], across: list[str]) -> list[int]:
        return [k for k, name in enumerate(own) if _STANDINGS.fullmatch(name) and name not in across]

    in_rows, in_columns = named(names, labels), named(labels, names)
    for r, c in product(sums(values), sums(values.T)):
        # Among three items that all beat each other once, each is the sum of the others. It has no grand total.
        is_telling = values[r, c] or len(names) > 3 or _STANDINGS.fullmatch(names[r])
        if is_telling if names[r] == labels[c] else names[r] not in labels and labels[c] not in names:
            in_rows, in_columns = sorted({r, *in_rows}), sorted({c, *in_columns})
            break
    return in_rows, [columns[c] for c in in_columns]


def labelled(header: Header, *, has_totals: bool = False) -> Square:
    """The matrix below this `header`, with its rows in the order of its columns."""
    first_fields = {field.casefold() for field in header.column(0)}
    if header.names[0] and header.names[0].casefold() in first_fields and header.names[0] not in header.names[1:]:
        header = Header(header.table, header.row, ["", *header.names])  # no field stands above the rows' names

    def holds_remarks(k: int) -> bool:
        is_text = not any(map(fields.is_number, header.column(k))) and not all(map(_is_entry, header.column(k)))
        return is_text and header.names[k].casefold() not in first_fields

    columns = [k for k in range(1, len(header.names)) if not holds_remarks(k)]
    # A cross-table numbers its columns, and names only its rows.
    named = [k for k in header.matching(f"{ITEM}|name") if k and k not in columns and not header.repeats(k)][:1]
    named = named if all(header.names[k].isdecimal() for k in columns[:2]) else []
    rows = Rows(header, [0, *columns, *named])
    in_rows, in_columns = _summaries(rows, columns) if has_totals and columns else ([], [])
    left_out = [f"the row {fields.shown(rows.texts(0)[r])}" for r in in_rows]
    left_out += [f"the column {header.shown([k])}" for k in in_columns]
    rows.notes += [f"Left out {line}, which sums up the others." for line in left_out]
    rows.keep(~np.isin(range(len(rows.row)), in_rows))
    columns = [k for k in columns if k not in in_columns]

    names = rows.texts(0)
    spelling = {name.casefold(): name for name in names} | {name: name for name in names}
    labels = [spelling.get(name) or spelling.get(name.casefold(), name) for name in (header.names[k] for k in columns)]
    if len(set(labels)) < len(labels) or "" in labels:
        raise InputError(f"{header.table.place(header.row)}: each column of a matrix needs a name of its own")
    is_extra = np.array([name not in labels or name in names[:r] for r, name in enumerate(names)])
    rows.refuse(is_extra, 0, "{field} heads no column, or has a row already; a matrix has one row for each column")
    if missing := [label for label in labels if label not in names]:
        raise InputError(f"{header.source}: the matrix has no row for {listed(missing)}; add it or delete the column")
    structure.check_remarks(rows, 0)
    rows.keep(np.array(list(map(names.index, labels))))
    rows.check_names(named, "item")
    return Square(rows, rows.texts(named[0]) if named else labels, columns)


def _has_losers_in_rows(square: Square, wins: Floats) -> bool:
    """Whether the corner field says so. If other words, or the numbers, hint at another reading, that is an error."""
    header = square.rows.header
    corner = " ".join(fields.words(header.names[0]))
    plain = re.fullmatch(r"(winn|los)(ers?|ing)( \w+)?( vs)?( (winn|los)(ers?|ing)( \w+)?)?", corner)
    if plain and not re.search(r"[→↓>^]|\bcol", header.names[0], re.IGNORECASE):
        return plain[1] == "los"
    remedy = f"if these are wins, say who won with {option('winner', 'rows')} or {option('winner', 'columns')}"
    # The titles, the corner and the total of a row may speak of losses, or put the column or its winner first.
    titles = [re.sub("(?i)wins(/| and )losses", "", ",".join(row)) for row in header.table.head[: header.row]]
    said = "\n".join([*titles, *(name for k, name in enumerate(header.names) if k not in square.columns)]).casefold()
    of_losses = re.search(r"\b(los[est]|beaten|defeated|rejected|verl[io]|perd)|,winner", said)
    has_two_parts = re.search(r"[\\/→↓](?!.*(opp|col))", header.names[0].casefold())  # which we cannot tell apart
    if of_losses or has_two_parts or re.search(r"\bcol(umn)?s?\b(?! labels)", re.split(r"\brows?\b", said)[0]):
        raise InputError(f"{header.source}: the column may beat the row; {remedy}")
    ours, theirs = (own[np.triu_indices(len(wins), 1)] for own in (wins, wins.T))
    ranks = to_paste(ratings="columns", lower_is_better=True)
    is_no_count = bool(wins.diagonal().all() or (wins % 0.5).any())
    other_readings = {
        f"each row may be a ranking, for which say {ranks}": len(wins) > 3 and (is_strict(wins) & wins.any(1)).all(),
        "the matrix is symmetric, so it may count games": len(set(ours)) > 2 and (ours == theirs).all(),
        "the entries may be percentages, which need a % sign": is_no_count and np.allclose(ours + theirs, 100, 0.01),
        "the entries may be ratios, such as 3 and 1/3": is_no_count and np.allclose(ours * theirs, 1, 0.05),
    }
    for reading, fits in other_readings.items():
        if fits:
            raise InputError(f"{header.source}: {reading}; {remedy}")
    return False


def read_wins(square: Square, winner: str | None) -> Comparisons:
    """A matrix whose `winner` is in its "rows" or "columns". An empty field is no wins, unless it looks left out."""
    rows = square.rows
    blank = square.map(lambda field: field.casefold() in _BLANK)
    unknown = square.map(lambda field: field.casefold() in _UNKNOWN)
    wins = square.numbers(blank)
    np.fill_diagonal(blank, False)
    below = np.tri(len(wins), k=-1, dtype=bool)
    triangular = len(wins) > 2 and (blank[below].all() or blank[below.T].all())
    # Opposite a number, a blank looks left out if it says so, if that number is a rate, or if its triangle is blank.
    left_out = blank & (wins.T > 0) & (unknown | (wins.T < 1) | triangular)
    if left_out.any():
        i, j = np.argwhere(left_out)[0]
        place = rows.place(i, square.columns[j])
        raise InputError(f"{place}: no number, though the opposite field has one; write 0 for no wins")
    is_summary = np.array([bool(re.fullmatch(f"(?i){SUMMARY}", label)) for label in square.labels])
    # Under any name, the means show themselves by a corner that is filled, as no other entry of the diagonal is.
    is_alone = np.flatnonzero(wins.diagonal()).tolist() == [len(wins) - 1]
    is_summary[-1] |= len(wins) > 3 and is_alone and bool((wins[-1] % 1).any())
    fault = f"this seems to sum up the others; delete it and its column, or say {option('winner', 'rows')} for an item"
    rows.refuse(is_summary & (not winner), None, fault)
    if blank.any():
        rows.notes.append(f"Read {plural(blank.sum(), 'empty field')} as no wins.")
    if winner == "columns" or (not winner and _has_losers_in_rows(square, wins)):
        rows.notes.append("The rows are the losers, so the matrix was transposed first.")
        wins = wins.T
    return from_wins(wins, square.labels, rows.reading("matrix", ""))


def plain(table: RawTable) -> Square:
    """A matrix of bare numbers, below a title or a row of names if there is one."""
    # A row with a number after its first field is no title, even if it has a bad entry. That gets its own error.
    starts = (
        k
        for k, row in enumerate(table.head)
        if row and k >= table.named and (all(map(_is_entry, row)) or any(map(fields.is_number, row[1:])))
    )
    start = next(starts, None)
    if start is None:
        raise InputError(f"{table.source} holds no square matrix of numbers with two rows or more")
    width = table.width()
    rows = Rows(Header(table, start - 1, []), range(width))
    n = len(rows.row)
    if not 1 < n <= width:
        raise InputError(f"{table.source} has {plural(n, 'row')} of {width} entries; a matrix must be square")
    rows.refuse(rows.codes(range(n, width)).any(0), None, f"more entries than the {n} rows; a matrix must be square")
    above = next((row[table.index :] for row in reversed(table.head[:start]) if row), [])
    return Square(rows, above if len(above) == n else [], list(range(n)))


def exact_entries(square: Square) -> np.ndarray:
    """The entries as `Fraction`s. A blank on the diagonal is 0."""
    is_ratio = square.map(lambda field: bool(_RATIO.fullmatch(field)))
    is_blank = square.map(lambda field: field.casefold() in _BLANK)
    decimals = square.numbers(is_ratio | (is_blank & np.eye(len(is_blank), dtype=bool)))
    # By way of its digits, so that 0.3 is 3/10.
    values = np.array([[Fraction(repr(entry)) for entry in row] for row in decimals.tolist()], dtype=object)
    values[is_ratio] = [Fraction(field.replace(" ", "")) for field in square.map(str, object)[is_ratio]]
    return values
