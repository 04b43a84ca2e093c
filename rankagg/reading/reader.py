"""The one reader behind every command.

>>> import io
>>> data = read(io.StringIO("winner,loser\\nAda,Bo\\nAda,Bo\\nBo,Ada"))
>>> data.items, data.matrix().tolist()
(('Ada', 'Bo'), [[0.0, 2.0], [1.0, 0.0]])
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankagg.errors import InputError, option
from rankagg.reading import cells, matrices, tables
from rankagg.reading.ballots import looks_like_rankings, read_rankings
from rankagg.reading.comparisons import Comparisons, listed
from rankagg.reading.json_tables import is_json, json_table
from rankagg.reading.layouts import LISTED_COLUMNS, Choices, Header, Layout, find_layout, result_options
from rankagg.reading.options import UNRANKED
from rankagg.reading.preflib import is_preflib, read_preflib
from rankagg.reading.sources import Content, load
from rankagg.reading.tables import Table

Columns = str | Sequence[str] | None

_PREFLIB_OPENING = 100_000
"""The bytes in which to look for PrefLib's header, which may follow a long description."""
_JSON_OPENING = 4096
"""The bytes in which to look for JSON's first brackets, which may follow blank lines."""


def read(
    source: Any,
    *,
    items: Columns = None,
    winner: str | None = None,
    scores: Columns = None,
    wins: Columns = None,
    weight: str | None = None,
    outcomes: Columns = None,
    cluster: str | None = None,
    unranked: str = "ignore",
    rankings: bool = False,
    header: bool | None = None,
    sheet: str | None = None,
) -> Comparisons:
    """Read comparisons from a file, a frame or an array.

    The usual column names are found by themselves, so most sources need no keyword. Where a keyword takes several
    names, give a sequence, or one string with commas.

    Parameters
    ----------
    source
        A path, "-" for standard input, an open file, a pandas or polars frame, or a square array in which entry [i, j]
        counts the times that i beat j. `Comparisons` are returned as they are.
    items
        The two columns that name the items.
    winner
        The column that gives the winner's name or side, or a tie.
    scores
        In place of `winner`, the two columns of scores. The higher wins.
    wins
        In place of `winner`, the two columns that count each side's wins, and optionally those that count ties.
    weight
        The column that says how many times each row counts, or "" for none. By default it is one with a name such as
        `weight` or `count`.
    outcomes
        The labels in the winner column for the first item, the second and then any for a tie; or "names" if that column
        holds the winner's name.
    cluster
        A column, such as the voter, whose equal values mark rows that may depend on each other.
    unranked
        An item that a ranking leaves out is not compared ("ignore"), or is below all the rest ("last").
    rankings
        Whether a table in no known layout holds one ranking a row, best first.
    header
        Whether the first row of a table of rankings names the columns. By default the rows decide.
    sheet
        The name of a workbook's sheet, needed if several hold data.

    Raises
    ------
    InputError
        If the source cannot be read, or could mean two things. The message has the place and the remedy.
    """
    if unranked not in UNRANKED:
        raise InputError(f"unranked must be {' or '.join(map(repr, UNRANKED))}, not {unranked!r}")
    if sum(result is not None for result in (winner, scores, wins)) > 1:
        raise InputError(f"give only one of {option('winner')}, {option('scores')} and {option('wins')}")
    chosen = Choices(
        items=_two_columns("items", items),
        winner=winner,
        scores=_two_columns("scores", scores),
        wins=_two_columns("wins", wins, or_more=True),
        weight=weight,
        cluster=cluster,
    )

    if isinstance(source, Comparisons | np.ndarray | list | tuple):
        _no_columns(chosen, "data that is not a table")
        return source if isinstance(source, Comparisons) else _from_array(source)
    if _is_frame(source):
        found = [tables.from_frame(source)]
    else:
        content = load(source)
        if not content.binary and is_preflib(content.name, content.read(_PREFLIB_OPENING)):
            _no_columns(chosen, "a PrefLib file")
            return _checked(read_preflib(content.name, content.read(), unranked))
        found = _tables(content, sheet)

    layouts = []
    for table in found:
        located = _locate(table, chosen)
        if located:
            layouts.append((table, *located))
    if layouts:
        from rankagg.reading.pair_rows import read_pairs

        _one_sheet([table for table, _, _ in layouts])
        table, header_row, layout = layouts[0]
        return _checked(read_pairs(table, header_row, layout, _split(outcomes)))
    if not chosen.names_pairs:
        table = _one_sheet(found)
        declared = header is not None or looks_like_rankings(table)
        square = None if declared else matrices.find_labelled(table)
        if square:
            _no_columns(chosen, "a matrix")
            return _checked(matrices.read_wins(square))
        if rankings or declared:
            _no_columns(replace(chosen, weight=None), "rankings, which are resampled whole")
            return _checked(read_rankings(table, header=header, weight=weight, unranked=unranked))
    raise _no_layout(found[0], chosen)


class Matrix(NamedTuple):
    """`values` is n by n and holds `Fraction`s. `labels` is None if the file has none."""

    labels: tuple[str, ...] | None
    values: np.ndarray


def read_matrix(source: Any, *, sheet: str | None = None) -> Matrix:
    """Read a square matrix of non-negative numbers or fractions such as 3/7, exactly as it stands in the file.

    Parameters
    ----------
    source
        A path, "-" for standard input, or an open file. The rows and columns may have labels.
    sheet
        The name of a workbook's sheet, needed if several hold data.

    Raises
    ------
    InputError
        If the source holds no such matrix. The message has the place.
    """
    content = load(source)
    found = _tables(content, sheet)
    if found[0].separator:  # text, in which spaces may separate the numbers too
        lines = content.read().decode().split("\n")
        spaced = tables.grid(content.name, "text", [line.split() for line in lines])
        found = [max([*found, spaced], key=matrices.numeric_share)]
    table = _one_sheet(found)
    square = matrices.find_labelled(table) or matrices.find_plain(table)
    return Matrix(tuple(square.labels) if square.labels else None, matrices.exact_entries(square))


def _is_frame(source: Any) -> bool:
    """Told by its attributes, since pandas need not be installed."""
    is_polars = hasattr(source, "collect_schema")
    is_pandas = hasattr(source, "iloc") and hasattr(source, "columns")
    return is_polars or is_pandas


def _tables(content: Content, sheet: str | None) -> list[Table]:
    if sheet is None and not content.binary and is_json(content.name, content.read(_JSON_OPENING)):
        return [json_table(content.name, content.read())]
    return tables.tables(content, sheet)


def _split(value: Columns) -> tuple[str, ...] | None:
    if value is None:
        return None
    if isinstance(value, str):
        return tuple(value.split(","))
    return tuple(map(str, value))


def _two_columns(keyword: str, value: Columns, *, or_more: bool = False) -> tuple[str, ...] | None:
    names = _split(value)
    if names is None or len(names) == 2 or (or_more and len(names) > 2):
        return names
    raise InputError(f"{option(keyword)} takes two column names, as {option(keyword, 'A,B')}; got {value!r}")


def _no_columns(chosen: Choices, what: str) -> None:
    for keyword, value in vars(chosen).items():
        if value:
            raise InputError(f"{option(keyword)} names a column, so it does not apply to {what}")


def _from_array(source: Any) -> Comparisons:
    try:
        wins = np.asarray(source, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("an array must be a square matrix of wins; put rows of names in a frame") from error
    is_square = wins.ndim == 2 and wins.shape[0] == wins.shape[1]
    if not is_square or not np.isfinite(wins).all() or (wins < 0).any():
        raise InputError("an array must be a square matrix of wins, finite and not negative")
    items = [str(k) for k in range(len(wins))]
    return _checked(matrices.from_wins(wins, items, "the array", "wins", notes=[]))


def _possible_headers(table: Table) -> list[list[str]]:
    return table.head[:1] if table.named else table.head


def _locate(table: Table, chosen: Choices) -> tuple[int, Layout] | None:
    """The first row that is the header of a table of pairs. What stands above it is a title."""
    for k, row in enumerate(_possible_headers(table)):
        if len(row) < 2:
            continue
        layout = find_layout(Header(row, table.source), chosen)
        if layout:
            return k, layout
    return None


def _one_sheet(found: list[Table]) -> Table:
    """The first table. Several separators are guesses at one table, but several sheets need the user's choice."""
    if len(found) > 1 and not found[0].separator:
        sheets = listed(table.format.partition("sheet ")[2] for table in found)
        raise InputError(
            f"{found[0].source} has data in the sheets {sheets}; choose one with {option('sheet', 'NAME')}"
        )
    return found[0]


def _no_layout(table: Table, chosen: Choices) -> InputError:
    fullest = max(_possible_headers(table), key=lambda row: sum(map(bool, row)))
    header = Header(fullest, table.source)
    for name in (*chosen.paired_columns, chosen.winner):
        if name:
            header.index(name)  # raises the more exact error, if the user named a column that is not there
    columns = listed(map(cells.shown, header.names), LISTED_COLUMNS)
    if chosen.items:
        return InputError(
            f"{table.source}: no result found among the columns {columns}; name it with {result_options()}"
        )
    return InputError(
        f"{table.source}: no known layout in the columns {columns}; "
        f"name the two item columns with {option('items', 'A,B')} and the result with {result_options()}, "
        f"or say {option('rankings', True)} for one ranking a row"
    )


def _checked(data: Comparisons) -> Comparisons:
    """`data` if it compares anything, with a note on names that may be slips for each other."""
    if data.ballots is None and not len(data.i):
        raise InputError(f"{data.reading.source} holds no comparison between two different items")
    spellings = defaultdict(list)
    for item in data.items:
        spellings[cells.loose(item)].append(item)
    alike = [" / ".join(names) for names in spellings.values() if len(names) > 1]
    if not alike:
        return data
    note = f"These names look alike, but count as different items: {listed(alike, most=4)}."
    reading = replace(data.reading, notes=(*data.reading.notes, note))
    return replace(data, reading=reading)
