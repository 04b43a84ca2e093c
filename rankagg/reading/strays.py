"""Rows that fit a table's layout but are no results: totals, comments, and draws that are listed as wins."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from rankagg.errors import InputError, option
from rankagg.model.types import Ints
from rankagg.reading import cells
from rankagg.reading.formats.tables import Table
from rankagg.reading.pairs.layouts import Layout
from rankagg.reading.rows import Rows

_COMMENT = r"(#+|%)( +\D.*)?"
_FOOTER = r"(grand |sub)?totals?:?|(sum|average|mean):?|(exported|generated) (by|on|at) .*"
STRAY = re.compile(f"{_COMMENT}|{_FOOTER}", re.IGNORECASE)
"""How a row that is no data may start."""


def _remark(table: Table, row: int, cell: str) -> InputError:
    return InputError(
        f"{table.place(row)}: {cells.shown(cell)} seems to start a total or a remark; "
        "delete the row, or change the name if it is data"
    )


def check_remarks(table: Table, start: int, column: int) -> None:
    """Refuse a comment, or a footer, in this `column` from row `start` on. An item called Total would recur."""
    said = table.texts([column]).to_series()[start:]
    is_footer = said.str.contains(f"(?i)^({_FOOTER})$") & said.is_unique()
    is_below_all = (~is_footer & (said != "")).cum_sum(reverse=True) == 0
    found = (said.str.contains(f"^{_COMMENT}$") | (is_footer & is_below_all)).arg_true()
    if len(found):
        raise _remark(table, start + found[0], said[found[0]])


def check_draws(table: Table, start: int, layout: Layout) -> None:
    """Refuse a winner whose score equals the loser's, if no column marks ties."""
    top = layout.header
    if layout.kind != "winner-loser" or layout.results:
        return
    for word in ("score", "goals", "points", "pts"):
        columns = top.among([f"winner{word}", f"loser{word}"])
        if len(columns) != 2:
            continue
        first, second = table.texts(columns)[start:].cast(pl.Float64, strict=False)
        found = (first == second).arg_true()
        if len(found):
            raise InputError(
                f"{table.place(start + found[0])}: the winner's score equals the loser's; add a true or false column "
                f"'tie', or let the scores decide with {option('scores', ','.join(top.names[k] for k in columns))}"
            )


def check_last_row(rows: Rows, names: Sequence[str], sides: Ints) -> None:
    """Refuse a footer such as `Games played, 12`: a label and a number, both new, where no other item is a number.

    The `sides` of the `rows` index the `names`.
    """
    label, number = (names[k] for k in sides[:, -1])
    if not cells.is_number(number) or len(names) == 2:
        return
    is_new = not np.isin(sides[:, :-1], sides[:, -1]).any()
    if is_new and not any(cells.is_number(name) for name in names if name != number):
        raise _remark(rows.table, int(rows.row[-1]), label)
