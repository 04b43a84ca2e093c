"""What `rankagg reproduce` writes and prints."""

import base64
import csv
import html
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
import numpy as np

from rankagg.checking.ledger import Ledger
from rankagg.experiments.instances import BORDA_GAP
from rankagg.experiments.reproduction import Reproduction, versions
from rankagg.experiments.sweeps import DELTA, NEED_FACTOR, Row
from rankagg.report import figures
from rankagg.report.figures import NAMES, magnitude, title
from rankagg.report.ledger import witness_text
from rankagg.report.terminal import console, table, to_json

SLACK_HEADERS = (
    "algorithm",
    "need",
    "95% interval",
    "sharper bound",
    "sharper slack",
    "paper's bound",
    "paper's slack",
)


def file_names(sweeps: Sequence[str]) -> list[str]:
    return ["index.html", "results.json", *(f"{name}.{kind}" for name in sweeps for kind in ("csv", "svg", "png"))]


def document(result: Reproduction, ledger: Ledger | None) -> dict[str, Any]:
    """Every number, with the distributions that gave it. `mu` has one weight for each pair i < j."""
    instances = {
        figure: {name: {"P": d.P, "mu": d.mu[np.triu_indices(d.n, 1)]} for name, d in own.items()}
        for figure, own in result.instances.items()
    }
    return vars(result.settings) | {
        "delta": DELTA,
        "versions": versions(),
        "figures": result.figures,
        "instances": instances,
        "ledger": ledger and ledger.to_dict(),
    }


def _csv(rows: Sequence[Row]) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _slack_cells(row: Row) -> list[str]:
    if row["simulated"] is None:
        return [NAMES[row["algorithm"]], "never", *[""] * 5]
    bounds = (row[key] for key in ("sharp", "sharp_slack", "paper", "paper_slack"))
    need = [magnitude(row["simulated"]), f"{magnitude(row['low'])} to {magnitude(row['high'])}"]
    return [NAMES[row["algorithm"]], *need, *(magnitude(value) if value else "none" for value in bounds)]


def _slack_ranges(rows: Sequence[Row]) -> dict[str, str]:
    found = {kind: [row[f"{kind}_slack"] for row in rows if row[f"{kind}_slack"]] for kind in ("paper", "sharp")}
    return {kind: f"{magnitude(min(own))} to {magnitude(max(own))}" for kind, own in found.items() if own}


def _tally(ledger: Ledger) -> str:
    counts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(row.verdict for row in ledger.rows).most_common())
    surprises = [row.id for row in ledger.rows if not row.as_expected]
    return f"{counts}; " + (f"NOT as expected: {', '.join(surprises)}" if surprises else "all as expected")


def _unsolved(result: Reproduction) -> str:
    rows = [row for own in result.figures.values() for row in own]
    count, runs = (sum(row.get(key, 0) for row in rows) for key in ("unsolved", "trials"))
    return f"A solver gave up on {count:,} of {runs:,} runs, which count as failures." if count else ""


def _typeset(statement: str) -> str:
    """Escape a statement, and lower what follows a one-letter symbol and an underscore, as in P_min."""
    return re.sub(r"(?<![A-Za-z]{2})_([A-Za-z0-9]+)", r"<sub>\1</sub>", html.escape(statement))


def _data_url(content: bytes, kind: str = "image/svg+xml") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def files(
    result: Reproduction, ledger: Ledger | None, command: str, progress: Callable[[int, int], None]
) -> dict[str, bytes]:
    """The content of each of `file_names`. The page comes last, and needs none of the others."""
    written, shown = {"results.json": to_json(document(result, ledger)).encode()}, {}
    for done, (name, rows) in enumerate(result.figures.items()):
        progress(done, len(result.figures))
        plot, numbers = figures.plot(name, rows), _csv(rows)
        written |= {f"{name}.{kind}": content for kind, content in (figures.whole(plot) | {"csv": numbers}).items()}
        shown[name] = {"plot": plot, "panels": figures.pieces(plot), "legend": figures.swatches(plot), "csv": numbers}
    loader = jinja2.PackageLoader("rankagg.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters.update(url=_data_url, witness=witness_text, instance=title, cells=_slack_cells, tally=_tally)
    environment.filters["typeset"] = _typeset
    page = environment.get_template("reproduction.html").render(
        settings=result.settings,
        command=command,
        versions=versions(),
        figures=shown,
        instances=result.instances,
        slack=result.figures.get("slack", []),
        slack_headers=SLACK_HEADERS,
        ranges=_slack_ranges(result.figures.get("slack", [])),
        confidence=f"{1 - DELTA:.0%}",
        borda_gap=BORDA_GAP,
        need_factor=NEED_FACTOR,
        unsolved=_unsolved(result),
        ledger=ledger,
    )
    return written | {"index.html": page.encode()}


def print_summary(result: Reproduction, ledger: Ledger | None, page: object) -> None:
    screen = console()
    if slack := result.figures.get("slack"):
        rows = ([row["instance"], *_slack_cells(row)] for row in slack)
        screen.print(table(["instance", *SLACK_HEADERS], rows, right=SLACK_HEADERS[1:]), "")
    if result.points:
        resumed = f", {result.resumed} of them from an earlier run" if result.resumed else ""
        screen.print(f"Figures: {', '.join(result.figures)} ({result.points} points{resumed}).", soft_wrap=True)
    if unsolved := _unsolved(result):
        screen.print(unsolved, soft_wrap=True)
    if ledger:
        scope = " (a quick run checks only the errata and the printed matrices)" if result.settings.quick else ""
        screen.print(f"Claims{scope}: {_tally(ledger)}.", soft_wrap=True)
    screen.print(f"Open {page}", soft_wrap=True)
