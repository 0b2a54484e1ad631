"""The LCZ Generator's measures of agreement."""

import numpy as np

from uhiscale.lcz.legend import BUILT
from uhiscale.learn.scores import Confusion

_PAVED = 15
# How alike two classes are, in twelfths, after Bechtel et al. (2020). The lower triangle.
_TWELFTHS = """
12
11 12
10 11 12
 8  7  6 12
 7  8  7 11 12
 6  7  8 10 11 12
 7  8  9  9 10 11 12
 9 10 11  6  8  9  8 12
 5  5  7  9 10 11 10  9 12
 9 10 11  7  8  9  8 11  8 12
 4  5  6  6  7  8  9  5  7  5 12
 3  4  5  7  8  9  8  6  8  6 11 12
 1  3  4  6  6  8  7  5  9  5 10 11 12
 0  1  2  4  5  7  5  3  7  3  8  9 10 12
 3  4  5  1  2  3  2  6  4  6  5  6  7  9 12
 0  1  2  4  5  6  5  4  7  4  8  9 10 11  9 12
 0  1  2  4  5  6  5  4  7  4  8  9 10 11  9 11 12
"""
_LOWER = np.zeros((17, 17))
_LOWER[np.tril_indices(17)] = np.array(_TWELFTHS.split(), float) / 12
# By code less 1.
SIMILARITY = np.maximum(_LOWER, _LOWER.T)


def accuracies(confusion: Confusion) -> dict[str, float]:
    """Overall; among built classes; of built against natural; and weighted by similarity."""
    sided = confusion.among(set(confusion.classes.tolist()) - {_PAVED})
    built = np.isin(sided.classes, BUILT)
    weights = SIMILARITY[np.ix_(confusion.classes - 1, confusion.classes - 1)]
    return {
        "OA": confusion.accuracy,
        "OAu": confusion.among(BUILT).accuracy,
        "OAbu": sided.weighted(built == built[:, np.newaxis]),
        "OAw": confusion.weighted(weights),
    }


def agreement(confusion: Confusion) -> dict[str, float]:
    """Of two maps."""
    return accuracies(confusion) | {"kappa": confusion.kappa}
