import pytest

from uhiscale.sources.tables import read_table
from uhiscale.sources.times import read_times, written


def test_a_short_year_at_either_end_is_not_guessed(tmp_path):
    (tmp_path / "log.csv").write_text("time,t\n23-07-14 22:00,20\n23-07-14 22:01,21\n")
    clock = read_table(tmp_path / "log.csv", ["time"]).columns[0]
    with pytest.raises(ValueError, match="year first or last"):
        read_times(clock, None, None, None)
    assert written(read_times(clock, None, None, True).seconds(), False)[0] == "2014-07-23T22:00:00"
