"""Commands on study files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from uhiscale.cli.options import Crs, Study, StudyOutput, Workers
from uhiscale.cluster.forking import warm_up
from uhiscale.errors import UhiscaleError

if TYPE_CHECKING:
    from uhiscale.report.page import Section


def init(
    template: Annotated[str, Argument(help="The kind of study: lcz.")],
    file: Annotated[Path, Option("--output", "-o", help="The file to write.")] = Path("study.yaml"),
) -> None:
    """Write a study file to edit."""
    from uhiscale.study import templates

    text = templates.template(template)
    file = file / "study.yaml" if file.is_dir() else file
    if file.exists():
        raise UhiscaleError(f"{file} exists already. Name another file with -o.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    print(f"Wrote {file}. Put in your own paths, then: uhiscale check {file}")


def check(study: Study, output: StudyOutput = None, crs: Crs = None) -> None:
    """Check a study and its files, and say what a run would do."""
    from uhiscale.raster.grid import describe
    from uhiscale.study.output import OutputFolder
    from uhiscale.study.runner import pending_steps, plan_file

    planned = plan_file(study, output, crs)
    pending = pending_steps(planned, OutputFolder(planned.output))
    print(f"Grid: {describe(planned.area.grid)}")
    for step in planned.steps:
        state = "to compute" if step.name in pending else "up to date"
        print(f"{step.name} ({step.step.do}): {state if step.plan.work else 'read where needed'}")
        for line in step.plan.findings.summary:
            print(f"  {line}")
        for line in step.plan.findings.warnings:
            print(f"  warning: {line}")
    print(f"No faults found. Results go to {planned.output}")


def run(study: Study, output: StudyOutput = None, workers: Workers = None, crs: Crs = None) -> None:
    """Run a study, or what is left of it."""
    warm_up()
    from uhiscale.study.runner import plan_file, run_planned

    planned = plan_file(study, output, crs)
    print_findings(run_planned(planned, workers=workers), planned.output)


def print_findings(sections: Sequence["Section"], output: Path) -> None:
    for section in sections:
        if section.findings.maps:
            for sentence in section.findings.summary:
                print(f"{section.name}: {sentence}")
            print(f"Map: {output / section.findings.maps[0].file}")
    print(f"Report: {output / 'report.html'}")
