import numpy as np
import pytest
from pydicom import uid

from octdr.errors import UnreadableFileError
from octdr.reading import open_recording
from tests.dicoms import opt_dicom
from tests.reading.forms import compressed, edited

RAMP = np.arange(40 * 48).reshape(40, 48).astype(np.uint8) // 3


def test_monochrome1_is_inverted_by_its_tag_and_not_by_guessing():
    scan = open_recording(opt_dicom(~RAMP, PhotometricInterpretation="MONOCHROME1")).scan(0)
    np.testing.assert_array_equal(scan.pixels, RAMP)
    assert not scan.notes


def test_bits_above_those_stored_are_ignored():
    words = RAMP.astype(np.uint16) * 48
    clean, dirty = (opt_dicom(w, BitsStored=12, HighBit=11) for w in (words, words | 0xA000))
    np.testing.assert_array_equal(*(open_recording(d).scan(0).pixels for d in (clean, dirty)))


def test_a_palette_is_applied():
    table = (np.arange(256)[::-1] * 257).astype("<u2").tobytes()
    palette = {}
    for colour in ("Red", "Green", "Blue"):
        palette[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        palette[f"{colour}PaletteColorLookupTableData"] = table
    data = opt_dicom(~(RAMP * 2), PhotometricInterpretation="PALETTE COLOR", **palette)
    np.testing.assert_array_equal(open_recording(data).scan(0).pixels, RAMP * 2)


def test_a_codestream_of_another_size_than_the_header_is_refused():
    data = edited(compressed(RAMP, uid.JPEGLSLossless), Rows=48, Columns=40)
    with pytest.raises(UnreadableFileError, match="not the size"):
        open_recording(data).scan(0)


def test_a_frame_that_is_truly_blank_is_read():
    data = compressed(np.zeros((200, 200), np.uint8), uid.JPEG2000Lossless)
    assert not open_recording(data).scan(0).pixels.any()
