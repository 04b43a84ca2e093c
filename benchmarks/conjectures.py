"""`python -m benchmarks.conjectures [NAME...]`: false conjectures that are hard to refute, under the default search."""

import sys
import time
from fractions import Fraction
from functools import cache
from itertools import combinations, permutations, product

import numpy as np
from scipy.optimize import linprog, nnls

import rankagg as ra
from rankagg.model.conditions import SST

HALF = Fraction(1, 2)


def borda_slack(P):
    """Twice Kemeny's cost, less Borda's."""
    order = np.argsort(-P.sum(0))
    return 2 * ra.kemeny(P.T).cost - np.triu(P[np.ix_(order, order)]).sum()


def borda_is_within_twice_kemeny(P):
    return borda_slack(P) >= 0


def banks_is_uncovered(P):
    items = range(len(P))
    beats = (P.T > HALF).tolist()

    def has_chain(chain):
        """Whether this transitive chain grows downwards into one that no item beats throughout."""
        if not any(all(beats[other][item] for item in chain) for other in items):
            return True
        return any(has_chain([*chain, low]) for low in items if all(beats[item][low] for item in chain))

    def is_uncovered(i):
        return all(i == j or beats[i][j] or any(beats[i][k] and beats[k][j] for k in items) for j in items)

    return all(has_chain([i]) == is_uncovered(i) for i in items)


def triangle_inequalities(P):
    return all(1 <= P[i, j] + P[j, k] + P[k, i] <= 2 for i, j, k in combinations(range(len(P)), 3))


def construct_triangular(choices, n):
    """Entries of 0, 1/2 and 1, as at most corners of the class, moved to 1/2 until no triangle is broken."""
    P = ra.upper(*(HALF * choices.integer(0, 2) for _ in combinations(range(n), 2)))
    while not triangle_inequalities(P):
        broken = next(t for t in permutations(range(n), 3) if P[t[0], t[1]] + P[t[1], t[2]] + P[t[2], t[0]] > 2)
        i, j = [pair for pair in zip(broken, np.roll(broken, -1)) if P[pair] == 1][choices.integer(0, 1)]
        P[i, j] = P[j, i] = HALF
    return P


TRIANGULAR = ra.Condition("triangular", triangle_inequalities, construct=construct_triangular)


@cache
def rankings(n):
    """A column for each ranking: a 1, and then which way it has each pair."""
    return np.array([[1, *(r[j] < r[i] for i, j in combinations(range(n), 2))] for r in permutations(range(n))]).T


def is_a_mixture(P):
    return nnls(rankings(len(P)), [1, *P[np.triu_indices(len(P), 1)]])[1] < 1e-7


def quadruple_condition(P):
    """If i beats j more surely than k beats m, then i beats k more surely than j beats m."""
    Q = (P + np.diag([HALF] * len(P))).tolist()
    return all((Q[j][i] > Q[m][k]) == (Q[k][i] > Q[m][j]) for i, j, k, m in product(range(len(P)), repeat=4))


def construct_near_utilities(choices, n):
    """Whole utilities, many of whose differences are equal, and a little noise on each pair to part them."""
    utilities = np.cumsum([choices.integer(1, 3) for _ in range(n)])
    leads = [100 * (utilities[j] - utilities[i]) + choices.integer(0, 40) for i, j in combinations(range(n), 2)]
    return ra.upper(*(HALF - Fraction(int(lead), 800 * n) for lead in leads))


NEAR_UTILITIES = ra.Condition("near-utilities", SST.test, construct=construct_near_utilities)


def has_utilities(P):
    """Whether some utilities have their differences in the order of the win probabilities."""
    unit = np.eye(len(P))
    majorities = sorted((P[j, i], i, j) for i, j in permutations(range(len(P)), 2) if P[j, i] > HALF)
    chances = [HALF, *(chance for chance, _, _ in majorities)]
    steps = np.diff([0 * unit[0], *(unit[i] - unit[j] for _, i, j in majorities)], axis=0)
    rises = np.diff(chances) > 0
    equal = {"A_eq": steps[~rises], "b_eq": np.zeros((~rises).sum())}
    return linprog(0 * unit[0], A_ub=-steps[rises], b_ub=-np.ones(rises.sum()), **equal, bounds=(None, None)).success


def no_entry_is_37_in_101(P):
    return not (Fraction(37, 101) == P).any()


def no_exact_sum(P):
    return len(P) < 4 or P[1, 0] + 2 * P[2, 1] + 3 * P[3, 2] != Fraction(4321, 1000)


def avoids_a_band(P):
    return len(P) < 3 or not (Fraction(6180, 10000) < P[1, 0] < Fraction(6190, 10000) and P[2, 1] > 0.9)


def avoids_a_band_in_floats(P):
    return len(P) < 3 or not 0.618 < float(P[1, 0]) < 0.619


def totals_are_never_close(P):
    return len(P) < 3 or not 0 < P[:, 0].sum() - P[:, 2].sum() < Fraction(1, 10**5)


def no_even_staircase(P):
    steps = [P[i + 1, i] for i in range(len(P) - 1)]
    return len(P) < 5 or any(b - a != Fraction(1, 97) for a, b in zip(steps, steps[1:]))  # noqa: RUF007


def nobody_nears_five_wins(P):
    return max(P.sum(0)) < Fraction(4995, 1000)


def the_winner_is_never_far_behind(P):
    """A Condorcet winner's total is less than 3/2 behind the best. It can fail from six items on."""
    totals = P.sum(0)
    return all(max(totals) - totals[i] < 1.5 for i in range(len(P)) if (P[:, i] > HALF).sum() == len(P) - 1)


CONJECTURES = {
    "borda-kemeny": (borda_is_within_twice_kemeny, {}),
    "borda-kemeny-slack": (borda_slack, {}),
    "banks": (banks_is_uncovered, {}),
    "mixture": (is_a_mixture, {"under": TRIANGULAR, "ties": True, "extremes": True, "min_items": 6, "max_items": 6}),
    "utilities": (
        has_utilities,
        {"under": NEAR_UTILITIES, "premise": quadruple_condition, "min_items": 5, "max_items": 5},
    ),
    "equality": (no_entry_is_37_in_101, {}),
    "equality-of-three": (no_exact_sum, {"under": "ln"}),
    "band": (avoids_a_band, {"under": "ln"}),
    "band-in-floats": (avoids_a_band_in_floats, {}),
    "near-tie": (totals_are_never_close, {"under": "sst"}),
    "five-items": (no_even_staircase, {"under": "sst"}),
    "six-items": (nobody_nears_five_wins, {"under": "gln"}),
    "six-items-winner": (the_winner_is_never_far_behind, {"under": "condorcet"}),
}

if __name__ == "__main__":
    print("| conjecture | items | denominator | found by | processor seconds |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or CONJECTURES:
        holds, settings = CONJECTURES[name]
        start = time.process_time()
        search = ra.search_counterexample(holds, **settings)
        seconds = f"{time.process_time() - start:.1f}" + (", timed out" if search.timed_out else "")
        witness = search.witness
        found = f"{witness.n} | {witness.denominator} | {witness.method}" if witness else " | | not found"
        print(f"| {name} | {found} | {seconds} |", flush=True)
