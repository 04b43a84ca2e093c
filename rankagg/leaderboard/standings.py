"""How the groups of a leaderboard stand to each other."""

from dataclasses import dataclass

import numpy as np

from rankagg.leaderboard.groups import arcs_across, depths, graph
from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import Comparisons


@dataclass(frozen=True, slots=True)
class Standing:
    """A group, and the games that it won against other groups, which never won one back.

    `relation` is to group 1: "main", "above", "below" or "unordered". A group `leads` if it is above group 1, and won
    too many games against other groups for that to be luck.
    """

    group: int
    size: int
    relation: str
    leads: bool
    beat: dict[int, float]


def _independent_wins(data: Comparisons, labels: Ints, ties: str) -> Floats:
    """Each group's wins against other groups, where those in one ballot or cluster count as one."""
    count = int(labels.max()) + 1
    winners, _, games = arcs_across(data, labels, ties)
    wins = np.bincount(labels[winners], games, count)
    for kind in data.units:
        seen = np.zeros(0, np.int64)  # each unit and group that has such a win, as one number
        for records in kind.records():
            across = records.take(
                (labels[records.first] != labels[records.second]) & (records.wins + records.losses > 0)
            )
            winner = np.where(across.wins > 0, across.first, across.second)
            seen = np.union1d(seen, np.asarray(across.unit, np.int64) * count + labels[winner])
        wins = np.minimum(wins, np.bincount(seen % count, kind.counts[seen // count], count))
    return np.asarray(wins, float)


def standings(data: Comparisons, labels: Ints, ties: str, confidence: float) -> tuple[tuple[Standing, ...], Ints]:
    """One for each of the items' `labels`, and each group's place on the board. `ties` is "half" or "drop"."""
    if not labels.any():
        return (Standing(1, data.n, "main", False, {}),), np.zeros(1, np.int64)
    from scipy.sparse import csgraph

    sizes = np.bincount(labels)
    winners, losers, games = arcs_across(data, labels, ties)
    beat = graph(len(sizes), labels[winners], labels[losers], games)
    relation = np.full(len(sizes), "unordered")
    relation[csgraph.breadth_first_order(beat, 0, return_predecessors=False)] = "below"
    relation[csgraph.breadth_first_order(beat.T, 0, return_predecessors=False)] = "above"
    relation[0] = "main"

    leads = relation == "above"
    if leads.any():  # a sign test of each, with Bonferroni's correction
        leads &= _independent_wins(data, labels, ties) >= np.log2(leads.sum() / (1 - confidence))
    # On either side of group 1, a group comes before all that it beat. The last key counts most.
    order = np.lexsort((depths(beat), relation != "main", ~leads))
    rows = beat.tolil()
    found = []
    for k, size in enumerate(sizes.tolist()):
        games_won = {beaten + 1: won for beaten, won in zip(rows.rows[k], rows.data[k])}
        found.append(Standing(k + 1, size, str(relation[k]), bool(leads[k]), games_won))
    return tuple(found), np.argsort(order)
