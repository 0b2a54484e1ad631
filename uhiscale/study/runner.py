"""Bringing an output folder up to date with a study."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from uhiscale.cluster.local import local_cluster
from uhiscale.raster.grid import describe
from uhiscale.raster.tasks import current_client
from uhiscale.report.page import Section, render_report
from uhiscale.sources.paths import PathLike
from uhiscale.study.definition import define_study
from uhiscale.study.documents import read_document
from uhiscale.study.execution import execute
from uhiscale.study.output import OutputFolder, Record
from uhiscale.study.planning import PlannedStep, PlannedStudy, plan_study
from uhiscale.study.progress import Reporter, reporter
from uhiscale.study.provenance import provenance

if TYPE_CHECKING:
    from distributed import Client

REPORT, PROVENANCE = "report.html", "provenance.json"


def run(
    study: PathLike,
    output: PathLike | None = None,
    *,
    workers: int | None = None,
    client: "Client | None" = None,
    quiet: bool = False,
) -> Path:
    """Run what is missing or out of date of a study file, and return its output folder.

    The work goes to `client`, or to the current Dask client if there is one and `workers` is
    not given. Otherwise a cluster is started on this machine for the length of the run.
    """
    planned = plan_file(Path(study), Path(output) if output else None)
    client = client or (None if workers else current_client())
    run_planned(planned, workers=workers, client=client, quiet=quiet)
    return planned.output


def plan_file(study: Path, output: Path | None = None, crs: str | None = None) -> PlannedStudy:
    return plan_study(define_study(read_document(study), crs), output)


def pending_steps(planned: PlannedStudy, folder: OutputFolder) -> list[str]:
    """The steps that have work to do. Refuses if their results would replace a user's files."""
    pending = [step for step in planned.steps if step.plan.work and not folder.finished(step)]
    for step in pending:
        folder.require_free(step)
    for name in (REPORT, PROVENANCE):
        folder.ledger.require_free(name)
    return [step.name for step in pending]


def run_planned(
    planned: PlannedStudy,
    *,
    workers: int | None = None,
    client: "Client | None" = None,
    quiet: bool = False,
    files: Mapping[str, str] | None = None,
) -> list[Section]:
    """Run a study, having saved any `files` in its output folder, and return its findings."""
    began, threads = time.monotonic(), 0
    with reporter(quiet) as display, OutputFolder.locked(planned.output, display.say) as folder:
        pending = pending_steps(planned, folder)
        for name, text in (files or {}).items():
            folder.write(name, text)
        for step in planned.steps:
            for warning in step.plan.findings.warnings:
                display.say(f"{step.name}: warning: {warning}")
            if step.plan.work and step.name not in pending:
                display.say(f"{step.name}: up to date")
        if pending:
            with nullcontext(client) if client else local_cluster(workers) as cluster:
                execute(planned.steps, pending, folder, cluster, display)
                threads = sum(cluster.nthreads().values())

        records = {s.name: record for s in planned.steps if (record := folder.finished(s))}
        sections = [_section(step, records.get(step.name), display) for step in planned.steps]
        folder.write(
            REPORT, render_report(planned.study.title, describe(planned.area.grid), sections)
        )
        facts = {
            "seconds": round(time.monotonic() - began, 3),
            "computed": pending,
            "cores": threads,
        }
        folder.write(PROVENANCE, provenance(planned, records, facts))
    return sections


def _section(step: PlannedStep, record: Record | None, display: Reporter) -> Section:
    if record is None:
        return Section(step.name, step.step.do, step.plan.findings, None)
    findings = step.plan.findings + record.findings
    for warning in findings.warnings[len(step.plan.findings.warnings) :]:
        display.say(f"{step.name}: warning: {warning}")
    return Section(step.name, step.step.do, findings, record.seconds["total"])
