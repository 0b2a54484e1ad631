"""The report: one HTML file that needs nothing else."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup, escape
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from uhiscale import __version__
from uhiscale.raster.grid import describe, transformed
from uhiscale.report.findings import Findings, MapFigure
from uhiscale.report.maps import shrunk

_WORDS = {
    "lcz": "LCZ",
    "f1": "F1",
    "auroc": "AUROC",
    "auc": "AUC",
    "rmse": "RMSE",
    "std": "SD",
    "tss": "TSS",
    "r2": "R²",
}
_CODE_COLUMNS = ("zone", "class", "code", "year")
_UNITS = {"percent": "%", "km2": "km²", "m": "m", "celsius": "°C", "k": "K", "s": "s"}


_PICTURE_BYTES = 15_000_000
_KEYED_CLASSES = 40


class Section(NamedTuple):
    name: str
    kind: str
    findings: Findings
    # What the kind of step does, the settings that the study chose, and whose methods it follows.
    method: str
    settings: Mapping[str, str]
    cites: Sequence[str]
    # The sentences that the work added to those of the plan.
    results: Sequence[str] = ()
    seconds: float | None = None
    worker_bytes: int = 0


def render_report(title: str, grid: GeoBox, sections: Sequence[Section]) -> str:
    """Results come before the inputs that they were made from."""
    pages = templates_in("uhiscale.report")
    pages.filters |= {"cell": _cell, "prose": _prose, "heading": _heading, "scale_bar": _scale_bar}
    ordered = sorted(_within_budget(sections), key=lambda own: own.seconds is None)
    return pages.get_template("report.html.jinja").render(
        title=title,
        grid=describe(grid),
        sections=ordered,
        layers=[_layer(own.name, figure, grid) for own in ordered for figure in own.findings.maps],
        sources=sorted({source for own in sections for source in own.cites}),
        keyed_classes=_KEYED_CLASSES,
        version=__version__,
    )


def templates_in(package: str) -> jinja2.Environment:
    loader = jinja2.PackageLoader(package, ".")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def _within_budget(sections: Sequence[Section]) -> Sequence[Section]:
    """However many maps there are, the page can be sent by e-mail."""
    size = sum(len(figure.png_base64) for own in sections for figure in own.findings.maps)
    if size <= _PICTURE_BYTES:
        return sections
    factor = 0.95 * math.sqrt(_PICTURE_BYTES / size)
    smaller = [[shrunk(figure, factor) for figure in own.findings.maps] for own in sections]
    return _within_budget(
        [
            own._replace(findings=own.findings.model_copy(update={"maps": maps}))
            for own, maps in zip(sections, smaller, strict=True)
        ]
    )


def _layer(step: str, figure: MapFigure, grid: GeoBox) -> dict[str, object]:
    """What the viewer needs: corners in metres east and south of the grid's."""
    x, y = transformed(tuple(np.transpose(figure.corners)), CRS(figure.crs), grid.crs)
    corners = np.column_stack([x - grid.affine.c, grid.affine.f - y]).tolist()
    names = {colour: name for name, colour in figure.key}
    return {
        "title": f"{step}: {figure.title}",
        "corners": corners,
        "names": names,
        "units": figure.units,
    }


def _cell(value: object, column: str = "") -> str:
    if column in _CODE_COLUMNS or not isinstance(value, int | float):
        return str(value)
    if math.isnan(value):
        return "–"
    if isinstance(value, int):
        return f"{value:,}"
    if 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    return f"{value:,.{3 if abs(value) < 1 else 2 * (abs(value) < 100)}f}"


def _prose(text: str) -> Markup:
    """Escaped, with what stands between backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _heading(name: str) -> str:
    """A column's name in words, with the unit that ends it set apart."""
    *words, last = (_WORDS.get(word, word) for word in name.split("_"))
    text = (
        f"{' '.join(words)}, {_UNITS[last]}"
        if words and last in _UNITS
        else " ".join([*words, last])
    )
    return text[:1].upper() + text[1:]


def _scale_bar(figure: MapFigure) -> tuple[float, str]:
    """A round length of up to a quarter of the map's width, as a percentage and a label."""
    width_m = math.dist(*figure.corners[:2])
    power = 10 ** math.floor(math.log10(width_m / 4))
    length = max(step * power for step in (1, 2, 5) if step * power <= width_m / 4)
    return 100 * length / width_m, f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
