"""The exponents that `check.suffices` found, as a table and as plots."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rankagg.checking.ledger import Row
from rankagg.report.tables import Field, Table

if TYPE_CHECKING:  # Matplotlib is loaded only to draw
    from matplotlib.axes import Axes

    from rankagg.report.plots import Plot

QUANTITIES = {"gap": "1/gap", "mu_min": "1/μ_min", "p_min": "1/P_min", "n": "n", "delta": "ln(1/δ)"}
_AXES = {"mu_min": r"$1/\mu_{\min}$", "p_min": r"$1/P_{\min}$"}
_STYLES = {"too small": "surprise", "tight": "supported"}
_FORMULA: dict[str, Any] = {"color": "#d55e00", "linestyle": "--", "marker": "o", "markersize": 4}
_NEED: dict[str, Any] = {"color": "#1c2128", "marker": "_", "markersize": 8}


def _exponents(rate: dict[str, Any]) -> str:
    needed = sum(rate["needed"]) / 2
    return f"{round(rate['claimed'], 1):zg}:{round(needed, 1):zg} {rate['verdict']}"


def _field(rate: dict[str, Any] | None) -> Field:
    if rate is None:
        return Field("")
    low, high = rate["needed"]
    return Field(_exponents(rate), _STYLES.get(rate["verdict"], ""), f"{low:.2f} to {high:.2f}", rate["family"])


def rates_table(rows: Sequence[Row]) -> Table | None:
    """A line for each of the `rows` that has rates, if any has."""
    lines = [[row.id, *(_field(row.rates.get(name)) for name in QUANTITIES)] for row in rows if row.rates]
    return Table(["Exponents, claimed:needed", *QUANTITIES.values()], lines, "l") if lines else None


def _draw(parameter: str, rate: dict[str, Any], axes: "Axes") -> None:
    axes.loglog(*np.transpose(rate["sizes"]), **_FORMULA)
    x, need, low, high = np.transpose(rate["needs"])
    axes.loglog(x, need, **_NEED)
    axes.fill_between(x, low, high, color=_NEED["color"], alpha=0.15, linewidth=0)
    bottom, top = axes.get_ylim()
    axes.set_ylim(bottom / 3, top * 3)  # so that a level curve looks level
    axes.set_xlabel(_AXES.get(parameter, QUANTITIES[parameter]))
    axes.set_ylabel("comparisons")
    axes.minorticks_off()
    if parameter == "n":
        axes.set_xticks(x, [f"{n:g}" for n in x])


def _plot(rates: dict[str, dict[str, Any]]) -> "Plot":
    """A panel for each parameter."""
    from matplotlib.lines import Line2D

    from rankagg.report.plots import Panel, Plot

    panels = [Panel(_exponents(rate), partial(_draw, parameter, rate)) for parameter, rate in rates.items()]
    legend = [Line2D([], [], label="the formula", **_FORMULA), Line2D([], [], label="the need", **_NEED)]
    return Plot(panels, legend, columns=len(panels), size=(2.2, 2.2))


def rates_image(row: Row) -> bytes:
    """The plot of a `row` that has rates, as SVG."""
    from rankagg.report.plots import whole

    return whole(_plot(row.rates or {}))["svg"]
