"""Run some or all of the benchmarks, and print a Markdown table."""

import argparse
from importlib import import_module

from benchmarks.cases import Row
from uhiscale.bench.harness import Measurement

GROUPS = (
    "steps",
    "commands",
    "forest",
    "focal",
    "inputs",
    "main_job",
    "large_job",
    "lcz",
    "thermal",
    "land_change",
    "large_land_change",
    "heat",
    "transect",
    "cluster",
    "landscape",
    "large_landscape",
)


def cost(measured: Measurement) -> str:
    return f"{measured.seconds:.3g} s, {measured.total_bytes / 2**30:.1f} GiB"


def line(row: Row) -> str:
    peer = f"{row.peer_name}: {cost(row.peer)}" if row.peer else ""
    target = row.target if row.met else f"{row.target} **missed**"
    return (
        f"| {row.case} | {cost(row.ours) if row.ours else ''} | {peer} | {row.result} | {target} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    groups = parser.parse_args().groups or GROUPS
    if unknown := set(groups).difference(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    print("| Case | uhiscale | Peer | Result | Target |\n|---|---|---|---|---|")
    for group in groups:
        for row in import_module(f"benchmarks.{group}").rows():
            print(line(row), flush=True)
