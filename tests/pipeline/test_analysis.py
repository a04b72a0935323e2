import pytest

from octdr.errors import LateralityConflictError
from octdr.options import Options
from octdr.simulation import simulate
from tests.dicoms import opt_dicom
from tests.scans import encode


@pytest.fixture(scope="module")
def pixels():
    return simulate(0).pixels


def spacing(result):
    return result.scan.axial_um, result.scan.lateral_um, result.scan.scale_source


def notes(result):
    return [note.code for note in result.quality.notes]


def test_a_true_spacing_gives_micrometres(pipeline, pixels):
    result = pipeline.diagnose(opt_dicom(pixels))
    assert spacing(result) == (3.9, 11.7, "dicom")
    assert 240 < sum(layer.thickness_um for layer in result.layers) < 360


@pytest.mark.parametrize(
    ("axial_um", "lateral_um"), [(2, 2), (3.9, 1000), (11.7, 3.9), (3900, 11700)]
)
def test_an_invented_spacing_is_reported_and_not_used(pipeline, pixels, axial_um, lateral_um):
    result = pipeline.diagnose(opt_dicom(pixels, axial_um=axial_um, lateral_um=lateral_um))
    assert spacing(result) == (None, None, None)
    assert "implausible_spacing" in notes(result)
    assert result.dr_probability == pipeline.diagnose(encode(pixels)).dr_probability


def test_the_callers_spacing_replaces_the_files(pipeline, pixels):
    data = opt_dicom(pixels, axial_um=2, lateral_um=2)
    result = pipeline.diagnose(data, Options(axial_um=4, lateral_um=12))
    assert spacing(result) == (4, 12, "request")
    assert "implausible_spacing" not in notes(result)


def test_millimetres_sent_as_micrometres_are_not_used_even_without_a_retina(pipeline, pixels):
    for image in (pixels, 0 * pixels):
        result = pipeline.diagnose(encode(image), Options(axial_um=0.0039))
        assert spacing(result) == (None, None, None)
        assert "implausible_spacing" in notes(result)


def test_the_caller_may_name_the_eye_but_not_contradict_the_file(pipeline, pixels):
    left = Options(laterality="L")
    assert pipeline.diagnose(encode(pixels), left).scan.laterality == "L"
    with pytest.raises(LateralityConflictError):
        pipeline.diagnose(opt_dicom(pixels, laterality="R"), left)
