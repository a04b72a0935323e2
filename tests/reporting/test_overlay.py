import numpy as np
import pytest

from octdr.anatomy import Layer
from octdr.reporting import overlay, palette
from octdr.result import FindingCode, Outcome
from tests.reporting.examinations import CYST, examination, in_screenshot, truth, with_fluid


def painted(examined, close=False):
    shown = overlay.view(examined, 1024, 1984, close)
    return shown, overlay.paint(shown, examined).astype(int)


def is_grey(picture):
    return (np.ptp(picture, axis=-1) == 0).all()


def test_boundaries_follow_the_pixel_centres_through_a_stretch():
    shown, _ = painted(examination())
    assert shown.boundaries[:, 0] == pytest.approx(4 * truth().boundaries[:, 0] + 1.5)


@pytest.mark.parametrize("close", [False, True])
def test_a_healthy_layer_is_blue_a_diseased_one_red_and_the_rest_untouched(close):
    shown, picture = painted(examination(), close)
    rows, column = shown.boundaries[:, 200], picture[:, 200]
    blue, red = (column[round(rows[i : i + 2].mean())] for i in (Layer.GCL, Layer.RPE))
    assert blue[2] > blue[0] + 50
    assert red[0] > red[2] + 50
    assert is_grey(column[: int(rows[0]) - 3])
    assert is_grey(column[int(rows[-1]) + 4 :])


def test_a_close_view_holds_the_whole_retina():
    shown, _ = painted(examination(), close=True)
    assert 0 < shown.boundaries.min() < shown.boundaries.max() < 1984
    assert np.ptp(shown.boundaries) > 1984 / 2


def test_a_screenshot_is_drawn_like_the_b_scan_in_it():
    assert np.array_equal(painted(in_screenshot(examination()))[1], painted(examination())[1])


def test_nothing_is_drawn_across_a_gap():
    examined = examination()
    vars(examined)["boundaries"] = np.where(np.arange(512) // 50 == 2, np.nan, examined.boundaries)
    _, picture = painted(examined)
    assert is_grey(picture[:, 205:295])
    assert not is_grey(picture[:, 310])


def test_nothing_is_drawn_on_an_ungradable_scan():
    assert is_grey(painted(examination(Outcome.UNGRADABLE), close=True)[1])


def test_a_lesion_is_outlined_where_it_lies_and_left_untinted():
    _, picture = painted(with_fluid(examination()))
    (left, top), (right, bottom) = (CYST[[0, 2]] * (2, 4)).astype(int)
    assert tuple(picture[top + 20, left]) == palette.LESIONS[FindingCode.INTRARETINAL_FLUID]
    assert is_grey(picture[top + 6 : bottom - 3, left + 4 : right - 3])
    assert not is_grey(painted(examination())[1][top + 6 : bottom - 3, left + 4 : right - 3])
