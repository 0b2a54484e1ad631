import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from uhiscale.cli.options import Output, Workers
from uhiscale.cli.studies import print_findings
from uhiscale.cluster.base import Placement
from uhiscale.cluster.forking import warm_up


def demo(
    output: Output = Path("uhiscale-demo"),
    size: Annotated[int, Option(metavar="PIXELS", help="Cells across the city.")] = 768,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Another seed, another city.")] = 0,
    workers: Workers = None,
) -> None:
    """Write a synthetic city, and take it from scenes to future heat."""
    warm_up()
    from uhiscale.study.runner import run_planned
    from uhiscale.study.shortcuts.building import plan_demo

    print(f"Writing a synthetic city of {size} × {size} cells", file=sys.stderr)
    planned, files = plan_demo(output, size, seed)
    print_findings(run_planned(planned, Placement(workers=workers), files=files), planned.output)
