"""Commands on batch jobs."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from uhiscale.cli.options import Crs, Dashboard, StudyOutput

Folder = Annotated[Path, Argument(metavar="DIR", help="An output folder, or that of an array.")]


def submit(
    studies: Annotated[list[Path], Argument(metavar="STUDY...", help="Several go as one array.")],
    site: Annotated[Path, Option(metavar="FILE", help="The site profile.")],
    output: StudyOutput = None,
    wait: Annotated[bool, Option("--wait", help="Follow the job. Ctrl-C cancels it.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the scripts.")] = False,
    crs: Crs = None,
    dashboard: Dashboard = False,
) -> None:
    """Check studies and queue them on SLURM, driver and all."""
    from uhiscale.study.batch import jobs
    from uhiscale.study.batch.submission import Batch

    batch = Batch.plan(studies, site, output, crs, dashboard)
    if dry_run:
        print(
            "\n# The driver queues this for each worker job:\n\n".join(batch.scripts().values()),
            end="",
        )
        return
    outputs = [study.output for study in batch.studies]
    if not batch.has_work:
        print("Everything is up to date, so no job is queued.")
        return
    job = batch.submit()
    try:
        print(f"Submitted job {job}. To see how it goes:", flush=True)
        for folder in [output] if output else outputs:
            print(f"  uhiscale status {shlex.quote(str(folder))}", flush=True)
        ended = jobs.follow(outputs, lambda line: print(line, file=sys.stderr)) if wait else []
    except (KeyboardInterrupt, SystemExit):
        jobs.cancel(outputs)
        raise
    for own in ended:
        print(*own.lines(), sep="\n", file=sys.stdout if own.has_finished else sys.stderr)
    if not all(own.has_finished for own in ended):
        raise Exit(1)


def status(folder: Folder) -> None:
    """Show a run's jobs, steps and tiles, and why it failed if it did."""
    from uhiscale.study.batch import jobs

    found = jobs.inspect_all(jobs.outputs_in(folder))
    for own in found:
        heading = [f"== {own.output.name}"] * (len(found) > 1)
        print(*heading, *own.lines(), sep="\n")


def cancel(folder: Folder) -> None:
    """Stop a run and all its jobs. What it has finished is kept."""
    from uhiscale.study.batch import jobs

    stopped = jobs.cancel(jobs.outputs_in(folder))
    print("Cancelled. No job is left." if stopped else "Nothing was running or waiting.")
