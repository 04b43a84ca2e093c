"""How a ranker wants its data, read off its signature, and what its answer means.

>>> Convention.of(lambda n_items, data: None).signature
'f(n, pairs)'
"""

import functools
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankagg.consensus.kemeny.approximations import greedy_order, kwiksort
from rankagg.errors import InputError, option
from rankagg.model.sampling import comparison_from_wins
from rankagg.model.types import Floats
from rankagg.rankers import shapes
from rankagg.rankers.loading import Function

INPUTS = ("wins", "p-hat", "pairs", "columns", "online")
RETURNS = ("scores", "ranks", "order")
EP_ALPHA = 0.01
"""The prior's precision for choix's `ep_pairwise`, which has no default."""

TWO_COLUMNS = "winners, losers"
THREE_COLUMNS = "xs, ys, winners"
WEIGHTED_COLUMNS = "xs, ys, winners, weights"
_FORMS: dict[tuple[str, int], tuple[str, ...]] = {
    ("wins", 1): ("wins",),
    ("p-hat", 1): ("p_hat",),
    ("pairs", 1): ("pairs",),
    ("pairs", 2): ("n", "pairs"),
    ("columns", 2): (TWO_COLUMNS,),
    ("columns", 3): (THREE_COLUMNS,),
}
"""The positional arguments, by the input and the number of required parameters."""
_INPUT_BY_NAME = {"P": "p-hat", "p_hat": "p-hat", "pairs": "pairs"}
_COUNT = re.compile(r"n|size|(n|num)_?(items|players|teams)")
"""The name of a parameter that takes the number of items."""


def required(function: Function) -> list[str]:
    """The names of the positional parameters that have no default."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a compiled function
        return ["data"]
    return [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]


def _likely_input(names: list[str]) -> str:
    if len(names) <= 1:
        return _INPUT_BY_NAME.get("".join(names), "wins")
    if len(names) == 2 and any(map(_COUNT.fullmatch, names)):
        return "pairs"
    return "columns"


def _form(names: list[str], input: str, guessed: bool) -> tuple[str, ...]:
    usual_count = 3 if input == "columns" else 1  # for a function whose parameters all have defaults
    form = _FORMS.get((input, len(names) or usual_count))
    first = names[0] if names else ""
    # Two columns of unknown meaning could be winners and losers, or the reverse.
    unclear = form == (TWO_COLUMNS,) and guessed and not first.startswith("winner")
    backwards = input == "columns" and first.startswith("loser")
    if form is None or unclear or backwards:
        raise InputError(
            f"cannot call a function of ({', '.join(names)}): a ranker takes (wins), (p_hat), (pairs), (n, pairs), "
            f"(winners, losers) or (xs, ys, winners). Choose with {option('input')}, and give the rest values"
        )
    if form == ("n", "pairs") and len(names) == 2 and _COUNT.fullmatch(names[1]):
        return ("pairs", "n")
    return form


@dataclass(frozen=True)
class Convention:
    input: str
    form: tuple[str, ...]
    """The positional arguments, in order."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for every call."""
    returns: str = "scores"
    returns_stated: bool = field(default=False, compare=False)
    """Whether `returns` is known, and not just the default."""
    takes_weights: bool = False

    @classmethod
    def of(
        cls,
        ranker: Function,
        input: str | None = None,
        options: Mapping[str, Any] | None = None,
        returns: str | None = None,
    ) -> "Convention":
        """The convention of `ranker`. The other parameters are those of `Ranker`."""
        if input not in (None, *INPUTS):
            raise InputError(f"unknown input {input!r}: choose from {', '.join(INPUTS)}")
        if returns not in (None, *RETURNS):
            raise InputError(f"a ranker cannot return {returns!r}: choose from {', '.join(RETURNS)}")
        if returns is None and (ranker is kwiksort or ranker is greedy_order):
            returns = "order"
        stated = returns is not None
        returns = returns or "scores"
        options = dict(options or {})
        if input == "online" or (input is None and hasattr(ranker, "rate") and hasattr(ranker, "rating")):
            return cls("online", ("pairs",), options, returns, stated)
        if getattr(ranker, "__module__", None) == "choix.ep":
            options.setdefault("alpha", EP_ALPHA)
        names = [name for name in required(ranker) if name not in options]
        kind = input or _likely_input(names)
        form = _form(names, kind, guessed=input is None)
        has_weights = form == (THREE_COLUMNS,) and "weights" in inspect.signature(ranker).parameters
        return cls(kind, form, options, returns, stated, has_weights and "weights" not in options)

    @property
    def has_rows(self) -> bool:
        """Whether it takes a row for each game, so that its cost grows with their number."""
        return self.input not in ("wins", "p-hat")

    @property
    def weighted(self) -> "Convention":
        """One row for each winner and loser, with the number of such games as its weight."""
        return replace(self, form=(WEIGHTED_COLUMNS,), takes_weights=False)

    @property
    def keywords(self) -> list[str]:
        """The options as Python source."""
        return [f"{name}={value!r}" for name, value in self.options.items()]

    @property
    def signature(self) -> str:
        if self.input == "online":
            return "rate([[winner], [loser]])"
        return f"f({', '.join([*self.form, *self.keywords])})"

    def arguments(self, wins: Floats, seed: int | str) -> tuple[list[Any], dict[str, Any]]:
        """Fresh arguments for one call. `seed` orders the rows, as in `shapes.games`."""
        if self.input == "wins":
            return [wins.copy()], {}
        if self.input == "p-hat":
            return [comparison_from_wins(wins)], {}
        if self.form == (WEIGHTED_COLUMNS,):
            rows = shapes.games(wins > 0, seed)
            return [*shapes.columns(rows, seed)], {"weights": [float(wins[row]) for row in rows]}
        rows = shapes.games(wins, seed)
        if self.form == (THREE_COLUMNS,):
            return [*shapes.columns(rows, seed)], {}
        if self.form == (TWO_COLUMNS,):
            return [[winner for winner, _ in rows], [loser for _, loser in rows]], {}
        return [len(wins) if name == "n" else rows for name in self.form], {}

    def bind(self, ranker: Function, n: int) -> Function:
        """The function that takes `arguments`."""
        if self.input == "online":
            return functools.partial(shapes.play, ranker(**self.options), n)
        return functools.partial(ranker, **self.options)

    def read(self, result: Any, n: int) -> Floats:
        """The ranker's answer as n scores, of which higher is better."""
        try:
            return shapes.scores_of(result, n, self.returns)
        except (TypeError, ValueError, LookupError) as error:
            wanted = f"an order of the items 0 to {n - 1}" if self.returns == "order" else f"{n} {self.returns}"
            raise InputError(f"the ranker must return {wanted}, but returned {result!r:.80}") from error


def standardised(scores: Floats) -> Floats:
    """The scores at mean 0 and range 1, so that two answers compare whatever their units."""
    with np.errstate(all="ignore"):
        return np.asarray((scores - scores.mean()) / (np.ptp(scores) or 1))
