"""A leaderboard as a picture."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from rankagg.errors import InputError
from rankagg.files import write_whole
from rankagg.leaderboard.board import Entry, Leaderboard
from rankagg.report.leaderboard import group_titles, record, sections
from rankagg.report.plots import legible, saved
from rankagg.report.terminal import inert
from rankagg.wording import percent

MAX_ROWS = 150
_STYLE = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "font.size": 9}
"""A name with `$` in it is no formula, and the text of an SVG stays text."""


def plot_format(path: str | Path) -> str:
    """The format that the suffix of `path` asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise InputError(f"a plot's name must end in .png, .svg or .pdf, but is {path}")
    return suffix[1:]


def write_plot(board: Leaderboard, path: str | Path, top: int = 0) -> None:
    """Draw the first `top` items of the `board` (0 for all), and at most `MAX_ROWS`, into the file at `path`."""
    kind = plot_format(path)
    rows = min(top or MAX_ROWS, MAX_ROWS)
    names = [entry.item for k, entry in enumerate(board.items) if k < rows or not entry.rank]  # a heading may name one
    with matplotlib.rc_context(_STYLE), legible(names, kind) as spell:  # type: ignore[arg-type]
        spelled = replace(board, items=tuple(replace(entry, item=spell(entry.item)) for entry in board.items))
        write_whole(path, saved(_figure(spelled, spelled.items[:rows]), kind))


def _figure(board: Leaderboard, shown: tuple[Entry, ...]) -> Figure:
    has_ranges = any(entry.tier for entry in shown)
    widths = [2, 1] if has_ranges else [2]
    figure = Figure(layout="constrained")
    panels = figure.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)[0]
    scores, ranks = panels[0], panels[-1]
    labels, rows = _draw_rows(board, shown, scores, ranks)

    confidence = percent(board.confidence)
    scale = inert(board.scale.meaning)
    if any(entry.se is not None for entry in shown):
        scale += f", with {confidence} interval"
    scores.set_xlabel(scale)
    scores.set_yticks(list(labels), list(labels.values()))
    scores.set_ylim(rows - 0.4, -0.8)  # row 0 is at the top
    if has_ranges:
        ranks.set_xlabel(f"rank, {confidence} for all items at once\n(the colour changes with the tier)")
        ranks.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ranks.set_xlim(left=0.4)
    if len(shown) < len(board.items):
        scores.set_title(f"The first {len(shown)} of {len(board.items):,} items", loc="left")
    for panel in panels:
        panel.spines[["top", "right", "left"]].set_visible(False)
        panel.tick_params(axis="y", length=0)
        panel.grid(axis="x", color="#e8e8e8")
        panel.set_axisbelow(True)

    longest_name = max(map(cell_len, labels.values()))  # a Chinese character is twice as wide
    figure.set_size_inches(8.2 + 0.07 * longest_name, 1.1 + 0.21 * rows)  # so the panels keep their scale
    return figure


def _draw_rows(board: Leaderboard, shown: tuple[Entry, ...], scores: Axes, ranks: Axes) -> tuple[dict[int, str], int]:
    """Gives the name in each row that holds an item, and the number of rows with the headings."""
    titles = group_titles(board)
    labels = {}
    row = 0
    for group, entries in sections(shown):
        if len(board.groups) > 1:
            heading = f"Group {group}: {titles[group]}" if group else "With no finite score"
            _write(scores, row, _short(heading, 70), weight="bold")
            row += 1
        for entry in entries:
            labels[row] = _short(entry.item, 40)
            if entry.score is None:
                remark = f"{record(entry)}; {titles[entry.group]}"
                _write(scores, row, _short(remark, 80), color="#555")
            else:
                _draw_entry(entry, entry.score, row, scores, ranks)
            row += 1
    return labels, row


def _draw_entry(entry: Entry, score: float, row: int, scores: Axes, ranks: Axes) -> None:
    colour = "#1f5fa8" if (entry.tier or 1) % 2 else "#c2571a"  # so that each border between tiers shows
    scores.plot(score, row, "o", color=colour, markersize=4.5)
    if entry.low is not None and entry.high is not None:
        scores.plot([entry.low, entry.high], [row, row], color=colour, linewidth=1.5)
    if entry.best_rank and entry.worst_rank and entry.rank:
        overhang = 0.45  # so that a range of one rank still shows
        width = entry.worst_rank - entry.best_rank + 2 * overhang
        ranks.barh(row, width, height=0.6, left=entry.best_rank - overhang, color=colour, alpha=0.3)
        ranks.plot(entry.rank, row, "o", color=colour, markersize=3.5)


def _write(panel: Axes, row: int, text: str, **style: Any) -> None:
    """Text in a row, at the panel's left edge whatever its scale."""
    across = panel.get_yaxis_transform()
    panel.text(0.01, row, text, transform=across, va="center", in_layout=False, **style)


def _short(text: str, most: int) -> str:
    """Cut to the `most` characters that fit."""
    return inert(text if len(text) <= most else text[: most - 1] + "…")
