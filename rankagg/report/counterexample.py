"""A counterexample search as text, LaTeX and a pytest module. LaTeX counts items from 1, as papers do."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from rankagg.counterexamples.witness import Search, Violation, Witness, texts, whole_weights
from rankagg.model.conditions import ANY, CLASSES, CONDITIONS
from rankagg.rankers.pasted import binding, calling_code, pytest_source
from rankagg.report.terminal import inert
from rankagg.targets.order import optimal_order
from rankagg.targets.target import Target


def _class(search: Search) -> str:
    said = "among all matrices" if search.condition is ANY else f"under {search.condition}"
    return said if search.top is None else f"{said}, for {Target(search.top)}"


def _left_out(search: Search) -> list[str]:
    entries = []
    if not search.ties:
        entries.append("1/2")
    if not search.extremes:
        entries += ["0", "1"]
    lines = [f"left out: entries of {', '.join(entries)}"] if entries else []
    if search.strict and search.kind != "predicate":
        lines.append("left out: failures by tied scores alone")
    return lines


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
        weights = "enumerated with weights 1 and 10 (on three items also 3), then evened out"
        lines += [*_left_out(search), f"mu: {weights if search.vary_mu else 'uniform'}"]
    if search.timed_out:
        lines.append("stopped early: the time limit was reached")
    return lines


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
    if found.name == "btl":
        return f"BTL, with weights {', '.join(texts(np.asarray(found.weights)))}"
    if found.name == "ln":
        return f"LN, with column sums {', '.join(texts(witness.P.sum(0)))}"
    return f"GLN, with alpha {', '.join(texts(np.asarray(found.alpha)))}"


def _facts(search: Search, witness: Witness) -> dict[str, object]:
    violation = witness.violation
    facts: dict[str, object] = {"class": _certificate(witness), "optimal order": optimal_order(witness.distribution)}
    weights = whole_weights(witness.distribution)
    if max(weights) > 1:
        pairs = zip(*np.triu_indices(witness.n, 1), weights)
        facts["mu, as weights"] = ", ".join(f"{i}-{j}: {weight}" for i, j, weight in pairs)
    if search.convention:
        facts["called as"] = search.convention.signature
    if violation.scores is not None:
        facts["scores"] = ", ".join(f"{score:.6g}" for score in violation.scores)
    facts["violated"] = violation.text
    facts["arithmetic"] = "confirmed on exact fractions" if violation.exact else "floating point only"
    return facts


def _witness_lines(search: Search, witness: Witness) -> list[str]:
    cells = texts(witness.P)
    width = max(len(cell) for row in cells for cell in row)
    return [
        f"Counterexample to {search.subject} {_class(search)}: {witness.n} items, denominator {witness.denominator}.",
        "",
        "P[i, j], the probability that j beats i:",
        *("  " + "  ".join(cell.rjust(width) for cell in row) for row in cells),
        "",
        *(f"{name + ':':16}{fact}" for name, fact in _facts(search, witness).items()),
        "",
        _origin(witness),
    ]


def text(search: Search) -> str:
    """The result of `search` for the terminal."""
    if search.witness:
        lines = _witness_lines(search, search.witness)
    elif search.exhausted or search.sampled or search.timed_out:
        lines = [f"No counterexample to {search.subject} {_class(search)} was found. This is evidence, not a proof."]
    else:
        lines = [f"No case that was tried is a counterexample to {search.subject}."]
    return "\n".join(map(inert, [*lines, *(f"  {line}" for line in coverage(search))]))


def _typewriter(words: str) -> str:
    """Any text as LaTeX that only prints it. What pdflatex has no letter for appears as its escape."""
    plain = unicodedata.normalize("NFKC", inert(words)).encode("ascii", "backslashreplace").decode()
    return r"\texttt{" + "".join(c if c.isalnum() or c in " .,/" else rf"\symbol{{{ord(c)}}}" for c in plain) + "}"


def _number(value: Any) -> str:
    if not isinstance(value, Fraction):
        digits, _, power = f"{value:.6g}".partition("e")
        return rf"{digits} \times 10^{{{int(power)}}}" if power else digits
    sign = "-" if value < 0 else ""
    return str(value) if value.denominator == 1 else rf"{sign}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"


def _vector(values: Iterable[Any]) -> str:
    return rf"\left({', '.join(map(_number, values))}\right)"


def _latex_class(search: Search) -> str:
    """A user's condition has a name of the user's choosing."""
    return _class(search) if search.condition in CLASSES.values() else _typewriter(_class(search))


def _latex_certificate(witness: Witness) -> str:
    found = witness.classification
    if found.cycle:
        return "has the majority cycle $" + r" \succ ".join(str(i + 1) for i in [*found.cycle, found.cycle[0]]) + "$"
    if found.name == "btl":
        return f"is BTL, with weights $w = {_vector(np.asarray(found.weights))}$"
    if found.name == "ln":
        return f"is LN: its column sums ${_vector(witness.P.sum(0))}$ agree with every majority"
    return rf"is GLN, with $\alpha = {_vector(np.asarray(found.alpha))}$"


def _latex_failure(search: Search, witness: Witness) -> list[str]:
    violation = witness.violation
    if violation.pair is None or violation.scores is None:
        return [f"On it, {_typewriter(search.subject)} fails: {_typewriter(violation.text)}."]
    i, j = (item + 1 for item in violation.pair)
    exact = violation.exact_scores
    if exact is not None and np.allclose(exact.astype(float), violation.scores):
        limit = f"= {_vector(exact)}"
    else:
        limit = rf"\approx {_vector(violation.scores)}"
    if violation.beats:
        why = rf"Item {i} beats item {j}, since $P_{{{j},{i}}} > \frac{{1}}{{2}}$"
    else:
        why = f"An optimal order has item {i} above item {j}"
    return [
        f"The scores of {_typewriter(search.subject)} tend to",
        rf"\[ f {limit}. \]",
        f"{why}, yet $f_{{{i}}} {'=' if violation.tied else '<'} f_{{{j}}}$.",
    ]


def _latex_witness(search: Search, witness: Witness) -> list[str]:
    weights = whole_weights(witness.distribution)
    mu = "uniform" if max(weights) == 1 else f"proportional to ${_vector(weights)}$ over the pairs $i < j$ in row order"
    return [
        rf"\paragraph{{Counterexample {_latex_class(search)}.}}",
        rf"Let $\mu$ be {mu}, and let $P_{{ij}}$, the probability that $j$ beats $i$, be",
        rf"\[ P = \left(\begin{{array}}{{{'c' * witness.n}}}",
        " \\\\[4pt]\n".join(" & ".join(map(_number, row)) for row in witness.P),
        r"\end{array}\right). \]",
        f"This matrix {_latex_certificate(witness)}.",
        *_latex_failure(search, witness),
    ]


def latex(search: Search) -> str:
    """The result of `search` as a whole document that needs no package, so that its body can be pasted into another."""
    if search.witness:
        body = _latex_witness(search, search.witness)
    else:
        body = [f"No counterexample to {_typewriter(search.subject)} {_latex_class(search)} was found."]
        body += [rf"\par {line}" for line in coverage(search)]
    return "\n".join([r"\documentclass{article}", r"\begin{document}", r"\sloppy", *body, r"\end{document}"])


@dataclass
class _Test:
    """The parts of a pytest module, as they are gathered."""

    body: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=lambda: ["import rankagg as ra"])
    helpers: list[str] = field(default_factory=list)

    def bind(self, path: str, variable: str) -> None:
        imports, line = binding(path, variable)
        self.imports += imports
        self.body.append(line)


def _assert_in_class(test: _Test, search: Search) -> None:
    if search.condition in CONDITIONS.values():
        test.body.append(f"assert {search.under!r} in ra.classify(d.P).conditions")
    elif search.condition_path and ":" in search.condition_path:
        test.bind(search.condition_path, "condition")
        test.imports.append("from rankagg.model.conditions import as_condition")
        test.body.append("assert as_condition(condition).holds(d.P)")


def _assert_false(test: _Test, search: Search) -> None:
    test.bind(search.path, "holds")
    arguments = ["d.P.copy()", "d.mu.copy()"] if search.takes_mu else ["d.P.copy()"]
    arguments += [f"{name}={value!r}" for name, value in search.options.items()]
    test.imports.append("import pytest")
    test.body += ["with pytest.raises(AssertionError):", f"    assert holds({', '.join(arguments)})"]


def _assert_wrong(test: _Test, search: Search, violation: Violation) -> None:
    test.bind(search.path, "ranker")
    if search.convention and violation.wins is not None:
        imports, test.helpers = calling_code(search.convention)
        test.imports += imports
        test.body.append(f"scores = run_ranker(ranker, wins={violation.wins.astype(np.int64).tolist()})")
    else:
        test.body.append("scores = ra.Ranker(ranker)(d.expected_wins)")
    top = "" if search.top is None else f", top={search.top}"
    test.body.append(f"assert not ra.recovers(scores, d{top})")
    if violation.pair and not violation.tied:
        i, j = violation.pair
        test.body.append(f"assert scores[{i}] < scores[{j}]  # though item {i} belongs above item {j}")


def pytest_module(search: Search) -> str:
    """A test that passes for as long as the witness of `search` is a counterexample."""
    witness = search.witness
    if witness is None:
        return "\n".join(f"# {line}" for line in text(search).split("\n"))
    weights = whole_weights(witness.distribution).tolist()
    mu = f", mu={weights}" if max(weights) > 1 else ""
    test = _Test(["P = [", *(f"    {row!r}," for row in texts(witness.P)), "]", f"d = ra.Distribution(P{mu})"])
    _assert_in_class(test, search)
    if search.kind == "predicate":
        _assert_false(test, search)
    else:
        _assert_wrong(test, search, witness.violation)
    name = f"{search.subject.rpartition(':')[2]} fails under {search.under}"
    return pytest_source(name, test.body, test.imports, test.helpers).rstrip()
