"""The layers behind a Dask array that uhiscale made.

Dask computes a whole chunk for any window of it. The layer itself reads just the window.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import xarray as xr

from uhiscale.raster.layer import Plane

_KEY = "uhiscale_origin"


@dataclass(frozen=True)
class _Origin:
    # Dask gives another name to whatever is sliced, computed or assigned from an array.
    name: str
    planes: Sequence[Plane]

    def __deepcopy__(self, _memo: object) -> "_Origin":
        return self

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A pickled array holds none of uhiscale's objects."""
        return tuple, ()


def origin_encoding(data: Any, planes: Sequence[Plane]) -> dict[str, Any]:
    """For the `encoding` of a variable whose data holds these planes."""
    return {_KEY: _Origin(data.name, planes)} if hasattr(data, "dask") else {}


def planes_behind(arrays: Sequence[xr.DataArray]) -> list[Plane]:
    """Those of all the arrays, or none if any was changed, persisted or made elsewhere."""
    planes: list[Plane] = []
    for array in arrays:
        origin, data = array.encoding.get(_KEY), array.data
        if not (origin and array.chunks and data.name == origin.name and len(data.dask.layers) > 1):
            return []
        planes += origin.planes
    return planes
