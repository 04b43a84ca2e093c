"""The ledger: for the terminal on one screen, row by row or one claim in full, and as a page."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from typing import Any

import click
from markupsafe import Markup

from rankagg import __version__
from rankagg.checking.ledger import PAPERS, Ledger, Row
from rankagg.report.pages import render
from rankagg.report.rates import rates_image, rates_table
from rankagg.report.tables import Table, aligned, grouped_by, latex_document, latex_text
from rankagg.report.terminal import inert
from rankagg.wording import short


def _compact(value: Any) -> str:
    if isinstance(value, dict):
        return witness_text(value)
    if isinstance(value, list):
        return f"[{','.join(map(_compact, value))}]"
    if isinstance(value, int) and value >= 10**9:
        return short(value)
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _is_square(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, list) and len(row) == len(value) for row in value)


def witness_text(witness: dict[str, Any] | None) -> str:
    """A case on one line. `U(x,y,z)` is the P with these entries above its diagonal, and a uniform μ is left out."""
    parts = []
    for name, value in (witness or {}).items():
        if name == "P" and _is_square(value):
            upper = [entry for i, row in enumerate(value) for entry in row[i + 1 :]]
            parts.append(f"P=U({','.join(map(_compact, upper))})")
        elif isinstance(value, dict):
            parts.append(witness_text(value))
        elif not (name == "mu" and isinstance(value, list) and len(set(map(str, value))) == 1):
            parts.append(f"{name}={_compact(value)}")
    return " ".join(parts)


def witness_parts(witness: dict[str, Any] | None) -> tuple[dict[str, list[list[str]]], str]:
    """The matrices of a case, by name and as text, and the rest of it on one line."""
    witness = witness or {}
    matrices = {
        name: [[_compact(entry) for entry in row] for row in value]
        for name, value in witness.items()
        if (name in ("P", "p_hat") or name.startswith("Q")) and value and _is_square(value)
    }
    return matrices, witness_text({name: value for name, value in witness.items() if name not in matrices})


FIGURE = "figure-1"
ATLAS = "atlas"
ASIDES = "(various ids)"
FAMILY_TITLES = {
    "beyond": "Results beyond the paper",
    "rates": "The paper's exponents",
    "sharp": "The sharper bounds",
    "information": "The lower bound",
    "later": "Results after later papers",
    "adaptive": "Adaptive algorithms",
    "mallows": "Mallows models and consensus",
    ATLAS: "The atlas",
    ASIDES: "Our own, beside a paper's statement",
}
"""The titles of our own families of further results. The last is for those whose id starts with a statement's."""
YES = "✓"
NO = "✗"
SAMPLED = "~"
SURPRISE = "!"


@dataclass(frozen=True)
class RowGroup:
    """Rows that share a line."""

    label: str
    title: str
    rows: list[Row]

    @property
    def passed(self) -> bool:
        return all(row.as_expected for row in self.rows)

    @property
    def headroom(self) -> float | None:
        return max((row.headroom for row in self.rows if row.headroom), default=None)


@dataclass(frozen=True)
class TickGrid:
    """For each algorithm and condition, the rows of its targets."""

    conditions: list[str]
    cells: dict[str, dict[str, list[Row]]]


def _shared_id(rows: Sequence[Row]) -> str:
    """The id that selects them all."""
    parts_at_each_depth = zip(*(row.id.split("/") for row in rows))
    shared = takewhile(lambda parts: len(set(parts)) == 1, parts_at_each_depth)
    return "/".join(parts[0] for parts in shared) or rows[0].id


def _by_summary(rows: Iterable[Row]) -> list[RowGroup]:
    groups = grouped_by(rows, lambda row: row.summary or row.statement)
    return [RowGroup(_shared_id(own), summary, own) for summary, own in groups.items()]


def _is_cell(row: Row, family: str) -> bool:
    return row.family == family and row.kind != "caveat" and row.id.count("/") >= 2


def _grid(rows: Sequence[Row], family: str) -> TickGrid | None:
    """From the ids FAMILY/ALGORITHM/CONDITION, perhaps with a target after them."""
    own = [row for row in rows if _is_cell(row, family)]
    if not own:
        return None
    from rankagg.algorithms.registry import ALGORITHMS
    from rankagg.model.conditions import CONDITIONS

    by_algorithm = grouped_by(own, lambda row: row.id.split("/")[1])
    met = {row.id.split("/")[2] for row in own}
    cells = {
        name: grouped_by(sorted(by_algorithm[name], key=lambda row: row.id), lambda row: row.id.split("/")[2])
        for name in ALGORITHMS
        if name in by_algorithm
    }
    return TickGrid([name for name in CONDITIONS if name in met], cells) if cells else None


def tick(row: Row) -> str:
    """A cell of Figure 1, as the paper draws it."""
    if not row.as_expected:
        return SURPRISE
    return YES if row.converges else NO


def graded_tick(row: Row) -> str:
    """A cell of the atlas, where a tick needs a proof for any number of items."""
    if tick(row) != YES:
        return tick(row)
    return YES if row.evidence == "proved" and row.proved_up_to is None else SAMPLED


def headroom_text(headroom: float | None) -> str:
    """Such as 1.2×, 350× or 3e10×. Where it is large, only its order of size matters."""
    return short(headroom, 2 if headroom < 10_000 else 1) + "×" if headroom else ""


def tally(rows: Sequence[Row]) -> str:
    verdicts = Counter(row.verdict for row in rows)
    return ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())


class Outline:
    """Each row is in just one part."""

    def __init__(self, ledger: Ledger) -> None:
        rows = ledger.rows
        by_kind = grouped_by(rows, lambda row: row.kind)
        self.surprises = [row for row in rows if not row.as_expected]
        self.figure = _grid(rows, FIGURE)
        self.atlas = _grid(rows, ATLAS)
        self.rates = rates_table(rows)

        listed = [row for row in by_kind.get("statement", []) if not (self.figure and _is_cell(row, FIGURE))]
        self.papers = {paper: _by_summary(own) for paper, own in grouped_by(listed, lambda row: row.paper).items()}

        by_id = {row.id: row for row in rows}
        self.errata = [(row, by_id.get(f"{row.id}/repaired")) for row in by_kind.get("erratum", [])]
        """Each with the row of its repair, if that ran."""
        self.caveats = _by_summary(by_kind.get("caveat", []))

        repairs = {repair.id for _, repair in self.errata if repair}
        further = [row for row in by_kind.get("further", []) if row.id not in repairs]
        families = grouped_by(further, lambda row: ASIDES if row.paper in PAPERS else row.family)
        self.families = [RowGroup(family, FAMILY_TITLES.get(family, ""), own) for family, own in families.items()]
        if self_tests := by_kind.get("self-test"):
            self.families.append(RowGroup("property", "Self-tests of rankagg", self_tests))


COLUMN = 50
LABEL = 16
"""A paper's statements stand in two columns, each with a label and a few words."""
_COLOURS = {YES: "green", NO: "yellow", SURPRISE: "red"}


def _wrapped(text: str, indent: str = "", first: str | None = None) -> list[str]:
    first = indent if first is None else first
    return textwrap.wrap(
        inert(text), 2 * COLUMN, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False
    )


def _mark(passed: bool) -> str:
    return YES if passed else SURPRISE


def _grid_lines(grid: TickGrid, mark: Callable[[Row], str], title: str, *notes: str) -> list[str]:
    rows = [
        [name, *(" / ".join(map(mark, own.get(condition, []))) for condition in grid.conditions)]
        for name, own in grid.cells.items()
    ]
    return Table(["", *map(str.upper, grid.conditions)], rows, "l", title, notes).lines()


def _figure(grid: TickGrid) -> list[str]:
    title = f"Figure 1: {YES} converges to an optimal order, {NO} need not (btl-ml as repaired; no ties for svm)"
    return _grid_lines(grid, tick, title)


def _atlas(grid: TickGrid) -> list[str]:
    title = "The atlas: the whole order / the winner, whatever μ is. CONDORCET gives only a winner."
    key = f"{YES} proved for any number of items; {SAMPLED} no counterexample in the cases tried; {NO} a witness"
    return _grid_lines(grid, graded_tick, title, key)


def _statements(paper: str, groups: Sequence[RowGroup]) -> list[str]:
    families = {group.rows[0].family for group in groups}
    prefix = f"{families.pop()}/" if len(families) == 1 and len(groups) > 1 else ""
    entries = []
    for group in groups:
        entry = f"{_mark(group.passed)} {group.label.removeprefix(prefix):<{LABEL}} {inert(group.title)}"
        headroom = headroom_text(group.headroom)
        room = COLUMN - 1 - len(headroom)  # one space parts the columns
        entries.append(entry[:room].ljust(room) + headroom)
    heading = inert(paper or "Statements")
    if prefix:
        heading += f", ids from {prefix}"
    if any(group.headroom for group in groups):
        heading += ": N× is how much smaller the sample size could be on w = 1..5"
    return [heading, *_two_columns(entries)]


def _two_columns(entries: Sequence[str]) -> list[str]:
    half = (len(entries) + 1) // 2
    return [
        f"{left:<{COLUMN - 1}} {right}" for left, right in zip_longest(entries[:half], entries[half:], fillvalue="")
    ]


def _noted(mark: str, label: str, text: str) -> list[str]:
    lead = f"{mark} {inert(label):<21} "
    return _wrapped(text, " " * len(lead), lead)


def _errata(outline: Outline) -> list[str]:
    lines = []
    if outline.errata:
        lines.append(f"Errata: {NO} false as printed, on a witness")
    for row, repair in outline.errata:
        text = row.summary or row.statement
        if repair:
            text += f"; repair {_mark(repair.as_expected)}"
        if repair and repair.headroom:
            text += f" {headroom_text(repair.headroom)}"
        lines += _noted(NO if row.as_expected else SURPRISE, row.id, text)
    if outline.caveats:
        lines.append("Caveats: no error in the paper, but a limit that a witness shows")
    for group in outline.caveats:
        lines += _noted(_mark(group.passed), group.label, group.title)
    return lines


def _family(group: RowGroup) -> str:
    proved = sum(row.evidence == "proved" for row in group.rows)
    proofs = f" ({proved} by a proof)" if proved else ""
    return f"{_mark(group.passed)} {inert(group.label):<{LABEL}} {tally(group.rows)}{proofs}"


def _overview(outline: Outline) -> list[list[str]]:
    parts = [_statements(paper, groups) for paper, groups in outline.papers.items()] or [[]]
    if outline.rates:  # beside the paper whose rates they are
        parts[0] += outline.rates.lines()
    if outline.figure:
        parts.insert(0, _figure(outline.figure))
    parts.append(_errata(outline))
    if outline.families:
        heading = "Further results and self-tests, by the start of their ids"
        parts.append([heading, *_two_columns([_family(group) for group in outline.families])])
    return parts


def evidence_text(row: Row) -> str:
    return f"proved to {row.proved_up_to}" if row.proved_up_to else row.evidence


def _row_by_row(rows: Sequence[Row]) -> list[str]:
    def line(claim: str, verdict: str, evidence: str, cases: str, trials: str, closest: str, headroom: str) -> str:
        return f"{claim:<38} {verdict:<12} {evidence:<12} {cases:>6} {trials:>10} {closest:>7} {headroom:>8}"

    lines = [line("claim", "verdict", "evidence", "cases", "trials", "closest", "headroom")]
    for row in rows:
        verdict = row.verdict if row.as_expected else row.verdict.upper()
        trials = f"{row.trials:,}" if row.trials else ""
        closest = "" if row.closest is None else f"{row.closest:g}"
        headroom = headroom_text(row.headroom)
        lines.append(line(inert(row.id), verdict, evidence_text(row), f"{row.cases:,}", trials, closest, headroom))
        witness = textwrap.shorten(witness_text(row.witness), 170, placeholder=" ... (whole in the JSON)")
        lines += _wrapped("; ".join(filter(None, [witness, row.note])), " " * 4)
    return lines


def _surprise(row: Row) -> list[str]:
    lines = _wrapped(f"{SURPRISE} {row.id} is {row.verdict.upper()}, not {row.expected}: {row.statement}", "  ", "")
    if row.witness:
        lines += _wrapped(witness_text(row.witness), " " * 10, "  case:   ")
    for part in [*row.frames, *row.note.splitlines()]:
        lines += _wrapped(part, "  ")
    if row.replay:
        lines.append(f"  replay: {inert(row.replay)}")  # on one line, to be pasted
    return lines


def _coloured(line: str) -> str:
    return "".join(click.style(letter, fg=_COLOURS[letter]) if letter in _COLOURS else letter for letter in line)


def ledger_text(ledger: Ledger, *, all_rows: bool = False, colour: bool = False) -> str:
    """The ledger on about one screen or, with `all_rows`, row by row. Each surprise follows in full."""
    outline = Outline(ledger)
    only_atlas = outline.atlas is not None and all(row.family == "atlas" for row in ledger.rows)
    row_by_row = all_rows or len(ledger.rows) <= 25  # so few fit a screen one by one
    parts = []
    if row_by_row:
        parts += [_row_by_row(ledger.rows), outline.rates.lines() if outline.rates else []]
    elif not only_atlas:
        parts += _overview(outline)
    if outline.atlas and (only_atlas or all_rows):
        parts.append(_atlas(outline.atlas))

    outcome = f"{len(outline.surprises)} NOT" if outline.surprises else "all"
    closing = [
        f"{tally(ledger.rows)}; {outcome} as expected (seed {ledger.seed}).",
        "Supported: no counterexample in the cases tried, or a confirmed witness. Only 'proved' is proof.",
    ]
    if row_by_row and any(row.closest is not None for row in ledger.rows):
        closing.append("Closest: the greatest value ÷ bound, or failure rate ÷ δ, that a case reached.")
    if row_by_row and any(row.witness for row in ledger.rows):
        closing.append("U(...) lists P above its diagonal, where P[i,j] is the probability that j beats i.")
    if not row_by_row:
        closing.append("For more, `rankagg verify` takes --all-rows, --explain ID and --html FILE.")
    parts += [closing, *map(_surprise, outline.surprises)]
    text = "\n\n".join("\n".join(line.rstrip() for line in part) for part in parts if part)
    return _coloured(text) if colour else text


def list_text(rows: Sequence[Row]) -> str:
    """Each claim's id and kind, over its statement."""
    return "\n".join(line for row in rows for line in [f"{row.id} ({row.kind})", *_wrapped(row.statement, " " * 4)])


def explanation(row: Row, instances: Sequence[str], place: str, proof: Mapping[str, str] | None) -> str:
    """All that is known of a claim before it runs: its row, its cases, where its check is, and any proof."""
    source = f"{row.paper}, {PAPERS[row.paper]}" if row.paper in PAPERS else row.paper
    facts = {
        "statement": row.statement,
        "in short": row.summary,
        "sample size": row.size,
        "kind": f"{row.kind}, expected to be {row.expected}",
        # Our own result may stand beside a paper's statement, but is not the paper's.
        "beside" if row.kind == "further" and row.paper in PAPERS else "paper": source,
        "where": row.where,
    }
    matrices, rest = witness_parts(row.witness)
    facts["witness"] = rest
    lines = [row.id]
    for name, fact in facts.items():
        lead = f"  {name + ':':<13}"
        lines += _wrapped(fact, " " * len(lead), lead)
    if instances:
        lines.append("  instances:")
    for instance in instances:
        lines += _wrapped(instance, " " * 6, " " * 4)
    for name, entries in matrices.items():
        meaning = "" if name.startswith("Q") else ", where [i, j] is the probability that j beats i"
        lines += [f"  the witness's {name}{meaning}:", *aligned(entries, " " * 4)]
    lines.append(f"  check:       {inert(place)}")
    if proof:
        lines += ["", *(f"  {inert(line)}" for line in proof["text"].split("\n"))]
    return "\n".join(lines)


def proofs_in_latex(rows: Sequence[Row], proofs: Mapping[str, Mapping[str, str] | None]) -> str:
    """A whole document that needs no package. `proofs` has, by id, what each claim's `About.proof` gave."""
    body = []
    for row in rows:
        proof = proofs[row.id]
        body += [rf"\subsection*{latex_text(row.id)}", proof["latex"] if proof else "It has no written proof."]
    return latex_document(body)


def ledger_section(ledger: Ledger) -> Markup:
    """The whole ledger as HTML, for its own page and for that of `reproduce`."""
    return render(
        "ledger_section.html",
        ledger=ledger,
        parts=Outline(ledger),
        papers=PAPERS,
        tally=tally,
        headroom_text=headroom_text,
        tick=tick,
        graded_tick=graded_tick,
        evidence_text=evidence_text,
        witness_parts=witness_parts,
        rates_image=rates_image,
    )


def ledger_page(ledger: Ledger) -> str:
    return render("ledger.html", ledger=ledger, section=ledger_section(ledger), version=__version__)
