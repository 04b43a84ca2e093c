"""The quick approximations to the Kemeny ranking that Meilă, Patterson and Bilmes cite. Each lists the best first."""

import numpy as np

from rankagg.consensus.rankings import Items, as_rankings, places, ranking_weights, sufficient_statistics
from rankagg.consensus.weights import as_integers, weight_matrix
from rankagg.model.types import Ints, MatrixLike, Seed


def greedy_order(wins: MatrixLike) -> Ints:
    """Cohen, Schapire and Singer's order: next comes the item with the largest margin over those still unplaced.

    It agrees with at least half of all the weight. That does not bound the weight that it reverses.

    - `wins`: a square matrix in which `wins[i, j]` is the weight for i ahead of j.
    """
    whole, _ = as_integers(weight_matrix(wins))
    margins = whole - whole.T
    over_unplaced = margins.sum(axis=1)
    unplaced = np.arange(len(margins))
    order = []
    while len(unplaced):
        item = unplaced[over_unplaced[unplaced].argmax()]
        order.append(item)
        unplaced = unplaced[unplaced != item]
        over_unplaced += margins[item]  # Each loses its margin over `item`, which is to add the opposite one.
    return np.array(order)


def kwiksort(wins: MatrixLike, rng: Seed = None) -> Ints:
    """Ailon, Charikar and Newman's quicksort by majority, about random pivots. A tie goes to the lower index.

    On the wins of complete rankings, it costs at most twice the optimum in expectation.

    - `wins`: a square matrix in which `wins[i, j]` is the weight for i ahead of j.
    - `rng`: a seed or a NumPy `Generator`, which chooses the pivots.
    """
    wins = weight_matrix(wins)
    rng = np.random.default_rng(rng)
    order: list[int] = []
    waiting = [np.arange(len(wins))]  # A stack of the blocks still to sort, with the best on top.
    while waiting:
        items = waiting.pop()
        if len(items) < 2:
            order.extend(items)
            continue
        pivot = items[rng.choice(len(items))]
        items = items[items != pivot]
        won = wins[items, pivot]
        lost = wins[pivot, items]
        ahead = (won > lost) | ((won == lost) & (items < pivot))
        waiting += [items[~ahead], np.array([pivot]), items[ahead]]
    return np.array(order)


def pick_a_perm(rankings: MatrixLike, rng: Seed = None, *, weights: MatrixLike = None) -> Items:
    """One of the rankings, at random. It costs at most twice the optimum in expectation.

    - `rankings`: complete rankings of the same items, one a row, best first.
    - `rng`: a seed or a NumPy `Generator`.
    - `weights`: how many times each ranking counts. By default, once.
    """
    array = as_rankings(rankings, "rankings", (2,))
    counts = ranking_weights(weights, len(array))
    places(array, array[0], "rankings")  # This refuses a row that does not list the items once each.
    chosen = np.random.default_rng(rng).choice(len(array), p=counts / counts.sum())
    return np.array(array[chosen])


def kwiksort_or_pick(rankings: MatrixLike, rng: Seed = None, *, weights: MatrixLike = None) -> Items:
    """The nearer to the rankings of `kwiksort` and `pick_a_perm`: within 11/7 of the optimum in expectation.

    - `rankings`: complete rankings of the same items, one a row, best first.
    - `rng`: a seed or a NumPy `Generator`.
    - `weights`: how many times each ranking counts. By default, once.
    """
    data = sufficient_statistics(rankings, weights)
    rng = np.random.default_rng(rng)

    def mean_distance(order: Ints) -> float:
        return float(data.stage_means(order).sum())

    by_sorting = kwiksort(data.wins, rng)
    by_picking = data.items.searchsorted(pick_a_perm(rankings, rng, weights=weights))
    return data.items.take(min(by_sorting, by_picking, key=mean_distance))
