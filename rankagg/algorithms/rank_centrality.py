"""Algorithm 1: rank centrality (Negahban, Oh and Shah, 2012)."""

import numpy as np

from rankagg.algorithms.scores import Scores
from rankagg.model.chain import markov_chain, stationary
from rankagg.model.graphs import strongly_connected
from rankagg.model.types import MatrixLike
from rankagg.model.validation import comparison_matrix


def rank_centrality(p_hat: MatrixLike) -> Scores:
    """The stationary vector π of the chain that moves from losers to winners.

    Degenerate if the chain is reducible, as one unbeaten item makes it. All scores are then 0.

    >>> rank_centrality([[0, 0.75], [0.25, 0]]).scores
    array([0.25, 0.75])
    """
    P = comparison_matrix(p_hat)
    irreducible = strongly_connected(P > 0)
    pi = np.zeros(P.shape[:-1])
    pi[irreducible] = stationary(markov_chain(P[irreducible]))
    return Scores(pi, ~irreducible)
