"""A whole ranking in one cell, and names in which some notation was not understood."""

import ast
import re
from collections.abc import Sequence

from rankagg.errors import InputError
from rankagg.reading import cells
from rankagg.reading.rankings.orders import Groups, Place, tied_groups

_FORMS = 'write a ranking as A > B = C or as ["A", "B", "C"], best first'
_BRACKETED = re.compile(r"\[(.*)\]|c?\(([^()]*|[\"'].*[\"'],?)\)")
"""A list as JSON or Python writes it, a tuple, or a vector of R."""
_MAPPING = re.compile(r"\{.*([\"'] ?:.*|: ?[\d.]+ ?)\}")
_NUMBERED = re.compile(r"(\d+)(?:[.:] |\) ?|\.(?=\D))(.+)")
_JOINS = re.compile(r" ?[,;|=<>] ?| and ")


def listed_ranking(cell: str, place: Place) -> Groups:
    """`A > B = C`, a list in brackets, or names between separators, which may be numbered."""
    fault = f"{cells.shown(cell)} is not a list of names; {_FORMS}"
    if _MAPPING.search(cell) or ("=" in cell and "," in cell and ">" not in cell):
        raise InputError(f"{place()}: {fault}")
    if bracketed := _BRACKETED.fullmatch(cell):
        inside = bracketed[1] or bracketed[2] or ""
        try:
            entries = ast.literal_eval(f"[{inside}]")
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if re.search("[\"']", cell):
                raise InputError(f"{place()}: {fault}") from None
            return listed_ranking(inside, place)
        nested = [entry if isinstance(entry, list | tuple | set) else [entry] for entry in entries]
        if any(len({isinstance(name, str) for name in tied}) > 1 for tied in nested):  # such as ("A", 0.9)
            raise InputError(f"{place()}: {fault}")
        return [[cells.name(cells.text(name)) for name in tied] for tied in nested]
    if ">" in cell or "=" in cell:
        groups = [[name.strip() for name in tied.split("=")] for tied in re.split("[-=]*>+", cell)]
    else:
        separator = next((sign for sign in ";|→" if sign in cell), ",")
        groups = tied_groups(filter(None, map(str.strip, cell.split(separator))), place)
    numbered = [found for tied in groups if (found := _NUMBERED.fullmatch(tied[0]))]
    if len(groups) < 2 or len(numbered) < len(groups):
        return groups
    if [found[1] for found in numbered] != [str(k + 1) for k in range(len(groups))]:
        raise InputError(f"{place()}: {fault}")
    return [[found[2], *tied[1:]] for found, tied in zip(numbered, groups)]


def check_names(rankings: Sequence[Groups], where: Sequence[Place]) -> None:
    """Refuse a name that the other rankings show to be no item."""
    flat = [[name for tied in groups for name in tied] for groups in rankings]
    first_use = {name: at for names, at in zip(flat[::-1], where[::-1]) for name in names}
    leaders = {names[0] for names in flat if names}
    followers = {name for names in flat for name in names[1:]}
    above_another = {name for names in flat for name in names[:-1]}
    is_labelled = len(leaders) > 1 and all(":" in name for name in leaders) and ":" not in "".join(followers)
    for name, at in first_use.items():
        parts = _JOINS.split(name)
        if len(parts) > 1 and all(part in first_use for part in parts):
            fault = f"joins several items; mark a tie as {{A, B}}, or {_FORMS}"
        elif is_labelled and name in leaders:
            fault = "starts with a count or a voter; put that in a column 'count' or 'voter', beside 'ranking'"
        elif name.casefold() == "overvote":
            fault = "stands for several items; name them as {A, B}, or empty the cell"
        elif name in ("NA", "NaN", "nan", "NULL", "null", "None") and name not in above_another:
            fault = "only ever ends a ranking, so it may mean no item; empty such cells, or rename the item"
        else:
            continue
        raise InputError(f"{at()}: {cells.shown(name)} {fault}")
