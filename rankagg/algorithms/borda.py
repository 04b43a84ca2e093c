"""Algorithm 3: the Borda count, in its matrix version."""

from rankagg.algorithms.scores import Scores
from rankagg.model.graphs import complete
from rankagg.model.types import MatrixLike
from rankagg.model.validation import comparison_matrix


def borda(p_hat: MatrixLike) -> Scores:
    """Each item's win rates against the others, added up and divided by n.

    Degenerate if a pair is unobserved, which gives 0 to both its items.

    >>> borda([[0, 0.75], [0.25, 0]]).scores
    array([0.125, 0.375])
    """
    P = comparison_matrix(p_hat)
    return Scores(P.mean(-2), ~complete(P + P.mT > 0))
