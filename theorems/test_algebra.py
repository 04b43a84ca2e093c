"""Proofs of the paper's algebraic statements, on any number of items or on as many as the solver reaches."""

from dataclasses import replace
from itertools import combinations, permutations

import numpy as np

import rankagg as ra
from rankagg.algorithms.registry import ALGORITHMS
from rankagg.checking.check import InconclusiveError
from rankagg.checking.claims import About, claim
from rankagg.counterexamples.proofs import Scope
from rankagg.counterexamples.proofs.facts import certify
from rankagg.model.conditions import CONDITIONS
from rankagg.report.proof import written

ALGEBRA = About("proofs of the paper's algebra")


def prove(holds, under, items, **scope):
    """By the solver alone, which must cover every size up to `items`."""
    search = ra.search_counterexample(
        holds, under, max_items=items, cases=0, samples=0, input="predicate", time_limit=float("inf"), **scope
    )
    assert search.witness is None, search.witness
    if search.proved_up_to != items:  # which refutes nothing
        raise InconclusiveError(search.unproved)


def certificate(name, under):
    return certify(ALGORITHMS[name], CONDITIONS[under.lower()], Scope(ties=True, extremes=True, vary_mu=True))


def certified(label, name, under):
    about = replace(ALGEBRA, proof=lambda: written(certificate(name, under)))
    return claim(f"beyond/proved/{label}", name=name, under=under, about=about)


@certified("lemma-9", "least-squares", "BTL")
@certified("equation-9", "borda", "LN")
@certified("lemma-13", "borda", "BTL")
def test_the_limit_keeps_every_majority(check, name, under):
    """Under {under}, ties included, the limit of {name} scores each winner above its loser. For Borda, that is LN."""
    assert certificate(name, under)
    check.proved()


def is_balanced(P, w):
    return all(w[i] * P[i, j] == w[j] * P[j, i] for i, j in combinations(range(len(P)), 2))


def is_btl(P):
    return is_balanced(P, [1] + [P[0, j] / P[j, 0] for j in range(1, len(P))])


def stationary(rates):
    """Up to a factor. It leaves out the last state, and sends what entered that state on to where it went next."""
    if len(rates) == 1:
        return [1]
    into_last = rates[:-1, -1] / rates[-1, :-1].sum()
    pi = stationary(rates[:-1, :-1] + np.outer(into_last, rates[-1, :-1]))
    return [*pi, sum(share * rate for share, rate in zip(pi, into_last))]


@claim("beyond/proved/lemma-6", about=ALGEBRA)
def test_lemma_6(check):
    """A P inside (0, 1) is time-reversible if and only if it is BTL."""
    prove(lambda P: is_balanced(P, stationary(P)) == is_btl(P), "any", 3, ties=True)
    check.proved(3)


def solves_least_squares(P):
    Y = P - P.T  # the algebra is linear, so this stands for any skew-symmetric Y
    f = -Y.sum(1) / len(Y)
    return (f[None, :] - f[:, None] - Y).sum(0).tolist() == [0] * len(P) and f.sum() == 0


@claim("beyond/proved/equation-8", about=ALGEBRA)
def test_equation_8(check):
    """At the f of Eq. 8 the gradient of the squares vanishes, and f adds up to 0, so it has the least norm."""
    items = 16 if check.thorough else 10
    prove(solves_least_squares, "any", items, ties=True, extremes=True)
    check.proved(items)


def beats(P, i, j):
    return P[j, i] > P[i, j]


def is_transitive(P):
    triples = permutations(range(len(P)), 3)
    return all(beats(P, i, k) for i, j, k in triples if beats(P, i, j) and beats(P, j, k))


@claim("beyond/proved/definition-17", about=ALGEBRA)
def test_ln_is_gln(check):
    """The majorities of a tie-free LN matrix have no cycle, which is to say that it is GLN."""
    items = 5 if check.thorough else 4
    prove(is_transitive, "ln", items, extremes=True)
    check.proved(items)


def is_stochastically_transitive(P, floor):
    triples = permutations(range(len(P)), 3)
    return all(P[k, i] >= floor(P[j, i], P[k, j]) for i, j, k in triples if beats(P, i, j) and beats(P, j, k))


def winners_dominate(P):
    return all(P[k, i] >= P[k, j] for i, j, k in permutations(range(len(P)), 3) if beats(P, i, j))


TRIPLES = About("the conditions on triples nest")


@claim("beyond/triples/btl-is-sst", about=TRIPLES)
def test_btl_is_sst(check):
    """Every BTL matrix is SST. Both are conditions on triples, so a proof for three items is one for all."""
    # Under "btl" the solver would start from this very inclusion.
    prove(lambda P: is_stochastically_transitive(P, max), "any", 3, ties=True, premise=is_btl)
    check.proved()


@claim("beyond/triples/sst-is-mst", about=TRIPLES)
def test_sst_is_mst(check):
    """Every SST matrix is MST, and the majorities of an MST matrix are transitive. Both follow from three items."""
    prove(lambda P: is_stochastically_transitive(P, min), "sst", 3, ties=True, extremes=True)
    prove(is_transitive, "mst", 3, ties=True, extremes=True)
    check.proved()


@claim("beyond/triples/sst-dominates", about=TRIPLES)
def test_sst_dominates(check):
    """Under SST a winner does at least as well as its loser against each third item. So every SST matrix is LN."""
    prove(winners_dominate, "sst", 3, ties=True, extremes=True)
    check.proved()
