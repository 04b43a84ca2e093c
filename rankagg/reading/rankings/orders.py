"""The steps from written rankings to comparisons, which tables share with PrefLib's files."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from rankagg.errors import InputError, option
from rankagg.reading import cells
from rankagg.reading.ballots import Ballots, Order
from rankagg.reading.comparisons import Comparisons, Reading, from_tally
from rankagg.wording import listed, plural

Groups = list[list[str]]
"""A ranking as groups of tied names, best first."""
Place = Callable[[], str]
"""Says where a ranking stands. It is called only for an error, since finding a line reads the file again."""


def tied_groups(entries: Iterable[str], place: Place) -> Groups:
    """Entries such as `2`, `{1`, `4}` as groups of tied items."""
    groups: Groups = []
    inside = False
    for entry in entries:
        opens = entry.startswith("{")
        closes = entry.endswith("}") and (inside or opens)
        if opens and inside:
            raise InputError(f"{place()}: a brace opens inside another")
        if not inside:
            groups.append([])
        bare = entry.removeprefix("{")
        if closes:
            bare = bare.removesuffix("}")
        names = bare.split(",") if opens and closes else [bare]  # one quoted cell may hold a whole group
        groups[-1] += [name.strip() for name in names]
        inside = (inside or opens) and not closes
    if inside:
        raise InputError(f"{place()}: a brace is not closed")
    return groups


def as_order(groups: Groups, index: dict[str, int], place: Place) -> Order:
    """The `groups` of tied names as their numbers in `index`."""
    names = [name for tied in groups for name in tied]
    unknown = [name for name in names if name not in index]
    if unknown:
        found = f"{cells.shown(unknown[0])} is not one of the {len(index)} items" if unknown[0] else "a place is empty"
        raise InputError(f"{place()}: {found}; correct the ranking")
    if len(set(names)) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise InputError(f"{place()}: {cells.shown(repeated)} is ranked twice; keep one")
    return tuple(tuple(sorted(index[name] for name in tied)) for tied in groups)


def from_orders(items: Sequence[str], counts: dict[Order, float], unranked: str, reading: Reading) -> Comparisons:
    """The comparisons in rankings with these `counts`, with what the reader must be told added to the `reading`."""
    counts = {order: count for order, count in counts.items() if count}
    if not counts:
        raise InputError(f"{reading.source} holds no rankings")
    ballots = Ballots(len(items), tuple(counts), np.array(list(counts.values()), dtype=float), unranked)
    notes = list(reading.notes)
    if not ballots.complete and unranked == "last":
        notes.append("An item that a ranking leaves out counts as below all that it ranks.")
    elif not ballots.complete:
        remedy = option("unranked", "last")
        notes.append(f"An item that a ranking leaves out counts as not compared ({remedy} puts it below).")
    ranked = {item for order in counts for tied in order for item in tied}
    if len(ranked) < len(items):
        notes.append(f"Nobody ranked {listed(name for k, name in enumerate(items) if k not in ranked)}.")
    summary = f"{plural(ballots.counts.sum(), 'ranking')} of {plural(len(items), 'item')}, {reading.summary}"
    reading = replace(reading, summary=summary, notes=tuple(notes))
    return from_tally(items, ballots.pairs(), reading, ballots=ballots)
