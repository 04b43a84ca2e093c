"""Who won, from a cell that names a side, a tie or the winning item.

A word can be both: with items A and B, the outcome "a" in the row `B,A,a` is either of them. The rest of the file
decides how it is meant, and if it does not, that is an error.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Ints
from rankagg.reading import cells

FIRST, SECOND, TIE, UNKNOWN = 0, 1, 2, -1
TIES = {"tie", "tied", "draw", "drawn", "tiebothbad", "tiebothgood", "bothbad", "bothgood", "equal", "1/2-1/2", "½-½"}


def vocabulary(sides: dict[str, int], labels: Sequence[str] | None) -> dict[str, int]:
    """What each keyword means: the usual words, or the user's `labels` for the first item, the second and ties."""
    if labels is None:
        ties = set(TIES)
        if "h" in sides:  # football's H, A and D
            ties.add("d")
        return dict.fromkeys(map(cells.keyword, ties), TIE) | sides
    if list(labels) == ["names"]:
        return vocabulary({}, None)
    words = {cells.keyword(label): min(k, TIE) for k, label in enumerate(labels)}  # all after the second are ties
    if len(labels) < 2 or len(words) < len(labels):
        raise InputError(f"{option('outcomes')} takes different labels as FIRST,SECOND[,TIE...], or the word 'names'")
    return vocabulary({}, None) | words


def _by_name(items: Sequence[str], first: Ints, second: Ints, said: Sequence[str], outcome: Ints) -> Ints:
    """The side that each outcome names: exactly, or else in another letter case."""
    result = np.full(len(outcome), UNKNOWN)
    for fold in (str.casefold, str):  # the exact match comes last, and so overrules
        ids = {fold(item): k for k, item in enumerate(items)}
        own = np.array([ids[fold(item)] for item in items])
        named = np.array([ids.get(fold(word), UNKNOWN) for word in said])[outcome]
        is_first = own[first] == named
        is_second = own[second] == named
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
    """FIRST, SECOND or TIE for each row, whose outcome cell holds `said[outcome]`.

    `first` and `second` index the `items`. `sides` are the usual words for them, which the user's `labels` replace.
    `place(k)` says where row k stands.
    """
    words = vocabulary(sides, labels)
    by_word = np.array([words.get(cells.keyword(word), UNKNOWN) for word in said])[outcome]
    by_name = _by_name(items, first, second, said, outcome)
    if labels is not None and len(labels) > 1:
        by_name[:] = UNKNOWN
    has_word = by_word != UNKNOWN
    has_name = by_name != UNKNOWN
    list_labels = option("outcomes", "FIRST,SECOND,TIE")

    unknown = ~has_word & ~has_name
    if unknown.any():
        k = int(unknown.argmax())
        word = said[outcome[k]]
        if not word:
            raise InputError(f"{place(k)}: the outcome is missing; fill it in ('tie' for a tie) or delete the row")
        raise InputError(
            f"{place(k)}: unknown outcome {cells.shown(word)} for {cells.shown(items[first[k]])} against "
            f"{cells.shown(items[second[k]])}; write the winner's name, its side (such as 'left' or 'model_a') or "
            f"'tie', or list your labels with {list_labels}"
        )

    # A row is torn if its two readings disagree. The other rows settle it if some can be read only in one way, and
    # none only in the other. A tie is written as a word even among names, so it counts only if that very word is torn.
    torn = has_word & has_name & (by_word != by_name) & (first != second)
    needs_names = not has_word.all()
    needs_words = (~has_name & ((by_word != TIE) | np.isin(outcome, outcome[torn]))).any()
    told_names = labels is not None  # labels for the sides leave no row with a name, and so none torn
    settled = needs_names != needs_words or (told_names and not needs_names)
    if torn.any() and not settled:
        k = int(torn.argmax())
        meaning = "a tie" if by_word[k] == TIE else "the side of the other item"
        raise InputError(
            f"{place(k)}: the outcome {cells.shown(said[outcome[k]])} may name an item or {meaning}; "
            f"say {option('outcomes', 'names')}, or list the labels of the sides with {list_labels}"
        )
    if needs_names or told_names:
        return np.where(has_name, by_name, by_word)
    return by_word
