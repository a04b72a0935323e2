import numpy as np
import pytest
from pydicom import uid

from octdr.reading import open_recording
from tests.dicoms import opt_dicom
from tests.reading.forms import compressed, converted, edited, widened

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
    "signed called unsigned": (lambda p: centred_on_zero(widened(p)), {}),
    "dips below zero called unsigned": (lambda p: widened(p, 12) - np.uint16(300), {}),
    "12 signed bits called unsigned": (lambda p: widened(p, 12) ^ 2**11, TWELVE_BITS),
    "junk in the unused bits": (lambda p: with_junk(widened(p, 12)), TWELVE_BITS),
}
STORAGE = {
    "uncompressed": opt_dicom,
    "rle": lambda words: compressed(words, uid.RLELossless),
    "jpeg-ls": lambda words: compressed(words, uid.JPEGLSLossless),
    "jpeg 2000": lambda words: compressed(words, uid.JPEG2000Lossless),
    "jpeg lossless": lambda words: converted("dcmcjpeg +e1", opt_dicom(words)),
}


@pytest.fixture
def pixels(pixels):
    pixels = pixels[150:330, :200].copy()
    pixels[0, :2] = 0, 255  # So that every form has the same black and white.
    return pixels


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("storage", STORAGE)
def test_the_scan_comes_back_whether_or_not_its_header_is_right(case, storage, pixels):
    store, tags = CASES[case]
    scan = open_recording(edited(STORAGE[storage](store(pixels)), **tags)).scan(0)
    np.testing.assert_array_equal(scan.pixels, pixels)


def test_a_white_mark_on_a_dark_scan_is_not_taken_for_negative(pixels):
    dark = pixels // 2
    dark[:10, :100] = 255
    np.testing.assert_array_equal(open_recording(opt_dicom(widened(dark))).scan(0).pixels, dark)


@pytest.mark.parametrize("syntax", [uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_a_signed_codestream_of_twelve_bits_keeps_its_sign(syntax, pixels):
    words = widened(pixels, 12) - np.uint16(2**11)
    scan = open_recording(compressed(words, syntax, **TWELVE_BITS, **SIGNED)).scan(0)
    np.testing.assert_array_equal(scan.pixels, pixels)
