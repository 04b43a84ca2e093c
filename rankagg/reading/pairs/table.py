"""A table with one comparison, or one pair's counts, in each row."""

from dataclasses import replace

import numpy as np
import polars as pl

from rankagg.errors import InputError, option
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading import cells, strays
from rankagg.reading.comparisons import COUNT_CAP, Clusters, Comparisons, Reading, from_tally
from rankagg.reading.formats.tables import Table
from rankagg.reading.options import Choices
from rankagg.reading.pairs import outcomes
from rankagg.reading.pairs.layouts import Layout
from rankagg.reading.pairs.outcomes import FIRST, TIE
from rankagg.reading.records import Records, decimals, tally
from rankagg.reading.rows import Rows, distinct
from rankagg.reading.spellings import merge_case
from rankagg.wording import listed, plural

_TRUE = {"true", "yes", "1", *outcomes.TIE_KEYS}
_FALSE = {"false", "no", "0", ""}
_NEUTRAL = {"true", "t", "yes", "y", "1", "1.0", "x", "neutral"}
_NOT_NEUTRAL = {*_FALSE, "f", "n", "0.0", "na", "nan", "home"}
FEWEST_CLUSTERS = 10
"""A column with fewer values is no cluster by default: so few say too little of how they vary."""


def _check_blank_rows(rows: Rows) -> None:
    """A row with nothing in the columns that we use must have nothing in the others."""
    table = rows.table
    others = [k for k in range(table.index, len(rows.header)) if k not in rows.columns]
    if others and len(rows.blank):
        is_filled = pl.any_horizontal(pl.all().fill_null("").str.strip_chars() != "")
        filled = pl.concat([part.select(is_filled).collect() for part in table.parts(others)]).to_series().to_numpy()
        stray = rows.blank[filled[rows.blank]]
        if len(stray):
            raise InputError(f"{table.place(int(stray[0]))}: the items are missing; fill them in or delete the row")


def _in_use(names: list[str], sides: Ints) -> tuple[list[str], Ints]:
    """Only the `names` that the `sides` index, and the sides as indices into those."""
    used = distinct(sides)
    number: np.ndarray = np.zeros(len(names), np.int32)
    number[used] = range(len(used))
    return [names[k] for k in used], number[sides]


def _sides(rows: Rows, layout: Layout) -> tuple[list[str], Ints]:
    """Names, and each row's two items as indices into them, sides by rows."""
    rows.check_names([side[0] for side in layout.items], "item")
    if all(len(side) == 1 for side in layout.items):
        return _in_use(rows.values, rows.cells([side[0] for side in layout.items]))
    values = pl.Series(rows.values)
    joined = pl.concat(
        pl.select(pl.concat_str([values.gather(rows[k]) for k in side], separator=" ").str.strip_chars()).to_series()
        for side in layout.items
    )
    return joined.unique().sort().to_list(), joined.rank("dense").to_numpy().reshape(2, -1) - 1


def _marked_ties(rows: Rows, layout: Layout) -> Floats:
    """In a `winner, loser` table, the first item wins unless another column marks a tie."""
    shares: np.ndarray = np.full(len(rows.row), FIRST, np.float32)
    for k in layout.results:
        marks = outcomes.TIE_KEYS
        if layout.header.keys[k] not in ("outcome", "result"):  # any other text there leaves the winner the winner
            marks = _TRUE
            rows.refuse(
                rows.map(rows[k], lambda cell: outcomes.key(cell) not in _TRUE | _FALSE),
                k,
                f"expected true or false; for counts, name the columns with {option('wins', 'A,B,TIES')}",
            )
        shares[rows.map(rows[k], lambda cell: outcomes.key(cell) in marks)] = TIE  # noqa: B023
    return shares


def _results(rows: Rows, layout: Layout, names: list[str], sides: Ints, chosen: Choices) -> Floats:
    """The wins of the first item, those of the second, and the ties, by rows. They are NaN where not understood."""
    optional = (sides[0] == sides[1]) | chosen.skip_unknown
    if chosen.outcomes and layout.kind != "winner":
        raise InputError(f"{option('outcomes')} needs a column that says who won, but {rows.table.source} has {layout}")
    if layout.kind == "counts":
        wins, losses, *ties = rows.numbers(layout.results, optional=optional).clip(max=COUNT_CAP)
        return np.array([wins, losses, sum(ties, np.zeros(len(wins)))])
    if layout.kind == "scores":
        a, b = rows.numbers(layout.results, signed=True, optional=optional)
        shares = TIE + np.sign(a / 2 - b / 2) / 2  # halved, so that the difference cannot overflow
    elif layout.kind == "winner":
        shares = outcomes.decide(rows, layout, names, sides, chosen.outcomes)
        unknown = np.isnan(shares) & ~optional
        if unknown.any():
            r = int(unknown.argmax())
            raise _unknown_outcome(
                rows.place(r), rows.values[rows[layout.results[0]][r]], [names[k] for k in sides[:, r]]
            )
    else:
        shares = _marked_ties(rows, layout)
    is_tie = shares == TIE
    return np.array([shares * ~is_tie, (1 - shares) * ~is_tie, is_tie])


def _unknown_outcome(place: str, said: str, items: list[str]) -> InputError:
    skip = f"leave such rows out with {option('skip_unknown', True)}"
    if not said:
        return InputError(f"{place}: the outcome is missing; fill it in ('tie' for a tie), or {skip}")
    labels = option("outcomes", "FIRST,SECOND,TIE")
    if cells.is_number(said):
        labels += f" or their range as in {option('outcomes', '1..2')}"
    return InputError(
        f"{place}: unknown outcome {cells.shown(said)} for {' against '.join(map(cells.shown, items))}; write the "
        f"winner's name, its side (such as 'left' or 'model_a') or 'tie', list your labels with {labels}, or {skip}"
    )


def _one_spelling(rows: Rows, names: list[str], sides: Ints, counts: Floats) -> tuple[list[str], Ints]:
    def uses() -> np.ndarray:
        return np.bincount(sides.ravel(), np.tile(counts.sum(0), 2))

    def meet(group: list[int]) -> bool:
        return bool((np.isin(sides, group).all(0) & (sides[0] != sides[1])).any())

    spelling, notes = merge_case(rows.table.source, names, uses, meet)
    rows.notes += notes
    return _in_use(names, spelling[sides]) if notes else (names, sides)


def _clusters(rows: Rows, layout: Layout, records: Records, named: bool) -> tuple[Clusters, ...]:
    """Those of the `layout` that are of use. All are, if the user `named` them."""
    found = []
    for column in layout.clusters:
        name = rows.header[column]
        if not named and not rows.repeats(column) and (records.wins + records.losses + records.ties <= 1).all():
            continue  # each comparison is a cluster by itself, which is what independent means
        unit, values = rows.clusters(column, required=named)
        if named or values >= FEWEST_CLUSTERS:
            found.append(Clusters(name, np.ones(unit.max(initial=-1) + 1), records._replace(unit=unit)))
        else:
            remedy = f" unless you say {option('cluster', name)}" if values > 1 else ""
            rows.notes.append(f"{name!r} has {plural(values, 'value')}, too few to serve as clusters{remedy}.")
    return tuple(found)


def _sided(rows: Rows, layout: Layout) -> Bools | None:
    """The rows whose first item has the first slot or plays at home."""
    if layout.kind == "winner-loser":
        return None
    sided = np.ones(len(rows.row), bool)
    for k in layout.neutral:
        is_neutral = rows.map(rows[k], lambda cell: cell.casefold() in _NEUTRAL)
        is_home = rows.map(rows[k], lambda cell: cell.casefold() in _NOT_NEUTRAL)
        if (is_neutral | is_home).all():
            rows.notes.append(f"By {rows.header[k]!r}, {plural(is_neutral.sum(), 'row')} had no home side.")
            return is_home
        rows.notes.append(f"Not used: {rows.header[k]!r}, which holds more than true and false.")
    return sided


def read_pairs(table: Table, header_row: int, layout: Layout, chosen: Choices) -> Comparisons:
    """The comparisons below the `table`'s `header_row`, in this `layout`."""
    columns = [*layout.items[0], *layout.items[1], *layout.results, *layout.weight, *layout.neutral]
    rows = Rows(table, header_row + 1, layout.header.names, columns, clusters=layout.clusters)
    _check_blank_rows(rows)
    summary = f"{plural(len(rows.row), 'row')} of {layout}"
    items, sides = _sides(rows, layout)
    strays.check_last_row(rows, items, sides)
    counts = _results(rows, layout, items, sides, chosen)
    is_unknown = np.isnan(counts).any(0)
    unknown_outcomes = int(is_unknown.sum())
    if unknown_outcomes:
        rows.notes.append(f"Left out {plural(unknown_outcomes, 'row')} whose outcome is not understood.")
        rows.keep(~is_unknown)
        items, sides = _in_use(items, sides[:, ~is_unknown])
        counts = counts[:, ~is_unknown]
    places = decimals(counts)
    if layout.weight:
        # R leaves the count of an item against itself as NA, and it does not matter.
        weights = np.nan_to_num(rows.numbers(layout.weight, optional=sides[0] == sides[1])).clip(max=COUNT_CAP)
        places += decimals(weights)
        counts = counts * weights
    if not chosen.keep_case:
        items, sides = _one_spelling(rows, items, sides, counts)

    is_own = sides[0] == sides[1]
    records = Records(*sides, *counts)  # in the order of the file
    self_comparisons = float(counts[:, is_own].sum(dtype=float))
    if self_comparisons:
        who = listed(items[k] for k in np.unique(records.first[is_own]))
        rows.notes.append(f"Left out {plural(self_comparisons, 'self-comparison')}, of {who}.")
    if is_own.any():
        rows.keep(~is_own)
        records = records.take(~is_own)
    clusters = _clusters(rows, layout, records, named=chosen.cluster is not None)
    sided = _sided(rows, layout)
    reading = Reading(
        table.source, table.format, layout.kind, summary, tuple(rows.notes), self_comparisons, unknown_outcomes
    )
    data = from_tally(items, tally(len(items), records.chunks(), len(records.first), places), reading)
    return replace(data, clusters=clusters, rows=records, sided=sided)
