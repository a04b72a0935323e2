import cv2
import numpy as np
import pytest

from octdr.reading import open_recording
from octdr.reading.pictures.cleaning import is_black_on_white, to_eight_bits
from octdr.simulation import Condition, random_scan, simulate
from octdr.training.views import COLOURS
from tests.reading.forms import rgb
from tests.reading.screenshots import (
    SIX_BOUNDARIES,
    beside_localizer,
    fundus_photograph,
    trace,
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
    drawn = np.dstack([truth.pixels] * 3)
    for curve, colour in zip(truth.boundaries[SIX_BOUNDARIES], COLOURS, strict=True):
        trace(drawn, curve, colour, smoothing)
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


@pytest.mark.parametrize(
    "store",
    [
        lambda p: (p * (100 / 255)).round().astype(np.uint16),
        lambda p: p.astype(np.int16) * 8 - 1000,
        lambda p: p.astype(np.uint16) * 10 + 30_000,
        lambda p: p * np.float32(3e-7),
    ],
    ids=["peak 100", "negative", "pedestal", "tiny floats"],
)
def test_any_range_of_values_keeps_its_contrast(store, pixels):
    grey = to_eight_bits(store(pixels))
    assert np.corrcoef(grey.ravel(), pixels.ravel())[0, 1] > 0.999
    assert np.ptp(grey) >= 127


def test_burned_in_white_does_not_crush_twelve_bit_data(pixels):
    words = pixels.astype(np.uint16) * 16
    words[:4, :40] = 65535
    np.testing.assert_array_equal(to_eight_bits(words)[4:], pixels[4:])


@pytest.mark.parametrize("seed", range(6))
def test_linear_intensities_give_the_display_form(seed):
    pixels = simulate(seed).pixels
    linear = (pixels / 255) ** 4
    np.testing.assert_array_equal(to_eight_bits(linear.astype(np.float32)), pixels)
    floorless = to_eight_bits((linear - np.percentile(linear, 30)).astype(np.float32))
    assert np.abs(floorless - pixels.astype(int))[pixels > 100].max() <= 2
    words = to_eight_bits(np.rint(linear * 65535).astype(np.uint16))
    np.testing.assert_allclose(words[pixels > 40], pixels[pixels > 40], atol=1)


@pytest.mark.parametrize("unit", [1e-6, 4095, 1e9])
def test_linear_intensities_in_any_unit_keep_the_display_contrast(unit, pixels):
    grey = to_eight_bits((pixels / 255) ** 4 * unit)
    assert np.corrcoef(grey.ravel(), pixels.ravel())[0, 1] > 0.999
    assert grey.mean() == pytest.approx(pixels.mean(), rel=0.2)


@pytest.mark.parametrize("power", [1, 4])
def test_huge_floats_are_missing_pixels(power, pixels):
    values = ((pixels / 255) ** power).astype(np.float32)
    values[:100] = np.finfo(np.float32).max
    grey = to_eight_bits(values)
    assert not grey[:100].any()
    np.testing.assert_array_equal(grey[100:], pixels[100:])


@pytest.mark.parametrize("name", ["macula", "circle"])
def test_real_linear_intensities_are_shown_as_heidelberg_shows_them(name, real_data):
    file = (real_data / "exports" / f"spectralis_{name}.vol").read_bytes()
    values = np.frombuffer(file[-496 * 768 * 4 :], "<f4").reshape(496, 768)
    shown = 255 * np.where(values < 1e30, values, 0).clip(0, 1) ** 0.25
    np.testing.assert_allclose(to_eight_bits(values), shown, atol=0.51)


def test_values_that_are_not_numbers_become_black():
    values = np.array([[np.nan, np.inf, 1.0, 0.2]], np.float32)
    assert to_eight_bits(values).tolist() == [[0, 0, 255, 51]]


@pytest.mark.parametrize("wedge", [0, 0.4])
@pytest.mark.parametrize("seed", range(8))
def test_polarity_is_told_on_any_scanner_and_despite_a_white_wedge(seed, wedge):
    grey = random_scan(np.random.default_rng(seed)).pixels
    grey = np.pad(grey, ((int(len(grey) * wedge / (1 - wedge)), 0), (0, 0)), constant_values=255)
    assert not is_black_on_white(grey)
    assert is_black_on_white(~grey)
