"""However a scan was saved, the whole pipeline gives it the same answer."""

import cv2
import numpy as np
import pytest
from PIL import Image

from octdr.anatomy import Boundary
from octdr.classification.features import BIAS
from octdr.simulation import Condition, Scanner, simulate
from octdr.training.views import brightened, with_lines
from tests.reading.forms import LOSSLESS, saved
from tests.reading.screenshots import (
    SIX_BOUNDARIES,
    beside_localizer,
    in_a_window,
    with_overlay,
)
from tests.scans import encode


@pytest.mark.parametrize("form", LOSSLESS)
def test_every_lossless_form_gives_the_same_result(form, pipeline, pixels):
    clean, result = (pipeline.diagnose(save(pixels)) for save in (encode, LOSSLESS[form]))
    assert result.outcome == clean.outcome != "ungradable"
    assert result.dr_probability == pytest.approx(clean.dr_probability, abs=0.02)


@pytest.mark.parametrize("condition", [Condition.HEALTHY, Condition.OEDEMA])
def test_screenshots_and_overlays_do_not_change_the_outcome(condition, pipeline):
    scan = simulate(3, condition)
    curves = scan.boundaries[[Boundary.ILM, Boundary.BM]]
    exports = [
        beside_localizer(scan.pixels)[0],
        in_a_window(scan.pixels)[0],
        with_overlay(scan.pixels, curves),
        with_overlay(scan.pixels, curves, [(255, 255, 255)] * 2),
    ]
    clean = pipeline.diagnose(encode(scan.pixels)).outcome
    assert [pipeline.diagnose(encode(image)).outcome for image in exports] == [clean] * 4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("condition", [Condition.HEALTHY, Condition.EARLY_DR])
def test_six_coloured_lines_in_a_jpeg_hardly_move_the_probability(condition, seed, pipeline):
    scan = simulate(seed, condition)
    lined = with_lines(scan.pixels, scan.boundaries[SIX_BOUNDARIES], coloured=True)
    clean, drawn = (
        pipeline.diagnose(encode(image, "JPEG", quality=90)) for image in (scan.pixels, lined)
    )
    assert drawn.dr_probability == pytest.approx(clean.dr_probability, abs=0.15)


def test_linear_intensities_give_the_same_result(pipeline, pixels):
    linear = encode(((pixels / 255) ** 4).astype(np.float32), "TIFF")
    clean, result = pipeline.diagnose(encode(pixels)), pipeline.diagnose(linear)
    assert (result.outcome, result.dr_probability) == (clean.outcome, clean.dr_probability)


def test_real_en_face_tiles_are_no_b_scan(pipeline, real_data):
    result = pipeline.diagnose((real_data / "exports" / "en_face_tiles.png").read_bytes())
    assert [problem.code for problem in result.quality.problems] == ["not_a_bscan"]


@pytest.mark.parametrize("mode", ["1", "P"])
def test_a_dithered_scan_is_not_graded(mode, pipeline, pixels):
    dithered = Image.fromarray(pixels).convert("RGB").convert(mode)
    result = pipeline.diagnose(saved(dithered, "PNG"))
    assert [problem.code for problem in result.quality.problems] == ["too_few_greys"]


def test_coordinates_are_those_of_the_screenshot(pipeline, truth):
    screen, crop = in_a_window(truth.pixels)
    tracing = pipeline.segment(encode(screen))
    surface = np.array(tracing.boundaries["ILM"], float)
    assert len(surface) == screen.shape[1]
    assert np.isnan(surface[: crop.left - 2]).all()
    error = surface[crop.left : crop.left + crop.width] - crop.top - truth.boundaries[Boundary.ILM]
    assert np.nanmean(np.abs(error)) < 1.5
    assert tracing.scan.fovea_column == pytest.approx(crop.left + truth.fovea_column, abs=12)


@pytest.mark.parametrize("condition", [Condition.HEALTHY, Condition.EARLY_DR, Condition.OEDEMA])
@pytest.mark.parametrize(("grey", "dash"), [(255, 0), (255, 4), (170, 0), (0, 0)])
def test_drawn_lines_never_reverse_a_referral(condition, grey, dash, pipeline):
    scan = simulate(3, condition)
    drawn = with_lines(scan.pixels, scan.boundaries[SIX_BOUNDARIES], dash, grey=grey)
    clean, result = (pipeline.diagnose(encode(image)) for image in (scan.pixels, drawn))
    assert result.refer == clean.refer
    assert "marks_removed" in [note.code for note in result.quality.notes]


def labelled(scan, from_fovea=110):
    """With a caliper's reading on the retina, this many columns from the fovea."""
    image, column = np.dstack([scan.pixels] * 3), round(scan.fovea_column) + from_fovea
    row = round(scan.boundaries[Boundary.INL_OPL, column])
    image[row - 9 : row + 9, column : column + 56] = (0, 0, 255)
    cv2.putText(image, "287 um", (column + 2, row + 4), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255,) * 3)
    return image


@pytest.mark.parametrize(
    ("condition", "outcome"), [(Condition.HEALTHY, "ungradable"), (Condition.OEDEMA, "dr")]
)
def test_a_calipers_label_on_the_retina_is_no_cyst_and_clears_no_eye(condition, outcome, pipeline):
    result = pipeline.diagnose(encode(labelled(simulate(3, condition))))
    assert result.outcome == outcome
    assert "obscured" in [issue.code for issue in result.quality.problems + result.quality.notes]


def test_a_healthy_page_does_not_clear_a_labelled_one(pipeline):
    pages = labelled(simulate(3, Condition.EARLY_DR)), np.dstack([simulate(3).pixels] * 3)
    first, second = map(Image.fromarray, pages)
    result = pipeline.diagnose(saved(first, "TIFF", save_all=True, append_images=[second]))
    assert [problem.code for problem in result.quality.problems] == ["obscured"]


def test_a_label_outside_the_macula_does_no_harm(pipeline):
    scan = simulate(3, scanner=Scanner(width=760))
    assert pipeline.diagnose(encode(labelled(scan, -340))).outcome == "no_dr"


def test_the_more_a_viewer_hides_the_clearer_a_healthy_verdict_must_be(bundle, pipeline):
    scan = simulate(3)
    lined = with_overlay(scan.pixels, scan.boundaries[SIX_BOUNDARIES])
    plain, bright, marked = (
        pipeline.examine(encode(image)).shown.segmentation.hidden
        for image in (scan.pixels, brightened(scan.pixels, 2.5), lined)
    )
    assert plain.bias == 0 < min(bright.bias, marked.bias)
    assert bright.clipped > 0.3
    assert marked.inpainted > 0.03

    judgement = pipeline.examine(encode(scan.pixels)).judgement
    features, verdicts = judgement.measurements.features.copy(), []
    for share in (0.9, 1.1):
        features[BIAS] = -share * judgement.verdict.margin
        verdicts.append(bundle.classifier.judge_frame(features, gradable=True))
    assert (verdicts[0].outcome, verdicts[1]) == ("no_dr", None)
