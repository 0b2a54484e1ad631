"""What the report says of the experiments."""

from collections import defaultdict
from collections.abc import Sequence

from uhiscale.lcz import experiments
from uhiscale.lcz.assessment import matrix_table
from uhiscale.lcz.experiments import WHOLE_LAYER, Entry
from uhiscale.report.charts import Chart, Series
from uhiscale.report.findings import TableFigure
from uhiscale.report.tables import write_csv
from uhiscale.study.reporting.lcz_factsheet import (
    FLATTERS,
    MEASURES,
    PROTOCOLS,
    matrix_look,
    spread_series,
)
from uhiscale.study.results import Results
from uhiscale.tables import Row, columns_of

SCORE_FILES = ("scores.csv", "repeats.csv", "confusion.csv")


def report_classifiers(entries: Sequence[Entry], results: Results) -> None:
    best, worst = (choice(_honest(entries), key=_macro_f1) for choice in (max, min))
    results.findings.summary.append(f"On unseen polygons, {best.model} does best: {_scored(best)}.")
    if worst is not best:
        results.findings.summary.append(f"{worst.model} does worst: {_scored(worst)}.")
    _report_scores(entries, [entry.model for entry in entries], best, results)


def report_layers(entries: Sequence[Entry], results: Results) -> None:
    honest = _honest(entries)
    best = max(honest, key=_macro_f1)
    first, *others = (entry for entry in honest if entry.model == best.model)
    other = max(others, key=_macro_f1) if best is first else first
    results.findings.summary += [
        f"On unseen polygons, the best set of layers is '{best.layers}': {_scored(best)}, "
        f"by {best.model}.",
        f"The set '{other.layers}' gives that model {_scored(other)}.",
    ]
    is_one_model = len({entry.model for entry in entries}) == 1
    names = [e.layers if is_one_model else f"{e.layers}, {e.model}" for e in entries]
    _report_scores(entries, names, best, results)
    for name, entry in zip(names, entries, strict=True):
        if entry.assessment.protocol == "polygons":
            confusion = entry.assessment.confusion
            table, look = matrix_table(confusion), matrix_look(confusion)
            results.findings.tables.append(TableFigure.of(f"Confusion: {name}", table, **look))


def report_importance(rows: Sequence[Row], results: Results) -> None:
    note = "The fall in macro F1 and AUROC when held-out values are shuffled, over the splits."
    results.table("importance", "Importance", columns_of(rows), note=note)
    by_model = defaultdict(list)
    for row in rows:
        if row["protocol"] == "polygons":
            by_model[row["model"]].append(row)
    for model, own in by_model.items():
        own.sort(key=lambda row: -row["f1_loss"])
        # A layer of many bands would always win, and say nothing.
        divided = {row["layer"] for row in own if row["band"] != WHOLE_LAYER}
        singles = [row for row in own if row["band"] != WHOLE_LAYER or row["layer"] not in divided]
        leaders = ", then ".join(f"{_subject(row)} ({row['f1_loss']:.2f})" for row in singles[:3])
        results.findings.summary.append(
            f"Of single bands, {model} loses the most macro F1 by the shuffling of {leaders}."
        )
    results.charts(*(_importance_chart(model, own) for model, own in by_model.items()))


def _report_scores(
    entries: Sequence[Entry], names: list[str], best: Entry, results: Results
) -> None:
    by_protocol: dict[str, dict[str, Entry]] = defaultdict(dict)
    for name, entry in zip(names, entries, strict=True):
        by_protocol[entry.assessment.protocol][name] = entry
    summary = results.findings.summary
    summary.append(
        f"Always answering the commonest class scores {best.assessment.baseline['OA']:.2f}."
    )
    if "paper" in by_protocol:
        name = names[entries.index(best)]
        summary.append(f"{FLATTERS} It gives {_scored(by_protocol['paper'][name])} for '{name}'.")
    note = f"Means over the splits. {MEASURES}"
    results.table("scores", "Scores", experiments.score_table(entries), note=note)
    write_csv([experiments.repeat_table(entries)], results.path("repeats.csv"))
    write_csv([experiments.confusion_table(entries)], results.path("confusion.csv"))

    def chart(score: str, title: str) -> Chart:
        series = [
            spread_series(PROTOCOLS[protocol], [e.assessment.spreads[score] for e in own.values()])
            for protocol, own in by_protocol.items()
        ]
        labels = list(by_protocol["polygons"])
        return Chart(f"{title}, with its range over the splits", "bars", labels, series)

    results.charts(chart("macro F1", "Macro F1"), chart("OA", "Overall accuracy"))


def _importance_chart(model: str, rows: list[Row]) -> Chart:
    own = columns_of(rows)
    series = [
        Series(title, own[f"{score}_loss"], (own[f"{score}_lowest"], own[f"{score}_highest"]))
        for score, title in (("f1", "macro F1"), ("auroc", "macro AUROC"))
    ]
    names = list(map(_subject, rows))
    return Chart(f"Importance to {model}", "bars", names, series, "Fall when shuffled")


def _subject(row: Row) -> str:
    return str(row["layer"]) if row["band"] == WHOLE_LAYER else f"{row['layer']} {row['band']}"


def _honest(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.assessment.protocol == "polygons"]


def _macro_f1(entry: Entry) -> float:
    return entry.assessment.spreads["macro F1"].mean


def _scored(entry: Entry) -> str:
    accuracy = entry.assessment.spreads["OA"].mean
    return f"macro F1 {_macro_f1(entry):.2f} and overall accuracy {accuracy:.2f}"
