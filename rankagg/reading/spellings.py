"""Names that differ only in letter case, or as 2 and 2.0 do."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Floats, Ints
from rankagg.wording import listed

FEW = 5
"""The most names that may have several spellings. Slips are rare, and ids in which case matters collide often."""


def _alike(names: Sequence[str], fold: Callable[[str], str]) -> list[list[int]]:
    """The groups of several `names` that `fold` makes equal."""
    groups = defaultdict(list)
    for k, name in enumerate(names):
        groups[fold(name)].append(k)
    return [group for group in groups.values() if len(group) > 1]


def _shown(names: Sequence[str], groups: Iterable[list[int]]) -> str:
    return listed((" / ".join(names[k] for k in group) for group in groups), FEW)


def merge_case(
    source: str, names: Sequence[str], uses: Callable[[], Floats], meet: Callable[[list[int]], bool]
) -> tuple[Ints, list[str]]:
    """For each of the `names`, the index of its commonest spelling; and a note if any is not its own.

    `uses()` counts each name. Spellings stay apart if two of them `meet`, in a game or in a ranking.
    """
    chosen = np.arange(len(names))
    notes = []
    # A column of numbers with a gap is saved as floats. That befalls all of its names, so a few of them tell.
    floats = _alike(names, lambda name: re.sub(r"^(\d+)\.0$", r"\1", name))
    if floats and not any(map(meet, floats[:FEW])):
        for group in floats:
            chosen[group] = min(group, key=lambda k: len(names[k]))
        notes.append(f"A number with and without .0 is one item: {_shown(names, floats)}.")
    colliding = _alike(names, str.casefold)
    if len(colliding) > FEW and not all(map(meet, colliding)):
        raise InputError(
            f"{source}: {len(colliding):,} names differ from others only in letter case: {_shown(names, colliding)}; "
            f"if they are different items, say {option('keep_case', True)}, and if not, spell each in one way"
        )
    merged = [group for group in colliding if not meet(group)]
    if not merged:
        return chosen, notes
    counts = uses()
    for group in merged:
        group.sort(key=lambda k: (-counts[k], names[k].isupper() or names[k].islower()))  # Ada before ADA and ada
        chosen[group] = group[0]
    return chosen, [
        *notes,
        f"Names that differ only in letter case are one item, under the first of: {_shown(names, merged)} "
        f"({option('keep_case', True)} keeps them apart).",
    ]


def plain(name: str) -> str:
    """A `name` without what a slip may change."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def look_alikes(names: Sequence[str]) -> list[str]:
    """A note on the `names` that stay apart, though one may be a slip for another."""
    groups = _alike(names, plain)
    return [f"These names look alike, but count as different items: {_shown(names, groups)}."] if groups else []
