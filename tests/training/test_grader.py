from dataclasses import replace

import numpy as np
import pytest

from octdr.classification.features import PAPER
from octdr.training.fitting import fit_grader, gradable_labels
from tests.cohorts import made_up_cohort


def graded_cohort(names, patients=12):
    cohort = made_up_cohort(patients, diagnoses=names)
    return replace(cohort, grades=cohort.diagnoses, diagnoses=np.full(len(cohort), "dr"))


@pytest.mark.parametrize("names", [("subclinical", "mild_moderate"), ("c", "a", "b")])
def test_new_patients_get_their_grade(names):
    cohort = graded_cohort(names)
    seen = np.arange(len(cohort)) < 2 * len(cohort) / 3
    grader = fit_grader(cohort.rows(seen))
    chances = grader(cohort.features[~seen, 0])
    assert grader.labels == sorted(names)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (np.array(grader.labels)[chances.argmax(axis=1)] == cohort.grades[~seen]).all()
    assert not set(grader.scores.names) & set(PAPER)


def test_a_grade_needs_five_patients_however_many_scans_they_have():
    cohort = graded_cohort(("mild", "severe"), patients=5)
    assert gradable_labels(cohort) == ["mild", "severe"]
    fewer = cohort.rows(cohort.patients != "1")
    assert gradable_labels(fewer) == ["mild"]
    assert fit_grader(fewer) is None
