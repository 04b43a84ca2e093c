"""Shuffled labels, so that a ranker gains nothing from the order in which the items happen to be numbered."""

from dataclasses import dataclass

import numpy as np

from rankagg.model.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Labels:
    items: Ints
    """`[t, k]`: the item that has the label k in trial t."""

    @classmethod
    def shuffled(cls, n: int, trials: int, rng: np.random.Generator) -> "Labels":
        return cls(rng.permuted(np.tile(np.arange(n), (trials, 1)), axis=1))

    def __getitem__(self, trials: slice) -> "Labels":
        return Labels(self.items[trials])

    def by_label(self, matrices: Floats) -> Floats:
        """Each trial's matrix as the ranker gets it. One matrix may serve for all."""
        trials, n = self.items.shape
        stack = np.broadcast_to(matrices, (trials, n, n))
        return stack[np.arange(trials)[:, None, None], self.items[:, :, None], self.items[:, None, :]]

    def by_item(self, scores: Floats) -> Floats:
        """The scores that the ranker gave to the labels, as those of the items."""
        found = np.empty(scores.shape)
        np.put_along_axis(found, self.items, scores, axis=1)
        return found
