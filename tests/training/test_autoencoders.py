import numpy as np
import pytest

from octdr.classification.features import PAPER
from octdr.classification.models import cdf
from octdr.markers.macula import DECILES
from octdr.training.autoencoders import fit_deep_fusion, fit_encoders
from octdr.training.training_set import TrainingSet
from tests.cohorts import made_up_features

THIN = np.arange(120) % 2 == 1
SEEN = np.arange(120) < 80


@pytest.fixture(scope="module")
def features():
    """Rising percentiles about each scan's own level. Half the scans have a thin GCL."""
    rng = np.random.default_rng(0)
    features = made_up_features(rng, THIN.shape)
    for name in PAPER:
        features[name] = np.resize(4 * DECILES, features[name].shape[1]) + features[name][:, :1]
    features["GCL.thickness"][THIN] -= 5
    return features


@pytest.fixture(scope="module")
def encoders(features):
    return fit_encoders(features[SEEN])


def test_the_percentiles_of_a_uniform_marker_give_back_its_cdf():
    grid = np.array([-5, 0, 0.5, 3.7, 9.5, 10, 20])
    assert cdf(10 * DECILES, grid) == pytest.approx([0, 0, 0.05, 0.37, 0.95, 1, 1])


def test_a_marker_of_one_value_has_a_step_for_its_cdf():
    assert cdf(np.full(9, 2.0), np.array([1.9, 2.1])).tolist() == [0, 1]


def test_there_is_an_encoder_for_three_markers_of_each_layer(encoders):
    assert len({encoder.block for encoder in encoders}) == len(encoders) == 36
    assert sum(encoder.curves for encoder in encoders) == 12 * (1 + 2 + 1)
    assert {encoder.block for encoder in encoders} == {n for n in PAPER if "gibbs" not in n}


def test_a_code_keeps_what_is_needed_to_rebuild_an_unseen_cdf(features, encoders):
    encoder = encoders[0]
    curves = cdf(features[encoder.block][:, :9], encoder.grid)
    codes = np.column_stack([encoder(features), np.ones(len(features))])
    decoder = np.linalg.lstsq(codes[SEEN], curves[SEEN])[0]
    assert np.abs(codes[~SEEN] @ decoder - curves[~SEEN]).mean() < 0.02


def test_fusion_finds_a_change_in_one_layer_of_new_scans(features, encoders):
    examples = TrainingSet(features, THIN, np.ones(len(THIN)), np.arange(len(THIN)) // 2 % 4)
    model = fit_deep_fusion(encoders, examples.rows(SEEN))
    assert ((model(features[~SEEN])[:, 0] > 0) == THIN[~SEEN]).mean() >= 0.9
