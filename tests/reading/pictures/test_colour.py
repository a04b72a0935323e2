import cv2
import numpy as np
import pytest

from octdr.reading import open_recording
from tests.reading.forms import rgb
from tests.scans import encode


@pytest.mark.parametrize("palette", [cv2.COLORMAP_JET, cv2.COLORMAP_HOT, cv2.COLORMAP_TURBO])
def test_false_colour_is_a_problem_with_the_advice_to_export_in_grey(palette, pixels):
    (problem,) = open_recording(encode(cv2.applyColorMap(pixels, palette))).scan(0).problems
    assert problem.code == "false_colour"
    assert "grey" in problem.advice


def test_real_false_colour_is_recognised(real_data):
    scans = [
        open_recording(p.read_bytes()).scan(0) for p in real_data.glob("exports/cirrus_false*")
    ]
    assert [scan.problems[0].code for scan in scans] == ["false_colour"] * 2


def test_a_translucent_band_is_taken_out(truth):
    rows = np.arange(len(truth.pixels))[:, None]
    band = (rows > truth.boundaries[0] - 12) & (rows < truth.boundaries[3])
    image = rgb(truth.pixels)
    image[band] = 0.8 * image[band] + 0.2 * np.array([255, 128, 0]) + 0.5
    scan = open_recording(encode(image)).scan(0)
    assert np.abs(scan.pixels.astype(int) - truth.pixels)[band].mean() < 2
    assert not scan.problems
