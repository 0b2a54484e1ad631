"""Urban heat studies from Landsat, on a laptop or a cluster."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that the command line starts at once.
_MODULES = {
    "errors": ("UhiscaleError",),
    "api.reading": (
        "building_layers",
        "line_lengths",
        "metric_grid",
        "open_landsat",
        "open_raster",
        "polygon_layer",
        "write_raster",
        "zone_line_lengths",
    ),
    "api.deriving": ("align", "calculate", "focal", "reclassify"),
    "api.learning": ("classify_lcz", "lcz_features", "predict"),
    "api.landscape": (
        "grid_metrics",
        "landscape_metrics",
        "patch_metrics",
        "window_metrics",
        "zone_metrics",
    ),
    "learn.model_file": ("load_model", "save_model"),
    "study.runner": ("run",),
}
__all__ = sorted(name for names in _MODULES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"uhiscale.{module}"), name)
    raise AttributeError(f"module 'uhiscale' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
