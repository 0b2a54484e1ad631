from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import ClassName, Crs, Output, Product, Text, Units, Workers, option
from uhiscale.cli.studies import run_shortcut
from uhiscale.cluster.forking import warm_up
from uhiscale.config.pairs import class_names


def heat_model(
    lst: Annotated[
        str, Argument(metavar="LST", help="A raster of temperature, or Landsat scenes.")
    ],
    cover: Annotated[str, option("FILE", "A raster of classes.")],
    output: Output,
    name: ClassName = None,
    layer: Annotated[list[str] | None, option("FILE", "Another predictor. Repeat it.")] = None,
    grid: Annotated[Text, option("SIZE", "Use landscape metrics on a grid, as 2km.")] = None,
    window: Annotated[Text, option("SIZE", "Use them in a moving window.")] = None,
    model: Annotated[Text, option("NAME", "trend-forest, random-forest, mc-rfr or linear.")] = None,
    block: Annotated[Text, option("SIZE", "Of the blocks that are held out.")] = None,
    period: Annotated[Text, option("NAME", "Of a raster with several bands.")] = None,
    scenario: Annotated[Text, option("FILE", "Other cover, to map its effect.")] = None,
    zones: Annotated[Text, option("FILE", "Districts to sum that up by.")] = None,
    product: Product = None,
    units: Units = None,
    seed: Annotated[int | None, Option(help="For the sample, the blocks and the trees.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Predict surface temperature from land cover, and say what drives it."""
    warm_up()
    from uhiscale.errors import UhiscaleError
    from uhiscale.sources.paths import expand, one_path
    from uhiscale.study.shortcuts.building import Steps, input_steps, raster_step

    if zones and not scenario:
        raise UhiscaleError("--zones sums up a --scenario, and there is none.")
    sources = input_steps([lst], "heat-model")
    steps: Steps = {f"observed_{n}": own for n, own in enumerate(sources.values(), 1)}
    temperature = next(iter(steps))
    if "scenes" in sources or len(sources) > 1:
        steps["lst"] = {"do": "lst", "scenes": list(steps), "units": units}
        temperature, units = "lst", None
    steps["cover"] = {"do": "raster", "path": str(one_path(cover)), "product": product}
    layers = [
        raster_step(steps, own, ["heat-model", "planned", "scenario"])
        for own in expand(layer or [])
    ]
    settings = {"grid": grid, "window": window, "model": model, "block": block, "seed": seed}
    steps["heat-model"] = {
        "do": "heat-model",
        "temperature": temperature,
        "units": units,
        "period": period,
        "cover": "cover",
        "names": class_names(name),
        "layers": layers,
        **settings,
    }
    if scenario:
        steps["planned"] = steps["cover"] | {"path": str(one_path(scenario))}
        steps["scenario"] = {
            "do": "heat-scenario",
            "model": "heat-model",
            "cover": "planned",
            "zones": zones and str(one_path(zones)),
        }
    run_shortcut("What drives surface temperature", steps, output, crs, workers)
