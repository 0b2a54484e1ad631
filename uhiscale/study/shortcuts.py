"""The small studies that commands such as `uhiscale lcz` build from their arguments."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from uhiscale.config.documents import Document
from uhiscale.errors import UhiscaleError
from uhiscale.sources.landsat.products import ARCHIVE_SUFFIXES, find_products
from uhiscale.sources.paths import expand
from uhiscale.sources.rasters import RASTER_SUFFIXES
from uhiscale.study.definition import FORMAT_VERSION, define_study
from uhiscale.study.output import OutputFolder
from uhiscale.study.planning import PlannedStudy, plan_study
from uhiscale.study.templates import template

STUDY_FILE = "study.yaml"
Steps = dict[str, dict[str, Any]]
_FEWEST_UNNAMED_BANDS = 3


def input_steps(inputs: Sequence[str], main: str, ignored: Collection[Path] = ()) -> Steps:
    """A `landsat` step for all the scenes among the inputs, and a `raster` step for each other."""
    steps: Steps = {}
    for path in expand(inputs):
        for found, is_landsat in _classified(path, ignored):
            if is_landsat:
                steps.setdefault("scenes", {"do": "landsat", "paths": []})["paths"].append(
                    str(found)
                )
            else:
                name = re.sub(r"[\W_]+", "_", found.stem.lower()).strip("_")[:50] or "layer"
                while name in (*steps, "scenes", main):
                    name += "_2"
                steps[name] = {"do": "raster", "path": str(found)}
    return steps


def plan_shortcut(
    title: str, steps: Steps, grid: dict[str, Any], output: Path, crs: str | None
) -> tuple[PlannedStudy, dict[str, str]]:
    """Plan a study, and give the file that repeats it. Settings that are None are left out."""

    def given(settings: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in settings.items() if value is not None}

    content = given(
        {
            "version": FORMAT_VERSION,
            "title": title,
            "output": ".",
            "grid": given(grid) or None,
            "steps": {name: given({**settings, "crs": crs}) for name, settings in steps.items()},
        }
    )
    document = Document(Path(os.path.abspath(output)) / STUDY_FILE, content)
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=1000)
    return plan_study(define_study(document, crs)), {STUDY_FILE: text}


def plan_demo(output: Path, size: int, seed: int) -> tuple[PlannedStudy, dict[str, str]]:
    """Write the synthetic city into `output`, and plan the `lcz` template on it."""
    from uhiscale.synthetic.city import write_city

    OutputFolder(output).ledger.require_free(STUDY_FILE)
    write_city(output / "city", size, seed)
    text = re.sub("(?m)^title: .*", r"\g<0> of a synthetic city\noutput: .", template("lcz"))
    document = Document(output / STUDY_FILE, yaml.safe_load(text))
    return plan_study(define_study(document)), {STUDY_FILE: text}


def _classified(path: Path, ignored: Collection[Path]) -> Iterator[tuple[Path, bool]]:
    if path.name.lower().endswith(ARCHIVE_SUFFIXES):
        yield path, True
        return
    if (path / "zarr.json").exists():
        yield path, False
        return
    products = [
        product
        for product in find_products([path], archives=False)
        if product.identifier
        or product.metadata_files
        or len(product.rasters) >= _FEWEST_UNNAMED_BANDS
    ]
    if not path.is_dir():
        yield path, bool(products)
        return
    has_scenes = products or any(any(path.rglob(f"*{suffix}")) for suffix in ARCHIVE_SUFFIXES[:3])
    if has_scenes:
        yield path, True
    claimed = {Path(member.path) for product in products for member in product.rasters}
    names = [product.name for product in products if product.identifier]
    loose = [
        file
        for file in sorted(path.iterdir())
        if file.suffix.lower() in RASTER_SUFFIXES
        and not (file in claimed or file in ignored or file.name.startswith("."))
        and not any(name in file.name.upper() for name in names)
    ]
    if not has_scenes and not loose:
        raise UhiscaleError(f"{path} holds no Landsat product and no raster.")
    yield from ((file, False) for file in loose)
