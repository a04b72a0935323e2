import numpy as np
from scipy.special import softmax

from octdr.segmentation.atlas.joint import label_posterior
from octdr.segmentation.atlas.order import boundary_moments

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
