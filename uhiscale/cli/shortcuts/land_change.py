import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import ClassName, Crs, Nodata, Output, Text, Workers, option
from uhiscale.cli.studies import run_shortcut
from uhiscale.cluster.forking import warm_up
from uhiscale.config.pairs import by_number, class_names
from uhiscale.errors import UhiscaleError


def land_change(
    covers: Annotated[
        list[str],
        Argument(
            metavar="YEAR=COVER...", help="Rasters of classes. One of the year --to validates."
        ),
    ],
    to: Annotated[int, option("YEAR", "The year to forecast.")],
    output: Output,
    driver: Annotated[
        list[str] | None,
        option("FILE", "A raster, or a vector file to measure distance to."),
    ] = None,
    name: ClassName = None,
    demand: Annotated[
        Path | None, option("FILE", "A table of years and classes' areas in km².")
    ] = None,
    protected: Annotated[
        Path | None, option("FILE", "Polygons or a raster: no change there.")
    ] = None,
    protected_codes: Annotated[
        Text, option("CODES", "Of that raster, if it is not 0 and 1.")
    ] = None,
    forbid: Annotated[
        list[str] | None, option("RULE", 'A transition, as "2>1" or "5>any".')
    ] = None,
    runs: Annotated[
        int | None, option("N", "Seeds for a map of the probability of change.")
    ] = None,
    members: Annotated[Text, option("NAMES", "The ensemble's models, as gam,gbm,rf.")] = None,
    update_every: Annotated[int | None, option("YEARS", "Between updates of suitability.")] = None,
    nodata: Nodata = None,
    seed: Annotated[int | None, Option(help="For samples, models and runs.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Forecast land cover from maps of two years."""
    warm_up(fits_ensembles=True)
    from uhiscale.sources.inputs import is_vector_file
    from uhiscale.sources.paths import expand, one_path
    from uhiscale.study.shortcuts.building import Steps, raster_step

    paths = by_number(covers, "year", "2010=cover.tif")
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
        raster_step(steps, path, do="distance" if is_vector_file(path) else "raster")
    steps["land-change"] = {
        "do": "land-change",
        "covers": {year: f"cover_{year}" for year in sorted(years)},
        "to": to,
        "names": class_names(name),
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
    run_shortcut(f"Land cover in {to}", steps, output, crs, workers)
