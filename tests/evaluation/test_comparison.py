"""Whole comparisons are slow, so tests/cli/test_grades.py runs the only one with real fits."""

from dataclasses import replace

import numpy as np
import pytest

from octdr.evaluation import comparison
from octdr.evaluation.comparison import DEFAULT, Variant, compare_on
from octdr.evaluation.predictions import Predictions, Scheme
from octdr.training.fitting import gradable_labels
from octdr.training.running import Runner
from tests.cohorts import made_up_cohort


def saying(yes, cohort):
    return Predictions.of_scores(yes * 1.0, yes, cohort.gradable)


def tell_the_truth(training, held_out):
    assert not np.isin(held_out.patients, training.patients).any()
    graders = {
        Variant("grader", DEFAULT, grade): saying(held_out.grades == grade, held_out)
        for grade in gradable_labels(training)
    }
    return {Variant("method", DEFAULT): saying(held_out.diagnoses == "dr", held_out), **graders}


@pytest.fixture
def compare(monkeypatch):
    monkeypatch.setattr(comparison, "predict_variants", tell_the_truth)
    return lambda cohort, scheme: comparison.compare(
        cohort, Scheme(scheme).held_out_sets(cohort), Runner(workers=1)
    )


@pytest.mark.parametrize("scheme", ["2", "loso"])
def test_each_answer_is_scored_against_its_own_scan_and_other_diseases_are_not(compare, scheme):
    compared = compare(replace(made_up_cohort(patients=20), fittable=np.arange(120) >= 12), scheme)
    sizes = {c.group: (c.positive_scans, c.negative_scans) for c in compared.detection}
    assert sizes == {
        "all": (40, 40),
        "mild": (20, 20),
        "severe": (20, 20),
        "test-only sites": (4, 4),
    }
    assert [group.group for group in compared.grading] == ["mild"]
    for group in compared.detection + compared.grading:
        assert group.scores[0].accuracy.value == 1


def test_a_grade_that_some_fold_could_not_learn_is_not_graded(compare):
    compared = compare(made_up_cohort(patients=20), "site")
    assert (len(compared.detection), compared.grading) == (3, [])


def test_a_method_that_reads_the_site_wins_nothing_within_sites():
    cohort = made_up_cohort(patients=40, diagnoses=("no_dr", "dr"))
    dr = cohort.diagnoses == "dr"
    rows = (dr == (cohort.sites == "a")) | (np.arange(len(cohort)) < 40)
    variants = {
        Variant("marker", "site"): saying(cohort.sites == "a", cohort),
        Variant("method", DEFAULT): saying(dr, cohort),
    }
    default, site = compare_on("all", cohort, rows, dr, variants).scores
    assert (site.auc.value, site.sensitivity.value, site.specificity.value) == (0.8, 0.8, 0.8)
    assert (site.auc_within_sites.value, site.against_default.value) == (0.5, -0.5)
    assert (default.accuracy.value, default.against_default) == (1, None)


def test_an_ungradable_scan_counts_as_wrong():
    cohort = made_up_cohort(patients=5, diagnoses=("no_dr", "dr"))
    cohort.gradable_views[[0, 2]] = False
    dr = cohort.diagnoses == "dr"
    variants = {Variant("method", DEFAULT): saying(dr, cohort)}
    (score,) = compare_on("all", cohort, np.ones(len(cohort), bool), dr, variants).scores
    measured = [score.sensitivity, score.specificity, score.f1, score.accuracy]
    assert [estimate.value for estimate in measured] == pytest.approx([0.9] * 4)


def test_an_ungradable_scan_is_scored_at_the_threshold():
    cohort = made_up_cohort(patients=1)
    cohort.gradable_views[4] = False
    predictions = comparison.thresholded(np.arange(6) / 10, cohort, 0.15)
    assert predictions.dr_probabilities.tolist() == [0, 0.1, 0.2, 0.3, 0.15, 0.5]
    assert predictions.outcomes[:, 0].tolist() == ["no_dr", "no_dr", "dr", "dr", "ungradable", "dr"]
