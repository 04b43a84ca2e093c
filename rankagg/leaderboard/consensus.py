"""The consensus of a file: its Kemeny ranking, and a Mallows model if one is wanted."""

from dataclasses import dataclass, replace

import numpy as np

from rankagg.consensus.kemeny.search import Consensus, kemeny
from rankagg.consensus.mallows.fit import MallowsFit, fit_stages, fitted, or_about, theta_about
from rankagg.consensus.mallows.per_stage import STAGES_LIMIT
from rankagg.consensus.rankings import Statistics
from rankagg.consensus.timing import TIME_LIMIT, deadline_after
from rankagg.consensus.weights import CONSENSUS_LIMIT
from rankagg.deadline import Deadline
from rankagg.errors import InputError
from rankagg.reading.comparisons import MAX_TOTAL, Comparisons
from rankagg.reading.records import MAX_DECIMALS, decimals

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


def _statistics(data: Comparisons) -> Statistics:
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
        return Statistics(np.arange(data.n), float(ballots.counts.sum()), data.matrix("drop"))
    raise InputError(f"a Mallows model needs complete rankings without ties, but {data.reading.source} {fault}")


def _search(data: Comparisons, time_limit: float | None) -> Consensus:
    """The Kemeny ranking. Decimals are counted in their last place, so that 0.1 + 0.2 costs exactly what 0.3 does."""
    places = max(decimals(data.wins_i), decimals(data.wins_j))
    scale = 10**places
    if places > MAX_DECIMALS or data.total * scale > MAX_TOTAL:
        return kemeny(data.matrix("drop"), time_limit, compile_above=COMPILE_ABOVE)
    largest = max(data.wins_i.max(initial=0), data.wins_j.max(initial=0))
    whole = np.zeros((data.n, data.n), np.min_scalar_type(round(largest * scale)))
    whole[data.i, data.j] = np.rint(data.wins_i * scale)
    whole[data.j, data.i] = np.rint(data.wins_j * scale)
    found = kemeny(whole, time_limit, compile_above=COMPILE_ABOVE)
    if not places:
        return found  # its cost is an integer
    return replace(found, cost=found.cost / scale, lower_bound=found.lower_bound / scale)


def _with_stages(data: Comparisons, statistics: Statistics, deadline: Deadline) -> tuple[Consensus, MallowsFit]:
    """The two searches share the time, and one Ctrl-C ends both."""
    half = deadline.seconds / 2
    found = _search(data, half)
    was_interrupted = not found.proved and deadline.used() < half
    left = 0 if was_interrupted else max(deadline.left(), half)  # Loading numba is not charged.
    return found, or_about(found.order, fit_stages(statistics, Deadline(left)), statistics)


def find_consensus(data: Comparisons, fit: str | None = None, time_limit: float | None = TIME_LIMIT) -> FileConsensus:
    """`fit` is None, "single" or "per-stage". A tie costs nothing, whichever way the order breaks it."""
    CONSENSUS_LIMIT.check(data.n)

    # Whatever can refuse the data comes before the Kemeny search, which may be long.
    statistics = _statistics(data) if fit else None
    model: MallowsFit | None = None
    if statistics and fit == "per-stage":
        STAGES_LIMIT.check(data.n)
        found, model = _with_stages(data, statistics, deadline_after(time_limit))
    else:
        found = _search(data, time_limit)
        if statistics:  # With one θ, the most likely centre is the Kemeny order.
            theta = theta_about(statistics, found.order, per_stage=False)
            model = fitted(statistics, found.order, theta, found.proved)

    is_compared = np.zeros(data.n, bool)
    is_compared[data.i] = is_compared[data.j] = True
    uncompared = [data.items[k] for k in np.flatnonzero(~is_compared)]
    return FileConsensus(data, found, float(data.wins_i.sum() + data.wins_j.sum()), uncompared, model)
