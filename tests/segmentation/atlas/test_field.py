import numpy as np

from octdr.segmentation.atlas.field import neighbour_support, potentials


def test_two_flat_layers_worked_by_hand():
    # Chance agreement is 1/2. Pairs agree always across, and in 2 of 3 steps down.
    labels = np.repeat([[0], [0], [1], [1]], 3, axis=1)
    expected = [[1 / 6] * 3, [1 / 2, 0, 1 / 2], [1 / 6] * 3]
    np.testing.assert_allclose(potentials(labels), expected, atol=1e-6)


def test_slanted_stripes_attract_along_the_slant_only():
    kernel = potentials(np.subtract.outer(range(9), range(9)) % 3)
    np.testing.assert_allclose(kernel, np.diag([1, 1 / 3, 1]) - 1 / 3, atol=1e-6)


def test_independent_labels_have_no_potential():
    labels = np.random.default_rng(0).integers(0, 5, (200, 200))
    assert np.abs(potentials(labels)).max() < 0.01


def test_support_is_the_sum_over_the_eight_neighbours_with_that_label():
    labels = np.array([[0, 0, 0], [1, 0, 1], [1, 1, 0]])
    posterior = np.eye(2, dtype=np.float32)[labels].transpose(0, 2, 1)
    kernel = np.array([[1, 2, 4], [8, 0, 8], [4, 2, 1]], np.float32)
    assert neighbour_support(posterior, kernel)[1, :, 1].tolist() == [1 + 2 + 4 + 1, 8 + 8 + 4 + 2]
