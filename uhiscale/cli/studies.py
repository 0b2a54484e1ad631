"""Commands on study files."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from uhiscale.cli.options import Crs, Dashboard, Interface, Site, Study, StudyOutput, Workers
from uhiscale.cluster.base import Placement
from uhiscale.cluster.forking import warm_up
from uhiscale.errors import UhiscaleError

if TYPE_CHECKING:
    from uhiscale.report.page import Section
    from uhiscale.study.shortcuts.building import Steps

_SCHEMA_FILE = ".uhiscale-schema.json"


def init(
    template: Annotated[
        str, Argument(help="city or lcz; or a paper's: austin, jinjing, meihekou, perth, transect.")
    ],
    file: Annotated[Path, Option("--output", "-o", help="The file to write.")] = Path("study.yaml"),
) -> None:
    """Write a study file to edit, with a schema for your editor."""
    from uhiscale.study import schema, templates

    text = f"# yaml-language-server: $schema={_SCHEMA_FILE}\n{templates.template(template)}"
    file = file / "study.yaml" if file.is_dir() else file
    if file.exists():
        raise UhiscaleError(f"{file} exists already. Name another file with -o.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    file.with_name(_SCHEMA_FILE).write_text(json.dumps(schema.study_schema()), encoding="utf-8")
    print(f"Wrote {file}. Put in your own paths, then: uhiscale check {file}")


def check(study: Study, output: StudyOutput = None, site: Site = None, crs: Crs = None) -> None:
    """Check a study and its files, and say what a run would do and need."""
    from uhiscale.raster.grid import describe
    from uhiscale.study.batch.sizing import Size
    from uhiscale.study.batch.submission import Batch
    from uhiscale.study.output import OutputFolder
    from uhiscale.study.runner import pending_steps, plan_file

    batch = Batch.plan([study], site, output, crs) if site else None
    planned = batch.studies[0] if batch else plan_file(study, output, crs)
    pending = pending_steps(planned, OutputFolder(planned.output))
    print(f"Grid: {describe(planned.area.grid)}")
    for step in planned.steps:
        state = "to compute" if step in pending else "up to date"
        print(f"{step.name} ({step.step.do}): {state if step.plan.work else 'read where needed'}")
        for line in step.plan.findings.summary:
            print(f"  {line}")
        for line in step.plan.findings.warnings:
            print(f"  warning: {line}")
    if pending:
        size = Size.of(planned.area.grid, pending)
        print(*size.lines(), *size.remarks(planned.output, batch.site if batch else None), sep="\n")
    if batch:
        print(f"SLURM: {batch.verdict()}")
    print(f"No faults found. Results go to {planned.output}")


def run(
    study: Study,
    output: StudyOutput = None,
    workers: Workers = None,
    site: Site = None,
    crs: Crs = None,
    interface: Interface = None,
    requeue: Annotated[
        bool, Option("--requeue", help="In a batch job, requeue it near its time limit.")
    ] = False,
    dashboard: Dashboard = False,
) -> None:
    """Run a study, or what is left of it: here, on this job's nodes, or in a site's jobs."""
    if site and workers:
        raise UhiscaleError(
            "A site profile sets the workers by `cores` and `jobs`. Drop --workers."
        )
    if not site:
        warm_up()
    from uhiscale.cluster.site import read_site
    from uhiscale.study.batch.walltime import Deadline, OutOfTimeError
    from uhiscale.study.runner import plan_file, run_planned

    deadline = Deadline() if requeue else None
    placement = Placement(None, read_site(site) if site else None, workers, interface, dashboard)
    planned = plan_file(study, output, crs)
    try:
        print_findings(run_planned(planned, placement, deadline=deadline), planned.output)
    except OutOfTimeError as notice:
        print(notice, flush=True)
        if deadline:
            deadline.requeue()
        raise Exit(os.EX_TEMPFAIL) from notice


def run_shortcut(
    title: str,
    steps: "Steps",
    output: Path,
    crs: str | None,
    workers: int | None,
    grid: dict[str, Any] | None = None,
) -> None:
    """Run the study that a command has built, and save it with its results."""
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts.building import plan_shortcut

    planned, files = plan_shortcut(title, steps, grid or {}, output, crs)
    print_findings(run_planned(planned, Placement(workers=workers), files=files), planned.output)


def print_findings(sections: Sequence["Section"], output: Path) -> None:
    for section in sections:
        for sentence in section.results:
            print(f"{section.name}: {sentence}")
        if section.findings.maps:
            print(f"Map: {output / section.findings.maps[0].file}")
        for title, file in section.findings.pages.items():
            print(f"{title}: {output / file}")
    print(f"Report: {output / 'report.html'}")
