"""The kinds of step. Each is one module, listed here."""

from uhiscale.study.step import Step
from uhiscale.study.steps.calculate import Calculate
from uhiscale.study.steps.focal import FocalStep
from uhiscale.study.steps.landsat import Landsat
from uhiscale.study.steps.lcz import Lcz
from uhiscale.study.steps.metrics import Metrics
from uhiscale.study.steps.raster import Raster
from uhiscale.study.steps.reclassify import Reclassify
from uhiscale.study.steps.vectors import BuildingsStep, Lines, Polygons

_KINDS: tuple[type[Step], ...] = (
    Landsat,
    Raster,
    BuildingsStep,
    Polygons,
    Lines,
    Calculate,
    Reclassify,
    FocalStep,
    Lcz,
    Metrics,
)
KINDS = {step.do: step for step in _KINDS}
