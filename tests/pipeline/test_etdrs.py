import numpy as np
import pytest

from octdr.pipeline.etdrs import EtdrsGrid

AXIS_UM = np.arange(-3200.0, 3201, 50) + 10
X, Y = np.meshgrid(AXIS_UM, AXIS_UM)


@pytest.mark.parametrize(("laterality", "sign"), [("R", 1), ("L", -1)])
def test_nasal_is_toward_the_other_eye_and_superior_is_up(laterality, sign):
    grid = EtdrsGrid(AXIS_UM, AXIS_UM, laterality)
    assert sign * grid.means(X).outer_nasal > 2000
    assert sign * grid.means(X).inner_temporal < -900
    assert grid.means(Y).outer_superior < -2000 < 2000 < grid.means(Y).outer_inferior


def test_each_ring_has_the_mean_radius_of_its_annulus():
    means = EtdrsGrid(AXIS_UM, AXIS_UM, "R").means(np.hypot(X, Y))
    expected = [
        2 / 3 * (b**3 - a**3) / (b**2 - a**2) for a, b in [(0, 500), (500, 1500), (1500, 3000)]
    ]
    assert [means.centre, means.inner_nasal, means.outer_inferior] == pytest.approx(
        expected, rel=0.01
    )


def test_a_subfield_that_is_mostly_unmeasured_is_null():
    means = EtdrsGrid(AXIS_UM, AXIS_UM, "R").means(np.where(Y > -2000, 300.0, np.nan))
    assert (means.outer_superior, means.inner_superior, means.outer_nasal) == (None, 300, 300)
