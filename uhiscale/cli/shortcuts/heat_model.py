from typing import Annotated

from typer import Argument, Option

from uhiscale.cli.options import Crs, Output, Workers
from uhiscale.cli.studies import print_findings
from uhiscale.cluster.base import Placement
from uhiscale.cluster.forking import warm_up

Text = str | None


def heat_model(
    lst: Annotated[
        str, Argument(metavar="LST", help="A raster of temperature, or Landsat scenes.")
    ],
    cover: Annotated[str, Option(metavar="FILE", help="A raster of classes.")],
    output: Output,
    layer: Annotated[
        list[str] | None, Option(metavar="FILE", help="Another predictor. Repeat it.")
    ] = None,
    grid: Annotated[
        Text, Option(metavar="SIZE", help="Use landscape metrics on a grid, as 2km.")
    ] = None,
    window: Annotated[Text, Option(metavar="SIZE", help="Use them in a moving window.")] = None,
    model: Annotated[
        Text, Option(metavar="NAME", help="trend-forest, random-forest, mc-rfr or linear.")
    ] = None,
    block: Annotated[Text, Option(metavar="SIZE", help="Of the blocks that are held out.")] = None,
    period: Annotated[Text, Option(metavar="NAME", help="Of a raster with several bands.")] = None,
    scenario: Annotated[
        Text, Option(metavar="FILE", help="Other cover, to map its effect.")
    ] = None,
    zones: Annotated[Text, Option(metavar="FILE", help="Districts to sum that up by.")] = None,
    product: Annotated[Text, Option(metavar="NAME", help="Of the cover: nlcd-landcover.")] = None,
    units: Annotated[
        Text, Option(metavar="NAME", help="celsius, kelvin, fahrenheit or usgs-counts.")
    ] = None,
    seed: Annotated[int | None, Option(help="For the sample, the blocks and the trees.")] = None,
    crs: Crs = None,
    workers: Workers = None,
) -> None:
    """Predict surface temperature from land cover, and say what drives it."""
    warm_up()
    from uhiscale.errors import UhiscaleError
    from uhiscale.sources.paths import expand, one_path
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts.building import Steps, input_steps, plan_shortcut, raster_step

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
    planned, files = plan_shortcut("What drives surface temperature", steps, {}, output, crs)
    print_findings(run_planned(planned, Placement(workers=workers), files=files), planned.output)
