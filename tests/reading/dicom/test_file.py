import tracemalloc

import numpy as np
import pytest
from pydicom import uid

from octdr.errors import NotAScanError, UnreadableFileError
from octdr.reading import open_recording
from tests.dicoms import BIRTH_DATE, PATIENT_ID, opt_dataset, opt_dicom, to_bytes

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


def test_a_deflated_file_is_refused_without_inflating_it():
    dataset = opt_dataset(SMALL)
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    with pytest.raises(UnreadableFileError, match="Deflated"):
        open_recording(to_bytes(dataset))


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
