import numpy as np
import pandas as pd
import pytest

from tests.transect.rides import START, points, ride, saved
from uhiscale import UhiscaleError
from uhiscale.config.transect import TransectSettings

OUT_AND_BACK = 4 * (600 - np.abs(np.arange(1200) - 600))
HOURS = np.arange(1200) / 3600


def campaign(frame, folder, **settings):
    return TransectSettings(**settings).campaign([saved(frame, folder / "ride.csv")])


def station(path, step_s=60, rows=41, **columns):
    times = START + pd.to_timedelta(np.arange(rows) * step_s - 600, unit="s")
    return saved(pd.DataFrame({"time": times, **columns}), path)


def test_places_passed_twice_give_the_cooling(tmp_path):
    place = 22 + np.sin(OUT_AND_BACK / 300)
    frame = ride(east=OUT_AND_BACK, temp=place - 1.5 * HOURS, rh=50)
    found = campaign(frame, tmp_path)
    assert list(found.corrected) == ["air_temperature"]
    assert found.corrections[0].change_per_hour == pytest.approx(-1.5, abs=0.01)
    np.testing.assert_allclose(found.values["air_temperature"], place - 0.25, atol=0.005)
    np.testing.assert_allclose(found.points.values["air_temperature"], frame.temp)
    assert not campaign(frame, tmp_path, cooling=False).corrected


def test_with_no_station_and_no_return_values_stay_as_measured(tmp_path):
    found = campaign(ride(1200, temp=22 - HOURS), tmp_path)
    np.testing.assert_allclose(found.values["air_temperature"], 22 - HOURS)
    assert "values stay as measured" in " ".join(found.sentences())


def test_a_station_removes_cooling_that_is_not_steady(tmp_path):
    def weather(hours):
        return 25 - 8 * hours**2

    file = station(tmp_path / "s.csv", 600, 5, temp_f=weather(np.arange(-1, 4) / 6) * 1.8 + 32)
    frame = ride(1200, temp=weather(HOURS) + 2 * (HOURS > 0.2))
    found = campaign(frame, tmp_path, station=file).values["air_temperature"]
    assert np.ptp(found - 2 * (HOURS > 0.2)) < 0.06
    assert found.mean() == pytest.approx(frame.temp.mean())
    with pytest.raises(UhiscaleError, match="no air_temperature for some or all of the track"):
        campaign(frame, tmp_path, station=station(tmp_path / "s.csv", rows=20, temp=20))


def test_days_are_levelled_only_by_places_that_they_share(tmp_path):
    def two_days(south):
        second = ride(start=START + pd.Timedelta("1D"), south=south, temp=26 + along)
        return campaign(pd.concat([ride(temp=20 + along), second]), tmp_path)

    along = np.arange(200) / 100
    same = two_days(500)
    assert list(same.points.by_run()) == ["ride part 1", "ride part 2"]
    assert same.track.counts() == "clock jump 1"
    assert same.corrections[0].shift == pytest.approx(6, abs=0.011)
    np.testing.assert_allclose(
        same.values["air_temperature"], 23 + np.r_[along, along[1:]], atol=0.02
    )
    assert not list(same.warnings())
    apart = two_days(900)
    assert not apart.corrected
    assert "mix weather with place" in next(apart.warnings())


def test_wind_is_averaged_as_vectors(tmp_path):
    def wind(*stations):
        files = [station(tmp_path / f"{n}.csv", **own) for n, own in enumerate(stations)]
        return campaign(ride(temp=20), tmp_path, wind=files).wind

    across_north = wind({"wind_dir": 350, "wind_speed": 2}, {"WD": 10, "WS (km/h)": 7.2})
    np.testing.assert_allclose(across_north.directions, 0, atol=1e-6)
    np.testing.assert_allclose(across_north.speeds, 2 * np.cos(np.radians(10)))
    assert wind({"wd": "N", "ws": 3}, {"wd": "E", "ws": 4}).directions[0] == pytest.approx(
        53.13, abs=0.01
    )
    gusty = wind({"wind direction": [330, 30] * 20 + [330]}).directions
    assert (np.cos(np.radians(gusty)) > 0.99).all()
    assert np.isnan(wind({"wd": 90, "ws": 2}, {"wd": 270, "ws": 2}).directions).all()
    west, east = (points(own, 500).iloc[0].to_dict() for own in (100, 900))
    nearest = wind({"wd": 0, "ws": 2, **west}, {"wd": 90, "ws": 2, **east}).directions
    assert nearest[[0, 100, -1]] == pytest.approx([0.9, 45, 89.1], abs=0.5)


def test_each_sensor_has_its_own_area(tmp_path):
    frame = ride(**{"Ta 1m": 20, "Ta 2m": 20, "IR temp": 25, "rh": 50, "co2": 400})
    sensors = {"humidity": {"egg": [5, 50, 10, 30]}, "co2": {"radius": "20m"}}
    areas = campaign(frame, tmp_path, wind_direction=90, sensors=sensors, half_angle=45).areas
    assert (areas["ta_1m"].height_m, areas["ta_2m"].height_m) == (1, 2)
    assert areas["surface_temperature"].radius_m == pytest.approx(0.3)
    assert (areas["humidity"].far_m, areas["co2"].radius_m) == (50, 20)
    assert campaign(frame, tmp_path).areas["ta_2m"].radius_m == 50
