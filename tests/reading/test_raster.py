import numpy as np
import pytest

from octdr.reading.raster import raster_of

RIGHTWARD = np.tile([1.0, 0.0], (9, 1))


def lines(gap_um):
    return np.column_stack([np.zeros(9), gap_um * np.arange(9.0)])


def test_parallel_lines_are_a_raster():
    np.testing.assert_allclose(raster_of(lines(120), RIGHTWARD).offsets, 120 * np.arange(9))


@pytest.mark.parametrize("gap_um", [0, 2000, np.nan])
def test_repeats_of_one_line_and_lines_far_apart_are_not(gap_um):
    assert raster_of(lines(gap_um), RIGHTWARD) is None


def test_radial_lines_are_not():
    angles = np.linspace(0, np.pi, 9, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    assert raster_of(-3000 * directions, directions) is None


def test_lines_that_all_pass_through_the_pit_are_not_where_their_tags_put_them():
    raster = raster_of(lines(240), RIGHTWARD)
    from_pit_um = np.abs(raster.offsets - 900)
    assert raster.fits(from_pit_um)
    assert raster.fits(np.where(np.arange(9) % 2, np.nan, from_pit_um / 2))
    assert not raster.fits(np.linspace(40, 90, 9))
