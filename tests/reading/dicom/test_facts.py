import numpy as np
import pytest

from octdr.errors import LateralityConflictError
from octdr.reading import open_recording
from tests.dicoms import item, opt_dataset, opt_dicom, to_bytes

FRAMES = np.zeros((2, 8, 8), np.uint8)


def info_of(data, frame=0):
    return open_recording(data).scan(frame).info


def test_spacing_eye_and_uids_are_reported():
    dataset = opt_dataset(FRAMES, laterality="L", axial_um=3.87, lateral_um=5.8)
    info = info_of(to_bytes(dataset))
    assert (info.axial_um, info.lateral_um, info.scale_source) == (3.87, 5.8, "dicom")
    assert info.laterality == "L"
    assert info.study_uid == dataset.StudyInstanceUID
    assert info.series_uid == dataset.SeriesInstanceUID
    assert info.instance_uid == dataset.SOPInstanceUID


def test_spacing_comes_from_the_frame_then_the_shared_group_then_the_top_level():
    dataset = opt_dataset(FRAMES, axial_um=3, PixelSpacing=[0.004, 0.01])
    own = dataset.PerFrameFunctionalGroupsSequence[1]
    own.PixelMeasuresSequence = [item(PixelSpacing=[0.002, 0.01])]
    assert [info_of(to_bytes(dataset), frame).axial_um for frame in (1, 0)] == [2, 3]
    del dataset.SharedFunctionalGroupsSequence
    assert info_of(to_bytes(dataset)).axial_um == 4


@pytest.mark.parametrize("spacing", [None, [0, 0], [-1, 1], 0.004, [1, 2, 3]])
def test_what_the_file_does_not_say_is_null(spacing):
    info = info_of(
        opt_dicom(FRAMES, laterality="B", SharedFunctionalGroupsSequence=None, PixelSpacing=spacing)
    )
    assert (info.axial_um, info.lateral_um, info.scale_source, info.laterality) == (None,) * 4


def test_the_eye_may_be_stated_for_the_frame_or_the_series_alone():
    assert info_of(opt_dicom(FRAMES, laterality="L", ImageLaterality=None)).laterality == "L"
    assert info_of(opt_dicom(FRAMES, laterality="", Laterality="R")).laterality == "R"


@pytest.mark.parametrize("keyword", ["ImageLaterality", "Laterality"])
def test_tags_that_name_both_eyes_are_an_error(keyword):
    with pytest.raises(LateralityConflictError):
        info_of(opt_dicom(FRAMES, laterality="R", **{keyword: "L"}))


@pytest.mark.parametrize(("stored", "shown"), [(b"1.2.3\0Doe.", "1.2.3"), (b"Doe^Jane^A", None)])
def test_junk_and_free_text_in_a_uid_stay_out_of_the_result(stored, shown):
    data = opt_dicom(FRAMES, StudyInstanceUID="9.87654321").replace(b"9.87654321", stored)
    assert info_of(data).study_uid == shown
