"""One table, in every format. A table holds plain text, and each format has one escaper, so a name stays a name.

The terminal's escaper is `inert`, on which the others build. That of HTML is in `pages.py`, and templates/table.html
draws the table there.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from rankagg.report.terminal import inert

Row = TypeVar("Row")
Key = TypeVar("Key")


class Field(NamedTuple):
    text: str
    style: str = ""
    """Words such as "bold", "italic", "code" or "red". Each format uses those it knows; in HTML they are classes."""
    detail: str = ""
    """A small line under the text, in HTML and LaTeX."""
    hint: str = ""
    """What HTML shows under the pointer."""


@dataclass(frozen=True)
class Table:
    """Rows of `Field`s, or of values that stand as their text. In HTML, a row of one field heads those under it.

    >>> print(Table(["item", "wins"], [["a|b", Field("3", "bold")]]).markdown())
    | item | wins |
    | --- | --: |
    | a\\|b | **3** |
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    align: str = "lr"
    """For each column, l or r. The last letter holds for all further columns."""
    title: str = ""
    notes: Sequence[str] = ()

    @property
    def sides(self) -> str:
        return self.align.ljust(len(self.headers), self.align[-1])[: len(self.headers)]

    @property
    def fields(self) -> list[list[Field]]:
        return [[value if isinstance(value, Field) else Field(str(value)) for value in row] for row in self.rows]

    def __rich__(self) -> rich.table.Table:
        """The rows alone, folded to a console's width."""
        drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for header, side in zip(self.headers, self.sides):
            drawn.add_column(Text(inert(header)), justify="left" if side == "l" else "right", overflow="fold")
        for row in self.fields:
            drawn.add_row(*(Text(inert(field.text), field.style) for field in row))
        return drawn

    def show(self, out: Console) -> None:
        """Print it between its title and its notes, and leave a blank line."""
        if self.title:
            out.print(inert(self.title), style="bold", soft_wrap=True)
        out.print(self)
        out.print(*map(inert, self.notes), "", sep="\n", soft_wrap=True)

    def lines(self) -> list[str]:
        """As plain text, for where there is no console."""
        texts = [[*map(inert, self.headers)], *([inert(field.text) for field in row] for row in self.fields)]
        widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]

        def padded(text: str, width: int, side: str) -> str:
            space = " " * (width - cell_len(text))
            return text + space if side == "l" else space + text

        body = ["  " + "   ".join(map(padded, row, widths, self.sides)) for row in texts]
        title = [inert(self.title)] if self.title else []
        return [*title, *body, *(f"  {inert(note)}" for note in self.notes)]

    def markdown(self) -> str:
        rule = ["---" if side == "l" else "--:" for side in self.sides]
        rows = [map(markdown_text, self.headers), rule, *(map(_markdown_field, row) for row in self.fields)]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        title = [markdown_text(f"{self.title}:")] if self.title else []
        return "\n\n".join([*title, body, *map(markdown_text, self.notes)])

    def latex(self) -> str:
        """A float that needs booktabs and graphicx. It shrinks if it is wider than the text."""

        def line(fields: Iterable[str]) -> str:
            return " & ".join(fields) + r" \\"

        body = []
        for row in self.fields:
            body.append(line(map(_latex_field, row)))
            if any(field.detail for field in row):
                body.append(line(r"\scriptsize" + latex_text(field.detail) for field in row))
        caption = " ".join([f"{self.title}.", *self.notes])
        return "\n".join(
            [
                r"\begin{table}[!htbp]",
                r"\centering",
                rf"\caption{latex_text(caption)}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{self.sides}}}",
                r"\toprule",
                line(map(latex_text, self.headers)),
                r"\midrule",
                *body,
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table}",
            ]
        )


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", inert(text))


def _markdown_field(field: Field) -> str:
    # Nothing can be escaped between backticks, so only a plain name goes there.
    if field.style == "code" and re.fullmatch(r"[\w.:/-]+", field.text):
        return f"`{field.text}`"
    mark = {"bold": "**", "italic": "*"}.get(field.style, "")
    return mark + markdown_text(field.text) + mark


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


def _latex_character(character: str) -> str:
    """pdfLaTeX stops at a character that its fonts lack, so any but the Western accented letters is spelled out."""
    if character in _LATEX:
        return _LATEX[character]
    is_accented = ord(character) <= 0xFF and unicodedata.normalize("NFD", character)[0].isascii()
    return character if is_accented else f"[U+{ord(character):04X}]"


def latex_text(text: str) -> str:
    """In braces, since LaTeX would read a leading [ or * as part of a line break before it. It needs no package."""
    return "{" + "".join(map(_latex_character, inert(text))) + "}"


def latex_document(body: Iterable[str]) -> str:
    """It needs no package, so that its body can be pasted into another."""
    return "\n".join([r"\documentclass{article}", r"\begin{document}", r"\sloppy", *body, r"\end{document}"])


def _latex_field(field: Field) -> str:
    return {"bold": r"\textbf", "italic": r"\textit"}.get(field.style, "") + latex_text(field.text)


def _csv_field(value: object) -> str:
    """Text is always quoted, so that a spreadsheet which splits at semicolons starts no field inside it."""
    if value is None:
        return ""
    if isinstance(value, (float, int, Real)):  # the first two are far quicker to tell
        return str(value)
    is_formula = str(value).lstrip().startswith(tuple("=+-@＝＋－＠"))
    text = ("'" if is_formula else "") + inert(value)
    return '"' + text.replace('"', '""') + '"'


def csv_file(records: Iterable[Mapping[str, Any]]) -> bytes:
    """The first record's keys, which are our own words, are the header. A would-be formula gets an apostrophe."""
    header: list[str] = []
    lines = []
    for record in records:
        if not header:
            header = list(record)
            lines.append(",".join(header) + "\n")
        lines.append(",".join([_csv_field(record.get(name)) for name in header]) + "\n")
    return "".join(lines).encode()


def aligned(fields: list[list[str]], indent: str) -> list[str]:
    """The lines of a matrix, with every column as wide as the widest field."""
    width = max(len(field) for row in fields for field in row)
    return [indent + "  ".join(field.rjust(width) for field in row) for row in fields]


def grouped_by(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    """The groups are in the order in which they first appear."""
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def by_columns(records: Iterable[dict[str, Any]], *columns: str) -> dict[Any, list[dict[str, Any]]]:
    """Grouped by the value of one column, or by the tuple of several."""
    return grouped_by(records, itemgetter(*columns))
