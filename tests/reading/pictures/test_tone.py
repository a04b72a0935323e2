import numpy as np
import pytest

from octdr.reading.pictures.tone import is_black_on_white, to_eight_bits
from octdr.simulation import random_scan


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
