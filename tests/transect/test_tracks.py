import numpy as np
import pandas as pd
import pytest

from tests.transect.rides import START, gpx, ride, saved
from uhiscale import UhiscaleError
from uhiscale.api.transect import read_track

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WARMTH = 20 + np.arange(300) / 100


def logger(path, header, row, hours=2):
    """From 50 s before the ride, on a clock that is some hours ahead of UTC."""
    times = START + pd.to_timedelta(np.arange(300) - 50 + 3600 * hours, unit="s")
    rows = [row(n, time, value) for n, (time, value) in enumerate(zip(times, WARMTH, strict=True))]
    path.write_text("\n".join([header, *rows]), encoding="utf-8")
    return path


def comma(value):
    return f"{value:.2f}".replace(".", ",")


LOGGERS = {
    "offsets": ("time,temp", lambda n, t, v: f"{t:%Y-%m-%dT%H:%M:%S}+02:00,{v:.2f}", {}),
    "german": (
        "Messfahrt Juni\n\nDatum;Uhrzeit;Lufttemperatur [°C]",
        lambda n, t, v: f"{t:%d.%m.%Y;%H:%M:%S};{comma(v)}",
        {"time_zone": "europe/berlin"},
    ),
    "hobo": (
        '"Plot Title: 1"\n"#","Date Time, GMT+02:00","Temp, °F (LGR S/N: 1)","Stopped"',
        lambda n, t, v: f"{n},{t:%m/%d/%y %I:%M:%S %p},{v * 1.8 + 32:.3f},",
        {},
    ),
    "campbell": (
        '"TOA5","cart"\n"TIMESTAMP","RECORD","AirTC"\n"TS","RN","Deg C"\n"","","Smp"',
        lambda n, t, v: f'"{t:%Y-%m-%d %H:%M:%S}",{n},{v:.2f}',
        {"time_zone": "UTC+2"},
    ),
    "commas": (
        "#,Date et heure (CEST),Température (°C),HR (%),Fin",
        lambda n, t, v: f"{n},{t:%m/%d/%Y %H:%M:%S},{comma(v)},58,26,",
        {},
    ),
    "unix": ("timestamp\ttemp_k", lambda n, t, v: f"{t.timestamp() - 7200:.0f}\t{v + 273.15}", {}),
    "no dates": ("time (CEST),T", lambda n, t, v: f"{t:%H:%M:%S},{v:.2f}", {}),
    "spreadsheet days": (
        "time,temperature",
        lambda n, t, v: f"{t.timestamp() / 86400 + 25569:.9f},{v * 1.8 + 32:.3f}",
        {"time_zone": "+02:00", "temperature_unit": "F"},
    ),
    "compact": ("time,temp", lambda n, t, v: f"{t:%Y%m%dT%H%M%S}+0200,{v:.2f}", {}),
    "digits": ("time CEST,temp", lambda n, t, v: f"{t:%Y%m%d%H%M%S},{v:.2f}", {}),
    "digits apart": ("date,time CEST,temp", lambda n, t, v: f"{t:%Y%m%d,%H%M%S},{v:.2f}", {}),
    "dots": ("date;time CEST;temp", lambda n, t, v: f"{t:%d.%m.%Y;%H.%M.%S};{v:.2f}", {}),
    "spreadsheet days apart": (
        "date,time CEST,temp",
        lambda n, t, v: f"45089,{t.timestamp() / 86400 % 1:.9f},{v:.2f}",
        {},
    ),
    "spanish": ("hora CEST,temp", lambda n, t, v: f"{t:%Y-%m-%d %I:%M:%S} p. m.,{v:.2f}", {}),
    "dash": ("Time (UTC–1),temp", lambda n, t, v: f"{t - pd.Timedelta('3h')},{v:.2f}", {}),
    "minutes": ("time CEST,temp", lambda n, t, v: f"{t:%d/%m/%Y %H:%M},{v:.2f}", {}),
    "named": (
        "wann,kanal 1",
        lambda n, t, v: f"{t:%d %b %Y %H:%M:%S} CEST,{v:.2f}",
        {"columns": {"time": "Wann", "air_temperature": "Kanal 1"}},
    ),
}


@pytest.fixture
def track(tmp_path):
    return gpx(ride(), tmp_path / "a.gpx")


@pytest.mark.parametrize("kind", LOGGERS)
def test_loggers_join_by_time_however_they_write(kind, track, tmp_path):
    header, row, settings = LOGGERS[kind]
    joined = read_track(track, logger(tmp_path / "b.csv", header, row), **settings)
    np.testing.assert_allclose(joined.air_temperature, WARMTH[50:250], atol=1e-3)
    assert joined.time[0] == START.tz_localize("UTC")
    assert set(joined.flag) == {""}


def test_a_lag_takes_later_readings(track, tmp_path):
    file = logger(tmp_path / "b.csv", *LOGGERS["commas"][:2])
    joined = read_track([track, file], lag=60, sensors={"humidity": {"lag": "0s"}})
    np.testing.assert_allclose(joined.air_temperature[:190], WARMTH[110:])
    assert joined.air_temperature[190:].isna().all()
    assert (joined.humidity == 58.26).all()
    alone = read_track(saved(ride(temp=WARMTH[:200]), tmp_path / "c.csv"), lag=2.5)
    np.testing.assert_allclose(alone.air_temperature[:197], WARMTH[:197] + 0.025)
    assert list(alone.flag[197:]) == ["no reading"] * 3


@pytest.mark.parametrize(
    ("header", "row", "settings", "message"),
    [
        ("time,temp", lambda n, t, v: f"{t},{v}", {}, "have none. Give theirs with `time_zone`"),
        ("time,temp", lambda n, t, v: f"{t},{v}", {"time_zone": "UTC"}, "no reading during"),
        ("time,temp", lambda n, t, v: f"{t},{v}", {"time_zone": 120}, "not a time zone"),
        ("time,temp", lambda n, t, v: f"{t} CST,{v}", {}, "line 2.*zone is not clear"),
        ("time CEST,temp", lambda n, t, v: f"{t},{v + 42}", {}, "`temperature_unit`"),
        ("time CEST,n,temp", lambda n, t, v: f"{t},{n},{comma(v)}", {}, "which of them do"),
        ("time CEST,temp,note", lambda n, t, v: f"{t},{comma(v)},", {}, "`decimal_comma`"),
        ("time,time 2,temp", lambda n, t, v: f"{t},{t},{v}", {}, "--column time=HEADING"),
        ("time CEST,temp", lambda n, t, v: f"10:{t:%S}.0,{v}", {}, "lacks its hour"),
        ("date,time CEST,temp", lambda n, t, v: f"45080,{t:%X},{v}", {}, "2023-06-03.*no reading"),
        ("wann,was", lambda n, t, v: f"{t},{v}", {}, "no header row.*`columns`"),
        ("time CEST,temp", lambda n, t, v: f"{t},{v}", {"columns": {"humidity": "F"}}, "'F'"),
    ],
)
def test_doubt_names_the_setting_that_settles_it(track, tmp_path, header, row, settings, message):
    with pytest.raises(UhiscaleError, match=message):
        read_track(track, logger(tmp_path / "b.csv", header, row), **settings)


def test_commas_that_may_mark_decimals_are_read_as_stated(track, tmp_path):
    file = logger(tmp_path / "b.csv", "time CEST,temp,rh", lambda n, t, v: f"{t},21,58,")
    assert read_track(track, file, decimal_comma=True).air_temperature[0] == 21.58
    assert read_track(track, file, decimal_comma=False).humidity[0] == 58


def test_a_lone_tracks_dates_are_settled_by_a_setting_or_by_midnight(tmp_path):
    def file(start):
        frame = ride(start=pd.Timestamp(start), temp=20)
        return saved(
            frame.assign(time=frame.time.dt.strftime("%d/%m/%Y %H:%M:%S")), tmp_path / "a.csv"
        )

    with pytest.raises(UhiscaleError, match=r"line 2.*`day_first`"):
        read_track(file("2023-06-05 12:00"))
    assert read_track(file("2023-06-05 12:00"), day_first=False).time[0] == pd.Timestamp(
        "2023-05-06 12:00"
    )
    assert read_track(file("2023-06-05 23:59")).time[0] == pd.Timestamp("2023-06-05 23:59")


def test_positions_may_be_projected_or_have_hemispheres(tmp_path):
    frame = ride(temp=20)
    projected = frame.drop(columns=["longitude", "latitude"]).assign(
        x=500_100 + 4 * frame.index, y=3_359_500
    )
    with pytest.raises(UhiscaleError, match="--crs"):
        read_track(saved(projected, tmp_path / "a.csv"))
    lettered = frame.assign(longitude=[f"{-own:.8f} W" for own in frame.longitude])
    apart = frame.assign(longitude=-frame.longitude, **{"E/W": "W"})
    for own in (projected, lettered, apart, frame[::-1]):
        found = read_track(saved(own, tmp_path / "a.csv"), crs=32614)
        np.testing.assert_allclose(found.longitude, frame.longitude, atol=1e-7)


def test_a_watch_gives_its_temperature_and_not_its_heart_rate(tmp_path):
    extension = '<extensions><x xmlns="urn:x"><atemp>24</atemp><hr>95</hr></x></extensions>'
    found = read_track(gpx(ride(), tmp_path / "a.gpx", extension))
    assert found.attrs["units"] == {"air_temperature": "°C"}
    assert (found.air_temperature == 24).all()


def test_faults_are_flagged_and_nothing_else(tmp_path):
    east = np.cumsum(np.where((np.arange(600) > 400) & (np.arange(600) <= 460), 0, 4))
    frame = ride(east=east, temp=20.0)
    frame.loc[:4, ["longitude", "latitude"]] = 0
    frame.loc[5:9, "time"] = pd.Timestamp("1970-01-01") + pd.to_timedelta(np.arange(5), unit="s")
    frame.loc[100, "latitude"] += 0.01
    frame.loc[150:169, "longitude"] += 0.002
    frame.loc[200, "time"] += pd.Timedelta("1h")
    frame.loc[250:252, "time"] -= pd.Timedelta("2min")
    frame.loc[300, "temp"] = -999
    frame.loc[310, "latitude"] = np.nan
    flags = read_track(saved(frame, tmp_path / "a.csv")).flag
    found = {flag: list(own.index) for flag, own in flags[flags != ""].groupby(flags)}
    assert found == {
        "no fix": [*range(5), 310],
        "clock jump": [*range(5, 10), 200, 250, 251, 252],
        "impossible speed": [100, *range(150, 170)],
        "no reading": [300],
        "stop": list(range(399, 462)),
    }
    assert "stop" not in set(read_track(tmp_path / "a.csv", keep_stops=True).flag)


def test_a_track_of_nothing_but_faults_is_refused(tmp_path):
    with pytest.raises(UhiscaleError, match=r"stop 200.*keep_stops"):
        read_track(saved(ride(east=np.zeros(200), temp=20), tmp_path / "a.csv"))


def test_each_track_takes_the_logger_of_its_name(tmp_path):
    for name, warmth in (("a", 20), ("b", 25)):
        gpx(ride(), tmp_path / f"{name}.gpx")
        saved(ride(temp=warmth)[["time", "temp"]], tmp_path / "logs" / f"{name}.csv")
    saved(ride(temp=30), tmp_path / "results/points.csv")
    for name in ("points.gpkg", "explorer.html"):
        (tmp_path / "results" / name).touch()
    found = read_track(tmp_path, time_zone="UTC")
    assert found.groupby("run").air_temperature.mean().to_dict() == {"a": 20, "b": 25}
    for name in "ab":
        (tmp_path / f"logs/{name}.csv").rename(tmp_path / f"logs/other {name}.csv")
    with pytest.raises(UhiscaleError, match="the name of its track"):
        read_track(tmp_path, time_zone="UTC")


def test_a_gap_in_the_logger_is_not_bridged(track, tmp_path):
    readings = ride(temp=20)[["time", "temp"]].drop(range(50, 100))
    found = read_track(track, saved(readings, tmp_path / "b.csv"), time_zone="UTC")
    assert list(found.index[found.flag == "no reading"]) == list(range(50, 100))


def test_a_logger_comes_before_the_thermometer_of_a_watch(tmp_path):
    for name, warmth in (("a", 20.0), ("b", 21.0)):
        gpx(ride(), tmp_path / f"{name}.gpx", "<extensions><atemp>30</atemp></extensions>")
        saved(ride(temp=warmth)[["time", "temp"]], tmp_path / f"{name}.csv")
    points = read_track(tmp_path, time_zone="UTC")
    assert points.groupby("run").air_temperature.mean().tolist() == [20, 21]
    assert (points.air_temperature_track == 30).all()


def test_logger_files_that_follow_each_other_are_one_sensors(track, tmp_path):
    readings = ride(temp=WARMTH[:200])[["time", "temp"]]
    parts = {"first": readings[:101], "second": readings[100:], "mast": readings.assign(temp=9.0)}
    files = [saved(part, tmp_path / f"{name}.csv") for name, part in parts.items()]
    points = read_track(track, files, time_zone="UTC")
    np.testing.assert_allclose(points.air_temperature, WARMTH[:200])
    assert (points.air_temperature_mast == 9).all()


def test_a_lagged_direction_turns_the_short_way_round(tmp_path):
    file = saved(ride(wind_direction=[350, 10] * 100), tmp_path / "a.csv")
    assert (read_track(file, lag=0.5).wind_direction[:-1] == 0).all()


def test_a_time_may_come_in_parts(track, tmp_path):
    header = "Year,Month,Day,Hour (CEST),Minute,Second,temp"
    file = logger(tmp_path / "b.csv", header, lambda n, t, v: f"{t:%Y,%m,%d,%H,%M},{t.second},{v}")
    np.testing.assert_allclose(read_track(track, file).air_temperature, WARMTH[50:250])
