"""Tables that relate a survey's measurements to its runs, its surroundings and its clusters."""

from collections.abc import Iterator

import numpy as np

from uhiscale.tables import Row
from uhiscale.transect.flags import FLAGS
from uhiscale.transect.survey import LEAST_KNOWN, Sampled, Survey

# A class that never has this share of a source area is related to nothing.
_LEAST_SHARE = 0.05


def runs(survey: Survey) -> list[Row]:
    track, points = survey.campaign.track, survey.campaign.points
    distances, kept = points.distances(), points.by_run()
    return [
        {
            "run": name,
            "points": len(kept.get(name, ())),
            "length_m": round(distances[kept[name][-1]]) if name in kept else 0,
            **{flag.replace(" ", "_"): int(np.sum(track.flags[rows] == flag)) for flag in FLAGS},
        }
        for name, rows in track.by_run().items()
    ]


def cooling(survey: Survey) -> list[Row]:
    return [own._asdict() for own in survey.campaign.corrections]


def by_class(survey: Survey) -> list[Row]:
    """Each variable by the largest class in its source area."""
    rows = []
    for sampled, name, values in _pairs(survey):
        main = np.where(np.isnan(values), -1, sampled.main)
        for place, category in enumerate(sampled.classes):
            if (own := values[main == place]).size:
                rows.append(
                    {
                        "layer": sampled.name,
                        "variable": name,
                        "class": category.name,
                        "code": category.code,
                        "points": own.size,
                        "mean": own.mean(),
                        "std": own.std(ddof=1) if own.size > 1 else np.nan,
                        "min": own.min(),
                        "max": own.max(),
                        "difference": own.mean() - np.nanmean(values),
                    }
                )
    return rows


def correlations(survey: Survey) -> list[Row]:
    """Pearson's r and the least-squares slope against each fraction and each layer's mean."""
    rows = []
    for sampled, name, values in _pairs(survey):
        known = (sampled.sample.known >= LEAST_KNOWN) & ~np.isnan(values)
        labels = [own.name for own in sampled.classes] or [sampled.band.name]
        least = _LEAST_SHARE if sampled.band.holds_classes else 1e-9
        for label, against in zip(labels, sampled.sample.values[known].T, strict=False):
            if len(against) > 2 and np.ptp(against) > least and np.ptp(values[known]):
                (variance, shared), (_, own_variance) = np.cov(against, values[known])
                rows.append(
                    {
                        "variable": name,
                        "layer": sampled.name,
                        "against": label,
                        "points": len(against),
                        "correlation": shared / np.sqrt(variance * own_variance),
                        "slope": shared / variance,
                    }
                )
    order = list(survey.campaign.values)
    return sorted(rows, key=lambda row: (order.index(row["variable"]), -abs(row["correlation"])))


def clusters(survey: Survey) -> list[Row]:
    if not survey.segments:
        return []
    labels, cover, rows = survey.segments.clusters(survey.cluster_count), survey.covers[0], []
    runs = survey.campaign.points.runs
    starts = np.append(True, (labels[1:] != labels[:-1]) | (runs[1:] != runs[:-1]))
    for cluster in np.unique(labels[labels > 0]).tolist():
        inside = labels == cluster
        shares = np.nansum(cover.sample.values[inside], axis=0)
        means = {name: _mean(own[inside]) for name, own in survey.campaign.values.items()}
        rows.append(
            {
                "cluster": cluster,
                "points": int(inside.sum()),
                "segments": int(starts[inside].sum()),
                **means,
                "main_cover": cover.classes[shares.argmax()].name if shares.any() else "",
            }
        )
    return rows


def _mean(values: np.ndarray) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


def _pairs(survey: Survey) -> Iterator[tuple[Sampled, str, np.ndarray]]:
    """A variable is only ever set against what lies in its own source area."""
    for name, values in survey.campaign.values.items():
        yield from ((own, name, values) for own in survey.sampled if name in own.variables)
