"""Checking a study against its files, and working out what each step's result depends on."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uhiscale.errors import UhiscaleError
from uhiscale.raster.layer import Layer
from uhiscale.study.area import Area
from uhiscale.study.definition import Study
from uhiscale.study.step import Context, Plan, Step


@dataclass(frozen=True)
class PlannedStep:
    name: str
    step: Step
    plan: Plan
    inputs: list[str]
    # Everything that decides the result, as provenance records it, and a hash of that.
    recipe: dict[str, Any]
    fingerprint: str


@dataclass(frozen=True)
class PlannedStudy:
    study: Study
    output: Path
    area: Area
    # In an order in which they can run.
    steps: list[PlannedStep]


def plan_study(study: Study, output: Path | None = None) -> PlannedStudy:
    """Open every input and check all that can be checked. Nothing is written."""
    output = Path(os.path.abspath(output or study.output))
    area = _area(study)
    grid = [area.grid.crs.to_wkt(), area.grid.affine[:6], area.grid.shape.yx, _stamps(area.files)]
    planned: dict[str, PlannedStep] = {}
    unwritten: list[str] = []
    for name, inputs in study.inputs.items():
        step = study.steps[name]
        try:
            layers = {own: _layer_of(planned[own]) for own in inputs}
            details = {own: planned[own].plan.detail for own in inputs}
            plan = step.plan(Context(name, area, output, layers, unwritten, details, study.inputs))
        except UhiscaleError as error:
            raise study.blame(name, error) from error
        if plan.work or not set(inputs).isdisjoint(unwritten):
            unwritten.append(name)
        recipe = {
            "do": step.do,
            "algorithm_version": step.algorithm_version,
            "settings": step.model_dump(mode="json"),
            "files": _stamps(plan.files),
            "steps": {own: planned[own].fingerprint for own in inputs},
        }
        fingerprint = hashlib.sha256(json.dumps([name, recipe, grid]).encode()).hexdigest()[:16]
        planned[name] = PlannedStep(name, step, plan, inputs, recipe, fingerprint)
    return PlannedStudy(study, output, area, list(planned.values()))


def _layer_of(step: PlannedStep) -> Layer:
    if step.plan.layer is None:
        raise UhiscaleError(f"The step {step.name!r} makes tables, and no layer to read.")
    return step.plan.layer


def _area(study: Study) -> Area:
    first = []
    for name, step in study.steps.items():
        try:
            if first := list(step.own_grids()):
                break
        except UhiscaleError as error:
            raise study.blame(name, error) from error
    try:
        return study.grid.resolve(first, study.crs)
    except UhiscaleError as error:
        raise study.document.error(("grid",), str(error)) from error


def _stamps(files: Iterable[Path]) -> list[dict[str, Any]]:
    statuses = {file: file.stat() for file in files if file.exists()}
    return [
        {"path": str(file), "bytes": status.st_size, "modified_ns": status.st_mtime_ns}
        for file, status in statuses.items()
    ]
