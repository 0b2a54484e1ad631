"""Charts, stated as data and drawn as SVG."""

import base64
import io
import threading
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from uhiscale.report.findings import ChartFigure

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "uhiscale",
    # A name with dollar signs stays text.
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
}
# matplotlib's style is global.
_DRAWING = threading.Lock()


class Series(NamedTuple):
    name: str
    values: Sequence[float]
    # The lows and the highs of the values.
    spread: tuple[Sequence[float], Sequence[float]] | None = None
    colour: str | None = None


class Chart(NamedTuple):
    """`places` are the names of bars, the edges of a histogram's bins, or the x of a line."""

    title: str
    kind: Literal["bars", "histogram", "lines"]
    places: Sequence[Any]
    series: Sequence[Series]
    value_label: str = ""
    place_label: str = ""
    note: str = ""


def draw_chart(chart: Chart) -> ChartFigure:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    bars = len(chart.places) * (len(chart.series) + 0.5)
    svg = io.BytesIO()
    with _DRAWING, rc_context(_STYLE):
        figure = Figure((7.5, 0.8 + 0.16 * bars if chart.kind == "bars" else 3), layout="tight")
        axes = figure.subplots()
        marks = (_bars if chart.kind == "bars" else _curves)(axes, chart)
        if len(marks) > 1:
            names = [series.name for series in chart.series]
            axes.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1))
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    picture = base64.b64encode(svg.getvalue()).decode()
    return ChartFigure(title=chart.title, svg_base64=picture, note=chart.note)


def _bars(axes: Any, chart: Chart) -> list[Any]:
    rows, marks = np.arange(len(chart.places)) * (len(chart.series) + 0.5), []
    for number, series in enumerate(chart.series):
        marks.append(axes.barh(rows + number, series.values, 0.9, color=series.colour))
        if series.spread:
            axes.hlines(rows + number, *series.spread, color="#1d232a", linewidth=1)
    axes.set_yticks(rows + (len(chart.series) - 1) / 2, list(map(str, chart.places)))
    axes.set(xlabel=chart.value_label, ylim=(rows[-1] + len(chart.series), -1))
    axes.grid(axis="x")
    return marks


def _curves(axes: Any, chart: Chart) -> list[Any]:
    marks = []
    for number, series in enumerate(chart.series):
        if chart.kind == "histogram":
            colour = series.colour or f"C{number}"
            look = {"fill": len(chart.series) == 1, "linewidth": 1.5, "color": colour}
            marks.append(axes.stairs(series.values, chart.places, **look))
            continue
        marks += axes.plot(chart.places, series.values, ".-", color=series.colour)
        if series.spread:
            axes.fill_between(chart.places, *series.spread, color=marks[-1].get_color(), alpha=0.2)
    axes.set(xlabel=chart.place_label, ylabel=chart.value_label)
    if np.asarray(chart.places).dtype.kind == "i":
        axes.locator_params("x", integer=True)
    axes.grid(axis="y")
    return marks
