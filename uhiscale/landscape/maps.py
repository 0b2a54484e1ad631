"""What maps of metrics share: their bands, and filling them from counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.landscape.counts import Counts
from uhiscale.landscape.formulas import METRICS, Level, evaluate
from uhiscale.raster.layer import Band

MOST_BANDS = 5000


class Output(NamedTuple):
    metric: str
    # None at landscape level.
    code: int | None

    @property
    def band(self) -> Band:
        name = self.metric if self.code is None else f"{self.metric} {self.code}"
        return Band(name, METRICS[self.metric].units)


@dataclass(frozen=True)
class Outputs:
    """The bands of a map: metrics of the landscape, then each class metric for each class."""

    items: tuple[Output, ...]

    @classmethod
    def of(
        cls, metrics: Sequence[str], levels: Sequence[Level], classes: Callable[[], Sequence[int]]
    ) -> "Outputs":
        """A metric that has none of the levels comes at its own."""
        own = {
            name: set(METRICS[name].levels) & set(levels) or METRICS[name].levels
            for name in metrics
        }
        by_class = [name for name in metrics if "class" in own[name]]
        codes = list(dict.fromkeys(map(int, classes()))) if by_class else []
        if by_class and not codes:
            raise UhiscaleError("The cover has no valid cell, and so no class to map.")
        items = [Output(name, None) for name in metrics if "landscape" in own[name]]
        items += [Output(name, code) for name in by_class for code in codes]
        if len(items) > MOST_BANDS:
            raise UhiscaleError(
                f"These metrics and classes make {len(items):,} maps; the limit is "
                f"{MOST_BANDS:,}. Name the `metrics` and `classes` that you need."
            )
        return cls(tuple(items))

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(item.metric for item in self.items))

    def fill(self, counts: Counts, codes: np.ndarray, out: np.ndarray) -> None:
        """`counts` has a row for each of `codes`, and then one for a class that is absent."""
        rows = {code: row for row, code in enumerate(codes.tolist())}
        name, values = "", np.empty(0)
        for plane, (metric, code) in zip(out, self.items, strict=True):
            if code is None:
                plane[...] = evaluate(metric, "landscape", counts).reshape(plane.shape)
                continue
            if metric != name:
                name, values = metric, evaluate(metric, "class", counts)
            plane[...] = values[rows.get(code, -1)].reshape(plane.shape)
