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

HEALTHY_LIMIT = 2.0
"""Deviations from healthy past which a marker is simply abnormal."""
DR_FALSE_ALARMS = 0.08
"""The share of healthy training eyes that the screening threshold refers."""


def fit_classifier(cohort: Cohort) -> Classifier:
    cohort = cohort.rows(cohort.fittable & cohort.gradable)
    require_both_classes(cohort, MIN_PATIENTS)
    scaler = fit_scaler(cohort.features[:, 0])
    healthy_scaler = fit_scaler(
        cohort.features[cohort.diagnoses == Diagnosis.NO_DR, 0], HEALTHY_LIMIT
    )
    lesson = lesson_for(cohort, healthy_scaler, Diagnosis.DR, Diagnosis.NO_DR)
    fusion, log_odds = fit_fusion(lesson)
    threshold = np.quantile(probability(log_odds[~lesson.labels]), 1 - DR_FALSE_ALARMS)
    return Classifier(
        healthy_scaler=healthy_scaler,
        fusion=fusion,
        threshold=round(float(threshold), 4),
        scaler=scaler,
        differential=fit_differential(cohort, scaler),
        grader=fit_grader(cohort, scaler),
    )
