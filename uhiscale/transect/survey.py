"""A campaign beside its surroundings: what lies in each source area, and the segments."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.grid import WGS84, Points, describe, to_cells
from uhiscale.raster.layer import Band, Category, Layer
from uhiscale.raster.legends import categories
from uhiscale.sources.headings import AIR, HUMIDITY, SURFACE, words_of
from uhiscale.transect.campaign import Campaign
from uhiscale.transect.cover import Cover, some_of, with_lcz_names
from uhiscale.transect.sampling import Sample, check_reach, sample_areas
from uhiscale.transect.segments import MapSettings, Segments, segment
from uhiscale.transect.source_areas import SourceArea

COVER = "cover"
# With less of its source area on a layer, a point is left out of that layer's statistics.
LEAST_KNOWN = 0.5


@dataclass(frozen=True)
class Sampled:
    """One band in one source area."""

    name: str
    band: Band
    sample: Sample
    # Of the variables whose area it is.
    variables: Sequence[str] = ()
    # Ends the names of its columns, if it is not the first area.
    suffix: str = ""

    @property
    def classes(self) -> list[Category]:
        return categories(self.band.legend, self.sample.codes.tolist())

    @property
    def main(self) -> np.ndarray:
        """The place of each point's largest class, or -1 if too little is known."""
        largest = self.sample.values.argmax(axis=1) if self.sample.values.size else -1
        return np.where(self.sample.known >= LEAST_KNOWN, largest, -1)

    def numbers(self) -> dict[str, np.ndarray]:
        """Its mean, or a fraction for each class: by name if all names are short, or by code."""
        if not self.band.holds_classes:
            return {self.name + self.suffix: self.sample.values[:, 0]}
        words = [words_of(own.name).split() for own in self.classes]
        labels = ["_".join(own) for own in words]
        is_lcz = all(own[:1] == ["lcz"] for own in words)
        if (
            is_lcz
            or len({*labels, "", "known"}) < len(labels) + 2
            or any(len(own) > 3 for own in words)
        ):
            labels = [str(own.code) for own in self.classes]
        names = (f"{self.name}_{label}{self.suffix}" for label in labels)
        return dict(zip(names, self.sample.values.T, strict=True))

    def columns(self) -> dict[str, np.ndarray]:
        columns = {f"{self.name}_known{self.suffix}": self.sample.known, **self.numbers()}
        if not self.band.holds_classes:
            return columns
        names = np.array([*(own.name for own in self.classes), ""], object)
        return {self.name + self.suffix: names[self.main], **columns}


def sampled(
    name: str,
    layer: Layer,
    samples: Sequence[Sample],
    variables: Sequence[str] = (),
    suffix: str = "",
) -> Iterator[Sampled]:
    for band, sample in zip(layer.bands, samples, strict=True):
        own = name if len(layer.bands) == 1 else f"{name}_{words_of(band.name).replace(' ', '_')}"
        yield Sampled(own, band, sample, variables, suffix)


@dataclass(frozen=True)
class Survey:
    campaign: Campaign
    cover: Cover
    sampled: list[Sampled]
    segments: Segments | None
    cluster_count: int

    @property
    def covers(self) -> list[Sampled]:
        """One for each distinct source area."""
        return [own for own in self.sampled if own.name == COVER]

    def columns(self) -> dict[str, np.ndarray]:
        """A row for each point that counts."""
        points, wind = self.campaign.points, self.campaign.wind
        columns = points.columns() | {
            f"{name}_corrected": own for name, own in self.campaign.corrected.items()
        }
        columns["distance_m"] = points.distances().round(1)
        if wind:
            columns |= {"mean_wind_direction": wind.directions, "mean_wind_speed": wind.speeds}
        if self.segments:
            columns["cluster"] = self.segments.clusters(self.cluster_count)
        for own in self.sampled:
            for name, values in own.columns().items():
                while name in columns:
                    name += "_layer"
                columns[name] = values
        return {
            name: own.round(7 if name in ("longitude", "latitude") else 5)
            if own.dtype.kind == "f"
            else own
            for name, own in columns.items()
        }


class Request(NamedTuple):
    campaign: Campaign
    cover: Cover
    layers: Mapping[str, Layer]
    # To segment by. By default, air and surface temperatures and humidity.
    variables: Sequence[str] | None
    map_settings: MapSettings
    clusters: int

    def check(self) -> None:
        places = self.campaign.points.places
        for area in self.campaign.distinct_areas():
            for name, layer in self._layers(area).items():
                require_on(layer, places, name)
                check_reach(layer.grid, places, area, name)
        for name in self.variables or ():
            if not name.lower().startswith(tuple(own.lower() for own in (COVER, *self.layers))):
                choose(name, [*self.campaign.values, COVER, *self.layers], "variable")

    def survey(self) -> Survey:
        campaign, found = self.campaign, list[Sampled]()
        directions = campaign.wind.directions if campaign.wind else None
        for area, names in campaign.distinct_areas().items():
            suffix = f"_{names[0]}" if found else ""
            for name, layer in self._layers(area).items():
                samples = sample_areas(
                    layer, campaign.points.places, area, directions, campaign.calm
                )
                found += sampled(name, layer, samples, names, suffix)
        if not found[0].sample.known.any():
            raise UhiscaleError("The cover has no class anywhere along the route. Check its CRS.")
        values, kinds = self._chosen(found)
        segments = segment(values, kinds, self.map_settings) if values else None
        count = min(self.clusters, max(segments.partitions)) if segments else 0
        return Survey(campaign, self.cover, found, segments, count)

    def _layers(self, area: SourceArea) -> dict[str, Layer]:
        widest = max(
            area, self.campaign.calm if area.follows_wind else area, key=lambda own: own.reach_m
        )
        others = {name: with_lcz_names(layer) for name, layer in self.layers.items()}
        return {COVER: self.cover.layer(self.campaign.points.places, widest), **others}

    def _chosen(self, found: Sequence[Sampled]) -> tuple[dict[str, np.ndarray], list[str]]:
        """The values to segment by, and a kind for each."""
        values, variables = dict(self.campaign.values), self.campaign.points.variables
        quantities = {name: variables[name].quantity for name in values}
        usual = [name for name, own in quantities.items() if own in (AIR, SURFACE, HUMIDITY)]
        # Runs may carry different sensors, and a point needs them all.
        usual = [name for name in usual if np.mean(np.isnan(values[name])) < 0.5]
        groups = {name: [name] for name in values}
        kinds = {name: kind_of(own) for name, own in quantities.items()}
        for own in found:
            numbers = {
                name: np.where(own.sample.known >= LEAST_KNOWN, column, np.nan)
                for name, column in own.numbers().items()
                if name not in values
            }
            groups = {
                own.name + own.suffix: list(numbers),
                **{name: [name] for name in numbers},
                **groups,
            }
            kinds |= dict.fromkeys(numbers, "fraction" if own.band.holds_classes else own.name)
            values |= numbers
        asked = self.variables or usual or list(quantities)[:1]
        names = dict.fromkeys(
            own for name in asked for own in groups[choose(name, groups, "variable")]
        )
        return {name: values[name] for name in names}, [kinds[name] for name in names]


def kind_of(quantity: str) -> str:
    """Quantities of one kind are normalised together."""
    return AIR if quantity == SURFACE else quantity


def require_on(layer: Layer, places: Points, name: str) -> None:
    def crosses(own: Points) -> bool:
        cells = np.column_stack(to_cells(own, WGS84, layer.grid))
        return bool(((cells >= 0) & (cells < layer.grid.shape.xy)).all(axis=1).any())

    if not (crosses(some_of(places)) or crosses(places)):
        raise UhiscaleError(
            f"The route, at longitude {places[0][0]:.4f} and latitude {places[1][0]:.4f}, does not "
            f"cross {name} ({describe(layer.grid)}). Check that they show the same place."
        )
