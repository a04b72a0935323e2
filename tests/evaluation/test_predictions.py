from dataclasses import replace

import numpy as np
import pytest

from octdr.errors import DatasetError
from octdr.evaluation.predictions import Predictions, Scheme, run_folds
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
    tests = Scheme(scheme).held_out_sets(cohort)
    assert (np.sum(tests, axis=0) == 1).all()
    assert run_folds("", shared_patients, cohort, tests, Runner(workers=1)) == [set()] * folds


def test_a_disease_is_held_out_whole():
    assert [set(COHORT.details[test]) for test in Scheme("disease").held_out_sets(COHORT)] == [
        {"amd"},
        {"hole"},
    ]


def test_folds_are_cached_until_the_data_changes(tmp_path):
    runner, tests = Runner(tmp_path, workers=1), Scheme("2").held_out_sets(COHORT)
    CALLS.clear()
    for cohort in (COHORT, COHORT, replace(COHORT, features=COHORT.features[::-1])):
        run_folds("", shared_patients, cohort, tests, runner)
    assert len(CALLS) == 4


def test_too_few_patients_for_the_folds_is_a_clear_error():
    with pytest.raises(DatasetError, match="Too few patients for 2-fold"):
        Scheme("2").held_out_sets(made_up_cohort(patients=7))


def test_the_sites_of_a_pool_are_held_out_together():
    sites = np.array(["north", "south-1", "south-2", "west"])[np.arange(len(COHORT)) // 6 % 4]
    tests = Scheme("pool", pools=["South-*"]).held_out_sets(replace(COHORT, sites=sites))
    assert sorted(sorted(set(sites[test])) for test in tests) == [
        ["north"],
        ["south-1", "south-2"],
        ["west"],
    ]


def test_folds_join_in_the_cohorts_order():
    scores, gradable = np.arange(6) / 10, np.arange(6) != 4
    tests = [np.arange(6) % 3 == fold for fold in (2, 1)]
    folds = [Predictions.of_scores(scores[t], scores[t] > 0.15, gradable[t]) for t in tests]
    joined = Predictions.of_folds(folds, tests)
    assert joined.dr_probabilities.tolist() == [0.1, 0.2, 0.4, 0.5]
    assert joined.outcomes[:, 0].tolist() == ["no_dr", "dr", "ungradable", "dr"]
