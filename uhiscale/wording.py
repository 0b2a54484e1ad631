"""Lists in sentences."""

from collections.abc import Iterable


def listed(items: Iterable[object], most: int) -> str:
    """As "a, b and 3 more"."""
    words = list(map(str, items))
    return ", ".join(words[:most]) + f" and {len(words) - most} more" * (len(words) > most)


def quoted(names: Iterable[str]) -> str:
    return listed(map(repr, names), 5) or "nothing"
