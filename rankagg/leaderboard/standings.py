"""How the groups of a leaderboard stand to each other."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rankagg.leaderboard.groups import depths, wins_across
from rankagg.model.types import Floats, Ints
from rankagg.reading.comparisons import Comparisons

MOST_LISTED = 500_000
"""Pairs of groups, in all. A few long rankings that agree give millions, which would take gigabytes to list."""
FIRST_FEW = 3
"""How many groups a `Rivals` names."""


class Rivals(NamedTuple):
    """Some `games`, against so many `groups`, of which these are the `first` few."""

    games: float = 0
    groups: int = 0
    first: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Standing:
    """A group, and the games that it won against other groups, which never won one back.

    `relation` is to group 1: "main", "above", "below" or "unordered". A group `leads` if it is above group 1, and won
    too many games against other groups for that to be luck. Past `MOST_LISTED`, `beat` has only the largest groups.
    """

    group: int
    size: int
    relation: str
    leads: bool
    beat: dict[int, float]
    _won: Rivals = field(default=Rivals(), repr=False, compare=False)
    _lost: Rivals = field(default=Rivals(), repr=False, compare=False)

    @property
    def rivals(self) -> tuple[Rivals, Rivals]:
        """Those that it beat, and those that it lost to."""
        return self._won, self._lost


def _independent_wins(data: Comparisons, labels: Ints, wins: Floats, asked: Ints) -> Floats:
    """The `wins` against other groups of those `asked`, where the wins in one ballot or cluster count as one."""
    count = len(wins)
    is_asked = np.isin(labels, asked)
    for kind in data.units:
        seen = np.zeros(0, np.int64)  # each unit and group that has such a win, as one number
        for records in kind.records():
            winner = np.where(records.wins > 0, records.first, records.second)
            is_across = labels[records.first] != labels[records.second]
            own = is_across & is_asked[winner] & (records.wins + records.losses > 0)
            seen = np.union1d(seen, np.asarray(records.unit, np.int64)[own] * count + labels[winner[own]])
        wins = np.minimum(wins, np.bincount(seen % count, kind.counts[seen // count], count))
    return wins[asked]


def _row(matrix: Any, k: int) -> tuple[Ints, Floats]:
    """The groups in line `k` of a compressed sparse `matrix`, numbered from 1, and their games."""
    own = slice(matrix.indptr[k], matrix.indptr[k + 1])
    return matrix.indices[own] + 1, matrix.data[own]


def _rivals(groups: Ints, games: Floats) -> Rivals:
    return Rivals(float(games.sum()), len(groups), tuple(groups[:FIRST_FEW].tolist()))


def standings(data: Comparisons, labels: Ints, ties: str, confidence: float) -> tuple[tuple[Standing, ...], Ints]:
    """One for each of the items' `labels`, and each group's place on the board. `ties` is "half" or "drop"."""
    if not labels.any():
        return (Standing(1, data.n, "main", False, {}),), np.zeros(1, np.int64)
    from scipy.sparse.csgraph import breadth_first_order

    sizes = np.bincount(labels)
    beat = wins_across(data, labels, ties)
    lost_to = beat.T.tocsr()
    relation = np.full(len(sizes), "unordered")
    relation[breadth_first_order(beat, 0, return_predecessors=False)] = "below"
    relation[breadth_first_order(lost_to, 0, return_predecessors=False)] = "above"
    relation[0] = "main"

    leads = relation == "above"
    if leads.any():  # a sign test of each, with Bonferroni's correction
        enough = np.log2(leads.sum() / (1 - confidence))
        asked = np.flatnonzero(leads)
        leads[asked] = _independent_wins(data, labels, beat.sum(1), asked) >= enough
    # On either side of group 1, a group comes before all that it beat. The last key counts most.
    order = np.lexsort((depths(beat), relation != "main", ~leads))

    listed = slice(None if beat.nnz <= MOST_LISTED else 1 + MOST_LISTED // len(sizes))
    found = []
    for k, size in enumerate(sizes.tolist()):
        beaten, games = _row(beat, k)
        games_won = dict(zip(beaten[listed].tolist(), games[listed].tolist()))
        rivals = _rivals(beaten, games), _rivals(*_row(lost_to, k))
        found.append(Standing(k + 1, size, str(relation[k]), bool(leads[k]), games_won, *rivals))
    return tuple(found), np.argsort(order)
