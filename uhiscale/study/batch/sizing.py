"""Roughly what a study will need, before it is queued."""

import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.cluster.resources import GIB
from uhiscale.cluster.scripts import clock
from uhiscale.cluster.site import Site
from uhiscale.raster.layer import VALUE_BUDGET
from uhiscale.raster.windows import CHUNK, TILE, Window
from uhiscale.study.planning import PlannedStep

# From the main job on the benchmark machine.
_CORE_SECONDS_PER_VALUE = 15e-9
_FIXED_CORE_SECONDS = 10
# Libraries, kernels, a model and GDAL's block cache.
_WORKER_BASE = 0.65 * GIB
# For slower cores and shared disks.
_TIME_MARGIN = 4
_COMFORTABLE_RUN_S = 300


@dataclass(frozen=True)
class Size:
    extent: Window
    disk: int
    worker_memory: int
    core_seconds: float

    @classmethod
    def of(cls, grid: GeoBox, steps: Sequence[PlannedStep]) -> "Size":
        """For some steps on a grid. Disk is before compression."""
        extent = Window(0, 0, *grid.shape)
        written = [band for step in steps for band in step.plan.written]
        cell_bytes = sum(np.dtype(band.encoding[0]).itemsize for band in written)
        values = [step.plan.values_per_cell for step in steps]
        # The values that a task derives, and as many again for what they come from.
        held = 2 * 4 * min(max(values, default=0) * min(extent.cells, TILE**2), VALUE_BUDGET)
        seconds = sum(
            _FIXED_CORE_SECONDS + extent.cells * n * _CORE_SECONDS_PER_VALUE for n in values
        )
        # Each band is in a store and in a GeoTIFF, and for a moment in the GeoTIFF's parts.
        return cls(extent, 3 * cell_bytes * extent.cells, int(_WORKER_BASE + held), seconds)

    def walltime(self, workers: int) -> timedelta:
        seconds = _TIME_MARGIN * self.core_seconds / min(workers, self.extent.chunks)
        return timedelta(minutes=10 * math.ceil(seconds / 600 + 0.5))

    def lines(self) -> Iterator[str]:
        yield f"Cells: {self.extent.cells:,}; tiles of {CHUNK} × {CHUNK}: {self.extent.chunks:,}"
        yield f"Disk: up to {_amount(self.disk)}"
        yield f"Memory: about {_amount(self.worker_memory)} for each worker"
        yield f"Work: about {max(self.core_seconds / 60, 1):,.0f} min on one core"
        cores = 2 ** math.ceil(
            math.log2(max(_TIME_MARGIN * self.core_seconds / _COMFORTABLE_RUN_S, 2))
        )
        cores = min(cores, self.extent.chunks)
        # One share more for the driver.
        memory = math.ceil(1.5 * (cores + 1) * self.worker_memory / GIB)
        yield (
            f"Suggested request, in all: cores: {cores}, memory: {memory}GiB, "
            f"walltime: {clock(self.walltime(cores))}"
        )

    def remarks(self, output: Path, site: Site | None) -> Iterator[str]:
        """How the disk and a site's request compare with this."""
        free = shutil.disk_usage(next(p for p in (output, *output.parents) if p.exists())).free
        if free < self.disk:
            yield f"warning: Only {_amount(free)} of disk is free."
        if site:
            each, workers = site.memory // site.workers_per_node, site.jobs * site.workers_per_node
            yield f"Site: {site.way} mode; workers: up to {workers}, with {_amount(each)} each"
            if each < self.worker_memory:
                yield "warning: That is less than a worker may need. Raise `memory`."
            if site.workers_per_node < site.cores:
                yield "warning: Some cores will idle, as each worker needs 1 GiB. Raise `memory`."
            if site.walltime < self.walltime(workers):
                yield f"warning: The walltime may be short of {clock(self.walltime(workers))}."


def _amount(size: int) -> str:
    return f"{size / GIB:.1f} GiB" if size >= GIB / 2 else f"{size // 2**20 + 1} MiB"
