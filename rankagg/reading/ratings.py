"""A table of numbers, such as models by tasks or respondents by products. Each task or respondent is one ranking."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Floats
from rankagg.reading import fields, orders
from rankagg.reading.comparisons import Comparisons
from rankagg.reading.header import ITEM, TRAITS, Header, widest
from rankagg.reading.options import Options
from rankagg.reading.records import Ballots
from rankagg.reading.rows import Rows
from rankagg.reading.tables import RawTable
from rankagg.wording import listed

_SUMMARIES = {"mean", "geomean", "average", "avg", "median", "overall", "total", "totals", "sum", "std", "sd"}
_SUMMARIES |= {"min", "max", "rank", "ranking", "place", "position", "pos"}
_FILLERS = {"score", "rating", "points", "grand", "weighted", "final", "macro", "column", "row", "dev"}
_NO_RATING = {*TRAITS, "count", "votes", "n", "no", "number", "weight", "ci", "se", "stderr", "stdev"}
_COSTS = r"(?i)[↓$€£]|lower is|(\b|_)(price|cost|latency|error|loss|perplexity|context)(\b|_)"
"""What a task's name says if a lower number is better, or if it is no task."""
_ORNAMENT = r"^\*\*|( ?([%*†]|(±|\+/-) ?[\d.,]+))+$"
"""What papers set around a score: bold type, a per cent sign, a footnote's mark and an error."""
_RATING = re.compile(r"\**-?[\d.,]+ ?([%±*(†].*|- .*|\+/-.*|/ ?\d+)?")


def _adds_up(line: Floats, others: Floats) -> bool:
    """Whether the `line` is the sum, mean or count of the `others`, or of their firsts, as far as its decimals show."""
    firsts = [others == best.reduce(others, 1, keepdims=True) for best in (np.fmax, np.fmin)]
    known = ~np.isnan(line) & ~np.isnan(others).all(0)
    line, others = line[known], others[:, known]
    decimals = next((places for places in range(6) if (line.round(places) == line).all()), 6)
    rounding = 10.0**-decimals if decimals else 1e-9  # whole numbers come near a mean by chance
    summaries = [np.nansum(others, 0), np.nanmean(others, 0), np.isfinite(others).sum(0)]
    if not np.isin(line, others).any():  # a few ratings on the same small scale may be such counts by chance
        summaries += [own.sum(0)[known] for own in firsts]
    return bool(len(line)) and any(np.allclose(line, summary, 0, rounding) for summary in summaries)


def _plain(names: Sequence[str]) -> list[int]:
    """Which `names` have no word for a summary."""
    return [k for k, name in enumerate(names) if _SUMMARIES.isdisjoint(fields.words(name))]


def _kept(rows: Rows, what: str, names: Sequence[str], lines: Floats) -> list[int]:
    """Which of the `lines`, each a row or a column as `what` says, are no ranks, totals or means of the others."""
    plain = _plain(names)
    are_places = fields.is_ranking(lines.T).all()
    left_out = []
    # Among many rows, one may be near the mean by chance. So one with no such name is suspected only at either end.
    inner = plain[1:-1] if what == "row" or len(plain) < 4 else []
    for k in sorted(set(range(len(names))).difference(inner)) if plain else ():
        others = lines[[own for own in plain if own != k]]
        said = set(fields.words(names[k]))
        is_sum = len(others) > 1 and _adds_up(lines[k], others)
        is_rank = "rank" in said and fields.is_ranking(lines[[k]])[0]
        extreme = np.fmin if said == {"min"} else np.fmax
        if said in ({"min"}, {"max"}) and not np.array_equal(lines[k], extreme.reduce(others)):
            continue  # somebody's name
        where = f"{rows.table.source}: the {what} {fields.shown(names[k])}"
        if said == {"total"} and not is_sum and (lines[k] < others).any():
            raise InputError(f"{where} is no total of the others; rename it or delete it")
        if (k not in plain and said <= _SUMMARIES | _FILLERS) or is_rank or (is_sum and said & {"score", *_SUMMARIES}):
            left_out.append(k)
        # A few numbers add up by chance, and so do lines that are all alike, and the places 1, 2 and 3.
        elif is_sum and others.size > 8 and (np.fmax.reduce(others) > others).any() and not are_places:
            raise InputError(
                f"{where} is the sum, mean or count of the others; call it 'total' or 'mean', or delete it"
            )
    if left_out:
        summaries = listed(fields.shown(names[k]) for k in left_out)
        rows.notes.append(f"Left out, as ranks, totals or means, the {what}{'s' * (len(left_out) > 1)} {summaries}.")
    return [k for k in range(len(names)) if k not in left_out]


def _name_column(header: Header, numbers: list[int]) -> list[int]:
    """The column that names the rows, if any. Any with a name for each will do, but that of an item reads best."""

    def fault(k: int) -> tuple[bool, ...]:
        is_item = re.fullmatch(f"{ITEM}?(name)?", header.keys[k])
        return header.repeats(k), header.mostly(k, fields.is_number), not is_item

    return sorted(filter(header.filled, header.besides(numbers)), key=fault)[:1]


def _check_columns(header: Header, columns: list[int], values: Floats, options: Options) -> None:
    """Refuse a column of numbers that seems to describe its row, to sum up its neighbours or to run the other way."""
    are_items = options.ratings == "columns"
    second_highest = np.sort(np.nan_to_num(np.fmax.reduce(values, 1, initial=0)))[-2:][0]
    is_opposed = [bool(re.search("↑" if options.lower_is_better else _COSTS, header.names[k])) for k in columns]
    if all(is_opposed) and not are_items and not options.lower_is_better:
        either = f"{option('lower_is_better', True)} if so, or else {option('scores', header.joined(columns))}"
        raise InputError(f"{header.source}: the lower number may be the better; add {either}")

    def prefers(own: Floats) -> Floats:
        return np.nan_to_num(np.sign(own[:100, None] - own[:100]))  # a hundred rows show a column's direction

    # Small ratings of a few items may be a ranking by chance.
    is_rank = fields.is_ranking(values) & (values.shape[1] > 5 or second_highest > 2 * values.shape[1])
    votes = sum(map(prefers, values))
    doubtful = []
    for at, (k, own) in enumerate(zip(columns, values)):
        is_doubtful = header.says(k, _NO_RATING) or (k == 0 and len(own) > 2 and header.is_row_number(k))
        if are_items:
            is_doubtful |= len(columns) > 2 and (own > 2 * second_highest).all()
        else:
            is_doubtful |= (
                header.says(k, _SUMMARIES) or is_opposed[at] or (is_rank[at] and 2 * is_rank.sum() < len(columns))
            )
            # Kendall's τ of unrelated columns has a deviation of about 2 / (3√n). This is three times that.
            agreement = (prefers(own) * np.sign(votes - prefers(own))).mean()
            is_doubtful |= len(columns) > 2 and agreement < -2 / len(own[:100]) ** 0.5
            runs = (values[start:at] for start in range(max(at - 10, 0), at - 1))
            is_doubtful |= len(set(own)) > 3 and any(_adds_up(own, run) for run in runs)
        if is_doubtful:
            doubtful.append(k)
    everything = option("scores", header.joined(columns))
    if 0 < len(doubtful) < len(columns):
        without = option("scores", header.joined(k for k in columns if k not in doubtful))
        raise InputError(
            f"{header.source}: {header.shown(doubtful)} may hold no ratings like the others; "
            f"add {without} to leave that out, or {everything} to use it"
        )
    is_code = np.isin(values, (-99, -9, 99, 999))  # as surveys mark no answer
    if are_items and is_code.any() and not (np.abs(values[~is_code] - 5) > 5).any():
        code = f"{values[is_code][0]:g}"
        raise InputError(f"{header.source}: {code} may mean no answer; empty those fields, or add {everything}")


def read_ratings(table: RawTable, options: Options) -> Comparisons:
    """The rankings in a table that has its items in its rows or in its columns, as `options.ratings` says."""
    header = widest(table)
    below = header.sample[0] if header.sample and not table.named else []
    if len(below) >= len(header.names) and not any(fields.is_number(own) or own in fields.MISSING for own in below):
        header = Header(table, table.head.index(below)) if "" in header.names[1:] else header  # below headings
    in_rows = options.ratings == "rows"
    options.refuse_columns("a table of ratings", "items", "scores", *([] if in_rows else ["weight"]))
    chosen = list(map(header.index, options.scores or (() if in_rows else options.items)))
    name = list(map(header.index, options.items[:1])) if in_rows else []
    weight = header.weight(options.weight or "")
    name = name or _name_column(header, (chosen or header.numbers) + weight)
    # One field that starts as a rating is enough, so that a column such as `50 ± 2` is refused, and not left out.
    others = [] if chosen else header.besides(name, weight, header.labels)
    texts = header.throughout(set(others).difference(header.numbers))
    columns = chosen or [k for k in others if k not in texts or any(map(_RATING.fullmatch, texts[k]))]
    is_data = all(fields.number(header.names[k]) % 1 > 0 or header.names[k] in header.column(k) for k in columns)
    if not columns or (in_rows and not name) or (is_data and not header.table.named):
        raise InputError(f"{header.source}: ratings need a header, numbers and names; {option('items')} says which")
    rows = Rows(header, columns + name * in_rows, weight, beside=name)
    is_rated = np.asarray(rows.codes(columns).any(0))
    if name and not is_rated.all():  # a heading, a note or an item with no rating
        empty = listed(map(fields.shown, compress(rows.texts(name[0]), ~is_rated)))
        rows.notes.append(f"Left out the rows with no number: {empty}.")
    rows.keep(is_rated)
    is_missing = rows.map(rows.codes(columns), lambda field: field.casefold() in fields.MISSING)
    values = rows.numbers(columns, signed=True, optional=is_missing, trimming=_ORNAMENT)
    names = rows.texts(name[0]) if name else [""] * len(rows.row)
    if not chosen:
        kept = _kept(rows, "column", [header.names[k] for k in columns], values[:, _plain(names)])
        columns, values = [columns[k] for k in kept], values[kept]
        _check_columns(header, columns, values[:, _plain(names) or slice(None)], options)
    is_kept = np.isin(range(len(names)), _kept(rows, "row", names, values.T))
    rows.keep(is_kept)
    places = values[:, is_kept] * (1 if options.lower_is_better else -1)

    if in_rows:
        rows.check_names(name, "item")
        fault = f"{{field}} has a row already; give each item one row, or name their column with {option('items')}"
        rows.refuse(~np.isin(range(len(rows.row)), rows.groups(name)[0]), name[0], fault)
        items = rows.texts(name[0])
    else:
        items = [header.names[header.index(header.names[k])] for k in columns]  # which refuses two of one name
        places = places.T
    summary = f"one for each {f'of {header.shown(columns)}' if in_rows else 'row'}"
    summary += f", the {'lower' if options.lower_is_better else 'higher'} number being better"
    if not options.lower_is_better and len(items) > 2 and fields.is_strict(-places).all():
        rows.notes.append(f"The numbers may be places; if 1 is best, say {option('lower_is_better', True)}.")
    rankings = tuple(tuple(map(tuple, orders.by_place(range(len(items)), own))) for own in places)
    ballots = Ballots(len(items), rankings, np.ones(len(places)) if in_rows else rows.counts(), options.unranked)
    return orders.from_orders(items, ballots, rows.reading("rankings", summary))
