import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from octdr.segmentation.atlas.joint import (
    Mixture,
    boundary_moments,
    fit_lcdg,
    fit_mixture,
    label_posterior,
    neighbour_support,
    ordered_posterior,
    potentials,
    refine,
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


LEVELS = 64


def histogram(samples):
    greys = np.clip(samples.round(), 0, LEVELS - 1).astype(int)
    return np.bincount(greys, minlength=LEVELS)[None] / len(greys)


def mixture(weights, means, spreads):
    return Mixture(*np.array([[weights], [means], [spreads]], float))


def test_a_discrete_gaussian_is_a_rounded_and_clipped_normal():
    observed = histogram(np.random.default_rng(0).normal(58, 6, 400_000))
    np.testing.assert_allclose(mixture([1], [58], [6]).density(LEVELS), observed, atol=2e-3)


def test_em_recovers_a_known_mixture():
    rng = np.random.default_rng(0)
    samples = np.concatenate([rng.normal(15, 3, 30_000), rng.normal(40, 5, 70_000)])
    fitted = fit_mixture(histogram(samples), 2)
    np.testing.assert_allclose(fitted.weights, [[0.3, 0.7]], atol=0.01)
    np.testing.assert_allclose(fitted.means, [[15, 40]], atol=0.15)
    np.testing.assert_allclose(fitted.spreads, [[3, 5]], atol=0.15)


def test_modified_em_moves_a_negative_component_into_a_known_notch():
    notched = mixture([1.1, -0.1], [30, 33], [9, 2]).density(LEVELS)
    fitted = refine(mixture([1.08, -0.08], [30, 32], [9, 2.5]), notched)
    assert fitted.weights[0, 1] < 0
    assert fitted.means[0, 1] == pytest.approx(33, abs=0.3)


@pytest.mark.parametrize(
    "shape", [stats.gamma(2, 5, 5), stats.uniform(10, 40), stats.laplace(30, 4)]
)
def test_signed_components_reduce_a_gaussians_misfit(shape):
    observed = histogram(shape.rvs(200_000, random_state=0))
    lcdg = fit_lcdg(observed)
    misfit, plain = (
        np.abs(m.density(LEVELS) - observed).sum() for m in (lcdg, fit_mixture(observed, 1))
    )
    assert misfit < 0.6 * plain
    assert (lcdg.weights < 0).any()
    assert lcdg.weights.sum() == pytest.approx(1, abs=0.01)


def test_empty_and_single_level_histograms_give_finite_densities():
    density = fit_lcdg(np.vstack([np.zeros(LEVELS), np.eye(LEVELS)[20]])).density(LEVELS)
    assert np.isfinite(density).all()
    assert density[1].argmax() == 20
