import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import Crs, Output, Workers
from uhiscale.cli.studies import print_findings
from uhiscale.cluster.base import Placement
from uhiscale.cluster.forking import warm_up
from uhiscale.errors import UhiscaleError


def lcz(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="Rasters, Landsat products or folders of them."),
    ],
    output: Output,
    training: Annotated[
        str | None,
        Option(metavar="FILE", help="Labelled polygons: KML, KMZ, a vector file or a raster."),
    ] = None,
    class_field: Annotated[
        str | None, Option(metavar="NAME", help="The attribute that holds the class.")
    ] = None,
    training_layer: Annotated[
        str | None, Option(metavar="NAME", help="The layer of a training file that has several.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="extra-trees (the default), cnn, random-forest, knn, naive-bayes, ann or "
            "paper-cnn. "
            "Without --training, a saved model.npz.",
        ),
    ] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Splits to score on, or 0.")] = None,
    protocol: Annotated[
        str | None, Option(metavar="paper", help="Also split by cell, as the Austin study did.")
    ] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="For a network.")] = None,
    composite: Annotated[
        str | None, Option(metavar="PERIOD", help="Merge the scenes by season, year or all.")
    ] = None,
    outline: Annotated[
        Path | None, Option(metavar="FILE", help="Map only the area inside these polygons.")
    ] = None,
    resolution: Annotated[
        str | None, Option(metavar="SIZE", help="The cell size, if not the first input's.")
    ] = None,
    seed: Annotated[int | None, Option(help="For the sample, the splits and the model.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Map Local Climate Zones from scenes, other rasters and training areas."""
    warm_up()
    from uhiscale.sources.paths import one_path
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts.building import input_steps, plan_shortcut

    is_saved = bool(model and model.lower().endswith(".npz"))
    if is_saved == bool(training):
        raise UhiscaleError("Give either --training areas, or a saved model as --model model.npz.")
    given = one_path(training or model or "")
    steps = input_steps(inputs, "lcz", [given, Path(os.path.abspath(output / "lcz.tif"))])
    if "scenes" in steps:
        steps["scenes"]["composite"] = composite
    elif composite:
        raise UhiscaleError("--composite merges Landsat scenes, and the inputs hold none.")
    steps["lcz"] = {
        "do": "lcz-apply" if is_saved else "lcz",
        "layers": list(steps),
        "training": training and str(given),
        "class_field": class_field,
        "training_layer": training_layer,
        "model": str(given) if is_saved else model,
        "repeats": repeats,
        "protocols": protocol,
        "epochs": epochs,
        "seed": seed,
    }
    grid = {"outline": outline and os.path.abspath(outline), "resolution": resolution}
    planned, files = plan_shortcut("Local Climate Zones", steps, grid, output, crs)
    print_findings(run_planned(planned, Placement(workers=workers), files=files), planned.output)
