"""Bringing an output folder up to date with a study."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from uhiscale.cluster.base import Placement
from uhiscale.cluster.choosing import open_cluster
from uhiscale.cluster.site import read_site
from uhiscale.config.documents import read_document
from uhiscale.errors import UhiscaleError
from uhiscale.kernels.codes import is_first_use
from uhiscale.raster.tasks import current_client
from uhiscale.report.page import Section, render_report
from uhiscale.sources.paths import PathLike
from uhiscale.study.batch.walltime import Deadline, OutOfTimeError
from uhiscale.study.definition import define_study
from uhiscale.study.execution import Execution
from uhiscale.study.output import OutputFolder, Record
from uhiscale.study.planning import PlannedStep, PlannedStudy, plan_study
from uhiscale.study.progress import Reporter, reporter
from uhiscale.study.provenance import provenance
from uhiscale.study.status import RunStatus, Submission, cancel_request

if TYPE_CHECKING:
    from distributed import Client

REPORT, PROVENANCE = "report.html", "provenance.json"


class CancelledError(UhiscaleError):
    """`uhiscale cancel` was run on the output folder."""


def run(
    study: PathLike,
    output: PathLike | None = None,
    *,
    workers: int | None = None,
    site: PathLike | None = None,
    client: "Client | None" = None,
    quiet: bool = False,
) -> Path:
    """Run what is missing or out of date of a study file, and return its output folder.

    The work goes to `client`, to SLURM jobs as the profile `site` says, or to so many `workers`
    on this machine. With none of these, it goes to the current Dask client if there is one.
    """
    if sum(map(bool, (client, site, workers))) > 1:
        raise UhiscaleError("Give only one of client, site and workers.")
    client = client or (None if workers or site else current_client())
    placement = Placement(client, read_site(Path(site)) if site else None, workers)
    planned = plan_file(Path(study), Path(output) if output else None)
    run_planned(planned, placement, quiet=quiet)
    return planned.output


def plan_file(study: Path, output: Path | None = None, crs: str | None = None) -> PlannedStudy:
    return plan_study(define_study(read_document(study), crs), output)


def pending_steps(planned: PlannedStudy, folder: OutputFolder) -> list[PlannedStep]:
    """The steps that have work to do. Refuses if their results would replace a user's files."""
    pending = [step for step in planned.steps if step.plan.work and not folder.finished(step)]
    for step in pending:
        folder.require_free(step)
    for name in (REPORT, PROVENANCE):
        folder.ledger.require_free(name)
    return pending


def run_planned(
    planned: PlannedStudy,
    placement: Placement,
    *,
    quiet: bool = False,
    files: Mapping[str, str] | None = None,
    deadline: Deadline | None = None,
) -> list[Section]:
    """Run a study, having saved any `files` in its output folder, and return its findings."""
    began, cores = time.monotonic(), 0
    with (
        reporter(quiet) as display,
        OutputFolder.locked(planned.output, display.say) as folder,
        _recorded(planned, placement) as status,
    ):
        # So that `status` and `cancel` find a job of the user's own while it is requeued.
        if deadline and getattr(Submission.of(folder.path), "job", None) != deadline.job:
            deadline.submission.write(folder.path)
        pending = [step.name for step in pending_steps(planned, folder)]
        status.finished_steps = [name for name in status.steps if name not in pending]
        for name, text in (files or {}).items():
            folder.write(name, text)
        for step in planned.steps:
            for sentence in step.plan.findings.summary if pending else ():
                display.say(f"{step.name}: {sentence}")
            for warning in step.plan.findings.warnings:
                display.say(f"{step.name}: warning: {warning}")
            if step.name in status.finished_steps:
                display.say(f"{step.name}: up to date")
        if pending:
            cores = _compute(planned, placement, folder, display, status, deadline)

        records = {s.name: record for s in planned.steps if (record := folder.finished(s))}
        sections = [_section(step, records.get(step.name), display) for step in planned.steps]
        folder.write(REPORT, render_report(planned.study.title, planned.area.grid, sections))
        facts = {"seconds": round(time.monotonic() - began, 3), "computed": pending, "cores": cores}
        folder.write(PROVENANCE, provenance(planned, records, {**facts, "job": status.job}))
    return sections


@contextmanager
def _recorded(planned: PlannedStudy, placement: Placement) -> Iterator[RunStatus]:
    """Leaves word of how the run ended."""
    steps = dict.fromkeys(step.name for step in planned.steps if step.plan.work)
    status = RunStatus(steps=steps, has_worker_jobs=bool(placement.site))
    cancel_request(planned.output).unlink(missing_ok=True)
    status.write(planned.output, at_once=True)
    try:
        yield status
        status.outcome = "finished"
    except (KeyboardInterrupt, SystemExit, CancelledError):
        status.outcome = "stopped"
        raise
    except Exception as error:
        status.outcome = "requeued" if isinstance(error, OutOfTimeError) else "failed"
        status.cause = str(error) if isinstance(error, UhiscaleError | OSError) else repr(error)
        raise
    finally:
        status.write(planned.output, at_once=True)


def _compute(
    planned: PlannedStudy,
    placement: Placement,
    folder: OutputFolder,
    display: Reporter,
    status: RunStatus,
    deadline: Deadline | None,
) -> int:
    def progress() -> tuple[int, int]:
        return len(status.finished_steps), folder.kept_work(planned.steps)

    at_start = progress() if deadline else (0, 0)

    with open_cluster(placement, folder.state, display.say) as cluster:
        if is_first_use():
            display.say("Kernels are compiled as they are first needed. Later runs are faster.")

        def oversee() -> None:
            if cancel_request(folder.path).exists():
                raise CancelledError("The run was cancelled. Run it again to resume.")
            if deadline:
                deadline.check(lambda: cluster.is_only_queued() or progress() > at_start)

        Execution(folder, cluster, display, status, oversee).run(planned.steps)
    return cluster.cores


def _section(step: PlannedStep, record: Record | None, display: Reporter) -> Section:
    kind = step.step
    section = Section(
        step.name, kind.do, step.plan.findings, str(kind.__doc__), kind.chosen(), kind.cites
    )
    if record is None:
        return section
    findings = step.plan.findings + record.findings
    for warning in findings.warnings[len(step.plan.findings.warnings) :]:
        display.say(f"{step.name}: warning: {warning}")
    return section._replace(
        findings=findings,
        results=record.findings.summary,
        seconds=record.seconds["total"],
        worker_bytes=record.worker_bytes,
    )
