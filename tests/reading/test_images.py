import io

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from octdr.errors import UnreadableFileError
from octdr.reading import open_recording
from tests.reading.forms import deep_colour, rgb, widened
from tests.scans import encode


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
def test_exif_orientation_is_applied_as_viewers_apply_it(format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encode(np.arange(20 * 6, dtype=np.uint8).reshape(6, 20), format, exif=exif)
    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    recording = open_recording(data)
    for scan in (recording.scan(0), recording.scan(0)):
        np.testing.assert_allclose(scan.pixels, np.asarray(shown), atol=1)
        assert (scan.info.width, scan.info.height) == shown.size


def test_what_lies_under_transparent_pixels_is_not_seen(pixels):
    image = np.dstack([rgb(pixels), np.full_like(pixels, 255)])
    image[:10] = (255, 0, 255, 0)
    scan = open_recording(encode(image)).scan(0)
    assert not scan.pixels[:10].any()
    np.testing.assert_array_equal(scan.pixels[10:], pixels[10:])


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_a_hole_in_the_compressed_data_is_noticed(format, pixels):
    data = encode(pixels, format)
    middle = len(data) // 2
    with pytest.raises(UnreadableFileError, match=f"{format} file is damaged"):
        open_recording(data[:middle] + bytes(4096) + data[middle + 4096 :]).scan(0)


def test_an_animated_png_is_refused_rather_than_read_as_its_first_frame():
    later = Image.new("L", (64, 64), 200)
    data = encode(np.zeros((64, 64), np.uint8), save_all=True, append_images=[later])
    with pytest.raises(UnreadableFileError, match="animation"):
        open_recording(data)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_every_grey_survives_however_few_bits_are_used(pixels, suffix, bits):
    scan = open_recording(deep_colour(pixels, suffix, bits)).scan(0)
    np.testing.assert_array_equal(scan.pixels, pixels)


def test_what_lies_under_transparent_pixels_is_not_seen_at_16_bits(pixels):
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
