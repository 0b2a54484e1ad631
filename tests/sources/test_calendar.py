from datetime import date

import pytest

from uhiscale.sources.calendar import parse_day, parse_month


@pytest.mark.parametrize(
    "text",
    [
        "2019-04-26",
        "2019/4/26",
        20190426,
        "26.04.2019",
        "4/26/2019",
        "4/26/19",
        "26-Apr-19",
        "26 Apr 2019",
        "April 26, 2019",
    ],
)
def test_a_day_in_any_spelling(text):
    assert parse_day(text) == date(2019, 4, 26)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01/02/2024", "day or the month first"),
        ("2019-02-30", "not a date"),
        ("2019", "not a date"),
        ("10:30:15", "not a date"),
    ],
)
def test_a_doubtful_day_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse_day(text)


def test_months():
    assert list(map(parse_month, [6, "07", "Aug", "SEPTEMBER"])) == [6, 7, 8, 9]
    with pytest.raises(ValueError, match="not a month"):
        parse_month(13)
