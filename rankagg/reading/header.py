"""A row of column names, what those names plainly say, and the first values below them, which must agree."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

import numpy as np
import polars as pl

from rankagg.errors import InputError, option
from rankagg.model.types import Floats
from rankagg.reading import fields
from rankagg.reading.options import cluster_names
from rankagg.reading.tables import POLARS_ERRORS, RawTable
from rankagg.wording import listed

ITEM = "(item|candidate|alternative|option|model|system|method|generator|team|player|driver|runner|athlete|product)"
VOTER = (
    "(voter|judge|ballot|user|respondent|response|rater|annotator|participant|worker|subject|race|event|round|game"
    "|match|task|question|prompt|query|dataset|benchmark)(id|name|no|num|number)?"
)
"""Who or what gives one ranking."""
LABEL = rf"{VOTER}|id|no|nr|#|row|name|index|unnamed0|t(ime)?stamp|date|email|comments?|notes?|remarks?|"
"""A column that says something about a row, and is no part of its result. So is one with no name."""
TRAITS = {"age", "gender", "size", "params", "finished", "duration"}
TRAITS |= {"year", "season", "month", "week", "day", "time", "minutes", "seconds"}
"""Words for a number that describes a row, and neither counts it nor rates anything."""
MEASURES = {"score", "points", "pts", "goals", "margin", "rating", "elo", "confidence", "round", "turn", "trial", "set"}
"""Words for a number that is about one game."""
SUMMARY = r"(.+ (?=total))?(grand |sub|row |column )?(totals?|sum|all|mean|average|avg)( rank| score)?\W*"
"""The name of a row or a column that sums up the others."""
TIES = "(is|winner)?(ties?|tied|draws?|drawn)|(tie)?bothbad"
_CLUSTER = (
    "(question|prompt|instruction|query|task|example|sample|session|conversation|game|match|judge|worker|voter"
    "|annotator|rater|user|reviewer|evaluator|labeler|respondent|participant|student|subject)(id|name|text)?"
    "|qid|uid|judgemodel"
)
_COUNTED = "(vote|voter|ballot|respondent|response|game|win|time)"
_WEIGHT = rf"counts?|n|votes|voters|times|freq|frequency|wins|(n|num|numberof|noof){_COUNTED}s|{_COUNTED}count"

OPPONENTS = [(own, other) for own in ("team", "player", "model", "name", "") for other in ("opponent", "opp")]
SIDES = [("a", "b"), ("left", "right"), ("1", "2"), ("first", "second"), ("one", "two"), ("red", "blue")]
SIDES += [("home", "away"), ("home", "visitor"), ("home", "visiting"), ("white", "black"), *OPPONENTS]
WINNER_LOSER = [
    ("winner", "loser"),
    ("winning", "losing"),
    ("better", "worse"),
    ("won", "lost"),
    ("chosen", "rejected"),
]
WINNER_LOSER += [(word, "not" + word) for word in ("chosen", "preferred", "selected")]


class Twins(NamedTuple):
    """Two `columns` whose names differ only in their `sides`. Those of `home_team, away_team` have the `stem` team."""

    columns: tuple[int, int]
    sides: tuple[str, str]
    stem: str


class Header:
    """The `row` of a `table` as its header, or with -1 no header. A name is found whatever its case and punctuation."""

    def __init__(self, table: RawTable, row: int, names: Sequence[str] | None = None) -> None:
        self.table = table
        self.source = table.source
        self.row = row
        self.names = list(table.head[row] if names is None else names)
        self.keys = [fields.keyword(name) for name in self.names]
        self.sample = [below for below in table.head[row + 1 :] if below and below != self.names]

    def _parts(self, name: str) -> list[str]:
        return [name] if name in self.names else name.split("+")

    def has(self, *names: str) -> bool:
        return all(fields.keyword(part) in self.keys for name in names for part in self._parts(name))

    def joins(self, names: Sequence[str]) -> list[list[int]]:
        """For each of the `names`, its column, or those that it joins as `model+version` does."""
        columns = iter(self.indices([part for name in names for part in self._parts(name)]))
        return [[next(columns) for _ in self._parts(name)] for name in names]

    def indices(self, names: Sequence[str]) -> list[int]:
        """The column with exactly each name, or else with its keyword. `PTS, PTS` are the two columns of that name."""
        columns = []
        for at, name in enumerate(names):
            found = [k for k, own in enumerate(self.names) if own == name]
            found = found or self.matching(re.escape(fields.keyword(name)))
            if not found:
                known = "" if self.is_data else f"; its columns are {self.shown(range(len(self.names)))}"
                raise InputError(f"{self.source} has no column {name!r}{known}")
            if len(found) > names.count(name):
                raise InputError(f"{self.source} has {len(found)} columns named {name!r}; rename all but one")
            columns.append(found[names[:at].count(name) % len(found)])
        return columns

    def index(self, name: str) -> int:
        return self.indices([name])[0]

    def besides(self, *used: Iterable[int]) -> list[int]:
        """The columns that are in none of the `used`."""
        return sorted(set(range(len(self.names))).difference(*used))

    def matching(self, pattern: str) -> list[int]:
        return [k for k, key in enumerate(self.keys) if re.fullmatch(pattern, key)]

    def says(self, k: int, words: set[str]) -> bool:
        """Whether the name of column `k` has any of these `words`."""
        return not words.isdisjoint(fields.words(self.names[k]))

    def shown(self, columns: Iterable[int]) -> str:
        return listed((fields.shown(self.names[k]) for k in columns if self.names[k]), 20)

    def refusal(self, columns: Iterable[int], fault: str) -> InputError:
        return InputError(f"{self.source}: {self.shown(columns)} {fault}")

    def joined(self, columns: Iterable[int]) -> str:
        """These `columns` as the value of an option."""
        return ",".join(self.names[k] for k in columns)

    def column(self, k: int) -> list[str]:
        return [row[k] if k < len(row) else "" for row in self.sample]

    def filled(self, k: int) -> list[str]:
        return [field for field in self.column(k) if field.casefold() not in fields.MISSING]

    def throughout(self, columns: Collection[int]) -> dict[int, set[str]]:
        """The distinct fields of these `columns` in all rows. What is rare, such as a draw, is seldom in the first."""
        above = {field for row in self.table.head[: self.row + 1] for field in row}
        found = {k: set(self.filled(k)) for k in columns}
        short = [k for k in columns if all(len(field) < 100 for field in found[k])]  # the others hold prose
        enough = 1000  # a column with more values is an id or a measure, and marks nothing
        with suppress(*POLARS_ERRORS):  # a column that is not used must not stop the file
            for part in self.table.parts(short) if short else ():
                firsts = part.select(pl.all().drop_nulls().unique(maintain_order=True).head(enough).implode())
                for k, own in zip(short, firsts.collect().row(0)):
                    if len(found[k]) < enough:
                        found[k] |= set(map(fields.name, own)) - above
        return {k: {field for field in own if field.casefold() not in fields.MISSING} for k, own in found.items()}

    def repeats(self, k: int) -> bool:
        return len(set(self.filled(k))) < len(self.filled(k))

    def mostly(self, k: int, test: Callable[[str], object]) -> bool:
        """Whether most filled fields of column `k` pass the `test`."""
        return 2 * sum(bool(test(field)) for field in self.filled(k)) > len(self.filled(k))

    def share_names(self, k: int, others: Iterable[int]) -> bool:
        """Whether column `k` draws on the same names as any of the `others`."""
        own = set(self.filled(k))
        return any(not own.isdisjoint(self.filled(other)) for other in others if other != k)

    def names_one_of(self, k: int, others: Iterable[int]) -> bool:
        """Whether column `k` mostly repeats one of its row's fields in the `others`."""
        rows = zip(self.column(k), *map(self.column, others))
        return 2 * sum(field in items for field, *items in rows if field) > len(self.filled(k))

    def is_row_number(self, k: int) -> bool:
        """Whether column `k` counts upwards, with few gaps, or starts again now and then as a judge's turns do."""
        steps = np.diff(self.values([k]).ravel())
        starts_again = len(steps) > 8 and (steps == 1).mean() > 2 / 3
        return bool(starts_again or (len(steps) > 1 and steps.min() == 1 and steps.mean() < 2))

    @cached_property
    def labels(self) -> set[int]:
        """The columns that are labels by their names, or a frame's index."""
        ids = (k for k in range(len(self.names)) if self.says(k, {"id", "why", "reason"}))
        return {*self.matching(LABEL), *ids, *range(self.table.index)}

    @cached_property
    def numbers(self) -> list[int]:
        """The columns that hold numbers, and are no labels."""
        return [
            k for k in self.besides(self.labels) if self.mostly(k, lambda field: fields.is_number(field.rstrip("% ")))
        ]

    def values(self, columns: Iterable[int], meaning: Callable[[str], float] = fields.number) -> Floats:
        """The `meaning` of the first fields in these `columns`, rows by columns."""
        return np.array([list(map(meaning, self.column(k))) for k in columns]).T

    @property
    def is_default(self) -> bool:
        """Whether these are the labels 0, 1, 2, ... that a frame gets if it is given none."""
        names = [name.removeprefix("column_") for name in self.names[self.table.index :] if name]
        return names == [str(k) for k in range(len(names))] and (self.table.named or self.names[:1] == [""])

    @property
    def is_data(self) -> bool:
        """Whether this row may be one like those below it. Items recur from row to row, and a header's words do not."""
        below = {field.casefold() for row in self.sample for field in row if field}
        return not self.table.named and not below.isdisjoint(map(str.casefold, self.names))

    def twins(self, sides: Iterable[tuple[str, str]]) -> Iterator[Twins]:
        """The columns that differ in one pair of these `sides`, and have no third like them."""
        column = {key: k for k, key in enumerate(self.keys) if 0 < len(key) < 60}  # a longer field is prose
        for a, b in sides:
            third = {"b": "c", "2": "3", "second": "third"}.get(b)
            for key in filter(lambda key: b in key, column):
                for found in re.finditer(re.escape(b), key):
                    before, after = key[: found.start()], key[found.end() :]
                    if before + a + after in column and not (third and before + third + after in column):
                        yield Twins((column[before + a + after], column[key]), (a, b), before + after)

    def weight(self, chosen: str | None, *, counted: bool = False) -> list[int]:
        """The `chosen` column of weights, a usual one, or none. If wins are already `counted`, `n` is no weight."""
        if chosen is not None:
            return [self.index(chosen)] if chosen else []
        found = self.matching("weights?" if counted else f"weights?|{_WEIGHT}")
        if len(found) > 1:
            raise self.refusal(found, f"may each hold the weight; {self.weight_remedy(found[0])}")
        for k in found:
            is_text = self.filled(k) and not any(map(fields.is_number, self.filled(k)))
            # Three or four true counts may well happen to rise.
            if is_text or (self.is_row_number(k) and (len(self.sample) > 4 or self.keys[k] == "n")):
                raise self.refusal(found, f"seems to hold no counts; {self.weight_remedy(k)}")
        return found

    def clusters(self, chosen: str | None, used: Collection[int]) -> list[int]:
        """The `chosen` columns of clusters, or those with a usual name that are not `used` for something else."""
        if chosen is None:
            return [k for k in self.matching(_CLUSTER) if k not in used]
        return list(map(self.index, cluster_names(chosen, self.names)))

    def weight_remedy(self, k: int) -> str:
        return f"say {option('weight', self.names[k])} if it counts each row, or else {option('weight', '')}"


def widest(table: RawTable) -> Header:
    """The first row that is as wide as most. What stands above it is a title."""
    width = min(2, max(map(len, table.head)))
    width = max(width, median_low([len(row) for row in table.head if row] or [0]))
    return Header(table, 0 if table.named else next(k for k, row in enumerate(table.head) if len(row) >= width))


def possible_headers(table: RawTable) -> Iterator[Header]:
    """The rows down to the first wide one and, since that may be a title too, later ones that do not recur."""
    first = widest(table).row
    for k in range(1 if table.named else min(first + 20, len(table.head))):
        header = Header(table, k)
        others = (row for row in table.head[first + 1 :] if row != header.names)
        recurs = any(name and name == field for row in others for name, field in zip(header.names, row))
        if header.names and (k <= first or not recurs):
            yield header
