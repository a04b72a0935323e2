import numpy as np
import pytest

from octdr.evaluation.comparison.answers import Family, answers_of, joined_folds
from octdr.training.training_set import plain_set
from tests.cohorts import made_up_cohort


def test_folds_join_in_the_cohorts_order_with_an_ungradable_scan_at_its_threshold():
    cohort = made_up_cohort(patients=1)
    cohort.gradable_views[4] = False
    tests, scores = [np.arange(6) % 3 == fold for fold in (2, 1)], np.arange(6) / 10
    folds = [answers_of(Family.METHOD, "m", scores[t], cohort.rows(t), 0.15) for t in tests]
    joined = joined_folds(folds, tests)
    assert joined.scores.tolist() == [0.1, 0.2, 0.15, 0.5]
    assert joined.says_yes[[0, 1, 3]].tolist() == [False, True, True]


def test_a_plain_set_evens_the_classes_and_keeps_a_patient_in_one_fold():
    cohort = made_up_cohort()
    dr = cohort.diagnoses == "dr"
    examples = plain_set(cohort, dr)
    assert examples.weights[dr].sum() == pytest.approx(examples.weights[~dr].sum())
    assert (examples.folds[::2] == examples.folds[1::2]).all()
    assert set(examples.folds[dr]) == {0, 1, 2, 3}
