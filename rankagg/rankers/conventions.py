"""How a ranker wants its data, read off its signature.

>>> Convention.of(lambda n_items, data: None).call
'ranker(len(wins), games(wins, seed))'
"""

import functools
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankagg.errors import InputError
from rankagg.model.sampling import comparison_from_wins
from rankagg.model.types import Floats
from rankagg.rankers import shapes
from rankagg.rankers.loading import Function

INPUTS = ("wins", "p-hat", "pairs", "columns", "online")
EP_ALPHA = 0.01
"""The prior's precision for choix's `ep_pairwise`, which has no default."""

_ROWS = "games(wins, seed)"
_ARGUMENTS = {
    "wins": "wins.copy()",
    "p_hat": "ra.comparison_from_wins(wins)",
    "n": "len(wins)",
    "pairs": _ROWS,
    "winners, losers": f"*map(list, zip(*{_ROWS}))",
    "xs, ys, winners": f"*columns({_ROWS}, seed)",
    "xs, ys, winners, weights": f"*columns({_ROWS.replace('wins', 'wins > 0')}, seed)",
}
_FORMS: dict[tuple[str, int], tuple[str, ...]] = {
    ("wins", 1): ("wins",),
    ("p-hat", 1): ("p_hat",),
    ("pairs", 1): ("pairs",),
    ("pairs", 2): ("n", "pairs"),
    ("columns", 2): ("winners, losers",),
    ("columns", 3): ("xs, ys, winners",),
}
_COUNT = re.compile(r"n|size|(n|num)_?(items|players|teams)")


def required(function: Function) -> list[str]:
    """The names of the positional parameters that have no default."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a compiled function
        return ["data"]
    return [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]


def _likely_input(names: list[str]) -> str:
    if len(names) > 1:
        return "pairs" if len(names) == 2 and any(map(_COUNT.fullmatch, names)) else "columns"
    return {"P": "p-hat", "p_hat": "p-hat", "pairs": "pairs"}.get("".join(names), "wins")


@dataclass(frozen=True)
class Convention:
    input: str
    form: tuple[str, ...]
    """The positional arguments, in order."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for every call."""
    takes_weights: bool = False

    @classmethod
    def of(cls, ranker: Function, input: str | None = None, options: Mapping[str, Any] | None = None) -> "Convention":
        if input not in (None, *INPUTS):
            raise InputError(f"unknown input {input!r}: choose from {', '.join(INPUTS)}")
        options = dict(options or {})
        if input == "online" or (input is None and hasattr(ranker, "rate") and hasattr(ranker, "rating")):
            return cls("online", ("pairs",), options)
        if getattr(ranker, "__module__", None) == "choix.ep":
            options.setdefault("alpha", EP_ALPHA)
        names = [name for name in required(ranker) if name not in options]
        kind = input or _likely_input(names)
        form = _FORMS.get((kind, len(names) or (3 if kind == "columns" else 1)))
        # Two columns of unknown meaning could be winners and losers, or the reverse.
        unclear = form == ("winners, losers",) and not (input or names[0].startswith("winner"))
        if form is None or unclear or (kind == "columns" and names and names[0].startswith("loser")):
            raise InputError(
                f"cannot call a function of ({', '.join(names)}): a ranker takes (wins), (p_hat), (pairs), "
                "(n, pairs), (winners, losers) or (xs, ys, winners). Choose with --input, and set others with --option"
            )
        if form == ("n", "pairs") and _COUNT.fullmatch(names[1]):
            form = form[::-1]
        weights = form == ("xs, ys, winners",) and "weights" in inspect.signature(ranker).parameters
        return cls(kind, form, options, weights and "weights" not in options)

    @property
    def has_rows(self) -> bool:
        return self.input not in ("wins", "p-hat")

    @property
    def weighted(self) -> "Convention":
        """One row for each winner and loser, with the number of such games as its weight."""
        return Convention(self.input, ("xs, ys, winners, weights",), self.options)

    @property
    def signature(self) -> str:
        arguments = [*self.form, *(f"{name}={value!r}" for name, value in self.options.items())]
        return "rate([[winner], [loser]])" if self.input == "online" else f"f({', '.join(arguments)})"

    def arguments(self, wins: Floats, seed: int | str) -> tuple[list[Any], dict[str, Any]]:
        """Fresh arguments for one call. `seed` orders the rows, as in `shapes.games`."""
        if not self.has_rows:
            return [wins.copy() if self.input == "wins" else comparison_from_wins(wins)], {}
        if "weights" in self.form[0]:
            rows = shapes.games(wins > 0, seed)
            return [*shapes.columns(rows, seed)], {"weights": [float(wins[row]) for row in rows]}
        rows = shapes.games(wins, seed)
        if self.input == "columns":
            return [*(shapes.columns(rows, seed) if "xs" in self.form[0] else map(list, zip(*rows)))], {}
        return [len(wins) if name == "n" else rows for name in self.form], {}

    def bind(self, ranker: Function, n: int) -> Function:
        """The function that takes `arguments`."""
        if self.input == "online":
            return functools.partial(shapes.play, ranker(**self.options), n)
        return functools.partial(ranker, **self.options)

    @property
    def call(self) -> str:
        """The same call as Python source, in terms of `ranker`, `wins` and `seed`."""
        keywords = [f"{name}={value!r}" for name, value in self.options.items()]
        if self.input == "online":
            return f"play(ranker({', '.join(keywords)}), len(wins), {_ROWS})"
        if "weights" in self.form[0]:
            keywords.append("weights=[float(wins[row]) for row in games(wins > 0, seed)]")
        return f"ranker({', '.join([*(_ARGUMENTS[name] for name in self.form), *keywords])})"

    def source(self) -> tuple[list[str], list[str]]:
        """The imports and functions of a test, the last of which is `run_ranker(ranker, wins, seed)`."""
        helpers = [f for f in (shapes.games, shapes.columns, shapes.play) if f"{f.__name__}(" in self.call]
        imports = ["from typing import Any", "import numpy as np"]
        imports += ["import sys"] * (shapes.columns in helpers) + ["import rankagg as ra"] * (self.input == "p-hat")
        rank = f"def run_ranker(ranker, wins, seed=0):\n    wins = np.array(wins, float)\n    result = {self.call}\n"
        return imports, [*map(inspect.getsource, [*helpers, shapes.scores_of]), rank + _RETURN]


_RETURN = "    return scores_of(result, len(wins))\n"


def read_scores(result: Any, n: int) -> Floats:
    """`shapes.scores_of`, with a clear error."""
    try:
        return shapes.scores_of(result, n)
    except (TypeError, ValueError, LookupError) as error:
        raise InputError(f"the ranker must return {n} scores, but returned {result!r:.80}") from error


def standardised(scores: Floats) -> Floats:
    """The scores at mean 0 and range 1, so that two answers compare whatever their units."""
    with np.errstate(all="ignore"):
        return np.asarray((scores - scores.mean()) / (np.ptp(scores) or 1))


def pytest_source(name: str, body: list[str], imports: list[str], helpers: list[str]) -> str:
    """The source of a pytest module with one test."""
    header = sorted(set(imports), key=lambda line: (" as " in line, line.startswith("from"), line))
    lines = "".join(f"    {line}\n" for part in body for line in part.split("\n"))
    test = f"def test_{re.sub('[^0-9a-zA-Z]+', '_', name).strip('_').lower()}():\n{lines}"
    return "\n\n".join(["\n".join(header) + "\n", *helpers, test])
