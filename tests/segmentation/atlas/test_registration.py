import numpy as np
import pytest

from octdr.segmentation.atlas.database import BM_ROW, COLUMNS
from octdr.segmentation.atlas.outline import Outline, find_outline
from octdr.segmentation.atlas.registration import MIDDLE, match_columns, register
from octdr.segmentation.curves import resample

X = np.arange(COLUMNS)


@pytest.mark.parametrize(("fovea", "ratio"), [(127.5, 1), (80, 0.7), (170, 1.5)])
def test_a_known_shift_and_stretch_are_recovered(database, fovea, ratio):
    thickness = 0.6 * resample(database.thickness, MIDDLE + ratio * (X - fovea))
    columns = match_columns(thickness, database.thickness)
    assert np.interp(MIDDLE, columns, X) == pytest.approx(fovea, abs=1)
    assert columns[1] - columns[0] == pytest.approx(ratio, rel=0.06)


def test_the_mean_retina_lands_on_a_curved_outline_and_back(database):
    bm = 300 + 0.2 * X - 0.002 * (X - 100) ** 2
    outline = Outline(bm - 0.7 * database.thickness, bm)
    registration = register(outline, database.thickness)
    in_frame = BM_ROW - np.outer([1, 0], database.thickness)
    in_image = registration.to_image(in_frame)
    np.testing.assert_allclose(in_image, [outline.ilm, outline.bm], atol=0.4)
    np.testing.assert_allclose(registration.from_image(in_image), in_frame, atol=1e-6)


def test_brightness_and_contrast_do_not_reach_the_aligned_image(database, healthy):
    registration = register(find_outline(healthy.pixels), database.thickness)
    greys = registration.align(healthy.pixels).astype(int)
    assert np.ptp(greys) > 40
    assert np.abs(greys - registration.align(healthy.pixels // 2 + 60)).max() <= 1
