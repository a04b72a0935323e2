import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from pydicom import uid

from octdr.errors import TooLargeError, UnreadableFileError
from octdr.reading import limits, open_recording
from tests.dicoms import opt_dicom
from tests.reading.forms import compressed, tiff_stack
from tests.scans import encode

TINY = np.zeros((40, 48), np.uint8)
HUGE = 30_000


def patched(data, offset, value):
    return data[:offset] + value + data[offset + len(value) :]


def huge_png():
    data = patched(encode(TINY), 16, struct.pack(">LL", HUGE, HUGE))
    return patched(data, 29, struct.pack(">L", zlib.crc32(data[12:29])))


def huge_jpeg():
    data = encode(TINY, "JPEG")
    return patched(data, data.index(b"\xff\xc0") + 5, struct.pack(">HH", HUGE, HUGE))


def huge_bmp():
    return patched(encode(TINY, "BMP"), 18, struct.pack("<ll", HUGE, HUGE))


def huge_later_tiff_page():
    data = tiff_stack([TINY, TINY])
    for tag in (256, 257):
        data = patched(
            data, data.rindex(struct.pack("<HHL", tag, 4, 1)) + 8, struct.pack("<L", HUGE)
        )
    return data


def huge_codestream():
    data = compressed(TINY, uid.JPEG2000Lossless)
    return patched(data, data.index(b"\xff\x4f\xff\x51") + 8, struct.pack(">LL", HUGE, HUGE))


@pytest.mark.parametrize(
    ("build", "error"),
    [
        (huge_png, TooLargeError),
        (huge_jpeg, TooLargeError),
        (huge_bmp, TooLargeError),
        (huge_later_tiff_page, TooLargeError),
        (lambda: opt_dicom(TINY, Rows=HUGE, Columns=HUGE), TooLargeError),
        (lambda: opt_dicom(TINY, NumberOfFrames=2**31 - 1), TooLargeError),
        (huge_codestream, UnreadableFileError),
    ],
)
def test_a_small_file_that_declares_a_huge_image_is_refused_before_allocating(build, error):
    def read_last_frame(data):
        recording = open_recording(data)
        recording.scan(recording.frames - 1)

    data = build()
    read_last_frame(opt_dicom(TINY))  # So that imports are not counted.
    tracemalloc.start()
    with pytest.raises(error):
        read_last_frame(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**21


def test_too_many_tiff_pages_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES", 3)
    assert open_recording(tiff_stack([TINY] * 3)).frames == 3
    with pytest.raises(TooLargeError, match="more than 3 frames"):
        open_recording(tiff_stack([TINY] * 4))


def test_the_largest_cube_is_within_the_limits_and_one_byte_past_them_is_not():
    limits.check_bytes(992 * 512 * 512 * 2)
    with pytest.raises(TooLargeError):
        limits.check_bytes(limits.MAX_UPLOAD_BYTES + 1)
