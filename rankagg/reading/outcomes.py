"""Which columns hold two items and their result, and who won by a side, a name, a score or a share of a win.

A word can be both a side and a name: with items A and B, the outcome "a" in the row `B,A,a` is either of them. The
rest of the file decides how it is meant, and if it does not, that is an error.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from rankagg.errors import InputError, option
from rankagg.model.types import Bools, Floats, Ints
from rankagg.reading import fields
from rankagg.reading.header import ITEM, MEASURES, OPPONENTS, SIDES, TIES, TRAITS, WINNER_LOSER, Header, Twins
from rankagg.reading.options import Options, to_paste
from rankagg.reading.proposals import for_outcomes
from rankagg.reading.rows import Rows, distinct

SCORES = "score|goals|points|pts"
_WINS = "wins?|votes|count|winner"
_OUTCOME = "label|outcome|result|choice|chosen|preferred|preference|vote|verdict|decision|judge?ment|win|won|wl"


@dataclass(frozen=True)
class Layout:
    """Column indices. `kind` is "winner", "loser", "scores", "counts" or "winner-loser"; `results` are its columns."""

    kind: str
    header: Header
    parts: list[list[int]]
    """For each side, the columns of the item's name. There is mostly one."""
    sides: tuple[str, str]
    results: list[int]
    tie_marks: list[int]
    weight: list[int]
    clusters: list[int]
    neutral: list[int]

    @property
    def items(self) -> list[int]:
        return [side[0] for side in self.parts]

    @property
    def has_venues(self) -> bool:
        return self.sides[0] in ("home", "white")

    @property
    def columns(self) -> list[int]:
        """Those that decide the counts."""
        return [*self.parts[0], *self.parts[1], *self.results, *self.tie_marks, *self.weight]

    def __str__(self) -> str:
        names = list(map(repr, self.header.names))
        a, b = (" + ".join(names[k] for k in side) for side in self.parts)
        how = {"winner": "decided by", "loser": "lost by the one in"}
        how |= {"scores": "won by the higher of", "counts": "with wins counted in"}
        said = f"{a} over {b}"
        if self.results:
            said = f"{a} against {b}, {how[self.kind]} " + " and ".join(names[k] for k in self.results[:2])
        said += "".join(f", and ties in {names[k]}" for k in self.results[2:])
        said += "".join(f", unless {names[k]} marks a tie" for k in self.tie_marks)
        return said + "".join(f", weighted by {names[k]}" for k in self.weight)


def _result(header: Header, items: Twins, options: Options) -> tuple[str, list[int]] | None:
    """The kind of layout and its result columns, if the header has a result for these `items`."""
    for kind, names in (("winner", options.winner), ("scores", options.scores), ("counts", options.wins)):
        if names:
            return kind, header.indices(names)
    if items.sides in WINNER_LOSER and not header.has("wins", "losses"):
        return "winner-loser", []
    if header.has("winner") and header.index("winner") not in items.columns:
        return "winner", [header.index("winner")]

    sides = [*OPPONENTS, ("for", "against")] if items.sides in OPPONENTS else [items.sides]
    sides.append((header.keys[items.columns[0]], header.keys[items.columns[1]]))  # as in `p, q, p_score, q_score`
    named = header.matching(f"{_OUTCOME}|winn(er|ing){re.escape(items.stem)}")
    if named:  # a column that holds one of its row's items may as well be the result
        texts = (k for k, key in enumerate(header.keys) if key != "loser" and not header.mostly(k, fields.is_number))
        named += [k for k in texts if header.names_one_of(k, items.columns)]
    found: dict[tuple[int, ...], str] = {(k,): "winner" for k in named if k not in items.columns}
    for twins in header.twins(sides):  # beside `home_team`, a score is `home_team_score` or `home_score`
        if re.fullmatch(f"{SCORES}|{_WINS}", stem := twins.stem.replace(items.stem, "", 1)):
            found[twins.columns] = "scores" if re.fullmatch(SCORES, stem) else "counts"
    for won, lost in (("wins", "losses"), ("won", "lost"), ("w", "l")):
        if header.has(won, lost) and (won == "wins" or items.sides in OPPONENTS):
            found.pop((header.index(won),), None)
            found[header.index(won), header.index(lost)] = "counts"
    found = found or {(k,): "winner" for k in header.matching("score|ft|fulltime|finalscore")}  # such as 2-1
    found = found or {(k,): "loser" for k in header.matching("loser") if k not in items.columns}
    if len(found) > 1:
        ways = (option(kind.replace("counts", "wins"), header.joined(columns)) for columns, kind in found.items())
        raise InputError(f"{header.source}: the result may be in several columns; choose with {' or '.join(ways)}")
    return next(((kind, list(columns)) for columns, kind in found.items()), None)


def _doubt(header: Header, items: Twins) -> int | None:
    """How far these twins are from saying plainly that they hold the items. It is None if they do not hold them."""
    a, b = items.columns
    if items.sides == ("won", "lost"):  # unless a judge stands beside them, numbers are a table of standings
        is_judged = any(map(header.repeats, header.matching("judge")))
        return 2 if not items.stem and (a not in header.numbers or is_judged) else None
    is_item = re.fullmatch(f"{ITEM}?(first|last)?(name|id)?", items.stem)
    if is_item and header.keys[a] != "1":  # a bare `1, 2` is a row of data
        # Beside `chosen_model`, a bare `chosen` is that model's answer.
        return int(items.stem.endswith("id") or header.keys[a] == "chosen")
    is_result = re.search(f"{SCORES}|{_WINS}|rank", items.stem)
    if is_result or fields.place_named(header.names[a]) or header.says(a, TRAITS | MEASURES):
        return None
    if not header.share_names(a, [b]) and not items.sides[1].startswith("not"):
        return None
    # Under a noun that we do not know, numbers may be ratings, and text may be the sets that a winner played.
    results = header.matching(f"winner|{_OUTCOME}")
    if items.sides in WINNER_LOSER or any(header.names_one_of(k, [a, b]) for k in results):
        return 2
    return 2 if header.mostly(a, re.compile(r"[^\W\d]").search) and not header.has("loser") else None


def _usual_items(header: Header, options: Options) -> Twins | None:
    """The item columns, by their names. `winner` is one only if it is not the result of two others."""
    for sides in (SIDES, WINNER_LOSER):
        doubts = {twins: _doubt(header, twins) for twins in header.twins(sides)}
        fitting = {own: doubt for own, doubt in doubts.items() if doubt is not None and _result(header, own, options)}
        best = {twins.columns: twins for twins, doubt in fitting.items() if doubt == min(fitting.values())}
        if len(best) > 1:
            either = " or ".join(option("items", header.joined(columns)) for columns in best)
            joined = ",".join("+".join(header.names[k] for k in side) for side in zip(*best))
            raise InputError(
                f"{header.source}: the items may be in several columns; choose with {either}, "
                f"or join the parts of a name with {option('items', joined)}"
            )
        if best:
            return next(iter(best.values()))
    return None


def _check_order(header: Header, items: Twins, results: list[int]) -> None:
    """Refuse to pair the user's `results` with `items` that stand the other way round, unless their names agree."""
    (a, b), (first, second, *_) = items.columns, results
    if (a < b) != (first < second) and not any(own.columns == (first, second) for own in header.twins([items.sides])):
        either = " or ".join(option("items", header.joined(order)) for order in ((b, a), (a, b)))
        raise header.refusal([first], f"may belong to either item; name that one first, with {either}")


def find_layout(header: Header, options: Options) -> Layout | None:
    """The layout under this header, or None if it is not the header of a table of pairs."""
    if not header.has(*options.columns):
        return None
    items = header.joins(options.items)
    if items:
        known = {twins.columns: twins for twins in header.twins(SIDES + WINNER_LOSER)}
        if (items[1][0], items[0][0]) in known and not (options.outcomes or options.scores or options.wins):
            items.reverse()  # whichever the user gave first, "b" means `model_b`
        columns = items[0][0], items[1][0]
    twins = known.get(columns, Twins(columns, ("a", "b"), "")) if items else _usual_items(header, options)
    if not twins or not (result := _result(header, twins, options)):
        return None
    items = items or [[header.index(header.names[k])] for k in twins.columns]  # which refuses two of one name
    kind, results = result
    if items[0] == items[1] or len(set(results)) < len(results):
        raise InputError(f"{header.source}: one column is named for both sides; name two different columns")
    if (options.scores or options.wins) and not options.items:
        _check_order(header, twins, results)
    ties = [k for k in header.matching(TIES + "|d|t" * (kind == "counts")) if k not in results + items[0]]
    if kind == "counts" and len(results) == 2:
        results += ties
    said = [k for k in header.matching("outcome|result") if k not in items[0] + items[1]]
    marks = {"winner-loser": ties + said, "winner": [] if options.winner else ties, "loser": ties}
    weight = header.weight(options.weight, counted=kind == "counts")
    used = {*items[0], *items[1], *results, *weight}
    clusters = header.clusters(options.cluster, used)
    neutral = [k for k in header.matching("(is)?neutral(site|venue|ground|field)?") if k not in used and results]
    return Layout(kind, header, items, twins.sides, results, marks.get(kind, []), weight, clusters, neutral[:1])


FIRST, SECOND, TIE, UNKNOWN = 1.0, 0.0, 0.5, np.nan
"""An outcome is the first item's share of the win."""
_TIES = {"tie", "tied", "draw", "drawn", "tiebothbad", "tiebothgood", "bothbad", "bothgood", "equal", "1/2-1/2", "½-½"}
_DRAWS_ABROAD = "remis|remise|unentschieden|gelijkspel|(match )?nul|empate|pareggio|ничья"
"""These only ever lead to a refusal."""
_WON = ("w", "win", "win", "won")
_LOST = ("l", "loss", "lose", "lost")
TRUE = r"true|t|yes|y|1|1\.0|x"
FALSE = r"false|f|no|n|0|0\.0|na|nan|"
_RELATIONS = {">": FIRST, ">>": FIRST, "<": SECOND, "<<": SECOND, "=": TIE}
_NAMED_RELATIONS = {"A>B": "A", "A>>B": "A", "B<A": "A", "B>A": "B", "B>>A": "B", "A<B": "B"}
"""Among items that are called A and B, these may name the winner too."""
_SCORE = re.compile(r"(\d{1,3})[-–:](\d{1,3})")
_RANGE = re.compile(r"(-?\d*\.?\d+)\.\.(-?\d*\.?\d+)")


def key(field: str) -> str:
    return fields.keyword(field, "<=>+~≈?")  # these signs change what an outcome means


TIE_KEYS = set(map(key, _TIES))


def _usual_words(layout: Layout) -> dict[str, float]:
    """The words for the sides of this `layout`."""
    names = [layout.header.keys[k] for k in layout.items]
    own = layout.sides
    words = {}
    if own[0] == "home":
        pairs = [own, ("h", "a"), ("homewin", "awaywin")]
        words["d"] = TIE
    elif own in OPPONENTS:  # only here is it plain whose win a W is
        pairs = list(zip(_WON, _LOST))
        if layout.header.keys[layout.results[0]] in _WON:
            pairs += [("true", "false"), ("yes", "no"), ("1", "0")]
        words = {"d": TIE, "t": TIE}
    elif own[0] == "white":
        pairs = [own, ("1-0", "0-1")]
    else:
        pairs = [("a", "b"), ("left", "right"), ("modela", "modelb"), ("first", "second"), own]
    for a, b in [*pairs, names]:
        words |= {a: FIRST, b: SECOND}
        for sign, share in _RELATIONS.items():
            words |= {a + sign + b: share, b + sign + a: 1 - share}
    return words


def _by_word(rows: Rows, layout: Layout, labels: Sequence[str]) -> Floats:
    """Each outcome as a word: the user's `labels` for the first item, the second and ties, or else the usual ones."""
    words = _usual_words(layout)
    # A score lists the sides as the columns do. If those are not in their usual order, it could mean either.
    reads_scores = not labels and layout.items[0] < layout.items[1]
    if labels == ("names",):
        words = {}
    elif labels:
        words = dict(zip(map(key, labels), [FIRST, SECOND] + [TIE] * len(labels)))
        if len(labels) < 2 or len(words) < len(labels):
            raise InputError(f"{option('outcomes')} takes FIRST,SECOND[,TIE...], a range such as 1..2, or 'names'")
    words = dict.fromkeys(TIE_KEYS, TIE) | words

    def meaning(field: str) -> float:
        score = _SCORE.fullmatch(key(field))
        if score and reads_scores:
            return float(TIE + np.sign(int(score[1]) - int(score[2])) / 2)
        return words.get(key(field), UNKNOWN)

    return rows.map(rows[layout.results[0]], meaning, np.float32)


def _by_name(rows: Rows, column: int, names: Sequence[str], sides: Ints) -> Floats:
    """The side that each outcome names: exactly, or else in another letter case."""
    result: np.ndarray = np.full(sides.shape[1], UNKNOWN, np.float32)
    for fold in (str.casefold, str):  # the exact match comes last, and so overrules
        ids = {fold(name): k for k, name in enumerate(names)}
        ids |= {fold(said): ids[fold(name)] for said, name in _NAMED_RELATIONS.items() if fold(name) in ids}
        named = rows.map(rows[column], lambda field: ids.get(fold(field), -1), np.int32)  # noqa: B023
        is_first, is_second = np.array([ids[fold(name)] for name in names], np.int32)[sides] == named
        result[is_second & ~is_first] = SECOND
        result[is_first & (~is_second | (sides[0] == sides[1]))] = FIRST
    return result


def _in_range(rows: Rows, column: int, first: float, second: float) -> Floats:
    """Numbers from `first`, which is the first item's win, to `second`."""
    [values] = rows.numbers([column], signed=True, optional=True)
    shares = np.round((second - values) / (second - first), 12)  # undoes the error of 2 - 1.98
    shares[(shares < 0) | (shares > 1)] = UNKNOWN
    shares[rows.map(rows[column], lambda field: key(field) in TIE_KEYS)] = TIE
    return np.asarray(shares)


def decide(rows: Rows, layout: Layout, names: Sequence[str], sides: Ints, labels: Sequence[str]) -> Floats:
    """The outcome of each row, whose two `sides` index the `names`. `labels` are the user's outcomes."""
    [column] = layout.results
    ends = _RANGE.fullmatch(labels[0]) if len(labels) == 1 else None
    if ends and float(ends[1]) != float(ends[2]):
        return _in_range(rows, column, float(ends[1]), float(ends[2]))
    by_word = _by_word(rows, layout, labels)
    if len(labels) > 1:
        return by_word
    said = {rows.values[code].casefold() for code in distinct(rows[column])}
    if any(">>" in word or "<<" in word for word in said):
        rows.notes.append("A graded outcome, such as A>>B, counts as one win.")
    items = {name.casefold() for name in names}
    if said.isdisjoint(items) and items.isdisjoint("ab"):
        return by_word
    by_name = _by_name(rows, column, names, sides)
    has_word = ~np.isnan(by_word)
    has_name = ~np.isnan(by_name)

    # A row is torn if its two readings disagree. The other rows settle it if some can be read only in one way, and
    # none only in the other. A tie is written as a word even among names, so it counts only if that very word is torn.
    torn = has_word & has_name & (by_word != by_name) & (sides[0] != sides[1])
    needs_names = (has_name & ~has_word).any()
    needs_words = (has_word & ~has_name & ((by_word != TIE) | np.isin(rows[column], rows[column][torn]))).any()
    if needs_names == needs_words and (needs_names or not labels):
        remedy = f"say {option('outcomes', 'names')}, or list your labels with {option('outcomes', 'FIRST,SECOND,TIE')}"
        rows.refuse(torn, column, f"the outcome {{field}} may name an item or a tie, or the other side; {remedy}")
    return np.where(has_name & (needs_names or bool(labels)), by_name, by_word)


def unknown(rows: Rows, layout: Layout, shares: Floats, r: int, items: list[str]) -> InputError:
    """The refusal of row `r`, whose outcome for these `items` is not among the `shares` that are understood."""
    said = rows.texts(layout.results[0])
    skip = f"leave such rows out with {option('skip_unknown', True)}"
    if not said[r]:
        return InputError(f"{rows.place(r)}: the outcome is missing; fill it in ('tie' for a tie), or {skip}")
    firsts, seconds, ties = (set(compress(said, shares == share)) for share in (FIRST, SECOND, TIE))
    known = [*firsts, *seconds] if len(firsts) == len(seconds) == 1 else []
    # Among names or scores, or where a tie has its code already, it is a slip and no code.
    is_slip = len(firsts) > 1 or len(seconds) > 1 or not set(items).isdisjoint(said) or (known and ties)
    labels, meaning = for_outcomes([] if is_slip else said, rows.header, layout.items[0], known)
    return InputError(
        f"{rows.place(r)}: unknown outcome {fields.shown(said[r])} for {' against '.join(map(fields.shown, items))}; "
        f"{meaning}, say {option('outcomes', labels)}; or write the winner's name or 'tie', or {skip}"
    )


def _is_draw(field: str) -> bool:
    return key(field) in TIE_KEYS or bool(re.fullmatch(r"([\d.,/]+) ?[-–] ?\1|(\d):\2", field))


def _ignoring(layout: Layout) -> str:
    """How to read the table with no regard for marks of ties."""
    winner = layout.header.names[(layout.results or layout.items)[0]]
    return f"or ignore it with {to_paste(items=layout.header.joined(layout.items), winner=winner)}"


def marked_ties(rows: Rows, layout: Layout, k: int) -> Bools:
    """The rows that column `k` marks as ties. A mark that is not understood may be one, and so is an error."""
    if not re.fullmatch(TIES, layout.header.keys[k]):
        yes, no = "d|t", "|".join(["", *_WON, r".*\d ?[-–:] ?\d.*"])
        fault = "{field} may or may not be a win; write 'win' or 'draw'"
    else:
        yes, no = TRUE, FALSE
        fault = f"expected true or false; name columns of counts with {option('wins', 'A,B,TIES')}"
    is_tie = rows.matches(k, yes) | rows.map(rows[k], _is_draw)
    rows.refuse(~is_tie & ~rows.matches(k, no), k, f"{fault}, {_ignoring(layout)}")
    return np.asarray(is_tie)


def check_draws(layout: Layout) -> None:
    """A `winner, loser` table with no marks may list its draws as wins, which only an unused column gives away."""
    if layout.tie_marks:
        return
    header = layout.header
    remedy = f"add a true or false column 'tie', {_ignoring(layout)}"
    # Scores show themselves by their names, or as neighbours of which the first is never the lower.
    scores = {own.columns for own in header.twins(WINNER_LOSER) if re.fullmatch(SCORES, own.stem)}
    varying = [k for k in header.numbers if k not in layout.columns and len(set(header.filled(k))) > 1]
    varying = [k for k in varying if not header.says(k, TRAITS) and not header.is_row_number(k)]
    scores |= {(k, k + 1) for k in varying if k + 1 in varying and np.greater_equal(*header.values([k, k + 1]).T).all()}
    for columns in scores:
        if header.filled(columns[0]):
            rows = Rows(header, columns)
            is_level = np.equal(*rows.map(rows.codes(columns), fields.number, float))
            fault = f"the winner's score equals the loser's; say {option('scores', header.joined(columns))}"
            rows.refuse(is_level, None, f"{fault}, {remedy}")
    for k, said in header.throughout(header.besides(layout.columns)).items():
        marks = _DRAWS_ABROAD if said.isdisjoint("wW") else "d|t"
        marks = TRUE if header.says(k, {"tie", "tied", "draw", "drawn"}) else marks
        if any(_is_draw(own) or re.fullmatch(marks, own.casefold()) for own in said):
            rows = Rows(header, [*layout.items, k])
            is_marked = rows.map(rows[k], _is_draw) | rows.matches(k, marks)
            rows.refuse(is_marked, k, f"{{field}} seems to mark a tie; {remedy}")
