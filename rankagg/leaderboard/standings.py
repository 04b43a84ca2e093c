"""How the groups of a leaderboard stand to each other."""

from dataclasses import dataclass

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


def _log_chances(data: Comparisons, main: Group, labels: Ints, arcs: tuple[Ints, Ints, Floats]) -> Floats:
    """For each group, the log of the chance that the best of group 1 would also have won its games against group 1."""
    from scipy.special import log_expit

    winners, losers, games = arcs
    log_chances = np.zeros(labels.max() + 1)
    over_main = labels[losers] == 0
    if not over_main.any() or main.n == 1 or data.clusters:
        return log_chances
    beaten = main.theta[np.searchsorted(main.members, losers[over_main])]
    each = games[over_main] * log_expit(main.theta.max() - beaten)
    # The pairs of one ballot depend on each other, so only the least likely of them counts.
    combine = np.minimum if data.ballots else np.add
    combine.at(log_chances, labels[winners[over_main]], each)
    return log_chances


def standings(
    data: Comparisons, main: Group, labels: Ints, arcs: tuple[Ints, Ints, Floats], confidence: float
) -> tuple[Standing, ...]:
    """One for each label. `main` is group 1, and `arcs` are the winners, losers and counts across groups."""
    if main.n == data.n:
        return (Standing(1, main.n, "main", False, {}),)
    from scipy.sparse import csgraph

    sizes = np.bincount(labels)
    winners, losers, games = arcs
    beat = graph(len(sizes), labels[winners], labels[losers], games)
    relation = np.full(len(sizes), "unordered")
    relation[csgraph.breadth_first_order(beat, 0, return_predecessors=False)] = "below"
    relation[csgraph.breadth_first_order(beat.T, 0, return_predecessors=False)] = "above"
    relation[0] = "main"

    log_chances = _log_chances(data, main, labels, arcs)
    tested = max(int(np.count_nonzero(log_chances)), 1)
    leads = log_chances <= np.log((1 - confidence) / tested)
    rows = beat.tolil()
    found = []
    for k, size in enumerate(sizes.tolist()):
        games_won = {beaten + 1: won for beaten, won in zip(rows.rows[k], rows.data[k])}
        found.append(Standing(k + 1, size, str(relation[k]), bool(leads[k]), games_won))
    return tuple(found)
