from dataclasses import replace

import numpy as np
import pytest

from octdr.evaluation.display import evaluation_page
from octdr.evaluation.evaluate import cross_validate
from octdr.evaluation.predictions import Scheme
from octdr.training.running import Runner
from tests.cohorts import made_up_cohort

RUNNER = Runner(workers=1)


@pytest.fixture(scope="module")
def report(bundle):
    """Easy labels, a background that gives them away, and one DR scan that is ungradable."""
    cohort = made_up_cohort()
    cohort.gradable_views[2] = False
    cohort.backgrounds[cohort.diagnoses == "dr"] += 5
    problems = np.where(cohort.gradable, "", "low_signal")
    cohort = replace(cohort, problems=problems, paths=np.char.add("<b>", cohort.paths))
    return cross_validate(cohort, Scheme("2"), bundle, RUNNER)


def test_an_ungradable_scan_counts_as_wrong(report):
    overall = report.figures[0]
    assert (overall.dr_scans, overall.dr_patients, overall.ungradable) == (32, 16, 1)
    assert overall.sensitivity.value == pytest.approx(31 / 32, abs=1e-4)
    assert overall.auc.value > 0.98
    assert (report.scans[2].outcome, report.scans[2].dr_probability) == ("ungradable", None)


def test_each_site_and_grade_is_reported(report):
    assert [figures.group for figures in report.figures] == [
        "all",
        "site a",
        "site b",
        "mild",
        "severe",
    ]


def test_a_background_that_shows_the_label_is_called_out(report):
    assert report.warnings[0].startswith("all: the labels can be read off the scanner")


def test_the_page_has_plots_and_keeps_file_names_as_text(report):
    page = evaluation_page(report, {})
    assert page.count("<svg") == 2 * len(report.figures)
    assert "&lt;b&gt;2" in page
    assert "<b>" not in page


def test_labels_that_only_a_patients_other_scan_could_tell_score_as_chance(bundle):
    cohort = made_up_cohort(patients=30, effect=0, diagnoses=("no_dr", "dr"))
    report = cross_validate(cohort, Scheme("2"), bundle, RUNNER)
    assert report.figures[0].auc.low < 0.5 < report.figures[0].auc.high
    assert report.warnings == []


def test_a_site_left_out_has_its_specificity_and_each_grades_sensitivity(bundle):
    cohort = made_up_cohort(diagnoses=("no_dr", "dr"))
    cohort = replace(cohort, grades=np.where(cohort.diagnoses == "dr", "oedema", ""))
    cohort.gradable_views[np.flatnonzero((cohort.sites == "a") & (cohort.grades != ""))[:2]] = False
    figures = {f.group: f for f in cross_validate(cohort, Scheme("site"), bundle, RUNNER).figures}
    a, b = figures["oedema, site a"], figures["oedema, site b"]
    assert (a.dr_scans, a.no_dr_scans, a.sensitivity.value, b.sensitivity.value) == (
        16,
        16,
        0.875,
        1,
    )
    assert a.specificity == figures["site a"].specificity
