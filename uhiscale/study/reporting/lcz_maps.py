"""An LCZ map as a step's result: its files, its areas and the products made from it."""

from collections.abc import Sequence

from uhiscale.errors import UhiscaleError
from uhiscale.lcz.assessment import class_columns
from uhiscale.lcz.exchange import geographic_grid, write_kmz, write_qgis_style
from uhiscale.lcz.filter import Filtered
from uhiscale.lcz.legend import BUILT, LCZ_BAND, LEGEND
from uhiscale.raster.align import align
from uhiscale.raster.classes import count_classes
from uhiscale.raster.files import RasterFile
from uhiscale.raster.geotiff import write_geotiff
from uhiscale.raster.grid import cell_km2, grid_for
from uhiscale.raster.layer import Layer, Stack
from uhiscale.raster.tasks import side_by_side
from uhiscale.study.reporting.areas import write_class_areas
from uhiscale.study.results import Results

_PRODUCTS = ("filtered.tif", "100m.tif", "w2w.tif", "overlay.kmz")
FILES = ("confidence.tif", "areas.csv", "colours.qml", *_PRODUCTS)
_NEARLY_ALL = 0.99
_TITLES = {
    "": "Local Climate Zones",
    "confidence": "Confidence: the winning class's share of the votes",
}


def write_map(layer: Layer, has_products: bool, results: Results) -> None:
    """From classes and, if there is a second band, their confidence."""
    stored = results.store(layer, "map")
    bands = {name: stored.select([i]) for i, name in enumerate(list(_TITLES)[: len(layer.bands)])}
    side_by_side(
        lambda: results.maps(bands, [_TITLES[name] for name in bands]),
        lambda: _report_areas(stored, results),
        *[lambda: _write_products(stored, results)] * has_products,
    )
    write_qgis_style(results.path("colours.qml"))


def colours(codes: Sequence[int]) -> list[str | None]:
    return [LEGEND[code - 1].colour for code in codes]


def _write_products(classes: Layer, results: Results) -> None:
    filtered, coarse, geographic, overlay = map(results.path, _PRODUCTS)
    write_geotiff(Filtered(classes), filtered, "filter")
    source = Stack([RasterFile(filtered)], [LCZ_BAND])
    side_by_side(
        lambda: write_geotiff(align(source, grid_for([source.grid], resolution=100)), coarse, ""),
        lambda: write_geotiff(align(source, geographic_grid(source.grid)), geographic, ""),
    )
    write_kmz(geographic, overlay)


def _report_areas(classes: Layer, results: Results) -> None:
    counts = count_classes(classes)
    total = sum(counts.values())
    if not total:
        raise UhiscaleError("No cell has a class: the inputs are clouded or blank in this area.")
    write_class_areas(class_columns(list(counts)), list(counts.values()), classes, results)
    built = sum(count for code, count in counts.items() if code in BUILT)
    largest, km2 = max(counts, key=counts.__getitem__), total * cell_km2(classes.grid)
    results.findings.summary.append(
        f"Built zones cover {built / total:.0%} of the {km2:,.1f} km² mapped, and the "
        f"largest zone is {LEGEND[largest - 1].name}, with {counts[largest] / total:.0%}."
    )
    if (share := total / classes.extent.cells) < _NEARLY_ALL:
        results.findings.summary.append(f"The map covers {share:.0%} of its grid.")
