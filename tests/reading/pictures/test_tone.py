import numpy as np
import pytest

from octdr.reading.pictures.tone import is_black_on_white, to_eight_bits
from octdr.simulation import random_scan, simulate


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
