"""What `rankagg reproduce` draws, writes and prints."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from rankagg.algorithms.registry import ALGORITHMS, PAPER_ALGORITHMS
from rankagg.benchmarking.experiments import BORDA_GAP, DELTA, NEED_FACTOR, Reproduction
from rankagg.benchmarking.results import Row
from rankagg.benchmarking.sweeps import versions
from rankagg.checking.ledger import Ledger
from rankagg.report.ledger import ledger_section, tally
from rankagg.report.pages import render
from rankagg.report.plots import GREY, MARKERS, Panel, Plot, column_of, look, pieces, swatches, whole
from rankagg.report.tables import Field, Table, by_columns, csv_file
from rankagg.report.terminal import console, to_json
from rankagg.wording import short

NAMES = {name: ALGORITHMS[name].title for name in PAPER_ALGORITHMS}


class _Kind(NamedTuple):
    """How one kind of sample size is drawn."""

    label: str
    linestyle: str
    colour: str


_KINDS = {
    "simulated": _Kind("needed, by simulation", "-", "#1c2128"),
    "sharp": _Kind("sharper bound", ":", "#0072b2"),
    "paper": _Kind("the paper's bound", "--", "#d55e00"),
}
_X_LABELS = {"m": "comparisons, m", "n": "items, n", "ratio": r"$\pi_{\max}/\pi_{\min}$"}
_NEED_LABEL = f"comparisons for {1 - DELTA:.0%} recovery"
_WIDE_PANEL_SIZE = (5, 3.3)
"""In inches, for a figure of two columns."""
_TITLES = {
    "w=1..5": "BTL, w = 1, …, 5",
    "w=1..20": "BTL, w = 1, …, 20",
    "section 7.2": "LN but not BTL, n = 4",
    "section 7.3": "GLN but not LN, n = 5",
}


def title(instance: str) -> str:
    """The name of an instance, as a heading."""
    return _TITLES.get(instance, instance.replace("=", " = ").replace("mu", "μ"))


def _algorithms() -> list[Line2D]:
    return [Line2D([], [], label=label, **look(name)) for name, label in NAMES.items()]


def _curves(axes: Axes, rows: Sequence[Row], x: str, y: str) -> None:
    """For each algorithm, the column `y` against `x`, in a band from "low" to "high"."""
    for name, own in by_columns(rows, "algorithm").items():
        places = column_of(own, x)
        low = column_of(own, "low")
        high = column_of(own, "high")
        axes.fill_between(places, low, high, color=MARKERS[name].colour, alpha=0.2, lw=0)
        axes.plot(places, column_of(own, y), **look(name))
    axes.set_xlabel(_X_LABELS[x])
    if x == "n":
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5]))
    else:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())


def _shares(rows: Sequence[Row], x: str, label: str, axes: Axes) -> None:
    _curves(axes, rows, x, "rate")
    axes.set(ylim=(-0.04, 1.04), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _needs(rows: Sequence[Row], x: str, bound: str, axes: Axes) -> None:
    """The simulated needs, under the bounds of one kind."""
    _curves(axes, rows, x, "simulated")
    for name, own in by_columns(rows, "algorithm").items():
        axes.plot(column_of(own, x), column_of(own, bound), _KINDS[bound].linestyle, color=MARKERS[name].colour)
    axes.set(yscale="log", ylabel=_NEED_LABEL)
    axes.yaxis.set_minor_locator(NullLocator())


def _sharp_headroom(rows: Sequence[Row], x: str, axes: Axes) -> None:
    # Headroom is the bound over the need, so the need's upper end gives the headroom's lower end.
    bands = [
        row | {"low": row["sharp"] / row["high"], "high": row["sharp"] / max(row["low"], 1)}
        for row in rows
        if row["sharp_slack"]
    ]
    _curves(axes, bands, x, "sharp_slack")
    axes.axhline(1, color=GREY, linewidth=0.8)
    top = max(3.2, axes.get_ylim()[1])  # The ticks at 1, 2 and 3 always show.
    axes.set(yscale="log", ylabel="sharper bound ÷ need", ylim=(0.8, top))
    ticks_in_a_decade = (1, 2, 3, 5) if top < 200 else (1,)  # Over more decades their labels would crowd.
    axes.yaxis.set_major_locator(LogLocator(subs=ticks_in_a_decade))
    axes.yaxis.set_major_formatter("{x:g}×")
    axes.yaxis.set_minor_locator(NullLocator())


def _dot(kind: str) -> dict[str, Any]:
    shape = {"marker": "|", "markersize": 11, "mew": 1.6} if kind == "simulated" else {"marker": "o"}
    return shape | {"linestyle": "", "color": _KINDS[kind].colour}


def _dumbbell(row: Row, y: int, axes: Axes) -> None:
    """One algorithm's line from its need to the paper's bound, with the headroom written over each bound."""
    need = row["simulated"]
    axes.plot([need, float(row["paper"])], [y, y], color="#c9ced6", linewidth=2.5)
    for kind in reversed(_KINDS):  # The need is drawn last, since the sharper bound may cover it.
        axes.plot(float(row[kind]), y, **_dot(kind))
    label = partial(axes.annotate, textcoords="offset points", fontsize=9)
    label(short(need), (need, y), (-6, 0), ha="right", va="center")
    # The first row has the largest bound, whose label would otherwise run off the panel.
    alignments = {"sharp": "left", "paper": "right" if y == 0 else "left"}
    for kind, alignment in alignments.items():
        ratio = short(row[f"{kind}_slack"])
        label(f"{ratio} times", (float(row[kind]), y), (0, 6), ha=alignment, color=_KINDS[kind].colour)


def _dumbbells(rows: Sequence[Row], axes: Axes) -> None:
    for y, row in enumerate(rows):
        _dumbbell(row, y, axes)
    least = math.log10(min(column_of(rows, "simulated")))
    most = math.log10(max(column_of(rows, "paper")))
    left = least - 0.3 * (most - least)  # The needs are written to the left of their marks.
    right = most + 0.1 * (most - least)
    axes.set(xscale="log", xlim=(10**left, 10**right), ylim=(len(rows) - 0.55, -0.7))
    axes.set_xlabel(_NEED_LABEL)
    axes.xaxis.set_major_locator(FixedLocator([10.0**power for power in range(0, math.ceil(right), 3)]))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(range(len(rows)), [NAMES[row["algorithm"]].replace(" ", "\n") for row in rows])
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
    axes.spines["left"].set_visible(False)


def _headroom_plot(rows: Sequence[Row]) -> Plot:
    instances = by_columns(rows, "instance")
    # Only on the BTL instances does every algorithm have a need and both bounds.
    panels = [Panel(title(name), partial(_dumbbells, own)) for name, own in instances.items() if name.startswith("w=")]
    legend = [Line2D([], [], label=_KINDS[kind].label, **_dot(kind)) for kind in _KINDS]
    return Plot(panels, legend, columns=2, size=_WIDE_PANEL_SIZE)


def _failure_plot(rows: Sequence[Row]) -> Plot:
    panels = [
        Panel(f"{name.upper()} matrices", partial(_shares, own, "n", "share with a wrong order"))
        for name, own in by_columns(rows, "condition").items()
    ]
    return Plot(panels, _algorithms(), columns=3)


def _bounds_plot(rows: Sequence[Row]) -> Plot:
    x = "n" if "n" in rows[0] else "ratio"
    panels = [
        Panel("The paper's bounds", partial(_needs, rows, x, "paper")),
        Panel("The sharper bounds", partial(_needs, rows, x, "sharp")),
        Panel("The headroom that remains", partial(_sharp_headroom, rows, x)),
    ]
    kinds = [Line2D([], [], ls=kind.linestyle, color=GREY, label=kind.label) for kind in _KINDS.values()]
    return Plot(panels, _algorithms() + kinds, columns=3)


def _recovery_plot(rows: Sequence[Row]) -> Plot:
    panels = [
        Panel(title(name), partial(_shares, own, "m", "runs that recover the order"))
        for name, own in by_columns(rows, "instance").items()
    ]
    if len(panels) > 2:
        return Plot(panels, _algorithms(), columns=3)
    return Plot(panels, _algorithms(), columns=2, size=_WIDE_PANEL_SIZE)


def _plot(figure: str, rows: Sequence[Row]) -> Plot:
    """The panels of the sweep with this name."""
    if figure == "slack":
        return _headroom_plot(rows)
    if figure == "failure-shares":
        return _failure_plot(rows)
    if figure.startswith("figure-4"):
        return _bounds_plot(rows)
    return _recovery_plot(rows)


HEADROOM_HEADERS = (
    "algorithm",
    "need",
    "95% interval",
    "sharper bound",
    "its headroom",
    "paper's bound",
    "its headroom",
)


def file_names(sweeps: Sequence[str]) -> list[str]:
    """The files that a run of these sweeps writes."""
    of_sweeps = [f"{name}.{kind}" for name in sweeps for kind in ("csv", "svg", "png")]
    return ["index.html", "results.json", *of_sweeps]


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
        "ledger": ledger.to_dict() if ledger else None,
    }


def _headroom_fields(row: Row) -> list[object]:
    """A field for each of `HEADROOM_HEADERS`."""
    name = NAMES[row["algorithm"]]
    if row["simulated"] is None:
        return [name, "never", "", "", "", "", ""]
    fields: list[object] = [name, short(row["simulated"]), f"{short(row['low'])} to {short(row['high'])}"]
    for kind in ("sharp", "paper"):
        bound, ratio = (short(row[key]) if row[key] else "none" for key in (kind, f"{kind}_slack"))
        fields += [bound, Field(ratio, kind)]
    return fields


def _headroom_table(rows: Sequence[Row]) -> Table:
    """For the page, with a heading for each instance."""
    lines: list[list[object]] = []
    for instance, own in by_columns(rows, "instance").items():
        lines += [[title(instance)], *map(_headroom_fields, own)]
    return Table(HEADROOM_HEADERS, lines)


def _headroom_ranges(rows: Sequence[Row]) -> dict[str, str]:
    """The least and the most headroom of each kind of bound that has any."""
    ranges = {}
    for kind in ("paper", "sharp"):
        ratios = [row[f"{kind}_slack"] for row in rows if row[f"{kind}_slack"]]
        if ratios:
            ranges[kind] = f"{short(min(ratios))} to {short(max(ratios))}"
    return ranges


def _tally(ledger: Ledger) -> str:
    counts = tally(ledger.rows)
    surprises = [row.id for row in ledger.rows if not row.as_expected]
    if surprises:
        return f"{counts}; NOT as expected: {', '.join(surprises)}"
    return f"{counts}; all as expected"


def _unsolved(result: Reproduction) -> str:
    """A sentence on the runs that a solver gave up on, or nothing if there were none."""
    rows = [row for own in result.figures.values() for row in own]
    count = sum(row.get("unsolved", 0) for row in rows)
    if not count:
        return ""
    runs = sum(row.get("trials", 0) for row in rows)
    return f"A solver gave up on {count:,} of {runs:,} runs, which count as failures."


def files(
    result: Reproduction, ledger: Ledger | None, command: str, progress: Callable[[int, int], None]
) -> dict[str, bytes]:
    """The content of each of `file_names`. The page comes last, and needs none of the others."""
    written = {"results.json": to_json(document(result, ledger)).encode()}
    shown = {}
    for done, (name, rows) in enumerate(result.figures.items()):
        progress(done, len(result.figures))
        plot = _plot(name, rows)
        for kind, image in whole(plot).items():
            written[f"{name}.{kind}"] = image
        numbers = csv_file(rows)
        written[f"{name}.csv"] = numbers
        shown[name] = {"plot": plot, "panels": pieces(plot), "legend": swatches(plot), "csv": numbers}
    needs = result.figures.get("slack", [])
    page = render(
        "reproduction.html",
        settings=result.settings,
        command=command,
        versions=versions(),
        figures=shown,
        instances=result.instances,
        needs=needs,
        headroom_table=_headroom_table(needs),
        ranges=_headroom_ranges(needs),
        confidence=f"{1 - DELTA:.0%}",
        borda_gap=BORDA_GAP,
        need_factor=NEED_FACTOR,
        unsolved=_unsolved(result),
        ledger=ledger,
        tally=tally,
        ledger_section=ledger_section,
    )
    return written | {"index.html": page.encode()}


def print_summary(result: Reproduction, ledger: Ledger | None, page: object) -> None:
    """What the run found, and where its `page` is."""
    screen = console()
    needs = result.figures.get("slack")
    if needs:
        rows = [[row["instance"], *_headroom_fields(row)] for row in needs]
        Table(["instance", *HEADROOM_HEADERS], rows, "llr").show(screen)
    if result.points:
        resumed = f", {result.resumed} of them from an earlier run" if result.resumed else ""
        screen.print(f"Figures: {', '.join(result.figures)} ({result.points} points{resumed}).", soft_wrap=True)
    unsolved = _unsolved(result)
    if unsolved:
        screen.print(unsolved, soft_wrap=True)
    if ledger:
        scope = (
            " (a quick run checks only the errata, the caveats, the rates and the printed matrices)"
            if result.settings.quick
            else ""
        )
        screen.print(f"Claims{scope}: {_tally(ledger)}.", soft_wrap=True)
    screen.print(f"Open {page}", soft_wrap=True)
