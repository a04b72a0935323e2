import cv2
import numpy as np
import pytest

from octdr.reading import open_recording
from tests.reading.forms import deep_colour, rgb, widened


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_every_grey_survives_however_few_bits_are_used(pixels, suffix, bits):
    scan = open_recording(deep_colour(pixels, suffix, bits)).scan(0)
    np.testing.assert_array_equal(scan.pixels, pixels)


def test_what_lies_under_transparent_pixels_is_not_seen(pixels):
    image = np.dstack([rgb(widened(pixels, 12)), np.full(pixels.shape, 65535, np.uint16)])
    image[:10] = (65535, 0, 65535, 0)
    scan = open_recording(cv2.imencode(".png", image)[1].tobytes()).scan(0)
    assert not scan.pixels[:10].any()
    np.testing.assert_array_equal(scan.pixels[10:], pixels[10:])


def test_each_page_of_a_stack_is_its_own(pixels):
    pages = [pixels, pixels[:, ::-1]]
    _, data = cv2.imencodemulti(".tif", [rgb(widened(page, 12)) for page in pages])
    recording = open_recording(data.tobytes())
    for frame in (1, 0, 1):
        np.testing.assert_array_equal(recording.scan(frame).pixels, pages[frame])
