import numpy as np
import pytest

from octdr.evaluation.comparison.opinions import Family, joined_folds, opinion_of, plain_lesson
from tests.cohorts import made_up_cohort


def test_folds_join_in_the_cohorts_order_with_an_ungradable_scan_at_its_threshold():
    cohort = made_up_cohort(patients=1)
    cohort.features[4] = np.nan
    tests, scores = [np.arange(6) % 3 == fold for fold in (2, 1)], np.arange(6) / 10
    folds = [opinion_of(Family.METHOD, "m", scores[t], cohort.rows(t), 0.15) for t in tests]
    joined = joined_folds(folds, tests)
    assert joined.scores.tolist() == [0.1, 0.2, 0.15, 0.5]
    assert joined.says_yes[[0, 1, 3]].tolist() == [False, True, True]


def test_a_plain_lesson_evens_the_classes_and_keeps_a_patient_in_one_fold():
    cohort = made_up_cohort()
    dr = cohort.diagnoses == "dr"
    lesson = plain_lesson(cohort, dr)
    assert lesson.weights[dr].sum() == pytest.approx(lesson.weights[~dr].sum())
    assert (lesson.folds[::2] == lesson.folds[1::2]).all()
    assert set(lesson.folds[dr]) == {0, 1, 2, 3}
