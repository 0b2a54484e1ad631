"""The `bench` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from uhiscale.cli.options import Interface, Output, Workers
from uhiscale.errors import UhiscaleError


def bench(
    size: Annotated[int, Option(metavar="PIXELS", help="Cells across the synthetic city.")] = 1024,
    workers: Workers = None,
    scaling: Annotated[
        str | None, Option(metavar="1,2,4", help="Plot the main job at these numbers of workers.")
    ] = None,
    output: Output = Path("uhiscale-scaling"),
    interface: Interface = None,
) -> None:
    """Measure this machine's throughput on a synthetic city, or how a cluster scales."""
    if scaling is None:
        from uhiscale.bench.throughput import measure_throughput

        for name, megapixels_per_second in measure_throughput(size, workers):
            print(f"{megapixels_per_second:9.3f} Mpx/s  {name}", flush=True)
        return
    from uhiscale.bench.scaling import measure_scaling

    words = scaling.replace(",", " ").split()
    if len(set(words)) < 2 or not all(word.isdigit() and int(word) for word in words):
        raise UhiscaleError(f"--scaling takes two or more numbers of workers, not {scaling!r}.")
    for line in measure_scaling(sorted(set(map(int, words))), size, output, interface):
        print(line, flush=True)
