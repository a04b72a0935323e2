import io

import numpy as np
import pytest
from PIL import Image

from octdr.reporting import palette, png, wording
from octdr.result import Outcome
from tests.reporting.examinations import MODEL, examination, visit
from tests.scans import encode


@pytest.mark.parametrize("outcome", Outcome)
def test_every_outcome_has_its_banner_and_names_the_model(outcome):
    picture = Image.open(io.BytesIO(png.write(examination(outcome), None)))
    assert picture.getpixel((2, png.TALLEST + 2)) == palette.OUTCOMES[outcome]
    assert wording.VERDICTS[outcome].headline in picture.text["Description"]
    assert MODEL.version in picture.text["Software"]
    assert picture.text["Disclaimer"] == MODEL.intended_use


def test_it_never_names_the_patient():
    assert png.write(examination(dicom=True, PatientID="A"), "A") == png.write(
        examination(dicom=True, PatientID="B"), "B"
    )


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (5000, 2)])
def test_any_shape_of_image_gives_a_picture_of_bounded_size(pipeline, shape):
    odd = pipeline.examine(encode(np.zeros(shape, np.uint8)))
    picture = Image.open(io.BytesIO(png.write(odd, None)))
    assert picture.width == png.WIDTH
    assert png.SHORTEST < picture.height < 2 * png.TALLEST


def test_a_visit_has_the_right_eye_on_the_left():
    picture = Image.open(io.BytesIO(png.write(visit(), None)))
    right, left = ({*map(tuple, np.asarray(picture)[png.BANNER_HEIGHT :, x])} for x in (2, -2))
    assert palette.OUTCOMES[Outcome.DR] in right - left
    assert palette.OUTCOMES[Outcome.NO_DR] in left - right
