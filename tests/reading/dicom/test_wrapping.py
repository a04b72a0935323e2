import numpy as np
import pytest

from octdr.reading import open_recording
from tests.dicoms import opt_dicom
from tests.reading.forms import widened

SIGNED = {"PixelRepresentation": 1}
TWELVE_BITS = {"BitsStored": 12, "HighBit": 11}
INVERSE = {"PhotometricInterpretation": "MONOCHROME1"}


def with_junk(words):
    return words | np.random.default_rng(0).integers(16, size=words.shape, dtype=np.uint16) << 12


def centred_on_zero(words):
    return words - np.uint16(2**15)


CASES = {
    "unsigned called signed": (widened, SIGNED),
    "bytes called signed": (np.asarray, SIGNED),
    "13 bits called 12": (lambda p: widened(p, 13), TWELVE_BITS),
    "13 inverse bits called 12": (lambda p: widened(~p, 13), TWELVE_BITS | INVERSE),
    "truly signed": (lambda p: centred_on_zero(widened(p)), SIGNED),
    "junk in the unused bits": (lambda p: with_junk(widened(p, 12)), TWELVE_BITS),
}


@pytest.mark.parametrize("case", CASES)
def test_the_scan_comes_back_whether_or_not_its_header_is_right(case, pixels):
    store, tags = CASES[case]
    pixels = pixels.copy()
    pixels[0, :2] = 0, 255  # So that every form has the same black and white.
    scan = open_recording(opt_dicom(store(pixels), **tags)).scan(0)
    np.testing.assert_array_equal(scan.pixels, pixels)
