"""The consensus of a file: its Kemeny ranking, and a Mallows model if one is wanted."""

from dataclasses import dataclass

import numpy as np

from rankagg.consensus.effort import TIME_LIMIT
from rankagg.consensus.kemeny.solve import Consensus, kemeny
from rankagg.consensus.mallows.fit import MallowsFit, fit_mallows, fitted, theta_about
from rankagg.consensus.rankings import Statistics
from rankagg.consensus.weights import check_consensus_size
from rankagg.errors import InputError
from rankagg.model.types import Floats, Numbers
from rankagg.reading.comparisons import Comparisons

COMPILE_ABOVE = 40
"""A command solves one problem, and pays for loading numba each time, so it tries harder to do without."""


@dataclass(frozen=True)
class FileConsensus:
    """Orders and centres hold indices into `data.items`. `decided` is the weight of all pairs that are not tied."""

    data: Comparisons
    consensus: Consensus
    decided: float
    uncompared: list[str]
    fit: MallowsFit | None


def _statistics(data: Comparisons, wins: Floats) -> Statistics:
    """What a Mallows model needs of the file, which must hold complete rankings without ties."""
    ballots = data.ballots
    if ballots is None:
        fault = "holds comparisons of pairs"
    elif not ballots.complete:
        fault = "has rankings that leave items out"
    elif not ballots.strict:
        fault = "has rankings with ties"
    elif not ballots.counts.any():
        fault = "has no ranking that counts"
    else:
        return Statistics(np.arange(data.n), float(ballots.counts.sum()), wins)
    raise InputError(f"a Mallows model needs complete rankings without ties, but {data.reading.source} {fault}")


def _as_counts(wins: Floats) -> Numbers:
    """`wins` in integers if it holds only counts, so that the cost is an integer too."""
    whole = wins.astype(np.int64)
    return whole if (whole == wins).all() else wins


def find_consensus(data: Comparisons, fit: str | None = None, time_limit: float | None = TIME_LIMIT) -> FileConsensus:
    """`fit` is None, "single" or "per-stage". A tie costs nothing, whichever way the order breaks it."""
    check_consensus_size(data.n)
    wins = data.matrix("drop")

    # Whatever can refuse the data comes before the Kemeny search, which may be long.
    statistics = _statistics(data, wins) if fit else None
    model = None
    if fit == "per-stage":
        model = fit_mallows(statistics, per_stage=True, time_limit=time_limit)

    found = kemeny(_as_counts(wins), time_limit, compile_above=COMPILE_ABOVE)
    if statistics is not None and model is None:  # With one θ, the most likely centre is the order just found.
        theta = theta_about(statistics, found.order, per_stage=False)
        model = fitted(statistics, found.order, theta, found.proved)

    uncompared = np.setdiff1d(np.arange(data.n), np.concatenate((data.i, data.j)))
    return FileConsensus(data, found, float(wins.sum()), [data.items[k] for k in uncompared], model)
