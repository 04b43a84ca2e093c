"""Where each algorithm's order settles as m grows, in exact arithmetic."""

import numpy as np

from rankagg.model.chain import stationary
from rankagg.model.exact import fractions
from rankagg.model.graphs import acyclic, complete, strongly_connected
from rankagg.model.ties import majority
from rankagg.model.types import Numbers


def exact_scores(name: str, P: Numbers) -> Numbers | None:
    """`Fraction`s that order the items as the algorithm orders them on the exact `P`, or None if we know none.

    They are π for rank centrality, exp(n f) for least squares, Eq. 9 for Borda and for BTL-ML, which shares its order,
    and majority wins for Copeland and, on a tie-free GLN matrix, for the SVM.
    """
    beats = majority(P)
    if name == "rank-centrality":
        return stationary(P) if strongly_connected(P > 0) else P[0] * 0
    if name == "least-squares":
        shares = fractions(np.where((P > 0) & (P < 1), P, 1))
        return np.asarray(shares.prod(0) / shares.prod(1))
    if name in ("borda", "btl-ml"):
        return np.asarray(P.sum(0) / len(P))
    if name == "copeland" or (name == "svm" and complete(beats | beats.T) and acyclic(beats)):
        return fractions(beats.sum(1))
    return None
