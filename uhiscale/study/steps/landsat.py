from collections.abc import Sequence
from functools import cached_property

from odc.geo.geobox import GeoBox
from pydantic import Field

from uhiscale.config.settings import InputPaths
from uhiscale.config.shared import Day, Months
from uhiscale.report.findings import Findings, TableFigure
from uhiscale.sources.landsat.scene import Scene, open_scenes
from uhiscale.sources.landsat.sensors import INDICES, ROLES
from uhiscale.sources.landsat.stack import (
    DEFAULT_MASK,
    Condition,
    Period,
    SceneStack,
    Summary,
    acquisition,
    landsat_layer,
    scenes_on,
    select_scenes,
)
from uhiscale.study.step import Context, LayerStep, Plan, ReadsFiles
from uhiscale.tables import Table


class Landsat(ReadsFiles, LayerStep):
    """Landsat scenes as reflectance and °C, masked, with one band for each role and day."""

    do = "landsat"
    cites = ("Real Landsat products are courtesy of the U.S. Geological Survey.",)

    paths: InputPaths = Field(
        description="Products, archives, MTLs, band files or folders of them."
    )
    bands: list[str] | None = Field(
        None, description=f"Of {', '.join(ROLES)}. By default, coastal to swir2 and the thermal."
    )
    indices: list[str] = Field([], description=f"Of {', '.join(INDICES)}.")
    mask: list[Condition] = Field(list(DEFAULT_MASK), description="Fill is always masked.")
    months: Months = None
    start: Day | None = Field(None, description="The first day to use.")
    end: Day | None = Field(None, description="The last day to use.")
    composite: Period | None = Field(None, description="Merge the days of each such period.")
    statistic: Summary = Field("median", description="How a composite merges them.")
    skip_unusable: bool = Field(False, description="List unusable products instead of stopping.")

    @cached_property
    def _opened(self) -> tuple[list[Scene], list[Scene], list[str]]:
        skipped: list[str] = []
        scenes = open_scenes(self.paths, self.crs, skipped if self.skip_unusable else None)
        return select_scenes(scenes, self.months, self.start, self.end), scenes, skipped

    def own_grids(self) -> Sequence[GeoBox]:
        return [scene.grid for scene in self._opened[0]]

    def plan_layer(self, context: Context) -> Plan:
        selected, found, skipped = self._opened
        scenes = scenes_on(selected, context.grid)
        layer = landsat_layer(
            scenes,
            context.grid,
            self.bands,
            self.indices,
            self.mask,
            self.composite,
            self.statistic,
        )
        warnings = [f"Skipped: {reason}" for reason in skipped]
        if len(scenes) < len(selected):
            warnings.append(f"{len(selected) - len(scenes)} scenes lie outside the grid.")
        if unmasked := sum(not scene.quality for scene in scenes if self.mask):
            warnings.append(
                f"Clouds are not masked in {unmasked} of {len(scenes)} scenes, which have no "
                "quality band."
            )
        columns: Table = {
            name: [getattr(scene, name) for scene in scenes]
            for name in ("day", "name", "sensor", "processing")
        }
        findings = Findings(
            summary=[f"Scenes: {len(scenes)}. Bands: {len(layer.bands)}."],
            warnings=warnings,
            tables=[TableFigure.of("Scenes", columns)],
        )
        taken = set(map(acquisition, scenes))
        layer = SceneStack(
            layer, [own for own in found if acquisition(own) in taken], self.mask, self.months
        )
        return Plan(layer, [file for scene in scenes for file in scene.files], findings)
