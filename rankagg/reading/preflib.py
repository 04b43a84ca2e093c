"""PrefLib's files of rankings."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial

import numpy as np

from rankagg.errors import InputError
from rankagg.reading import fields
from rankagg.reading.comparisons import MAX_ITEMS, Comparisons, Reading
from rankagg.reading.orders import Groups, Place, as_order, from_orders, tied_groups
from rankagg.reading.records import Ballots
from rankagg.reading.tables import Content

_KINDS = ("soc", "soi", "toc", "toi")
"""PrefLib's types: strict or tied orders, complete or incomplete."""
_INTEGER = re.compile("[0-9]{1,9}")
"""Long enough for any item's number, and short enough to convert at once."""
_DECLARED = re.compile(r"(?i)#\s*(NUMBER ALTERNATIVES|ALTERNATIVE NAME \d+)\s*:")
_OLD = re.compile(r"\s*(\d{1,9})\s*\n((?:\d+,[^\d\n].*\n|\d+,\d[^,\n]*\n)+)(\d+),\d+,\d+\s*\n")
"""Before 2022: the number of items, a line `id,name` for each, and then the voters and two more totals."""


def _modern(text: str) -> str:
    """`text` in PrefLib's format of today, line for line, if it is in the old one."""
    old = _OLD.match(text)
    if not old or old[2].count("\n") != int(old[1]):
        return text
    names = re.sub(r"(?m)^(\d+),", r"# ALTERNATIVE NAME \1:", old[2])
    orders = re.sub(r"(?m)^(\d+),", r"\1:", text[old.end() :])
    return f"# NUMBER ALTERNATIVES: {old[1]}\n{names}# NUMBER VOTERS: {old[3]}\n{orders}"


def is_preflib(content: Content) -> bool:
    is_named = content.name.lower().endswith(tuple(f".{kind}" for kind in _KINDS))
    return is_named or bool(_DECLARED.search(_modern(content.opening.decode())))


def _parse_line(line: str, place: Place) -> tuple[int, Groups]:
    """The count and the groups of tied items."""
    if not (found := re.fullmatch(r"([0-9]{1,18})\s*:(.*)", line)):
        raise InputError(f"{place()}: expected 'COUNT: ORDER', such as '7: 2,{{1,4}},3', not {fields.shown(line)}")
    entries = [entry.strip() for entry in found[2].split(",")] if found[2].strip() else []
    return int(found[1]), tied_groups((entry for entry in entries if entry != "{}"), place)


def _item_ids(source: str, size: str, names: dict[str, str], used: Iterable[str]) -> list[str]:
    """The items' numbers: from the header's `size` and `names` or, if it has neither, those that are `used`."""
    if not size:
        return list(names or {label for label in used if _INTEGER.fullmatch(label)})
    if not _INTEGER.fullmatch(size) or not len(names) <= int(size) <= MAX_ITEMS:
        raise InputError(f"{source}: NUMBER ALTERNATIVES must be from {len(names)} to {MAX_ITEMS:,}, not {size!r}")
    if len(names) == int(size):
        return list(names)
    first = 0 if "0" in names else 1
    return [str(first + k) for k in range(int(size))]


def read_preflib(content: Content, unranked: str) -> Comparisons:
    """The rankings in a PrefLib file. `unranked` is as in `Ballots`."""
    source = content.name
    header: dict[str, str] = {}
    body = []
    for number, line in enumerate(map(str.strip, _modern(content.read().decode()).split("\n")), 1):
        if line.startswith("#"):
            key, _, value = line[1:].partition(":")
            header[" ".join(key.upper().split())] = fields.name(value)
        elif line:
            body.append((partial("{}, line {}".format, source, number), line))
    kind = header.get("DATA TYPE", source[-3:]).lower()
    if "DATA TYPE" in header and kind not in _KINDS:
        raise InputError(f"{source} has PrefLib's data type {fields.shown(kind)}; rankings are soc, soi, toc or toi")

    parsed = [(place, *_parse_line(line, place)) for place, line in body]
    names = {key.split()[-1]: name for key, name in header.items() if re.fullmatch("ALTERNATIVE NAME [0-9]+", key)}
    used = (label for _, _, groups in parsed for tied in groups for label in tied)
    ids = _item_ids(source, header.get("NUMBER ALTERNATIVES", ""), names, used)
    index = {label: k for k, label in enumerate(sorted(ids, key=int))}
    orders = tuple(as_order(groups, index, place) for place, _, groups in parsed)
    for order, (place, _, _) in zip(orders, parsed):
        if kind in ("soc", "toc") and sum(map(len, order)) < len(index):
            raise InputError(f"{place()}: a {kind} ranking lists all items; use type {kind[:2]}i for fewer")
        if kind in ("soc", "soi") and any(len(tied) > 1 for tied in order):
            raise InputError(f"{place()}: a {kind} ranking has no ties; use type t{kind[1:]} to allow them")

    counts = [count for _, count, _ in parsed]
    notes: tuple[str, ...] = ()
    if (voters := header.get("NUMBER VOTERS")) and voters != str(sum(counts)):
        notes = (f"The header announces {voters} voters, so the file may be cut short or edited.",)
    items = [names.get(label) or label for label in index]
    uses = Counter(items)  # items that share a name are told apart by their numbers
    items = [item if uses[item] == 1 else f"{item} ({label})" for item, label in zip(items, index)]
    ballots = Ballots(len(items), orders, np.array(counts, float), unranked)
    return from_orders(items, ballots, Reading(source, "PrefLib", "rankings", "best first", notes))
