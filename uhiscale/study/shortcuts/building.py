"""Steps for a command's input files, and the study that holds them."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import yaml

from uhiscale.config.documents import Document
from uhiscale.sources.inputs import sorted_inputs
from uhiscale.sources.paths import expand
from uhiscale.study.definition import FORMAT_VERSION, define_study
from uhiscale.study.output import OutputFolder
from uhiscale.study.planning import PlannedStudy, plan_study
from uhiscale.study.steps import KINDS
from uhiscale.study.templates import template

STUDY_FILE = "study.yaml"
Steps = dict[str, dict[str, Any]]


def input_steps(inputs: Sequence[str], main: str, ignored: Collection[Path] = ()) -> Steps:
    """A `landsat` step for all the scenes among the inputs, and a `raster` step for each other."""
    steps: Steps = {}
    for path in expand(inputs):
        for found, is_landsat in sorted_inputs(path, ignored):
            if is_landsat:
                steps.setdefault("scenes", {"do": "landsat", "paths": []})["paths"].append(
                    str(found)
                )
            else:
                raster_step(steps, found, reserved=["scenes", main])
    return steps


def raster_step(steps: Steps, path: Path, reserved: Collection[str] = (), **settings: Any) -> str:
    """Add a `raster` step that is named after its file, and give that name."""
    name = re.sub(r"[\W_]+", "_", path.stem.lower()).strip("_")[:50] or "layer"
    while name in (*steps, *reserved):
        name += "_2"
    steps[name] = {"do": "raster", "path": str(path), **settings}
    return name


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
            "steps": {
                name: given({**own, "crs": crs if "crs" in KINDS[own["do"]].model_fields else None})
                for name, own in steps.items()
            },
        }
    )
    document = Document(Path(os.path.abspath(output)) / STUDY_FILE, content)
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=1000)
    return plan_study(define_study(document, crs)), {STUDY_FILE: text}


def plan_demo(output: Path, size: int, seed: int) -> tuple[PlannedStudy, dict[str, str]]:
    """Write the synthetic city into `output`, and plan the `city` template on it."""
    from uhiscale.synthetic.city import write_city

    OutputFolder(output).ledger.require_free(STUDY_FILE)
    write_city(output / "city", size, seed)
    text = re.sub("(?m)^title: .*", r"\g<0>, in a synthetic city\noutput: .", template("city"))
    document = Document(output / STUDY_FILE, yaml.safe_load(text))
    return plan_study(define_study(document)), {STUDY_FILE: text}
