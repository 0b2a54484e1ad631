import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import Crs, Output, Workers
from uhiscale.cli.studies import print_findings
from uhiscale.cluster.base import Placement
from uhiscale.cluster.forking import warm_up


def metrics(
    cover: Annotated[str, Argument(metavar="COVER", help="A raster of classes.")],
    output: Output,
    grid: Annotated[str | None, Option(metavar="SIZE", help="Measure a grid, as 2km.")] = None,
    window: Annotated[str | None, Option(metavar="SIZE", help="Measure a moving window.")] = None,
    zones: Annotated[
        Path | None, Option(metavar="FILE", help="Measure polygons or a raster's zones.")
    ] = None,
    names: Annotated[
        str | None, Option("--metrics", metavar="ED,NP", help="FRAGSTATS' names.")
    ] = None,
    level: Annotated[
        str | None, Option(metavar="NAMES", help="landscape, class or both, with a comma.")
    ] = None,
    classes: Annotated[str | None, Option(metavar="CODES", help="The classes to map.")] = None,
    neighbours: Annotated[
        int | None, Option(metavar="N", help="That join a patch: 4, or 8.")
    ] = None,
    shape: Annotated[
        str | None, Option(metavar="NAME", help="Of the window: square or round.")
    ] = None,
    stride: Annotated[str | None, Option(metavar="SIZE", help="Between windows.")] = None,
    zone_field: Annotated[
        str | None, Option(metavar="NAME", help="The attribute that names zones.")
    ] = None,
    zone_layer: Annotated[
        str | None, Option(metavar="NAME", help="The layer of the zones.")
    ] = None,
    patches: Annotated[
        bool, Option(help="For the whole or zones, write a row for each patch.")
    ] = True,
    product: Annotated[
        str | None, Option(metavar="NAME", help="A known product: nlcd-landcover.")
    ] = None,
    nodata: Annotated[
        float | None, Option(help="A fill value that the file does not declare.")
    ] = None,
    kind: Annotated[
        str | None, Option(metavar="classes", help="If it is taken for a quantity.")
    ] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Measure landscape pattern: of the whole, of zones, of a grid or in a moving window."""
    warm_up()
    from uhiscale.sources.paths import one_path
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts.building import Steps, plan_shortcut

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
    planned, files = plan_shortcut("Landscape metrics", steps, {}, output, crs)
    print_findings(run_planned(planned, Placement(workers=workers), files=files), planned.output)
