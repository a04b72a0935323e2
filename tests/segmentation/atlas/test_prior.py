import numpy as np

from octdr.segmentation.atlas import ShapeDatabase
from octdr.segmentation.atlas.database import COLUMNS, label_map
from octdr.segmentation.atlas.prior import ShapeModel

X = np.arange(COLUMNS, dtype=float)


def agreement(prior, boundaries):
    return np.mean(prior.probabilities.argmax(axis=1) == label_map(boundaries))


def test_a_database_scan_or_its_mirror_image_recalls_its_own_labels(database):
    model = ShapeModel(database)
    for columns in (slice(None), slice(None, None, -1)):
        prior = model.adapt(database.greys[3, :, columns], X)
        np.testing.assert_allclose(prior.probabilities.sum(axis=1), 1, atol=1e-5)
        assert agreement(prior, database.boundaries[3, :, columns]) > 0.93
        assert prior.resemblance.min() > 0.85


def test_the_prior_follows_a_shifted_input(database):
    single = ShapeDatabase(database.thickness, database.greys[:1], database.boundaries[:1])
    prior = ShapeModel(single).adapt(np.roll(single.greys[0], 2, axis=0), X)
    assert agreement(prior, single.boundaries[0] + 2) > agreement(prior, single.boundaries[0])


def test_noise_resembles_nothing_and_rules_no_label_out(database):
    noise = np.random.default_rng(0).integers(0, 64, database.greys.shape[1:], np.uint8)
    prior = ShapeModel(database).adapt(noise, X)
    assert prior.resemblance.max() < 0.2
    assert prior.probabilities.min() > 0
