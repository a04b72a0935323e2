from functools import partial

import numpy as np
import pytest

from octdr.classification.features import PAPER
from octdr.classification.models import cdf
from octdr.markers.macula import DECILES
from octdr.training.cohort import TrainingSet
from octdr.training.papers import (
    SVM_RIVALS,
    Level,
    fit_deep_fusion,
    fit_encoders,
    fusions,
    normalised,
    rival,
    stack,
    vote,
)
from tests.cohorts import as_features, made_up_features

THIN = np.arange(120) % 2 == 1
SEEN = np.arange(120) < 80
VALUES = np.random.default_rng(0).uniform(1, 3, (50, 13))
TRAINING = as_features({"ONL.reflectivity": VALUES, "GCL.thickness": VALUES[:, :9]})
LEARNERS = fusions(30) | {name: partial(rival, each) for name, each in SVM_RIVALS.items()}
LABELS = np.arange(40) % 2 == 1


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


def test_reflectivity_and_glcm_get_the_papers_scales():
    scaled, _ = normalised("ONL.reflectivity", TRAINING, TRAINING[:1])
    values = scaled[:, :9]
    assert values.mean() + 1.96 * values.std() / np.sqrt(values.size) == pytest.approx(1)
    assert np.ptp(values / VALUES[:, :9]) == pytest.approx(0)
    assert scaled[:, 9:] == pytest.approx(VALUES[:, 9:] / VALUES[:, 9:].max(axis=0))


def test_thickness_is_no_logarithm():
    scaled, _ = normalised("GCL.thickness", TRAINING, TRAINING[:1])
    assert np.corrcoef(scaled[:, 0], np.exp(VALUES[:, 0]))[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("name", TRAINING.dtype.names)
def test_held_out_scans_set_no_scale(name):
    held_out = TRAINING[:2].copy()
    held_out[name][1] *= 3
    trained, tested = normalised(name, TRAINING, held_out)
    assert (trained == normalised(name, TRAINING, TRAINING[:1])[0]).all()
    assert (tested[0] == trained[0]).all()


def level_of(inputs, tested):
    return Level(TrainingSet(inputs, LABELS, np.ones(40), np.arange(40) // 10), tested)


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_separates_probabilities_that_barely_differ(name):
    inputs = 0.48 + 0.04 * LABELS[:, None] + np.random.default_rng(0).normal(0, 0.005, (40, 4))
    trained, tested = LEARNERS[name](level_of(inputs, np.array([[0.48] * 4, [0.52] * 4])))
    assert ((trained[:, 0] > 0.5) == LABELS).all()
    assert 0 <= tested[0, 0] < 0.5 < tested[1, 0] <= 1


def test_the_majority_wins_and_the_mean_breaks_a_tie():
    tested = [[0.51, 0.51, 0.51, 0], [1, 0.49, 0.49, 0.49], [0.9, 0.9, 0.4, 0.4], [0.6, 0.6, 0, 0]]
    _, shares = vote(level_of(np.zeros((40, 4)), np.array(tested)))
    assert (shares[:, 0] >= 0.5).tolist() == [True, False, True, False]


def test_the_next_stage_learns_from_answers_about_unseen_scans():
    noise = np.random.default_rng(0).normal(size=(40, 12))
    forests = stack(level_of(noise, noise), LEARNERS["random forest"], np.split(np.arange(12), 2))
    assert ((forests.tested > 0.5) == LABELS[:, None]).mean() > 0.95
    assert ((forests.examples.inputs > 0.5) == LABELS[:, None]).mean() < 0.7
