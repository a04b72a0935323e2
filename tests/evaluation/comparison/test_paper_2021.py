import numpy as np
import pytest

from octdr.anatomy import Layer
from octdr.classification.features import FEATURE_COUNT, PAPER, columns_of
from octdr.evaluation.comparison.paper_2021 import normalised
from octdr.markers import Marker

TRAINING = np.random.default_rng(0).uniform(1, 3, (50, FEATURE_COUNT))


def test_reflectivity_and_glcm_get_the_papers_scales():
    first_order, glcm = np.split(columns_of(Layer.ONL, Marker.REFLECTIVITY), [9])
    scaled, _ = normalised(TRAINING, TRAINING[:1])
    values = scaled[:, first_order]
    assert values.mean() + 1.96 * values.std() / np.sqrt(values.size) == pytest.approx(1)
    assert np.ptp(values / TRAINING[:, first_order]) == pytest.approx(0)
    assert scaled[:, glcm] == pytest.approx(TRAINING[:, glcm] / TRAINING[:, glcm].max(axis=0))


def test_thickness_is_no_logarithm_and_the_whole_retina_markers_are_gone():
    column = columns_of(Layer.GCL, Marker.THICKNESS)[0]
    scaled, _ = normalised(TRAINING, TRAINING[:1])
    assert np.corrcoef(scaled[:, column], np.exp(TRAINING[:, column]))[0, 1] == pytest.approx(1)
    assert scaled.shape[1] == PAPER.stop


def test_held_out_scans_set_no_scale():
    trained, tested = normalised(TRAINING, np.vstack([TRAINING[0], 3 * TRAINING[1]]))
    assert (trained == normalised(TRAINING, TRAINING[:1])[0]).all()
    assert (tested[0] == trained[0]).all()
