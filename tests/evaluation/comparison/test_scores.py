import numpy as np
import pytest

from octdr.evaluation.comparison.answers import DEFAULT, Family, answers_of
from octdr.evaluation.comparison.scores import compare_on
from tests.cohorts import made_up_cohort


def test_a_method_that_reads_the_site_wins_nothing_within_sites():
    cohort = made_up_cohort(patients=40, diagnoses=("no_dr", "dr"))
    dr = cohort.diagnoses == "dr"
    rows = (dr == (cohort.sites == "a")) | (np.arange(len(cohort)) < 40)
    method_answers = [
        answers_of(Family.MARKER, "site", (cohort.sites == "a") * 1.0, cohort),
        answers_of(Family.METHOD, DEFAULT, dr * 1.0, cohort),
    ]
    default, site = compare_on("all", cohort, rows, dr, method_answers).scores
    assert (site.auc.value, site.sensitivity.value, site.specificity.value) == (0.8, 0.8, 0.8)
    assert (site.auc_within_sites.value, site.against_default.value) == (0.5, -0.5)
    assert (default.accuracy.value, default.against_default) == (1, None)


def test_an_ungradable_scan_counts_as_wrong():
    cohort = made_up_cohort(patients=5, diagnoses=("no_dr", "dr"))
    cohort.gradable_views[[0, 2]] = False
    dr = cohort.diagnoses == "dr"
    method_answers = [answers_of(Family.METHOD, DEFAULT, dr * 1.0, cohort)]
    (score,) = compare_on("all", cohort, np.ones(len(cohort), bool), dr, method_answers).scores
    measured = [score.sensitivity, score.specificity, score.f1, score.accuracy]
    assert [estimate.value for estimate in measured] == pytest.approx([0.9] * 4)
