import os
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import Crs, Output, Workers
from uhiscale.cli.studies import print_findings
from uhiscale.cluster.base import Placement
from uhiscale.cluster.forking import warm_up
from uhiscale.errors import UhiscaleError

_VECTOR_SUFFIXES = (".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml", ".kmz", "parquet")


def land_change(
    covers: Annotated[
        list[str],
        Argument(
            metavar="YEAR=COVER...", help="Rasters of classes. One of the year --to validates."
        ),
    ],
    to: Annotated[int, Option(metavar="YEAR", help="The year to forecast.")],
    output: Output,
    driver: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="A raster, or a vector file to measure distance to."),
    ] = None,
    name: Annotated[
        list[str] | None, Option(metavar="CODE=NAME", help="Of each class, as 1=built.")
    ] = None,
    demand: Annotated[
        Path | None, Option(metavar="FILE", help="A table of years and classes' areas in km².")
    ] = None,
    protected: Annotated[
        Path | None, Option(metavar="FILE", help="Polygons or a raster: no change there.")
    ] = None,
    protected_codes: Annotated[
        str | None, Option(metavar="CODES", help="Of that raster, if it is not 0 and 1.")
    ] = None,
    forbid: Annotated[
        list[str] | None, Option(metavar="RULE", help='A transition, as "2>1" or "5>any".')
    ] = None,
    runs: Annotated[
        int | None, Option(metavar="N", help="Seeds for a map of the probability of change.")
    ] = None,
    members: Annotated[
        str | None, Option(metavar="NAMES", help="The ensemble's models, as gam,gbm,rf.")
    ] = None,
    update_every: Annotated[
        int | None, Option(metavar="YEARS", help="Between updates of suitability.")
    ] = None,
    nodata: Annotated[
        float | None, Option(help="A fill value that the covers do not declare.")
    ] = None,
    seed: Annotated[int | None, Option(help="For samples, models and runs.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Forecast land cover from maps of two years."""
    warm_up(fits_ensembles=True)
    from uhiscale.sources.paths import expand, one_path
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts.building import Steps, plan_shortcut, raster_step

    paths = _by_number(covers, "year", "2010=cover.tif")
    paths = {year: str(one_path(path)) for year, path in paths.items()}
    # The first step gives the grid: the map that the forecast starts from.
    years = sorted(paths, key=lambda own: (own >= to, -own))
    steps: Steps = {
        f"cover_{year}": {"do": "raster", "path": paths[year], "kind": "classes", "nodata": nodata}
        for year in years
    }
    for path in expand(driver) if driver else ():
        if any(path.samefile(own) for own in paths.values()):
            raise UhiscaleError(f"{path} is one of the maps of cover, so it is no --driver.")
        is_vector = path.name.lower().endswith(_VECTOR_SUFFIXES)
        raster_step(steps, path, do="distance" if is_vector else "raster")
    steps["land-change"] = {
        "do": "land-change",
        "covers": {year: f"cover_{year}" for year in sorted(years)},
        "to": to,
        "names": _by_number(name, "code", "1=built") if name else None,
        "drivers": list(steps)[len(years) :] or None,
        "demand": demand and os.path.abspath(demand),
        "protected": protected and os.path.abspath(protected),
        "protected_codes": protected_codes,
        "forbidden": ", ".join(forbid) if forbid else None,
        "runs": runs,
        "members": members,
        "update_every": update_every,
        "seed": seed,
    }
    planned, files = plan_shortcut(f"Land cover in {to}", steps, {}, output, crs)
    print_findings(run_planned(planned, Placement(workers=workers), files=files), planned.output)


def _by_number(arguments: list[str], what: str, example: str) -> dict[int, str]:
    texts = {}
    for argument in arguments:
        if not (match := re.fullmatch(r"\s*([0-9]{1,8})\s*=\s*(.+)", argument)):
            raise UhiscaleError(f"{argument!r} has no {what}. Write it like {example}.")
        if int(match[1]) in texts:
            raise UhiscaleError(f"The {what} {match[1]} is given twice.")
        texts[int(match[1])] = match[2]
    return texts
