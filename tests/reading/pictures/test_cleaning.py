import cv2
import numpy as np
import pytest

from octdr.reading import open_recording
from octdr.simulation import Condition, simulate
from tests.reading.forms import rgb
from tests.reading.screenshots import (
    SIX_COLOURS,
    beside_localizer,
    fundus_photograph,
    with_lines,
    with_overlay,
)
from tests.scans import encode


def read(image, format="PNG", **options):
    return open_recording(encode(image, format, **options)).scan(0)


def codes(issues):
    return [issue.code for issue in issues]


def glaring(grey, pixels):
    """How many pixels are much brighter or darker than the clean scan's."""
    return np.count_nonzero(cv2.absdiff(grey, pixels) > 50)


def test_coloured_lines_a_cursor_and_text_are_painted_over(truth):
    drawn = with_overlay(truth.pixels, truth.boundaries[[0, 5]])
    scan = read(drawn)
    before = glaring(cv2.cvtColor(drawn, cv2.COLOR_RGB2GRAY), truth.pixels)
    assert glaring(scan.pixels, truth.pixels) < before / 10
    assert (codes(scan.notes), scan.problems) == (["marks_removed"], ())


@pytest.mark.parametrize(
    ("format", "smoothing"), [("PNG", cv2.LINE_8), ("PNG", cv2.LINE_AA), ("JPEG", cv2.LINE_8)]
)
def test_six_coloured_lines_go_and_the_tissue_between_them_stays(format, smoothing, truth):
    drawn = with_lines(truth, SIX_COLOURS, smoothing)
    scan = read(drawn, format, quality=90)
    before = glaring(cv2.cvtColor(drawn, cv2.COLOR_RGB2GRAY), truth.pixels)
    assert glaring(scan.pixels, truth.pixels) < before / 5
    clear = np.ptp(drawn, axis=2) == 0
    assert glaring(scan.pixels[clear], truth.pixels[clear]) < before / 20
    assert (codes(scan.notes), scan.problems) == (["marks_removed"], ())


@pytest.mark.parametrize(("format", "error"), [("PNG", 2), ("JPEG", 6)])
def test_a_translucent_band_is_taken_out(format, error, truth):
    rows = np.arange(len(truth.pixels))[:, None]
    band = (rows > truth.boundaries[0] - 12) & (rows < truth.boundaries[3])
    image = rgb(truth.pixels)
    image[band] = 0.8 * image[band] + 0.2 * np.array([255, 128, 0]) + 0.5
    scan = read(image, format, quality=95)
    assert np.abs(scan.pixels.astype(int) - truth.pixels)[band].mean() < error
    assert not scan.problems


@pytest.mark.parametrize("seed", range(6))
def test_a_grey_scan_is_untouched_whatever_bright_spots_it_has(seed):
    pixels = simulate(seed, Condition.OEDEMA).pixels
    np.testing.assert_array_equal(read(rgb(pixels)).pixels, pixels)


@pytest.mark.parametrize("palette", [cv2.COLORMAP_JET, cv2.COLORMAP_HOT, cv2.COLORMAP_TURBO])
def test_false_colour_is_a_problem_with_the_advice_to_export_in_grey(palette, pixels):
    (problem,) = read(cv2.applyColorMap(pixels, palette)[..., ::-1]).problems
    assert problem.code == "false_colour"
    assert "grey" in problem.advice


def test_a_false_colour_scan_keeps_its_own_picture_without_the_localizer(pixels):
    screen, crop = beside_localizer(pixels)
    screen = rgb(screen)
    screen[:, crop.left :] = cv2.applyColorMap(pixels, cv2.COLORMAP_JET)[..., ::-1]
    assert read(screen).info.crop == crop


def test_real_false_colour_is_recognised(real_data):
    files = real_data.glob("exports/cirrus_false*")
    scans = [open_recording(file.read_bytes()).scan(0) for file in files]
    assert [codes(scan.problems) for scan in scans] == [["false_colour"]] * 2


@pytest.mark.parametrize("seed", range(3))
def test_a_colour_photograph_is_no_false_colour_scan(seed):
    scan = read(fundus_photograph(600, seed), "JPEG")
    assert codes(scan.problems) == ["not_a_bscan"]


def test_a_page_of_text_is_no_scan_with_too_few_greys():
    page = np.full((600, 800), 255, np.uint8)
    for row in range(40, 600, 30):
        cv2.putText(page, "Referral letter, page one of two", (20, row), 0, 0.8, 0, 2)
    assert codes(read(page // 128 * 255).problems) == ["not_a_bscan"]
