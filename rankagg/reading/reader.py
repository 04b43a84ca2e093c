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

from rankagg.errors import InputError
from rankagg.reading import cells, matrices, tables
from rankagg.reading.ballots import is_preflib, looks_like_rankings, read_preflib, read_rankings
from rankagg.reading.comparisons import Comparisons, listed
from rankagg.reading.json_tables import is_json, json_table
from rankagg.reading.layouts import Choices, Header, Layout, find_layout
from rankagg.reading.sources import Content, load
from rankagg.reading.tables import Table

Columns = str | Sequence[str] | None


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
    """Comparisons from a path, "-" for standard input, an open file, a pandas or polars frame, or a `wins` array.

    The usual column names are found by themselves. For others, `items` names the two item columns, with one of
    `winner` (who won), `scores` (the higher wins) and `wins` (counts; a third column counts ties). `outcomes` lists
    the labels for the first item, the second and a tie, or is "names". `weight` names a column of weights ("" for
    none), and `cluster` one whose rows depend on each other, such as the voter.

    With `rankings`, a table in no known layout holds one ranking a row, and `header` says whether its first row names
    the columns (by default, the rows decide). `unranked` is "ignore" or "last". `sheet` picks a workbook's sheet.
    """
    if unranked not in ("ignore", "last"):
        raise InputError(f"unranked must be 'ignore' or 'last', not {unranked!r}")
    if sum(option is not None for option in (winner, scores, wins)) > 1:
        raise InputError("give only one of --winner, --scores and --wins")
    chosen = Choices(_split("items", items), winner, _split("scores", scores), _split("wins", wins), weight, cluster)

    if isinstance(source, Comparisons | np.ndarray | list | tuple):
        _no_columns(chosen, "data that is not a table")
        return source if isinstance(source, Comparisons) else _from_array(source)
    if hasattr(source, "collect_schema") or (hasattr(source, "iloc") and hasattr(source, "columns")):
        found = [tables.from_frame(source)]
    else:
        content = load(source)
        if not content.binary and is_preflib(content.name, content.read(100_000)):
            _no_columns(chosen, "a PrefLib file")
            return _checked(read_preflib(content.name, content.read(), unranked))
        found = _tables(content, sheet)

    layouts = [(table, *located) for table in found if (located := _locate(table, chosen))]
    if layouts:
        from rankagg.reading.pair_rows import read_pairs

        _one_sheet([table for table, _, _ in layouts])
        return _checked(read_pairs(*layouts[0], _split("outcomes", outcomes)))
    if not chosen.names_pairs:
        table = _one_sheet(found)
        declared = header is not None or looks_like_rankings(table)
        if not declared and (square := matrices.find_labelled(table)):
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
    """A square matrix of non-negative numbers or fractions such as 3/7, labelled or not, as it stands in the file."""
    content = load(source)
    found = _tables(content, sheet)
    if found[0].separator:
        spaced = tables.grid(content.name, "text", [line.split() for line in content.read().decode().split("\n")])
        found = [max([*found, spaced], key=matrices.numeric_share)]
    table = _one_sheet(found)
    square = matrices.find_labelled(table) or matrices.find_plain(table)
    return Matrix(tuple(square.labels) if square.labels else None, matrices.exact_entries(square))


def _tables(content: Content, sheet: str | None) -> list[Table]:
    if sheet is None and not content.binary and is_json(content.name, content.read(4096)):
        return [json_table(content.name, content.read())]
    return tables.tables(content, sheet)


def _split(option: str, value: Columns) -> tuple[str, ...] | None:
    if value is None:
        return None
    names = tuple(value.split(",") if isinstance(value, str) else map(str, value))
    if option != "outcomes" and (len(names) < 2 or (len(names) > 2 and option != "wins")):
        raise InputError(f"--{option} takes two column names, as A,B; got {value!r}")
    return names


def _no_columns(chosen: Choices, what: str) -> None:
    for option, value in vars(chosen).items():
        if value:
            raise InputError(f"--{option} names a column, so it does not apply to {what}")


def _from_array(source: Any) -> Comparisons:
    try:
        wins = np.asarray(source, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("an array must be a square matrix of wins; put rows of names in a frame") from error
    if wins.ndim != 2 or wins.shape[0] != wins.shape[1] or not (np.isfinite(wins) & (wins >= 0)).all():
        raise InputError("an array must be a square matrix of wins, finite and not negative")
    return _checked(matrices.from_wins(wins, [str(k) for k in range(len(wins))], "the array", "wins", []))


def _locate(table: Table, chosen: Choices) -> tuple[int, Layout] | None:
    """The first row that is the header of a table of pairs. What stands above it is a title."""
    for k, row in enumerate(table.head[:1] if table.named else table.head):
        if len(row) > 1 and (layout := find_layout(Header(row, table.source), chosen)):
            return k, layout
    return None


def _one_sheet(found: list[Table]) -> Table:
    if len(found) > 1 and not found[0].separator:
        sheets = listed(table.format.partition("sheet ")[2] for table in found)
        raise InputError(f"{found[0].source} has data in the sheets {sheets}; choose one with --sheet")
    return found[0]


def _no_layout(table: Table, chosen: Choices) -> InputError:
    row = max(table.head[:1] if table.named else table.head, key=lambda row: sum(map(bool, row)))
    header = Header(row, table.source)
    for name in (*(chosen.items or ()), *(chosen.scores or ()), *(chosen.wins or ()), chosen.winner):
        if name:
            header.index(name)
    columns = listed(map(cells.shown, header.names), 20)
    if chosen.items:
        return InputError(
            f"{table.source}: no result found among the columns {columns}; "
            "name it with --winner COLUMN, --scores A,B or --wins A,B"
        )
    return InputError(
        f"{table.source}: no known layout in the columns {columns}; name the two item columns with --items A,B and "
        "the result with --winner COLUMN, --scores A,B or --wins A,B, or say --rankings for one ranking a row"
    )


def _checked(data: Comparisons) -> Comparisons:
    if data.ballots is None and not len(data.i):
        raise InputError(f"{data.reading.source} holds no comparison between two different items")
    spellings = defaultdict(list)
    for item in data.items:
        spellings[cells.loose(item)].append(item)
    if alike := [" / ".join(names) for names in spellings.values() if len(names) > 1]:
        note = f"These names look alike, but count as different items: {listed(alike, 4)}."
        return replace(data, reading=replace(data.reading, notes=(*data.reading.notes, note)))
    return data
