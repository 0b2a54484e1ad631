"""Each command on small real inputs: its first run, which compiles, and a later one."""

from collections.abc import Iterator

from benchmarks.cases import DATA, WORK, Row
from benchmarks.steps import SMALL_SECONDS, nothing_compiled, timed

HONG_KONG, MUENSTER, TOPSFIELD = (DATA / name for name in ("hong-kong", "muenster", "topsfield"))
COMMANDS = {
    "Hong Kong, four dates": (
        *("lcz", HONG_KONG / "landsat_8", "--class-field", "VALUE"),
        *("--training", HONG_KONG / "lcz_polyid_shapefile/singleparts.shp"),
    ),
    "New York, three scenes": ("lst", DATA / "new-york", "--zones", DATA / "new-york/nyc_boroughs"),
    "Houston's 6.4 Mpx": ("metrics", DATA / "nlcd/houston_landcover.tif", "--grid", "2km"),
    "Topsfield": (
        *("land-change", *(f"{year}={TOPSFIELD}/lu_{year}.tif" for year in (1985, 1999))),
        *("--to", 2013, "--driver", TOPSFIELD / "elevation.tif"),
    ),
    "Münster": (
        *("heat-model", MUENSTER / "lst_summer_mean.tif"),
        *("--cover", MUENSTER / "landcover_10m.tif"),
    ),
    "Dijon's seven loops": ("transect", DATA / "dijon", "--cover", DATA / "dijon/lcz_blocks.fgb"),
}


def rows() -> Iterator[Row]:
    output = WORK / "command"
    for place, arguments in COMMANDS.items():
        with nothing_compiled():
            first, later = (timed(*arguments, "-o", output, fresh=output, runs=n) for n in (1, 2))
        case, result = f"`{arguments[0]}`, {place}", f"first run {first.seconds:.1f} s"
        yield Row(
            case, later, "", None, result, f"{SMALL_SECONDS} s", later.seconds <= SMALL_SECONDS
        )
