"""Certificates: their algebra, the facts that go into them, and the claims that they may and may not prove."""

import itertools
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.optimize

import rankagg as ra
from rankagg.algorithms.bradley_terry import fit_is_lower
from rankagg.algorithms.registry import ALGORITHMS
from rankagg.counterexamples.proofs import Scope
from rankagg.counterexamples.proofs.certificates import OVER_K, Fact, Step, as_smtlib, contradiction, refutes, variable
from rankagg.counterexamples.proofs.facts import ENCODINGS, certify, log_odds
from rankagg.model.conditions import CLASSES
from rankagg.report import proof

X = variable("x")
X_K = variable("x", "k")


def step(polynomial, relation, multiplier=1):
    return Step((Fact(polynomial, relation),), multiplier)


def test_the_sign_of_a_product():
    signs = {">": [1], ">=": [0, 1], "=": [0]}
    for first, second in itertools.product(signs, repeat=2):
        product = Step((Fact(X, first), Fact(X, second)))
        assert signs[product.relation] == sorted({a * b for a in signs[first] for b in signs[second]})


def test_a_certificate_is_checked_in_full():
    assert refutes([step(X, ">"), step(X * -1, ">=")])
    assert refutes([step(X, ">"), step(X, "=", -1)])
    assert not refutes([step(X, ">="), step(X * -1, ">=")])
    assert not refutes([step(X, ">"), step(X, ">=", -1)])
    assert not refutes([step(X, ">"), step(X * -1, ">=", 2)])
    assert not refutes([step(X, ">", 0)])


def test_there_may_be_no_third_item():
    assert not refutes([step(X_K, ">"), step(X_K * -1, ">")])
    assert not refutes([step(X_K, ">"), step(OVER_K * X_K * -1, ">=")])
    assert refutes([step(X_K, ">="), step(OVER_K * X_K * -1, ">")])


def test_a_sum_has_n_minus_2_terms_and_not_one():
    assert contradiction([step(X_K - 1, ">="), step(OVER_K * X_K * -1 + 1, ">")]) is None


def test_a_sum_is_never_multiplied():
    with pytest.raises(ValueError, match="capture"):
        Step((Fact(OVER_K * X_K, ">"), Fact(X_K, ">")))


def test_a_certificate_is_found_only_for_a_contradiction():
    assert refutes(contradiction([step(X - 2, ">="), step(X * -1, ">="), step(X + 9, ">=")]))
    assert contradiction([step(X, ">="), step(X * -1, ">=")]) is None


def test_log_odds_change_their_sign_with_the_side():
    assert not (log_odds(0, 1) + log_odds(1, 0)).terms


def test_an_equation_may_be_subtracted():
    assert refutes(contradiction([step(X - 2, "="), step(X - 3, ">=")]))


def test_the_export_has_no_negative_numeral():
    """The standard has none, though Z3 takes them."""
    assert as_smtlib([step(X * 2 - 1, ">")]).endswith("(assert (> (+ 0 (* 2 |x|) (- 1)) 0))")


def test_the_linear_program_is_not_trusted(monkeypatch):
    monkeypatch.setattr(scipy.optimize, "linprog", lambda *_, **__: SimpleNamespace(x=[1.0, 1.0, 0.0]))
    assert contradiction([step(X, ">"), step(X * -1 + 1, ">=")]) is None


def test_a_certificate_reads_as_a_proof(cli):
    printed = cli("counterexample", "borda", "--under", "sst", "--max-items", 2).stdout
    assert printed.endswith("""
  (1) 1 − 2 p_01 + Σ_k (p_1k − p_0k) ≥ 0
      a score is a mean of chances, so the total of item 1 is at least that of item 0
  (2) 2 p_01 − 1 > 0
      item 0 beats item 1
  (3) p_0k − p_1k ≥ 0
      by SST, item 0 does at least as well as item 1 against k
Add up:
  1 × (1)       1 − 2 p_01 + Σ_k (p_1k − p_0k) ≥ 0
  1 × (2)       2 p_01 − 1 > 0
  1 × Σ_k (3)   Σ_k (p_0k − p_1k) ≥ 0
Every term cancels, which leaves 0 > 0: a contradiction.
""")
    latex = cli("counterexample", "borda", "--under", "sst", "--max-items", 2, "--format", "latex").stdout
    assert r"$1 - 2 p_{12} + \sum_{k} (p_{2k} - p_{1k}) \ge 0$" in latex


@pytest.mark.parametrize("name", ["svm", "ranked-pairs", "kemeny"])
def test_a_proof_that_is_only_an_argument_says_so(name):
    assert "rests on this argument alone" in proof.latex(certify(ALGORITHMS[name], CLASSES["gln"], Scope()))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_each_algorithms_proof_compiles(tmp_path):
    proofs = [proof.latex(certify(algorithm, CLASSES["btl"], Scope())) for algorithm in ENCODINGS]
    (tmp_path / "all.tex").write_text(
        "\n".join([r"\documentclass{article}\begin{document}", *proofs, r"\end{document}"])
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-draftmode", "all.tex"], check=True, capture_output=True, cwd=tmp_path
    )


@pytest.mark.parametrize(
    ("name", "under", "scope", "top", "is_proved"),
    [
        ("copeland", "gln", Scope(), None, True),
        ("copeland", "gln", Scope(ties=True), None, False),
        ("copeland", "any", Scope(), 1, True),
        ("kemeny", "any", Scope(), 1, True),
        ("kemeny", "any", Scope(), 2, False),
        ("kemeny", "any", Scope(), None, False),
        ("kemeny", "any", Scope(ties=True), 1, False),
        ("kemeny", "condorcet", Scope(ties=True), 1, True),
        ("kemeny", "condorcet", Scope(), None, False),
        ("bradley-terry", "btl", Scope(vary_mu=True), None, True),
        ("bradley-terry", "ln", Scope(), None, True),
        ("bradley-terry", "ln", Scope(vary_mu=True), None, False),
        ("rank-centrality", "btl", Scope(extremes=True), None, True),
    ],
)
def test_what_has_a_certificate(name, under, scope, top, is_proved):
    assert (certify(ALGORITHMS[name], CLASSES[under], scope, top) is not None) == is_proved


def test_nothing_is_said_of_a_fit_that_might_not_exist():
    P = ra.upper(0.1, 0.2, 0.3)
    assert fit_is_lower(ra.Distribution(P), 1, 0)
    assert not fit_is_lower(ra.Distribution(P, [1, 0, 1]), 1, 0)
    assert not fit_is_lower(ra.Distribution(ra.upper(0.1, 0, 0.3)), 1, 0)


def test_a_fit_is_bounded_where_some_wins_are_very_rare():
    assert fit_is_lower(ra.Distribution(ra.upper(0.1, 0.2, 0.3), [1, 1, 10**4]), 1, 0)
    assert fit_is_lower(ra.Distribution(ra.upper("1e-6", 0.4, "0.999999")), 1, 0)


@pytest.mark.parametrize(("theta", "weights", "is_lower"), [([0, 0], [1, 1], False), ([-np.log(2), 0], [1, 2], True)])
def test_the_floats_of_the_fit_are_only_a_guess(theta, weights, is_lower, monkeypatch):
    fit = SimpleNamespace(scores=np.array(theta))
    monkeypatch.setattr("rankagg.algorithms.bradley_terry.bradley_terry", lambda wins: fit)
    assert fit_is_lower(ra.Distribution.btl(weights), 0, 1) == is_lower
    assert not fit_is_lower(ra.Distribution.btl([2, 1]), 0, 1)
