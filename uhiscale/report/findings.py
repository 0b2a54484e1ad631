"""What a step has to show. It is kept as JSON, so a report needs no step to run again."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

_MOST_ROWS = 200


class _Record(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")


class MapFigure(_Record):
    title: str
    file: str
    png_base64: str
    # Three corners of the picture in its CRS: top left, top right and bottom left.
    corners: list[tuple[float, float]]
    crs: str
    # (what it stands for, colour) for each colour of the picture. No two colours are the same.
    key: list[tuple[str, str]]
    is_scale: bool
    units: str = ""


class ChartFigure(_Record):
    title: str
    svg_base64: str
    note: str = ""


class TableFigure(_Record):
    title: str
    columns: dict[str, list[Any]]
    note: str = ""
    file: str | None = None
    # A matrix is shaded by each row's shares, and `bars` draws its last column.
    style: Literal["plain", "matrix", "bars"] = "plain"
    colours: list[str | None] = []

    @classmethod
    def of(cls, title: str, columns: Mapping[str, Any], **look: Any) -> "TableFigure":
        """The first rows of a table whose columns are lists or arrays."""
        if (rows := len(next(iter(columns.values())))) > _MOST_ROWS:
            look["note"] = f"The first {_MOST_ROWS} of {rows:,} rows. {look.get('note', '')}"
        shown = {name: np.asarray(own[:_MOST_ROWS]).tolist() for name, own in columns.items()}
        return cls(title=title, columns=shown, **look)


class Findings(_Record):
    summary: list[str] = []
    warnings: list[str] = []
    maps: list[MapFigure] = []
    charts: list[ChartFigure] = []
    tables: list[TableFigure] = []
    # Other pages in the output folder, by title.
    pages: dict[str, str] = {}

    def __add__(self, other: "Findings") -> "Findings":
        """What planning found, and then the work. The work's sentences come first."""
        return Findings(
            summary=other.summary + self.summary,
            warnings=list(dict.fromkeys(self.warnings + other.warnings)),
            maps=self.maps + other.maps,
            charts=self.charts + other.charts,
            tables=self.tables + other.tables,
            pages=self.pages | other.pages,
        )
