"""Counts, top-of-atmosphere and surface values have the same band names, and no common scale."""

from collections.abc import Collection, Mapping

from uhiscale.errors import UhiscaleError
from uhiscale.raster.layer import Layer
from uhiscale.sources.landsat.scene import UNCALIBRATED
from uhiscale.sources.landsat.stack import SceneStack, select_scenes

# The levels of each layer that is known to be of Landsat scenes.
Processing = Mapping[str, Collection[str]]


def processing_of(layers: Mapping[str, Layer]) -> Processing:
    return {
        name: {scene.processing for scene in select_scenes(layer.scenes)}
        for name, layer in layers.items()
        if isinstance(layer, SceneStack)
    }


def require_one_scale(processing: Processing) -> None:
    """A date's offset absorbs the atmosphere, but not the difference of counts from reflectance."""
    for name, levels in processing.items():
        if UNCALIBRATED in levels and len(levels) > 1:
            raise UhiscaleError(
                f"{name!r} mixes raw counts with calibrated scenes, so one date cannot stand in "
                "for another. Put each scene's MTL beside its bands, or leave those scenes out."
            )


def require_as_trained(name: str, levels: Collection[str], trained: Collection[str]) -> None:
    """Levels that are not known pass."""
    if trained and (others := set(levels) - set(trained)):
        raise UhiscaleError(
            f"The model learnt from {' and '.join(sorted(trained))} values, and {name!r} holds "
            f"{' and '.join(sorted(others))} ones. Use scenes of the model's processing level, "
            "or train a new model."
        )
