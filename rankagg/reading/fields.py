"""What the text of a field says: a name, a keyword, a number or a place."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from rankagg.errors import InputError
from rankagg.model.types import Bools, Floats
from rankagg.wording import listed

MISSING = {"", "-", "--", "–", "—", "na", "n/a", "nan", "null", "\\n"}
"""What stands for no number, in lower case."""
LARGEST = 1e100
"""No sum or product of two numbers up to this overflows."""
_PLAIN = re.compile(r"[+-]?(\d++\.?\d*+|\.\d+)([eE][+-]?\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
"""Such as 1,234, whose mark may be a decimal one or may group thousands."""
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' ’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' ’]\d{3})+(,\d*)?"),
}
"""For each decimal mark, a number whose thousands are grouped."""


def text(value: object) -> str:
    """A value from JSON, a workbook or a frame as a CSV would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps(list(value), default=str, ensure_ascii=False)
    if value is None or value != value:  # NaN is a missing value
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # 2.0 is the same item as 2
    return str(value)


def name(field: str) -> str:
    """A field without the differences that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", field).split()).strip(" \0\u200b\ufeff")


def keyword(field: str, keep: str = "") -> str:
    """A `name` without its case, spaces and punctuation, but for the signs to `keep`. A number keeps its own."""
    folded = unicodedata.normalize("NFKC", field).casefold().replace("°", "o")  # N° is No, and not n
    if re.search(r"[^\W\d_]", folded):
        return re.sub(rf"[^\w%{keep}]|_", "", folded)
    return folded.replace(" ", "")


def words(field: str) -> list[str]:
    """The words of `timeTaken` or `Time taken (s)`, in lower case."""
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", field).casefold())


def shown(field: str) -> str:
    """A field as a message quotes it, in about half a line."""
    return repr(field if len(field) <= 60 else field[:60] + "...")


def _parse(field: str, mark: str) -> float:
    """The number in `field` if `mark` is its decimal mark, or NaN."""
    field = unicodedata.normalize("NFKC", field.replace("½", mark + "5")).replace("−", "-")
    if _GROUPED[mark].fullmatch(field):
        field = re.sub(rf"[^\d+\-{mark}]", "", field)
    if mark == ",":
        field = field.translate(str.maketrans(".,", ",."))
    return float(field) if _PLAIN.fullmatch(field) else np.nan


def number(field: str) -> float:
    """The number in `field` under either decimal mark, or NaN. It serves to judge a column, and not to count."""
    with_point = _parse(field, ".")
    return float(np.clip(_parse(field, ",") if np.isnan(with_point) else with_point, -LARGEST, LARGEST))


def is_number(field: str) -> bool:
    return not np.isnan(number(field))


def numbers(fields: Sequence[str], place: Callable[[int], str], *, local: bool) -> Floats:
    """The numbers, under the one decimal mark that they show, and NaN for a field that is none.

    If no other field shows how to read `1,234`, it is an error, and so is `1.234` where the marks may be `local` ones.
    `place(k)` says where `fields[k]` stands.
    """
    if not local and all(map(_PLAIN.fullmatch, fields)):
        return np.array(fields, dtype=float)
    with_point = np.array([_parse(field, ".") for field in fields])
    with_comma = np.array([_parse(field, ",") for field in fields])
    only_point = np.isnan(with_comma) & ~np.isnan(with_point)
    only_comma = np.isnan(with_point) & ~np.isnan(with_comma)
    if only_point.any() and only_comma.any():
        k = int(only_comma.argmax())
        other = shown(fields[int(only_point.argmax())])
        raise InputError(f"{place(k)}: {shown(fields[k])} has another decimal mark than {other}; use one")
    if only_comma.any():
        return with_comma
    if not only_point.any():
        for k, field in enumerate(fields):
            if _EITHER_WAY.fullmatch(field) and (local or "," in field):
                whole = re.sub("[.,]", "", field)
                raise InputError(
                    f"{place(k)}: {shown(field)} may be a decimal or {whole}; write {whole}, or add a 0 to the decimal"
                )
    return with_point


_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_ORDINAL = rf"(\d{{1,5}}) ?(?:st|nd|rd|th)|({'|'.join(_ORDINALS)})"
_NOUN = "(?:rank|ranking|place|position|pos|choice|preference|pref|pick|favou?rite)"
_PLACE = re.compile(rf"\b(?:{_ORDINAL}) ?{_NOUN}\b|\b{_NOUN} ?(?:no )?(\d{{1,5}})\b")


def place_named(text: str) -> int | None:
    """The place in a name such as `2nd`, `Rank 2 (runner-up)` or `What is your second choice?`."""
    text = re.sub(r"^# ?(?=\d+$)", "rank ", text)
    bare = re.sub(r"\([^()]*\)|^[^[]*\[| [-–] .*", "", text)  # a form's grid puts the place last, in brackets
    found = re.fullmatch(f"(?:your )?(?:{_ORDINAL})", " ".join(words(bare)))
    found = found or _PLACE.search(" ".join(words(bare))) or _PLACE.search(" ".join(words(text)))
    if not found:
        return None
    return _ORDINALS.index(found[2]) + 1 if found[2] else int(found[1] or found[3])


def is_list(field: str) -> bool:
    """Whether `field` holds a whole ranking by the look of it."""
    return ">" in field or (field.startswith("[") and field.endswith("]"))


def is_strict(places: Floats) -> Bools:
    """For each row of `places`, whether they are 1, 2, 3, ... once each, apart from the unranked."""
    ordered = np.sort(np.where(places > 0, places, np.inf))
    return np.asarray((np.isinf(ordered) | (ordered == np.arange(1, places.shape[1] + 1))).all(1))


def is_ranking(places: Floats) -> Bools:
    """For each row of `places`, whether it is a ranking, with any tie written as 1 1 3, as 1 1 2 or as 1.5 1.5 3."""
    ordered = np.nan_to_num(np.sort(np.where(places > 0, places, np.inf)), posinf=0)
    position = np.arange(1, places.shape[1] + 1)
    opens = np.diff(ordered, prepend=0) != 0
    closes = np.diff(ordered, append=0) != 0
    first = np.maximum.accumulate(opens * position, 1)
    last = np.minimum.accumulate(np.where(closes, position, len(position))[:, ::-1], 1)[:, ::-1]
    ways = (first, opens.cumsum(1), (first + last) / 2)
    return np.asarray(np.any([((ordered == 0) | (ordered == way)).all(1) for way in ways], 0))


def alike(names: Sequence[str], fold: Callable[[str], str]) -> list[list[int]]:
    """The groups of several `names` that `fold` makes equal."""
    groups = defaultdict(list)
    for k, name in enumerate(names):
        groups[fold(name)].append(k)
    return [group for group in groups.values() if len(group) > 1]


def spelled(names: Sequence[str], groups: Iterable[list[int]]) -> str:
    return listed((" / ".join(names[k] for k in group) for group in groups), 5)


def plain(name: str) -> str:
    """A `name` without what a slip may change."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def look_alikes(names: Sequence[str]) -> list[str]:
    """A note on the `names` that stay apart, though one may be a slip for another."""
    groups = alike(names, plain)
    return [f"These names look alike, but count as different items: {spelled(names, groups)}."] if groups else []
