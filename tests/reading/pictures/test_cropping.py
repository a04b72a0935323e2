import tracemalloc
from itertools import product

import cv2
import numpy as np
import pytest

from octdr.reading import open_recording
from octdr.reading.pictures.cropping import find_b_scans
from octdr.simulation import Condition, random_scan, simulate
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


def is_left_whole(image):
    return find_b_scans(image) == [(0, 0, *image.shape[::-1])]


def beside(pixels, other, gap, level):
    padding = (0, len(pixels) - len(other)), (gap, 0)
    return np.hstack([pixels, np.pad(other, padding, constant_values=level)])


@pytest.mark.parametrize(
    ("scale", "gap", "level"),
    [*product([1, 0.7, 0.45], [20], [0, 255]), (1, 0, 0), (0.7, 0, 0), (0.45, 0, 0)],
)
@pytest.mark.parametrize("is_stacked", [False, True])
def test_two_b_scans_of_any_sizes_are_not_chosen_between(scale, gap, level, is_stacked, pixels):
    other = cv2.resize(simulate(5, Condition.OEDEMA).pixels, None, fx=scale, fy=scale)
    both = (
        beside(pixels.T, other.T, gap, level).T if is_stacked else beside(pixels, other, gap, level)
    )
    (problem,) = open_recording(encode(both)).scan(0).problems
    assert problem.code == "several_b_scans"


def test_real_scans_of_one_size_that_touch_are_told_apart(real_data):
    paths = sorted(real_data.glob("scans/*/*"))
    found = []
    for first, second in zip(paths[::40], paths[7::40], strict=False):
        left, right = cv2.imread(first, 0), cv2.imread(second, 0)
        found.append(len(find_b_scans(np.hstack([left, cv2.resize(right, left.shape[::-1])]))))
    assert np.mean(np.array(found) > 1) > 0.8


def test_thumbnails_do_not_count(pixels):
    screen, crop = in_a_window(pixels)
    for left in (620, 760, 900):
        screen[760:850, left : left + 120] = cv2.resize(pixels, (120, 90))[..., None]
    scan = open_recording(encode(screen)).scan(0)
    assert (scan.info.crop, scan.problems) == (crop, ())


def test_a_localizer_on_the_right_is_cropped_away(pixels):
    assert find_b_scans(beside_localizer(pixels)[0][:, ::-1]) == [(0, 0, *pixels.shape[::-1])]


@pytest.mark.parametrize("level", [120, 255])
@pytest.mark.parametrize("seed", range(4))
def test_a_cursor_does_not_make_two_scans_of_one(seed, level):
    pixels = simulate(seed).pixels
    pixels[:, 255:257] = level
    assert is_left_whole(pixels)


def test_a_shadow_down_a_plain_scan_is_not_a_panel_edge(pixels):
    shaded = cv2.add(pixels, 40)
    shaded[200:, 300:330] //= 4
    shaded[200:, 330:] //= 2
    assert is_left_whole(shaded)


@pytest.mark.parametrize("width", [4, 10, 16, 24])
def test_a_vessels_shadow_that_starts_in_the_middle_is_no_seam(width, pixels):
    shaded = pixels.copy()
    shaded[:, 256 : 256 + width] //= 2
    assert is_left_whole(shaded)


def test_a_retina_whose_dim_layers_are_clipped_to_black_is_left_whole(pixels):
    assert is_left_whole(cv2.subtract(pixels, 90))


def test_plain_scans_and_fundus_images_are_left_whole():
    images = [random_scan(np.random.default_rng(seed)).pixels for seed in range(20)]
    for image in [*images, in_a_margin(fundus(400))[0]]:
        np.testing.assert_array_equal(open_recording(encode(image)).scan(0).pixels, image)


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("black_rows", [(0, 0), (8, 0), (0, 8), (100, 100)])
def test_wedges_and_black_rows_are_part_of_a_plain_scan(level, black_rows, pixels):
    turn = cv2.getRotationMatrix2D((256, 150), 8, 1)
    turned = cv2.warpAffine(pixels, turn, pixels.shape[::-1], borderValue=level)
    assert is_left_whole(np.pad(turned, (black_rows, (0, 0))))


def test_real_plain_scans_are_left_whole(real_data):
    paths = sorted(real_data.glob("scans/*/*"))[::10]
    assert [path.name for path in paths if not is_left_whole(cv2.imread(path, 0))] == []


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("spectralis_localizer_and_macula.png", 783),
        ("spectralis_localizer_and_disc.jpg", 496),
        ("spectralis_raster_membrane_10.png", 496),
        ("spectralis_raster_membrane_12.png", 496),
        ("triton_macula_with_overlay.png", 0),
    ],
)
def test_real_exports_lose_their_localizer_and_nothing_else(name, left, real_data):
    scan = open_recording((real_data / "exports" / name).read_bytes()).scan(0)
    assert scan.origin == (left, 0)
    assert scan.pixels.shape == (scan.info.height, scan.info.width - left)
    assert not scan.problems


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1), (3, 5), (40, 60), (8, 4000)])
def test_an_image_of_any_shape_gives_boxes_inside_it(shape, pixels):
    image = cv2.resize(in_a_window(pixels)[0][..., 0], shape[::-1])
    assert all(image[box.window].size == box.width * box.height > 0 for box in find_b_scans(image))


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


def test_memory_for_a_very_tall_image_is_in_proportion_to_it():
    noise = np.random.default_rng(0).integers(0, 256, (8000, 200), np.uint8)
    tall = np.pad(noise, 30, constant_values=90)
    find_b_scans(noise)  # Loads the network.
    tracemalloc.start()
    find_b_scans(tall)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * tall.nbytes
