import tracemalloc

import cv2
import numpy as np
import pytest

from octdr.reading import open_recording
from octdr.reading.pictures.panels import find_b_scans
from octdr.simulation import random_scan
from tests.reading.screenshots import beside_localizer, fundus, in_a_margin, in_a_window
from tests.scans import encode

LAYOUTS = {
    "localizer": beside_localizer,
    "margin": in_a_margin,
    "grey window": in_a_window,
    "black window": lambda pixels: in_a_window(pixels, (0, 0, 0)),
    "blue window": lambda pixels: in_a_window(pixels, (30, 50, 110)),
    "black on white": lambda pixels: in_a_window(~pixels),
}


@pytest.mark.parametrize(("format", "tolerance"), [("PNG", 1), ("JPEG", 8)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_b_scan_is_found_in_a_screenshot(layout, format, tolerance, pixels):
    screen, crop = LAYOUTS[layout](pixels)
    scan = open_recording(encode(screen, format)).scan(0)
    assert scan.info.crop.model_dump() == pytest.approx(crop.model_dump(), abs=tolerance)
    assert (scan.info.height, scan.info.width) == screen.shape[:2]
    assert scan.pixels.shape == (scan.info.crop.height, scan.info.crop.width)
    assert scan.pixels.mean() == pytest.approx(pixels.mean(), abs=3)
    assert not scan.problems


def test_two_b_scans_are_not_chosen_between(pixels):
    both = np.hstack([in_a_margin(pixels)[0], in_a_margin(pixels[:, ::-1])[0]])
    (problem,) = open_recording(encode(both)).scan(0).problems
    assert problem.code == "several_b_scans"


def test_a_shadow_down_a_plain_scan_is_not_a_panel_edge(pixels):
    shaded = cv2.add(pixels, 40)
    shaded[200:, 300:330] //= 4
    shaded[200:, 330:] //= 2
    assert find_b_scans(shaded) == []


def test_a_retina_whose_dim_layers_are_clipped_to_black_is_left_whole(pixels):
    assert find_b_scans(cv2.subtract(pixels, 90)) == []


def test_plain_scans_and_fundus_images_are_left_whole():
    images = [random_scan(np.random.default_rng(seed)).pixels for seed in range(20)]
    assert not any(find_b_scans(image) for image in [*images, in_a_margin(fundus(400))[0]])


@pytest.mark.parametrize(
    ("name", "left"),
    [("spectralis_localizer_and_macula.png", 805), ("spectralis_localizer_and_disc.jpg", 496)],
)
def test_real_localizers_are_cropped_away(name, left, real_data):
    scan = open_recording((real_data / "exports" / name).read_bytes()).scan(0)
    assert scan.info.crop.left == pytest.approx(left, abs=30)
    assert scan.info.crop.height == scan.info.height


def test_white_wedges_do_not_hide_the_top_and_bottom(pixels):
    tilted = pixels.copy()
    corners = np.array([[[250, 0], [511, 0], [511, 30]], [[0, 495], [260, 495], [0, 465]]])
    cv2.fillPoly(tilted, corners.astype(np.int32), 255)
    screen, crop = in_a_window(tilted, (30, 50, 110))
    found = open_recording(encode(screen)).scan(0).info.crop
    assert (found.top, found.height) == (crop.top, crop.height)


def test_a_scan_that_fades_into_a_black_window_is_cropped_short_of_the_captions(pixels):
    fading = np.clip(np.linspace(4, -0.1, len(pixels)), 0, 1)[:, None]
    screen, _ = in_a_window(
        (np.hstack([pixels, pixels[:, ::-1]]) * fading).astype(np.uint8), (0, 0, 0)
    )
    scan = open_recording(encode(screen)).scan(0)
    assert scan.info.crop.height < len(pixels) + 100
    assert not scan.notes


def test_a_scan_whose_side_has_no_edge_is_cropped_at_the_gutter(pixels):
    faded = pixels.copy()
    faded[:, :60] = cv2.blur(pixels, (9, 9))[:, :60] // 32 * 32
    screen, crop = in_a_window(faded, (0, 0, 0))
    found = open_recording(encode(screen)).scan(0).info.crop
    assert (found.left, found.width) == pytest.approx((crop.left, crop.width), abs=2)


def test_memory_for_a_very_tall_image_is_in_proportion_to_it():
    noise = np.random.default_rng(0).integers(0, 256, (8000, 200), np.uint8)
    tall = np.pad(noise, 30, constant_values=90)
    tracemalloc.start()
    find_b_scans(tall)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * tall.nbytes
