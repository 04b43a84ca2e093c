"""A counterexample search as text, LaTeX, a pytest module and SMT-LIB. LaTeX counts items from 1, as papers do."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from rankagg.counterexamples.subjects import FLOAT_SLACK_NOISE
from rankagg.counterexamples.witness import Exhausted, Sampled, Search, Violation, Witness, texts, whole_weights
from rankagg.model.conditions import ANY, CLASSES, CONDITIONS, CONDORCET, GLN
from rankagg.model.conditions.registry import implies
from rankagg.rankers.pasted import PastedTest, caller, keywords_source
from rankagg.report import proof
from rankagg.report.tables import aligned, latex_document, latex_text
from rankagg.report.terminal import inert
from rankagg.targets import Target, optimal_order

_IS_TRUE = f'str(answer) != "False" and answer >= (-{FLOAT_SLACK_NOISE} if isinstance(answer, float) else 0)'
"""How a pasted test reads a predicate's answer, which is a Python or NumPy boolean, or a slack."""


def _class(search: Search) -> str:
    said = "among all matrices" if search.condition is ANY else f"under {search.condition}"
    if search.premise:
        said += f", given {search.premise}"
    if search.top is not None:
        said += f", for {Target(search.top)}"
    is_general = not (search.witness or search.inconclusive)
    if is_general and search.kind != "predicate" and not (search.vary_mu or search.replayed):
        said += ", with pairs sampled evenly"
    return f"{said}, where there is one" if is_general and _may_lack_target(search) else said


def _may_lack_target(search: Search) -> bool:
    has_target = search.top is None or (search.top == 1 and search.condition is CONDORCET)
    return not (has_target or (search.condition in CLASSES.values() and implies(search.condition, GLN)))


def _left_out(search: Search) -> list[str]:
    entries = []
    if not search.ties:
        entries.append("1/2")
    if not search.extremes:
        entries += ["0", "1"]
    lines = [f"left out: entries of {', '.join(entries)}"] if entries else []
    if _may_lack_target(search):
        lines.append(f"left out: matrices whose majorities cycle across place {search.top}, so that no top is right")
    if search.strict and search.kind != "predicate":
        lines.append("left out: failures by tied scores alone")
    return lines


def _span(first: int, last: int) -> str:
    return f"{first} items" if first == last else f"{first} to {last} items"


def _counted(parts: Sequence[Exhausted | Sampled]) -> str:
    """Matrices that differ only in their labels are one, however often they were tried."""
    distinct = sum(part.distinct for part in parts)
    cases = sum(part.cases for part in parts)
    said = f"{distinct:,} distinct {'matrix' if distinct == 1 else 'matrices'}"
    return said if cases == distinct else f"{said}, in {cases:,} variants"


def _proof_lines(search: Search) -> list[str]:
    lines = []
    if search.certificate:
        how = "a short argument" if search.certificate.encoding.is_argument else "a certificate, checked exactly"
        lines.append(f"proved: no counterexample of any size, by {how}")
    elif search.proofs:
        size = sum(each.size for each in search.proofs)
        how = f"{size:,} {'path' if size == 1 else 'paths'}, which z3 shows to cover every case"
        lines.append(f"proved: no counterexample of {_span(search.proofs[0].n, search.proofs[-1].n)}, by {how}")
    if search.unproved:
        lines.append(f"not proved: {search.unproved}")
    for reason in dict.fromkeys(search.untested.values()):
        sizes = ", ".join(str(n) for n in search.untested if search.untested[n] == reason)
        said = reason.replace("no case", f"no case of {sizes} items")
        lines.append(f"untested: {said}" if said != reason else f"untested: on {sizes} items, {reason}")
    return lines


def _premise_lines(search: Search) -> list[str]:
    if search.premise is None or not search.parts:
        return []
    met: Counter[int] = Counter()
    for part in search.parts:
        met[part.n] += part.met_premise
    by_size = ", ".join(f"{met[n]:,} of {n} items" for n in sorted(met))
    return [f"premise: met by {search.met_premise:,} of {search.tried:,} cases ({by_size})"]


def coverage(search: Search) -> list[str]:
    """What was proved, exhausted and sampled."""
    lines = _proof_lines(search)
    proved = search.proved_up_to or 0
    checked = [part.n for part in search.parts if part.n <= proved and part not in search.solved and part.cases]
    if checked and not search.witness:
        lines.append(f"cross-checked: by enumeration or sampling of {_span(min(checked), max(checked))}")
    for part in search.exhausted:
        if part.cases and part.n > proved:
            lines.append(f"exhausted: {part.n} items, every denominator up to {part.denominator} ({_counted([part])})")
    exhausted = {part.n for part in search.exhausted if part.denominator >= 3}
    if tournaments := [part for part in search.tournaments if part.n > proved and part.n not in exhausted]:
        counts = ", ".join(f"{part.cases:,} of {part.n} items" for part in tournaments)
        how = "in one labelling, with chances of 2/3" + (" and a uniform mu" if search.vary_mu else "")
        lines.append(f"tournaments: each of the class, {how} ({counts})")
    sampled = [part for part in search.sampled if part.n > proved]
    if sampled:
        lines.append(f"sampled: {_span(sampled[0].n, sampled[-1].n)} ({_counted(sampled)}), seed {search.seed}")
    lines += _premise_lines(search)
    if search.least_slack is not None and not search.witness:
        lines.append(f"slack: the number returned must not be below 0, and was at least {search.least_slack:z.6g}")
    if search.parts or search.proofs:
        weights = "any positive weights; 1 and 10 (on three items also 3) are enumerated"
        lines += [*_left_out(search), f"mu: {weights if search.vary_mu else 'uniform'}"]
    if search.interrupted:
        lines.append("stopped early: by Ctrl-C")
    elif search.timed_out:
        where = f", in a call that was still at {search.stuck_at}" if search.stuck_at else ""
        lines.append(f"stopped early: the time limit was reached{where}")
    return lines


def _no_witness(search: Search, subject: str, under: str) -> str:
    if search.inconclusive:
        return f"Inconclusive: {search.why_untested}, so {subject} {under} was never put to the test."
    if search.proved_for_all:
        return f"No counterexample to {subject} {under}: proved for any number of items."
    if search.proofs:
        first = search.proofs[0].n
        last = search.proofs[-1].n
        sizes = f"up to {last} items" if first == 2 else _span(first, last)
        proved = f"No counterexample to {subject} {under}: proved for {sizes}."
        larger = [part.n for part in search.parts if part.n > last and part.cases]
        if larger:
            return f"{proved} None was found on {_span(min(larger), max(larger))}, which is evidence, not a proof."
        return f"{proved} No case of more items was tried." if search.timed_out else proved
    if search.tried:
        return f"No counterexample to {subject} {under} was found. This is evidence, not a proof."
    if search.timed_out:
        return f"Inconclusive: the search stopped before it had judged {subject} on any case."
    if search.replayed:
        return f"The saved matrix is no counterexample to {subject}."
    return f"No case {under} was tried, so nothing is known of {subject}."


def _origin(witness: Witness) -> str:
    return {
        "enumerated": "Found by enumeration, so it is the smallest, by items and then denominator, in the range below.",
        "solved": "Found by the solver and then rounded, so a smaller one may exist beyond the range below.",
        "sampled": "Found by sampling and then shrunk, so a smaller one may exist beyond the range that was exhausted.",
        "replayed": "Replayed from a file, and it still fails.",
    }[witness.method]


def _membership(witness: Witness) -> str:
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
    facts: dict[str, object] = {"class": _membership(witness), "optimal order": optimal_order(witness.distribution)}
    if search.under not in (witness.classification.name, "any"):
        facts["class"] = f"{search.condition}, as asked; also {facts['class']}"
    weights = whole_weights(witness.distribution)
    if max(weights) > 1:
        pairs = zip(*np.triu_indices(witness.n, 1), weights)
        facts["mu, as weights"] = ", ".join(f"{i}-{j}: {weight}" for i, j, weight in pairs)
    if search.convention:
        facts["called as"] = search.convention.signature
    if violation.scores is not None:
        facts["scores"] = ", ".join(f"{score:.6g}" for score in violation.scores)
    facts["violated"] = violation.text
    inexact = "floating point may have taken part" if search.kind == "predicate" else "floating point only"
    facts["arithmetic"] = "confirmed on exact fractions" if violation.exact else inexact
    return facts


def _witness_lines(search: Search, witness: Witness) -> list[str]:
    return [
        f"Counterexample to {search.subject} {_class(search)}: {witness.n} items, denominator {witness.denominator}.",
        "",
        "P[i, j], the probability that j beats i:",
        *aligned(texts(witness.P), "  "),
        "",
        *(f"{name + ':':16}{fact}" for name, fact in _facts(search, witness).items()),
        "",
        _origin(witness),
    ]


def text(search: Search) -> str:
    """The result of `search` for the terminal."""
    if search.witness:
        lines = _witness_lines(search, search.witness)
    else:
        lines = [_no_witness(search, search.subject, _class(search))]
    lines += [f"  {line}" for line in coverage(search)]
    if search.certificate:
        lines += ["", *proof.text(search.certificate).split("\n")]
    return "\n".join(map(inert, lines))


def _typewriter(words: str) -> str:
    return r"\texttt" + latex_text(words)


def _number(value: Any) -> str:
    if not isinstance(value, Fraction):
        digits, _, power = f"{value:.6g}".partition("e")
        return rf"{digits} \times 10^{{{int(power)}}}" if power else digits
    sign = "-" if value < 0 else ""
    return str(value) if value.denominator == 1 else rf"{sign}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"


def _vector(values: Iterable[Any]) -> str:
    return rf"\left({', '.join(map(_number, values))}\right)"


def _latex_class(search: Search) -> str:
    """A user's condition or premise has a name of the user's choosing."""
    is_ours = search.condition in CLASSES.values() and search.premise is None
    return _class(search) if is_ours else _typewriter(_class(search))


def _latex_conjecture(search: Search) -> list[str]:
    """In the words of the docstrings."""
    if search.kind != "predicate":
        return [f"The conjecture is that {_typewriter(search.subject)} gets {Target(search.top)} right in the limit."]
    statements = {"premise": search.premise_statement, "conjecture": search.statement}
    return [rf"The {role}: \emph{latex_text(words)}" for role, words in statements.items() if words]


def _latex_membership(search: Search, witness: Witness) -> list[str]:
    """That the matrix is in the class that was asked for, with what shows it at a glance."""
    found = witness.classification
    condition = search.condition
    if condition not in CLASSES.values():
        return [f"This matrix is in the class {_typewriter(str(condition))}."]
    if condition.name == "btl":
        return [f"This matrix is BTL, with weights $w = {_vector(np.asarray(found.weights))}$."]
    if condition.name == "ln":
        return [f"This matrix is LN: its column sums ${_vector(witness.P.sum(0))}$ agree with every majority."]
    if condition.name == "gln":
        return ["This matrix is GLN, since its majorities have no cycle."]
    if condition.definition:
        definition = re.sub(r"\b[ijk]\b", r"$\g<0>$", condition.definition)
        return [f"This matrix is {condition}: {definition}."]
    if found.cycle:
        cycle = r" \succ ".join(str(i + 1) for i in [*found.cycle, found.cycle[0]])
        return [f"This matrix has the majority cycle ${cycle}$."]
    return []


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
        *_latex_conjecture(search),
        rf"Let $\mu$ be {mu}, and let $P_{{ij}}$, the probability that $j$ beats $i$, be",
        rf"\[ P = \left(\begin{{array}}{{{'c' * witness.n}}}",
        " \\\\[4pt]\n".join(" & ".join(map(_number, row)) for row in witness.P),
        r"\end{array}\right). \]",
        *_latex_membership(search, witness),
        *_latex_failure(search, witness),
    ]


def latex(search: Search) -> str:
    """The result of `search` as a whole LaTeX document."""
    if search.witness:
        body = _latex_witness(search, search.witness)
    else:
        body = [_no_witness(search, _typewriter(search.subject), _latex_class(search)), *_latex_conjecture(search)]
        body += [rf"\par {_typewriter(line)}" for line in coverage(search)]
        body += [proof.latex(search.certificate)] if search.certificate else []
    return latex_document(body)


def _assert_in_class(test: PastedTest, search: Search) -> None:
    if search.condition in CONDITIONS.values():
        test.body.append(f"assert {search.under!r} in ra.classify(d.P).conditions")
    elif search.condition_path and ":" in search.condition_path:
        test.bind(search.condition_path, "condition")
        test.imports.append("from rankagg.model.conditions import as_condition")
        test.body.append("assert as_condition(ra.exact_decimals(as_condition(condition).test)).holds(d.P)")


def _assert_premise(test: PastedTest, search: Search) -> None:
    if ":" in search.premise_path:
        test.bind(search.premise_path, "premise")
        test.body.append(f"answer = ra.exact_decimals(premise)(d.P{', d.mu' if search.premise_takes_mu else ''})")
        test.body.append(f"assert {_IS_TRUE}")


def _assert_false(test: PastedTest, search: Search) -> None:
    test.bind(search.path, "holds")
    arguments = ", ".join(["holds", *keywords_source(search.options)])
    call = f"ra.exact_decimals({arguments})(d.P{', d.mu' if search.takes_mu else ''})"
    test.add(["with pytest.raises(AssertionError):", f"    answer = {call}", f"    assert {_IS_TRUE}"], [])


def _assert_wrong(test: PastedTest, search: Search, violation: Violation) -> None:
    test.bind(search.path, "ranker")
    if search.convention and violation.wins is not None:
        call = f"scores = run_ranker(ranker, wins={violation.wins.astype(np.int64).tolist()})"
        test.add([call], [caller(search.convention)])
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
    name = f"{search.subject.rpartition(':')[2]} fails under {search.under}"
    body = ["P = [", *(f"    {row!r}," for row in texts(witness.P)), "]", f"d = ra.Distribution(P{mu})"]
    test = PastedTest(name, body, imports=["import rankagg as ra"])
    _assert_in_class(test, search)
    _assert_premise(test, search)
    if search.kind == "predicate":
        _assert_false(test, search)
    else:
        _assert_wrong(test, search, witness.violation)
    return test.source.rstrip()


def smtlib(search: Search) -> str:
    """The proofs of `search` as an SMT-LIB script. A solver must answer `unsat` once for each proof."""
    parts = ["\n".join(f"; {line}" for line in text(search).split("\n"))]
    if search.proved_for_all:
        scripts = {"any number of": search.proofs[0].smtlib}
    else:
        scripts = {str(each.n): each.smtlib for each in search.proofs}
    parts += [f"; {size} items\n{script}\n(check-sat)\n(reset)" for size, script in scripts.items()]
    return "\n\n".join(parts)
