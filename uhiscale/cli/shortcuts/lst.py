import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from uhiscale.cli.options import Crs, Output, Workers
from uhiscale.cli.studies import print_findings
from uhiscale.cluster.base import Placement
from uhiscale.cluster.forking import warm_up

Text = str | None


def _option(metavar: str, meaning: str) -> Any:
    return Option(metavar=metavar, help=meaning)


def lst(
    scenes: Annotated[
        list[str],
        Argument(metavar="SCENE...", help="Landsat products, temperature rasters, or folders."),
    ],
    output: Output,
    method: Annotated[
        Text,
        _option(
            "NAME",
            "usgs, split-window, mono-window, single-channel or radiative-transfer. "
            "By default, each scene's best.",
        ),
    ] = None,
    emissivity: Annotated[
        Text, _option("SOURCE", "ndvi, usgs, a number, or a raster of cover or emissivity.")
    ] = None,
    class_emissivity: Annotated[Text, _option("PAIRS", "As 1=built,2=water,3=0.98.")] = None,
    weather: Annotated[Text, _option("FILE", "A table by date of the next six.")] = None,
    air_temperature: Annotated[Text, _option("°C", "At the overpass.")] = None,
    humidity: Annotated[Text, _option("%", "Relative humidity.")] = None,
    water_vapour: Annotated[Text, _option("G/CM2", "A column, or bands.")] = None,
    transmittance: Annotated[Text, _option("SHARE", "From 0 to 1.")] = None,
    upwelling: Annotated[Text, _option("RADIANCE", "In W/m²/sr/µm.")] = None,
    downwelling: Annotated[Text, _option("RADIANCE", "In W/m²/sr/µm.")] = None,
    atmosphere: Annotated[Text, _option("NAME", "A standard one, as tropical.")] = None,
    max_uncertainty: Annotated[Text, _option("K", "Mask Level-2 cells above it.")] = None,
    units: Annotated[Text, _option("NAME", "celsius, kelvin, fahrenheit or usgs-counts.")] = None,
    mask: Annotated[Text, _option("NAMES", "Of cloud, shadow and snow, or none.")] = None,
    skip_unusable: Annotated[
        bool, Option("--skip-unusable", help="List such scenes, and go on.")
    ] = False,
    months: Annotated[Text, _option("6,7,8", "Use only these months.")] = None,
    start: Annotated[Text, _option("DAY", "The first scene to use.")] = None,
    end: Annotated[Text, _option("DAY", "The last scene to use.")] = None,
    statistic: Annotated[Text, _option("NAMES", "Of mean, median, min, max, p90.")] = None,
    by: Annotated[Text, _option("NAME", "all, year, season, month or day.")] = None,
    periods: Annotated[Text, _option("PAIRS", "As early=1984..1999,late=2013..2024.")] = None,
    difference: Annotated[Text, _option("FROM,TO", "Two years or periods.")] = None,
    trend: Annotated[bool, Option("--trend", help="Map K a decade.")] = False,
    levels: Annotated[Text, _option("NAME", "normalised or deviation.")] = None,
    trim: Annotated[Text, _option("%", "The cells beyond each end of the range.")] = None,
    shared_scale: Annotated[bool, Option("--shared-scale", help="Grade all dates alike.")] = False,
    cover: Annotated[Text, _option("FILE", "A raster of LCZs or land cover.")] = None,
    cover_product: Annotated[Text, _option("NAME", "Its legend: lcz or nlcd-landcover.")] = None,
    rural: Annotated[Text, _option("CODES", "The classes of the reference.")] = None,
    urban: Annotated[Text, _option("CODES", "The classes of the city.")] = None,
    water: Annotated[Text, _option("CODES", "The classes of water, or none.")] = None,
    ring: Annotated[Text, _option("SIZE", "Take the reference this near the city.")] = None,
    elevation: Annotated[Text, _option("FILE", "Keep it at the city's height.")] = None,
    elevation_range: Annotated[Text, _option("SIZE", "By default, 50m.")] = None,
    zones: Annotated[Text, _option("FILE", "Districts to rank.")] = None,
    zone_field: Annotated[Text, _option("NAME", "The attribute that names them.")] = None,
    zone_layer: Annotated[Text, _option("NAME", "Their layer in the file.")] = None,
    population: Annotated[Text, _option("FILE", "A raster of people.")] = None,
    population_per: Annotated[Text, _option("UNIT", "cell, km2 or hectare.")] = None,
    hot: Annotated[Text, _option("°C", "From which people are exposed.")] = None,
    outline: Annotated[
        Path | None, Option(metavar="FILE", help="Map only the area inside these polygons.")
    ] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Map surface temperature: the mean of all the scenes, unless told otherwise.

    Any option from --levels to --hot adds the heat island.
    """
    options = dict(locals())
    warm_up()
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts.building import plan_shortcut
    from uhiscale.study.shortcuts.lst import lst_steps

    grid = {"outline": outline and os.path.abspath(outline)}
    steps = lst_steps(scenes, output, options)
    planned, files = plan_shortcut("Surface temperature", steps, grid, output, crs)
    print_findings(run_planned(planned, Placement(workers=workers), files=files), planned.output)
