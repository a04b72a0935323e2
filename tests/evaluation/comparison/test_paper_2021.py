import numpy as np
import pytest

from octdr.classification.features import as_features
from octdr.evaluation.comparison.paper_2021 import normalised

VALUES = np.random.default_rng(0).uniform(1, 3, (50, 13))
TRAINING = as_features({"ONL.reflectivity": VALUES, "GCL.thickness": VALUES[:, :9]})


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
