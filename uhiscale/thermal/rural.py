"""The intensity of a heat island: temperature less that of a rural reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.align import align
from uhiscale.raster.cellwise import Among, Constant
from uhiscale.raster.focal import Focal, Neighbourhood
from uhiscale.raster.grid import cell_km2, overlap_of
from uhiscale.raster.layer import Band, Category, Derived, Layer, Mosaic, Stack
from uhiscale.raster.legends import called, categories
from uhiscale.raster.windows import Window
from uhiscale.raster.zonal import zonal_statistics
from uhiscale.tables import Table
from uhiscale.thermal.fine_cover import parts_for, subdivided
from uhiscale.thermal.levels import date_of, dated_bands
from uhiscale.thermal.surfaces import built_codes, countryside_codes, water_codes

ELEVATION_RANGE_M = 50
FEWEST_RURAL_CELLS = 10
_URBAN, _RURAL = 1, 2


class Intensity(NamedTuple):
    """For each date, the mean temperatures and the areas seen. Too small a reference gives NaN."""

    urban: np.ndarray
    rural: np.ndarray
    urban_km2: np.ndarray
    rural_km2: np.ndarray

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.urban - self.rural)

    def table(self, temperature: Layer) -> Table:
        return {
            "period": list(map(date_of, temperature.bands)),
            "urban_celsius": self.urban.tolist(),
            "rural_celsius": self.rural.tolist(),
            "intensity_k": (self.urban - self.rural).tolist(),
            "urban_km2": self.urban_km2.tolist(),
            "rural_km2": self.rural_km2.tolist(),
        }


@dataclass(frozen=True)
class Reference:
    """Which cells are the city, and which its rural reference."""

    # Two bands of 0 or 1: the city, and the cells that may be rural.
    masks: Layer
    elevation: Layer | None
    elevation_range_m: float
    description: str

    @classmethod
    def of(
        cls,
        grid: GeoBox,
        cover: Layer | None = None,
        city: Sequence[Layer] = (),
        *,
        rural: Sequence[int] | None = None,
        urban: Sequence[int] | None = None,
        water: Sequence[int] | None = None,
        ring_m: float | None = None,
        elevation: Layer | None = None,
        elevation_range_m: float = ELEVATION_RANGE_M,
    ) -> "Reference":
        """Classes that are not given are taken from the legend. `city` is layers of zones."""
        band = cover.bands[0] if cover else Band("cover")
        if not cover and (rural or urban or water):
            raise UhiscaleError("`rural`, `urban` and `water` are classes, which need a `cover`.")
        if ring_m and water is None and not water_codes(band) and not rural:
            raise UhiscaleError(
                "A ring must leave out water. Give a `cover` and its `water` classes, or "
                "`water: []` (--water none) if there is none."
            )
        water = water_codes(band) if water is None else water
        urban = built_codes(band) if urban is None else urban
        rural = rural or ([] if ring_m else countryside_codes(band))
        if not (rural or ring_m):
            raise UhiscaleError(
                "There is no rural reference. Give a `cover` and its `rural` classes, or a `ring`."
            )
        if ring_m and not (city or urban):
            raise UhiscaleError("A ring goes around the city. Give `zones`, or `urban` classes.")
        if shared := set(rural) & {*urban, *water}:
            raise UhiscaleError(f"The class {min(shared)} is `rural`, and `urban` or `water` too.")
        if elevation:
            overlap_of(elevation.grid, grid, elevation.bands[0].name)
        parts = parts_for(cover, grid) if cover else 1
        zones = Among(Mosaic(city), None) if city else None
        ring: Layer = Constant(grid, 1)
        if ring_m:
            core = zones or Among(_among(cover, urban, grid, "majority"), [1], fills=True)
            ring = Focal(core, [Neighbourhood(grid, core.bands, ["max"], 2 * ring_m + 1, "round")])
        whole = Stack([_among(cover, water, grid, "average"), zones or Constant(grid, 1), ring])
        fine = subdivided(whole, parts)
        classes = [_among(cover, codes, fine.grid, "nearest") for codes in (urban, rural)]
        masks = _Masks(Stack([*classes, fine]), bool(urban), bool(rural), bool(zones and ring_m))
        words = [", ".join(map(called, categories(band.legend, rural))) or "land"]
        words += [f"within {ring_m:,.0f} m of the city"] if ring_m else []
        words += [f"at the city's elevation ± {elevation_range_m:g} m"] if elevation else []
        heights = elevation and subdivided(align(elevation.select([0]), grid), parts)
        return cls(masks, heights, elevation_range_m, " ".join(words))

    def zones(self) -> Layer:
        """1 in the city and 2 in its reference. With an elevation, this reads the city's."""
        if self.elevation is None:
            return _Zones(Stack([self.masks, Constant(self.masks.grid, 0)]), 0, np.inf)
        city = zonal_statistics(self.elevation, [self.masks.select([0])], [1], "find elevation")
        return _Zones(Stack([self.masks, self.elevation]), city.mean[0, 0], self.elevation_range_m)


def measure_intensity(temperature: Layer, zones: Layer) -> Intensity:
    """`zones` are those of a `Reference`, whose cells may be parts of the temperature's."""
    parts = zones.grid.width // temperature.grid.width
    found = zonal_statistics(
        subdivided(temperature, parts), [zones], [_URBAN, _RURAL], "measure intensity"
    )
    cells = found.valid.T / parts**2
    rural = np.where(cells[1] >= FEWEST_RURAL_CELLS, found.mean[:, 1], np.nan)
    return Intensity(found.mean[:, 0], rural, *cells * cell_km2(temperature.grid))


def why_unknown(found: Intensity, reference: Reference) -> str | None:
    """Why some date has no intensity."""
    if np.isnan(found.rural).any():
        return (
            f"Fewer than {FEWEST_RURAL_CELLS} cells of the rural reference "
            f"({reference.description}) have a temperature. Widen the grid beyond the city, or "
            "choose another reference."
        )
    if np.isnan(found.urban).any():
        return "No cell of the city has a temperature. Check the `urban` classes and the `zones`."
    return None


class AboveReference(Derived):
    def __init__(self, temperature: Layer, rural: np.ndarray) -> None:
        super().__init__(temperature, dated_bands(temperature, Band("intensity", "K")))
        self.rural = rural

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        np.subtract(values, self.rural[:, None, None], out=out)

    def _select(self, indices: Sequence[int]) -> Layer:
        return AboveReference(self.source.select(indices), self.rural[list(indices)])


def _among(cover: Layer | None, codes: Sequence[int], grid: GeoBox, resampling: str) -> Layer:
    if cover and codes:
        return align(Among(cover.select([0]), codes), grid, resampling)
    return Constant(grid, 0)


class _Masks(Derived):
    def __init__(self, parts: Layer, has_urban: bool, has_rural: bool, rings_zones: bool) -> None:
        super().__init__(parts, [Band("city"), Band("rural")])
        self.has_urban, self.has_rural, self.rings_zones = has_urban, has_rural, rings_zones

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        urban, rural, water, zoned, ring = values
        # A shore is cooled by its water, so any share of it rules a cell out.
        candidate = (rural == 1 if self.has_rural else urban == 0) & (water == 0) & (ring == 1)
        out[1] = candidate & (zoned == 0) if self.rings_zones else candidate
        built = urban == 1 if self.has_urban else (water < 0.5) & (out[1] == 0) & ~np.isnan(rural)
        out[0] = built & (zoned == 1)


class _Zones(Derived):
    def __init__(self, source: Layer, city_m: float, range_m: float) -> None:
        legend = (
            Category(_URBAN, "city", "#d7191c"),
            Category(_RURAL, "rural reference", "#1a9641"),
        )
        super().__init__(source, [Band("reference", holds_classes=True, legend=legend)])
        self.city_m, self.range_m = city_m, range_m

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        city, rural, elevation = values
        is_rural = (rural == 1) & (np.abs(elevation - self.city_m) <= self.range_m)
        out[0] = np.select([city == 1, is_rural], [_URBAN, _RURAL], np.nan)
