from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import Crs, Nodata, Output, Product, Text, Workers, option
from uhiscale.cli.studies import run_shortcut
from uhiscale.cluster.forking import warm_up
from uhiscale.config.pairs import split_pairs

_NOT_SETTINGS = (
    "tracks",
    "cover",
    "output",
    "layer",
    "column",
    "sensor",
    "product",
    "nodata",
    "crs",
    "workers",
)


def transect(
    tracks: Annotated[
        list[str],
        Argument(metavar="TRACK...", help="GPX or CSV tracks, their loggers, or folders."),
    ],
    cover: Annotated[str, option("FILE", "A raster or polygons of classes.")],
    output: Output,
    loggers: Annotated[
        list[str] | None, option("FILE", "Readings to join by time.", "--logger")
    ] = None,
    layer: Annotated[list[str] | None, option("FILE", "Another raster to sample.")] = None,
    cover_field: Annotated[Text, option("NAME", "The polygons' attribute.")] = None,
    cover_layer: Annotated[Text, option("NAME", "The layer of the polygons.")] = None,
    product: Product = None,
    nodata: Nodata = None,
    column: Annotated[list[str] | None, option("ROLE=HEADING", "As time=Zeit.")] = None,
    time_zone: Annotated[Text, option("ZONE", "Of files that state none.")] = None,
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="In dates.")] = None,
    decimal_comma: Annotated[bool | None, Option(help="Commas also mark decimals.")] = None,
    temperature_unit: Annotated[Text, option("C|F|K", "Where none is stated.")] = None,
    lag: Annotated[Text, option("SECONDS", "By which readings trail the position.")] = None,
    top_speed: Annotated[float | None, option("M/S", "Faster fixes are flagged.")] = None,
    keep_stops: Annotated[bool | None, Option("--keep-stops", help="Count points at rest.")] = None,
    station: Annotated[Text, option("FILE", "A fixed station, to remove cooling by.")] = None,
    cooling: Annotated[bool | None, Option(help="Remove cooling where it can be known.")] = None,
    wind: Annotated[list[str] | None, option("FILE", "A station's wind.")] = None,
    wind_direction: Annotated[float | None, option("DEGREES", "Of a steady wind.")] = None,
    radius: Annotated[Text, option("SIZE", "Of the source area without wind.")] = None,
    height: Annotated[Text, option("SIZE", "Of the thermometer.")] = None,
    obukhov_length: Annotated[float | None, option("METRES", "Negative if unstable.")] = None,
    roughness: Annotated[Text, option("SIZE", "The roughness length.")] = None,
    friction_velocity: Annotated[float | None, option("M/S", "Of the wind.")] = None,
    lateral_spread: Annotated[float | None, option("M/S", "SD of the lateral wind.")] = None,
    cutoff: Annotated[Text, option("SIZE", "The farthest ground upwind.")] = None,
    level: Annotated[float | None, option("SHARE", "Of the weight, in the upwind area.")] = None,
    egg: Annotated[Text, option("A,E,D,XD", "Schmid's outline, in metres.")] = None,
    radiometer_height: Annotated[Text, option("SIZE", "For surface temperature.")] = None,
    view_factor: Annotated[float | None, option("SHARE", "Of the radiometer's disc.")] = None,
    half_angle: Annotated[float | None, option("DEGREES", "Of a narrow radiometer.")] = None,
    sensor: Annotated[list[str] | None, option("NAME.KEY=VALUE", "As humidity.lag=20.")] = None,
    variables: Annotated[Text, option("NAMES", "To segment by, with commas.")] = None,
    nodes: Annotated[Text, option("ROWS,COLUMNS", "Of the self-organising map.")] = None,
    epochs: Annotated[int | None, option("N", "Of its training.")] = None,
    clusters: Annotated[int | None, option("N", "Of its nodes.")] = None,
    seed: Annotated[int | None, option("N", "For the map and its clusters.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Relate mobile measurements to the cover around them, and write an explorer."""
    settings = {name: value for name, value in locals().items() if name not in _NOT_SETTINGS}
    warm_up()
    from uhiscale.sources.inputs import is_vector_file
    from uhiscale.sources.paths import expand, one_path
    from uhiscale.study.shortcuts.building import Steps, raster_step

    def files(patterns: list[str] | None) -> list[str] | None:
        return list(map(str, expand(patterns))) if patterns else None

    main = {"do": "transect", "tracks": files(tracks), **settings}
    main |= {
        "loggers": files(loggers),
        "wind": files(wind),
        "station": station and str(one_path(station)),
    }
    main["columns"] = dict(split_pairs(column or (), "role", "time=Zeit")) or None
    main["sensors"] = _sensors(sensor)
    # Coming first, the route gives the grid.
    steps: Steps = {"transect": main}
    if is_vector_file(path := one_path(cover)):
        main["cover_polygons"] = str(path)
    else:
        main["cover"] = raster_step(steps, path, product=product, nodata=nodata)
    main["layers"] = [raster_step(steps, own) for own in expand(layer or [])] or None
    run_shortcut("Mobile transects", steps, output, crs, workers)


def _sensors(texts: list[str] | None) -> dict[str, dict[str, str]] | None:
    sensors: dict[str, dict[str, str]] = {}
    for key, value in split_pairs(texts or (), "setting", "humidity.lag=20"):
        name, _, setting = key.rpartition(".")
        sensors.setdefault(name, {})[setting] = value
    return sensors or None
