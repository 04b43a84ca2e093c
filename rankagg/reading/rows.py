"""The rows below a header, as numbers that stand for their cells.

Each distinct cell is cleaned and parsed once, so the work in Python does not grow with the rows.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankagg.errors import InputError
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading import cells
from rankagg.reading.formats.tables import Table
from rankagg.wording import listed, plural

Codes = NDArray[Any]
"""Indices, in no more bits than they need."""
BLANK = 0
"""The code of an empty cell."""
_SPARE = 2
"""So many columns past the header catch a row that is wider than it, which would otherwise be read shifted."""
_TRUTH_AS_NUMBER = {"true": "1", "false": "0"}
_ERROR = re.compile(r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)")
"""What a spreadsheet shows for a formula that failed."""


def distinct(codes: Codes) -> list[int]:
    """The `codes` that occur, in order."""
    occurs = np.zeros(int(codes.max(initial=0)) + 1, bool)
    occurs[codes] = True
    return list(np.flatnonzero(occurs).tolist())


def _collected(parts: Iterable[pl.LazyFrame]) -> pl.DataFrame:
    """The `parts` as one frame. Each is parsed in another thread while the next is read."""
    parsing: list[Future[pl.DataFrame]] = []
    with ThreadPoolExecutor(1) as pool:
        for part in parts:
            wait(parsing[-1:])  # or the text would pile up in memory
            parsing.append(pool.submit(part.collect))
    return pl.concat([future.result() for future in parsing])


class Rows:
    """The cell of row r in column k is `values[rows[k][r]]`. Blank rows and repeats of the header are left out."""

    def __init__(
        self,
        table: Table,
        start: int,
        header: Sequence[str],
        columns: Iterable[int],
        *,
        clusters: Sequence[int] = (),
        unit: str = "row",
    ) -> None:
        """Read these `columns` from row `start` on. A place is given in this `unit`, as in `Table.place`.

        Only equality matters in the columns of `clusters`, which may hold as many values as rows. They are hashed.
        """
        self.table = table
        self.header = header
        self.unit = unit
        self.columns = sorted(set(columns))
        self._at = {k: at for at, k in enumerate(self.columns)}
        self.notes = []
        if above := sum(map(any, table.head[: max(start - 1, 0)])):
            self.notes.append(f"Skipped {plural(above, 'row')} above the header.")
        if unused := [name for k, name in enumerate(header) if name and k not in self._at and k not in clusters]:
            self.notes.append(f"Not used: {listed(map(cells.shown, unused))}.")

        self._read(start, clusters)
        is_filled = self._codes.any(0)
        self.blank = self.row[~is_filled]
        """The numbers of the rows that are empty in these columns."""
        is_repeat = self._repeats_header()
        if is_repeat.any():
            self.notes.append(f"Skipped {plural(int(is_repeat.sum()), 'repeated header row')}.")
        self.keep(is_filled & ~is_repeat)
        if not len(self.row):
            raise InputError(f"{table.source} has a header but no comparisons")

    def _read(self, start: int, clusters: Sequence[int]) -> None:
        spare = range(len(self.header), len(self.header) + _SPARE)
        categories = pl.Categories.random()
        wanted = [
            pl.col(map(str, self.columns)).cast(pl.Categorical(categories)),
            pl.coalesce(map(str, spare)).cast(pl.Categorical(categories)).alias("spare"),
            *(pl.col(str(k)).str.strip_chars().fill_null("").hash().alias(f"#{k}") for k in clusters),
        ]
        parts = self.table.parts(sorted({*self.columns, *spare, *clusters}))
        frame = _collected(part.select(wanted) for part in parts)[start:]
        self.row = np.arange(start, start + frame.height, dtype=np.uint32)
        """Each row's number in the table."""
        self._hashes = {k: frame[f"#{k}"].to_numpy() for k in clusters}

        raw = [*categories.to_series().to_list(), ""]
        cleaned = list(map(cells.name, raw))
        self.values = sorted(set(cleaned))
        code = {value: k for k, value in enumerate(self.values)}
        recode = np.array([code[value] for value in cleaned], np.int32)
        physical = frame.select(pl.col(pl.Categorical).to_physical().fill_null(len(raw) - 1))
        codes = np.empty(physical.shape[::-1], np.int32)
        for own, column in zip(codes, physical):
            own[:] = recode[column.to_numpy()]
        self._codes: Codes = codes[:-1]

        remedy = "put quotation marks around a value that holds the separator"
        self.refuse(codes[-1] != BLANK, None, f"more cells than the header has; {remedy}")
        # Two stray quotation marks make one cell of all the rows between them, in a column that we use or in another.
        separator = self.table.separator.decode().strip(" ")
        runs_on = [own for cell, own in zip(raw, recode) if "\n" in cell and separator and separator in cell]
        if runs_on:
            self.refuse(np.isin(self._codes, runs_on).any(0), None, "a cell runs over rows; close its quotation mark")

        def is_row(row: list[str]) -> bool:
            known = [row[k] for k in self.columns if k < len(row) and code.get(row[k])]
            return len(known) == len(self.columns) or not all(map(cells.is_number, known))  # prose has numbers too

        self.table.check_quotes(is_row)

    def _repeats_header(self) -> Bools:
        codes = defaultdict(list)
        for code, value in enumerate(self.values):
            codes[value.casefold()].append(code)
        is_repeat = np.full(len(self.row), any(self.header))
        for k in self.columns:
            is_repeat &= np.isin(self[k], codes[self.header[k].casefold()])
            if not is_repeat.any():
                return is_repeat
        # Under a frame's labels 0, 1, 2, the row 0, 1, 2 is a ranking like the others.
        elsewhere = {self.values[code].casefold() for code in distinct(self._codes[:, ~is_repeat])}
        is_repeat &= not elsewhere.issuperset(self.header[k].casefold() for k in self.columns)
        return is_repeat

    def __getitem__(self, column: int) -> Codes:
        return np.asarray(self._codes[self._at[column]])

    def cells(self, columns: Iterable[int]) -> Codes:
        """The codes of these `columns`, columns by rows."""
        return self._codes[[self._at[k] for k in columns]]

    def keep(self, which: Any) -> None:
        """Leave out all other rows."""
        if which.all():
            return
        self.row = self.row[which]
        self._codes = self._codes.compress(which, axis=1)
        self._hashes = {k: hashes[which] for k, hashes in self._hashes.items()}

    def map(self, codes: Codes, meaning: Callable[[str], object], dtype: type = bool) -> np.ndarray:
        """The `meaning` of each of these cells."""
        used = distinct(codes)
        meanings: NDArray[Any] = np.zeros(len(self.values), dtype)
        meanings[used] = [meaning(self.values[code]) for code in used]
        return np.asarray(meanings[codes])

    def place(self, r: int, column: int | None = None) -> str:
        """Where row `r`, or its cell in `column`, stands."""
        where = self.table.place(int(self.row[r]), self.unit)
        if column is None:
            return where
        return f"{where}, column {repr(self.header[column]) if self.header[column] else column + 1}"

    def refuse(self, is_bad: Any, column: int | None, fault: str) -> None:
        """Raise for the first row that `is_bad`. In the `fault`, {cell} stands for its cell in `column`."""
        if is_bad.any():
            r = int(is_bad.argmax())
            if column in self._at:
                fault = fault.replace("{cell}", cells.shown(self.values[self[column][r]]))
            raise InputError(f"{self.place(r, column)}: {fault}")

    def check_names(self, columns: Iterable[int], what: str | None) -> None:
        """Refuse a spreadsheet's error in these `columns`, and an empty cell if `what` names what it should hold."""
        fault = f"the {what} is missing; fill it in or delete the row"
        if self.table.format == "pandas":
            fault += " (pandas reads a name such as NA as missing, unless keep_default_na=False)"
        errors = [code for code, value in enumerate(self.values) if _ERROR.fullmatch(value)]
        for k in columns:
            if what:
                self.refuse(self[k] == BLANK, k, fault)
            if errors:
                self.refuse(np.isin(self[k], errors), k, "{cell} is a formula's error, not a name; correct it")

    def clusters(self, column: int, *, required: bool) -> tuple[Ints, int]:
        """For each row, the number of its value in one of the `clusters` columns, from 0; and the count of values.

        Unless a value is `required`, a row without one gets a number of its own, after the others.
        """
        hashes = self._hashes[column]
        is_blank = hashes == pl.Series([""]).hash()[0]
        if required:
            self.refuse(is_blank, column, "the value is missing; fill it in or delete the row")
        numbers: np.ndarray = np.empty(len(hashes), np.int32)
        numbers[~is_blank] = pl.Series(hashes[~is_blank]).rank("dense").to_numpy() - 1
        values = int(numbers.max(initial=-1, where=~is_blank)) + 1
        numbers[is_blank] = values + np.arange(np.count_nonzero(is_blank))
        return numbers, values

    def repeats(self, column: int) -> bool:
        """Whether any value in one of the `clusters` columns stands in two rows."""
        hashes = np.sort(self._hashes[column])
        return bool((hashes[1:] == hashes[:-1]).any())

    def numbers(self, columns: Sequence[int], *, signed: bool = False, optional: Bools | bool = False) -> Floats:
        """These `columns` as finite numbers, columns by rows, negative only if `signed`. They share a decimal mark.

        A cell that is `optional` may hold anything else, and is then NaN.
        """
        codes = self.cells(columns)
        parsed = np.zeros(len(self.values))
        typed = []
        for code in distinct(codes):
            if self.values[code] in self.table.stored:
                parsed[code] = float(self.values[code])
            else:
                typed.append(code)

        def place(at: int) -> str:
            r, k = np.argwhere(typed[at] == codes.T)[0]
            return self.place(r, columns[k])

        texts = [_TRUTH_AS_NUMBER.get(self.values[code].lower(), self.values[code]) for code in typed]
        parsed[typed] = cells.numbers(texts, place, local=self.table.local)
        parsed[np.isinf(parsed)] = np.nan
        values = parsed[codes]
        for k, own, is_bad in zip(columns, values, np.isnan(values) & ~np.asarray(optional)):
            self.refuse(is_bad & (self[k] == BLANK), k, "the number is missing; correct it or delete the row")
            self.refuse(is_bad, k, "{cell} is not a finite number; correct it or delete the row")
            if not signed:
                self.refuse(own < 0, k, "{cell} is negative; a count or a weight must be 0 or more")
        return values
