import io
import subprocess
import sys
import tracemalloc

import numpy as np
import pydicom
import pytest
from pydicom import config, uid
from pydicom.encaps import encapsulate, generate_frames

from octdr.errors import NotAScanError, UnreadableFileError, VendorFileError
from octdr.reading import open_recording
from octdr.reading.dicom.facts import header_text
from tests.dicoms import BIRTH_DATE, PATIENT_ID, opt_dicom
from tests.reading.forms import compressed, converted, edited

STORAGE = "1.2.840.10008.5.1.4.1.1"
SMALL = np.zeros((8, 8), np.uint8)


def test_the_source_names_the_patient_but_the_info_and_the_repr_do_not():
    scan = open_recording(opt_dicom(SMALL, PatientName="Müller^Zoë")).scan(0)
    assert (scan.source.PatientName, scan.source.PatientID) == ("Müller^Zoë", PATIENT_ID)
    assert "PixelData" not in scan.source
    shown = repr(scan) + scan.info.model_dump_json()
    assert not any(private in shown for private in ("Müller", PATIENT_ID, BIRTH_DATE))


def test_one_frame_of_a_cube_is_read_without_copying_the_rest(pixels):
    data = opt_dicom(np.stack([pixels] * 64))
    open_recording(data)  # So that imports are not counted.
    tracemalloc.start()
    open_recording(data).scan(40)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(data) / 8


def test_a_scan_cut_short_in_its_header_is_never_skipped_as_not_a_scan():
    data = opt_dicom(SMALL)
    for length in range(600):
        with pytest.raises(UnreadableFileError):
            open_recording(data[:length])


def test_a_private_object_without_pixels_is_not_a_scan():
    with pytest.raises(NotAScanError):
        open_recording(opt_dicom(SMALL, SOPClassUID="1.3.6.1.4.1.9.1", Rows=None, PixelData=None))


@pytest.mark.parametrize("name", ["no_sop_class.dcm", "no_transfer_syntax.dcm"])
def test_files_made_by_scripts_are_read(name, real_data):
    scan = open_recording((real_data / "exports" / name).read_bytes()).scan(0)
    assert scan.pixels.shape == (586, 879)


@pytest.mark.parametrize(
    ("sop_class", "name"),
    [
        (f"{STORAGE}.77.1.5.1", "fundus"),
        (f"{STORAGE}.77.1.5.2", "fundus"),
        (f"{STORAGE}.77.1.5.7", "en-face"),
        (f"{STORAGE}.77.1.5.8", "angiography"),
        (f"{STORAGE}.66.5", "surfaces"),
        (f"{STORAGE}.66.8", "height map"),
        (f"{STORAGE}.104.1", "PDF"),
        (f"{STORAGE}.79.1", "Macular Grid"),
        (f"{STORAGE}.81.1", "Thickness Map"),
        (f"{STORAGE}.2", "CT Image"),
        (uid.MediaStorageDirectoryStorage, "DICOMDIR"),
    ],
)
def test_other_classes_are_refused_by_name_whatever_their_modality(sop_class, name):
    with pytest.raises(NotAScanError, match=name):
        open_recording(opt_dicom(SMALL, SOPClassUID=sop_class))


def test_raw_data_is_refused_with_how_to_export():
    with pytest.raises(VendorFileError, match=r"Raw Data.*Ophthalmic Tomography"):
        open_recording(opt_dicom(SMALL, SOPClassUID=uid.RawDataStorage, PixelData=None))


def test_invalid_values_are_not_logged_and_the_hosts_validation_stays_on(caplog):
    with config.disable_value_validation():
        data = opt_dicom(SMALL, PatientID="x" * 70, SeriesInstanceUID="Müller")
    assert header_text(open_recording(data).scan(0).source, "PatientID") == "x" * 70
    assert not caplog.text
    assert config.settings.reading_validation_mode == config.WARN


def test_a_folder_called_dl_breaks_nothing_and_is_still_the_hosts_to_import(tmp_path):
    (tmp_path / "dl").mkdir()
    script = (
        "import sys; from octdr.reading import open_recording;"
        "open_recording(sys.stdin.buffer.read()).scan(0); import dl"
    )
    subprocess.run([sys.executable, "-c", script], input=opt_dicom(SMALL), cwd=tmp_path, check=True)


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
