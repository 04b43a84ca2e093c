"""The rows below a header, as numbers that stand for their fields.

Each distinct field is cleaned and parsed once, so the work in Python does not grow with the rows.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import polars as pl

from rankagg.errors import InputError, Limit, option
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading import fields
from rankagg.reading.comparisons import Clusters, Reading
from rankagg.reading.fields import LARGEST
from rankagg.reading.header import Header
from rankagg.reading.records import Ballots, Records, is_function_of
from rankagg.wording import plural

BLANK = 0
"""The code of an empty field."""
_ERROR = re.compile(r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)")
"""What a spreadsheet shows for a formula that failed."""


def frequencies(codes: Ints) -> Ints:
    """How often each code from 0 occurs. This is `bincount`, without its copy of all the `codes` in 64 bits."""
    counts = np.zeros(int(codes.max(initial=0)) + 1, int)
    np.add.at(counts, codes.ravel(), 1)
    return counts


def distinct(codes: Ints) -> list[int]:
    """The `codes` that occur, in order."""
    return list(np.flatnonzero(frequencies(codes)).tolist())


def _collected(parts: Iterable[pl.LazyFrame]) -> pl.DataFrame:
    """The `parts` as one frame. Each is parsed in another thread while the next is read."""
    parsing: list[Future[pl.DataFrame]] = []
    with ThreadPoolExecutor(1) as pool:
        for part in parts:
            wait(parsing[-1:])  # or the text would pile up in memory
            parsing.append(pool.submit(part.collect))
    return pl.concat([future.result() for future in parsing])


class Rows:
    """The field of row r in column k is `values[rows[k][r]]`. Blank rows and repeats of the header are left out.

    The columns `beside` those that are `used` are only looked at. In the `hashed` ones, which mark clusters and may
    hold a value for each row, only equality matters.
    """

    def __init__(
        self,
        header: Header,
        used: Iterable[int],
        weight: Sequence[int] = (),
        hashed: Sequence[int] = (),
        beside: Sequence[int] = (),
    ) -> None:
        self.header = header
        self.table = header.table
        self.used = [*used, *weight]
        self.weight = weight
        self.hashed = hashed
        self.columns = sorted({*self.used, *beside})
        Limit(f"reading {header.source}", 20_000, "columns").check(len(self.columns))  # twice the longest ranking
        self._at = {k: at for at, k in enumerate(self.columns)}
        self._names = header.names + [""] * (self.columns[-1] + 1 - len(header.names))
        self.notes = []
        if above := sum(map(any, self.table.head[: max(header.row, 0)])):
            self.notes.append(f"Skipped {plural(above, 'row')} above the header.")

        self._read(header.row + 1)
        is_filled = self._codes.any(0)
        self.blank = self.row[~is_filled]
        """The numbers of the rows that are empty in these columns."""
        is_repeat = self._repeats_header()
        if is_repeat.any():
            self.notes.append(f"Skipped {plural(int(is_repeat.sum()), 'repeated header row')}.")
        self.keep(is_filled & ~is_repeat)
        if not len(self.row):
            raise InputError(f"{header.source} has a header but no comparisons")

    def _read(self, start: int) -> None:
        spare = [len(self._names), len(self._names) + 1]  # they catch a row that is too wide, and so may be shifted
        wanted = [
            pl.col(map(str, self.columns)).cast(pl.Categorical),
            pl.coalesce(map(str, spare)).cast(pl.Categorical).alias("spare"),
            *(pl.col(str(k)).str.strip_chars().fill_null("").hash().alias(f"#{k}") for k in self.hashed),
        ]
        parts = self.table.parts(sorted({*self.columns, *spare, *self.hashed}))
        frame = _collected(part.select(wanted) for part in parts)[start:]
        self.row = np.arange(start, start + frame.height, dtype=np.uint32)
        """Each row's number in the table."""
        self._hashes = {k: frame[f"#{k}"].to_numpy() for k in self.hashed}

        coded = frame.select(pl.col(pl.Categorical))
        by_column = coded.select(pl.all().unique().implode())  # all at once would copy them all
        categories = pl.concat(by_column.get_columns()).explode().unique().drop_nulls()
        raw = categories.to_list()
        cleaned = list(map(fields.name, raw))
        self.values = sorted({"", *cleaned})
        code = {value: k for k, value in enumerate(self.values)}
        physical = categories.to_physical().to_numpy()
        null = int(physical.max(initial=0)) + 1
        recode = np.full(null + 1, BLANK, np.min_scalar_type(len(code)))
        recode[physical] = [code[value] for value in cleaned]
        codes = np.array([recode[own.to_numpy()] for own in coded.select(pl.all().to_physical().fill_null(null))])
        self._codes: Ints = codes[:-1]

        remedy = "put quotation marks around a value that holds the separator"
        self.refuse(codes[-1] != BLANK, None, f"more fields than the header has; {remedy}")
        separator = self.table.separator.decode().strip(" ")
        self._run_on = {own for field, own in zip(raw, cleaned) if "\n" in field and separator and separator in field}

    def _repeats_header(self) -> Bools:
        names = [self._names[k].casefold() for k in self.columns]
        # Under a frame's labels 0, 1, 2, the row 0, 1, 2 is a ranking like the others.
        is_repeat = np.full(len(self.row), any(name and not name.isdecimal() for name in names))
        for own, name in zip(self._codes, names):
            if is_repeat.any():
                is_repeat &= np.isin(own, [code for code, value in enumerate(self.values) if value.casefold() == name])
        return is_repeat

    def __getitem__(self, column: int) -> Ints:
        return np.asarray(self._codes[self._at[column]])

    def codes(self, columns: Iterable[int]) -> Ints:
        """The codes of these `columns`, columns by rows."""
        return self._codes[[self._at[k] for k in columns]]

    def texts(self, column: int) -> list[str]:
        return [self.values[code] for code in self[column].tolist()]

    def groups(self, columns: Iterable[int]) -> tuple[Ints, Ints]:
        """The first of each set of rows that are equal in these `columns`, and for each row the number of its set."""
        first: dict[bytes, int] = {}
        firsts = [first.setdefault(row.tobytes(), r) for r, row in enumerate(self.codes(columns).T)]
        return np.unique(firsts, return_inverse=True)

    def keep(self, which: Any) -> None:
        """Leave only the rows that `which` picks, as a mask or as indices in a new order."""
        if which.dtype == bool and which.all():
            return
        self.row = self.row[which]
        self._codes = np.array([own[which] for own in self._codes])
        self._hashes = {k: hashes[which] for k, hashes in self._hashes.items()}

    def map(self, codes: Ints, meaning: Callable[[str], object], dtype: type = bool) -> np.ndarray:
        """The `meaning` of each of these fields."""
        used = distinct(codes)
        meanings: np.ndarray = np.zeros(len(self.values), dtype)
        meanings[used] = [meaning(self.values[code]) for code in used]
        return np.asarray(meanings[codes])

    def matches(self, column: int, pattern: str) -> Bools:
        """Which fields of this `column` the `pattern` matches, in any letter case."""
        return self.map(self[column], lambda field: bool(re.fullmatch(pattern, field, re.IGNORECASE)))

    def place(self, r: int, column: int | None = None) -> str:
        """Where row `r`, or its field in `column`, stands."""
        where = self.table.place(int(self.row[r]))
        if column is None:
            return where
        return f"{where}, column {fields.shown(self._names[column]) if self._names[column] else column + 1}"

    def refuse(self, is_bad: Any, column: int | None, fault: str) -> None:
        """Raise for the first row that `is_bad`. In the `fault`, {field} stands for its field in `column`."""
        if is_bad.any():
            r = int(is_bad.argmax())
            if column in self._at:
                fault = fault.replace("{field}", fields.shown(self.values[self[column][r]]))
            raise InputError(f"{self.place(r, column)}: {fault}")

    def reading(self, layout: str, summary: str, clusters: Iterable[int] = ()) -> Reading:
        """How these rows were read, with a note on the columns that are neither used nor `clusters`."""
        unused = self.header.shown(self.header.besides(self.used, clusters))
        notes = [*self.notes, f"Not used: {unused}."] if unused else self.notes
        return Reading(self.table.source, self.table.format, layout, summary, tuple(notes))

    def check_names(self, columns: Iterable[int], what: str | None) -> None:
        """Refuse what is no name in these `columns`, and an empty field if `what` says what it should hold."""
        missing = f"the {what} is missing; fill it in or delete the row"
        if self.table.format == "pandas":
            missing += " (pandas reads a name such as NA as missing, unless keep_default_na=False)"
        faults = {BLANK: missing} if what else {}
        for code, value in enumerate(self.values):
            if value in self._run_on:
                faults[code] = "a field runs over rows; close its quotation mark"
            elif _ERROR.fullmatch(value):
                faults[code] = "{field} is a formula's error, not a name; correct it"
        for k in columns:
            if (is_bad := np.isin(self[k], list(faults))).any():
                self.refuse(is_bad, k, faults[self[k][is_bad.argmax()]])

    def clusters(
        self, columns: Iterable[int], results: Records | Ballots, *, named: bool = False, counted: bool = False
    ) -> tuple[Clusters, ...]:
        """The clusters in those of the hashed `columns` that are of use, or in all if the user `named` them.

        Each row is one of the `results`. If they are `counted`, one of them may stand for several.
        """
        found: dict[int, Ints] = {}
        for k in columns:
            hashes = self._hashes[k]
            is_blank = hashes == pl.Series([""]).hash()[0]
            self.refuse(is_blank & named, k, "the value is missing; fill it in or delete the row")
            if not (named or counted) and np.diff(np.sort(hashes)).all():
                continue  # each result is a cluster by itself, which is what independent means
            cluster: np.ndarray = np.empty(len(hashes), np.int32)
            cluster[~is_blank] = pl.Series(hashes[~is_blank]).rank("dense").to_numpy() - 1
            values = int(cluster.max(initial=-1, where=~is_blank)) + 1
            cluster[is_blank] = values + np.arange(np.count_nonzero(is_blank))  # each by itself
            # A second name for the same clusters, as a prompt's text is beside its id, must not count twice.
            is_repeat = any(is_function_of(cluster, own) and is_function_of(own, cluster) for own in found.values())
            if (named or values > 1) and not is_repeat:
                found[k] = cluster
        return tuple(Clusters(self._names[k], cluster, results) for k, cluster in found.items())

    def numbers(
        self, columns: Sequence[int], *, signed: bool = False, optional: Bools | bool = False, trimming: str = "$^"
    ) -> Floats:
        """These `columns` as finite numbers, columns by rows, negative only if `signed`. They share a decimal mark.

        A field that is `optional` may hold anything else, and is then NaN. What matches `trimming` is cut from it.
        """
        codes = self.codes(columns)
        parsed = np.zeros(len(self.values))
        used = distinct(codes)
        stored = {code for code in used if self.values[code] in self.table.stored}
        typed = [code for code in used if code not in stored]

        def place(at: int) -> str:
            r, k = np.argwhere(typed[at] == codes.T)[0]
            return self.place(r, columns[k])

        texts = [re.sub(trimming, "", self.values[code]) for code in typed]
        texts = [{"true": "1", "false": "0"}.get(text.lower(), text) for text in texts]
        parsed[typed] = fields.numbers(texts, place, local=self.table.local)
        parsed[list(stored)] = [float(self.values[code]) for code in stored]
        values = parsed[codes]
        for k, own, is_bad in zip(columns, values, np.isnan(values) & ~np.asarray(optional)):
            self.refuse(is_bad & (self[k] == BLANK), k, "the number is missing; correct it or delete the row")
            self.refuse(is_bad, k, "{field} is not a finite number; correct it or delete the row")
            self.refuse(abs(own) > LARGEST, k, f"{{field}} is past the limit of {LARGEST:g}")
            self.refuse((own < 0) & (not signed), k, "{field} is negative; a count or a weight must be 0 or more")
        return values

    def counts(self, *, optional: Bools | bool = False) -> Floats:
        """How many times each row counts. One that is `optional` may have no weight, and then does not count."""
        if not self.weight:
            return np.ones(len(self.row))
        return np.asarray(np.nan_to_num(self.numbers(self.weight, optional=optional)[0]))

    def spellings(self, names: Sequence[str], items: Ints, row_of: Ints, counts: Floats) -> Ints:
        """For each of the `names`, the index of its commonest spelling. Those that meet in a row stay apart.

        `names[items[k]]` stands in row `row_of[k]`, and so counts `counts[k]` times.
        """
        chosen: np.ndarray = np.arange(len(names), dtype=np.int32)
        # A column of whole numbers that has a gap is saved with .0 after each.
        bare = [re.sub(r"^(\d+)\.0$", r"\1", name) for name in names]
        groups = fields.alike(bare, str.casefold)
        if not groups:
            return chosen
        uses = np.bincount(items.ravel(), counts.ravel(), len(names))
        for group in groups:  # 2 before 2.0, and Ada before ADA and ada
            group.sort(key=lambda k: (names[k] != bare[k], -uses[k], names[k].isupper() or names[k].islower()))
            chosen[group] = group[0]
        listings = pl.DataFrame({"row": row_of.ravel(), "name": items.ravel(), "item": chosen[items.ravel()]}).unique()
        meeting = set(listings.filter(pl.struct("row", "item").is_duplicated())["item"])
        merged = [group for group in groups if group[0] not in meeting]
        colliding = [group for group in groups if not bare[group[0]].isdecimal()]
        if len(colliding) > 5 and merged:  # slips are rare, and ids in which case matters collide often
            raise InputError(
                f"{self.table.source}: {len(colliding):,} names differ from others only in letter case: "
                f"{fields.spelled(names, colliding)}; if they are different items, say {option('keep_case', True)}, "
                "and if not, spell each in one way"
            )
        if merged:
            self.notes.append(
                f"Names that differ only in letter case or in .0 are one item, under the first of: "
                f"{fields.spelled(names, merged)} ({option('keep_case', True)} keeps them apart)."
            )
        return np.where(np.isin(chosen, list(meeting)), np.arange(len(names)), chosen)
