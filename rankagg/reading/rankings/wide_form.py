"""One ranking a row, as each item's place under that item's name."""

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Bools, Floats
from rankagg.reading.rankings import words
from rankagg.reading.rankings.places import by_place, check_start, read_places
from rankagg.reading.rankings.sample import Found, Sample, distinct_rows


def _item_columns(sample: Sample) -> list[int]:
    """An item may be called Email or Weight. It shows itself by completing each row's places."""
    top = sample.top
    columns = sample.placed
    for k in sorted(sample.labels):
        is_voter = top.keys[k] in ("", "id", "index") or words.VOTER.fullmatch(top.keys[k])
        if is_voter or len(columns) < 2 or not sample.are_places([*columns, k]):
            continue
        if k in sample.weight and sample.chosen.weight is None:
            raise InputError(
                f"{top.source}: {top.names[k]!r} may be an item or may count the rows; "
                f"say {option('weight', '')} for the first, or {option('weight', top.names[k])} for the second"
            )
        if k not in sample.weight and not sample.is_wide:
            columns = sorted([*columns, k])
    return columns


def _is_strict(places: Floats) -> Bools:
    """For each row of `places`, whether they are 1, 2, 3, ... once each, apart from the unranked."""
    ordered = np.sort(np.where(places > 0, places, np.inf))
    return np.asarray((np.isinf(ordered) | (ordered == np.arange(1, places.shape[1] + 1))).all(1))


def _check_columns(source: str, names: list[str], places: Floats) -> None:
    """Ties among the `places` may be a sign that the table is turned, or that a column is no item."""
    has_ties = ~_is_strict(places)
    if has_ties.any() and len(places) > 2 and _is_strict(places.T).all():
        raise InputError(f"{source}: each column is a ranking, and not each row; swap the rows and the columns")
    if has_ties.sum() < 2 or len(names) < 3:
        return
    # A place that is one too many in its row is what the row's sum has over 1 + 2 + 3 + ...
    is_placed = np.isfinite(places) & (places > 0)
    count = is_placed.sum(1, keepdims=True)
    excess = places.sum(1, where=is_placed, keepdims=True) - count * (count - 1) / 2
    is_extra = ((places == excess) & has_ties[:, None]) | ~is_placed
    for k in np.flatnonzero(is_extra.all(0) & is_placed.any(0)):
        if _is_strict(np.delete(places, k, 1)).all():
            raise InputError(
                f"{source}: the column {names[k]!r} seems to be no item, since the others rank each row without it; "
                "delete it or call it 'voter', or if it is tied, write the rankings as A > B = C"
            )


def read_wide_form(sample: Sample) -> Found | None:
    columns = _item_columns(sample)
    names = [sample.top.names[k] for k in columns]
    is_default = names == [str(k) for k in range(len(names))]  # the labels that a frame gets if it is given none
    if is_default or sum(sample.mostly(k, words.is_place) for k in columns) < 2:
        return None
    if len(set(names)) < len(names) or len(words.stems(names)) == 1:
        raise InputError(f"{sample.header_place}: {words.EITHER_WAY}")

    rows, weights = sample.read(columns)
    starts, counts = distinct_rows(rows, columns, weights)
    places = read_places(rows, columns, most=len(columns)).T
    check_start(rows.table.source, places[starts].ravel(), np.arange(len(starts)).repeat(len(columns)))
    _check_columns(rows.table.source, names, places)
    rankings = [by_place(names, own) for own in places[starts]]
    return Found(rows, starts, rankings, counts, "as each item's place, 1 being best", items=names)
