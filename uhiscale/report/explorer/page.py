"""Gathering what the explorer shows, and writing it with its scripts."""

import base64
import math
from pathlib import Path
from typing import Any

import numpy as np

from uhiscale.atomic import write_text
from uhiscale.raster.grid import WGS84, to_cells
from uhiscale.raster.layer import Category
from uhiscale.raster.legends import categories, codes_of
from uhiscale.report.maps import TRANSPARENT, palette, palette_png
from uhiscale.report.page import templates_in
from uhiscale.transect.cover import grid_around
from uhiscale.transect.sampling import ground_to_cells
from uhiscale.transect.survey import Survey

MOST_POINTS = 100_000
_PICTURE_SIDE = 1800
_WHOLE_SHARE = 10_000


def write_explorer(survey: Survey, path: Path, title: str = "Transect explorer") -> None:
    from plotly.offline import get_plotlyjs

    page = templates_in("uhiscale.report.explorer").get_template("explorer.html.jinja")
    write_text(path, page.render(title=title, plotly=get_plotlyjs(), data=_data(survey)))


def _packed(values: Any, dtype: str = "<f4") -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()


def _data(survey: Survey) -> dict[str, Any]:
    """Places are in metres east and north of the picture's top left corner."""
    campaign, points = survey.campaign, survey.campaign.points
    shown = np.arange(0, len(points), math.ceil(len(points) / MOST_POINTS))
    areas = list(campaign.distinct_areas())
    span_m = 30 * max(grid_around(points.places, 0, 30).shape)
    margin_m = max(0.4 * span_m, *(own.reach_m for own in (*areas, campaign.calm)))
    cell_m = (span_m + 2 * margin_m) / _PICTURE_SIDE
    grid = grid_around(points.places, margin_m, cell_m)
    columns, rows = to_cells(points[shown].places, WGS84, grid)
    down, across = ground_to_cells(grid, (points.longitudes[0], points.latitudes[0]))[:, 1]
    picture = survey.cover.picture(grid, points.places)
    classes = _classes(survey, picture)
    codes = [own.code for own in classes]
    directions = campaign.wind.directions if campaign.wind else np.full(len(points), np.nan)
    return {
        "total": len(points),
        "runs": [
            {"name": name, "first": int(own[0]), "last": int(own[-1])}
            for name, own in points[shown].by_run().items()
        ],
        "x": _packed(columns * cell_m),
        "y": _packed(-rows * cell_m),
        "distances": _packed(points.distances()[shown]),
        "seconds": _packed(points.seconds[shown], "<f8"),
        "clock": {"isUtc": points.is_utc, "hasDates": points.has_dates},
        "directions": _packed(directions[shown]),
        "north": math.degrees(math.atan2(across, -down)),
        "picture": {
            "png": _png(picture, classes),
            "width": grid.width * cell_m,
            "height": grid.height * cell_m,
        },
        "classes": [own._asdict() for own in classes],
        "variables": [
            {
                "name": name.replace("_", " ") + ", corrected" * (name in campaign.corrected),
                "unit": campaign.unit(name),
                "kind": points.variables[name].quantity,
                "area": areas.index(campaign.areas[name]),
                "values": _packed(values[shown]),
            }
            for name, values in campaign.values.items()
        ],
        "areas": [
            {
                "text": area.describe(),
                "outline": area.outline.T.round(3).tolist(),
                "followsWind": area.follows_wind,
                "classes": [codes.index(code) for code in cover.sample.codes],
                "shares": _packed(
                    np.nan_to_num(cover.sample.values[shown] * _WHOLE_SHARE).round(), "<u2"
                ),
            }
            for area, cover in zip(areas, survey.covers, strict=True)
        ],
        "wholeShare": _WHOLE_SHARE,
        "calm": {
            "text": campaign.calm.describe(),
            "outline": campaign.calm.outline.T.round(3).tolist(),
        },
        "map": _map(survey, shown),
    }


def _map(survey: Survey, shown: np.ndarray) -> dict[str, Any] | None:
    if not (segments := survey.segments):
        return None
    return {
        "variables": segments.variables,
        "shape": segments.shape,
        "nodes": _packed(segments.nodes[shown], "<i2"),
        "values": segments.values.round(2).tolist(),
        "colours": segments.colours,
        "sammon": segments.sammon.T.round(4).tolist(),
        "partitions": {count: own.tolist() for count, own in segments.partitions.items()},
        "clusters": survey.cluster_count,
    }


def _classes(survey: Survey, picture: np.ndarray) -> list[Category]:
    """Those in the picture or in any source area, by code, each with a colour."""
    found = [np.unique(picture[~np.isnan(picture)]), *(own.sample.codes for own in survey.covers)]

    codes = np.unique(np.concatenate(found)).astype(int).tolist()
    classes = categories(survey.covers[0].band.legend, codes)
    spare = [] if all(own.colour for own in classes) else palette("tab20", 20)
    # Its colours come in pairs of dark and light.
    spare = spare[::2] + spare[1::2]
    return [own._replace(colour=own.colour or spare[n % 20]) for n, own in enumerate(classes)]


def _png(picture: np.ndarray, classes: list[Category]) -> str:
    shown = classes[:TRANSPARENT]
    places = np.where(np.isnan(picture), TRANSPARENT, np.searchsorted(codes_of(shown), picture))
    return palette_png(places, [str(own.colour) for own in shown])
