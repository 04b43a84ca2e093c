"""An audit for the terminal, as a Markdown table, and as tests."""

from collections.abc import Sequence
from dataclasses import replace

from rich.console import Console

from rankagg import __version__
from rankagg.auditing.results import CELL_CONDITIONS, SAMPLINGS, SPARSE_CELL, AuditWitness, Outcome, SampleNeed
from rankagg.auditing.run import Audit, named
from rankagg.report.tables import Field, Table
from rankagg.report.terminal import inert
from rankagg.targets import Target
from rankagg.wording import plural

_STYLES = {"passes": "green", "fails": "bold red", "inconclusive": "yellow", "not applicable": "dim"}
_MARKS = {"passes": "yes", "fails": "no", "inconclusive": "?", "not applicable": "n/a"}


def _need(need: SampleNeed, target: Target) -> list[str]:
    weights = ", ".join(map(str, need.weights))
    own = need.reason
    if need.m and need.interval:
        low, high = need.interval
        own = f"{need.m:,} ({low:,} to {high:,})"
    return [
        f"Comparisons needed to get {target} right {1 - need.delta:.0%} of the time, at BTL weights {weights}:",
        f"  this ranker: {own}",
        "  " + ", ".join(f"{name} {m:,}" for name, m in need.references.items()),
    ]


def _own_failures(audit: Audit) -> dict[str, Outcome]:
    """The failures, less those that repeat the witness of another check in the report."""
    outcomes = audit.checks
    bugs_first = {name: outcomes[name] for name in audit.bugs} | outcomes
    return {name: found for name, found in bugs_first.items() if found.witness and found.found_in not in outcomes}


def _scores(witness: AuditWitness) -> str:
    """Its scores and any that they were compared with, in enough digits to tell the two apart."""
    answers = [scores for scores in (witness.scores, witness.other_scores) if scores is not None]
    for digits in range(4, 10):
        texts = [", ".join(f"{score:.{digits}g}" for score in scores) for scores in answers]
        if len(set(texts)) == len(texts):
            break
    return "scores " + "; against ".join(texts)


def _witness(name: str, outcome: Outcome) -> list[str]:
    witness = outcome.witness
    assert witness
    facts = []
    if witness.order:
        facts.append(f"right order {witness.order}")
    if outcome.cause not in ("crash", "time-out") and len(witness.scores) <= 12:  # more are left to the JSON
        facts.append(_scores(witness))
    if isinstance(witness.seed, list):
        lines = [f"  {name}: games = {witness.seed}", "    each is (x, y, winner): 1 for x, 2 for y, 0 for a draw"]
    elif witness.recipe:
        lines = [f"  {name}: wins = {witness.recipe}, as its test defines it"]
    else:
        lines = [f"  {name}: wins = {witness.to_dict()['wins']}"]
    if facts:
        lines.append("    " + "; ".join(facts))
    return lines


def _paragraph(lines: list[str], out: Console) -> None:
    out.print("\n" + "\n".join(map(inert, lines)), soft_wrap=True)


def _answer(audit: Audit) -> str | None:
    """The number of bugs, and how far that can be relied on. None if no check that could find one was asked for."""
    if all(outcome.verdict == "inconclusive" for outcome in audit.checks.values()):
        return "Nothing was decided: every check is inconclusive."
    possible = named("bugs", audit.method)
    ran = audit.bug_checks.values()
    if not ran:
        return None
    answer = f"{plural(len(audit.bugs), 'bug')} found" if audit.bugs else "No bugs found"
    if len(ran) < len(possible):
        answer += f" by the {len(ran)} of {len(possible)} checks for bugs that were chosen"
    if unfinished := sum(outcome.cut_short for outcome in ran):
        answer += f", but {unfinished} of the checks for bugs did not finish"
    return f"{answer}."


def _details(audit: Audit, title: str, names: list[str], out: Console) -> None:
    rows = []
    for name in names:
        outcome = audit.outcomes[name]
        source = audit.outcomes.get(outcome.found_in or "")
        detail = f"as in {outcome.found_in}" if source and source.detail == outcome.detail else outcome.detail
        rows.append((name, Field(outcome.verdict, _STYLES[outcome.verdict]), outcome.cause or "", detail))
    if rows:
        _paragraph([title], out)
        out.print(Table(["check", "verdict", "cause", "detail"], rows, "l"))


def _figure_1(audit: Audit, out: Console) -> None:
    """The ranker's row, once for each way of choosing the pairs."""
    rows = []
    for sampling in (*SAMPLINGS, SPARSE_CELL.partition("/")[2]):
        found = [audit.cells.get(f"{under}/{sampling}") for under in CELL_CONDITIONS]
        if any(found):
            rows.append(
                [sampling, *(Field(_MARKS[cell.verdict], _STYLES[cell.verdict]) if cell else "" for cell in found)]
            )
    if rows:
        _paragraph(["Does it find the right order, given enough games?"], out)
        out.print(Table(["pairs", *map(str.upper, CELL_CONDITIONS)], rows, "l"))


def show(audit: Audit, out: Console) -> None:
    """Print `audit` to the console `out`: first the bugs, then the properties, and last the names of all the rest."""
    target = "" if audit.top is None else f", for {Target(audit.top)}"
    method = f", meant to be {audit.method}" if audit.method else ""
    against = f", against {audit.against}" if audit.against else ""
    if answer := _answer(audit):
        out.print(answer, style="bold")
    out.print(inert(f"Audit of {audit.ranker}, called as {audit.convention.signature}{target}{method}{against}"))

    def with_verdict(verdict: str) -> list[str]:
        return [name for name, outcome in (audit.cells | audit.probes).items() if outcome.verdict == verdict]

    bugs = audit.bugs
    _details(audit, "Bugs, which no correct ranker of this kind has:", bugs, out)
    _details(audit, f"Against {audit.against}:", list(audit.comparisons), out)
    _figure_1(audit, out)
    # A cell that only takes over another's failure is in the figure already.
    properties = [name for name in _own_failures(audit) if name not in bugs and name not in audit.comparisons]
    _details(audit, "Properties, which a correct method may have:", properties, out)
    undecided: dict[str, list[str]] = {}
    for name in with_verdict("inconclusive"):
        undecided.setdefault(audit.outcomes[name].detail, []).append(name)
    folded = [f"Inconclusive: {', '.join(names)}: {detail}." for detail, names in undecided.items()]
    for title, verdict in (("Passed", "passes"), ("Not applicable", "not applicable")):
        if names := with_verdict(verdict):
            folded.append(f"{title}: {', '.join(names)}.")
    if folded:
        _paragraph(folded, out)

    witnesses = [line for name, outcome in _own_failures(audit).items() for line in _witness(name, outcome)]
    if witnesses:
        heading = "Witnesses, where wins[i][j] counts the wins of i over j. --format pytest prints tests."
        _paragraph([heading, *witnesses], out)
    if audit.need:
        _paragraph(_need(audit.need, Target(audit.top)), out)
    if audit.notes:
        _paragraph(audit.notes, out)


def _version(audit: Audit) -> str:
    """The version of the ranker's package. A label with no module is one of our algorithms."""
    return audit.version if ":" in audit.ranker else __version__


def _markdown_table(audits: Sequence[Audit], checks: list[str], with_need: bool) -> str:
    header = ["ranker", "version", *checks]
    if with_need:
        header.append("need")
    rows = []
    for audit in audits:
        row = [Field(audit.ranker, "code"), _version(audit)]
        for name in checks:
            outcome = audit.outcomes[name]
            row.append(Field(str(outcome.cause), "bold") if outcome.verdict == "fails" else outcome.verdict)
        if with_need:
            row.append(f"{audit.need.m:,}" if audit.need and audit.need.m else "–")
        rows.append(row)
    return Table(header, rows, "l").markdown()


def bugs_and_unfinished(audit: Audit) -> tuple[str, str]:
    """Two fields of a table: the bugs with their causes, and the checks for bugs that were cut short."""
    bugs = [f"{name} ({audit.outcomes[name].cause})" for name in audit.bugs]
    unfinished = [name for name, outcome in audit.bug_checks.items() if outcome.cut_short]
    return ", ".join(bugs) or ("inconclusive" if unfinished else "none"), ", ".join(unfinished)


def markdown(audits: Sequence[Audit]) -> str:
    """Tables of the bugs, the cells and the probes, with a row for each of `audits`. They ran the same checks."""
    first = audits[0]
    tables = []
    if first.probes:
        rows = [[Field(audit.ranker, "code"), _version(audit), *bugs_and_unfinished(audit)] for audit in audits]
        tables.append(Table(["ranker", "version", "bugs", "cut short"], rows, "l").markdown())
    if first.cells:
        tables.append(_markdown_table(audits, list(first.cells), with_need=first.need is not None))
    others = [*first.probes, *first.comparisons]
    width = 9  # more checks than this would not fit a page
    for start in range(0, len(others), width):
        tables.append(_markdown_table(audits, others[start : start + width], with_need=False))
    return "\n\n".join(tables)


def pytest_module(audit: Audit) -> str:
    """The tests of all distinct failures in `audit`, which share their helpers."""
    tests = [outcome.regression for outcome in _own_failures(audit).values() if outcome.regression]
    if not tests:
        return "# The audit found no failure."
    shared: dict[str, str] = {}  # each helper's source, by its first line
    bodies = []
    for test in tests:
        own = []
        for helper in test.helpers:
            # A helper that differs, as with weighted rows, is defined inside the test that needs it.
            if shared.setdefault(helper.partition("\n")[0], helper) != helper:
                own.append(helper)
        bodies.append(replace(test, body=[*own, *test.body], imports=[], helpers=[]))
    imports = [line for test in tests for line in test.imports]
    bodies[0] = replace(bodies[0], imports=imports, helpers=list(shared.values()))
    return "\n\n\n".join(part.source.strip() for part in bodies)
