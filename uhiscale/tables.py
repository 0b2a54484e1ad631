"""Tables in memory, by row or by column."""

from collections.abc import Mapping, Sequence
from typing import Any

Row = dict[str, Any]
Table = dict[str, list[Any]]


def columns_of(rows: Sequence[Mapping[str, Any]]) -> Table:
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
