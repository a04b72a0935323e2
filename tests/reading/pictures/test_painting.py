import numpy as np

from octdr.reading.pictures.painting import paint_over


def test_a_line_along_a_boundary_leaves_its_slope_and_no_step():
    slope = np.tile(np.arange(220, 20, -10, dtype=np.uint8)[:, None], 40)
    ink = np.zeros(slope.shape, bool)
    ink[8:11] = True
    painted = paint_over(np.where(ink, np.uint8(255), slope), ink)
    np.testing.assert_allclose(painted[:, 5:-5].astype(int), slope[:, 5:-5], atol=2)
    np.testing.assert_array_equal(painted[~ink], slope[~ink])
