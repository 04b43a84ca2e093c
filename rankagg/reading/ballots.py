"""Whole rankings: PrefLib files, and tables with one ranking a row."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from rankagg.errors import InputError
from rankagg.reading import cells
from rankagg.reading.comparisons import MAX_ITEMS, Ballots, Comparisons, Order, Reading, listed, plural
from rankagg.reading.layouts import Header
from rankagg.reading.tables import Table

_ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|last|best|worst|gold|silver|bronze"
_NOUNS = "rank|ranking|place|position|pos|choice|preference|pref|pick"
_PLACE = re.compile(rf"({_NOUNS})\d+|(\d+(st|nd|rd|th)|{_ORDINALS})({_NOUNS})?|ranking|order")
_LABEL = re.compile(r"(voter|judge|ballot|user|respondent|rater|annotator|participant)?(id|name)?|timestamp|date|email")
Place = Callable[[], str]


def _groups(entries: Iterable[str], place: Place) -> list[list[str]]:
    """Entries such as `2`, `{1`, `4}` as groups of tied items."""
    groups: list[list[str]] = []
    inside = False
    for entry in entries:
        opens, closes = entry.startswith("{"), entry.endswith("}") and (inside or entry.startswith("{"))
        if opens and inside:
            raise InputError(f"{place()}: a brace opens inside another")
        if not inside:
            groups.append([])
        bare = entry[opens : len(entry) - closes]
        groups[-1] += map(str.strip, bare.split(",")) if opens and closes else [bare.strip()]
        inside = (inside or opens) and not closes
    if inside:
        raise InputError(f"{place()}: a brace is not closed")
    return groups


def _order(groups: list[list[str]], index: dict[str, int], place: Place) -> Order:
    names = [name for tied in groups for name in tied]
    if unknown := [name for name in names if name not in index]:
        found = f"{cells.shown(unknown[0])} is not one of the {len(index)} items" if unknown[0] else "a place is empty"
        raise InputError(f"{place()}: {found}; correct the ranking")
    if len(set(names)) < len(names):
        raise InputError(f"{place()}: {cells.shown(Counter(names).most_common(1)[0][0])} is ranked twice; keep one")
    return tuple(tuple(sorted(index[name] for name in tied)) for tied in groups)


def _comparisons(items: Sequence[str], counts: dict[Order, float], unranked: str, reading: Reading) -> Comparisons:
    counts = {order: count for order, count in counts.items() if count}
    if not counts:
        raise InputError(f"{reading.source} holds no rankings")
    ballots = Ballots(len(items), tuple(counts), np.array(list(counts.values()), dtype=float), unranked)
    notes = list(reading.notes)
    if not ballots.complete and unranked == "last":
        notes.append("An item that a ranking leaves out counts as below all that it ranks.")
    elif not ballots.complete:
        notes.append("An item that a ranking leaves out counts as not compared (--unranked last puts it below).")
    ranked = {item for order in counts for tied in order for item in tied}
    if len(ranked) < len(items):
        notes.append(f"Nobody ranked {listed(name for k, name in enumerate(items) if k not in ranked)}.")
    summary = f"{plural(ballots.counts.sum(), 'ranking')} of {plural(len(items), 'item')}, {reading.summary}"
    reading = replace(reading, summary=summary, notes=tuple(notes))
    return Comparisons(tuple(items), *ballots.pairs()[:5], reading, ballots)


def is_preflib(source: str, opening: bytes) -> bool:
    declared = re.search(rb"(?im)^\s*#\s*(NUMBER ALTERNATIVES|ALTERNATIVE NAME \d+)\s*:", opening)
    return bool(declared) or source.lower().endswith((".soc", ".soi", ".toc", ".toi"))


def read_preflib(source: str, content: bytes, unranked: str) -> Comparisons:
    header, body = dict[str, str](), []
    for number, line in enumerate(map(str.strip, content.decode().split("\n")), 1):
        if line.startswith("#"):
            key, _, value = line[1:].partition(":")
            header[" ".join(key.upper().split())] = cells.name(value.strip())
        elif line:
            body.append((partial("{}, line {}".format, source, number), line))
    kind = header.get("DATA TYPE", source[-3:]).lower()
    if "DATA TYPE" in header and kind not in ("soc", "soi", "toc", "toi"):
        raise InputError(f"{source} has PrefLib's data type {cells.shown(kind)}; rankings are soc, soi, toc or toi")

    parsed = []
    for place, line in body:
        if not (found := re.fullmatch(r"([0-9]{1,18})\s*:(.*)", line)):
            raise InputError(f"{place()}: expected 'COUNT: ORDER', such as '7: 2,{{1,4}},3', not {cells.shown(line)}")
        entries = [entry.strip() for entry in found[2].split(",")] if found[2].strip() else []
        parsed.append((place, int(found[1]), _groups((entry for entry in entries if entry != "{}"), place)))
    names = {key.split()[-1]: name for key, name in header.items() if re.fullmatch("ALTERNATIVE NAME [0-9]+", key)}
    size = header.get("NUMBER ALTERNATIVES", "")
    if size and (not re.fullmatch("[0-9]{1,9}", size) or int(size) > MAX_ITEMS or int(size) < len(names)):
        raise InputError(f"{source}: NUMBER ALTERNATIVES must be from {len(names)} to {MAX_ITEMS:,}, not {size!r}")
    if size:
        ids = list(names) if len(names) == int(size) else [str(k + ("0" not in names)) for k in range(int(size))]
    else:
        used = {name for _, _, groups in parsed for tied in groups for name in tied if re.fullmatch("[0-9]{1,9}", name)}
        ids = list(names or used)
    index = {label: k for k, label in enumerate(sorted(ids, key=int))}
    counts: dict[Order, float] = {}
    for place, count, groups in parsed:
        order = _order(groups, index, place)
        if kind in ("soc", "toc") and sum(map(len, order)) < len(index):
            raise InputError(
                f"{place()}: a {kind} ranking lists all {len(index)} items; use type {kind[:2]}i for fewer"
            )
        if kind in ("soc", "soi") and any(len(tied) > 1 for tied in order):
            raise InputError(f"{place()}: a {kind} ranking has no ties; use type t{kind[1:]} to allow them")
        counts[order] = counts.get(order, 0) + count

    notes, voters = [], header.get("NUMBER VOTERS", "")
    if voters and voters != str(sum(counts.values())):
        notes.append(f"The header announces {voters} voters, so the file may be cut short or edited.")
    items = [names.get(label) or label for label in index]
    uses = Counter(items)
    items = [item if uses[item] == 1 else f"{item} ({label})" for item, label in zip(items, index)]
    return _comparisons(items, counts, unranked, Reading(source, "PrefLib", "rankings", "best first", tuple(notes)))


def _names_places(row: Sequence[str]) -> bool:
    places = [key for key in map(cells.keyword, row) if _PLACE.fullmatch(key)]
    return len(places) > 1 or places in (["ranking"], ["order"])


def looks_like_rankings(table: Table) -> bool:
    """Whether the table says by itself that it holds rankings: by `rank 1, rank 2, ...` or by `A > B > C`."""
    rows = [row for row in table.head if any(row)]
    return any(map(_names_places, rows[:10])) or 2 * sum(len(row) == 1 and ">" in row[0] for row in rows) > len(rows)


def _find_header(table: Table, rows: list[tuple[int, list[str]]], header: bool | None) -> int:
    """How many rows stand above the rankings. The last of them is the header, or a title."""
    if table.named or header is False:
        return int(table.named)
    uses = Counter(cell for _, row in rows for cell in {*map(str.casefold, row)} if cell)
    for at, (_, row) in enumerate(rows[:10]):
        if _names_places(row) and all(uses[cell.casefold()] == 1 for cell in row if cell):
            return at + 1
    filled = [[cell for cell in row if cell] for _, row in rows]
    if header:
        return next((at for at, row in enumerate(filled) if len(row) > 1), 0) + 1
    fresh = next(
        (at for at, row in enumerate(filled) if ">" in row[0] or any(uses[c.casefold()] > 1 for c in row)), None
    )
    if not fresh:
        return 0
    sets = {tuple(row) for row in filled[fresh:]}
    is_title = all(len(row) == 1 for row in filled[:fresh]) and rows[fresh][0] > rows[fresh - 1][0] + 1
    numbered = not any(map(cells.is_number, filled[fresh - 1])) and all(cells.is_number(row[-1]) for row in sets)
    if is_title or numbered or len({*map(frozenset, sets)}) == 1 or all(">" in row[0] for row in sets):
        return fresh
    raise InputError(
        f"{table.place(rows[fresh - 1][0], 'line')} shares no item with the other rows; "
        "say --header if it names the columns, or --no-header if it is a ranking"
    )


def _by_place(names: Sequence[str], row: Sequence[str], place: Place) -> list[list[str]]:
    """A row that gives each item's place, as forms export it."""
    for cell in row:
        if cell and not (re.fullmatch("[0-9]{1,9}", cell) and 1 <= int(cell) <= len(names)):
            raise InputError(
                f"{place()}: {cells.shown(cell)} is not a place from 1 to {len(names)}; "
                "if the cells are items, name the columns 'rank 1', 'rank 2', ..."
            )
    return [[name for name, cell in zip(names, row) if cell == at] for at in sorted(set(row) - {""}, key=int)]


def _by_item(row: Sequence[str], place: Place) -> list[list[str]]:
    filled = [cell for cell in row if cell]
    if len(filled) == 1 and ">" in filled[0]:
        return [[cells.name(name.strip()) for name in tied.split("=")] for tied in filled[0].split(">")]
    return _groups(filled, place)


def read_rankings(table: Table, *, header: bool | None, weight: str | None, unranked: str) -> Comparisons:
    """One ranking a row: the items in order, or each item's place under a header of items."""
    clean = cache(cells.name)
    rows = [(k, row) for k, row in enumerate([clean(cell) for cell in row] for row in table.rows()) if any(row)]
    above = _find_header(table, rows, header)
    top, body = Header(rows[above - 1][1] if above else [], table.source), rows[above:]
    if not body:
        raise InputError(f"{table.source} has a header but no rankings")
    notes = [f"Skipped {plural(above, 'row')} above them, as the header."] if above and not table.named else []
    columns, counts = list(range(max(len(row) for _, row in rows))), np.ones(len(body))
    body = [(k, row + [""] * (len(columns) - len(row))) for k, row in body]

    if (counted := top.weight(weight)) is not None:
        entries = [row[counted] for _, row in body]
        counts = cells.numbers(entries, lambda at: table.place(body[at][0], "line"), semicolons=table.separator == ";")
        notes.append(f"Column {top.names[counted]!r} counts each ranking.")
    named = _names_places(top.names)
    aside = [
        k
        for k, key in enumerate(top.keys)
        if k != counted and (not _PLACE.fullmatch(key) if named else _LABEL.fullmatch(key) and (key or k == 0))
    ]
    if any(top.names[k] for k in aside):
        notes.append(f"Not used: {listed(repr(top.names[k]) for k in aside if top.names[k])}.")
    columns = [k for k in columns if k != counted and k not in aside]
    if named and all(numbered := [re.search(r"\d{1,9}", top.keys[k]) for k in columns if k < len(top.keys)]):
        columns[: len(numbered)] = [k for _, k in sorted((int(at[0]), k) for at, k in zip(numbered, columns) if at)]

    distinct: dict[tuple[str, ...], list[float]] = {}
    for (k, row), count in zip(body, counts.tolist()):
        distinct.setdefault(tuple([row[c] for c in columns]), [k, 0.0])[1] += count
    names = [top.names[k] for k in columns if k < len(top.names) and top.names[k]]
    values = {cell for row in distinct for cell in row if cell}
    by_place = len(names) > 1 and not named and all(map(cells.is_number, values))
    if by_place:
        _check_places(table, names, rows[above - 1][0])
    elif not named:
        _check_no_labels(table, [[row[c] for c in columns] for _, row in body])
    places = {row: partial(table.place, int(k), "line") for row, (k, _) in distinct.items()}
    groups = {row: _by_place(names, row, at) if by_place else _by_item(row, at) for row, at in places.items()}
    items = names if by_place else sorted({name for order in groups.values() for tied in order for name in tied} - {""})
    index, tallied = {name: k for k, name in enumerate(items)}, dict[Order, float]()
    for ranking, (_, count) in distinct.items():
        order = _order(groups[ranking], index, places[ranking])
        tallied[order] = tallied.get(order, 0) + count
    summary = "as each item's place, 1 being best" if by_place else "best first"
    return _comparisons(
        items, tallied, unranked, Reading(table.source, table.format, "rankings", summary, tuple(notes))
    )


def _check_places(table: Table, names: Sequence[str], row: int) -> None:
    if len(set(names)) < len(names) or len({re.sub(r"\d+$", "", name) for name in names}) == 1:
        raise InputError(
            f"{table.place(row)}: the numbers below may be items in order, or the places of these columns; "
            "name the columns 'rank 1', 'rank 2', ... for the first, or after the items for the second"
        )


def _check_no_labels(table: Table, rows: list[list[str]]) -> None:
    """A column of voters or counts would pass for items that are always first or last."""
    if len(rows) < 2 or len(rows[0]) < 3:
        return
    for k in (0, len(rows[0]) - 1):
        own, rest = {row[k] for row in rows}, [frozenset(row[:k] + row[k + 1 :]) - {""} for row in rows]
        others = frozenset().union(*rest)
        voters = len(own) == len(rows) > 2 and len(others) < sum(map(len, rest))
        counts = all(map(cells.is_number, own)) and not any(map(cells.is_number, others))
        if not own & (others | {""}) and (voters or counts):
            raise InputError(
                f"{table.source}: column {k + 1} seems to hold {'counts' if counts else 'voters'}, not items; "
                "add a header that calls it 'voter' or 'count', and the others 'rank 1', 'rank 2', ..."
            )
