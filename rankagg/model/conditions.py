"""The paper's conditions on P, from narrow to wide: BTL, low noise (LN) and generalized low noise (GLN).

Each is decided exactly on `Fraction`s, and within `ties.TOLERANCE` on floats.

>>> from rankagg.model.exact import upper
>>> found = classify(upper(0.1, 0.4, 0.4))
>>> found.name, found.order
('gln', [0, 1, 2])
>>> found.reason
'not LN: item 1 beats item 2 with probability 3/5, but its win probabilities add up to 7/10, against 4/5'
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rankagg.model import exact
from rankagg.model.chain import markov_chain, stationary
from rankagg.model.graphs import acyclic, reachable, short_cycle, strongly_connected
from rankagg.model.ties import TOLERANCE, above, majority
from rankagg.model.types import Bools, MatrixLike, Numbers
from rankagg.model.validation import preference_matrix

CLASSES = ("btl", "ln", "gln", "cyclic")


@dataclass(frozen=True, eq=False)
class Classification:
    """The narrowest class that holds P, with its certificate and the reason that the next narrower class fails."""

    name: Literal["btl", "ln", "gln", "cyclic"]
    reason: str | None = None
    weights: Numbers | None = None
    """For BTL: the weights of Definition 5, adding up to 1."""
    alpha: Numbers | None = None
    """Unless P is cyclic: a vector that meets Definition 17. It is all ones for BTL and LN."""
    order: list[int] | None = None
    """Unless P is cyclic: an optimal order."""
    cycle: list[int] | None = None
    """For a cyclic P: items of which each beats the next, and the last beats the first."""

    @property
    def certificate(self) -> Numbers | list[int] | None:
        """The weights, α or the cycle, as the class requires."""
        return {"btl": self.weights, "cyclic": self.cycle}.get(self.name, self.alpha)


def _differ(a: Numbers, b: Numbers) -> Bools:
    return np.asarray(a != b if exact.is_exact(a) else abs(a - b) > TOLERANCE * np.maximum(a, b))


def _btl_weights(P: Numbers) -> Numbers:
    """The only candidate: each item's odds against item 0."""
    return np.concatenate([[P[0, 1] / P[0, 1]], P[0, 1:] / P[1:, 0]])


def _why_not_btl(P: Numbers) -> str | None:
    for i, j in np.argwhere((P == 0) & ~np.eye(len(P), dtype=bool))[:1]:
        return f"not BTL: item {j} never beats item {i}"
    w = _btl_weights(P)
    flow = w[:, None] * P
    for i, j in np.argwhere(_differ(flow, flow.T))[:1]:
        return f"not BTL: their odds against item 0 imply P[{i}, {j}] = {w[j] / (w[i] + w[j])}, but it is {P[i, j]}"
    return None


def _why_not_ln(P: Numbers) -> str | None:
    totals = P.sum(0)
    for i, j in np.argwhere(majority(P) & ~above(totals))[:1]:
        return (
            f"not LN: item {i} beats item {j} with probability {P[j, i]}, "
            f"but its win probabilities add up to {totals[i]}, against {totals[j]}"
        )
    return None


def _alpha(P: Numbers, f: Numbers) -> Numbers:
    """The α that adds up to 0 and has Pᵀα = f + a constant. It exists because xᵀPx = -|x|²/2 whenever Σx = 0."""
    system = np.pad(P.T, (0, 1), constant_values=1)
    system[-1, -1] = 0
    solve = exact.solve if exact.is_exact(P) else np.linalg.solve
    return np.asarray(solve(system, np.append(f, 0))[:-1])


def classify(P: MatrixLike) -> Classification:
    """The narrowest of "btl", "ln", "gln" and "cyclic" that holds the preference matrix `P`."""
    P = preference_matrix(P)
    ones = P[0] * 0 + 1
    if (not_btl := _why_not_btl(P)) is None:
        w = _btl_weights(P)
        return Classification("btl", weights=w / w.sum(), alpha=ones, order=np.argsort(-w, kind="stable").tolist())
    beats = majority(P)
    if not acyclic(beats):
        cycle = short_cycle(beats)
        reason = "not GLN: the majorities run in a cycle, " + " > ".join(map(str, [*cycle, cycle[0]]))
        return Classification("cyclic", reason, cycle=cycle)
    beaten = reachable(beats).sum(1)
    order = np.argsort(-beaten, kind="stable").tolist()
    if (not_ln := _why_not_ln(P)) is None:
        return Classification("ln", not_btl, alpha=ones, order=order)
    return Classification("gln", not_ln, alpha=_alpha(P, beaten), order=order)


def is_time_reversible(P: MatrixLike) -> bool:
    """Definition 4, from the chain itself."""
    P = preference_matrix(P)
    if not strongly_connected(P > 0):
        return False
    Q = markov_chain(P)
    flow = stationary(Q)[:, None] * Q
    return not _differ(flow, flow.T).any()


def is_btl(P: MatrixLike) -> bool:
    """Definition 5."""
    return _why_not_btl(preference_matrix(P)) is None


def is_ln(P: MatrixLike) -> bool:
    """Definition 12."""
    return _why_not_ln(preference_matrix(P)) is None


def is_gln(P: MatrixLike) -> bool:
    """Whether the strict majorities have no cycle, which is equivalent to Definition 17 and much quicker."""
    return bool(acyclic(majority(preference_matrix(P))))


def satisfies_gln(P: Numbers, alpha: Numbers) -> bool:
    """Definition 17 for one given α."""
    return not (majority(P) & ~above(alpha @ P)).any()


def gln_by_definition(P: MatrixLike) -> Numbers | None:
    """An α that meets Definition 17, or None. A linear program looks for it, and knows nothing of cycles."""
    from scipy.optimize import linprog

    P = preference_matrix(P)
    winners, losers = np.nonzero(majority(P))
    gaps = (P.T[winners] - P.T[losers]).astype(float)
    found = linprog(np.zeros(len(P)), A_ub=-gaps, b_ub=-np.ones(len(gaps)), bounds=(None, None))
    if found.x is None:
        return None
    return exact.fractions(found.x) if exact.is_exact(P) else np.asarray(found.x)
