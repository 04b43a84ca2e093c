"""Questions about directed graphs, given as boolean arrays shaped `(..., n, n)`."""

import numpy as np

from rankagg.model.types import Bools, Numbers


def then(first: Numbers, second: Numbers) -> Bools:
    """Where a step along `first` and then one along `second` lead."""
    return np.asarray(first, np.float32) @ np.asarray(second, np.float32) > 0


def reachable(arcs: Bools) -> Bools:
    """`[..., i, j]`: a path of one or more arcs leads from i to j."""
    while (longer := then(arcs, arcs) & ~arcs).any():
        arcs = arcs | longer
    return arcs


def acyclic(arcs: Bools) -> Bools:
    return np.asarray(~reachable(arcs).diagonal(0, -2, -1).any(-1))


def complete(arcs: Bools) -> Bools:
    """Whether a graph without loops has every arc."""
    n = arcs.shape[-1]
    return np.asarray(np.count_nonzero(arcs, axis=(-2, -1) if arcs.ndim > 2 else None) == n * (n - 1))


def _near_first_item(graphs: Bools) -> Bools:
    """Whether item 0 reaches every item within eight steps."""
    steps, seen = graphs.astype(np.float32), graphs[:, :1] | (np.arange(graphs.shape[-1]) == 0)
    for _ in range(7):
        if not seen.all():
            seen |= then(seen, steps)
    return np.asarray(seen.all((1, 2)))


def strongly_connected(arcs: Bools) -> Bools:
    """Whether every item reaches every other. networkx decides, once a graph, what two cheap screens leave open."""
    n = arcs.shape[-1]
    answer = complete(arcs)
    if answer.all():
        return answer
    undecided = ~answer & arcs.any(-1).all(-1) & arcs.any(-2).all(-1)  # no item is a source or a sink
    graphs = arcs[undecided]
    found = _near_first_item(graphs) & _near_first_item(graphs.mT)
    if not found.all():
        import networkx as nx

        distinct, which = np.unique(graphs[~found].reshape(-1, n * n), axis=0, return_inverse=True)
        verdicts = [nx.is_strongly_connected(nx.DiGraph(np.argwhere(g.reshape(n, n)).tolist())) for g in distinct]
        found[~found] = np.array(verdicts)[which]
    answer[undecided] = found
    return answer


def short_cycle(arcs: Bools) -> list[int]:
    """A shortest cycle through the first item that lies on one."""
    import networkx as nx

    start = int(reachable(arcs).diagonal().argmax())
    paths = nx.shortest_path(nx.DiGraph(np.argwhere(arcs).tolist()), start)
    return list(min((path for end, path in paths.items() if arcs[end, start]), key=len))
