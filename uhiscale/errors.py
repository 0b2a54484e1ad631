"""The error that users are meant to read."""

import difflib
from collections.abc import Iterable
from unicodedata import normalize

_MOST_LISTED = 30


class UhiscaleError(ValueError):
    """Something the user can put right. The message names the input, the fault and the remedy."""


def choose(word: str, options: Iterable[str], what: str) -> str:
    """The option that `word` names, whatever its case, or an error that offers the nearest."""
    known = list(options)
    if word in known:
        return word
    by_key = {_key(option): option for option in known}
    if _key(word) in by_key:
        return by_key[_key(word)]
    nearest = difflib.get_close_matches(_key(word), by_key, n=1)
    hint = f" Did you mean {by_key[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(known[:_MOST_LISTED]) + (", ..." if len(known) > _MOST_LISTED else "")
    raise UhiscaleError(f"There is no {what} {word!r}.{hint} The choices are: {listed or 'none'}.")


def _key(word: str) -> str:
    # Pasted text brings no-break spaces, and some keyboards give full-width letters.
    return normalize("NFKC", word).strip().casefold().replace("_", "-").replace(" ", "-")
