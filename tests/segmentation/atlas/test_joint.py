import itertools

import numpy as np
from scipy.special import softmax

from octdr.segmentation.atlas.joint import (
    boundary_moments,
    label_posterior,
    neighbour_support,
    ordered_posterior,
    potentials,
)

ROWS = np.arange(60)


def three_bands():
    """Noisy bands that meet at rows 22.5 and 42.5, and a vague prior that is 2 rows out."""
    levels = np.array([10, 40, 22])[np.searchsorted([22.5, 42.5], ROWS)]
    noise = np.random.default_rng(0).normal(0, 3, (len(ROWS), 30))
    prior = softmax(-(((ROWS[:, None] - [10.5, 30.5, 50.5]) / 10) ** 2), axis=1)
    greys = np.clip(levels[:, None] + noise, 0, 63).astype(np.uint8)
    return greys, np.repeat(prior[..., None], 30, axis=2).astype(np.float32)


def test_intensity_corrects_a_misplaced_prior():
    rows, _ = boundary_moments(label_posterior(*three_bands()))
    np.testing.assert_allclose(rows.mean(axis=1), [22.5, 42.5], atol=0.3)


def test_neighbours_carry_a_boundary_across_a_blank_column():
    greys, prior = three_bands()
    greys[:, 15] = 63
    rows, _ = boundary_moments(label_posterior(greys, prior))
    np.testing.assert_allclose(rows[:, 15], [22.5, 42.5], atol=1)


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


def test_agrees_with_listing_every_orderly_labelling():
    rows, labels = 8, 4
    log_odds = np.random.default_rng(0).normal(0, 1.5, (rows, labels))
    cuts = np.array(list(itertools.combinations(np.arange(rows - 1) + 0.5, labels - 1)))
    labellings = np.array([np.searchsorted(cut, range(rows)) for cut in cuts])
    chances = np.exp(log_odds[range(rows), labellings].sum(axis=1))
    chances /= chances.sum()

    posterior = ordered_posterior(log_odds[..., None])
    expected = np.tensordot(chances, np.eye(labels)[labellings], axes=1)
    np.testing.assert_allclose(posterior[..., 0], expected, atol=1e-6)
    mean, spread = (moment[:, 0] for moment in boundary_moments(posterior))
    np.testing.assert_allclose(mean, chances @ cuts, atol=1e-5)
    np.testing.assert_allclose(spread**2, chances @ (cuts - mean) ** 2, atol=1e-4)


def test_order_holds_against_overwhelming_evidence_for_the_reverse():
    upside_down = np.eye(14)[np.arange(160)[::-1] * 14 // 160]
    rows, _ = boundary_moments(ordered_posterior(1000 * upside_down[..., None]))
    assert (np.diff(rows, axis=0) > 0.999).all()
