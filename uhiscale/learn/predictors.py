"""Named layers as the numbers that a model takes."""

from collections.abc import Mapping, Sequence

from odc.geo.geobox import GeoBox

from uhiscale.raster.align import Fractions, align
from uhiscale.raster.classes import with_legend
from uhiscale.raster.focal import Focal, Neighbourhood, radius_in_cells
from uhiscale.raster.layer import Layer, Stack


def on_grid(layers: Mapping[str, Layer], grid: GeoBox) -> Stack:
    """Every band on `grid`, named after its layer. Classes enter as the share of each."""
    return Stack([part for name, layer in layers.items() for part in _parts(name, layer, grid)])


def _parts(name: str, layer: Layer, grid: GeoBox) -> list[Layer]:
    if not any(band.holds_classes for band in layer.bands):
        lone = len(layer.bands) == 1 and not layer.bands[0].series
        named = [band.renamed(name) if lone else band.labelled(name) for band in layer.bands]
        return [Stack([align(layer, grid)], named)]
    if len(layer.bands) > 1:
        singles = {f"{name} {b.name}": layer.select([i]) for i, b in enumerate(layer.bands)}
        return [part for own, single in singles.items() for part in _parts(own, single, grid)]
    shares = Fractions(with_legend(layer, grid), grid)
    return [Stack([shares], [band.labelled(name) for band in shares.bands])]


def distinct_windows(grid: GeoBox, sizes_m: Sequence[float]) -> list[float]:
    """One size for each number of cells. A window of a single cell adds nothing."""
    sizes = {radius_in_cells(grid, size): size for size in sizes_m}
    return [size for radius, size in sizes.items() if any(radius)]


def with_neighbourhoods(layer: Layer, sizes_m: Sequence[float]) -> Focal:
    """The bands, and then their means and deviations in each of the `distinct_windows`."""
    sizes = distinct_windows(layer.grid, sizes_m)
    windows = [Neighbourhood(layer.grid, layer.bands, ("mean", "std"), own) for own in sizes]
    return Focal(layer, windows, kept=True)
