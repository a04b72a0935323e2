import numpy as np
import pytest
from skimage.feature import graycomatrix, graycoprops

from octdr.markers.cooccurrence import find_cliques
from octdr.markers.glcm import glcm_statistics

LEVELS = 8


def test_each_layer_matches_scikit_image_on_its_own_pixels():
    grey = np.random.default_rng(0).integers(0, 4, (30, 40)) + np.arange(40) // 10
    layer_map = np.repeat([-1, 0, 1, 2], [3, 9, 12, 6])[:, None] + 0 * grey
    statistics = glcm_statistics(find_cliques(grey, layer_map, 2, LEVELS))

    for found, rows in zip(statistics, (grey[3:12], grey[12:24]), strict=True):
        each = graycomatrix(rows.astype(np.uint8), [1], np.arange(4) * np.pi / 4, LEVELS, True)
        matrix = each.sum(axis=3, keepdims=True)
        expected = [graycoprops(matrix, name).item() for name in ("contrast", "correlation", "ASM")]
        # scikit-image divides by 1 + (i - j)², the paper by 1 + |i - j|.
        gap = np.abs(np.subtract.outer(range(LEVELS), range(LEVELS)))
        expected.append((matrix[:, :, 0, 0] / (1 + gap)).sum() / matrix.sum())
        assert found == pytest.approx(expected)


def test_flat_and_empty_layers_give_no_nan():
    flat, empty = glcm_statistics(
        find_cliques(np.full((4, 4), 3), np.zeros((4, 4), int), 2, LEVELS)
    )
    assert flat.tolist() == [0, 1, 1, 1]
    assert empty.tolist() == [0, 1, 0, 0]
