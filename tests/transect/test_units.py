import numpy as np
import pandas as pd
import pytest

from tests.transect.rides import gpx, ride, saved
from uhiscale import UhiscaleError
from uhiscale.config.transect import TransectSettings

WINTER, SUMMER = pd.Timestamp("2023-01-12 20:30"), pd.Timestamp("2023-07-12 20:30")
FALLING = np.linspace(10, 5, 200)


def campaign(folder, start=WINTER, station=None, title="", settings=(), **readings):
    """At 30° north."""
    track = saved(ride(start=start, **readings), folder / "ride.csv")
    track.write_text(title + track.read_text())
    settings = dict(settings)
    if station:
        at_rest = ride(start=start, **station).drop(columns=["longitude", "latitude"])
        settings["station"] = saved(at_rest, folder / "mast.csv")
    return TransectSettings(**settings).campaign([track])


@pytest.mark.parametrize(
    "given",
    [
        {"TEMPF": 41},
        {"Temp (oF)": 41},
        {"Fahrenheit(°F)": 41},
        {"temp": 41, "unit": "F"},
        {"temp": 41, "title": "Logger 7\nReadings in °F\n"},
        {"temp": 41, "dew point (°F)": 35},
        {"temp": 41, "station": {"temp (°C)": 9}},
        {"temp": 41, "settings": {"temperature_unit": "fahrenheit"}},
    ],
)
def test_fahrenheit_is_known_by_any_evidence_and_stated(tmp_path, given):
    found = campaign(tmp_path, SUMMER, **given)
    np.testing.assert_allclose(found.points.values["air_temperature"], 5)
    said = "Temperatures with no unit are read as °F in ride.csv." in found.sentences()
    assert said == ("temp" in given)


@pytest.mark.parametrize(
    "given",
    [
        {"start": SUMMER, "temp": 44},
        {"temp": 25},
        {"temp": -20, "station": {"temp (°C)": -26}},
        {"temp": 44, "station": {"temp (°F)": 105}},
        {"temp": 20, "temp (°F)": 68},
        {"temp": 15, "station": {"temp (°C)": np.r_[np.full(150, -7), np.full(50, 15)]}},
        {"temp": 31, "title": "Logger 3, range -40 to 185 °F\n"},
        {"temp": 25, "title": "Sensor accuracy 0.4 deg F\n"},
        {"temp": 31, "surface temp (F)": 100},
    ],
)
def test_celsius_passes_and_is_stated(tmp_path, given):
    found = campaign(tmp_path, **given)
    assert next(iter(found.points.values.values()))[0] == given["temp"]
    assert "Temperatures with no unit are read as °C in ride.csv." in found.sentences()
    assert not list(found.warnings())


def test_a_thermometer_outranks_a_title(tmp_path):
    found = campaign(tmp_path, SUMMER, {"temp (°C)": 30}, "Readings in °F\n", temp=31)
    assert found.points.values["air_temperature"][0] == 31


def test_what_is_too_warm_for_the_season_is_refused_until_the_unit_is_given(tmp_path):
    with pytest.raises(UhiscaleError, match=r"ride\.csv .* near 44 .*`temperature_unit`"):
        campaign(tmp_path, temp=44)
    found = campaign(tmp_path, temp=44, settings={"temperature_unit": "C"})
    assert found.points.values["air_temperature"][0] == 44


def test_a_station_in_fahrenheit_removes_the_true_cooling(tmp_path):
    found = campaign(tmp_path, station={"temp": FALLING * 1.8 + 32}, temp_c=FALLING)
    np.testing.assert_allclose(found.corrected["air_temperature"], 7.5)
    assert "mast.csv: Temperatures with no unit are read as °F" in next(found.warnings())


def test_a_watch_on_a_warm_wrist_is_not_fahrenheit(tmp_path):
    frame = ride(start=WINTER, temp_c=0.0)
    watch = gpx(frame, tmp_path / "a.gpx", "<extensions><atemp>31</atemp></extensions>")
    logger = saved(frame[["time", "temp_c"]], tmp_path / "a.csv")
    track = TransectSettings(time_zone="UTC").read([watch, logger])
    assert track.values["air_temperature_track"][0] == 31
