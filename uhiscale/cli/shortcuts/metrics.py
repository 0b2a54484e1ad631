import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import (
    Crs,
    Nodata,
    Output,
    Product,
    Text,
    Workers,
    ZoneField,
    ZoneLayer,
    option,
)
from uhiscale.cli.studies import run_shortcut
from uhiscale.cluster.forking import warm_up


def metrics(
    cover: Annotated[str, Argument(metavar="COVER", help="A raster of classes.")],
    output: Output,
    grid: Annotated[Text, option("SIZE", "Measure a grid, as 2km.")] = None,
    window: Annotated[Text, option("SIZE", "Measure a moving window.")] = None,
    zones: Annotated[Path | None, option("FILE", "Measure polygons or a raster's zones.")] = None,
    names: Annotated[Text, Option("--metrics", metavar="ED,NP", help="FRAGSTATS' names.")] = None,
    level: Annotated[Text, option("NAMES", "landscape, class or both, with a comma.")] = None,
    classes: Annotated[Text, option("CODES", "The classes to map.")] = None,
    neighbours: Annotated[int | None, option("N", "That join a patch: 4, or 8.")] = None,
    shape: Annotated[Text, option("NAME", "Of the window: square or round.")] = None,
    stride: Annotated[Text, option("SIZE", "Between windows.")] = None,
    zone_field: ZoneField = None,
    zone_layer: ZoneLayer = None,
    patches: Annotated[
        bool, Option(help="For the whole or zones, write a row for each patch.")
    ] = True,
    product: Product = None,
    nodata: Nodata = None,
    kind: Annotated[Text, option("classes", "If it is taken for a quantity.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Measure landscape pattern: of the whole, of zones, of a grid or in a moving window."""
    warm_up()
    from uhiscale.sources.paths import one_path
    from uhiscale.study.shortcuts.building import Steps

    source = {"path": str(one_path(cover)), "product": product, "nodata": nodata, "kind": kind}
    steps: Steps = {
        "cover": {"do": "raster", **source},
        "metrics": {
            "do": "metrics",
            "cover": "cover",
            "metrics": names,
            "level": level,
            "classes": classes,
            "neighbours": neighbours,
            "grid": grid,
            "window": window,
            "shape": shape,
            "stride": stride,
            "zones": zones and os.path.abspath(zones),
            "zone_field": zone_field,
            "zone_layer": zone_layer,
            "patches": None if patches else False,
        },
    }
    run_shortcut("Landscape metrics", steps, output, crs, workers)
