"""A fitted heat model, and its maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from uhiscale.heat.uncertainty import Domain, Intervals
from uhiscale.learn.model import Model, has_data
from uhiscale.raster.focal import Focal
from uhiscale.raster.layer import Band, Category, Derived, Layer
from uhiscale.raster.windows import CHUNK, Window

UNFAMILIAR = Band(
    "unfamiliar",
    holds_classes=True,
    legend=(
        Category(0, "like the samples", "#e8e8e8"),
        Category(1, "beyond the samples", "#b2182b"),
    ),
)
PREDICTED = (Band("predicted", "°C"), Band("lower", "°C"), Band("upper", "°C"), UNFAMILIAR)
CHANGE, SPREAD = Band("change", "K"), Band("spread", "K (SD)")


@dataclass(frozen=True)
class HeatModel:
    model: Model
    intervals: Intervals
    domain: Domain

    def predict_changed(self, old: np.ndarray, new: np.ndarray, wide: list[int]) -> np.ndarray:
        """For `new` values (feature, cell), of which only the trend sees the `wide` features.

        A forest recognises districts by those. Shown new ones, it would answer with another
        district's oddities, and planting trees would warm streets half a kilometre away.
        """
        if not wide:
            return self.model.predict(new)
        near, trend = new.copy(), self.model.estimator.trend
        near[wide] = old[wide]
        return np.asarray(self.model.predict(near) + (trend(new) - trend(near)))

    def as_one(self) -> Model:
        """For saving."""
        parts = {"intervals": self.intervals, "domain": self.domain}
        recipe = {name: [array.tolist() for array in own] for name, own in parts.items()}
        return replace(self.model, recipe={"subject": "heat", **recipe})

    @classmethod
    def from_one(cls, model: Model) -> "HeatModel":
        centre, spread, *rest = model.recipe["domain"]
        scales = np.array(centre, np.float32), np.array(spread, np.float32)
        intervals = Intervals(*map(np.array, model.recipe["intervals"]))
        return cls(replace(model, recipe={}), intervals, Domain(*scales, *map(np.array, rest)))


class Predicted(Derived):
    """Temperature, the ends of its interval, and whether the ground is unfamiliar."""

    def __init__(self, features: Layer, fitted: HeatModel) -> None:
        super().__init__(features, PREDICTED)
        self.fitted, self.task_side = fitted, min(features.task_side, CHUNK)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        cells = values.reshape(len(values), -1)
        predicted = self.fitted.model.predict(cells)
        unfamiliar = self.fitted.domain.excludes(cells) + 0 * predicted
        out[...] = np.reshape(
            [predicted, *self.fitted.intervals.around(predicted), unfamiliar], out.shape
        )


class Change(Layer):
    """Predicted less predicted, so that the model's error does not pass for change.

    The second band marks changed ground that is unfamiliar. With other `runs` of the changed
    ground, a third has the deviation of their changes.
    """

    def __init__(
        self, before: Layer, after: Layer, fitted: HeatModel, runs: Sequence[Layer], wide: list[int]
    ) -> None:
        super().__init__(before.grid, [CHANGE, UNFAMILIAR, *[SPREAD] * bool(runs)])
        self.before, self.after, self.fitted, self.runs = before, after, fitted, runs
        self.wide, self.task_side = wide, min(before.task_side, CHUNK)

    def _fill(self, window: Window, out: np.ndarray) -> None:
        for part in window.tiles(CHUNK):
            out[:, *part.slices(window)] = np.reshape(self._of_cells(part), (-1, *part.shape))

    def _of_cells(self, window: Window) -> list[np.ndarray]:
        model = self.fitted.model
        if all(self._is_as_before(layer, window) for layer in (self.after, *self.runs)):
            known = self.before.select(model.essential or range(len(self.before.bands)))
            return [_no_change(known.read(window).reshape(-1, window.cells))] * len(self.bands)
        old = self.before.read(window).reshape(-1, window.cells)
        nothing, before = _no_change(old, model.essential), np.full(window.cells, np.nan)

        def change(layer: Layer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """Only where the predictors differ is the model asked."""
            new, differs = layer.read(window).reshape(old.shape), np.zeros(window.cells, bool)
            for now, then in zip(new, old, strict=True):
                differs |= (now != then) & ~(np.isnan(now) & np.isnan(then))
            unknown, result = differs & np.isnan(before), nothing.copy()
            # Unlike a mask as an index, `compress` keeps each feature's cells together.
            before[unknown] = model.predict(old.compress(unknown, axis=1))
            was, changed = old.compress(differs, axis=1), new.compress(differs, axis=1)
            result[differs] = self.fitted.predict_changed(was, changed, self.wide) - before[differs]
            return result, differs, changed

        main, differs, changed = change(self.after)
        unfamiliar = 0 * main
        unfamiliar[differs] += self.fitted.domain.excludes(changed)
        if not self.runs:
            return [main, unfamiliar]
        count, sums = len(self.runs), np.zeros((2, window.cells))
        for run in self.runs:
            own = change(run)[0]
            sums += own, own**2
        squares = np.maximum(sums[1] - sums[0] ** 2 / count, 0)
        return [main, unfamiliar, np.sqrt(squares / max(count - 1, 1))]

    def _is_as_before(self, after: Layer, window: Window) -> bool:
        """Whether the ground within reach is the same, which is cheaper to ask than its windows."""
        if not (isinstance(self.before, Focal) and isinstance(after, Focal)):
            return False
        near = window.grown(*after.halo)
        return self.before.source.read(near).tobytes() == after.source.read(near).tobytes()


def _no_change(values: np.ndarray, essential: Sequence[int] | None = None) -> np.ndarray:
    return np.where(has_data(values, essential), 0, np.nan)
