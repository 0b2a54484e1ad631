"""Urban heat studies from Landsat, on a laptop or a cluster."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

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
    "api.fetching": ("fetch",),
    "api.deriving": ("align", "calculate", "focal", "reclassify"),
    "api.learning": ("predict",),
    "api.lcz": (
        "apply_lcz",
        "classify_lcz",
        "compare_lcz_maps",
        "compare_lcz_models",
        "filter_lcz",
        "lcz_features",
        "lcz_importance",
    ),
    "api.landscape": (
        "grid_metrics",
        "landscape_metrics",
        "patch_metrics",
        "window_metrics",
        "zone_metrics",
    ),
    "api.thermal": ("open_temperature",),
    "api.retrieval": ("surface_temperature",),
    "api.composites": ("composite_temperature", "temperature_trend"),
    "api.heat_island": (
        "class_temperatures",
        "heat_intensity",
        "heat_levels",
        "level_areas",
        "rank_districts",
    ),
    "api.drivers": ("distance", "distance_to", "terrain"),
    "api.landcover": ("classify_cover", "segment", "segment_features"),
    "api.landchange": ("land_change", "simulate", "suitability", "transitions", "validate_change"),
    "learn.mars": ("FDA", "MARS", "MARSClassifier"),
    "api.heat": ("heat_model",),
    "learn.mcrfr": ("MCRFR",),
    "api.transect": (
        "analyse_transect",
        "cover_fractions",
        "read_track",
        "sample_source_areas",
        "segment_transect",
    ),
    "transect.source_areas": ("EggArea", "RadiometerDisc", "RoundArea", "UpwindArea"),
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
