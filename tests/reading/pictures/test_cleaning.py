import cv2
import numpy as np
import pytest

from octdr.anatomy import Boundary
from octdr.reading import open_recording
from octdr.simulation import Condition, simulate
from tests.reading.screenshots import with_overlay
from tests.scans import encode

WHITE = (255, 255, 255)


def glaring(scan, pixels):
    """How many pixels are much brighter or darker than the clean scan's."""
    return np.count_nonzero(np.abs(scan.pixels.astype(int) - pixels) > 80)


@pytest.mark.parametrize(
    "colours", [((255, 0, 0), (0, 255, 0)), ((255, 255, 0), WHITE), (WHITE, WHITE)]
)
def test_lines_and_text_on_the_retina_are_painted_over(colours, truth):
    drawn = with_overlay(truth.pixels, truth.boundaries[[Boundary.ILM, Boundary.OPL_ONL]], colours)
    scan = open_recording(encode(drawn)).scan(0)
    before = np.count_nonzero(np.abs(drawn.astype(int) - truth.pixels[..., None]).max(axis=2) > 80)
    assert glaring(scan, truth.pixels) < before / 10
    assert [note.code for note in scan.notes] == ["marks_removed"]
    assert not scan.problems


@pytest.mark.parametrize(("scale", "weight"), [(0.5, 1), (1, 2)])
def test_smoothed_white_text_is_painted_over(scale, weight, truth):
    place = 280, int(truth.boundaries[Boundary.ONL_ELM, 300])
    drawn = cv2.putText(truth.pixels.copy(), "254 um", place, 0, scale, 255, weight, cv2.LINE_AA)
    before = np.count_nonzero(drawn.astype(int) - truth.pixels > 80)
    assert glaring(open_recording(encode(drawn)).scan(0), truth.pixels) < before / 4


def test_grey_curves_and_smoothed_text_in_the_same_ink_are_painted_over(truth):
    drawn = with_overlay(truth.pixels, truth.boundaries[[Boundary.OPL_ONL]], [(200,) * 3] * 2)
    scan = open_recording(encode(drawn)).scan(0)
    assert glaring(scan, truth.pixels) < 40


def test_a_white_line_is_followed_across_the_brightest_layers(pixels):
    bright = pixels.copy()
    bright[190:210, 300:] = np.random.default_rng(0).integers(205, 230, bright[190:210, 300:].shape)
    drawn = cv2.line(bright.copy(), (200, 60), (400, 80), 255)
    drawn = cv2.line(drawn, (320, 196), (420, 203), 255)
    assert open_recording(encode(drawn)).scan(0).pixels[192:208, 310:430].max() < 235


@pytest.mark.parametrize("level", [140, 255])
def test_grey_cross_hairs_are_painted_over(level, pixels):
    drawn = pixels.copy()
    drawn[:, 200:202] = drawn[100] = level
    assert glaring(open_recording(encode(drawn)).scan(0), pixels) < 10


def test_a_retina_under_many_lines_is_not_graded(truth):
    scan = open_recording(
        encode(with_overlay(truth.pixels, np.r_[truth.boundaries, truth.boundaries + 1]))
    ).scan(0)
    assert [problem.code for problem in scan.problems] == ["obscured"]


@pytest.mark.parametrize("seed", range(6))
def test_exudates_are_not_taken_for_marks(seed):
    pixels = simulate(seed, Condition.OEDEMA).pixels
    np.testing.assert_array_equal(open_recording(encode(pixels)).scan(0).pixels, pixels)
