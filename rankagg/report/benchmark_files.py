"""What a benchmark writes into its folder: the figures, each as wide as a page of a paper, the page and the data."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from rankagg.benchmarking.problems import SUMMARIES
from rankagg.benchmarking.results import FALSE_DISCOVERY_RATE, Benchmark, Row, key_of
from rankagg.benchmarking.sweeps import Task
from rankagg.report.benchmark import (
    INTERVALS,
    bound_title,
    head_to_head_table,
    latex,
    need_tables,
    setting_title,
    side_by_side,
    summary_table,
    target_title,
    troubles,
    verdicts,
)
from rankagg.report.pages import render
from rankagg.report.plots import GREY, MARKERS, STYLE, column_of, legible, look, saved
from rankagg.report.tables import Table, by_columns, csv_file, grouped_by
from rankagg.report.terminal import inert, to_json
from rankagg.wording import percent, short

LineStyles: TypeAlias = Mapping[str, dict[str, Any]]

_STYLE = STYLE | {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 8, "axes.titlesize": 8.5}
"""A name with `$` in it is no formula. Journals refuse the Type 3 fonts that a PDF would otherwise get."""
_LOSSES = {"kendall": "Kendall distance", "excess_error": "excess error"}
_ADAPTIVE_MARKERS: LineStyles = {
    "knockout": {"color": "#8a5a2b", "marker": ">"},
    "active-ranking": {"color": "#6b8e00", "marker": "p"},
    "quicksort": {"color": "#c2185b", "marker": "H"},
}
_BOUND_LINES: LineStyles = {
    "lower bound": {"color": GREY, "linestyle": ":"},
    "adaptive bound": {"color": GREY, "linestyle": "--", "linewidth": 0.7},
}


@dataclass(frozen=True)
class Drawing(Task):
    """One figure. A run's figures take longer than most rankers do, so the workers draw them."""

    name: str
    setting: tuple[int, str]
    caption: str
    rankers: list[str]
    draw: Callable[[], Figure]

    @property
    def key(self) -> str:
        return self.name

    def result(self) -> dict[str, bytes]:
        """As "svg" and "pdf"."""
        with matplotlib.style.context(["default", _STYLE]), legible(self.rankers, "pdf") as spell:
            figure = self.draw()
            for name in figure.legends[0].get_texts():
                name.set_text(spell(name.get_text()))
            return {kind: saved(figure, kind) for kind in ("svg", "pdf")}


def _line_styles(result: Benchmark) -> LineStyles:
    """The user's rankers are dark, solid and on top."""
    own = zip(itertools.cycle(["#000000", "#b3001b", "#5c4400", "#00474f"]), itertools.cycle("*PXh<"))
    styles = {}
    measured = {row["ranker"] for row in result.curves} | {row["ranker"] for row in result.rows if row["need"]}
    for name in (row["ranker"] for row in result.rankers if row["ranker"] in measured):
        if name in MARKERS:
            styles[name] = look(name) | {"linewidth": 0.9}
            styles[name]["markersize"] *= 0.75
        elif name in _ADAPTIVE_MARKERS:
            styles[name] = _ADAPTIVE_MARKERS[name] | {"markersize": 4.5, "markerfacecolor": "none", "linewidth": 0.9}
        else:
            colour, shape = next(own)
            styles[name] = {"color": colour, "marker": shape, "markersize": 5, "mew": 0, "linewidth": 1.3, "zorder": 3}
    return styles


def _bounds(rows: Sequence[Row]) -> dict[str, dict[str, int]]:
    """By their name in a legend, and then by family."""
    bounds: dict[str, dict[str, int]] = {}
    for row in rows:
        if row["information_bound"]:
            bounds.setdefault(bound_title(row["design"]), {})[row["family"]] = row["information_bound"]
    return bounds


def _figure(styles: LineStyles, rows: Sequence[Row], body_height: float, left: float) -> Figure:
    """A figure with the legend of these `rows` on top, and room for `body_height` inches of panels under it."""
    shown = [name for name in styles if any(row["ranker"] == name for row in rows)]
    handles = [Line2D([], [], **styles[name]) for name in shown]
    handles += [Line2D([], [], **_BOUND_LINES[title]) for title in _bounds(rows)]
    names = [name if len(name) <= 28 else "…" + name[-28:] for name in map(inert, shown)]  # as much as fits a column
    columns = 4
    # Sizes are in inches. They are fixed, since a computed layout would triple the time to draw.
    width = 7.2
    top = 0.18 * math.ceil(len(handles) / columns) + 0.35  # the legend's lines, and a title
    bottom = 0.5
    height = top + body_height + bottom
    figure = Figure((width, height))
    figure.subplots_adjust(left / width, bottom / height, 0.98, 1 - top / height, wspace=0.28, hspace=0.45)
    legend = figure.legend(handles, ["ranker"] * len(handles), loc="upper center", ncols=columns)
    for text, name in zip(legend.get_texts(), [*names, *_bounds(rows)]):
        text.set_text(name)  # as a label, a name that starts with _ would be left out
    return figure


def _count_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(numticks=5))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: short(round(value)) if value >= 1 else ""))
    axes.xaxis.set_minor_locator(NullLocator())


def _curves(
    styles: LineStyles, curves: Sequence[Row], needs: Sequence[Row], column: str, label: str, delta: float
) -> Figure:
    """A panel for each family, with `column` against the comparisons."""
    families = by_columns(curves, "family")
    columns = min(3, len(families))
    lines = math.ceil(len(families) / columns)
    figure = _figure(styles, needs, body_height=1.75 * max(lines, 1.5), left=0.7)
    for index, (family, rows) in enumerate(families.items(), 1):
        axes = figure.add_subplot(lines, columns, index)
        axes.set_title(family, y=1)  # a given height spares a search for one
        for name, own in by_columns(rows, "ranker").items():
            x = column_of(own, "comparisons")
            y = np.array(column_of(own, column))
            if column == "rate":
                low, high = np.array([column_of(own, "low"), column_of(own, "high")])
            else:
                reach = 1.96 * np.array(column_of(own, f"{column}_se"))  # for 95%
                low, high = np.maximum(y - reach, 0), y + reach
            axes.fill_between(x, low, high, color=styles[name]["color"], alpha=0.12, lw=0)
            axes.plot(x, y, **styles[name])
        for title, bounds in _bounds(needs).items():
            if family in bounds:
                axes.axvline(float(bounds[family]), **_BOUND_LINES[title])
        _count_axis(axes)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        if column == "rate":
            axes.axhline(1 - delta, color=GREY, linewidth=0.5)
            axes.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1])
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.supxlabel("comparisons", fontsize="medium")
    figure.supylabel(label, x=0.005, fontsize="medium")
    return figure


def _needs(styles: LineStyles, rows: Sequence[Row], label: str) -> Figure:
    """A band for each family, with each ranker's need and interval. Those with no need stand at the right edge."""
    families = by_columns(rows, "family")
    bounds = _bounds(rows)
    first_title, scales = next(iter(bounds.items()), ("", {}))
    relative = len(scales) == len(families)
    figure = _figure(styles, rows, body_height=max(1.2, 0.075 * len(rows)), left=1)
    axes = figure.add_subplot()
    at_edge = axes.get_yaxis_transform()
    for y, (family, own) in enumerate(families.items()):
        scale = scales[family] if relative else 1
        if y % 2:
            axes.axhspan(y - 0.5, y + 0.5, color="#f4f5f7", lw=0, zorder=0)
        for title, by_family in bounds.items():
            if family in by_family:
                axes.plot([by_family[family] / scale] * 2, [y - 0.5, y + 0.5], **_BOUND_LINES[title])
        for row, height in zip(own, np.linspace(y - 0.5, y + 0.5, len(own) + 2)[1:]):
            style = styles[row["ranker"]]
            if row["need"] is not None:
                axes.plot([end / scale for end in row["interval"]], [height] * 2, color=style["color"], linewidth=1)
                axes.plot(row["need"] / scale, height, **style)
            elif row["status"] == "never":
                axes.plot(1.05, height, transform=at_edge, clip_on=False, **style)
    _count_axis(axes)
    if relative:
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 1000 else (1,)))
        axes.xaxis.set_major_formatter("{x:g}×")
    axes.text(1.05, 1.005, "never", transform=axes.transAxes, ha="center", va="bottom")
    axes.set(ylim=(len(families) - 0.5, -0.5), xlabel=label + (f", over the {first_title}" if relative else ""))
    axes.set_yticks(range(len(families)), list(families))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
    figure.subplots_adjust(right=0.92)
    return figure


def plot_names(settings: Sequence[tuple[int, str]], targets: Sequence[str]) -> dict[tuple[int, str, str], str]:
    """The stem of each figure's file, by its size, design and subject. A setting is a size and a design's name."""
    subjects = [f"{kind}-{target}" for target in targets for kind in ("need", "recovery")] + list(_LOSSES)
    designs = list(dict.fromkeys(design for _, design in settings))
    names = {}
    for (n, design), subject in itertools.product(settings, subjects):
        kind, _, detail = design.partition(":")
        # A design's details may be long, so its place in the list stands for them.
        slug = f"{kind}{designs.index(design) + 1}" if detail else kind
        names[n, design, subject] = f"{subject.replace('_', '-')}-n{n}-{slug}"
    return names


def drawings(result: Benchmark, names: Mapping[tuple[int, str, str], str]) -> Iterator[Drawing]:
    styles = _line_styles(result)
    with legible(styles, "pdf"):  # a worker's word on a missing font would not be heard
        pass
    delta = result.settings["delta"]
    curves = by_columns(result.curves, "ranker", "family", "n", "design", "target")
    for (n, design), tables in grouped_by(side_by_side(result).items(), lambda table: table[0][:2]).items():
        figures: dict[str, tuple[str, Callable[[], Figure]]] = {}
        losses = []
        for (_, _, target), needs in tables:
            own = [point for row in needs for point in curves.get(key_of(row), ())]
            if not own:
                continue
            goal = target_title(target)
            label = f"comparisons to find {goal} {percent(1 - delta)} of the time"
            shown = [row for row in needs if row["status"] != "skipped" and row["ranker"] in styles]
            figures[f"need-{target}"] = f"The {label}", partial(_needs, styles, shown, label)
            label = f"runs that find {goal}"
            draw = partial(_curves, styles, own, needs, "rate", label, delta)
            figures[f"recovery-{target}"] = f"The share of {label}", draw
            if ordered := [point for point in own if point["kendall"] is not None]:
                losses.append((ordered, needs))
        if losses:  # under a fixed design they are the same for every target
            for column, label in _LOSSES.items():
                figures[column] = f"The mean {label}", partial(_curves, styles, *losses[0], column, label, delta)
        for subject, (caption, figure) in figures.items():
            caption += f": {setting_title(n, design)}."
            yield Drawing(names[n, design, subject], (n, design), caption, list(styles), figure)


def _flat(row: Row) -> Row:
    """With the interval as two columns."""
    flat: Row = {}
    for key, value in row.items():
        if key == "interval":
            flat["low"], flat["high"] = value or (None, None)
        else:
            flat[key] = value
    return flat


def file_names(stems: Iterable[str]) -> list[str]:
    """All that `files` may give, with these `plot_names`."""
    fixed = ["results.json", "needs.csv", "curves.csv", "differences.csv", "needs.tex", "index.html"]
    return [*fixed, *(f"{stem}.{kind}" for stem in stems for kind in ("svg", "pdf"))]


def files(result: Benchmark, drawn: Sequence[Drawing], images: Mapping[str, Mapping[str, bytes]]) -> dict[str, bytes]:
    """Their contents, by name, given each drawing's `images`. The page comes last, and needs none of the others."""
    written = {
        "results.json": to_json(result.to_dict()).encode(),
        "needs.csv": csv_file([_flat(row) for row in result.rows]),
        "curves.csv": csv_file(result.curves),
        "differences.csv": csv_file(result.differences),
        "needs.tex": latex(result).encode(),
    }
    for drawing in drawn:
        written |= {f"{drawing.name}.{kind}": image for kind, image in images[drawing.name].items()}
    sections: dict[tuple[int, str], list[Table]] = {}
    key = f"{INTERVALS} In green, no ranker is clearly better."
    for (n, design, target), table in need_tables(result, key).items():
        sections.setdefault((n, design), []).append(replace(table, title=f"Comparisons to find {target_title(target)}"))
    page = render(
        "benchmark.html",
        result=result,
        setting_title=setting_title,
        verdicts=verdicts(result),
        troubles=troubles(result.rows),
        summary=summary_table(result),
        head_to_heads=head_to_head_table(result),
        sections=sections,
        drawings=[vars(drawing) | {"images": images[drawing.name]} for drawing in drawn],
        families={row["family"]: SUMMARIES[row["family"]] for row in result.rows},
        level=FALSE_DISCOVERY_RATE,
        downloads={name: written[name] for name in ("needs.csv", "needs.tex")},
    )
    return written | {"index.html": page.encode()}
