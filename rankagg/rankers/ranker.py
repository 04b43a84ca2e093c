"""The one adapter from anything that ranks to scores. Every command calls a ranker through it."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from rankagg.algorithms.record import Algorithm
from rankagg.algorithms.registry import find_algorithm
from rankagg.errors import InputError, Limit, MessagePart, describe
from rankagg.model.designs import ADAPTIVE, Design, DesignLike, as_design
from rankagg.model.sampling import comparison_from_wins
from rankagg.model.ties import above
from rankagg.model.types import Floats, Ints
from rankagg.rankers.conventions import Convention
from rankagg.rankers.loading import import_path, label, load
from rankagg.rankers.naming import OURS, Function
from rankagg.targets import Target


class Ranker:
    """A ranker as a function from `wins`, shaped `(..., n, n)`, to scores, shaped `(..., n)`.

    Every command wraps its ranker in one. Make your own only to give these settings:

    - `ranker`: an algorithm or its name, a function, an estimator, a rating class, or the "module:name" or
      "file.py:name" of one.
    - `input`: "wins", "p-hat", "pairs", "columns", "frame", "battles", "online" or "duel". By default the signature
      decides.
    - `options`: keyword arguments for every call or, for a class, for its constructor.
    - `returns`: "scores" (higher is better), "ranks" (lower is better), "order" (the items, best first) or "winner"
      (one item). By default it is scores, and a function that plainly returns something else is refused.

    >>> Ranker(lambda p_hat: p_hat.sum(0))([[0, 1], [3, 0]])
    array([0.25, 0.75])
    >>> Ranker(lambda wins: np.argsort(-wins.sum(1)), returns="order")([[0, 1], [3, 0]])
    array([-1.,  0.])
    """

    def __init__(
        self,
        ranker: "RankerLike",
        *,
        input: str | None = None,
        options: Mapping[str, Any] | None = None,
        returns: str | None = None,
    ) -> None:
        self.name: str = label(ranker)
        given: dict[str, Any] = {"input": input, "options": options or None, "returns": returns}
        loaded = load(ranker)
        is_wrapped = isinstance(loaded, Ranker | Algorithm)
        if isinstance(loaded, Ranker):
            given = {name: value or loaded.settings[name] for name, value in given.items()}
            loaded = loaded.algorithm or loaded.function
        self.settings: dict[str, Any] = given
        """The settings as they were given, with None for those left to be worked out."""
        known = find_algorithm(loaded)
        self.function: Function = known.function if known else loaded
        self.path: str = import_path(self.function)
        """Where a pasted test finds the function."""
        if isinstance(ranker, str) and ":" in ranker and not self.path.startswith(f"{OURS}:"):
            self.path = f"{ranker}.function" if is_wrapped else ranker
        self.convention = Convention.of(self.function, **given)
        # Called in another way, it is no longer the algorithm that its record describes.
        as_recorded = known is not None and self.convention == Convention.of(known.function)
        self.algorithm: Algorithm | None = known if as_recorded else None
        self._vetted: set[int] = set()
        """The sizes at which its answers were seen to be scores. On two items, a reversed order looks like them."""

    @property
    def is_built_in(self) -> bool:
        return self.algorithm is not None and self.path.startswith(f"{OURS}:")

    def __repr__(self) -> str:
        return f"Ranker({self.name})"

    def target(self, top: int | None, epsilon: float = 0) -> Target:
        """What it is judged on. For a ranker that returns a winner, that is the winner."""
        if self.convention.returns != "winner":
            return Target(top, epsilon)
        if top not in (None, 1):
            raise InputError(f"{self.name} returns only a winner, so it cannot give a top {top}")
        return Target(1, epsilon)

    def design(self, design: DesignLike) -> Design:
        """The design that it runs under, given the one that was asked for."""
        if not self.convention.is_adaptive:
            return as_design(design)
        if design is not None and as_design(design) != ADAPTIVE:
            raise InputError(f"{self.name} chooses its own pairs, so it cannot follow the design {design!s:.60}")
        return ADAPTIVE

    def __call__(self, wins: Floats) -> Floats:
        wins = np.asarray(wins, float)
        if self.convention.is_adaptive:
            self.convention.require_scores_of_games(self.name)
        if self.algorithm and self.algorithm.batched:
            together = self._all_at_once(wins)
            self._vet_batched(wins.shape[-1])
            return together
        matrices = wins.reshape(-1, *wins.shape[-2:])
        # The order of the rows follows from the counts, so that it varies, and yet a seeded run repeats.
        scores = [self.one(matrix, zlib.crc32(matrix.tobytes())) for matrix in matrices]
        return np.reshape(scores, wins.shape[:-1])

    def _all_at_once(self, wins: Floats) -> Floats:
        result = self.function(comparison_from_wins(wins) if self.convention.input == "p-hat" else wins.copy())
        scores = np.asarray(getattr(result, "scores", result), float)
        if scores.shape != wins.shape[:-1]:
            raise InputError(f"{self.name} is batched, so it must return shape {wins.shape[:-1]}, not {scores.shape}")
        return scores

    def _vet_batched(self, n: int) -> None:
        if self.is_built_in or n in self._vetted:
            return

        def scores_of(wins: Floats) -> Floats:
            try:
                return self._all_at_once(wins)
            except Exception:  # these inputs are ours, so a fault on them counts for nothing
                return np.full(wins.shape[:-1], np.nan)

        if not self.convention.returns_stated:
            refuse_misread(self.name, lambda wins: scores_of(wins[None])[0], n)
        _refuse_unbatched(self.name, scores_of, n)
        self._vetted.add(n)

    def one(self, wins: Floats, seed: int | str = 0) -> Floats:
        """The scores for one matrix. `seed` orders the rows, for a ranker that takes rows."""
        scores = self._read(wins, seed)
        if not self.convention.returns_stated and len(wins) not in self._vetted and lists_places(scores):
            refuse_misread(self.name, self._read, len(wins))
            self._vetted.add(len(wins))
        return scores

    def _read(self, wins: Floats, seed: int | str = 0) -> Floats:
        if self.convention.has_rows:
            Limit(f"{self.name}, which gets a row for each game,", 10**7, "games").check(int(wins.sum()))
        if self.convention.has_rows and (wins % 1).any():
            raise InputError(f"{self.name} takes a row for each game, so it cannot take half wins: let it take `wins`")
        arguments, keywords = self.convention.arguments(wins, seed)
        try:
            result = self.convention.bind(self.function, len(wins))(*arguments, **keywords)
        except TypeError as error:
            # A signature such as f(compare, n) looks just like f(games, n), until the function calls its list.
            if self.convention.form != ("pairs", "n") or "callable" not in str(error):
                raise
            raise InputError(
                f"{self.name} was given a list of games, and raised {describe(error)}. If it chooses its own pairs, "
                "name its first parameter `duel`, or say so with ",
                ("input", "duel"),
            ) from error
        return self.convention.read(result, len(wins))


class Estimator(Protocol):
    def fit(self, *args: Any, **kwargs: Any) -> Any: ...


class RatingModel(Protocol):
    def rate(self, *args: Any, **kwargs: Any) -> Any: ...


RankerLike: TypeAlias = str | Function | Algorithm | Ranker | Estimator | RatingModel
"""An algorithm or its name; a function, a class or a model, or its "module:name" or "file.py:name"; or a `Ranker`."""


@dataclass(frozen=True)
class RankerSpec:
    """A `Ranker`'s parameters. An entry point makes one where the user's code is to be loaded later, or elsewhere."""

    target: RankerLike
    input: str | None = None
    options: Mapping[str, Any] | None = None
    returns: str | None = None

    @property
    def is_path(self) -> bool:
        """Whether the target is a "module:name" or a "file.py:name"."""
        return isinstance(self.target, str) and ":" in self.target

    @property
    def settings(self) -> dict[str, Any]:
        return {"input": self.input, "options": dict(self.options or {}) or None, "returns": self.returns}

    def load(self) -> Ranker:
        return Ranker(self.target, **self.settings)


# Telling scores from an order or ranks, which would be misread as scores with no error at all.

_MEANINGS = {
    "order": "an order of the items",
    "ranks": "ranks, where lower is better",
    "reversed order": "an order of the items, worst first",
}


def lists_places(scores: Floats) -> bool:
    """Whether these are the whole numbers from 0 or from 1, each once, as an order and ranks are."""
    first = scores.min()
    return first in (0, 1) and np.array_equal(np.sort(scores), first + np.arange(len(scores)))


def _plain_orders(n: int) -> list[Ints]:
    """From three items on, a rotation tells an order from ranks, and a swap tells a reversed order from scores."""
    items = np.arange(n)
    return [np.roll(items, 1), np.append(items[:-2], [n - 1, n - 2]), items]


def plain_wins(order: Ints | Sequence[int], won: int = 18, lost: int = 2) -> Floats:
    """A round robin in which each item has this record against each later one. Any ranker then gives this `order`."""
    place = np.argsort(order)
    return np.asarray(won * (place[:, None] < place) + lost * (place[:, None] > place), dtype=float)


def _what_it_returns(scores_of: Callable[[Floats], Floats], n: int) -> str:
    """The key of `_MEANINGS` that fits all its answers on plain cases of n items, or else "scores"."""
    readings = set(_MEANINGS)
    always_right = True
    for order in _plain_orders(n):
        place = np.argsort(order)
        answer = scores_of(plain_wins(order))
        if not lists_places(answer):
            return "scores"
        answer = answer - answer.min()
        expected = {"order": order, "ranks": place, "reversed order": order[::-1]}
        readings = {reading for reading in readings if np.array_equal(answer, expected[reading])}
        always_right &= np.array_equal(answer, n - 1 - place)
    if always_right:
        return "scores"
    return next((reading for reading in _MEANINGS if reading in readings), "scores")


def refuse_misread(name: str, scores_of: Callable[[Floats], Floats], n: int) -> None:
    """Raise if the ranker plainly returns something other than scores, with the setting that says so."""
    reading = _what_it_returns(scores_of, n)
    if reading == "scores":
        return
    meaning = _MEANINGS[reading]
    remedy: list[MessagePart] = ["Say so with ", ("returns", reading)]
    if n == 2:  # where an order and ranks are the same numbers
        meaning = "an order of the items, or ranks"
        remedy = ["Say which with ", ("returns", "order"), " or ", ("returns", "ranks")]
    elif reading == "reversed order":
        remedy = ["Reverse it, and say so with ", ("returns", "order")]
    raise InputError(
        f"{name} seems to return {meaning}, but a ranker returns a score for each item. ",
        *remedy,
        " (in Python, `rankagg.Ranker` takes that setting)",
    )


def _refuse_unbatched(name: str, scores_of: Callable[[Floats], Floats], n: int) -> None:
    """Raise if the ranker was written for one matrix. Summing over another axis, it may still fit a batch's shape."""
    wins = plain_wins(_plain_orders(n)[0])
    alone = scores_of(wins)
    is_repeatable = np.array_equal(alone, scores_of(wins))  # which NaN is not
    in_batch = scores_of(wins[None])[0]
    if is_repeatable and not np.array_equal(above(alone), above(in_batch)):
        raise InputError(f"{name} is batched, but orders a matrix differently in a batch: count its axes from the end")
