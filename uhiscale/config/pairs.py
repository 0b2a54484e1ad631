"""Pairs as people type them on one line."""

import re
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


def by_number(arguments: Iterable[str], what: str, example: str) -> dict[int, str]:
    texts = {}
    for number, text in split_pairs(arguments, what, example):
        if not (re.fullmatch("[0-9]{1,8}", number) and text):
            raise UhiscaleError(f"'{number}={text}' has no {what}. Write it like {example}.")
        if int(number) in texts:
            raise UhiscaleError(f"The {what} {number} is given twice.")
        texts[int(number)] = text
    return texts


def class_names(arguments: Iterable[str] | None) -> dict[int, str] | None:
    return by_number(arguments, "code", "1=built") if arguments else None
