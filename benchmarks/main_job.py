"""Scenes to an LCZ GeoTIFF at Austin's size, as a whole command; and starting up."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peer_lcz
from benchmarks.cases import AUSTIN_SIZE, WORK, Row, city, race, require
from uhiscale.bench.harness import Contender, command, measure
from uhiscale.bench.workloads import main_job

CORES = 2


def accuracy(path: Path, folder: Path) -> float:
    """On polygons that neither side has seen."""
    mapped = peer_lcz.opened(path)
    reference = peer_lcz.labels(folder / "validation.kml", mapped)
    return float(np.mean(mapped.values[reference > 0] == reference[reference > 0]))


def rows() -> Iterator[Row]:
    austin, output, peer_map = city(AUSTIN_SIZE), WORK / "austin", WORK / "peer.tif"

    def agreement(*_: None) -> str:
        mine, theirs = accuracy(output / "lcz.tif", austin), accuracy(peer_map, austin)
        return require(mine >= theirs, f"held-out accuracy {mine:.3f} against {theirs:.3f}")

    yield race(
        f"Scenes to LCZ GeoTIFF, 8.5 Mpx, 29 layers, {CORES} cores",
        Contender("uhiscale", partial(main_job, austin, output), runs=2),
        Contender("script", partial(command, peer_lcz.__file__, austin, peer_map), runs=1),
        agreement,
        target=3,
        cores=CORES,
    )
    for case, prepare, limit in (
        ("The same again, with nothing to do", partial(main_job, austin, output, fresh=False), 3),
        ("`uhiscale --help`", partial(command, "-m", "uhiscale", "--help"), 0.5),
    ):
        measured = measure(Contender(case, prepare), CORES)
        yield Row(case, measured, "", None, "", f"{limit} s", measured.seconds <= limit)
