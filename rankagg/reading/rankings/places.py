"""Cells that hold places, which the wide form and the long form share."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading.rankings import words
from rankagg.reading.rankings.orders import Groups
from rankagg.reading.rankings.words import LAYOUTS, NOT_FINISHED, NOT_RANKED
from rankagg.reading.rows import Rows


def read_places(rows: Rows, columns: Sequence[int], most: int) -> Floats:
    """The places in these `columns`, columns by rows: infinite for a runner who did not finish, and NaN for none."""

    def meaning(cell: str) -> float:
        if cell.casefold() in NOT_FINISHED:
            return np.inf
        if cell.casefold() in NOT_RANKED:
            return np.nan
        place = words.place_in(cell)
        return -1 if place is None else place

    places = rows.map(rows.cells(columns), meaning, float)
    for k, own in zip(columns, places):
        rows.refuse(
            (own < 0) | (np.isfinite(own) & (own > most)),
            k,
            f"{{cell}} is not a place from 1 to {most}; "
            "if the cells are items, name the columns 'rank 1', 'rank 2', ...",
        )
    if np.isinf(places).any():
        rows.notes.append("Those who did not finish share last place.")
    return places


def is_first(places: Floats) -> Bools:
    """A first place that is shared may be written as 1.5."""
    return (places >= 1) & (places < 2)


def check_start(source: str, places: Floats, ranking: Ints) -> None:
    """The `places`, each in that `ranking`, must count from 1, so that a 0 can only mean unranked."""
    has_places = np.bincount(ranking, places > 0) > 0
    zeros = np.bincount(ranking, places == 0)[has_places]
    if zeros.all() and 2 * (zeros == 1).sum() >= len(zeros) > 0:
        raise InputError(
            f"{source}: every ranking has a 0, which may be first place or no place; "
            "number the places from 1, and leave the cell of an unranked item empty"
        )
    if 2 * len(np.unique(ranking[is_first(places)])) < has_places.sum():
        raise InputError(f"{source}: most rankings have no first place, so the numbers seem to be ratings; {LAYOUTS}")


def by_place(names: Sequence[str], places: Floats) -> Groups:
    """The ranking in which these `names` have these `places`."""
    groups = defaultdict(list)
    for name, place in zip(names, places.tolist()):
        if place > 0:
            groups[place].append(name)
    return [groups[place] for place in sorted(groups)]
