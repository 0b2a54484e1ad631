"""The study file."""

import graphlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from uhiscale.config.documents import Document
from uhiscale.config.settings import Settings
from uhiscale.errors import UhiscaleError, choose
from uhiscale.study.area import GridSettings
from uhiscale.study.step import Step
from uhiscale.study.steps import KINDS

FORMAT_VERSION = 1
MOST_STEPS = 500
_STEP_NAME = re.compile(r"[^\W_][\w-]{0,63}")


class _StudyFile(Settings):
    version: int = FORMAT_VERSION
    title: str | None = None
    output: str | None = None
    grid: GridSettings = GridSettings.model_validate({})
    steps: dict[Any, Any] = Field(min_length=1, max_length=MOST_STEPS)


@dataclass(frozen=True)
class Study:
    document: Document
    title: str
    output: Path
    grid: GridSettings
    # For files that have none.
    crs: str | None
    # As written.
    steps: dict[str, Step]
    # Each step's inputs, in an order in which the steps can run.
    inputs: dict[str, list[str]]

    def blame(self, step: str, error: UhiscaleError) -> UhiscaleError:
        return self.document.error(("steps", step), str(error))


def define_study(document: Document, crs: str | None = None) -> Study:
    """Validate a study. `crs` serves every file that has none."""
    version = document.content.get("version", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise document.error(("version",), f"Study format {version} needs a newer uhiscale.")
    file = document.validate(_StudyFile, document.content)
    steps = {str(key): _step(document, str(key), given, crs) for key, given in file.steps.items()}
    if len({name.casefold() for name in steps}) < len(file.steps):
        raise document.error(("steps",), "Two steps have names that differ only in letter case.")

    inputs = {}
    for name, step in steps.items():
        try:
            inputs[name] = list(dict.fromkeys(choose(own, steps, "step") for own in step.inputs()))
        except UhiscaleError as error:
            raise document.error(("steps", name), str(error)) from error
    try:
        order = list(graphlib.TopologicalSorter(inputs).static_order())
    except graphlib.CycleError as error:
        circle = " → ".join(error.args[1])
        raise document.error(
            ("steps", error.args[1][0]), f"Steps form a circle: {circle}."
        ) from error

    stem = document.path.stem
    output = document.path.parent / os.path.expanduser(file.output or f"{stem}-results")
    ordered = {name: inputs[name] for name in order}
    return Study(document, file.title or stem, output, file.grid, crs, steps, ordered)


def _step(document: Document, name: str, given: object, crs: str | None) -> Step:
    place = ("steps", name)
    if not _STEP_NAME.fullmatch(name):
        raise document.error(place, f"The step name {name!r} must be letters, digits, - and _.")
    settings = dict(given) if isinstance(given, dict) else {}
    key = next((key for key in settings if str(key).lower() == "do"), None)
    if key is None:
        raise document.error(place, f"The step {name!r} needs `do`, one of: {', '.join(KINDS)}.")
    try:
        kind = KINDS[choose(str(settings.pop(key)), KINDS, "kind of step")]
    except UhiscaleError as error:
        raise document.error((*place, "do"), str(error)) from error
    if crs and "crs" in kind.model_fields and "crs" not in map(str.lower, map(str, settings)):
        settings["crs"] = crs
    return document.validate(kind, settings, place)
