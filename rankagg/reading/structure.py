"""Tests of structure. They refuse a table if what is left out could change the answer, or if a row is no result."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from rankagg.errors import InputError, option
from rankagg.model.types import Floats, Ints
from rankagg.reading import fields
from rankagg.reading.header import MEASURES, SIDES, SUMMARY, TRAITS, VOTER, WINNER_LOSER, Header
from rankagg.reading.rows import Rows, frequencies

_REMARK = "seems to start a total or a remark; delete the row"
_COUNTING = {"weight", "weights", "wt", "votes", "voters", "ballots", "games", "matches", "times"}
_VALIDITY = {"valid", "invalid", "exclude", "excluded", "void", "deleted", "cancelled", "postponed"}


def check_validity(header: Header, used: Sequence[int]) -> None:
    """Refuse a column beside those `used` that says it marks the rows that count, and tells some rows from others."""
    for k in header.besides(used):
        is_status = header.says(k, _VALIDITY) or re.fullmatch("(game|match)?status", header.keys[k])
        if is_status and np.ptp(Rows(header, [*used, k])[k]):
            remedy = f"delete those, or say {option('weight', '')} to count every row once"
            raise header.refusal([k], f"may mark rows that do not count; {remedy}")


def check_counts(header: Header, used: Sequence[int], wins: Sequence[int] = (), known: Sequence[int] = ()) -> None:
    """Refuse a column that is neither `used` nor `known`, and may count its row, or count ties beside the `wins`.

    Unless its name says so, that takes a tally: no row comes twice, no voter or game tells the rows apart, and little
    else describes them. A column with few values, such as the season, may split it into several tallies.
    """
    sided = {k for twins in header.twins(SIDES + WINNER_LOSER) for k in twins.columns}
    others = [k for k in header.besides(used, sided, known) if header.names[k] and header.filled(k)]
    splits = {k for k in others if len(set(header.column(k))) <= min(len(header.sample) / 2, 5)}
    numbered = [k for k in header.matching("#|no|nr") if header.mostly(k, fields.is_number)]  # which, or how many
    unknown = {k for k in others if k not in header.labels and not header.says(k, TRAITS | MEASURES)}.union(numbered)
    is_bare = len(unknown - splits) < 3 and not header.matching(VOTER)

    def is_tally(k: int) -> bool:
        key = [*used, *splits - {k}]
        return bool(pl.DataFrame(list(Rows(header, key).codes(key))).is_unique().all())

    for k in sorted({*header.numbers, *numbered}.intersection(others)):
        if wins and (header.values([k]).ravel() == header.values(wins).sum(1)).all():
            continue  # the games that they add up to
        is_suspect = header.says(k, {"count", "total", "qty"}) or (is_bare and k in unknown)
        may_count = header.says(k, _COUNTING) or (is_suspect and not header.is_row_number(k) and is_tally(k))
        if may_count and (wins or not header.throughout([k])[k] <= {"0", "1"}):  # or else it is a flag
            remedy = f"say {option('wins', header.joined([*wins, k]))} if it counts ties, or " * (len(wins) == 2)
            raise header.refusal([k], f"may hold counts; {remedy}{header.weight_remedy(k)}")


def check_remarks(rows: Rows, column: int) -> None:
    """Refuse a comment in this `column`, or a last row that says it is a footer. An item called Total recurs."""
    is_remark = rows.matches(column, r"(#+|%)( +\D.*)?")
    last = rows[column][-1]
    if re.fullmatch(rf"{SUMMARY}|.*:|(exported|generated) (by|on|at) .*", rows.values[last], re.IGNORECASE):
        is_remark[-1] |= last not in rows.codes(rows.columns)[:, :-1]
    if is_remark.any():
        r = int(is_remark.argmax())
        raise InputError(f"{rows.place(r)}: {fields.shown(rows.texts(column)[r])} {_REMARK}, or rename it")


def check_notes(rows: Rows, names: Sequence[str], items: Ints, row_of: Ints) -> None:
    """Refuse a note that was taken for a result. `names[items[k]]` stands in row `row_of[k]`.

    A note shares no name with any other row. It is also set apart at the end, or has a form that no name has.
    That is a guess, which the user overrules by saying how each row counts.
    """
    if (frequencies(items) > 3).all():
        return  # a few rows of notes cannot use a name so often
    # The last row is the tail. So are all that follow the last empty row, if they are few, and they count as one.
    last_gap = rows.blank[rows.blank < rows.row[-1]].max(initial=0)
    above = int(np.searchsorted(rows.row, last_gap))
    is_apart = bool(last_gap) and len(rows.row) - above < min(above, 4)
    tail = above if is_apart else len(rows.row) - 1
    is_tail = row_of >= tail
    part = np.minimum(row_of, tail)
    some_part = np.zeros(len(names), int)
    some_part[items] = part
    is_shared = np.bincount(items.ravel(), (part != some_part[items]).ravel()) > 0
    is_lone = np.bincount(part.ravel(), is_shared[items].ravel())[part] == 0
    if is_lone.all() or not is_lone.any():
        return

    def form(k: int) -> tuple[int, ...]:
        name = names[k]
        return fields.is_number(name), any(map(str.isdigit, name)), ":" in name, name[0].islower(), name.count(" ")

    utmost = np.max(list(map(form, np.unique(items[~is_lone]))), 0)
    for k, r, at_end in zip(items[is_lone], row_of[is_lone], is_tail[is_lone]):
        if (form(k) > utmost).any() or (at_end and (is_apart or np.ptp(items[is_tail]) == 0)):
            name = fields.shown(names[items[row_of == r][0]])
            weight = option("weight", rows.header.joined(rows.weight))
            raise InputError(f"{rows.place(r)}: {name} {_REMARK}, or say {weight} if every row counts")


def check_last_row(rows: Rows, columns: Sequence[int], sides: Ints, numbers: Floats) -> None:
    """Refuse a last row that has a new name among the `sides` in these `columns`, and the sums of the `numbers`."""
    for own, k in zip(sides, columns):
        if len(own) > 3 and own[-1] not in sides[:, :-1] and numbers.any():
            is_sum = (np.arange(len(own)) == len(own) - 1) & np.allclose(2 * numbers[:, -1], numbers.sum(1))
            rows.refuse(is_sum, k, "{field} adds up other rows; delete the totals")


def check_subtotals(rows: Rows, columns: Sequence[int], names: list[str], sides: Ints, games: Floats) -> None:
    """Refuse an item that has, against each opponent, as many `games` as all the others together."""
    check_last_row(rows, columns, sides, games[None])
    is_named = np.array([bool(re.fullmatch(SUMMARY, name, re.IGNORECASE)) for name in names], bool)
    for own, other, k in zip(sides, sides[::-1], columns):
        is_sum = (games > 0) & np.isclose(2 * games, np.bincount(other, games)[other])
        is_telling = is_sum & (np.bincount(other, games > 0)[other] > 2)  # the sum of one number is no sign
        sums, telling, listings = (np.bincount(own, which, len(names)) for which in (is_sum, is_telling, games > 0))
        # Small counts add up by chance now and then, so without a name it takes two sums, and more than 1 + 1 twice.
        is_sure = (sums == listings) & (telling > 1) & (np.bincount(own, games, len(names)) > 4)
        is_total = is_sure | (is_named & (2 * sums > listings))
        rows.refuse(is_total[own], k, "{field} adds up other rows; delete the totals")
