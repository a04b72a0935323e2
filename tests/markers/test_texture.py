import numpy as np
import pytest
from skimage.feature import graycomatrix, graycoprops

from octdr.markers.texture import (
    OFFSETS,
    analytical_potentials,
    find_cliques,
    gibbs_energy,
    glcm_statistics,
)

LEVELS = 8


def cliques_of(grey, layers=1):
    grey = np.array(grey, np.uint8)
    first_rows = np.tile([0] + [len(grey)] * layers, (grey.shape[1], 1)).T
    return find_cliques(grey, first_rows, levels=2)


def test_one_row_worked_out_on_paper():
    # 0 0 1 1 has the pairs 00, 01 and 11: f = [[1/3, 1/6], [1/6, 1/3]] and f(q) = 1/2.
    cliques = cliques_of([[0, 0, 1, 1]])
    across = analytical_potentials(cliques)[OFFSETS.index((0, 1)), 0]
    assert across == pytest.approx(np.array([[1, -1], [-1, 1]]) / 12)
    energy = gibbs_energy(cliques)[0]
    assert energy == pytest.approx([1 / 12, -1 / 12, 1 / 12, 0])
    equation_4 = 2 * (1 / 3) * (1 / 12) + 2 * (1 / 6) * (-1 / 12)
    assert energy[:3].mean() == pytest.approx(equation_4)


def test_a_chessboard_is_fully_predictable_in_every_direction():
    board = np.indices((41, 41)).sum(axis=0) % 2
    assert gibbs_energy(cliques_of(board)) == pytest.approx(0.25, abs=1e-3)


def test_independent_pixels_and_a_vanished_layer_have_no_energy():
    energy = gibbs_energy(cliques_of(np.random.default_rng(0).integers(0, 2, (200, 200)), 2))
    assert energy[0].mean() == pytest.approx(0, abs=1e-3)
    assert (energy[1] == 0).all()


def test_each_layer_matches_scikit_image_on_its_own_pixels():
    grey = np.random.default_rng(0).integers(0, 4, (30, 40)) + np.arange(40) // 10
    first_rows = np.tile([3, 12, 24], (40, 1)).T
    statistics = glcm_statistics(find_cliques(grey.astype(np.uint8), first_rows, LEVELS))

    for found, rows in zip(statistics, (grey[3:12], grey[12:24]), strict=True):
        each = graycomatrix(rows.astype(np.uint8), [1], np.arange(4) * np.pi / 4, LEVELS, True)
        matrix = each.sum(axis=3, keepdims=True)
        expected = [graycoprops(matrix, name).item() for name in ("contrast", "correlation", "ASM")]
        # scikit-image divides by 1 + (i - j)², the paper by 1 + |i - j|.
        gap = np.abs(np.subtract.outer(range(LEVELS), range(LEVELS)))
        expected.append((matrix[:, :, 0, 0] / (1 + gap)).sum() / matrix.sum())
        assert found == pytest.approx(expected)


def test_flat_and_empty_layers_give_no_nan():
    flat, empty = glcm_statistics(cliques_of(np.ones((4, 4)), layers=2))
    assert flat.tolist() == [0, 1, 1, 1]
    assert empty.tolist() == [0, 1, 0, 0]
