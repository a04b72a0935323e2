import io
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image

import octdr
from octdr.anatomy import Boundary, Layer
from octdr.errors import InputError
from octdr.options import Options, SegmenterName
from octdr.simulation import Condition, simulate
from tests.scans import encode, simulated_png


@pytest.mark.parametrize(
    ("condition", "outcome"),
    [
        (Condition.HEALTHY, "no_dr"),
        (Condition.OEDEMA, "dr"),
        (Condition.DRUSEN, "other_abnormality"),
        (Condition.DETACHMENT, "other_abnormality"),
    ],
)
def test_most_simulated_scans_get_their_outcome_in_a_complete_result(pipeline, condition, outcome):
    results = [pipeline.diagnose(simulated_png(condition, seed)) for seed in range(7)]
    assert [result.outcome for result in results].count(outcome) >= 5
    for result in results:
        assert result.refer == (result.outcome != "no_dr")
        assert (result.grade is not None) == (result.outcome == "dr")
        assert [layer.name for layer in result.layers] == list(Layer.__members__)
        assert all(0 <= layer.dr_probability <= 1 for layer in result.layers)
        if result.outcome != "other_abnormality":
            assert result.refer == (result.dr_probability >= result.threshold)


def test_an_ungradable_scan_has_no_probability_anywhere(pipeline):
    result = pipeline.diagnose(encode(simulate().pixels[::-1]))
    assert (result.outcome, result.refer, result.dr_probability, result.grade) == (
        "ungradable",
        None,
        None,
        None,
    )
    assert {layer.dr_probability for layer in result.layers} == {None}
    assert result.quality.problems[0].advice


def test_a_stated_pixel_size_gives_micrometres_and_changes_no_probability(pipeline):
    plain = pipeline.diagnose(simulated_png())
    stated = pipeline.diagnose(simulated_png(), Options(axial_um=4.2, lateral_um=11))
    assert stated.dr_probability == plain.dr_probability
    assert (plain.layers[5].thickness_um, plain.scan.axial_um) == (None, None)
    assert stated.layers[5].thickness_um == pytest.approx(
        4.2 * plain.layers[5].thickness_px, abs=0.1
    )


@pytest.mark.parametrize("segmenter", SegmenterName)
def test_boundaries_are_in_the_images_own_pixels(pipeline, segmenter):
    scan = simulate(4)
    tracing = pipeline.segment(encode(scan.pixels), segmenter=segmenter)
    assert list(tracing.boundaries) == list(Boundary.__members__)
    errors = np.array(list(tracing.boundaries.values()), float) - scan.boundaries
    assert np.nanmean(np.abs(errors)) < 1
    assert tracing.scan.fovea_column == pytest.approx(scan.fovea_column, abs=6)


def test_the_included_image_is_the_b_scan_that_was_analysed():
    pixels = simulate(0).pixels
    result = octdr.diagnose(encode(pixels, "TIFF"), include=["image"])
    assert np.array_equal(Image.open(io.BytesIO(b64decode(result.image))), pixels)


def test_the_python_function_takes_a_path_or_bytes(tmp_path, pipeline):
    (tmp_path / "scan").write_bytes(simulated_png())
    result = octdr.diagnose(tmp_path / "scan", include=["markers"])
    assert result.dr_probability == pipeline.diagnose(simulated_png()).dr_probability
    assert len(result.markers["NFL"]["thickness"]) == 9
    with pytest.raises(InputError):
        octdr.diagnose(b"not a scan")


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("no_sop_class.dcm", {"other_abnormality"}),
        ("no_transfer_syntax.dcm", {"other_abnormality"}),
        ("spectralis_localizer_and_macula.png", {"no_dr", "dr", "other_abnormality"}),
        ("triton_macula_with_overlay.png", {"no_dr", "dr", "other_abnormality"}),
        ("spectralis_localizer_and_disc.jpg", {"ungradable"}),
        ("en_face_tiles.png", {"ungradable"}),
        ("maestro_retina_cut_off.png", {"ungradable"}),
        ("cirrus_false_colour_0.jpg", {"no_dr", "ungradable"}),
        ("cirrus_false_colour_1.jpg", {"no_dr", "ungradable"}),
    ],
)
def test_real_exports_get_their_right_answers(pipeline, real_data, name, outcomes):
    assert pipeline.diagnose((real_data / "exports" / name).read_bytes()).outcome in outcomes
