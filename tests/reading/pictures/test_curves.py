import cv2
import numpy as np
import pytest

from octdr.anatomy import Boundary
from octdr.reading import open_recording
from octdr.simulation import random_scan
from tests.reading.forms import rgb
from tests.scans import encode

WHITE, RED = (255, 255, 255), (255, 0, 0)
OUTLINES = [Boundary.ILM, Boundary.BM]
THREE = [Boundary.ILM, Boundary.OPL_ONL, Boundary.BM]


def traced(truth, boundaries, colour, weight=1, smoothing=cv2.LINE_8):
    image = rgb(truth.pixels)
    for curve in truth.boundaries[boundaries]:
        points = np.column_stack([np.arange(len(curve)), curve])[~np.isnan(curve)]
        cv2.polylines(image, [points.round().astype(np.int32)], False, colour, weight, smoothing)
    return image


def problems(image, format="PNG"):
    file = encode(image, format, quality=80)
    return [problem.code for problem in open_recording(file).scan(0).problems]


@pytest.mark.parametrize("grey", [0, 150, 200, 255])
@pytest.mark.parametrize(
    ("weight", "smoothing", "format"), [(1, cv2.LINE_AA, "PNG"), (2, cv2.LINE_8, "JPEG")]
)
def test_soft_grey_lines_along_the_retina_are_not_graded(grey, weight, smoothing, format, truth):
    assert problems(traced(truth, THREE, (grey,) * 3, weight, smoothing), format) == ["obscured"]


def test_a_smoothed_line_with_a_pure_white_core_is_no_hairline(truth):
    rows = np.arange(len(truth.pixels))[:, None]
    cover = np.clip(1.25 - np.abs(rows - truth.boundaries[Boundary.OPL_ONL]), 0, 1)
    drawn = np.rint(truth.pixels * (1 - cover) + 255 * cover).astype(np.uint8)
    assert problems(drawn) == ["obscured"]


@pytest.mark.parametrize("colour", [WHITE, (200, 200, 200), RED])
def test_exact_hairlines_are_graded(colour, truth):
    assert not problems(traced(truth, THREE, colour))


def test_wide_coloured_lines_may_outline_the_retina_but_not_divide_it(truth):
    assert not problems(traced(truth, OUTLINES, RED, 2), "JPEG")
    assert problems(traced(truth, THREE, RED, 2), "JPEG") == ["obscured"]


def test_a_soft_cursor_and_a_long_caption_are_no_boundary_lines(truth):
    image, row = truth.pixels.copy(), int(truth.boundaries[Boundary.BM].max()) + 10
    image[row : row + 2] = 255
    cv2.putText(image, "Line 6 mm, averaged " * 3, (10, 60), 0, 0.5, 255, 1, cv2.LINE_AA)
    assert not problems(image, "JPEG")


def test_the_coarse_speckle_of_a_single_frame_is_no_line(pixels):
    speckled = pixels * np.random.default_rng(0).gamma(16, 1 / 16, pixels.shape)
    assert not problems(speckled.clip(0, 255).astype(np.uint8))


def test_real_scans_exported_too_bright_show_no_lines(real_data):
    scans = (cv2.imread(path, 0) for path in sorted(real_data.glob("scans/octid/NORMAL*"))[:20])
    assert [problems(cv2.convertScaleAbs(scan, alpha=1.4)) for scan in scans] == [[]] * 20


@pytest.mark.parametrize("gain", [1, 0.75])
def test_the_edge_of_a_registration_wedge_is_no_line(gain, pixels):
    rows, columns = np.indices(pixels.shape)
    wedged = np.where(rows < 20 + columns / 20, 255, pixels)
    assert not problems((gain * wedged).astype(np.uint8), "JPEG")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scale", [1, 0.5])
def test_layers_are_not_taken_for_lines(seed, scale):
    pixels = random_scan(np.random.default_rng(seed)).pixels
    assert not problems(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
