import pytest

import uhiscale
from tests.support import NORTH, WEST, grid
from uhiscale.raster.grid import grid_for, is_metric, metres, shared_window


@pytest.mark.parametrize(
    "own",
    [
        grid(90, 80, west=WEST + 15),
        grid(90, 80, west=29_745, north=799_515, crs="EPSG:5070"),
        # Web Mercator is true to scale at the equator, whatever its name suggests.
        grid(90, 80, west=11_560_000, north=150_000, crs="EPSG:3857"),
        grid(90, 80, north=-3_000_000, crs="EPSG:32636"),
    ],
)
def test_a_grid_in_true_metres_is_kept(own):
    assert grid_for([own]) == own


@pytest.mark.parametrize(
    ("own", "epsg", "side"),
    [
        (grid(90, 80, 100, 950_000, 6_340_000, "EPSG:3857"), 32632, 65),
        (grid(90, 80, 98.4, 2_060_000, 13_767_000, "EPSG:2278"), 32614, 30),
        (grid(90, 80, 0.001, 144.9, -37.8, "EPSG:4326"), 32755, 99),
        (grid(90, 80, 0.001, 179.95, -17, "EPSG:4326"), 32760, 110),
    ],
)
def test_any_other_goes_to_its_utm_zone_at_its_true_cell_size(own, epsg, side):
    chosen = grid_for([own])
    assert (chosen.crs.epsg, chosen.resolution.x) == (epsg, side)
    assert chosen.width < 110


def test_the_extent_is_the_union_on_the_first_lattice():
    first, second = grid(10, 10), grid(10, 10, west=WEST - 100, north=NORTH - 200)
    assert grid_for([first, second]) == grid(17, 14, west=WEST - 120)


def test_a_grid_beyond_the_limit_is_refused():
    with pytest.raises(ValueError, match="limit"):
        grid_for([grid(1000, 1000)], resolution=0.01)


def test_lengths():
    assert [metres(size) for size in (900, "900m", "0.9 KM", " 900 ")] == [900] * 4
    for size in ("1,5km", "-3", "0", "wide", "nan"):
        with pytest.raises(uhiscale.UhiscaleError, match="not a length"):
            metres(size)


def test_inputs_far_apart_share_a_grid_on_which_areas_are_true():
    inputs = [grid(50, 50, 1000), grid(50, 50, 1000, crs="EPSG:32618")]
    both = grid_for(inputs)
    assert is_metric(both)
    assert [shared_window(own, both).cells for own in inputs] == [2500, 2500]
