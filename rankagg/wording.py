"""Counts and lists, as messages word them."""

from collections.abc import Iterable


def plural(count: float, noun: str) -> str:
    """The `count` and its `noun`: a whole count in full, and any other to six digits."""
    if count == 1:
        return f"1 {noun}"
    if count == int(count):
        return f"{count:,.15g} {noun}s"
    return f"{count:,.6g} {noun}s"


def listed(names: Iterable[object], most: int = 8, *, total: int | None = None) -> str:
    """At `most` the first few `names`, and how many more there are. Give the `total` if `names` are not all."""
    texts = [str(name) for name in names]
    shown = texts[:most]
    more = (len(texts) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")
