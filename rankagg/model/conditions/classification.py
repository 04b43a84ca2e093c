"""Which conditions a matrix meets, with a certificate.

>>> from rankagg.model.exact import upper
>>> found = classify(upper(0.1, 0.4, 0.4))
>>> found.name, found.order, found.conditions
('gln', [0, 1, 2], ('mst', 'gln', 'condorcet'))
>>> found.reason
'not LN: item 1 beats item 2 with probability 3/5, but its win probabilities add up to 7/10, against 4/5'
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from rankagg.model.conditions.btl import BTL, btl_weights
from rankagg.model.conditions.gln import GLN, alpha_for
from rankagg.model.conditions.ln import LN
from rankagg.model.conditions.registry import CONDITIONS
from rankagg.model.graphs import reachable, short_cycle
from rankagg.model.ties import majority
from rankagg.model.types import MatrixLike, Numbers
from rankagg.model.validation import preference_matrix


@dataclass(frozen=True, eq=False)
class Classification:
    """The narrowest of the paper's classes that holds P, its certificate, and why the next narrower class fails."""

    _P: Numbers = field(repr=False)
    name: Literal["btl", "ln", "gln", "cyclic"]
    reason: str | None = None
    weights: Numbers | None = None
    """For BTL: the weights of Definition 5, adding up to 1."""
    order: list[int] | None = None
    """Unless P is cyclic: an optimal order."""
    cycle: list[int] | None = None
    """For a cyclic P: items of which each beats the next, and the last beats the first."""

    @cached_property
    def alpha(self) -> Numbers | None:
        """Unless P is cyclic: a vector that meets Definition 17. It is all ones for BTL and LN."""
        if self.name == "cyclic":
            return None
        if self.name == "gln":
            return alpha_for(self._P, reachable(majority(self._P)).sum(1))
        return np.asarray(self._P.diagonal() + 1)  # in the matrix's own arithmetic

    @property
    def certificate(self) -> Numbers | list[int] | None:
        """The weights, α or the cycle, as the class requires."""
        if self.name == "btl":
            return self.weights
        return self.cycle or self.alpha

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """The names of all the built-in conditions that hold. Transitivity takes n³ steps, so this is found on use."""
        return tuple(name for name, condition in CONDITIONS.items() if condition.holds(self._P))


def classify(P: MatrixLike) -> Classification:
    """The narrowest of "btl", "ln", "gln" and "cyclic" that holds the preference matrix `P`."""
    P = preference_matrix(P).copy()
    not_btl = BTL.why_not(P)
    if not_btl is None:
        w = btl_weights(P)
        return Classification(P, "btl", weights=w, order=np.argsort(-w, kind="stable").tolist())
    beats = majority(P)
    if not_gln := GLN.why_not(P):
        return Classification(P, "cyclic", not_gln, cycle=short_cycle(beats))
    beaten = reachable(beats).sum(1)
    order = np.argsort(-beaten, kind="stable").tolist()
    if not_ln := LN.why_not(P):
        return Classification(P, "gln", not_ln, order=order)
    return Classification(P, "ln", not_btl, order=order)
