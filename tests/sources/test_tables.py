from datetime import date

import numpy as np
import pytest

from uhiscale.sources.tables import parse_table, read_table
from uhiscale.thermal.weather import DATE_COLUMNS, is_dated_in_utc, weather_by_day


@pytest.mark.parametrize("header", [(), ("date",)])
@pytest.mark.parametrize(
    "text",
    [
        "date,air temp (°C),people\n2019-04-26,25.5,1234\n2019-05-03,,20\n",
        "\ufeffDATE;Air_Temp [°C];People\r\n26.04.2019;25,5;1.234\r\n03.05.2019;NA;20\r\n",
        "Readings, city\n\ndate\tair temp °C\tpeople\n4/26/2019\t25.5\t1,234\n\n5/3/2019\t\t20",
        "Title;;;\n;;;\n;date;air temp;people\n;;°C;\n;26 Apr 2019;25,5;1 234\n;3 May 2019;-;20\n",
        "date,air temp（°C）,people\n,,head\n2019-04-26,２５．５,1234\n2019-05-03,,20\nTotal,,1254",
        'date, air temp, people\n2019-04-26 10:00,"25,5 °C",1234\n20190503,,20\n\nSource: us\n',
        "date,air temp (°C),people\n4/26/19,25.5,1234\n5/3/19,,20\n",
        "date;air temp (°C);people\n26.04.19;25,5;1234\n03.05.19;;20\n",
        "Station 1\ndate      air_temp(°C)  people\n2019-04-26  25.5  1234\n2019-05-03  NA  20\n",
    ],
)
def test_spellings_of_one_table(tmp_path, text, header):
    (tmp_path / "a.csv").write_bytes(text.encode())
    table = read_table(tmp_path / "a.csv", header)
    assert len(table) == 2
    assert table.require("date").days() == [date(2019, 4, 26), date(2019, 5, 3)]
    warmth = table.require("temperature", "air temp")
    np.testing.assert_array_equal(warmth.numbers(), [25.5, np.nan])
    assert warmth.unit == "°C"
    assert table.require("people").numbers().tolist() == [1234, 20]


def test_headings_may_be_numbers():
    table = parse_table("Demand\n,1,2\n2030,1.500,7\n2040,2,8\n", "demand")
    assert [column.name for column in table.columns] == ["", "1", "2"]
    assert table.require("1").numbers().tolist() == [1.5, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day;n\n01/02/2019;1", "line 2: day is '01/02/2019', which may have the day or the month"),
        ("day;n\n13/02/2019;1\n02/13/2019;1", "line 3.*another order"),
        ("day;n\n2019-02-30;1", "not a date"),
        ("day;n\n19185;1", "not a date"),
        ("day;n\n19-04-26;1", "the day, the year or the month first"),
        ("year;month;day;n\n2019;2;;1", "line 2: date is '2019-2-', which is not a date"),
        ("day;n\n2019-02-01;1,234", "thousands or decimals"),
        ("day;n\n2019-02-01;1.2.3", "not a number"),
        ("day;n\n2019-02-01;warm", "line 2: n is 'warm'"),
        ("day;n\n2019-02-01;1 mm\n2019-02-02;1 cm", "line 3.*unit"),
        ("day,n\n2019-02-01,25,5", "line 2, has 3 values under 2 headings"),
        ("day,n,N\n2019-02-01,1,2", "2 columns called n"),
        ("day,m\n2019-02-01,1", "no column 'n'. It has: day, m"),
        ("2019-02-01,1", "no header row with a column 'day'"),
        ("day,n\n", "no rows"),
        ("PK\0\0", "Save it as CSV"),
    ],
)
def test_doubtful_tables_are_refused_with_the_cause(text, message):
    def read():
        table = parse_table(text, "a.csv", ["day"])
        return table.require("day", "date").days(), table.require("n").numbers()

    with pytest.raises(ValueError, match=message):
        read()


@pytest.mark.parametrize(
    "text",
    [
        "date,temp\n6/28/88,30\n7/4/88,31",
        "date,temp\n88-06-28,30\n88-07-04,31",
        "date,temp\n32322,30\n32328.43,31",
        "date;temp\n32322,9;30\n1988-07-04;31",
        "time,temp\n19880628T101500,30\n19880704T101500Z,31",
        "time,temp\n1988062810,30\n198807041015,31",
        'date,temp\n"Tuesday, June 28, 1988",30\nMon 4 Jul 1988,31',
        "Year,Month,Day,temp\n1988,6,28,30\n1988,7,4,31",
        "day;month;year;hour;temp\n28;Jun;88;10;30\n4;Jul;88;10;31",
        "year month day hour minute temp\n1988 06 28 10 5 30\n1988 07 04 10 5 31",
    ],
)
def test_the_weathers_dates_however_they_are_written(text):
    found = weather_by_day(parse_table(text, "a.csv", DATE_COLUMNS))
    warmth = {day: own.air_temperature for day, own in found.items()}
    assert warmth == {date(1988, 6, 28): 30, date(1988, 7, 4): 31}


def test_spaces_within_a_lone_column_part_nothing():
    table = parse_table("scene date\n26 April 2019\n3 May 2019", "a.csv")
    assert [column.name for column in table.columns] == ["scene date"]


def test_whole_hours_join_their_date():
    table = parse_table("year,month,day,hour,t\n2023,6,12,9,20\n2023,6,12,10,21", "a.csv")
    assert table.require("date").cells == ["2023-6-12 09:00", "2023-6-12 10:00"]


def test_the_weathers_days_are_in_the_zone_of_the_times_beside_them():
    for zone in ("UTC", "AEST"):
        table = parse_table(f"date,time ({zone}),temp\n2019-07-04,23:50,20", "a.csv", DATE_COLUMNS)
        assert is_dated_in_utc(table) == (zone == "UTC")
