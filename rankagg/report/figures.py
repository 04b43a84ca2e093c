"""The figures of `rankagg reproduce`: lists of panels, which a file shows in a grid and the page one by one."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from rankagg.experiments.sweeps import DELTA, Row

NAMES = {
    "rank-centrality": "Rank centrality",
    "least-squares": "Least squares",
    "borda": "Borda count",
    "btl-ml": "BTL-ML",
    "svm": "SVM",
}
_COLOURS = dict(zip(NAMES, ("#d55e00", "#e69f00", "#0072b2", "#56b4e9", "#009e73")))  # Okabe and Ito's
# Curves often coincide, and Borda's and BTL-ML's nearly always, so markers nest.
_MARKERS = dict(zip(NAMES, (("D", 5.5), ("^", 5), ("o", 6.5), (".", 4), ("x", 4.5))))
_KINDS = {
    "simulated": ("needed, by simulation", "-", "#1c2128"),
    "sharp": ("sharper bound", ":", "#0072b2"),
    "paper": ("the paper's bound", "--", "#d55e00"),
}
_STYLE = {
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ebedf0",
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "svg.hashsalt": "rankagg",
}
_TITLES = {
    "w=1..5": "BTL, w = 1, …, 5",
    "w=1..20": "BTL, w = 1, …, 20",
    "section 7.2": "LN but not BTL, n = 4",
    "section 7.3": "GLN but not LN, n = 5",
}


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[[Axes], None]


@dataclass(frozen=True)
class Plot:
    panels: list[Panel]
    legend: list[Line2D]
    columns: int
    size: tuple[float, float] = (4.3, 3.2)
    """Of one panel, in inches."""


def title(instance: str) -> str:
    return _TITLES.get(instance, instance.replace("=", " = ").replace("mu", "μ"))


def magnitude(value: float) -> str:
    """Two digits or so: 2.6, 1,200 or 4.2×10¹³."""
    if value < 999_500:
        return f"{value:.{2 if value < 1.05 else 1}f}" if value < 10 else f"{float(f'{value:.3g}'):,.0f}"
    digits, power = f"{value:.1e}".split("e")
    return f"{digits}×10" + str(int(power)).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _by(rows: Sequence[Row], column: str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def _column(rows: Sequence[Row], name: str) -> list[float]:
    return [math.nan if row[name] is None else float(row[name]) for row in rows]


def _look(name: str) -> dict[str, Any]:
    marker, size = _MARKERS[name]
    face = _COLOURS[name] if marker == "." else "none"
    return {"color": _COLOURS[name], "marker": marker, "markersize": size, "markerfacecolor": face, "mew": 0.9}


def _algorithms() -> list[Line2D]:
    return [Line2D([], [], label=label, **_look(name)) for name, label in NAMES.items()]


def _curves(axes: Axes, rows: Sequence[Row], x: str, y: str) -> None:
    for name, own in _by(rows, "algorithm").items():
        places, low, high = (_column(own, key) for key in (x, "low", "high"))
        axes.fill_between(places, low, high, color=_COLOURS[name], alpha=0.2, lw=0)
        axes.plot(places, _column(own, y), **_look(name))
    axes.set_xlabel({"m": "comparisons, m", "n": "items, n", "ratio": r"$\pi_{\max}/\pi_{\min}$"}[x])
    if x == "n":
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5]))
    else:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())


def _shares(rows: Sequence[Row], x: str, label: str, axes: Axes) -> None:
    _curves(axes, rows, x, "rate")
    axes.set(ylim=(-0.04, 1.04), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _needs(rows: Sequence[Row], x: str, kinds: Sequence[str], axes: Axes) -> None:
    _curves(axes, rows, x, "simulated")
    for name, own in _by(rows, "algorithm").items():
        for kind in kinds:
            axes.plot(_column(own, x), _column(own, kind), _KINDS[kind][1], color=_COLOURS[name])
    axes.set(yscale="log", ylabel=f"comparisons for {1 - DELTA:.0%} recovery")
    axes.yaxis.set_minor_locator(NullLocator())


def _sharp_slack(rows: Sequence[Row], x: str, axes: Axes) -> None:
    bands = [
        row | {"low": row["sharp"] / row["high"], "high": row["sharp"] / max(row["low"], 1)}
        for row in rows
        if row["sharp_slack"]
    ]
    _curves(axes, bands, x, "sharp_slack")
    axes.axhline(1, color="#57606a", linewidth=0.8)
    axes.set(yscale="log", ylabel="sharper bound ÷ need", ylim=(0.8, max(3.2, axes.get_ylim()[1])))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5) if axes.get_ylim()[1] < 200 else (1,)))
    axes.yaxis.set_major_formatter("{x:g}×")
    axes.yaxis.set_minor_locator(NullLocator())


def _dot(kind: str) -> dict[str, Any]:
    shape = {"marker": "|", "markersize": 11, "mew": 1.6} if kind == "simulated" else {"marker": "o"}
    return shape | {"linestyle": "", "color": _KINDS[kind][2]}


def _dumbbells(rows: Sequence[Row], axes: Axes) -> None:
    for y, row in enumerate(rows):
        need = row["simulated"]
        axes.plot([need, float(row["paper"])], [y, y], color="#c9ced6", linewidth=2.5)
        for kind in reversed(_KINDS):
            axes.plot(float(row[kind]), y, **_dot(kind))
        label = partial(axes.annotate, textcoords="offset points", fontsize=9)
        label(magnitude(need), (need, y), (-6, 0), ha="right", va="center")
        for kind, side in ("sharp", "left"), ("paper", "left" if y else "right"):
            times = f"{magnitude(row[f'{kind}_slack'])} times"
            label(times, (float(row[kind]), y), (0, 6), ha=side, color=_KINDS[kind][2])
    low, high = math.log10(min(_column(rows, "simulated"))), math.log10(max(_column(rows, "paper")))
    low, high = low - 0.3 * (high - low), high + 0.1 * (high - low)
    axes.set(xscale="log", xlim=(10**low, 10**high), ylim=(len(rows) - 0.55, -0.7))
    axes.set_xlabel(f"comparisons for {1 - DELTA:.0%} recovery")
    axes.xaxis.set_major_locator(FixedLocator([10.0**power for power in range(0, math.ceil(high), 3)]))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(range(len(rows)), [NAMES[row["algorithm"]].replace(" ", "\n") for row in rows])
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
    axes.spines["left"].set_visible(False)


def plot(figure: str, rows: Sequence[Row]) -> Plot:
    """The panels of the sweep with this name."""
    if figure == "slack":
        instances = _by(rows, "instance").items()
        panels = [Panel(title(name), partial(_dumbbells, own)) for name, own in instances if name.startswith("w=")]
        return Plot(panels, [Line2D([], [], label=_KINDS[kind][0], **_dot(kind)) for kind in _KINDS], 2, (5, 3.3))
    if figure == "failure-shares":
        panels = [
            Panel(f"{name.upper()} matrices", partial(_shares, own, "n", "share with a wrong order"))
            for name, own in _by(rows, "condition").items()
        ]
        return Plot(panels, _algorithms(), 3)
    if figure.startswith("figure-4"):
        x = "n" if "n" in rows[0] else "ratio"
        panels = [
            Panel("The paper's bounds", partial(_needs, rows, x, ["paper"])),
            Panel("The sharper bounds", partial(_needs, rows, x, ["sharp"])),
            Panel("The slack that remains", partial(_sharp_slack, rows, x)),
        ]
        kinds = [Line2D([], [], ls=style, color="#57606a", label=text) for text, style, _ in _KINDS.values()]
        return Plot(panels, _algorithms() + kinds, 3)
    panels = [
        Panel(title(name), partial(_shares, own, "m", "runs that recover the order"))
        for name, own in _by(rows, "instance").items()
    ]
    return Plot(panels, _algorithms(), 3) if len(panels) > 2 else Plot(panels, _algorithms(), 2, (5, 3.3))


def _saved(figure: Figure, kind: str, **options: Any) -> bytes:
    metadata = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
    figure.savefig(buffer := io.BytesIO(), format=kind, dpi=150, metadata=metadata, **options)
    return buffer.getvalue()


def _grid(panels: Sequence[Panel], columns: int, size: tuple[float, float], extra: float = 0) -> Figure:
    lines = math.ceil(len(panels) / columns)
    figure = Figure((size[0] * columns, size[1] * lines + extra), layout="constrained")
    for index, panel in enumerate(panels, 1):
        panel.draw(figure.add_subplot(lines, columns, index, title=panel.title))
    return figure


def whole(plot: Plot) -> dict[str, bytes]:
    """The figure as "svg" and "png"."""
    with matplotlib.style.context(["default", _STYLE]):
        figure = _grid(plot.panels, plot.columns, plot.size, 0.3)
        figure.legend(handles=plot.legend, loc="outside upper center", ncols=len(plot.legend), columnspacing=1.4)
        svg = _saved(figure, "svg")
        figure.set_layout_engine("none")
        return {"svg": svg, "png": _saved(figure, "png")}


def pieces(plot: Plot) -> Iterator[tuple[str, bytes]]:
    """The title and SVG of each panel, so that a narrow screen can stack them."""
    for panel in plot.panels:
        with matplotlib.style.context(["default", _STYLE]):
            svg = _saved(_grid([panel], 1, plot.size), "svg")
        yield panel.title, svg


def swatches(plot: Plot) -> Iterator[tuple[str, bytes]]:
    """The label and SVG of each entry of the legend, so that they can wrap like text."""
    for entry in plot.legend:
        with matplotlib.style.context(["default", _STYLE]):
            figure, line = Figure((0.3, 0.12)), Line2D([0, 0.5, 1], [0.5] * 3, markevery=[1])
            line.update_from(entry)
            line.set_transform(figure.transFigure)
            figure.add_artist(line)
            svg = _saved(figure, "svg")
        yield str(entry.get_label()), svg
