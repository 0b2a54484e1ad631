from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from uhiscale.cli.options import Crs, Output, Workers
from uhiscale.cli.studies import print_findings
from uhiscale.cluster.base import Placement
from uhiscale.cluster.forking import warm_up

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


def _option(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, show_default=False)


def transect(
    tracks: Annotated[
        list[str],
        Argument(metavar="TRACK...", help="GPX or CSV tracks, their loggers, or folders."),
    ],
    cover: Annotated[str, _option("FILE", "A raster or polygons of classes.")],
    output: Output,
    loggers: Annotated[
        list[str] | None, _option("FILE", "Readings to join by time.", "--logger")
    ] = None,
    layer: Annotated[list[str] | None, _option("FILE", "Another raster to sample.")] = None,
    cover_field: Annotated[str | None, _option("NAME", "The polygons' attribute.")] = None,
    cover_layer: Annotated[str | None, _option("NAME", "The layer of the polygons.")] = None,
    product: Annotated[str | None, _option("NAME", "A known cover: nlcd-landcover.")] = None,
    nodata: Annotated[float | None, _option("VALUE", "The cover's undeclared fill.")] = None,
    column: Annotated[list[str] | None, _option("ROLE=HEADING", "As time=Zeit.")] = None,
    time_zone: Annotated[str | None, _option("ZONE", "Of files that state none.")] = None,
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="In dates.")] = None,
    decimal_comma: Annotated[bool | None, Option(help="Commas also mark decimals.")] = None,
    temperature_unit: Annotated[str | None, _option("C|F|K", "Where none is stated.")] = None,
    lag: Annotated[str | None, _option("SECONDS", "By which readings trail the position.")] = None,
    top_speed: Annotated[float | None, _option("M/S", "Faster fixes are flagged.")] = None,
    keep_stops: Annotated[bool | None, Option("--keep-stops", help="Count points at rest.")] = None,
    station: Annotated[
        str | None, _option("FILE", "A fixed station, to remove cooling by.")
    ] = None,
    cooling: Annotated[bool | None, Option(help="Remove cooling where it can be known.")] = None,
    wind: Annotated[list[str] | None, _option("FILE", "A station's wind.")] = None,
    wind_direction: Annotated[float | None, _option("DEGREES", "Of a steady wind.")] = None,
    radius: Annotated[str | None, _option("SIZE", "Of the source area without wind.")] = None,
    height: Annotated[str | None, _option("SIZE", "Of the thermometer.")] = None,
    obukhov_length: Annotated[float | None, _option("METRES", "Negative if unstable.")] = None,
    roughness: Annotated[str | None, _option("SIZE", "The roughness length.")] = None,
    friction_velocity: Annotated[float | None, _option("M/S", "Of the wind.")] = None,
    lateral_spread: Annotated[float | None, _option("M/S", "SD of the lateral wind.")] = None,
    cutoff: Annotated[str | None, _option("SIZE", "The farthest ground upwind.")] = None,
    level: Annotated[float | None, _option("SHARE", "Of the weight, in the upwind area.")] = None,
    egg: Annotated[str | None, _option("A,E,D,XD", "Schmid's outline, in metres.")] = None,
    radiometer_height: Annotated[str | None, _option("SIZE", "For surface temperature.")] = None,
    view_factor: Annotated[float | None, _option("SHARE", "Of the radiometer's disc.")] = None,
    half_angle: Annotated[float | None, _option("DEGREES", "Of a narrow radiometer.")] = None,
    sensor: Annotated[list[str] | None, _option("NAME.KEY=VALUE", "As humidity.lag=20.")] = None,
    variables: Annotated[str | None, _option("NAMES", "To segment by, with commas.")] = None,
    nodes: Annotated[str | None, _option("ROWS,COLUMNS", "Of the self-organising map.")] = None,
    epochs: Annotated[int | None, _option("N", "Of its training.")] = None,
    clusters: Annotated[int | None, _option("N", "Of its nodes.")] = None,
    seed: Annotated[int | None, _option("N", "For the map and its clusters.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Relate mobile measurements to the cover around them, and write an explorer."""
    settings = {name: value for name, value in locals().items() if name not in _NOT_SETTINGS}
    warm_up()
    from uhiscale.sources.paths import expand, one_path
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts.building import Steps, plan_shortcut, raster_step
    from uhiscale.transect.cover import holds_polygons

    def files(patterns: list[str] | None) -> list[str] | None:
        return list(map(str, expand(patterns))) if patterns else None

    main = {"do": "transect", "tracks": files(tracks), **settings}
    main |= {
        "loggers": files(loggers),
        "wind": files(wind),
        "station": station and str(one_path(station)),
    }
    main |= {"columns": _pairs(column, "--column"), "sensors": _sensors(sensor)}
    # Coming first, the route gives the grid.
    steps: Steps = {"transect": main}
    if holds_polygons(path := one_path(cover)):
        main["cover_polygons"] = str(path)
    else:
        main["cover"] = raster_step(steps, path, product=product, nodata=nodata)
    main["layers"] = [raster_step(steps, own) for own in expand(layer or [])] or None
    planned, saved = plan_shortcut("Mobile transects", steps, {}, output, crs)
    print_findings(run_planned(planned, Placement(workers=workers), files=saved), planned.output)


def _pairs(texts: list[str] | None, option: str) -> dict[str, str] | None:
    for text in texts or ():
        if "=" not in text:
            raise BadParameter(f"{text!r} needs an equals sign.", param_hint=option)
    return {
        key.strip(): value for key, _, value in (own.partition("=") for own in texts or ())
    } or None


def _sensors(texts: list[str] | None) -> dict[str, dict[str, str]] | None:
    sensors: dict[str, dict[str, str]] = {}
    for key, value in (_pairs(texts, "--sensor") or {}).items():
        name, _, setting = key.rpartition(".")
        sensors.setdefault(name, {})[setting] = value
    return sensors or None
