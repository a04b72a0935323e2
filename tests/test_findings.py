"""Findings, from the tracer's maps to the result."""

import cv2
import numpy as np
import pytest

from octdr.anatomy import Boundary, Lesion
from octdr.options import Options
from octdr.reporting import wording
from octdr.simulation import Condition, Scanner, random_eye, scan_eye, simulate
from tests.reading.screenshots import in_a_margin
from tests.scans import encode, simulated_png

STATED = Options(axial_um=3.9, lateral_um=11.7, include={"lesions"})
SWOLLEN = simulate(3, Condition.OEDEMA)


def codes(result):
    return {finding.code for finding in result.findings}


def test_a_healthy_scan_has_a_central_thickness_and_nothing_else(pipeline):
    scan = simulate(0)
    result = pipeline.diagnose(encode(scan.pixels), STATED)
    central = np.abs(np.arange(512) - scan.fovea_column) * scan.lateral_um <= 500
    rows = np.mean((scan.boundaries[Boundary.BM] - scan.boundaries[Boundary.ILM])[central])
    assert result.central_thickness_px == pytest.approx(rows, abs=1.5)
    assert result.central_thickness_um == pytest.approx(3.9 * rows, abs=6)
    assert (result.findings, result.lesions, result.reasons, result.priority) == ([], [], [], None)


@pytest.mark.parametrize("margin", [0, 60])
def test_fluid_is_outlined_where_it_is_in_the_uploaded_image(pipeline, margin):
    scan = simulate(1, Condition.DETACHMENT)
    image = in_a_margin(scan.pixels)[0] if margin else scan.pixels
    result = pipeline.diagnose(encode(image), STATED)
    drawn, truth = np.zeros_like(image), np.pad(scan.lesions == 1 + Lesion.SUBRETINAL_FLUID, margin)
    for lesion in result.lesions:
        if lesion.code == "subretinal_fluid":
            cv2.fillPoly(drawn, [np.rint(lesion.outline).astype(np.int32)], 1)
    assert 2 * (drawn & truth).sum() / (drawn.sum() + truth.sum()) > 0.85
    fluid = next(finding for finding in result.findings if finding.code == "subretinal_fluid")
    assert fluid.area_px == pytest.approx(truth.sum(), rel=0.2)
    assert fluid.area_mm2 == pytest.approx(fluid.area_px * 3.9 * 11.7 / 1e6, abs=1e-3)
    assert pipeline.segment(encode(image)).lesions == result.lesions


def test_fluid_under_the_fovea_has_high_priority_and_drusen_do_not(pipeline):
    detached, drusen = (
        pipeline.diagnose(simulated_png(condition, 1))
        for condition in (Condition.DETACHMENT, Condition.DRUSEN)
    )
    assert (detached.priority, drusen.priority) == ("high", "normal")
    assert "subretinal_fluid" in detached.reasons
    assert "Referred for subretinal fluid" in wording.meaning(detached)


def test_without_a_stated_pixel_size_nothing_is_given_in_micrometres(pipeline):
    data = encode(SWOLLEN.pixels)
    plain = pipeline.diagnose(data, Options(include={"markers"}))
    assert (plain.central_thickness_um, plain.findings[0].area_mm2) == (None, None)
    assert plain.marker_units == {"thickness": "px", "tortuosity": "1/px"}
    stated = pipeline.diagnose(data, Options(axial_um=5, lateral_um=5 * 3, include={"markers"}))
    assert stated.marker_units == {"thickness": "um", "tortuosity": "1/mm"}
    rows = plain.markers["RPE"]["thickness"]
    assert rows[4] == pytest.approx(plain.layers[-1].thickness_px, abs=0.7)
    assert stated.markers["RPE"]["thickness"] == pytest.approx(5 * np.array(rows))


@pytest.mark.parametrize("seed", [26, 42, 77])
def test_oedema_with_smooth_layers_is_dr(pipeline, seed):
    assert pipeline.diagnose(simulated_png(Condition.OEDEMA, seed)).outcome == "dr"


def test_plain_disease_is_referred_with_probabilities_though_the_fovea_is_out_of_view(pipeline):
    def beside_the_fovea(condition):
        rng = np.random.default_rng(3)
        scan = scan_eye(random_eye(rng), Scanner(), rng, condition)
        return pipeline.diagnose(encode(scan.pixels[:, 250:]))

    swollen = beside_the_fovea(Condition.OEDEMA)
    assert (swollen.refer, swollen.quality.problems) == (True, [])
    assert None not in [swollen.dr_probability, *(layer.dr_probability for layer in swollen.layers)]
    assert beside_the_fovea(Condition.HEALTHY).outcome == "ungradable"


def test_nothing_is_found_in_an_upside_down_scan(pipeline):
    result = pipeline.diagnose(encode(SWOLLEN.pixels[::-1]))
    assert (result.outcome, result.findings) == ("ungradable", [])


@pytest.mark.parametrize(
    ("path", "any_of"),
    [
        ("layers/duke_07_07.png", {"intraretinal_fluid", "hyperreflective_foci"}),
        ("scans/octdl/dme_8558454_1.jpg", {"intraretinal_fluid", "hyperreflective_foci"}),
        ("scans/kermany/CNV-9617911-1.jpeg", {"subretinal_fluid"}),
    ],
)
def test_real_scans_of_plain_disease_are_referred_for_it(pipeline, real_data, path, any_of):
    result = pipeline.diagnose((real_data / path).read_bytes())
    assert result.refer
    assert codes(result) & any_of


def test_a_real_scan_with_almost_no_signal_gets_advice_about_the_signal(pipeline, real_data):
    result = pipeline.diagnose((real_data / "scans/mexico/1997_OD_o_4.jpg").read_bytes())
    assert [problem.code for problem in result.quality.problems] == ["low_signal"]


def test_layers_are_a_reason_only_if_some_layer_resembles_dr(pipeline, real_data):
    for path in sorted(real_data.glob("scans/mexico/198*")):
        result = pipeline.diagnose(path.read_bytes())
        assert bool(result.reasons) == bool(result.refer)
        if "layers" in result.reasons:
            assert max(layer.dr_probability for layer in result.layers) >= 0.5
