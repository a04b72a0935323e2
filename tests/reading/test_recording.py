import pickle
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.errors import InputError, NoSuchFrameError, UnreadableFileError
from octdr.reading import open_recording
from tests.dicoms import opt_dicom
from tests.reading.forms import FORMS, LOSSLESS, LOSSY, tiff_stack
from tests.scans import encode

PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"


@pytest.mark.parametrize("form", LOSSLESS)
def test_every_lossless_form_gives_the_very_same_pixels(form, pixels):
    scan = open_recording(LOSSLESS[form](pixels)).scan(0)
    np.testing.assert_array_equal(scan.pixels, pixels, strict=True)
    assert (scan.info.crop, scan.problems) == (None, ())


@pytest.mark.parametrize("form", LOSSY)
def test_every_lossy_form_gives_nearly_the_same_pixels(form, pixels):
    scan = open_recording(LOSSY[form](pixels)).scan(0)
    assert np.corrcoef(scan.pixels.ravel(), pixels.ravel())[0, 1] > 0.99


def read_everything(data):
    recording = open_recording(data)
    recording.raster(10)
    return [recording.scan(frame) for frame in recording.order()]


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_file_gives_a_scan_or_a_typed_error(form, pixels):
    sound = FORMS[form](pixels[180:270, 200:280].copy())
    start = max(sound.find(PIXEL_DATA_TAG), 0)
    places = st.integers(0, len(sound) - 1) | st.integers(start, start + 200)

    @given(st.lists(st.tuples(places, st.integers(0, 255)), max_size=4), st.none() | places)
    def check(changes, length):
        damaged = bytearray(sound)
        for place, value in changes:
            damaged[place] = value
        with suppress(InputError):
            for scan in read_everything(bytes(damaged[:length])):
                assert (scan.pixels.dtype, scan.pixels.ndim) == (np.uint8, 2)

    check()


@pytest.mark.parametrize("form", FORMS)
def test_a_file_cut_short_is_never_read_in_part(form, pixels):
    sound = FORMS[form](pixels[150:300, 150:350].copy())
    for share in (0.01, 0.5, 0.95):
        with pytest.raises(UnreadableFileError):
            read_everything(sound[: int(share * len(sound))])


@pytest.mark.parametrize("write", [opt_dicom, tiff_stack])
def test_each_frame_of_a_volume_can_be_read_in_any_order(write, pixels):
    frames = np.stack([np.roll(pixels, 9 * shift, axis=0) for shift in range(3)])
    recording = open_recording(write(frames))
    for index in (2, 0, 1):
        scan = recording.scan(index)
        np.testing.assert_array_equal(scan.pixels, frames[index])
        assert (scan.info.frames, scan.info.frame) == (3, index)


def test_a_frame_past_the_end_is_refused_with_the_range(pixels):
    with pytest.raises(NoSuchFrameError, match="from 0 to 0") as raised:
        open_recording(encode(pixels)).scan(1)
    assert pickle.loads(pickle.dumps(raised.value)).args == raised.value.args


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1), (33, 33), (64, 170), (2000, 70)])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_an_image_of_any_shape_is_read(shape, channels):
    noise = np.random.default_rng(0).integers(0, 256, shape + channels, np.uint8)
    assert open_recording(encode(noise)).scan(0).pixels.shape == shape


def test_reading_an_image_does_not_import_pydicom(pixels):
    script = (
        "import sys; from octdr.reading import open_recording;"
        "open_recording(sys.stdin.buffer.read()).scan(0); print('pydicom' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], input=encode(pixels)).strip()
        == b"False"
    )


def test_real_scans_come_through_whole_and_upright(real_data):
    paths = sorted([*real_data.glob("scans/*/*.jp*g"), *real_data.glob("layers/*.png")])
    assert paths
    for path in paths:
        scan = open_recording(path.read_bytes()).scan(0)
        assert (scan.info.crop, scan.problems) == (None, ()), path
        assert "inverted" not in [note.code for note in scan.notes], path
