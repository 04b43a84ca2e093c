"""The algorithms by name, and one adapter that puts them and users' functions on the same footing."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from rankagg.algorithms.borda import borda
from rankagg.algorithms.bradley_terry import bradley_terry
from rankagg.algorithms.btl_ml import btl_ml
from rankagg.algorithms.copeland import copeland
from rankagg.algorithms.least_squares import least_squares
from rankagg.algorithms.rank_centrality import rank_centrality
from rankagg.algorithms.scores import Scores
from rankagg.algorithms.svm import svm_rank
from rankagg.errors import InputError
from rankagg.model.sampling import comparison_from_wins
from rankagg.model.types import Floats

Ranker: TypeAlias = str | Callable[..., Any]
"""A name, one of our algorithms, or a function from one `wins` matrix to n scores."""

PAPER_ALGORITHMS = ("rank-centrality", "least-squares", "borda", "btl-ml", "svm")
ALGORITHMS: dict[str, Callable[[Any], Scores]] = {
    "rank-centrality": rank_centrality,
    "least-squares": least_squares,
    "borda": borda,
    "btl-ml": btl_ml,
    "svm": svm_rank,
    "copeland": copeland,
    "bradley-terry": bradley_terry,
}
"""Each takes `p_hat`, except "bradley-terry", which takes `wins`."""


def name_of(ranker: Ranker) -> str | None:
    """The name of one of our algorithms, or None for a user's function."""
    if callable(ranker):
        return next((name for name, function in ALGORITHMS.items() if function is ranker), None)
    if ranker not in tuple(ALGORITHMS):
        raise InputError(f"unknown algorithm {ranker!r}: choose from {', '.join(ALGORITHMS)}")
    return ranker


def as_ranker(ranker: Ranker) -> Callable[[Floats], Floats]:
    """A function from `wins`, shaped `(..., n, n)`, to scores, shaped `(..., n)`."""
    if (name := name_of(ranker)) == "bradley-terry":
        return lambda wins: ALGORITHMS[name](wins).scores
    if name:
        return lambda wins: ALGORITHMS[name](comparison_from_wins(wins)).scores

    def one(wins: Floats) -> Floats:
        assert callable(ranker)
        returned = ranker(wins.copy())
        try:
            return np.asarray(returned.scores if isinstance(returned, Scores) else returned, float).reshape(len(wins))
        except (TypeError, ValueError) as error:
            raise InputError(f"the ranker must return {len(wins)} scores, but returned {returned!r:.80}") from error

    return lambda wins: np.reshape([one(w) for w in wins.reshape(-1, *wins.shape[-2:])], wins.shape[:-1])
