"""Who won, from a cell that names a side, a tie or the winning item.

A word can be both: with items A and B, the outcome "a" in the row `B,A,a` is either of them. The rest of the file
decides how it is meant, and if it does not, that is an error.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Ints
from rankagg.reading import cells

FIRST, SECOND, TIE, UNKNOWN = 0, 1, 2, -1
TIES = {"tie", "tied", "draw", "drawn", "tiebothbad", "tiebothgood", "bothbad", "bothgood", "equal", "1/2-1/2", "½-½"}


def vocabulary(sides: dict[str, int], labels: Sequence[str] | None) -> dict[str, int]:
    """What each keyword means: the usual words, or the user's `labels` for the first item, the second and ties."""
    if labels is None:
        return dict.fromkeys(map(cells.keyword, TIES | ({"d"} if "h" in sides else set())), TIE) | sides
    if list(labels) == ["names"]:
        return vocabulary({}, None)
    words = {cells.keyword(label): min(k, TIE) for k, label in enumerate(labels)}
    if len(labels) < 2 or len(words) < len(labels):
        raise InputError("--outcomes takes different labels as FIRST,SECOND[,TIE...], or the word 'names'")
    return vocabulary({}, None) | words


def _by_name(items: Sequence[str], first: Ints, second: Ints, said: Sequence[str], outcome: Ints) -> Ints:
    """The side that each outcome names: exactly, or else in another letter case."""
    result = np.full(len(outcome), UNKNOWN)
    for fold in (str.casefold, str):
        ids = {fold(item): k for k, item in enumerate(items)}
        own = np.array([ids[fold(item)] for item in items])
        named = np.array([ids.get(fold(word), UNKNOWN) for word in said])[outcome]
        is_first, is_second = own[first] == named, own[second] == named
        result[is_second & ~is_first] = SECOND
        result[is_first & (~is_second | (first == second))] = FIRST
    return result


def decide(
    items: Sequence[str],
    first: Ints,
    second: Ints,
    said: Sequence[str],
    outcome: Ints,
    sides: dict[str, int],
    labels: Sequence[str] | None,
    place: Callable[[int], str],
) -> Ints:
    """FIRST, SECOND or TIE for each row, whose outcome cell holds `said[outcome]`."""
    words = vocabulary(sides, labels)
    by_word = np.array([words.get(cells.keyword(word), UNKNOWN) for word in said])[outcome]
    by_name = _by_name(items, first, second, said, outcome)
    if labels is not None and len(labels) > 1:
        by_name[:] = UNKNOWN
    for k in np.flatnonzero((by_word == UNKNOWN) & (by_name == UNKNOWN))[:1]:
        word = said[outcome[k]]
        if not word:
            raise InputError(f"{place(k)}: the outcome is missing; fill it in ('tie' for a tie) or delete the row")
        raise InputError(
            f"{place(k)}: unknown outcome {cells.shown(word)} for {cells.shown(items[first[k]])} against "
            f"{cells.shown(items[second[k]])}; write the winner's name, its side (such as 'left' or 'model_a') or "
            "'tie', or list your labels with --outcomes FIRST,SECOND,TIE"
        )
    torn = (by_word != by_name) & (by_word != UNKNOWN) & (by_name != UNKNOWN) & (first != second)
    needs_names = (by_word == UNKNOWN).any()
    needs_words = (by_name == UNKNOWN) & ((by_word != TIE) | np.isin(outcome, outcome[torn]))
    if torn.any() and needs_names == needs_words.any() and (labels is None or needs_names):
        k = int(torn.argmax())
        meaning = "a tie" if by_word[k] == TIE else "the side of the other item"
        raise InputError(
            f"{place(k)}: the outcome {cells.shown(said[outcome[k]])} may name an item or {meaning}; "
            "say --outcomes names, or list the labels of the sides with --outcomes FIRST,SECOND,TIE"
        )
    names_win = (needs_names or labels is not None) & (by_name != UNKNOWN)
    return np.where(names_win | (by_word == UNKNOWN), by_name, by_word)
