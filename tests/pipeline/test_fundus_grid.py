import numpy as np
import pytest

from octdr.pipeline.fundus_grid import FundusGrid
from octdr.reading.raster import Raster

WIDTH, LATERAL_UM = 300, 10


@pytest.mark.parametrize("degrees", [0, 7, 90, 180, 270])
@pytest.mark.parametrize("gap_um", [-100, 10])
def test_a_slope_on_the_retina_comes_out_upright_however_it_was_scanned(degrees, gap_um):
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    starts = np.outer(np.arange(0, 3000 * np.sign(gap_um), gap_um), [-along[1], along[0]])
    grid = FundusGrid(Raster(starts, along), WIDTH, LATERAL_UM)
    lines = grid.lines(range(len(starts)))
    positions = np.array([[grid.position(f, c) for c in range(WIDTH)] for f in lines])
    maps = grid.resample(positions.transpose(2, 0, 1), lines)
    inside = ~np.isnan(maps[0])
    assert inside.mean() > 0.7
    assert len(lines) < 64
    for mapped, axis in zip(maps, np.meshgrid(grid.x_um, grid.y_um), strict=True):
        np.testing.assert_allclose(mapped[inside], axis[inside], atol=LATERAL_UM)
