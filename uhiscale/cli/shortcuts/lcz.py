import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import Crs, Outline, Output, Text, Workers, option
from uhiscale.cli.studies import run_shortcut
from uhiscale.cluster.forking import warm_up
from uhiscale.errors import UhiscaleError


def lcz(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="Rasters, Landsat products or folders of them."),
    ],
    output: Output,
    training: Annotated[
        Text,
        option("FILE", "Labelled polygons: KML, KMZ, a vector file or a raster."),
    ] = None,
    class_field: Annotated[Text, option("NAME", "The attribute that holds the class.")] = None,
    training_layer: Annotated[
        Text, option("NAME", "The layer of a training file that has several.")
    ] = None,
    model: Annotated[
        Text,
        option(
            "NAME",
            "extra-trees (the default), cnn, random-forest, knn, naive-bayes, ann or "
            "paper-cnn. "
            "Without --training, a saved model.npz.",
        ),
    ] = None,
    repeats: Annotated[int | None, option("N", "Splits to score on, or 0.")] = None,
    protocol: Annotated[
        Text, option("paper", "Also split by cell, as the Austin study did.")
    ] = None,
    epochs: Annotated[int | None, option("N", "For a network.")] = None,
    composite: Annotated[Text, option("PERIOD", "Merge the scenes by season, year or all.")] = None,
    outline: Outline = None,
    resolution: Annotated[Text, option("SIZE", "The cell size, if not the first input's.")] = None,
    seed: Annotated[int | None, Option(help="For the sample, the splits and the model.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Map Local Climate Zones from scenes, other rasters and training areas."""
    warm_up()
    from uhiscale.sources.paths import one_path
    from uhiscale.study.shortcuts.building import input_steps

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
    run_shortcut("Local Climate Zones", steps, output, crs, workers, grid)
