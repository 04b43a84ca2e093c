"""What an algorithm returns."""

from dataclasses import dataclass

import numpy as np

from rankagg.model.types import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Scores:
    scores: Floats
    """Shaped `(..., n)`. Higher is better."""
    degenerate: Bools
    """Shaped `(...)`: the input met one of the edge cases that the algorithm's docstring lists."""

    @property
    def order(self) -> Ints:
        """The items, best first. Equal scores keep the order of their indices."""
        return np.argsort(-self.scores, axis=-1, kind="stable")
