"""Copeland's rule, a baseline."""

from rankagg.algorithms.scores import Scores
from rankagg.model.graphs import complete
from rankagg.model.ties import majority
from rankagg.model.types import MatrixLike
from rankagg.model.validation import comparison_matrix


def copeland(p_hat: MatrixLike) -> Scores:
    """How many others each item beats by a strict majority.

    Degenerate if a pair is tied or unobserved, which gives 0 to both its items.

    >>> copeland([[0, 0.75], [0.25, 0]]).scores
    array([0., 1.])
    """
    beats = majority(comparison_matrix(p_hat))
    return Scores(beats.sum(-1, dtype=float), ~complete(beats | beats.mT))
