"""Which format a source is in, and which layout its table has.

One rule holds throughout: a guess may refuse, and may not decide. A column, a row or a direction is used only if its
name says so plainly and its values agree. If something that is left out could change the answer, the file is refused.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from rankagg.errors import InputError, option
from rankagg.reading import fields, matrices, preflib, rankings, tables
from rankagg.reading.comparisons import Comparisons
from rankagg.reading.delimited import delimited
from rankagg.reading.header import Header, possible_headers, widest
from rankagg.reading.options import Options
from rankagg.reading.outcomes import Layout, find_layout
from rankagg.reading.pairs import read_pairs
from rankagg.reading.proposals import for_pairs, propose
from rankagg.reading.ratings import read_ratings
from rankagg.reading.tables import Content, RawTable
from rankagg.wording import listed


@contextmanager
def _one_error(what: str) -> Iterator[None]:
    """polars reads lazily, so a damaged file can fail at any step."""
    # Without this switch, polars panics at a time zone such as +05:30, even in a column that is not asked for.
    switch = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
    is_ours = switch not in os.environ
    os.environ.setdefault(switch, "1")
    try:
        yield
    except tables.POLARS_ERRORS as error:
        raise InputError(f"cannot read {what}: {error}".splitlines()[0]) from error
    finally:
        if is_ours:
            os.environ.pop(switch, None)


def _tables(content: Content, sheet: str | None) -> list[RawTable]:
    """The ways to see `content` as a table, likeliest first: one for each separator, or for each sheet."""
    if content.binary in ("xlsx", "xls"):
        return tables.sheets(content, sheet)
    if sheet is not None:
        raise InputError(f"{content.name} is not a workbook, so it has no sheet {sheet!r}")
    if content.binary:
        return [tables.from_polars(content.name, "Parquet", pl.scan_parquet(content.read()))]
    table = tables.from_json(content)
    return [table] if table else delimited(content)


def read_source(source: Any, options: Options, sheet: str | None, encoding: str | None) -> Comparisons:
    """The comparisons in anything that `read` takes, but an array of wins."""
    with _one_error("the frame"):
        if table := tables.from_memory(source, is_pairs=not (options.rankings or options.ratings)):
            return _read_table([table], options)
    content = Content(source, encoding)
    if not content.binary and preflib.is_preflib(content) and not options.ratings:
        options.refuse_columns("a PrefLib file")
        data = preflib.read_preflib(content, options.unranked)
    else:
        with _one_error(f"{content.name} as {content.binary or 'text'}"):
            data = _read_table(_tables(content, sheet), options)
    if not content.is_legacy:
        return data
    remedy = f"if names look wrong, save it as UTF-8 or say {option('encoding', 'NAME')}"
    return data.with_notes([f"It was read as Western European text; {remedy}."])


def read_square(source: Any, sheet: str | None, encoding: str | None) -> tuple[tuple[str, ...] | None, np.ndarray]:
    """The labels of the matrix in a file, if it has any, and its entries."""
    content = Content(source, encoding)
    with _one_error(f"{content.name} as {content.binary or 'text'}"):
        found = _tables(content, sheet)
        _one_sheet(found)
        table = max(found, key=matrices.numeric_share)
        header = matrices.header_of(table)
        square = matrices.labelled(header) if header else matrices.plain(table)
        return tuple(square.labels) or None, matrices.exact_entries(square)


def _pairs_in(found: list[RawTable], options: Options) -> Layout | None:
    """The first header of a table of pairs, under any separator or in the only sheet that has one."""
    if options.ratings or len(options.items) > 2:
        return None
    layouts = (next(filter(None, (find_layout(row, options) for row in possible_headers(t))), None) for t in found)
    fitting = filter(None, layouts)
    layout = next(fitting, None)
    if layout and not found[0].separator:
        _one_sheet([own.header.table for own in (layout, *fitting)])
    return layout


def _read_table(found: list[RawTable], options: Options) -> Comparisons:
    pairs = _pairs_in(found, options)
    if not pairs:
        _one_sheet(found)
    table = pairs.header.table if pairs else found[0]
    if options.ratings:
        return read_ratings(table, options)
    names_result = options.winner or options.scores or options.wins
    may_be_matrix = options.direction or not (options.columns or options.header is not None)
    matrix = matrices.header_of(table) if may_be_matrix else None
    if matrix and _is_matrix(matrix, options.rankings and not options.direction, pairs):
        options.refuse_columns("a matrix", "winner")
        return matrices.read_wins(matrices.labelled(matrix, has_totals=True), options.direction)
    if pairs:
        return read_pairs(pairs, options)
    if not options.columns and options.header is not False:
        for header in possible_headers(table):
            for read in (rankings.read_numbered, rankings.read_long_form, rankings.read_lists):
                if data := read(header, options):
                    return data
    first = widest(table)
    has_chains = 2 * sum(len(row) == 1 and ">" in row[0] for row in table.head) > sum(map(bool, table.head))
    if not names_result and (options.rankings or options.header is not None or has_chains):
        if data := rankings.read_wide_form(first, options):
            return data
        if not options.items:
            return rankings.read_unnamed(first, options)
        if len(options.items) > 2:
            return rankings.read_in_order(first, list(map(first.index, options.items)), options)
    raise _no_layout(first, options)


def _is_matrix(header: Header, may_rank: bool, pairs: Layout | None) -> bool:
    """Whether a table whose first column repeats its header is a matrix, and not something that only looks like one."""
    names, rows = header.names, header.sample
    if pairs:  # a cross-table under `winner, A, B`
        labels = set(header.column(0))
        return header.row == pairs.header.row and len(labels) == len(rows) and labels <= set(names[1:])
    # Rankings of numbered items: a short one above longer ones, or as many as items in a frame with no labels.
    holds_orders = all(len(set(row[1:])) == len(row) - 1 and set(row[1:]) == set(rows[0][1:]) for row in rows)
    is_frame = names[1:] == [str(k) for k in range(len(names) - 1)] and (header.table.index or holds_orders)
    return not (may_rank and (is_frame or all(map(fields.is_number, names))))


def _one_sheet(found: list[RawTable]) -> None:
    """Several separators are guesses at one table, but several sheets need the user's choice."""
    if len(found) > 1 and not found[0].separator:
        sheets = listed(table.format.partition("sheet ")[2] for table in found)
        raise InputError(f"{found[0].source} has data in the sheets {sheets}; choose with {option('sheet', 'NAME')}")


def _no_layout(header: Header, options: Options) -> InputError:
    items = [parts[0] for parts in header.joins(options.items)]
    header.indices(options.columns[len(items) :])  # which refuses a name that is not there
    if ways := for_pairs(header, items, ",".join(options.items)) if items else propose(header):
        columns = header.shown(range(len(header.names)))
        return InputError(f"{header.source}: no known layout in the columns {columns}; {'; '.join(ways)}")
    return InputError(
        f"{header.source}: no known layout; add a header such as 'winner', 'loser', name the two item columns with "
        f"{option('items', 'A,B')} and the result with {option('winner', 'COLUMN')}, {option('scores', 'A,B')} or "
        f"{option('wins', 'A,B')}, or say {option('rankings', True)} for one ranking a row"
    )
