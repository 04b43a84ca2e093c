"""Tables of rankings: the items best first, each item's place under its name, or a row for each item."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Floats, Ints
from rankagg.reading import fields, orders, structure
from rankagg.reading.comparisons import Comparisons
from rankagg.reading.fields import is_list, is_ranking, is_strict
from rankagg.reading.header import ITEM, VOTER, Header
from rankagg.reading.options import Options, to_paste
from rankagg.reading.orders import LAYOUTS, Groups
from rankagg.reading.proposals import for_ratings, propose
from rankagg.reading.rows import Rows

_NO_ITEM = {"", "-", "–", "—", "n/a", "undervote", "skipped"}
_PLACEHOLDER = "na|nan|null|none|blank|empty|nobody|noone|abstain|no(answer|preference|vote|choice|selection|ranking)"
"""What may stand for no item, though it may also be a name."""
_MIDDLE = 1_000_000
"""A place that comes after every numbered one."""
_PLACES = {"gold": 1, "silver": 2, "bronze": 3, "best": 1, "middle": _MIDDLE}
_PLACES |= dict.fromkeys(("last", "lastchoice", "lastplace", "worst"), _MIDDLE + 1)


def _check_names(rows: Rows, rankings: dict[int, Groups]) -> None:
    """Refuse a name that the other `rankings`, which are listed by their rows, show to be no item."""
    flat = {r: [name for tied in groups for name in tied] for r, groups in rankings.items() if groups}
    first_use = {name: r for r, names in reversed(flat.items()) for name in names}
    above_another = {name for names in flat.values() for name in names if name != names[-1]}
    for name, r in first_use.items():
        parts = re.split(r" ?[,;|=<>~≈] ?| and ", name)
        if ">" in name or (len(parts) > 1 and all(part in first_use for part in parts)):
            fault = f"joins several items; mark a tie as {{A, B}}, or {LAYOUTS}"
        elif ":" in name and name.partition(":")[2].strip() in first_use:
            fault = "starts with a count or a voter; put that in a column 'count' or 'voter', beside 'ranking'"
        elif name.casefold() == "overvote":
            fault = "stands for several items; name them as {A, B}, or empty the field"
        elif re.fullmatch(_PLACEHOLDER, fields.keyword(name)) and name not in above_another:
            fault = "only ever ends a ranking, so it may mean no item; empty such fields, or rename the item"
        else:
            continue
        raise InputError(f"{rows.place(r)}: {fields.shown(name)} {fault}")


def _check_unused(header: Header, columns: list[int], k: int, said: set[str]) -> None:
    """Refuse if what column `k` has `said` shows that the `columns` are not the items in order, or not all of them."""
    items = {field for column in columns for field in header.filled(column) if not fields.is_number(field)}
    if header.names_one_of(k, columns):
        pair = to_paste(items=header.joined(columns[:2]), winner=header.names[k])
        fault = f"always names one of its row's items; if it is the winner of two, say {pair}, or else delete it"
    elif not items.isdisjoint(said):
        fault = "may be a further place; number it as the others are, or delete it"
    elif re.fullmatch(ITEM, header.keys[k]) and not items and not header.repeats(k):
        fault = "may be the items, with a count for each place, which gives no rankings; if it is the voter, call it so"
    elif header.mostly(k, is_list) and header.mostly(columns[0], re.compile(r"[][()\d., ]+").fullmatch):
        fault = f"may list the items that {header.shown(columns)} has places or indices for; list names, best first"
    else:
        return
    raise header.refusal([k], fault)


def _rows(header: Header, columns: list[int], options: Options, first: int, beside: Sequence[int] = ()) -> Rows:
    """The rows with rankings in these `columns`, with their weights and clusters. A remark would be in the `first`."""
    options.refuse_columns("rankings", "cluster", "weight", "items")
    weight = header.weight(options.weight)
    rows = Rows(header, columns, weight, header.clusters(options.cluster, columns + weight), [first, *beside])
    structure.check_remarks(rows, first)
    return rows


def read_in_order(header: Header, columns: list[int], options: Options, *, in_one_field: bool = False) -> Comparisons:
    """The items in these `columns`, best first."""
    rows = _rows(header, columns, options, header.table.index)
    for k, said in header.throughout(header.besides(rows.used, header.labels)).items():
        if header.column(k) != header.column(columns[0]):
            _check_unused(header, columns, k, said)
    rows.check_names(columns, None)
    if options.weight is None and not rows.weight:
        structure.check_validity(header, columns)
        structure.check_counts(header, columns)
    codes = rows.codes(columns).T

    def parse(r: int) -> Groups:
        filled = [rows.values[code] for code in codes[r].tolist() if rows.values[code].casefold() not in _NO_ITEM]
        if len(filled) == 1 and (in_one_field or is_list(filled[0]) or " = " in filled[0]):
            return orders.listed_ranking(filled[0], partial(rows.place, r))
        return orders.tied_groups(filled, partial(rows.place, r))

    starts, copy_of = rows.groups(columns)
    rankings = {r: parse(r) for r in starts.tolist()}
    _check_names(rows, rankings)
    return orders.from_rows(rows, rankings, copy_of, "best first", options)


def read_numbered(header: Header, options: Options) -> Comparisons | None:
    """Items under `rank 1, rank 2, ...`, in any order of the columns."""
    named = defaultdict(list)
    for k, (name, key) in enumerate(zip(header.names, header.keys)):
        if key in _PLACES and not header.mostly(k, fields.is_number):  # above numbers, Gold may be an item
            named[_PLACES[key]].append(k)
        elif k not in header.labels and (place := fields.place_named(name)) is not None:
            named[place].append(k)
    everyone = [k for columns in named.values() for k in columns]
    is_person = header.has("first", "last") and not header.has("second") and len(header.names) > 3
    of_person = header.matching("first|middle|last") if is_person else []
    for place, columns in named.items():
        # The values tell `1st choice` from `Why your 1st choice?`, and a first place from a first name.
        sharing = [k for k in columns if header.share_names(k, everyone)]
        named[place] = sharing or [k for k in columns if k not in of_person]
    places = [place for place in sorted(named) for _ in named[place]]
    columns = [k for place in sorted(named) for k in named[place]]
    is_data = any(header.names[k] in row for k in columns for row in header.sample)
    if len(columns) < 2 or is_data or (header.row and not header.sample):  # as `9:00, 1st, 2nd` below the items
        return None
    counted = [place for place in places if place < _MIDDLE]
    if len(set(places)) < len(places) or counted not in ([*range(len(counted))], [*range(1, len(counted) + 1)]):
        raise header.refusal(columns, "repeat or skip a place; number them from 1")
    if header.says(columns[0], {"worst", "least", "lowest"}):
        raise header.refusal(columns[:1], "seems to be last; number from 1 for the best")
    return read_in_order(header, columns, options)


def read_lists(header: Header, options: Options) -> Comparisons | None:
    """A whole ranking in each field of one column, which is named so or holds nothing else."""
    columns = [k for k in header.matching("ranking|order") if not header.mostly(k, str.isdecimal)]
    if not columns and options.rankings and len(header.names) > 1 and not any(map(is_list, header.names)):
        others = header.besides(header.labels)
        columns = [k for k in others if header.mostly(k, lambda field: is_list(field) or field.count(";") > 2)]
    if len(columns) != 1:
        return None
    if columns[0] == len(header.names) - 1:  # a list that is not quoted runs on into further fields
        columns = list(range(columns[0], header.table.width()))
    return read_in_order(header, columns, options, in_one_field=True)


def _header_of(first: Header, said: bool | None) -> Header:
    """The header of a table whose `first` wide row has no known names. There is none if that row holds a ranking."""
    table = first.table
    top = next((k for k, row in enumerate(table.head) if row), 0)
    if said or first.is_default:
        return Header(table, first.row - 1) if first.is_data and first.row > top else first
    own, *below = (set(re.split(r" ?[>=,{}[\]\"'] ?", ",".join(row).casefold())) - {""} for row in table.head[top:])
    if not table.named and (said is False or not any(below) or any(own & other for other in below)):
        return Header(table, -1, [])
    either = f"{option('header', True)} if it is a header or a title, or {option('header', False)} if it is one too"
    remedy = "; ".join([*propose(first), f"if the other rows are rankings, best first, say {either}"])
    raise InputError(f"{table.place(top)}: this is no known header, and shares no item with the rest; {remedy}")


def read_unnamed(first: Header, options: Options) -> Comparisons:
    """Items with no header that says so. They show themselves by standing in several columns, as voters do not."""
    header = _header_of(first, options.header)
    aside = {*header.labels, *header.weight(options.weight)}
    columns = [k for k in range(header.table.width()) if k not in aside]
    if not columns:
        raise InputError(f"{header.source} has no column of items; {LAYOUTS}")
    names = [{name.strip(" {}") for field in header.filled(k) for name in field.split(",")} for k in columns]
    uses = Counter(name for own in names for name in own)
    numbers = set(filter(fields.is_number, uses))
    if header.table.separator == b" " and options.header is None and len(columns) == 3 < len(uses) == len(numbers):
        remedy = f"add the header 'winner loser weight', or say {option('header', False)} for rankings"
        raise InputError(f"{header.source}: the rows may be weighted edges or rankings; {remedy}")
    for k, own in zip(columns, names):
        is_apart = own and len(columns) > 1 and all(uses[name] == 1 for name in own)
        if is_apart and (own <= numbers < set(uses) or len(set(header.filled(k))) > 1):
            fault = "seems to hold voters, counts or remarks, since it shares no item with the others"
            raise InputError(f"{header.source}: column {k + 1} {fault}; {LAYOUTS}")
    return read_in_order(header, columns, options)


def _place_in(field: str) -> float:
    """2 for `2`, `=2` or `2nd choice`; infinite for a runner who did not finish; NaN for none; and else -1."""
    if field.casefold() in ("dnf", "dsq", "dq", "ret"):
        return np.inf
    if field.casefold() in (*fields.MISSING, "dns"):
        return np.nan
    number = fields.number(re.sub("^[=#T]|=$", "", field))
    return number if 0 <= number < 1e9 else fields.place_named(field) or -1


def _is_place(field: str) -> bool:
    return _place_in(field) != -1


def _are_places(header: Header, columns: Sequence[int]) -> bool:
    """Whether each of the first rows has 1, 2, 3, ... in these `columns`, once each."""
    return len(columns) > 1 and bool(is_strict(header.values(columns, _place_in)).all())


def _read_places(rows: Rows, columns: Sequence[int]) -> Floats:
    """The places in these `columns`, rows by columns."""
    places = rows.map(rows.codes(columns), _place_in, float)
    remedy = "write DNF for one who did not finish, or if these are items, name the columns 'rank 1', 'rank 2', ..."
    for k, own in zip(columns, places):
        rows.refuse(own < 0, k, f"{{field}} is not a place; {remedy}")
    if np.isinf(places).any():
        rows.notes.append("Those who did not finish share last place.")
    return places.T


def _without_zeros(source: str, places: Floats, ranking: Ints) -> Floats:
    """A 0 is no place, unless the `places`, each in that `ranking`, may count from 0."""
    has_places = np.bincount(ranking.ravel(), places.ravel() > 0) > 0
    zeros = np.bincount(ranking.ravel(), places.ravel() == 0)[has_places]
    if zeros.all() and 2 * (zeros == 1).sum() >= len(zeros) > 0:
        raise InputError(
            f"{source}: every ranking has a 0, which may be first place or no place; "
            "number the places from 1, and leave the field of an unranked item empty"
        )
    return np.where(places == 0, np.nan, places)


def _item_columns(header: Header, options: Options) -> list[int]:
    """Those with places below them. An item may be called Email or Weight, and then completes each row's places."""
    weight = header.weight(options.weight)
    placed = [k for k in range(len(header.names)) if any(map(_is_place, header.filled(k)))]
    later = header.throughout([k for k in header.besides(placed) if not header.filled(k)])
    placed = sorted(placed + [k for k, said in later.items() if not said or any(map(_is_place, said))])
    columns = [k for k in placed if k not in header.labels and k not in weight]
    for k in set(placed).difference(columns, header.matching(f"{VOTER}|id|index|"), range(header.table.index)):
        completes = header.filled(k) and _are_places(header, [*columns, k])
        if completes and k in weight and options.weight is None:
            raise header.refusal([k], f"may be an item; {header.weight_remedy(k)}")
        if completes and k not in weight and not _are_places(header, columns):
            columns = sorted([*columns, k])
    return columns


def _check_best_fit(header: Header, columns: list[int], places: Floats) -> None:
    """Refuse `places` that another reading fits as well: by columns, with some left out, or as ratings."""
    stems = {re.sub(r"\d+", "", header.keys[k]) for k in columns}
    if len(stems) == 1 or stems == {"gold", "silver", "bronze"}:
        raise InputError(
            f"{header.source}: the numbers may be items in order, or the places of the columns; call those 'rank 1', "
            f"'rank 2', ... for the first, or say {to_paste(rankings=True, items=header.joined(columns))}"
        )
    titles = [name for row in header.table.head[: header.row] for name in row]
    names = [header.names[k] for k in columns]
    speak = [bool(re.search(r"(?i)(\b|_)(point|pt|score|rating|star)s?(\b|_)", name)) for name in titles + names]
    if any(speak[: len(titles)]) or all(speak[len(titles) :]):
        raise InputError(f"{header.source}: the numbers seem to be points, and no places; {for_ratings(header)}")
    has_ties = ~is_strict(places)
    has_names = any(k not in header.labels or header.keys[k] == "name" for k in range(min(columns)))  # of the items
    is_better = len(places) > 2 and is_strict(places.T).mean() > 1 - has_ties.mean()
    is_worse = not has_ties.any() and not is_strict(places.T).any()  # any long column is a ranking, full of ties
    if len(places) > 1 and is_ranking(places.T).all() and ((has_names and not is_worse) or is_better):
        rows, own = (to_paste(ratings=way, lower_is_better=True) for way in ("rows", "columns"))
        raise InputError(f"{header.source}: each column is a ranking; say {rows} if the rows are items, or else {own}")
    if has_ties.sum() < 2 and not has_ties.all():
        return
    # A survey's other questions stand before or after the block of items. A single one may stand anywhere.
    positions = np.arange(len(columns))
    sizes = [int(size) for size in np.unique(places) if 1 < size < len(columns)][:-4:-1]
    blocks = [positions[start : start + size] for size in sizes for start in positions[: 1 - size]]
    for kept in [*(np.delete(positions, k) for k in positions), *blocks]:
        if len(kept) > 1 and is_strict(places[has_ties][:1, kept]).all() and is_strict(places[:, kept]).all():
            others = header.shown(np.delete(columns, kept))
            remedy = to_paste(rankings=True, items=header.joined(np.take(columns, kept)))
            raise InputError(f"{header.source}: {others} seems to be no item; say {remedy}; or {for_ratings(header)}")
    if has_ties.all() and len(places) > 1:
        raise InputError(f"{header.source}: the numbers seem to be ratings, and no places; {for_ratings(header)}")


def read_wide_form(header: Header, options: Options) -> Comparisons | None:
    """One ranking a row, as each item's place under that item's name."""
    is_data = all(map(_is_place, header.names)) and not header.table.named
    if not header.sample or header.is_default or options.header is False or (is_data and not options.header):
        return None
    columns = list(map(header.index, options.items)) or _item_columns(header, options)
    if sum(header.mostly(k, _is_place) for k in columns) < 2:
        return None
    names = [header.names[header.index(header.names[k])] for k in columns]  # which refuses two of one name
    rows = _rows(header, columns, options, 0)
    places = _read_places(rows, columns)
    places = _without_zeros(header.source, places, np.indices(places.shape)[0])
    if not options.items:
        _check_best_fit(header, columns, places)
    rows.refuse(~is_ranking(places), None, f"the numbers are no ranking; {for_ratings(header)}")
    starts, copy_of = rows.groups(columns)
    rankings = {r: orders.by_place(names, places[r]) for r in starts.tolist()}
    return orders.from_rows(rows, rankings, copy_of, "as each item's place, 1 being best", options, names)


def _ranked_column(header: Header, place: int, voters: list[int], weight: list[int]) -> int | None:
    items = header.matching("item") or header.matching(f"{ITEM}(name|id)?" + "|name" * bool(voters))
    items = items or header.matching("name")  # beside an item's column and no voter's, it is the voter's name
    if voters and not items:
        items = header.besides([place], weight, header.labels)
    if not items or (items[0] in header.numbers and _are_places(header, header.numbers)):
        return None  # in the wide form, an item may be called Finish
    may_be_score = items[0] in header.numbers and not re.match(ITEM, header.keys[items[0]])
    if may_be_score or len({re.sub("(name|id)$", "", header.keys[k]) for k in items}) > 1:
        either = " or ".join(header.shown([k]) for k in items)
        raise InputError(f"{header.source}: the items may be in {either}; call the column that is ranked 'item'")
    return items[0]


def _separators(rows: Rows, voters: list[int], others: list[int], places: Floats) -> list[int]:
    """Those of the `others` that split what the `voters` take for one ranking, as years split races."""
    is_first = (places > 0) & (places < 2)  # a first place that is shared may be written as 1.5
    folded = np.unique(list(map(fields.plain, rows.values)), return_inverse=True)[1]  # a slip must not hide a column
    rankings = np.unique(folded[rows.codes(voters)][:, is_first], axis=1).shape[1] if voters else 1

    def separates(k: int) -> bool:
        has_first = np.bincount(rows.groups([*voters, k])[1], is_first) > 0
        # A slip in a name may leave a part with no first place. A column with a value for each row is an id.
        return bool(has_first.sum() > rankings and has_first.mean() > 1 / 2 and len(has_first) < len(places))

    found = list(filter(separates, others))
    if len(voters) + len(found) > 1 and found:
        # The names did not say this, so the parts must bear it out: none has a place beyond its number of rows, and
        # few share their first place.
        parts = rows.groups([*voters, *found])[1]
        are_shared = (np.bincount(parts, is_first) > 1).mean() >= 1 / 2
        if are_shared or (np.nan_to_num(places, posinf=0) > np.bincount(parts)[parts]).any():
            raise InputError(
                f"{rows.table.source}: it is not clear which of {rows.header.shown(found)} tell one ranking from "
                "another; call each column that does 'race', 'round' or 'voter', and delete the others"
            )
    return found


def read_long_form(header: Header, options: Options) -> Comparisons | None:
    """One row for each item of each ranking: the voter, the item and its place."""
    found = header.matching("rank|place|position|pos|ranking|placing|finish")
    # A bare `item, rank` may as well be a finished leaderboard.
    if len(found) != 1 or not header.mostly(found[0], _is_place) or not (options.rankings or len(header.names) > 2):
        return None
    [place] = found
    voters = header.matching(VOTER)
    weight = header.weight(options.weight)
    if (item := _ranked_column(header, place, voters, weight)) is None:
        return None
    others = [k for k in header.besides([item, place], voters, weight) if header.names[k]]
    rows = _rows(header, [item, place], options, min(item, place, *voters, *others), voters + others)
    places = _read_places(rows, [place]).ravel()
    is_leaderboard = (places[1:] >= places[:-1]).all() and len(rows.groups([item])[0]) == len(places)
    voters += [] if is_leaderboard else _separators(rows, voters, others, places)
    starts, ranking = rows.groups(voters)
    rows.used += voters
    if len(starts) == 1 and set(others) & set(header.numbers):
        raise InputError(f"{header.source} has one ranking, beside other numbers; {for_ratings(header)}")

    counts = rows.counts()
    rows.refuse(counts != counts[starts][ranking], None, "the rows of one ranking must have one weight")
    rows.check_names([item], "item")
    rows.check_names(voters, "voter")
    places = _without_zeros(header.source, places, ranking)
    members = np.split(ranking.argsort(kind="stable"), np.bincount(ranking).cumsum()[:-1])
    best = np.array([np.fmin.reduce(places[own]) for own in members])
    is_first = best <= (np.bincount(ranking, places == best[ranking]) + 1) / 2  # two who share it may have 1.5
    fault = "{field} has no first place; spell it in one way, and number its places from 1"
    rows.refuse((np.isfinite(best) & ~is_first)[ranking], [*voters, item][0], fault)
    names = np.array(rows.texts(item), object)
    rankings = dict(enumerate(orders.by_place(names[own].tolist(), places[own]) for own in members))
    rows.keep(starts)
    summary = f"as the {header.shown([place])} of each {header.shown([item])}"
    summary += "".join(f", for each {header.shown([k])}" for k in voters)
    return orders.from_rows(rows, rankings, np.arange(len(starts)), summary, options)
