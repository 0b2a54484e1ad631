"""Tables as CSV."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from uhiscale.atomic import replacing


def write_csv(columns: Mapping[str, Sequence[object]], path: Path) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        csv.writer(file, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    # A spreadsheet would run a name that starts like a formula.
    is_risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_risky else value
