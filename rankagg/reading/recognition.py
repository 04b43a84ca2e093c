"""Which format a source is in, and which layout its table has."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from rankagg.errors import InputError, option
from rankagg.reading import cells, matrices, strays
from rankagg.reading.comparisons import Comparisons
from rankagg.reading.formats import tables
from rankagg.reading.formats.delimited import delimited
from rankagg.reading.formats.json_tables import from_records, is_json, json_table
from rankagg.reading.formats.sources import Content
from rankagg.reading.formats.tables import Table
from rankagg.reading.header import LISTED_COLUMNS, Header
from rankagg.reading.options import Choices
from rankagg.reading.pairs.layouts import Layout, find_layout, named_columns, result_options
from rankagg.reading.pairs.table import read_pairs
from rankagg.reading.rankings.preflib import is_preflib, read_preflib
from rankagg.reading.rankings.start import looks_like_rankings
from rankagg.reading.rankings.table import read_rankings
from rankagg.wording import listed


@contextmanager
def _one_error(content: Content) -> Iterator[None]:
    """polars reads lazily, so a damaged file can fail at any step."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"cannot read {content.name} as {content.binary or 'text'}: {error}".splitlines()[0]
        ) from error


def _tables(content: Content, sheet: str | None) -> list[Table]:
    """The ways to see `content` as a table, likeliest first: one for each separator, or for each sheet."""
    if content.binary in ("xlsx", "xls"):
        return tables.sheets(content, sheet)
    if sheet is not None:
        raise InputError(f"{content.name} is not a workbook, so it has no sheet {sheet!r}")
    if content.binary:
        return [tables.from_parquet(content)]
    return [json_table(content)] if is_json(content) else delimited(content)


def _from_list(rows: list[Any], rankings: bool) -> Table:
    if rankings or not rows or isinstance(rows[0], dict):
        return from_records("the list", "Python", lambda _: [rows])
    if not all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
        raise InputError(f"a list must hold (winner, loser), or whole rankings with {option('rankings', True)}")
    table = Table("the list", "Python", [("winner", "loser"), *rows])
    table.named = True
    return table


def read_source(source: Any, chosen: Choices, sheet: str | None, rankings: bool) -> Comparisons:
    """The comparisons in anything that `read` takes, but an array of wins."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        found = [tables.from_polars("the frame", "polars", source.lazy())]
    elif hasattr(source, "iloc") and hasattr(source, "columns"):  # told by its attributes, since pandas may be absent
        found = [tables.from_pandas(source)]
    elif isinstance(source, np.ndarray | list | tuple):
        found = [
            _from_list(np.atleast_1d(source).tolist() if isinstance(source, np.ndarray) else list(source), rankings)
        ]
    else:
        return _read_file(Content(source), chosen, sheet, rankings)
    return _read_table(found, chosen, rankings)


def _read_file(content: Content, chosen: Choices, sheet: str | None, rankings: bool) -> Comparisons:
    if not content.binary and is_preflib(content):
        chosen.refuse_columns("a PrefLib file")
        data = read_preflib(content, chosen.unranked)
    else:
        with _one_error(content):
            data = _read_table(_tables(content, sheet), chosen, rankings)
    if not content.is_legacy:
        return data
    return data.with_notes(["It was read as Western European text; if names look wrong, save it as UTF-8."])


def find_square(source: Any, sheet: str | None) -> matrices.Square:
    """The matrix in a file, with labels or without."""
    content = Content(source)
    with _one_error(content):
        found = _tables(content, sheet)
        _one_sheet(found)
        table = max(found, key=matrices.numeric_share)
        start = matrices.header_row(table)
        return matrices.plain(table) if start is None else matrices.labelled(table, start)


def _read_table(found: list[Table], chosen: Choices, rankings: bool) -> Comparisons:
    located = ((table, pairs) for table in found if (pairs := _locate(table, chosen)))
    table, pairs = next(located, (found[0], None))
    if pairs and not table.separator:
        _one_sheet([table, *(other for other, _ in located)])
    elif not pairs and not chosen.names_pairs:
        _one_sheet(found)
    if not chosen.names_pairs:
        declared = chosen.header is not None or looks_like_rankings(table)
        start = None if declared else matrices.header_row(table)
        if start is not None and _is_matrix(table, start, rankings, pairs):
            chosen.refuse_columns("a matrix")
            return matrices.read_wins(matrices.labelled(table, start))
        if not pairs and (rankings or declared):
            chosen.refuse_columns("rankings, which are resampled whole", but="weight")
            return read_rankings(table, chosen)
    if not pairs:
        raise _no_layout(table, chosen)
    header_row, layout = pairs
    data = read_pairs(table, header_row, layout, chosen)
    if any(map(strays.STRAY.fullmatch, data.items)):  # only then is the file worth a second pass
        strays.check_remarks(table, header_row + 1, min(*layout.items[0], *layout.items[1]))
    strays.check_draws(table, header_row + 1, layout)
    return data


def _is_matrix(table: Table, start: int, rankings: bool, pairs: tuple[int, Layout] | None) -> bool:
    """Whether a table whose first column repeats its header is a matrix, and not something that only looks like one."""
    header, *rows = (row for row in table.head[start:] if row)
    if pairs:  # a cross-table under `winner, A, B`
        labels = {row[0] for row in rows}
        return start == pairs[0] and len(labels) == len(rows) and labels <= set(header[1:])
    if rankings and all(map(cells.is_number, header)):  # a short ranking of numbered items, above longer ones
        return False
    # A frame numbers its rows and its columns alike, so as many ballots as items make it square.
    is_numbered = header[1:] == [str(k) for k in range(len(header) - 1)]
    holds_orders = all(len(set(row[1:])) == len(row) - 1 and set(row[1:]) == set(rows[0][1:]) for row in rows)
    return not (rankings and is_numbered and (table.index or holds_orders))


def _possible_headers(table: Table) -> list[list[str]]:
    return table.head[:1] if table.named else table.head


def _locate(table: Table, chosen: Choices) -> tuple[int, Layout] | None:
    """The first row that is the header of a table of pairs. What stands above it is a title."""
    for k, row in enumerate(_possible_headers(table)):
        layout = find_layout(Header(row, table.source), chosen) if len(row) > 1 else None
        if layout:
            return k, layout
    return None


def _one_sheet(found: list[Table]) -> None:
    """Several separators are guesses at one table, but several sheets need the user's choice."""
    if len(found) > 1 and not found[0].separator:
        sheets = listed(table.format.partition("sheet ")[2] for table in found)
        raise InputError(
            f"{found[0].source} has data in the sheets {sheets}; choose one with {option('sheet', 'NAME')}"
        )


def _no_layout(table: Table, chosen: Choices) -> InputError:
    header = Header(max(_possible_headers(table), key=lambda row: sum(map(bool, row))), table.source)
    for name in named_columns(chosen):
        for part in header.parts(name):
            header.index(part)  # raises the more exact error, if the user named a column that is not there
    columns = listed(map(cells.shown, header.names[table.index :]), LISTED_COLUMNS)
    if chosen.items:
        return InputError(
            f"{table.source}: no result found among the columns {columns}; name it with {result_options()}"
        )
    return InputError(
        f"{table.source}: no known layout in the columns {columns}; add a header such as 'winner', 'loser', "
        f"name the two item columns with {option('items', 'A,B')} and the result with {result_options()}, "
        f"or say {option('rankings', True)} for one ranking a row"
    )
