"""The report: one HTML file that needs nothing else."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from uhiscale import __version__
from uhiscale.report.findings import Findings

_WORDS = {
    "lcz": "LCZ",
    "f1": "F1",
    "auroc": "AUROC",
    "auc": "AUC",
    "rmse": "RMSE",
    "std": "SD",
    "tss": "TSS",
}
_UNITS = {"percent": "%", "km2": "km²", "m": "m", "celsius": "°C", "k": "K", "s": "s"}


class Section(NamedTuple):
    name: str
    kind: str
    findings: Findings
    seconds: float | None
    # The sentences that the work added to those of the plan.
    results: Sequence[str] = ()


def render_report(title: str, grid: str, sections: Sequence[Section]) -> str:
    """Results come before the inputs that they were made from."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("uhiscale.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters |= {"cell": _cell, "heading": _heading, "scale_bar": _scale_bar}
    ordered = sorted(
        sections, key=lambda section: not (section.findings.maps or section.findings.tables)
    )
    return pages.get_template("report.html.jinja").render(
        title=title, grid=grid, sections=ordered, version=__version__
    )


def _cell(value: object) -> str:
    if isinstance(value, float):
        return (
            "–"
            if math.isnan(value)
            else f"{value:,.{3 if abs(value) < 1 else 2 * (abs(value) < 100)}f}"
        )
    return f"{value:,}" if isinstance(value, int) else str(value)


def _heading(name: str) -> str:
    """A column's name in words, with the unit that ends it set apart."""
    *words, last = (_WORDS.get(word, word) for word in name.split("_"))
    text = (
        f"{' '.join(words)}, {_UNITS[last]}"
        if words and last in _UNITS
        else " ".join([*words, last])
    )
    return text[:1].upper() + text[1:]


def _scale_bar(width_m: float) -> tuple[float, str]:
    """A round length of up to a quarter of the map's width, as a percentage and a label."""
    power = 10 ** math.floor(math.log10(width_m / 4))
    length = max(step * power for step in (1, 2, 5) if step * power <= width_m / 4)
    return 100 * length / width_m, f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
