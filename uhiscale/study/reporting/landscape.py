"""The files and findings of the `metrics` step."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from uhiscale.landscape.formulas import METRICS, Level, at_level
from uhiscale.landscape.maps import Outputs
from uhiscale.landscape.reach import Columns
from uhiscale.landscape.zones import Measured, measure_zones
from uhiscale.raster.layer import VALUE_BUDGET, Band, Layer, Mosaic
from uhiscale.raster.legends import categories
from uhiscale.raster.reclassify import Reclassified, Rules
from uhiscale.raster.windows import CHUNK, Window
from uhiscale.raster.zonal import zonal_statistics
from uhiscale.report.findings import TableFigure
from uhiscale.report.tables import join_csv, write_csv, write_geopackage
from uhiscale.sources.vectors import POLYGONS, simple_parts
from uhiscale.sources.zones import Zones
from uhiscale.study.results import Results

FILES = ("landscape.csv", "class.csv", "patches.csv", "zones.gpkg")
# What the report shows first, of what was asked for.
_FAVOURITES = ("TA", "CA", "PLAND", "SHDI", "ED", "LPI", "NP", "DIVISION", "SHEI", "AI", "AREA_MN")
_MOST_PICTURES, _MOST_SHOWN_COLUMNS = 4, 9
# SQLite's limit is 2,000.
_MOST_FIELDS = 1900


def measure(
    cover: Layer,
    names: Sequence[str],
    diagonal: bool,
    zones: Zones | None,
    patches: bool,
    results: Results,
) -> Measured:
    parts = results.scratch / "patch table"
    measured = measure_zones(
        cover, names, diagonal, zones, partial(_write_part, parts) if patches else None
    )
    if patches:
        join_csv(sorted(parts.glob("*.csv")), results.path("patches.csv"))
    whole = measured.table(["TA", "NP"], "landscape")
    patches_found = f"{len(measured.classes)} classes in {whole['NP'].sum():,} patches"
    place = f"{len(measured.codes):,} zones" if zones else f"{whole['TA'].sum() / 100:,.1f} km²"
    results.findings.summary.append(f"{place} hold {patches_found}.")
    if empty := int(np.sum(whole["TA"] == 0)):
        where = f"{empty} of the zones" if zones else "the study's area"
        results.findings.warnings.append(f"The cover has no valid cell in {where}.")
    return measured


def _write_part(folder: Path, part: Columns, number: int) -> None:
    write_csv([part], folder / f"{number:09}.csv")


def write_tables(
    measured: Measured,
    names: Sequence[str],
    levels: Sequence[Level],
    cover: Layer,
    results: Results,
) -> None:
    for level in filter(partial(at_level, names), levels):
        table, file = measured.table(names, level), f"{level}.csv"
        write_csv([table], results.path(file))
        own, title = at_level(names, level), f"Metrics at {level} level"
        if level == "landscape" and measured.names is None:
            shown: Columns = {
                "metric": np.array(own),
                "meaning": np.array([METRICS[name].title for name in own]),
                "value": np.array([table[name][0] for name in own], float),
                "units": np.array([METRICS[name].units.removesuffix("1") for name in own]),
            }
        else:
            kept = [key for key in table if key not in METRICS] + _ranked(own)[:_MOST_SHOWN_COLUMNS]
            shown = {key: table[key] for key in kept}
            if "class" in shown:
                classes = categories(cover.bands[0].legend, table["class"].tolist())
                shown["class"] = np.array([category.name for category in classes])
        note = "The file has every metric." * (
            len(own) > _MOST_SHOWN_COLUMNS and "metric" not in shown
        )
        results.findings.tables.append(
            TableFigure.of(title, shown, file=f"{results.name}/{file}", note=note)
        )


def write_zones(
    measured: Measured,
    names: Sequence[str],
    levels: Sequence[Level],
    zones: Zones,
    results: Results,
) -> None:
    """A map of one metric, and for polygons a GeoPackage of them all."""
    columns = measured.table(names if "landscape" in levels else [], "landscape")
    by_class = measured.table(names if "class" in levels else [], "class")
    wide = {
        f"{name}_{code}": by_class[name][index :: len(measured.classes)]
        for name in by_class
        if name in METRICS
        for index, code in enumerate(measured.classes)
    }
    if zones.shapes is not None and zones.crs:
        parts, owners = simple_parts(zones.shapes, POLYGONS)
        shapes = np.full(len(zones.shapes), None)
        shapely.multipolygons(parts, indices=owners, out=shapes)
        fields = columns | wide if len(wide) <= _MOST_FIELDS else columns
        write_geopackage(fields, shapes, zones.crs.to_wkt(), results.path("zones.gpkg"))

    mapped = {key: own for key, own in columns.items() if key in METRICS}
    name = next(iter(_ranked([key for key in mapped if key != "TA"]) or mapped or wide), "TA")
    values = (measured.table(["TA"], "landscape") | mapped | wide)[name]
    metric = METRICS[name if name in METRICS else name.rpartition("_")[0]]
    rules = Rules(dict(zip(measured.codes.tolist(), values.tolist(), strict=True)), "missing")
    painted = Mosaic(
        [Reclassified(layer, rules, [Band(name, metric.units)]) for layer in zones.layers]
    )
    results.maps({"": painted}, [f"{name} by zone: {metric.title}"])


def write_maps(stored: Layer, outputs: Outputs, results: Results) -> None:
    """One GeoTIFF of all the bands, and pictures of the first few worth a look."""
    order = (
        _ranked([name for name in outputs.metrics if name not in ("TA", "CA")]) or outputs.metrics
    )
    ranked = sorted(
        (index for index, item in enumerate(outputs.items) if item.metric in order),
        key=lambda i: (outputs.items[i].code is not None, order.index(outputs.items[i].metric)),
    )
    titles = {
        index: f"{stored.bands[index].name}: {METRICS[outputs.items[index].metric].title}"
        for index in ranked[:_MOST_PICTURES]
    }
    results.map_of_bands(stored, titles)
    first = zonal_statistics(stored.select(ranked[:1]), label="")
    low, mean, high = (f"{own[0, 0]:,.4g}" for own in (first.min, first.mean, first.max))
    item = outputs.items[ranked[0]]
    results.findings.summary += [
        f"{item.band.name} ({METRICS[item.metric].title}) runs from {low} to {high}, "
        f"and averages {mean}.",
        f"The map has {', '.join(outputs.metrics)} "
        f"on {stored.grid.width:,} × {stored.grid.height:,} cells.",
    ]


def write_grid_tables(stored: Layer, outputs: Outputs, results: Results) -> None:
    for level in ("landscape", "class"):
        own = [
            i
            for i, item in enumerate(outputs.items)
            if (item.code is None) == (level == "landscape")
        ]
        if own:
            write_csv(_grid_rows(stored, outputs, own), results.path(f"{level}.csv"))


def _grid_rows(stored: Layer, outputs: Outputs, indices: list[int]) -> Iterator[Columns]:
    """A row for each grid cell that has cover, or for each class in it."""
    items = [outputs.items[index] for index in indices]
    names, codes = (
        list(dict.fromkeys(i.metric for i in items)),
        list(dict.fromkeys(i.code for i in items)),
    )
    strip = min(max(VALUE_BUDGET // 4 // (len(items) * stored.extent.width), 1), CHUNK)
    for top in range(0, stored.extent.height, strip):
        window = Window(top, 0, strip, stored.extent.width) & stored.extent
        values = stored.select(indices).read(window)
        rows, columns = np.nonzero(~np.isnan(values).all(axis=0))
        x, y = stored.grid.affine @ (columns + 0.5, rows + top + 0.5)
        places = {"row": rows + top, "column": columns, "x": x, "y": y}
        part = {name: np.repeat(own, len(codes)) for name, own in places.items()}
        if codes != [None]:
            part["class"] = np.tile(np.array(codes), len(rows))
        by_metric = values[:, rows, columns].reshape(len(names), len(codes), len(rows))
        yield part | {name: own.T.ravel() for name, own in zip(names, by_metric, strict=True)}


def _ranked(names: Sequence[str]) -> list[str]:
    return [name for name in _FAVOURITES if name in names] + [
        n for n in names if n not in _FAVOURITES
    ]
