"""How well a map of land cover agrees with samples, as tables."""

from typing import NamedTuple

from uhiscale.learn.scores import Confusion
from uhiscale.raster.layer import Category
from uhiscale.raster.legends import Legend, class_matrix
from uhiscale.tables import Table


class Assessment(NamedTuple):
    confusion: Confusion
    # Always answering the commonest class.
    baseline: Confusion
    areas: int
    legend: Legend

    def scores(self) -> Table:
        def column(own: Confusion) -> list[float]:
            return [own.accuracy, own.kappa, own.macro_f1]

        names = ["overall accuracy", "kappa", "macro F1"]
        return {"score": names, "value": column(self.confusion), "baseline": column(self.baseline)}

    def by_class(self) -> Table:
        return {
            "class": self.confusion.classes.tolist(),
            "name": self._names,
            "reference_cells": self.confusion.cells.sum(axis=1).round().astype(int).tolist(),
            "users_accuracy": self.confusion.precision.tolist(),
            "producers_accuracy": self.confusion.recall.tolist(),
            "f1": self.confusion.f1.tolist(),
        }

    def matrix(self) -> Table:
        legend = list(map(Category, self.confusion.classes.tolist(), self._names))
        return class_matrix("reference", legend, self.confusion.cells.round().astype(int))

    @property
    def _names(self) -> list[str]:
        names = {own.code: own.name for own in self.legend}
        return [names.get(code, "unclassified") for code in self.confusion.classes.tolist()]
