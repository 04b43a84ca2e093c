"""What a search asks of whatever it tries to break."""

from collections.abc import Callable

import numpy as np

from rankagg.counterexamples.witness import Violation
from rankagg.model.distribution import Distribution
from rankagg.model.types import Bools, Floats
from rankagg.proofs.proof import Unproved
from rankagg.rankers.conventions import Convention

Judgement = tuple[Violation | None, float | None]
"""The failure if there is one, and a number that grows as a failure comes nearer, if the subject has one."""


class Subject:
    kind: str
    name: str
    path: str
    """Where a pasted test finds the function."""
    convention: Convention | None = None
    takes_mu = False
    ignores_labels = False
    quick = False
    """Whether a whole batch of cases costs about as much as one."""

    def suspects(self, P: Floats, mu: Floats) -> Bools:
        """A quick screen of many cases, which may only rule out those that do not fail."""
        return np.ones(len(P), dtype=bool)

    def judge(self, d: Distribution) -> Judgement:
        raise NotImplementedError

    def confirmed(self, d: Distribution, violation: Violation) -> Violation:
        """The `violation` after any check that is too slow for `judge`, and that may show it to be exact."""
        return violation

    def on_symbols(self) -> Callable[[Distribution], bool]:
        """A function that says whether it holds, and is safe to run on symbols. Raises `Unproved` if there is none."""
        raise Unproved(f"{self.name} is not built in, and only built-in algorithms and predicates are proved")
