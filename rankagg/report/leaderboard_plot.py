"""A leaderboard as a picture: each score with its interval, and beside it the range of ranks."""

import io
import warnings
from itertools import groupby
from pathlib import Path

from rankagg.errors import InputError
from rankagg.files import write_whole
from rankagg.leaderboard.board import Leaderboard
from rankagg.report.leaderboard import SCALES, group_titles, record
from rankagg.report.terminal import inert

MAX_ROWS = 150
_TIERS = ("#1f5fa8", "#c2571a")


def plot_format(path: str | Path) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise InputError(f"a plot's name must end in .png, .svg or .pdf, but is {path}")
    return suffix[1:]


def write_plot(board: Leaderboard, path: str | Path, top: int = 0) -> None:
    """Draw the first `top` items, and at most `MAX_ROWS`."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    kind, titles = plot_format(path), group_titles(board)
    shown = board.items[: min(top or MAX_ROWS, MAX_ROWS)]
    ranged, rows = any(entry.tier for entry in shown), len(shown)
    style = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "font.size": 9}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("once", "Glyph")
        figure = Figure(layout="constrained")
        axes = figure.subplots(1, 1 + ranged, sharey=True, squeeze=False, width_ratios=[2, 1][: 1 + ranged])[0]
        scores, ranks, labels = axes[0], axes[-1], dict[int, str]()
        across = scores.get_yaxis_transform()
        y = 0
        for group, run in groupby(shown, key=lambda entry: entry.group if entry.rank else None):
            if len(board.groups) > 1:
                heading = f"Group {group}: {titles[group]}" if group else "With no finite score"
                scores.text(0.01, y, _short(heading, 70), transform=across, va="center", weight="bold", in_layout=False)
                y, rows = y + 1, rows + 1
            for entry in run:
                colour, labels[y] = _TIERS[((entry.tier or 1) - 1) % 2], _short(entry.item, 40)
                if entry.score is None:
                    said = _short(f"{record(entry)}; {titles[entry.group]}", 80)
                    scores.text(0.01, y, said, transform=across, va="center", color="#555", in_layout=False)
                else:
                    scores.plot(entry.score, y, "o", color=colour, markersize=4.5)
                if entry.low is not None and entry.high is not None:
                    scores.plot([entry.low, entry.high], [y, y], color=colour, linewidth=1.5)
                if entry.best_rank and entry.worst_rank and entry.rank:
                    width = entry.worst_rank - entry.best_rank + 0.9
                    ranks.barh(y, width, 0.6, entry.best_rank - 0.45, color=colour, alpha=0.3)
                    ranks.plot(entry.rank, y, "o", color=colour, markersize=3.5)
                y += 1
        percent = f"{100 * board.confidence:g}%"
        interval = f", with {percent} interval" if any(entry.se is not None for entry in shown) else ""
        scores.set_xlabel(SCALES[board.method] + interval)
        scores.set_yticks(list(labels), list(labels.values()))
        scores.set_ylim(y - 0.4, -0.8)
        if ranged:
            ranks.set_xlabel(f"rank, {percent} for all items at once\n(the colour changes with the tier)")
            ranks.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            ranks.set_xlim(left=0.4)
        if len(shown) < len(board.items):
            scores.set_title(f"The first {len(shown)} of {len(board.items):,} items", loc="left")
        for panel in axes:
            panel.spines[["top", "right", "left"]].set_visible(False)
            panel.tick_params(axis="y", length=0)
            panel.grid(axis="x", color="#e8e8e8")
            panel.set_axisbelow(True)
        figure.set_size_inches(8.2 + 0.07 * max(map(len, labels.values())), 1.1 + 0.21 * rows)
        figure.savefig(buffer := io.BytesIO(), format=kind, dpi=150)
    write_whole(path, buffer.getvalue())


def _short(text: str, most: int) -> str:
    return inert(text if len(text) <= most else text[: most - 1] + "…")
