import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from octdr.evaluation import metrics
from tests.cohorts import made_up_cohort

RNG = np.random.default_rng(0)
POSITIVE = RNG.random(80) < 0.4
SCORES = np.clip(RNG.normal(0.35 + 0.3 * POSITIVE, 0.25), 0, 1).round(1)
COUNTS = metrics.resample_patients(np.repeat(np.arange(40), 2).astype(str))


def test_auc_and_f1_match_scikit_learn_on_resamples_with_ties():
    called = SCORES > 0.5
    aucs = metrics.auc(COUNTS, SCORES, POSITIVE)
    f1s = metrics.f1(COUNTS, called == POSITIVE, POSITIVE)
    for counts, auc, f1 in zip(COUNTS[:5], aucs, f1s, strict=False):
        assert auc == pytest.approx(roc_auc_score(POSITIVE, SCORES, sample_weight=counts))
        assert f1 == pytest.approx(f1_score(POSITIVE, called, sample_weight=counts))


def test_patients_are_resampled_whole():
    assert (COUNTS[:, ::2] == COUNTS[:, 1::2]).all()
    interval = metrics.estimate(metrics.mean(COUNTS, np.repeat(np.arange(40) % 2, 2)))
    assert interval.value == 0.5
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * 0.5 / np.sqrt(40), abs=0.03)


def test_calibration_error_worked_out_on_paper():
    probabilities = np.array([0.25] * 4 + [0.9] * 4)
    positive = np.array([1, 0, 0, 0, 1, 1, 0, 0], bool)
    error = metrics.calibration_error(np.ones((1, 8)), probabilities, positive)
    assert error == pytest.approx([0.2])


def test_one_class_has_no_auc():
    assert metrics.estimate(metrics.auc(COUNTS, SCORES, np.ones(80, bool))) is None


def test_a_pool_holds_the_dr_and_healthy_scans_of_its_sites():
    cohort = made_up_cohort()
    pooled = cohort.rows(metrics.dr_groups(cohort, ["A*"])["sites A*"])
    assert (set(pooled.sites), set(pooled.diagnoses), len(pooled)) == ({"a"}, {"dr", "no_dr"}, 32)
