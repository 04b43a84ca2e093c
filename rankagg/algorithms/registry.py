"""The algorithms by name. A new one is its own file, and one line here."""

from collections.abc import Callable
from typing import Any, TypeAlias

from rankagg.algorithms.borda import BORDA
from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.algorithms.btl_ml import BTL_ML
from rankagg.algorithms.copeland import COPELAND
from rankagg.algorithms.kemeny import KEMENY
from rankagg.algorithms.least_squares import LEAST_SQUARES
from rankagg.algorithms.lsr import LSR
from rankagg.algorithms.rank_centrality import RANK_CENTRALITY
from rankagg.algorithms.ranked_pairs import RANKED_PAIRS
from rankagg.algorithms.record import Algorithm
from rankagg.algorithms.svm import SVM
from rankagg.algorithms.win_count import WIN_COUNT
from rankagg.errors import InputError

AlgorithmLike: TypeAlias = str | Algorithm | Callable[..., Any]
"""A registered algorithm's name or function, or any `Algorithm`."""

ALGORITHMS: dict[str, Algorithm] = {}


def register(algorithm: Algorithm) -> Algorithm:
    """Let this process take `algorithm` by its name, and list it in the tables of `plan` and `diagnose`."""
    if not isinstance(algorithm, Algorithm):
        raise InputError(f"register takes an Algorithm, but got {algorithm!r:.80}")
    if ALGORITHMS.setdefault(algorithm.name, algorithm) is not algorithm:
        raise InputError(f"another algorithm is already named {algorithm.name!r}")
    return algorithm


register(RANK_CENTRALITY)
register(LEAST_SQUARES)
register(BORDA)
register(BTL_ML)
register(SVM)
register(COPELAND)
register(BRADLEY_TERRY)
register(WIN_COUNT)
register(LSR)
register(RANKED_PAIRS)
register(KEMENY)

PAPER_ALGORITHMS = tuple(name for name, algorithm in ALGORITHMS.items() if algorithm.paper_bound)
"""The names of the five in Rajkumar and Agarwal (2014)."""


def find_algorithm(wanted: object) -> Algorithm | None:
    """The algorithm that `wanted` is, names in any letter case, or is the function of; or else None."""
    if isinstance(wanted, Algorithm):
        return wanted
    if isinstance(wanted, str):
        return ALGORITHMS.get(wanted) or ALGORITHMS.get(wanted.lower())
    for algorithm in ALGORITHMS.values():
        search = algorithm.preparation and algorithm.preparation.search
        if wanted is algorithm.function or (search and wanted is search):
            return algorithm
    return None


def as_algorithm(wanted: AlgorithmLike) -> Algorithm:
    """The algorithm's record. Any other function gets a record with no further parts."""
    if found := find_algorithm(wanted):
        return found
    if callable(wanted):
        return Algorithm(getattr(wanted, "__name__", "the function"), wanted)
    raise InputError(f"unknown algorithm {wanted!r:.80}: choose from {', '.join(ALGORITHMS)}")
