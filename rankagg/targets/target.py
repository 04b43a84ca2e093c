"""A target as a value."""

from dataclasses import dataclass

import numpy as np

from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.types import Bools, Numbers
from rankagg.model.validation import check_count
from rankagg.targets.order import Optimum
from rankagg.targets.top import TopSet
from rankagg.targets.truth import Truth


@dataclass(frozen=True)
class Target:
    """The whole order or, with `top=k`, the set of the first k items. The top 1 is the winner.

    >>> from rankagg.model.exact import upper
    >>> winner = Target(1).on(Distribution(upper(0.1, 0.1, 0.1, 0.4, 0.6, 0.4)))  # items 1, 2 and 3 cycle
    >>> winner.recovered_by(np.array([[9, 0, 0, 0], [9, 9, 0, 0]])).tolist()
    [True, False]
    """

    top: int | None = None

    def __post_init__(self) -> None:
        if self.top is not None:
            object.__setattr__(self, "top", check_count(self.top, "top", least=1))

    def __str__(self) -> str:
        if self.top is None:
            return "the whole order"
        return "the winner" if self.top == 1 else f"the set of the top {self.top}"

    @property
    def min_items(self) -> int:
        """The fewest items among which there is something to get right."""
        return (self.top or 1) + 1

    def _check(self, n: int) -> None:
        if n < self.min_items:
            raise InputError(f"top must be less than the number of items, {n}, but is {self.top}")

    def on(self, d: Distribution) -> Truth:
        """What it asks of the scores, when `d` is the truth."""
        self._check(d.n)
        return Optimum(d) if self.top is None else TopSet(d, self.top)

    def pairs(self, scores: Numbers) -> Bools:
        """`[i, j]`: to meet the target just as these scores do, item i must stay above item j."""
        self._check(len(scores))
        place = np.argsort(np.argsort(-scores, kind="stable"))
        if self.top is None:
            return np.asarray(place[:, None] < place)
        return np.asarray((place[:, None] < self.top) & (place >= self.top))


WHOLE_ORDER = Target()


def recovers(scores: Numbers, d: Distribution, *, top: int | None = None) -> Bools:
    """Whether every order consistent with the `scores`, shaped `(..., n)`, is optimal for the distribution `d`.

    With `top=k`, only the set of its first k items must be right.
    """
    scores = np.asarray(scores)
    if scores.shape[-1:] != (d.n,):
        raise InputError(f"scores must have {d.n} entries on their last axis, but have shape {scores.shape}")
    return Target(top).on(d).recovered_by(scores)
