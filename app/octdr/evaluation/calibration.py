"""Calibrates a classifier to a site, and measures what the site may expect of it."""

from dataclasses import replace

import numpy as np

from octdr.classification import Classifier
from octdr.evaluation.figures import score_group
from octdr.evaluation.predictions import Predictions, join_folds, judge_cohort
from octdr.evaluation.tables import shown
from octdr.training.calibration import calibrate, require_healthy
from octdr.training.cohort import Cohort
from octdr.training.folds import deal_folds
from octdr.training.manifest import Diagnosis

FOLDS = 10


def calibrate_and_measure(classifier: Classifier, cohort: Cohort) -> tuple[Classifier, str]:
    """The new classifier, and an account of it for the model card."""
    require_healthy(classifier, cohort)

    def predict(model: Classifier, scans: Cohort) -> Predictions:
        return judge_cohort(model, scans, controls=np.full(len(scans), np.nan))

    folds = deal_folds(cohort.patients, cohort.strata, FOLDS)
    tests = [folds == fold for fold in range(FOLDS)]
    held_out = [predict(calibrate(classifier, cohort.rows(~t)), cohort.rows(t)) for t in tests]
    scored = cohort.diagnoses != Diagnosis.OTHER
    before, after = (
        score_group("", cohort.rows(scored), predictions.rows(scored))
        for predictions in (predict(classifier, cohort), join_folds(held_out, tests))
    )
    calibrated = calibrate(classifier, cohort)
    summary = (
        f"Calibrated on {after.no_dr_scans} no_dr scans of {after.no_dr_patients} patients and "
        f"{after.dr_scans} dr scans. The threshold went from {classifier.threshold} to "
        f"{calibrated.threshold}. Specificity was {shown(before.specificity, True)}; in {FOLDS} "
        f"folds by patient, expect {shown(after.specificity, True)}. "
    )
    summary += (
        f"Sensitivity was {shown(before.sensitivity, True)}; expect "
        f"{shown(after.sensitivity, True)}."
        if after.sensitivity
        else "With no dr scans, the cost in sensitivity was not measured."
    )
    summary += (
        " Higher thresholds miss more of the disease that has no finding, such as early DR and "
        "small drusen. The card's other figures are from before calibration."
    )
    return replace(calibrated, trained_on=[*classifier.trained_on, *cohort.short_digests]), summary
