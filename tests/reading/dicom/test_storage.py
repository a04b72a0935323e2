import io

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from octdr.errors import UnreadableFileError, VendorFileError
from octdr.reading import open_recording
from tests.dicoms import opt_dicom
from tests.reading.forms import compressed, converted, edited


@pytest.fixture(scope="module")
def frames():
    return np.random.default_rng(0).integers(0, 120, (3, 60, 70), np.uint8)


@pytest.mark.parametrize(
    "command", ["dcmcjpeg +e1 +fs 1 -ot", "dcmcjpls +fs 1", "dcmcrle", "gdcmconv --j2k"]
)
def test_frames_are_found_however_they_are_fragmented(command, frames):
    recording = open_recording(converted(command, opt_dicom(frames)))
    np.testing.assert_array_equal([recording.scan(i).pixels for i in range(3)], frames)


@pytest.mark.parametrize("declared", [2, 4])
@pytest.mark.parametrize("write", [opt_dicom, lambda f: compressed(f, uid.JPEGLSLossless)])
def test_the_frames_stored_must_be_as_many_as_declared(write, declared, frames):
    with pytest.raises(UnreadableFileError, match=f"declares {declared} frame.* holds 3"):
        open_recording(edited(write(frames), NumberOfFrames=declared))


def test_a_header_that_would_shear_the_image_is_refused(frames):
    with pytest.raises(UnreadableFileError, match="more pixels"):
        open_recording(opt_dicom(frames[0], Columns=66))


def test_zeiss_is_refused_for_scrambling_and_not_for_being_zeiss(frames):
    sound = compressed(frames, uid.JPEG2000Lossless, Manufacturer="Carl Zeiss Meditec")
    np.testing.assert_array_equal(open_recording(sound).scan(1).pixels, frames[1])

    streams = generate_frames(pydicom.dcmread(io.BytesIO(sound)).PixelData, number_of_frames=3)
    scrambled = encapsulate([stream[300:] + stream[:300] for stream in streams])
    with pytest.raises(VendorFileError, match=r"Zeiss.*Ophthalmic Tomography"):
        open_recording(edited(sound, PixelData=scrambled))


def test_a_padding_byte_is_not_a_frame():
    assert open_recording(opt_dicom(np.full((1, 1), 7, np.uint8))).scan(0).pixels.tolist() == [[7]]


def test_bytes_swapped_into_big_endian_words_are_refused(frames):
    data = converted("dcmconv +tb", converted("dcmconv +ti", opt_dicom(frames)))
    with pytest.raises(UnreadableFileError, match="little-endian"):
        open_recording(data)
