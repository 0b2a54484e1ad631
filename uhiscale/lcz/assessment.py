"""A classifier's results over repeated splits, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from uhiscale.lcz.legend import NAMES, SYMBOLS
from uhiscale.lcz.scores import accuracies
from uhiscale.learn.evaluation import Outcome
from uhiscale.learn.scores import Confusion
from uhiscale.raster.layer import Category
from uhiscale.raster.legends import class_matrix
from uhiscale.tables import Row, Table, columns_of


class Spread(NamedTuple):
    """Over the repeats that have a value."""

    mean: float
    deviation: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, values: Any) -> "Spread":
        known = np.asarray(values, float)[np.isfinite(values)]
        if not known.size:
            return cls(*[np.nan] * 4)
        deviation = known.std(ddof=1) if known.size > 1 else np.nan
        return cls(*map(float, (known.mean(), deviation, known.min(), known.max())))


@dataclass(frozen=True, eq=False)
class Assessment:
    protocol: str
    classes: np.ndarray
    # Those that had something to test on.
    outcomes: Sequence[Outcome]

    @cached_property
    def repeats(self) -> Table:
        return columns_of(
            [_scores(Confusion(self.classes, o.cells), o.auroc) for o in self.outcomes]
        )

    @cached_property
    def spreads(self) -> dict[str, Spread]:
        return {name: Spread.of(values) for name, values in self.repeats.items()}

    @cached_property
    def baseline(self) -> dict[str, float]:
        """Always answering the commonest training class."""
        confusions = [Confusion(self.classes, own.baseline_cells) for own in self.outcomes]
        columns = columns_of([_scores(own, _aurocs_of_one_answer(own)) for own in confusions])
        return {name: Spread.of(values).mean for name, values in columns.items()}

    @property
    def is_guessing(self) -> bool:
        """Whether one answer for every cell does as well, by cell and by class."""
        return all(self.spreads[own].mean <= self.baseline[own] for own in ("OA", "macro F1"))

    @property
    def confusion(self) -> Confusion:
        """Summed over the repeats, for the classes that were held out or predicted."""
        cells = np.sum([outcome.cells for outcome in self.outcomes], axis=0)
        return Confusion(self.classes, cells).among(self.classes[(cells + cells.T).any(axis=0)])

    def by_class(self) -> Table:
        pooled = self.confusion
        f1 = np.array([Confusion(self.classes, own.cells).f1 for own in self.outcomes])
        spreads = [Spread.of(own) for own in f1[:, np.isin(self.classes, pooled.classes)].T]
        return {
            **class_columns(pooled.classes.tolist()),
            "precision": pooled.precision.tolist(),
            "recall": pooled.recall.tolist(),
            "f1_lowest": [own.lowest for own in spreads],
            "f1_highest": [own.highest for own in spreads],
            "f1": [own.mean for own in spreads],
        }


def score_table(honest: Assessment, paper: Assessment | None = None) -> Table:
    rows = [
        {"score": name, **spread._asdict(), "baseline": honest.baseline[name]}
        | (
            {"paper": paper.spreads[name].mean, "paper_deviation": paper.spreads[name].deviation}
            if paper
            else {}
        )
        for name, spread in honest.spreads.items()
    ]
    return columns_of(rows)


def repeat_rows(assessment: Assessment) -> list[Row]:
    names = ("protocol", "repeat", *assessment.repeats)
    rows = enumerate(zip(*assessment.repeats.values(), strict=True), 1)
    return [dict(zip(names, (assessment.protocol, n, *row), strict=True)) for n, row in rows]


def matrix_table(confusion: Confusion, rows: str = "reference") -> Table:
    legend = [Category(code, SYMBOLS[code]) for code in confusion.classes.tolist()]
    return class_matrix(rows, legend, confusion.cells.round().astype(int))


def class_columns(codes: list[int]) -> Table:
    return {
        "class": list(codes),
        "lcz": [SYMBOLS[code] for code in codes],
        "name": [NAMES[code] for code in codes],
    }


def _scores(confusion: Confusion, aurocs: Sequence[float] | np.ndarray) -> dict[str, float]:
    return {
        **accuracies(confusion),
        "macro precision": confusion.macro(confusion.precision),
        "macro recall": confusion.macro(confusion.recall),
        "macro F1": confusion.macro_f1,
        "macro AUROC": float(aurocs[1]),
        # Each cell has one class and one answer, which makes these three the accuracy.
        **dict.fromkeys(("micro precision", "micro recall", "micro F1"), confusion.accuracy),
        "micro AUROC": float(aurocs[0]),
    }


def _aurocs_of_one_answer(confusion: Confusion) -> tuple[float, float]:
    false_alarms = (1 - confusion.accuracy) / (len(confusion.classes) - 1)
    return (1 + confusion.accuracy - false_alarms) / 2, 0.5
