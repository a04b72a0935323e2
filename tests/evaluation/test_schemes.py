from dataclasses import replace

import numpy as np
import pytest

from octdr.errors import DatasetError
from octdr.evaluation.schemes import held_out_sets, run_folds
from octdr.training.running import Runner
from tests.cohorts import made_up_cohort

COHORT = made_up_cohort()
CALLS = []


def shared_patients(training, held_out):
    CALLS.append(len(held_out))
    return set(training.patients) & set(held_out.patients)


@pytest.mark.parametrize(("scheme", "folds"), [("2", 2), ("10", 10), ("loso", 48), ("site", 2)])
def test_each_scan_is_held_out_once_and_its_patient_with_it(scheme, folds):
    # One patient is scanned at both sites.
    cohort = replace(COHORT, sites=np.where(np.arange(len(COHORT)) == 0, "a", COHORT.sites))
    tests = held_out_sets(cohort, scheme)
    assert (np.sum(tests, axis=0) == 1).all()
    assert run_folds("", shared_patients, cohort, tests, Runner(workers=1)) == [set()] * folds


def test_a_disease_is_held_out_whole():
    assert [set(COHORT.details[test]) for test in held_out_sets(COHORT, "disease")] == [
        {"amd"},
        {"hole"},
    ]


def test_folds_are_cached_until_the_data_changes(tmp_path):
    runner, tests = Runner(tmp_path, workers=1), held_out_sets(COHORT, "2")
    CALLS.clear()
    for cohort in (COHORT, COHORT, replace(COHORT, features=COHORT.features[::-1])):
        run_folds("", shared_patients, cohort, tests, runner)
    assert len(CALLS) == 4


def test_too_few_patients_for_the_folds_is_a_clear_error():
    with pytest.raises(DatasetError, match="Too few patients for 2-fold"):
        held_out_sets(made_up_cohort(patients=7), "2")
