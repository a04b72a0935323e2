import io

import numpy as np
import pytest
from PIL import Image

from octdr.anatomy import Layer
from octdr.reporting import drawing, palette, wording
from octdr.result import FindingCode, Outcome
from tests.reporting import examinations
from tests.reporting.examinations import CYST, MODEL, examination, in_screenshot, truth, with_fluid
from tests.scans import encode


def painted(examined, close=False):
    shown = drawing.view(examined, 1024, 1984, close)
    return shown, drawing.paint(shown, examined).astype(int)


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


@pytest.mark.parametrize("outcome", Outcome)
def test_every_outcome_has_its_banner_and_names_the_model(outcome):
    picture = Image.open(io.BytesIO(drawing.write_png(examination(outcome), None)))
    assert picture.getpixel((2, drawing.TALLEST + 2)) == palette.OUTCOMES[outcome]
    assert wording.VERDICTS[outcome].headline in picture.text["Description"]
    assert MODEL.version in picture.text["Software"]
    assert picture.text["Disclaimer"] == MODEL.intended_use


def test_it_never_names_the_patient():
    assert drawing.write_png(examination(dicom=True, PatientID="A"), "A") == drawing.write_png(
        examination(dicom=True, PatientID="B"), "B"
    )


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (5000, 2)])
def test_any_shape_of_image_gives_a_picture_of_bounded_size(pipeline, shape):
    odd = pipeline.examine(encode(np.zeros(shape, np.uint8)))
    picture = Image.open(io.BytesIO(drawing.write_png(odd, None)))
    assert picture.width == drawing.WIDTH
    assert drawing.SHORTEST < picture.height < 2 * drawing.TALLEST


def test_a_visit_has_the_right_eye_on_the_left():
    picture = Image.open(io.BytesIO(drawing.write_png(examinations.visit(), None)))
    right, left = ({*map(tuple, np.asarray(picture)[drawing.BANNER_HEIGHT :, x])} for x in (2, -2))
    assert palette.OUTCOMES[Outcome.DR] in right - left
    assert palette.OUTCOMES[Outcome.NO_DR] in left - right
