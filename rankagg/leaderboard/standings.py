"""How the groups of a leaderboard stand to each other."""

from dataclasses import dataclass, replace

import numpy as np

from rankagg.leaderboard.groups import Group, graph
from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import Comparisons


@dataclass(frozen=True, slots=True)
class Standing:
    """A group, and the games that it won against other groups, which never won one back.

    `relation` is to group 1: "main", "above", "below" or "unordered". A group that `leads` has a record against group 1
    that even its best item would rarely have.
    """

    group: int
    size: int
    relation: str
    leads: bool
    beat: dict[int, float]


def standings(
    data: Comparisons, main: Group, labels: Ints, arcs: tuple[Ints, Ints, Floats], method: str, confidence: float
) -> tuple[Standing, ...]:
    """One for each label. `arcs` are the winners, losers and counts of all the data."""
    if main.n == data.n:
        return (Standing(1, main.n, "main", False, {}),)
    from scipy.sparse import csgraph
    from scipy.special import log_expit

    sizes, across = np.bincount(labels), labels[arcs[0]] != labels[arcs[1]]
    winners, losers, games = (part[across] for part in arcs)
    beat = graph(len(sizes), labels[winners], labels[losers], games)
    relation = np.full(len(sizes), "unordered")
    relation[csgraph.breadth_first_order(beat, 0, return_predecessors=False)] = "below"
    relation[csgraph.breadth_first_order(beat.T, 0, return_predecessors=False)] = "above"
    relation[0] = "main"

    # The log of the chance that the best item of group 1 would have won all these games too.
    log_chance, over = np.zeros(len(sizes)), labels[losers] == 0
    if over.any() and main.n > 1 and not data.clusters:
        theta = (main if method == "bradley-terry" else replace(main, prior=1.0)).theta
        each = games[over] * log_expit(theta.max() - theta[np.searchsorted(main.members, losers[over])])
        (np.minimum if data.ballots else np.add).at(log_chance, labels[winners[over]], each)
    leads = log_chance <= np.log((1 - confidence) / max(int(np.count_nonzero(log_chance)), 1))
    rows = beat.tolil()
    return tuple(
        Standing(k + 1, size, str(relation[k]), bool(leads[k]), {g + 1: won for g, won in zip(*beaten)})
        for k, (size, *beaten) in enumerate(zip(sizes.tolist(), rows.rows, rows.data))
    )
