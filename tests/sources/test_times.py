import pytest

from uhiscale.sources.logs import Dialect, read_log
from uhiscale.sources.tables import read_table
from uhiscale.sources.times import read_times, written, zone_in


def test_a_short_year_at_either_end_is_not_guessed(tmp_path):
    (tmp_path / "log.csv").write_text("time,t\n23-07-14 22:00,20\n23-07-14 22:01,21\n")
    clock = read_table(tmp_path / "log.csv", ["time"]).columns[0]
    with pytest.raises(ValueError, match="year first or last"):
        read_times(clock, None, None, None)
    assert written(read_times(clock, None, None, True).seconds(), False)[0] == "2014-07-23T22:00:00"


@pytest.mark.parametrize("heading", ["Time (UTC 5)", "time_utc_minus_5", "Time UTC+5.5"])
def test_an_unclear_offset_is_not_taken_for_another(heading):
    assert zone_in(heading) is None


@pytest.mark.parametrize(
    ("second", "expected"),
    [("2019070411", "2019-07-04T10:00:00"), ("2019070470", "2033-12-24T20:53:30")],
)
def test_ten_digits_are_hours_only_if_every_row_can_be(tmp_path, second, expected):
    (tmp_path / "log.csv").write_text(f"time,t\n2019070410,20\n{second},21\n")
    assert written(read_log(tmp_path / "log.csv", Dialect()).times.seconds(), False)[0] == expected
