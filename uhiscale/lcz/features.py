"""What the LCZ classifier sees of each cell."""

from collections.abc import Mapping, Sequence

from odc.geo.geobox import GeoBox

from uhiscale.raster.align import Fractions, align
from uhiscale.raster.classes import with_legend
from uhiscale.raster.focal import Focal, Neighbourhood, radius_in_cells
from uhiscale.raster.layer import Layer, Stack

NEIGHBOURHOODS_M = (300.0,)


def lcz_features(
    layers: Mapping[str, Layer], grid: GeoBox, neighbourhoods_m: Sequence[float] = NEIGHBOURHOODS_M
) -> Focal:
    """Every band, and its mean and deviation in each neighbourhood. Classes enter as shares.

    A zone is a pattern of roofs, streets and trees some hundreds of metres across, which one
    cell does not show. A neighbourhood of a single cell adds nothing and is left out.
    """
    parts = [part for name, layer in layers.items() for part in _on_grid(name, layer, grid)]
    source = Stack(parts)
    sizes = {radius_in_cells(grid, size): size for size in neighbourhoods_m}
    sizes.pop((0, 0), None)
    windows = [Neighbourhood(grid, source.bands, ("mean", "std"), size) for size in sizes.values()]
    return Focal(source, windows, kept=True)


def _on_grid(name: str, layer: Layer, grid: GeoBox) -> list[Layer]:
    if not any(band.holds_classes for band in layer.bands):
        lone = len(layer.bands) == 1 and not layer.bands[0].series
        named = [band.renamed(name) if lone else band.labelled(name) for band in layer.bands]
        return [Stack([align(layer, grid)], named)]
    if len(layer.bands) > 1:
        singles = {f"{name} {b.name}": layer.select([i]) for i, b in enumerate(layer.bands)}
        return [part for own, single in singles.items() for part in _on_grid(own, single, grid)]
    shares = Fractions(with_legend(layer, grid), grid)
    return [Stack([shares], [band.labelled(name) for band in shares.bands])]
