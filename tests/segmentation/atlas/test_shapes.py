import io

import numpy as np
import pytest

from octdr.errors import BundleError
from octdr.segmentation.atlas import ShapeDatabase
from octdr.segmentation.atlas.shapes import COLUMNS, LABELS, ROWS, ShapeModel, label_map

X = np.arange(COLUMNS, dtype=float)


def archive(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def test_survives_a_round_trip(database):
    data = database.to_bytes()
    assert len(data) < 1_500_000
    np.testing.assert_equal(vars(ShapeDatabase.from_bytes(data)), vars(database))


def test_damaged_files_are_refused(database):
    arrays = vars(database)
    for data in (
        b"",
        database.to_bytes()[:-500],
        archive(greys=database.greys),
        archive(**arrays | {"greys": database.greys[:, :50]}),
        archive(**arrays | {"thickness": database.thickness.astype(object)}),
    ):
        with pytest.raises(BundleError, match="Build it again"):
            ShapeDatabase.from_bytes(data)


def test_each_label_fills_the_rows_between_its_boundaries():
    labels = label_map(9.5 + 3 * np.arange(13.0)[:, None])[:, 0]
    assert labels.tolist() == np.repeat(range(LABELS), [10, *[3] * 12, ROWS - 46]).tolist()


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
