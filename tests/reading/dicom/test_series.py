import numpy as np
import pytest
from pydicom import uid

from octdr.errors import (
    LateralityConflictError,
    NotAScanError,
    SeveralScansError,
    UnreadableFileError,
    VendorFileError,
)
from octdr.reading import open_recording
from tests.dicoms import PATIENT_ID, opt_dataset, opt_dicom, to_bytes
from tests.volumes import series_files, split, zipped

FRAMES = np.random.default_rng(0).integers(0, 99, (12, 16, 24), np.uint8)


def read(files):
    recording = open_recording(zipped(files))
    return np.stack([recording.scan(frame).pixels for frame in range(recording.frames)])


@pytest.mark.parametrize("frames_a_file", [1, 5, 12])
def test_single_frames_and_concatenations_are_the_volume_that_they_came_from(frames_a_file):
    files = series_files(split(opt_dataset(FRAMES), frames_a_file))
    np.testing.assert_array_equal(read(files), FRAMES)
    recording = open_recording(zipped(files))
    np.testing.assert_allclose(recording.raster(11.7).offsets, 120 * np.arange(12))
    assert recording.scan(7).source.PatientID == PATIENT_ID


@pytest.mark.parametrize("by", ["instance number", "position", "name"])
def test_frames_with_no_place_in_a_stack_are_still_put_in_order(by):
    parts = split(opt_dataset(FRAMES))
    for part in parts:
        (group,) = part.PerFrameFunctionalGroupsSequence
        del part.PerFrameFunctionalGroupsSequence
        if by != "instance number":
            del part.InstanceNumber
        if by == "position":
            part.ImagePositionPatient = group.PlanePositionSequence[0].ImagePositionPatient
    numbered = {f"{index}.dcm": to_bytes(parts[index]) for index in reversed(range(12))}
    np.testing.assert_array_equal(read(numbered if by == "name" else series_files(parts)), FRAMES)


def test_what_is_no_b_scan_is_left_out():
    files = series_files(split(opt_dataset(FRAMES))) | {
        "slo": opt_dicom(FRAMES[0], SOPClassUID=uid.OphthalmicPhotography8BitImageStorage),
        "captured": opt_dicom(FRAMES[0], ImageType=["DERIVED", "SECONDARY", "LOCALIZER"]),
        "raw": opt_dicom(FRAMES[0], SOPClassUID=uid.RawDataStorage),
        "__MACOSX/DICOM/._IM0": opt_dicom(FRAMES[0]),
        "empty/": b"",
        "README.txt": b"Exported today",
    }
    np.testing.assert_array_equal(read(files), FRAMES)


@pytest.mark.parametrize(
    ("sop_class", "error"),
    [(uid.EncapsulatedPDFStorage, NotAScanError), (uid.RawDataStorage, VendorFileError)],
)
def test_with_no_b_scan_the_refusal_says_what_came(sop_class, error):
    photograph = opt_dicom(FRAMES[0], SOPClassUID=uid.OphthalmicPhotography8BitImageStorage)
    with pytest.raises(error):
        read({"a": photograph, "b": opt_dicom(FRAMES[0], SOPClassUID=sop_class)})


@pytest.mark.parametrize(
    ("other", "kind"),
    [
        ({"SeriesInstanceUID": "1.2.3"}, "2 series"),
        ({"laterality": "L"}, "2 eyes"),
        ({"PatientID": "another"}, "2 patients"),
    ],
)
def test_nothing_is_chosen_from_several_scans(other, kind):
    same = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.2.1"}
    files = {"a": opt_dicom(FRAMES[0], **same), "b": opt_dicom(FRAMES[1], **same | other)}
    with pytest.raises(SeveralScansError, match=kind) as raised:
        read(files)
    assert PATIENT_ID not in str(raised.value)


def test_one_file_with_frames_of_both_eyes_is_refused():
    dataset = opt_dataset(FRAMES[:2], ImageLaterality="B")
    dataset.PerFrameFunctionalGroupsSequence[1].FrameAnatomySequence = (
        opt_dataset(FRAMES[0], "L").SharedFunctionalGroupsSequence[0].FrameAnatomySequence
    )
    with pytest.raises(LateralityConflictError):
        open_recording(to_bytes(dataset))


def test_no_frame_is_lost_in_silence():
    with pytest.raises(UnreadableFileError, match="3 files, and 2 came"):
        read(series_files(split(opt_dataset(FRAMES), 4)[:2]))
    files = series_files(split(opt_dataset(FRAMES)))
    with pytest.raises(UnreadableFileError):
        read(files | {"DICOM/IM3": files["DICOM/IM3"][:-9]})
