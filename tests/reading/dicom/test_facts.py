import numpy as np
import pytest

from octdr.errors import LateralityConflictError
from octdr.reading import open_recording
from tests.dicoms import code, item, opt_dataset, opt_dicom, to_bytes

BLANK = np.zeros((2, 8, 8), np.uint8)


def info_of(data, frame=0):
    return open_recording(data).scan(frame).info


def test_spacing_eye_and_uids_are_reported():
    dataset = opt_dataset(BLANK, laterality="L", axial_um=3.87, lateral_um=5.8)
    info = info_of(to_bytes(dataset))
    assert (info.axial_um, info.lateral_um, info.scale_source) == (3.87, 5.8, "dicom")
    assert info.laterality == "L"
    assert info.study_uid == dataset.StudyInstanceUID
    assert info.series_uid == dataset.SeriesInstanceUID
    assert info.instance_uid == dataset.SOPInstanceUID


def test_spacing_comes_from_the_frame_then_the_shared_group_then_the_top_level():
    dataset = opt_dataset(BLANK, axial_um=3, PixelSpacing=[0.004, 0.01])
    own = dataset.PerFrameFunctionalGroupsSequence[1]
    own.PixelMeasuresSequence = [item(PixelSpacing=[0.002, 0.01])]
    assert [info_of(to_bytes(dataset), frame).axial_um for frame in (1, 0)] == [2, 3]
    del dataset.SharedFunctionalGroupsSequence
    assert info_of(to_bytes(dataset)).axial_um == 4


@pytest.mark.parametrize("spacing", [None, [0, 0], [-1, 1], 0.004, [1, 2, 3]])
def test_what_the_file_does_not_say_is_null(spacing):
    info = info_of(
        opt_dicom(BLANK, laterality="B", SharedFunctionalGroupsSequence=None, PixelSpacing=spacing)
    )
    assert (info.axial_um, info.lateral_um, info.scale_source, info.laterality) == (None,) * 4


def test_the_eye_may_be_stated_for_the_frame_or_the_series_alone():
    assert info_of(opt_dicom(BLANK, laterality="L", ImageLaterality=None)).laterality == "L"
    assert info_of(opt_dicom(BLANK, laterality="", Laterality="R")).laterality == "R"


@pytest.mark.parametrize("keyword", ["ImageLaterality", "Laterality"])
def test_tags_that_name_both_eyes_are_an_error(keyword):
    with pytest.raises(LateralityConflictError):
        info_of(opt_dicom(BLANK, laterality="R", **{keyword: "L"}))


@pytest.mark.parametrize(("stored", "shown"), [(b"1.2.3\0Doe.", "1.2.3"), (b"Doe^Jane^A", None)])
def test_junk_and_free_text_in_a_uid_stay_out_of_the_result(stored, shown):
    data = opt_dicom(BLANK, StudyInstanceUID="9.87654321").replace(b"9.87654321", stored)
    assert info_of(data).study_uid == shown


FRAMES, COLUMNS, LATERAL_UM = 6, 100, 60


@pytest.fixture
def dataset():
    return opt_dataset(np.zeros((FRAMES, 4, COLUMNS), np.uint8), frame_um=200)


def raster_of(dataset):
    return open_recording(to_bytes(dataset)).raster(LATERAL_UM)


def draw_on_localizer(dataset, paths):
    for group, path in zip(dataset.PerFrameFunctionalGroupsSequence, paths, strict=True):
        coordinates = np.ravel(path).astype(float).tolist()
        group.OphthalmicFrameLocationSequence = [item(ReferenceCoordinates=coordinates)]


def test_frames_are_ordered_by_their_place_in_the_stack(dataset):
    for group, place in zip(
        dataset.PerFrameFunctionalGroupsSequence, [3, 1, 6, 2, 5, 4], strict=True
    ):
        group.FrameContentSequence[0].InStackPositionNumber = place
    assert list(open_recording(to_bytes(dataset)).order()) == [1, 3, 0, 5, 4, 2]
    del dataset.PerFrameFunctionalGroupsSequence
    assert list(open_recording(to_bytes(dataset)).order()) == list(range(FRAMES))


def test_plane_positions_that_go_toward_the_feet_go_down_the_fundus(dataset):
    raster = raster_of(dataset)
    np.testing.assert_allclose(raster.along, [1, 0])
    np.testing.assert_allclose(raster.starts[:, 1], 200 * np.arange(FRAMES))


def test_localizer_coordinates_are_row_then_column_and_scaled_by_the_line(dataset):
    del dataset.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence
    draw_on_localizer(dataset, [[(400 - 10 * i, 600), (400 - 10 * i, 100)] for i in range(FRAMES)])
    raster = raster_of(dataset)
    np.testing.assert_allclose(raster.along, [-1, 0])
    np.testing.assert_allclose(np.diff(raster.starts[:, 1]), -10 * COLUMNS * LATERAL_UM / 500)


def test_radial_lines_are_no_raster_even_beside_stacked_plane_positions(dataset):
    reach = 200 * np.array([(np.sin(a), np.cos(a)) for a in np.arange(FRAMES) * np.pi / FRAMES])
    draw_on_localizer(dataset, [[300 - r, 300 + r] for r in reach])
    assert raster_of(dataset) is None


def test_circles_are_no_raster_and_are_not_graded(dataset):
    angles = np.linspace(0, 2 * np.pi, COLUMNS, endpoint=False)
    circle = np.column_stack([np.sin(angles), np.cos(angles)])
    draw_on_localizer(dataset, [300 + (100 + 10 * i) * circle for i in range(FRAMES)])
    assert raster_of(dataset) is None
    assert open_recording(to_bytes(dataset)).scan(0).problems[0].code == "circle_scan"


def test_spacing_alone_is_not_geometry(dataset):
    for group in dataset.PerFrameFunctionalGroupsSequence:
        del group.PlanePositionSequence
    dataset.SpacingBetweenSlices = 0.2
    assert raster_of(dataset) is None


def test_axes_that_do_not_look_into_the_eye_are_not_believed(dataset):
    (orientation,) = dataset.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence
    orientation.ImageOrientationPatient = [1, 0, 0, 0, 0, -1]
    assert raster_of(dataset) is None


def stack_as_a_converter_does(dataset, step_mm):
    for index, group in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        group.PlanePositionSequence[0].ImagePositionPatient = [0, 0, round(index * step_mm, 6)]


@pytest.mark.parametrize(("step_mm", "thickness_mm"), [(0.05, 0.015), (0.12, 0.12)])
def test_a_converters_positions_are_not_geometry(dataset, step_mm, thickness_mm):
    stack_as_a_converter_does(dataset, step_mm)
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness = thickness_mm
    assert raster_of(dataset) is None


@pytest.mark.parametrize("step_mm", [0.05, 0.2])
def test_the_localizer_outranks_plane_positions(dataset, step_mm):
    stack_as_a_converter_does(dataset, step_mm)
    draw_on_localizer(dataset, [[(10 * i, 100), (10 * i, 600)] for i in range(FRAMES)])
    np.testing.assert_allclose(np.diff(raster_of(dataset).offsets), 10 * COLUMNS * LATERAL_UM / 500)


def test_a_radial_scan_pattern_outranks_plane_positions(dataset):
    dataset.ScanPatternTypeCodeSequence = code("128282", "DCM", "Radial B-scan pattern")
    assert raster_of(dataset) is None
