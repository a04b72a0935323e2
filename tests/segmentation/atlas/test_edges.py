import itertools

import numpy as np

from octdr.segmentation.atlas.edges import approximations, best_path, rising_edges, sample_rows


def test_each_plane_spreads_an_impulse_by_the_wavelets_variance():
    impulse = np.zeros((201, 1), np.float32)
    impulse[100] = 1
    planes = approximations(impulse, 4)[..., 0]
    np.testing.assert_allclose(planes @ (np.arange(201) - 100) ** 2, [1, 5, 21, 85], rtol=1e-5)


def test_a_step_outweighs_a_brighter_thin_line():
    column = np.zeros((200, 1), np.float32)
    column[50], column[120:] = 2, 1
    assert rising_edges(column, range(1)).argmax() < 51
    assert rising_edges(column, range(4)).argmax() in (119, 120)


def test_a_falling_edge_is_not_a_rising_one():
    column = (np.arange(60) < 30).astype(np.float32)[:, None]
    assert not rising_edges(column, range(3)).any()


def test_the_path_is_the_best_of_all_paths():
    score = np.random.default_rng(3).random((5, 5))
    score /= np.median(score.max(axis=0))

    def total(path):
        return score[path, range(5)].sum() - 0.1 * (np.diff(path) ** 2).sum()

    best = max(itertools.product(range(5), repeat=5), key=total)
    assert best != tuple(score.argmax(axis=0))
    assert tuple(best_path(score, 0.1)) == best


def test_rows_are_sampled_column_by_column():
    image = np.array([[0, 10], [2, 30]], np.float32)
    rows = np.array([[0.5, 0.25], [9, -9]])
    np.testing.assert_allclose(sample_rows(image, rows), [[1, 15], [2, 10]])
