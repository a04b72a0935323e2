import itertools

import numpy as np

from octdr.segmentation.atlas.order import boundary_moments, ordered_posterior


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
