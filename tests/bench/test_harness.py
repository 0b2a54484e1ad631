from functools import partial

import numpy as np
import pytest

from benchmarks.cases import DisagreementError, race, require
from uhiscale.bench.harness import Contender, command, measure


def test_the_memory_of_child_processes_counts():
    script = "import time; held = b'x' * (600 << 20); time.sleep(0.5)"
    measured = measure(Contender("", partial(command, "-c", script), runs=1), cores=1)
    assert measured.total_bytes > measured.largest_bytes > 600 << 20


def test_a_race_stops_when_the_answers_differ():
    ours, peer = (Contender("", partial(partial, np.square, n), runs=1) for n in (2, 3))
    with pytest.raises(DisagreementError):
        race("", ours, peer, lambda mine, theirs: require(mine == theirs, "equal"), target=1)
