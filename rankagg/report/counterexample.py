"""A counterexample search as text, LaTeX and a pytest module. LaTeX counts items from 1, as papers do."""

import unicodedata
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from rankagg.algorithms.registry import ALGORITHMS
from rankagg.checking.optimality import optimal_order
from rankagg.counterexamples.witness import Search, Witness, texts, whole_weights
from rankagg.rankers.conventions import pytest_source
from rankagg.rankers.loading import binding
from rankagg.report.terminal import inert

_MEMBERSHIP = {"btl": '== "btl"', "ln": 'in ("btl", "ln")', "gln": '!= "cyclic"'}


def _class(search: Search) -> str:
    return "among all matrices" if search.under == "any" else f"under {search.under.upper()}"


def coverage(search: Search) -> list[str]:
    """What was exhausted and what was sampled."""
    lines = [
        f"exhausted: {part.n} items, every denominator up to {part.denominator} ({part.cases:,} cases)"
        for part in search.exhausted
        if part.cases
    ]
    if search.sampled:
        sizes = f"{search.sampled[0].n} to {search.sampled[-1].n} items"
        lines.append(f"sampled: {sum(part.cases for part in search.sampled):,} cases of {sizes}, seed {search.seed}")
    if lines:
        left_out = ["1/2"] * (not search.ties) + ["0", "1"] * (not search.extremes)
        lines += [f"left out: entries of {', '.join(left_out)}"] * bool(left_out)
        lines += ["left out: failures by tied scores alone"] * (search.strict and search.kind != "predicate")
        weights = "enumerated with weights 1 and 10 (on three items also 3), then evened out"
        lines.append(f"mu: {weights if search.vary_mu else 'uniform'}")
    return lines + ["stopped early: the time limit was reached"] * search.timed_out


def _origin(witness: Witness) -> str:
    return {
        "enumerated": "Found by enumeration, so it is the smallest, by items and then denominator, in the range below.",
        "sampled": "Found by sampling and then shrunk, so a smaller one may exist beyond the range that was exhausted.",
        "replayed": "Replayed from a file, and it still fails.",
    }[witness.method]


def _certificate(witness: Witness) -> str:
    found = witness.classification
    if found.cycle:
        return f"cyclic: {' > '.join(map(str, [*found.cycle, found.cycle[0]]))}"
    name, values = {"btl": ("weights", found.weights), "ln": ("column sums", witness.P.sum(0))}.get(
        found.name, ("alpha", found.alpha)
    )
    return f"{found.name.upper()}, with {name} {', '.join(texts(np.asarray(values)))}"


def text(search: Search) -> str:
    if (witness := search.witness) is None:
        lines = [f"No counterexample to {search.subject} {_class(search)} was found. This is evidence, not a proof."]
        if not (search.exhausted or search.sampled or search.timed_out):
            lines = [f"No case that was tried is a counterexample to {search.subject}."]
    else:
        cells, violation = texts(witness.P), witness.violation
        width = max(len(cell) for row in cells for cell in row)
        facts = {"class": _certificate(witness), "optimal order": optimal_order(witness.distribution)}
        if max(weights := whole_weights(witness.distribution)) > 1:
            pairs = zip(*np.triu_indices(witness.n, 1), weights)
            facts["mu, as weights"] = ", ".join(f"{i}-{j}: {weight}" for i, j, weight in pairs)
        if search.convention:
            facts["called as"] = search.convention.signature
        if violation.scores is not None:
            facts["scores"] = ", ".join(f"{score:.6g}" for score in violation.scores)
        facts["violated"] = violation.text
        facts["arithmetic"] = "confirmed on exact fractions" if violation.exact else "floating point only"
        lines = [
            f"Counterexample to {search.subject} {_class(search)}: "
            f"{witness.n} items, denominator {witness.denominator}.",
            "",
            "P[i, j], the probability that j beats i:",
            *("  " + "  ".join(cell.rjust(width) for cell in row) for row in cells),
            "",
            *(f"{name + ':':16}{fact}" for name, fact in facts.items()),
            "",
            _origin(witness),
        ]
    return "\n".join(map(inert, [*lines, *(f"  {line}" for line in coverage(search))]))


def _typewriter(words: str) -> str:
    """Any text as LaTeX that only prints it. What pdflatex has no letter for appears as its escape."""
    plain = unicodedata.normalize("NFKC", inert(words)).encode("ascii", "backslashreplace").decode()
    return r"\texttt{" + "".join(c if c.isalnum() or c in " .,/" else rf"\symbol{{{ord(c)}}}" for c in plain) + "}"


def _number(value: Any) -> str:
    if not isinstance(value, Fraction):
        digits, _, power = f"{value:.6g}".partition("e")
        return rf"{digits} \times 10^{{{int(power)}}}" if power else digits
    sign = "-" * (value < 0)
    return str(value) if value.denominator == 1 else rf"{sign}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"


def _vector(values: Iterable[Any]) -> str:
    return rf"\left({', '.join(map(_number, values))}\right)"


def _latex_witness(search: Search, witness: Witness) -> list[str]:
    found, violation, weights = witness.classification, witness.violation, whole_weights(witness.distribution)
    rows = " \\\\[4pt]\n".join(" & ".join(map(_number, row)) for row in witness.P)
    mu = "uniform" if max(weights) == 1 else f"proportional to ${_vector(weights)}$ over the pairs $i < j$ in row order"
    cycle = [*found.cycle, found.cycle[0]] if found.cycle else []
    certificate = {
        "btl": lambda: f"is BTL, with weights $w = {_vector(np.asarray(found.weights))}$",
        "ln": lambda: f"is LN: its column sums ${_vector(witness.P.sum(0))}$ agree with every majority",
        "gln": lambda: rf"is GLN, with $\alpha = {_vector(np.asarray(found.alpha))}$",
        "cyclic": lambda: "has the majority cycle $" + r" \succ ".join(str(i + 1) for i in cycle) + "$",
    }
    lines = [
        rf"Let $\mu$ be {mu}, and let $P_{{ij}}$, the probability that $j$ beats $i$, be",
        rf"\[ P = \left(\begin{{array}}{{{'c' * witness.n}}}",
        rows,
        r"\end{array}\right). \]",
        f"This matrix {certificate[found.name]()}.",
    ]
    if violation.pair is None or violation.scores is None:
        return [*lines, f"On it, {_typewriter(search.subject)} fails: {_typewriter(violation.text)}."]
    (i, j), exact = violation.pair, violation.exact_scores
    scores = exact if exact is not None and np.allclose(exact.astype(float), violation.scores) else violation.scores
    why = f"An optimal order has item {i + 1} above item {j + 1}"
    why = why if cycle else rf"Item {i + 1} beats item {j + 1}, since $P_{{{j + 1},{i + 1}}} > \frac{{1}}{{2}}$"
    return [
        *lines,
        f"The scores of {_typewriter(search.subject)} tend to",
        rf"\[ f {'=' if scores is exact else chr(92) + 'approx'} {_vector(scores)}. \]",
        f"{why}, yet $f_{{{i + 1}}} {'<' if ' < ' in violation.text else '='} f_{{{j + 1}}}$.",
    ]


def latex(search: Search) -> str:
    """A whole document that needs no package, so that its body can be pasted into any other."""
    if search.witness:
        body = [rf"\paragraph{{Counterexample {_class(search)}.}}", *_latex_witness(search, search.witness)]
    else:
        body = [f"No counterexample to {_typewriter(search.subject)} {_class(search)} was found."]
        body += [rf"\par {line}" for line in coverage(search)]
    return "\n".join([r"\documentclass{article}", r"\begin{document}", r"\sloppy", *body, r"\end{document}"])


def pytest_module(search: Search) -> str:
    """A test that passes for as long as the witness is a counterexample."""
    if (witness := search.witness) is None:
        return "\n".join(f"# {line}" for line in text(search).split("\n"))
    violation, helpers = witness.violation, list[str]()
    imports, bound = binding(search.subject, "holds" if search.kind == "predicate" else "ranker")
    weights = whole_weights(witness.distribution).tolist()
    body = [bound, "P = [", *(f"    {row!r}," for row in texts(witness.P)), "]"]
    body.append(f"d = ra.Distribution(P{f', mu={weights}' * (max(weights) > 1)})")
    if search.under != "any":
        body.append(f"assert ra.classify(d.P).name {_MEMBERSHIP[search.under]}")
    if search.kind == "predicate":
        arguments = ["d.P.copy()", *["d.mu.copy()"] * search.takes_mu]
        arguments += [f"{name}={value!r}" for name, value in search.options.items()]
        imports.append("import pytest")
        body += ["with pytest.raises(AssertionError):", f"    assert holds({', '.join(arguments)})"]
    else:
        if search.convention and violation.wins is not None:
            more, helpers = search.convention.source()
            imports += more
            body.append(f"scores = run_ranker(ranker, wins={violation.wins.astype(np.int64).tolist()})")
        else:
            takes_wins = ALGORITHMS[search.subject].__name__ == "bradley_terry"
            body.append(f"scores = ranker({'d.expected_wins' if takes_wins else 'd.P'}.astype(float)).scores")
        body.append("assert not ra.recovers(scores, d)")
        if search.strict and violation.pair:
            i, j = violation.pair
            body.append(f"assert scores[{i}] < scores[{j}]  # though item {i} belongs above item {j}")
    name = f"{search.subject.rpartition(':')[2]} fails under {search.under}"
    return pytest_source(name, body, [*imports, "import rankagg as ra"], helpers).rstrip()
