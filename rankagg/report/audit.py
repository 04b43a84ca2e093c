"""An audit for the terminal, as a Markdown table, and as tests."""

import importlib.metadata
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from rankagg.auditing.results import CELLS, PROBES, Audit, Outcome, SampleNeed
from rankagg.report.terminal import inert, table

_STYLES = {"passes": "green", "fails": "bold red", "inconclusive": "yellow"}


def _need(need: SampleNeed) -> list[str]:
    weights = ", ".join(map(str, need.weights))
    own = f"{need.m:,} ({need.interval[0]:,} to {need.interval[1]:,})" if need.m and need.interval else need.reason
    return [
        f"Comparisons needed for the right order {1 - need.delta:.0%} of the time, at BTL weights {weights}:",
        f"  this ranker: {own}",
        "  " + ", ".join(f"{name} {m:,}" for name, m in need.references.items()),
    ]


def _witness(name: str, outcome: Outcome) -> list[str]:
    if outcome.witness is None or outcome.found_in:
        return []
    shown = outcome.witness.to_dict()
    scores = ", ".join(f"{score:.4g}" for score in outcome.witness.scores)
    facts = [f"right order {shown['order']}"] * bool(shown["order"])
    facts += [f"scores {scores}"] * (outcome.cause not in ("crash", "time-out"))
    return [f"  {name}: wins = {shown['wins']}", *[f"    {'; '.join(facts)}"] * bool(facts)]


def show(audit: Audit, out: Console) -> None:
    out.print(inert(f"Audit of {audit.ranker}, called as {audit.convention.signature}"), end="\n\n")
    outcomes = audit.cells | audit.probes
    rows = [
        (
            name,
            Text(o.verdict, _STYLES[o.verdict]),
            o.cause or "",
            f"as in {o.found_in}" if o.found_in in outcomes else o.detail,
        )
        for name, o in outcomes.items()
    ]
    out.print(table(["check", "verdict", "cause", "detail"], rows))
    witnesses = [line for name, outcome in outcomes.items() for line in _witness(name, outcome)]
    if witnesses:
        witnesses = [
            "Witnesses, where wins[i][j] counts the wins of i over j. --format pytest prints tests.",
            *witnesses,
        ]
    for lines in (witnesses, _need(audit.need) if audit.need else [], audit.notes):
        if lines:
            out.print("\n" + "\n".join(map(inert, lines)), soft_wrap=True)


def _version(ranker: str) -> str:
    try:
        return importlib.metadata.version(ranker.partition(":")[0].partition(".")[0] if ":" in ranker else "rankagg")
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return ""


def _code(text: str) -> str:
    return "`" + inert(text).replace("`", "'").replace("|", r"\|") + "`"


def markdown(audits: Sequence[Audit]) -> str:
    """One row a ranker: a table of the cells, and one of the probes."""
    tables = []
    for checks in (CELLS, PROBES):
        if not (names := [name for name in checks if name in audits[0].outcomes]):
            continue
        need = checks is CELLS and audits[0].need is not None
        rows = [["ranker", "version", *names, *["need"] * need]]
        rows.append(["---"] * len(rows[0]))
        for audit in audits:
            outcomes = [audit.outcomes[name] for name in names]
            words = [f"**{o.cause}**" if o.verdict == "fails" else o.verdict for o in outcomes]
            m = f"{audit.need.m:,}" if audit.need and audit.need.m else "–"
            rows.append([_code(audit.ranker), _version(audit.ranker), *words, *[m] * need])
        tables.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(tables)


def pytest_module(audit: Audit) -> str:
    """The tests of all distinct failures, which share their helpers."""
    tests = [o.test for o in audit.outcomes.values() if o.test and o.found_in not in audit.outcomes]
    if not tests:
        return "# The audit found no failure."
    blocks = [test.strip().split("\n\n\n") for test in tests]
    imports = dict.fromkeys(line for block in blocks for line in block[0].split("\n"))
    *helpers, _ = blocks[0][1:]
    # A test whose helpers differ, as the weights' do, brings its own.
    parts = ["\n".join(imports), *helpers]
    for _, *own, test in blocks:
        head, _, body = test.partition("\n")
        nested = [f"    {line}" for part in own if part not in helpers for line in part.split("\n")]
        parts.append("\n".join([head, *nested, body]))
    return "\n\n\n".join(parts)
