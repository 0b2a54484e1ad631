"""The study that `uhiscale lst` builds from its options, which are named as the settings are."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uhiscale.config.pairs import class_names
from uhiscale.errors import UhiscaleError
from uhiscale.sources.inputs import scenes_and_rasters
from uhiscale.sources.paths import expand, one_path
from uhiscale.study.shortcuts.building import Steps, raster_step
from uhiscale.study.steps.heat_island import HeatIsland
from uhiscale.study.steps.lst import Lst
from uhiscale.thermal.options import is_emissivity_setting

_LCZ = "island_lcz"
_RESERVED = (_LCZ, "scenes", "lst", "island", "ndvi", "usgs", "map")
_LAYERS = ("emissivity", "cover", "elevation", "population")
_TABLES = ("weather", "zones")
_OF_SCENES = ("mask", "start", "end")


def lst_steps(inputs: Sequence[str], output: Path, options: Mapping[str, Any]) -> Steps:
    given = {name: value for name, value in options.items() if value and name != "crs"}
    given |= {name: [] for name in ("mask", "water") if given.get(name, "").lower() == "none"}
    given |= {name: str(one_path(given[name])) for name in _TABLES if name in given}
    if "name" in given:
        given["names"] = class_names(given.pop("name"))
    files = {name: given[name] for name in _LAYERS if name in given}
    if is_emissivity_setting(files.get("emissivity")):
        files.pop("emissivity", None)
    files = {name: one_path(path) for name, path in files.items()}
    if "cover_product" in given and "cover" not in given:
        raise UhiscaleError("--cover-product needs --cover.")
    results = [output.absolute() / name for name in ("lst.tif", "island.tif")]
    products, rasters = scenes_and_rasters(expand(inputs), [*results, *files.values()])

    steps: Steps = {}
    if products:
        own = {name: given.get(name) for name in (*_OF_SCENES, "months", "skip_unusable")}
        steps["scenes"] = {"do": "landsat", "paths": list(map(str, products)), **own}
    elif "mask" in given:
        raise UhiscaleError("--mask is for Landsat scenes, and the inputs hold none.")
    if rasters and given.keys() & {"start", "end"}:
        raise UhiscaleError(
            f"--start and --end choose Landsat scenes, and {rasters[0]} is none. Use --periods."
        )
    for path in rasters:
        raster_step(steps, path, _RESERVED, kind="quantity")
    given["scenes"] = list(steps)
    if "cover" in files and _is_lcz(given):
        steps[_LCZ] = {"do": "lcz-map", "path": str(files["cover"]), "products": False}
        given |= {name: _LCZ for name, path in files.items() if path == files["cover"]}
        files = {name: path for name, path in files.items() if path != files["cover"]}
    for name, path in files.items():
        kind = {"cover": "classes", "emissivity": None}.get(name, "quantity")
        product = given.get("cover_product") if path == files.get("cover") else None
        given[name] = raster_step(steps, path, _RESERVED, kind=kind, product=product)
    steps["lst"] = {"do": "lst", **{name: given.pop(name, None) for name in Lst.model_fields}}
    if island := {name: given[name] for name in HeatIsland.model_fields if name in given}:
        steps["island"] = {"do": "heat-island", "temperature": "lst", **island}
    return steps


def _is_lcz(given: Mapping[str, Any]) -> bool:
    """Unless its classes are named, only Local Climate Zones have letters."""
    classes = "".join(given.get(name) or "" for name in ("rural", "urban", "water"))
    product = given.get("cover_product", "")
    return bool(
        product.lower() == "lcz"
        if product
        else "names" not in given and re.search("[A-Ga-g]", classes)
    )
