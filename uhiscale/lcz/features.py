"""What an LCZ classifier sees of each cell."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.learn.dates import Filled, Summarised, date_offsets, places_by_series
from uhiscale.learn.predictors import on_grid, with_neighbourhoods
from uhiscale.raster.focal import Focal
from uhiscale.raster.layer import Band, Layer, Stack
from uhiscale.raster.windows import Window

Dates = Literal["summary", "separate"]
# NDVI, MNDWI, NDBI, NBR2 and redness. Unlike the bands, they are alike in sun and in shade.
_CONTRASTS = (
    ("nir", "red"),
    ("green", "swir1"),
    ("swir1", "nir"),
    ("swir1", "swir2"),
    ("red", "blue"),
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class Derivation(NamedTuple):
    dates: str = "summary"
    neighbourhoods_m: tuple[float, ...] = (300.0,)


class Source(NamedTuple):
    """A band of a layer, on all its dates."""

    layer: str
    band: str


class Features(NamedTuple):
    layer: Focal
    # For each feature, what it is derived from.
    sources: list[tuple[Source, ...]]
    # By the name of each band that shows one day.
    offsets: dict[str, float]

    @property
    def imagery(self) -> tuple[int, ...]:
        """Height or imperviousness alone must not classify ground that no scene shows."""
        return tuple(i for i, band in enumerate(self.layer.bands[: self.layer.kept]) if band.series)

    def of_layers(self, names: Sequence[str]) -> tuple[int, ...]:
        return tuple(i for i, own in enumerate(self.sources) if own[0].layer in names)

    def by_source(self) -> dict[Source, list[int]]:
        places: dict[Source, list[int]] = {}
        for index, sources in enumerate(self.sources):
            for source in sources:
                places.setdefault(source, []).append(index)
        return places


def lcz_features(
    layers: Mapping[str, Layer],
    grid: GeoBox,
    derivation: Derivation,
    known_offsets: Mapping[str, float] | None = None,
    *,
    names_only: bool = False,
) -> Features:
    """Every band, and its mean and deviation in each neighbourhood. Classes enter as shares.

    A zone is a pattern of roofs, streets and trees some hundreds of metres across, which one
    cell does not show.
    With `names_only` no scene is read, and the result serves only to say what its bands are.
    """
    parts, sources, offsets = [], list[tuple[Source, ...]](), dict[str, float]()
    for name, layer in layers.items():
        part: Layer = on_grid({name: layer}, grid)
        own: list[tuple[Source, ...]] = [(_source(name, band, layer),) for band in part.bands]
        if places_by_series(part.bands):
            found = (
                np.zeros(len(part.bands))
                if names_only
                else _offsets(name, part, derivation, known_offsets or {})
            )
            pairs = zip(part.bands, found.tolist(), strict=True)
            offsets |= {band.name: offset for band, offset in pairs if _DAY.fullmatch(band.period)}
            if derivation.dates == "summary":
                part = _WithContrasts(part, found, name)
                own = part.sources(layer)
            else:
                part = Filled(part, found)
        parts.append(part)
        sources += own
    derived = with_neighbourhoods(Stack(parts), derivation.neighbourhoods_m)
    return Features(derived, sources * (1 + 2 * len(derived.neighbourhoods)), offsets)


def _source(name: str, band: Band, layer: Layer) -> Source:
    is_lone = len(layer.bands) == 1 and not band.series
    return Source(name, name if is_lone else (band.series or band.name).removeprefix(f"{name} "))


def _offsets(
    name: str, layer: Layer, derivation: Derivation, known: Mapping[str, float]
) -> np.ndarray:
    """A model's own scenes keep their offsets, so that part of its city is mapped as the whole."""
    if all(band.name in known for band in layer.bands):
        return np.array([known[band.name] for band in layer.bands], np.float32)
    # Weather sets a day's temperature. What tells of the ground is how places differ.
    thermal = [own for own in places_by_series(layer.bands) if own.startswith(f"{name} thermal")]
    if derivation.dates == "summary":
        return date_offsets(layer, thermal, f"level {name}")
    return date_offsets(layer, (), f"level the dates of {name}")


class _WithContrasts(Summarised):
    def __init__(self, source: Layer, offsets: np.ndarray, name: str) -> None:
        super().__init__(source, offsets)
        places = {band.name.removeprefix(f"{name} "): i for i, band in enumerate(self.bands)}
        pairs = [pair for pair in _CONTRASTS if places.keys() >= set(pair)]
        self.name, self.summarised = name, len(self.bands)
        self.pairs = [(places[first], places[second]) for first, second in pairs]
        self.bands += tuple(
            Band(f"{name} {first} against {second}", "1") for first, second in pairs
        )

    def sources(self, layer: Layer) -> list[tuple[Source, ...]]:
        single = [_source(self.name, band, layer) for band in self.bands[: self.summarised]]
        return [*zip(single), *((single[first], single[second]) for first, second in self.pairs)]

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        super()._derive(values, read, window, out[: self.summarised])
        for plane, (first, second) in zip(out[self.summarised :], self.pairs, strict=True):
            # Over water a reflectance can be below 0.
            total = np.abs(out[first]) + np.abs(out[second]) + np.float32(1e-9)
            np.divide(out[first] - out[second], total, out=plane)
