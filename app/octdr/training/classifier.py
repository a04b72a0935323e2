"""Fits a whole classifier, thresholds included, on the scans that it is given and no others."""

import numpy as np

from octdr.arrays import Floats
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
    require_both_classes(cohort, MIN_PATIENTS)
    cohort = cohort.rows(cohort.fittable & cohort.gradable)
    scaler = fit_scaler(cohort.features[:, 0])
    healthy = cohort.diagnoses == Diagnosis.NO_DR
    healthy_scaler = fit_scaler(cohort.features[healthy, 0], HEALTHY_LIMIT)
    lesson = lesson_for(cohort, healthy_scaler, Diagnosis.DR, Diagnosis.NO_DR)
    fusion, log_odds = fit_fusion(lesson)
    return Classifier(
        healthy_scaler=healthy_scaler,
        fusion=fusion,
        threshold=screening_threshold(log_odds[~lesson.labels]),
        scaler=scaler,
        differential=fit_differential(cohort, scaler),
        grader=fit_grader(cohort, scaler),
    )


def screening_threshold(healthy_log_odds: Floats) -> float:
    """Never above one half: an eye that more likely has DR than not is always referred."""
    threshold = float(np.quantile(probability(healthy_log_odds), 1 - DR_FALSE_ALARMS))
    return min(round(threshold, 4), 0.5)
