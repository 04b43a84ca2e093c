"""A benchmark in the terminal, in Markdown and in LaTeX."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from rich.text import Text

from rankagg.benchmarking.results import Benchmark
from rankagg.report.benchmark import tables
from rankagg.report.benchmark.tables import BOUND, SUMMARY_HEADERS, Cell, NeedTable
from rankagg.report.terminal import console, inert, table

_OVERALL = "Over every family, size, design and target (the median leaves out uneven sampling)"
_LATEX = {
    **{character: "\\" + character for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"$\sim$",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "-": "-{}",  # two would join into a dash
    "–": "--",
    "†": r"\dag{}",
}


def _heading(result: Benchmark, needs: NeedTable) -> str:
    return f"Comparisons for {100 * (1 - result.settings['delta']):g}% recovery: {needs.title}"


def print_summary(result: Benchmark, page: str) -> None:
    """What the run found, and where its `page` is."""
    screen = console()
    for needs in tables.leading_tables(result):
        lines: list[list[object]] = [[BOUND, *needs.bounds]]
        for name, cells in needs.lines.items():
            lines.append([name, *(Text(cell.text + ("*" if cell.is_best else " ")) for cell in cells)])
        headers = [family.replace("-", " ") for family in needs.families]  # so that they can wrap
        screen.print(_heading(result, needs), style="bold", soft_wrap=True)
        screen.print(table(["", *headers], lines, right=headers))
        for mark, meaning in [
            ("*", "No ranker is clearly better, by the paired test or by the intervals."),
            *needs.notes,
        ]:
            screen.print(f"{mark} {meaning}", soft_wrap=True)
        screen.print()
    screen.print(_OVERALL, style="bold", soft_wrap=True)
    screen.print(table(SUMMARY_HEADERS, tables.summary_lines(result), right=SUMMARY_HEADERS[1:]), "")
    own, scores = tables.head_to_head(result)
    if scores:
        screen.print("How often yours, in the column, is really better : really worse than the row", style="bold")
        screen.print(table(["than", *own], scores, right=own), "")
    for sentence in tables.troubles(result.rows):
        screen.print(sentence, soft_wrap=True)
    if result.resumed:
        screen.print(f"{result.resumed} points came from an earlier run.")
    screen.print(f"Open {inert(page)} for the intervals, the curves and the other tables.", soft_wrap=True)


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", inert(text))


def _markdown_table(headers: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(headers) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [headers, rule, *lines])


def markdown(result: Benchmark) -> str:
    """The tables that the terminal shows first."""

    def shown(cell: Cell) -> str:
        text = _markdown_text(cell.text)
        return f"**{text}**" if cell.is_best else text

    parts = []
    for needs in tables.leading_tables(result):
        lines = [[_markdown_text(name), *map(shown, cells)] for name, cells in needs.lines.items()]
        parts.append(f"{_heading(result, needs)}. In bold, no ranker is clearly better.")
        parts.append(_markdown_table(["ranker", *needs.families], [[f"*{BOUND}*", *needs.bounds], *lines]))
        parts += [_markdown_text(f"{mark} {meaning}") for mark, meaning in needs.notes]
    parts.append(f"{_OVERALL}:")
    summary = [[_markdown_text(text) for text in line] for line in tables.summary_lines(result)]
    parts.append(_markdown_table(SUMMARY_HEADERS, summary))
    return "\n\n".join(parts + [_markdown_text(sentence) for sentence in tables.troubles(result.rows)])


def _latex_character(character: str) -> str:
    """pdfLaTeX stops at a character that its fonts lack, so any but the Western accented letters is spelled out."""
    if character in _LATEX:
        return _LATEX[character]
    is_accented = ord(character) <= 0xFF and unicodedata.normalize("NFD", character)[0].isascii()
    return character if is_accented else f"[U+{ord(character):04X}]"


def _latex_text(text: str) -> str:
    """In braces, since LaTeX would read a leading [ or * as part of the line break before it."""
    return "{" + "".join(map(_latex_character, inert(text))) + "}"


def _latex_cell(cell: Cell) -> str:
    text = _latex_text(cell.text)
    return rf"\textbf{text}" if cell.is_best else text


def _latex_table(result: Benchmark, needs: NeedTable) -> str:
    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    caption = f"{_heading(result, needs)}, with 95% intervals. In bold, no ranker is clearly better."
    caption += "".join(f" {mark} {meaning}" for mark, meaning in needs.notes)
    body = []
    for name, cells in needs.lines.items():
        body.append(line([_latex_text(name), *map(_latex_cell, cells)]))
        if any(cell.interval for cell in cells):
            body.append(line(["", *(r"\scriptsize" + _latex_text(cell.interval) for cell in cells)]))
    return "\n".join(
        [
            r"\begin{table}[!htbp]",
            r"\centering",
            rf"\caption{_latex_text(caption)}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * len(needs.families)}}}",
            r"\toprule",
            line(map(_latex_text, ["ranker", *needs.families])),
            r"\midrule",
            line(map(_latex_text, [BOUND, *needs.bounds])),
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    )


def latex(result: Benchmark) -> str:
    """A table for each size, design and target, to `\\input`."""
    parts = [_latex_table(result, needs) for needs in tables.need_tables(result)]
    return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *parts]) + "\n"
