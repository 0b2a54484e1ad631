"""The record of how an output folder was made."""

import json
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import rasterio

from uhiscale import __version__
from uhiscale.study.output import Record
from uhiscale.study.planning import PlannedStudy

FORMAT_VERSION = 1
_LIBRARIES = (
    *("numpy", "numba", "scikit-learn", "dask", "distributed", "zarr"),
    *("rasterio", "pyproj", "shapely", "pyogrio"),
)


def provenance(planned: PlannedStudy, records: Mapping[str, Record], run: dict[str, Any]) -> str:
    grid = planned.area.grid
    steps = {}
    for step in planned.steps:
        record = records.get(step.name)
        findings = step.plan.findings + record.findings if record else step.plan.findings
        steps[step.name] = {
            **step.recipe,
            "fingerprint": step.fingerprint,
            "warnings": findings.warnings,
            "outputs": list(record.files) if record else [],
            "seconds": record.seconds if record else {},
            "worker_bytes": record.worker_bytes if record else 0,
        }
    document = {
        "format": FORMAT_VERSION,
        "study": str(planned.study.document.path.absolute()),
        "run": {"finished": datetime.now(UTC).isoformat(timespec="seconds"), **run},
        "versions": {
            "uhiscale": __version__,
            "python": platform.python_version(),
            "gdal": rasterio.__gdal_version__,
            **{name: version(name) for name in _LIBRARIES},
        },
        "grid": {
            "settings": planned.study.grid.model_dump(mode="json"),
            "crs": grid.crs.to_wkt(),
            "transform": grid.affine[:6],
            "shape": grid.shape.yx,
        },
        "steps": steps,
    }
    return json.dumps(document, indent=1, ensure_ascii=False)
