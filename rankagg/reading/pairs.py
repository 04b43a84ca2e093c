"""A table with one comparison, or one pair's counts, in each row."""

from dataclasses import replace

import numpy as np
import polars as pl

from rankagg.errors import InputError, option
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading import outcomes, structure
from rankagg.reading.comparisons import Comparisons, Covariate, from_tally
from rankagg.reading.header import OPPONENTS
from rankagg.reading.options import Options
from rankagg.reading.outcomes import FIRST, TIE, Layout
from rankagg.reading.records import Records, decimals, tally
from rankagg.reading.rows import Rows, distinct
from rankagg.wording import listed, plural


def _check_blank_rows(rows: Rows) -> None:
    """A row with nothing in the columns that we use must have nothing in the others."""
    table = rows.table
    others = rows.header.besides(range(table.index), rows.columns)
    if others and len(rows.blank):
        is_filled = pl.any_horizontal(pl.all().fill_null("").str.strip_chars() != "")
        filled = pl.concat([part.select(is_filled).collect() for part in table.parts(others)]).to_series().to_numpy()
        for row in rows.blank[filled[rows.blank]]:
            raise InputError(f"{table.place(int(row))}: the items are missing; fill them in or delete the row")


def _in_use(names: list[str], sides: Ints) -> tuple[list[str], Ints]:
    """Only the `names` that the `sides` index, and the sides as indices into those."""
    used = distinct(sides)
    number: np.ndarray = np.zeros(len(names), np.int32)
    number[used] = range(len(used))
    return [names[k] for k in used], number[sides]


def _sides(rows: Rows, layout: Layout) -> tuple[list[str], Ints]:
    """Names, and each row's two items as indices into them, sides by rows."""
    structure.check_remarks(rows, min(layout.items))
    rows.check_names(layout.items, "item")
    if all(len(side) == 1 for side in layout.parts):
        return _in_use(rows.values, rows.codes(layout.items))
    values = pl.Series(rows.values)
    joined = pl.concat(
        pl.select(pl.concat_str([values.gather(rows[k]) for k in side], separator=" ").str.strip_chars()).to_series()
        for side in layout.parts
    )
    return joined.unique().sort().to_list(), joined.rank("dense").to_numpy().reshape(2, -1) - 1


def _results(rows: Rows, layout: Layout, names: list[str], sides: Ints, options: Options) -> Floats:
    """The wins of the first item, those of the second, and the ties, by rows. They are NaN where not understood."""
    optional = (sides[0] == sides[1]) | options.skip_unknown
    if options.outcomes and layout.kind != "winner":
        raise InputError(f"{option('outcomes')} needs a column that says who won, but {rows.table.source} has {layout}")
    if layout.kind == "counts":
        wins, losses, *ties = rows.numbers(layout.results, optional=optional)
        return np.array([wins, losses, sum(ties, np.zeros(len(wins)))])
    if layout.kind == "scores":
        scores = rows.numbers(layout.results, signed=True, optional=optional)
        structure.check_last_row(rows, layout.items, sides, scores)
        lead = np.sign(scores[0] - scores[1])
        shares = TIE + (-lead if options.lower_is_better else lead) / 2
    elif layout.results:
        shares = outcomes.decide(rows, layout, names, sides, options.outcomes)
        shares = 1 - shares if layout.kind == "loser" else shares
    else:
        outcomes.check_draws(layout)
        shares = np.full(len(rows.row), FIRST, np.float32)
    for k in layout.tie_marks:
        shares[outcomes.marked_ties(rows, layout, k)] = TIE
    if (is_unknown := np.isnan(shares) & ~optional).any():
        r = int(is_unknown.argmax())
        raise outcomes.unknown(rows, layout, shares, r, [names[k] for k in sides[:, r]])
    for k in (k for k, name in enumerate(names) if name.casefold() in ("bye", "tba", "tbd")):
        is_listed = sides == k
        if not (is_listed & [shares > TIE, shares < TIE]).any():  # one that ever wins is an item
            fault = f"{names[k]!r} seems to be no opponent; leave such rows out with {option('skip_unknown', True)}"
            rows.refuse(is_listed.any(0) & (not options.skip_unknown), None, fault)
            shares[is_listed.any(0)] = np.nan
    is_tie = shares == TIE
    return np.array([shares * ~is_tie, (1 - shares) * ~is_tie, is_tie])


def _mirror_images(rows: Rows, layout: Layout, records: Records, mirrored: str | None) -> Bools | None:
    """The second copies, if the games appear again from the other side and are to count once."""
    is_other_game = layout.kind == "winner-loser" or (layout.kind != "counts" and layout.has_venues)
    if mirrored == "twice" or (is_other_game and not mirrored):
        return None
    header = layout.header
    is_log = layout.sides in OPPONENTS  # each item lists its own games, though some opponents may list none
    ids = [k for k in header.matching("(game|match)(id|no)?") if header.repeats(k)]
    if not (mirrored or is_log or ids) and (records.first - records.second).sum():
        return None  # not every game has an image, and this spares most tables the search
    ours, theirs = rows.numbers(layout.results, signed=True) if layout.kind == "scores" else records[2:4]
    first, second, wins, losses, ties, _ = records._replace(wins=ours, losses=theirs).upright()
    is_turned = records.first > records.second
    games = pl.DataFrame([first, second, wins, losses, ties, is_turned], list("abwltx"), orient="col")
    # The third such game from one side is the image of the third from the other.
    has_image = games.with_columns(x=pl.int_range(pl.len()).over(games.columns)).is_duplicated().to_numpy()
    is_expected = np.isin(records.second, records.first) | (not is_log)
    missing = (is_expected & ~has_image).sum()
    is_complete = has_image.any() and not missing
    if (mirrored and has_image.any()) or (is_log and is_complete):
        rows.notes.append(f"{plural(has_image.sum() // 2, 'game')} stood twice, once from each side; each counts once.")
        return np.asarray(has_image & is_turned)
    if mirrored:
        raise InputError(f"{header.source} lists no game from both sides, as {option('mirrored')} says")
    # The return games of one or two single games may well go the same way.
    is_no_chance = (len(first) > 4 or ours.max(initial=0) > 1 or ids) and (ours != theirs).any()
    # Of n equal games that list either side first at random, about 0.8 √n would have no image.
    by_chance = 0.8 * games.filter(is_expected).group_by(list("abwlt")).len()["len"].sqrt().to_numpy().sum()
    if is_no_chance and (is_complete or ((is_log or ids) and missing < 0.3 * by_chance)):
        raise InputError(
            f"{header.source}: the games appear again from the other side; say {option('mirrored', 'once')} "
            f"if those are the same games, or {option('mirrored', 'twice')} if each row is evidence of its own"
        )
    return None


def _sided(rows: Rows, layout: Layout) -> Bools:
    """The rows whose first item has the first slot or plays at home."""
    for k in layout.neutral:
        is_neutral = rows.matches(k, f"neutral|{outcomes.TRUE}")
        is_home = rows.matches(k, f"home|{outcomes.FALSE}")
        if (is_neutral | is_home).all():
            rows.notes.append(f"By {rows.header.shown([k])}, {plural(is_neutral.sum(), 'row')} had no home side.")
            return is_home
        rows.notes.append(f"Not used: {rows.header.shown([k])}, which holds more than true and false.")
    return np.ones(len(rows.row), bool)


def read_pairs(layout: Layout, options: Options) -> Comparisons:
    """The comparisons below the header of this `layout`."""
    header = layout.header
    measures = [header.index(name) for pair in options.covariates for name in pair]
    columns = [*layout.columns, *layout.neutral, *measures]
    unused = [k for k in header.besides(columns, layout.clusters) if options.keep_unused and header.names[k]]
    rows = Rows(header, columns, layout.weight, layout.clusters + unused)
    _check_blank_rows(rows)
    summary = f"{plural(len(rows.row), 'row')} of {layout}"
    if options.lower_is_better:
        summary = summary.replace("won by the higher", "won by the lower")
    items, sides = _sides(rows, layout)
    row_of: np.ndarray = np.broadcast_to(np.arange(len(rows.row), dtype=np.int32), sides.shape)
    if options.weight is None:
        structure.check_notes(rows, items, sides, row_of)
    counts = _results(rows, layout, items, sides, options)
    if options.weight is None and not layout.weight:
        structure.check_validity(header, layout.columns)
        if layout.kind != "scores":  # those are of one game, so nothing counts their row
            structure.check_counts(header, layout.columns, layout.results if layout.kind == "counts" else (), measures)

    is_unknown = np.isnan(counts).any(0)
    counts[:, is_unknown] = 0
    places = decimals(counts)
    if layout.weight:
        weights = rows.counts(optional=is_unknown | (sides[0] == sides[1]))  # R gives an item NA against itself
        places += decimals(weights)
        counts = counts * weights
    if layout.weight or layout.kind == "counts":
        structure.check_subtotals(rows, layout.items, items, sides, counts.sum(0))
    if not options.keep_case:
        chosen = rows.spellings(items, sides, row_of, np.broadcast_to(counts.sum(0), sides.shape))
        if len(set(chosen)) < len(items):
            items, sides = _in_use(items, chosen[sides])
    is_own = (sides[0] == sides[1]) & ~is_unknown
    if unknown := int(is_unknown.sum()):
        rows.notes.append(f"Left out {plural(unknown, 'row')} whose outcome is not understood.")
    if own := float(counts[:, is_own].sum(dtype=float)):
        who = listed(items[k] for k in np.unique(sides[0, is_own]))
        rows.notes.append(f"Left out {plural(own, 'self-comparison')}, of {who}.")
    is_kept = ~(is_unknown | is_own)
    if not is_kept.all():  # a name that only meets itself, such as Draw, is then no item
        rows.keep(is_kept)
        items, sides = _in_use(items, sides.compress(is_kept, 1))
        counts = counts.compress(is_kept, 1)
    records = Records(*sides, *counts)  # in the order of the file
    if (is_copy := _mirror_images(rows, layout, records, options.mirrored)) is not None:
        rows.keep(~is_copy)
        records = records.take(~is_copy)
    counted = bool((records.wins + records.losses + records.ties > 1).any())

    def covariate(first: int, second: int) -> Covariate:
        ours, theirs = rows.numbers([first, second], signed=True)
        return Covariate((header.names[first], header.names[second]), ours - theirs)

    sided = _sided(rows, layout) if layout.results and is_copy is None else None
    reading = replace(
        rows.reading(layout.kind, summary, layout.clusters), self_comparisons=own, unknown_outcomes=unknown
    )
    return replace(
        from_tally(items, tally(len(items), records.chunks(), len(records.first), places), reading),
        clusters=rows.clusters(layout.clusters, records, named=options.cluster is not None, counted=counted),
        rows=records,
        sided=sided,
        has_venues=layout.has_venues,
        covariates=tuple(map(covariate, measures[::2], measures[1::2])),
        unused=rows.clusters(unused, records, counted=counted),
    )
