"""A wrapper to paste, for a ranker that takes its data in a way of its own."""

import re

from rankagg.errors import InputError

_ANY = '''def rank(wins):
    """wins[i, j] counts the times that item i beat item j."""
    games = [(i, j) for i, row in enumerate(wins) for j, count in enumerate(row) for _ in range(int(count))]
    result = {name}(games)  # change this line: pass the (winner, loser) pairs as it wants them
    return [result[item] for item in range(len(wins))]  # and this one: a score for each item, higher for better
'''

_NETWORKX = '''import networkx as nx


def rank(wins):
    """Each loser points to its winner, and the weight counts those games."""
    return {name}(nx.from_numpy_array(wins.T, create_using=nx.DiGraph), weight="weight")
'''

_RANKIT = """from rankit.Table import Table


def rank(battles):
    games = battles.assign(a=1.0 * (battles.winner == "model_a"), b=1.0 * (battles.winner == "model_b"))
    return {name}().rank(Table(games, col=["model_a", "model_b", "a", "b"]))
"""

_ARENA_RANK = """from arena_rank.utils.data_utils import PairDataset


def rank(battles):
    dataset = PairDataset.from_pandas(battles.astype(str))
    found = {name}(n_competitors=len(dataset.competitors)).compute_ratings_and_cis(dataset)
    columns = {{"scores": "ratings", "low": "rating_lower", "high": "rating_upper"}}
    return {{ours: dict(zip(found["competitors"], found[theirs].tolist())) for ours, theirs in columns.items()}}
"""

_ARENAKIT = """import numpy as np
from arenakit.schema import PairCounts


def rank(xs, ys, winners):
    n = max(xs + ys) + 1
    counts = np.zeros((3, n, n))  # draws, wins of x, wins of y
    np.add.at(counts, (winners, xs, ys), 1)
    return {name}(PairCounts(wf=counts[1], ws=counts[2], tt=counts[0]))
"""

_BY_PACKAGE = {"networkx": _NETWORKX, "rankit": _RANKIT, "arena_rank": _ARENA_RANK, "arenakit": _ARENAKIT}


def wrapper_source(path: str) -> str:
    """A module whose `rank` calls the ranker at this `loading.import_path`. For an unknown package it is a template."""
    place, _, name = path.rpartition(":")
    if not re.fullmatch(r"[\w.]+", name):
        name = "your_ranker"
    body = _BY_PACKAGE.get(place.partition(".")[0], "\n\n" + _ANY).format(name=name)
    module = place.removesuffix(".py").rpartition("/")[2]
    if not re.fullmatch(r"[\w.]+", module):
        return body.lstrip()
    return f"from {module} import {name.partition('.')[0]}\n{body}"


class NeedsWrapper(InputError):
    """We could not call the ranker, so nothing is known about it. The message ends with a wrapper to paste."""

    @classmethod
    def because(cls, problem: str, path: str) -> "NeedsWrapper":
        """The error for this one-line `problem` with the ranker at `path`."""
        advice = "If it wants its data in another way, save this as wrapper.py and audit wrapper.py:rank"
        return cls(f"{problem}\n{advice}\n\n{wrapper_source(path).rstrip()}")
