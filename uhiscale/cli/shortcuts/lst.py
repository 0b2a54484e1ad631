import os
from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import (
    ClassName,
    Crs,
    Outline,
    Output,
    Text,
    Units,
    Workers,
    ZoneField,
    ZoneLayer,
    option,
)
from uhiscale.cli.studies import run_shortcut
from uhiscale.cluster.forking import warm_up


def lst(
    scenes: Annotated[
        list[str],
        Argument(metavar="SCENE...", help="Landsat products, temperature rasters, or folders."),
    ],
    output: Output,
    method: Annotated[
        Text,
        option(
            "NAME",
            "usgs, split-window, mono-window, single-channel or radiative-transfer. "
            "By default, each scene's best.",
        ),
    ] = None,
    emissivity: Annotated[
        Text, option("SOURCE", "ndvi, usgs, a number, or a raster of cover or emissivity.")
    ] = None,
    class_emissivity: Annotated[Text, option("PAIRS", "As 1=built,2=water,3=0.98.")] = None,
    weather: Annotated[Text, option("FILE", "A table by date of the next six.")] = None,
    air_temperature: Annotated[Text, option("°C", "At the overpass.")] = None,
    humidity: Annotated[Text, option("%", "Relative humidity.")] = None,
    water_vapour: Annotated[Text, option("G/CM2", "A column, or bands.")] = None,
    transmittance: Annotated[Text, option("SHARE", "From 0 to 1.")] = None,
    upwelling: Annotated[Text, option("RADIANCE", "In W/m²/sr/µm.")] = None,
    downwelling: Annotated[Text, option("RADIANCE", "In W/m²/sr/µm.")] = None,
    atmosphere: Annotated[Text, option("NAME", "A standard one, as tropical.")] = None,
    max_uncertainty: Annotated[Text, option("K", "Mask Level-2 cells above it.")] = None,
    units: Units = None,
    mask: Annotated[Text, option("NAMES", "Of cloud, shadow and snow, or none.")] = None,
    skip_unusable: Annotated[
        bool, Option("--skip-unusable", help="List such scenes, and go on.")
    ] = False,
    months: Annotated[Text, option("6,7,8", "Use only these months.")] = None,
    start: Annotated[Text, option("DAY", "The first scene to use.")] = None,
    end: Annotated[Text, option("DAY", "The last scene to use.")] = None,
    statistic: Annotated[Text, option("NAMES", "Of mean, median, min, max, p90.")] = None,
    by: Annotated[Text, option("NAME", "all, year, season, month or day.")] = None,
    periods: Annotated[Text, option("PAIRS", "As early=1984..1999,late=2013..2024.")] = None,
    difference: Annotated[Text, option("FROM,TO", "Two years or periods.")] = None,
    trend: Annotated[bool, Option("--trend", help="Map K a decade.")] = False,
    levels: Annotated[Text, option("NAME", "normalised or deviation.")] = None,
    trim: Annotated[Text, option("%", "The cells beyond each end of the range.")] = None,
    shared_scale: Annotated[bool, Option("--shared-scale", help="Grade all dates alike.")] = False,
    cover: Annotated[Text, option("FILE", "A raster of LCZs or land cover.")] = None,
    cover_product: Annotated[Text, option("NAME", "Its legend: lcz or nlcd-landcover.")] = None,
    name: ClassName = None,
    rural: Annotated[Text, option("CODES", "The classes of the reference.")] = None,
    urban: Annotated[Text, option("CODES", "The classes of the city.")] = None,
    water: Annotated[Text, option("CODES", "The classes of water, or none.")] = None,
    ring: Annotated[Text, option("SIZE", "Take the reference this near the city.")] = None,
    elevation: Annotated[Text, option("FILE", "Keep it at the city's height.")] = None,
    elevation_range: Annotated[Text, option("SIZE", "By default, 50m.")] = None,
    zones: Annotated[Text, option("FILE", "Districts to rank.")] = None,
    zone_field: ZoneField = None,
    zone_layer: ZoneLayer = None,
    population: Annotated[Text, option("FILE", "A raster of people.")] = None,
    population_per: Annotated[Text, option("UNIT", "cell, km2 or hectare.")] = None,
    hot: Annotated[Text, option("°C", "From which people are exposed.")] = None,
    outline: Outline = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Map surface temperature: the mean of all the scenes, unless told otherwise.

    Any option from --levels to --hot adds the heat island.
    """
    options = dict(locals())
    warm_up()
    from uhiscale.study.shortcuts.lst import lst_steps

    grid = {"outline": outline and os.path.abspath(outline)}
    steps = lst_steps(scenes, output, options)
    run_shortcut("Surface temperature", steps, output, crs, workers, grid)
