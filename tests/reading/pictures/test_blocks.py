import cv2
import numpy as np
import pytest

from octdr.reading.pictures.blocks import block_means


@pytest.mark.parametrize("width", [16, 17, 100, 1406])
def test_it_is_opencvs_area_resize(width):
    image = np.random.default_rng(0).integers(0, 256, (5, width), np.uint8)
    expected = cv2.resize(image.astype(np.float32), (16, 5), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(block_means(image, 16), expected, atol=0.05)
