"""A table of rankings. The layouts are tried in turn, and a table that fits none is refused."""

from collections import defaultdict
from functools import partial

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Floats
from rankagg.reading import strays
from rankagg.reading.ballots import Order
from rankagg.reading.comparisons import Comparisons, Reading
from rankagg.reading.formats.tables import Table
from rankagg.reading.options import Choices
from rankagg.reading.rankings.best_first import read_lists, read_numbered, read_unnamed
from rankagg.reading.rankings.long_form import read_long_form
from rankagg.reading.rankings.orders import Groups, as_order, from_orders
from rankagg.reading.rankings.sample import Sample
from rankagg.reading.rankings.start import first_ranking
from rankagg.reading.rankings.wide_form import read_wide_form
from rankagg.reading.rankings.words import LAYOUTS
from rankagg.reading.records import rounded_like
from rankagg.reading.spellings import merge_case


def _spelled(rankings: list[Groups], counts: Floats, source: str, keep_case: bool) -> tuple[dict[str, str], list[str]]:
    """The spelling under which each name in the `rankings` counts, and any note on that."""
    within = defaultdict(list)
    for k, groups in enumerate(rankings):
        for tied in groups:
            for name in tied:
                within[name].append(k)
    names = sorted(within.keys() - {""})

    def meet(group: list[int]) -> bool:
        each = [set(within[names[k]]) for k in group]
        return keep_case or len(set().union(*each)) < sum(map(len, each))

    chosen, notes = merge_case(source, names, lambda: np.array([counts[within[name]].sum() for name in names]), meet)
    return {name: names[k] for name, k in zip(names, chosen)}, notes


def read_rankings(table: Table, chosen: Choices) -> Comparisons:
    """The rankings in a `table` that is in no layout of pairs."""
    sample = Sample(table, first_ranking(table, chosen.header), chosen)
    for k in {0, table.index}:
        strays.check_remarks(table, sample.start, k)
    found = (
        read_numbered(sample)
        or read_long_form(sample)
        or read_lists(sample)
        or read_wide_form(sample)
        or read_unnamed(sample)
    )

    spelling, notes = _spelled(found.rankings, found.counts, table.source, chosen.keep_case or bool(found.items))
    items = found.items or sorted(set(spelling.values()))
    number = {item: k for k, item in enumerate(items)}
    index = {name: number[item] for name, item in spelling.items()}
    totals: dict[Order, float] = defaultdict(float)
    for groups, start, count in zip(found.rankings, found.starts.tolist(), found.counts.tolist()):
        totals[as_order(groups, index, partial(found.rows.place, start))] += count
    counts = rounded_like(np.array(list(totals.values())), found.counts)

    reading = Reading(table.source, table.format, "rankings", found.summary, (*found.rows.notes, *notes))
    data = from_orders(items, dict(zip(totals, counts.tolist())), chosen.unranked, reading)
    if not len(data.i):
        raise InputError(f"{table.source} holds no ranking of two items or more; {LAYOUTS}")
    return data
