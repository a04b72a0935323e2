"""Fits a whole classifier, thresholds included, on the scans that it is given and no others."""

import numpy as np

from octdr.classification import Classifier
from octdr.classification.models import probability
from octdr.training.cohort import Cohort
from octdr.training.differential import fit_differential
from octdr.training.fusion import fit_fusion
from octdr.training.grader import fit_grader
from octdr.training.learners import fit_scaler
from octdr.training.lessons import MIN_PATIENTS, lesson_for, require_both_classes
from octdr.training.manifest import Diagnosis

DR_FALSE_ALARMS = 0.08
"""The share of healthy training eyes that the screening threshold refers."""


def fit_classifier(cohort: Cohort) -> Classifier:
    cohort = cohort.rows(cohort.fittable & cohort.gradable)
    require_both_classes(cohort, MIN_PATIENTS)
    scaler = fit_scaler(cohort.features[:, 0])
    lesson = lesson_for(cohort, scaler, Diagnosis.DR, Diagnosis.NO_DR)
    fusion, log_odds = fit_fusion(lesson)
    threshold = np.quantile(probability(log_odds[~lesson.labels]), 1 - DR_FALSE_ALARMS)
    return Classifier(
        scaler=scaler,
        fusion=fusion,
        threshold=round(float(threshold), 4),
        differential=fit_differential(cohort, scaler),
        grader=fit_grader(cohort, scaler),
    )
