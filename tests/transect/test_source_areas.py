import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from tests.support import NORTH, UTM, WEST, array, grid, vector
from tests.transect.rides import points
from uhiscale import UhiscaleError
from uhiscale.api.transect import cover_fractions, sample_source_areas
from uhiscale.raster.align import align
from uhiscale.raster.arrays import ArrayLayer, to_xarray
from uhiscale.raster.layer import Band, Layer
from uhiscale.transect.sampling import sample_areas
from uhiscale.transect.source_areas import EggArea, RadiometerDisc, RoundArea, UpwindArea, isopleth

AREAS = [RoundArea(40), RadiometerDisc(), UpwindArea(cutoff_m=80), EggArea(10, 70, 15, 45)]


def halves(cell=1):
    """Class 1 in the west and 2 in the east, which meet 600 m from the corner."""
    side = 1200 // cell
    return array(np.tile(1 + (np.arange(side) >= side // 2), (side, 1)), cell=cell)


def test_the_radiometers_disc():
    assert RadiometerDisc(0.3, 0.95).radius_m == pytest.approx(1.3077, abs=5e-5)
    ratios = [RadiometerDisc(1, own).radius_m for own in (0.5, 0.9, 0.95, 0.99)]
    assert ratios == pytest.approx([1, 3, 4.3589, 9.9499], abs=5e-5)
    assert RadiometerDisc(2, half_angle=30).radius_m == pytest.approx(2 / 3**0.5)
    disc = RadiometerDisc()
    held, _ = quad(lambda r: 2 * np.pi * r * disc.weight(r, 0), 0, disc.radius_m)
    assert held == pytest.approx(0.95)


@pytest.mark.parametrize(
    ("length", "model", "at_100_m", "distances", "half"),
    [
        (
            -100,
            (4.321556, 0.182229, 0.874536, 1.351835, 219.017),
            (3.62434e-3, 22.8799),
            (211.21, 528.83, 951.89),
            (27.2, 272.8, 49.5, 18750),
        ),
        (
            100,
            (5.105170, 0.293820, 1.627153, 0.795143, 180.769),
            (2.24540e-3, 21.7166),
            (363.90, 1395.79, 3482.10),
            (21.4, 469.1, 74.7, 51080),
        ),
    ],
)
def test_kormann_and_meixners_worked_examples(length, model, at_100_m, distances, half):
    area = UpwindArea(10, length, 0.1, 0.4, 0.8, cutoff_m=2000)
    assert (area.wind_speed, *area.powers) == pytest.approx(model, rel=5e-6)
    assert (area.flux_profile(100), area.spread(100)) == pytest.approx(at_100_m, rel=5e-6)
    shares = [quad(area.flux_profile, 0, own)[0] for own in distances]
    assert shares == pytest.approx([0.5, 0.8, 0.9], abs=1e-4)
    x = np.geomspace(1, 1e9, 100_000)
    _, widths = isopleth(x, area.flux_profile(x), area.spread(x), 0.5)
    inside = x[widths > 0]
    found = inside[0], inside[-1], widths.max(), np.trapezoid(2 * widths, x)
    assert found == pytest.approx(half, rel=0.01)
    _, _, r, mu, xi = model
    assert x[area.profile(x).argmax()] == pytest.approx(xi / mu, rel=1e-3)
    concentration = at_100_m[0] * r * 100 / (model[0] * 10) / (np.sqrt(2 * np.pi) * at_100_m[1])
    assert area.weight(100.0, 0.0) == pytest.approx(concentration, rel=1e-4)


@pytest.mark.parametrize("length", [-20, None, 20])
def test_the_upwind_area_holds_its_level_within_its_outline(length):
    area = UpwindArea(obukhov_length_m=length, level=0.7)
    x, y = np.meshgrid(np.arange(0.25, 220, 0.5), np.arange(-150.25, 150, 0.5))
    weights = area.weight(x, y)
    assert weights.sum() / 4 / quad(area.profile, 0, 200)[0] == pytest.approx(0.7, abs=0.005)
    outlined = shapely.contains_xy(shapely.Polygon(area.outline.T), x, y)
    assert weights[outlined].sum() / weights.sum() > 0.995
    assert outlined.sum() == pytest.approx(np.count_nonzero(weights), rel=0.02)


def test_the_egg_is_two_half_ellipses():
    outline = shapely.Polygon(EggArea(32.6, 102.8, 21.4, 75).outline.T)
    assert outline.bounds == pytest.approx((32.6, -21.4, 102.8, 21.4))
    assert outline.area == pytest.approx(2360, rel=0.002)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RadiometerDisc(view_factor=95), "between 0 and 1"),
        (lambda: UpwindArea(1, roughness_m=1), "too low"),
        (lambda: UpwindArea(obukhov_length_m=0), "Obukhov"),
        (lambda: UpwindArea(50, cutoff_m=20), "Raise `cutoff`"),
        (lambda: EggArea(10, 70, 45, 5), "near end, far end"),
        (lambda: cover_fractions(points(600, 600), halves(), UpwindArea()), "needs a `wind"),
        (lambda: cover_fractions(points(600, 600), halves(), RoundArea(5000)), "limit is 4,096"),
        (lambda: cover_fractions(points(1300, 600), halves()), "does not cross cover"),
    ],
)
def test_impossible_areas_are_refused(make, message):
    with pytest.raises(UhiscaleError, match=message):
        make()


@pytest.mark.parametrize("cell", [1, 30, 600])
@pytest.mark.parametrize(
    "area", [UpwindArea(obukhov_length_m=50), UpwindArea(obukhov_length_m=-20), AREAS[3]]
)
def test_over_two_halves_the_fractions_follow_the_wind(area, cell):
    directions = [90, 270, 0, 180, np.nan, 20, 340]
    east = cover_fractions(points([600] * 7, 600), halves(cell), area, directions).cover_2
    assert list(east[:5]) == pytest.approx([1, 0, 0.5, 0.5, 0.5], abs=0.003)
    assert east[5] > 0.9
    assert east[5] + east[6] == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize("cell", [1, 30, 600])
def test_areas_smaller_than_a_cell_are_cut_as_geometry_says(cell):
    offsets = np.array([-2, -0.6, 0, 0.2, 1])
    found = cover_fractions(points(600 - offsets, 600), halves(cell), RoundArea(1.3)).cover_2
    near = np.clip(offsets / 1.3, -1, 1)
    assert list(found) == pytest.approx(
        (np.arccos(near) - near * np.sqrt(1 - near**2)) / np.pi, abs=0.003
    )


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:3310"])
def test_wind_is_from_true_north_in_any_crs(crs):
    # Here, the north of California's projection is 12° off.
    cover = halves()
    other = cover.odc.geobox.to_crs(crs)
    warped = to_xarray(align(ArrayLayer(cover, classes=True), other, "nearest"), lazy=False)
    asked = points([600, 600, 630], 600), UpwindArea(), [0, 10, np.nan]
    expected, found = (
        cover_fractions(asked[0], own, *asked[1:]).cover_2 for own in (cover, warped)
    )
    np.testing.assert_allclose(found, expected, atol=0.02)


def by_brute_force(values, cell, east, south, area, direction):
    """The value under each node of a fine mesh in the area's own frame, and the node's weight."""
    (near, left), (far, right) = area.outline.min(axis=1), area.outline.max(axis=1)
    x, y = np.meshgrid(np.linspace(near, far, 500), np.linspace(left, right, 500))
    sine, cosine = np.sin(np.radians(direction)), np.cos(np.radians(direction))
    columns = np.floor((east + x * sine + y * cosine) / cell[0]).astype(int)
    rows = np.floor((south - x * cosine + y * sine) / cell[1]).astype(int)
    return np.pad(values, 200, constant_values=np.nan)[rows + 200, columns + 200], area.weight(x, y)


@given(st.sampled_from(AREAS), st.sampled_from([(1, 1), (7, 5), (30, 30)]), st.integers(0, 10**6))
def test_fractions_and_means_equal_a_slow_reference(area, cell, seed):
    random = np.random.default_rng(seed)
    values = random.choice([3, 7, 8, np.nan], (20, 20)).repeat(3, 0).repeat(3, 1)
    (east, south), direction = random.uniform(0, 60, 2) * cell, random.integers(360)
    under, weights = by_brute_force(values, cell, east, south, area, direction)
    data, here = array(values, cell=cell).rename("v"), points(east, south)
    shares = sample_source_areas(here, data.assign_attrs(kind="classes"), area, direction).iloc[0]
    mean = sample_source_areas(here, data, area, direction).iloc[0]
    for code in (3, 7, 8):
        found = np.nan_to_num(shares.get(f"v_{code}", 0) * shares.v_known)
        assert found == pytest.approx(weights[under == code].sum() / weights.sum(), abs=0.015)
    expected = np.nansum(weights * under) / weights.sum()
    assert np.nan_to_num(mean.v * mean.v_known) == pytest.approx(expected, abs=0.08)


def test_a_points_answer_does_not_depend_on_the_others():
    random = np.random.default_rng(1)
    cover = array(random.integers(1, 4, (130, 130)).repeat(10, 0).repeat(10, 1), cell=1)
    many, directions = points(*random.uniform(950, 1100, (2, 30))), random.choice([10, 200], 30)
    together = cover_fractions(many, cover, AREAS[2], directions)
    for rows in (slice(0, 1), slice(5, None, 7)):
        apart = cover_fractions(many[rows], cover.chunk(333), AREAS[2], directions[rows])
        assert apart.equals(together[rows])


def test_only_windows_near_the_route_are_read():
    class Vast(Layer):
        def _fill(self, window, out):
            read.append(window.cells)
            out[...] = 5

    read, along = [], np.arange(0, 8000, 10)
    route = points(1000 + along, 1000 + along)
    layer = Vast(grid(100_000, 100_000, 1), [Band("cover", holds_classes=True)])
    [sample] = sample_areas(layer, (route.longitude.values, route.latitude.values), RoundArea())
    assert (sample.values == 1).all()
    assert sum(read) < 8000 * 1400


def test_polygons_serve_even_a_radiometer(tmp_path):
    boxes = [shapely.box(WEST + own, NORTH - 1200, WEST + own + 600.3, NORTH) for own in (0, 600.3)]
    file = vector(
        tmp_path / "a.gpkg", boxes, UTM, "EPSG:4326", landuse=["Lawn", "Paved road"], n=[1, 2]
    )
    found = cover_fractions(points([600.3, 598, 1200.6, 1300], 600), file, RadiometerDisc())
    np.testing.assert_allclose(found.cover_paved_road, [0.5, 0, 1, np.nan], atol=0.05)
    np.testing.assert_allclose(found.cover_known, [1, 1, 0.5, 0], atol=0.05)
    assert found.cover[1] == "Lawn"
