import numpy as np
import pytest
from scipy import stats

from octdr.segmentation.atlas.intensity import Mixture, fit_lcdg, fit_mixture, refine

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
