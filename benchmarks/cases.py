"""What a benchmark is, and where its inputs are."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from uhiscale.bench.harness import Contender, Measurement, measure
from uhiscale.synthetic.city import write_city

DATA = Path(os.environ.get("UHISCALE_DATA", Path(__file__).parents[2] / "shared" / "data"))
# Synthetic cities are kept here between runs.
WORK = Path(
    os.environ.get("UHISCALE_BENCH_DIR", Path(tempfile.gettempdir(), "uhiscale-benchmarks"))
)
AUSTIN_SIZE = 2916


class Row(NamedTuple):
    case: str
    ours: Measurement | None
    peer_name: str
    peer: Measurement | None
    result: str
    target: str
    met: bool


class DisagreementError(Exception):
    """The two sides of a benchmark gave different answers."""


def city(size: int, seed: int = 7, *, in_full: bool = False) -> Path:
    folder = WORK / f"city-{size}-{seed}{'-full' * in_full}"
    write_city(folder, size, seed, in_full=in_full)
    return folder


def race(
    case: str,
    ours: Contender,
    peer: Contender,
    agreement: Callable[[Any, Any], str],
    target: float,
    cores: int = 1,
) -> Row:
    """Run both in turn. `agreement` says how their answers agree, or raises if they do not."""
    mine, theirs = measure(ours, cores), measure(peer, cores)
    ratio = theirs.seconds / mine.seconds
    result = f"{ratio:.3g}×, {agreement(mine.answer, theirs.answer)}"
    return Row(case, mine, peer.name, theirs, result, f"{target:g}×", ratio >= target)


def require(agrees: object, how: str) -> str:
    if not agrees:
        raise DisagreementError(f"Not true: {how}")
    return how
