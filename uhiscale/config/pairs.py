"""Pairs as people type them on one line."""

from collections.abc import Iterable

from uhiscale.errors import UhiscaleError


def split_pairs(texts: Iterable[str], key: str, example: str) -> list[tuple[str, str]]:
    """From texts like "1=built" or "1: built". `key` says what stands first."""
    pairs = []
    for text in texts:
        first, sign, rest = text.partition("=" if "=" in text else ":")
        if not sign:
            raise UhiscaleError(f"{text!r} has no {key}. Write it like {example}.")
        pairs.append((first.strip(), rest.strip()))
    return pairs
