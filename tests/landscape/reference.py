"""Every metric, slowly, straight from its definition."""

from collections import Counter
from math import ceil, log, nan, sqrt

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

MEASURES = ("AREA", "PERIM", "PARA", "SHAPE", "FRAC", "GYRATE", "ENN")


def least_perimeter(n):
    return 2 * ceil(2 * sqrt(n))


def ratio(a, b):
    return a / b if b else nan


def entropy(amounts):
    return -sum(a / sum(amounts) * log(a / sum(amounts)) for a in amounts if a)


def patches_of(cover, height, width, neighbours):
    found = []
    for code in np.unique(cover[~np.isnan(cover)]):
        labels, count = ndimage.label(cover == code, np.ones((3, 3)) if neighbours == 8 else None)
        for label in range(1, count + 1):
            padded = np.pad(labels == label, 1)
            level, upright = (np.diff(padded, axis=axis).sum() for axis in (0, 1))
            points = np.argwhere(labels == label) * (height, width)
            others = np.argwhere((labels > 0) & (labels != label)) * (height, width)
            n, metres = len(points), level * width + upright * height
            area = n * height * width
            gyration = np.hypot(*(points - points.mean(axis=0)).T).mean()
            found.append(
                {
                    "class": code,
                    "cells": n,
                    "sides": level + upright,
                    "AREA": area / 1e4,
                    "PERIM": metres,
                    "PARA": 1e4 * metres / area,
                    "SHAPE": (level + upright) / least_perimeter(n),
                    "FRAC": 2 * log(metres / 4) / log(area) if n > 1 else 1,
                    "GYRATE": gyration if n > 1 else sqrt(area) / 2,
                    "ENN": cdist(points, others).min() if len(others) else nan,
                }
            )
    return found


def of_patches(patches, cells, hectares):
    sizes = [p["cells"] for p in patches]
    squares = sum((size / cells) ** 2 for size in sizes)
    sides = ratio(
        sum(p["sides"] for p in patches), sum(p["sides"] * sqrt(p["cells"]) for p in patches)
    )
    result = {
        "NP": len(patches),
        "PD": 100 * len(patches) / hectares,
        "LPI": 100 * max(sizes, default=0) / cells,
        "DIVISION": 1 - squares,
        "MESH": squares * hectares,
        "SPLIT": ratio(1, squares),
        "COHESION": 100 * ratio(1 - sides, 1 - 1 / sqrt(cells)),
    }
    for name in MEASURES:
        known = [p for p in patches if not np.isnan(p[name])]
        values, weights = [p[name] for p in known], [p["cells"] for p in known]
        result[f"{name}_MN"] = np.mean(values) if known else nan
        result[f"{name}_AM"] = np.average(values, weights=weights) if known else nan
        result[f"{name}_SD"] = np.std(values) if known else nan
    return result


def metrics_of(cover, classes, height=30, width=30, neighbours=8):
    """The landscape's metrics, and those of each of some classes. It must have a valid cell."""
    sides, lengths = Counter(), Counter()
    for a, b, length in ((cover[:, 1:], cover[:, :-1], height), (cover[1:], cover[:-1], width)):
        for pair in zip(a.ravel(), b.ravel(), strict=True):
            for own in (pair, pair[::-1]) if not np.isnan(pair).any() else ():
                sides[own] += 1
                lengths[own] += length
    n = Counter(cover[~np.isnan(cover)].tolist())
    cells, m = n.total(), len(n)
    hectares, patches = cells * height * width / 1e4, patches_of(cover, height, width, neighbours)

    by_class = {}
    for i in {*classes, *n}:
        own, share = [p for p in patches if p["class"] == i], n[i] / cells
        edges = [lengths[i, k] for k in n if k != i]
        g = ratio(sides[i, i], 4 * n[i] - least_perimeter(n[i]))
        by_class[i] = of_patches(own, cells, hectares) | {
            "CA": share * hectares,
            "PLAND": 100 * share,
            "TE": sum(edges),
            "ED": sum(edges) / hectares,
            "LSI": ratio(sum(p["sides"] for p in own), least_perimeter(n[i])),
            "AI": 100 * g,
            "PLADJ": 100 * ratio(sides[i, i], 4 * n[i]),
            "IJI": 100 * entropy(edges) / log(m - 1) if m >= 3 and sum(edges) else nan,
            "CLUMPY": ratio(g - share, share if g < share < 0.5 else 1 - share),
        }
    edges = [lengths[i, k] for i in n for k in n if i < k]
    inner = sum(sides[i, k] for i in n for k in n if i < k)
    q = [
        n[i] / cells * sides[i, k] / sum(sides[i, j] for j in n)
        for i in n
        for k in n
        if sides[i, k]
    ]
    whole = of_patches(patches, cells, hectares) | {
        "TA": hectares,
        "TE": sum(edges),
        "ED": sum(edges) / hectares,
        "LSI": (inner + 4 * cells - sides.total()) / least_perimeter(cells),
        "AI": np.nansum([n[i] / cells * by_class[i]["AI"] for i in n]),
        "PLADJ": 100 * sum(sides[i, i] for i in n) / (4 * cells),
        "IJI": 100 * entropy(edges) / log(m * (m - 1) / 2) if m >= 3 and sum(edges) else nan,
        "CONTAG": 100 * (1 + sum(x * log(x) for x in q) / (2 * log(m))) if m > 1 else nan,
        "PR": m,
        "SHDI": entropy(list(n.values())),
        "SHEI": entropy(list(n.values())) / log(m) if m > 1 else 0,
        "SIDI": 1 - sum((count / cells) ** 2 for count in n.values()),
    }
    return whole, by_class
