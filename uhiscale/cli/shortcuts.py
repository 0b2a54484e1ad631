"""Commands that need no study file."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import Crs, Output, Workers
from uhiscale.cli.studies import print_findings
from uhiscale.cluster.base import Placement
from uhiscale.cluster.forking import warm_up
from uhiscale.errors import UhiscaleError


def demo(
    output: Output = Path("uhiscale-demo"),
    size: Annotated[int, Option(metavar="PIXELS", help="Cells across the city.")] = 768,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Another seed, another city.")] = 0,
    workers: Workers = None,
) -> None:
    """Write a synthetic city, and map its Local Climate Zones."""
    warm_up()
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts import plan_demo

    print(f"Writing a synthetic city of {size} × {size} cells", file=sys.stderr)
    planned, files = plan_demo(output, size, seed)
    print_findings(run_planned(planned, Placement(workers=workers), files=files), planned.output)


def lcz(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="Rasters, Landsat products or folders of them."),
    ],
    training: Annotated[
        str, Option(metavar="FILE", help="Labelled polygons: KML, KMZ, a vector file or a raster.")
    ],
    output: Output,
    class_field: Annotated[
        str | None, Option(metavar="NAME", help="The attribute that holds the class.")
    ] = None,
    training_layer: Annotated[
        str | None, Option(metavar="NAME", help="The layer of a training file that has several.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="extra-trees (the default) or random-forest.")
    ] = None,
    composite: Annotated[
        str | None, Option(metavar="PERIOD", help="Merge the scenes by season, year or all.")
    ] = None,
    outline: Annotated[
        Path | None, Option(metavar="FILE", help="Map only the area inside these polygons.")
    ] = None,
    resolution: Annotated[
        str | None, Option(metavar="SIZE", help="The cell size, if not the first input's.")
    ] = None,
    seed: Annotated[int | None, Option(help="For the sample, the split and the trees.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Map Local Climate Zones from scenes, other rasters and training areas."""
    warm_up()
    from uhiscale.sources.paths import one_path
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts import input_steps, plan_shortcut

    areas = one_path(training)
    steps = input_steps(inputs, "lcz", [areas, Path(os.path.abspath(output / "lcz.tif"))])
    if "scenes" in steps:
        steps["scenes"]["composite"] = composite
    elif composite:
        raise UhiscaleError("--composite merges Landsat scenes, and the inputs hold none.")
    steps["lcz"] = {
        "do": "lcz",
        "layers": list(steps),
        "training": str(areas),
        "class_field": class_field,
        "training_layer": training_layer,
        "model": model,
        "seed": seed,
    }
    grid = {"outline": outline and os.path.abspath(outline), "resolution": resolution}
    planned, files = plan_shortcut("Local Climate Zones", steps, grid, output, crs)
    print_findings(run_planned(planned, Placement(workers=workers), files=files), planned.output)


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
    warm_up(trains=False)
    from uhiscale.sources.paths import one_path
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts import Steps, plan_shortcut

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
