"""Fits the tests for disease that is not DR. Their limits come from out-of-fold scores."""

import numpy as np

from octdr.arrays import Floats
from octdr.classification.differential import Differential, Range
from octdr.classification.features import RETINA
from octdr.classification.models import Linear, Scaler
from octdr.training.cohort import Cohort
from octdr.training.folds import deal_folds
from octdr.training.learners import fit_svm_with_odds
from octdr.training.lessons import INNER_FOLDS, MIN_PATIENTS, lesson_for
from octdr.training.manifest import Diagnosis

PENALTY = 300.0
HEALTHY_FALSE_ALARMS = 0.01
DR_OUTLIERS = 0.02
"""The share of DR beyond each end of a marker's range, and beyond the limit on their sum."""


def fit_differential(cohort: Cohort, scaler: Scaler) -> Differential | None:
    if cohort.patient_count(cohort.diagnoses == Diagnosis.OTHER) < MIN_PATIENTS:
        return None
    against_health = lesson_for(cohort, scaler, Diagnosis.OTHER, Diagnosis.NO_DR)
    health, odds = fit_svm_with_odds(against_health, PENALTY)
    alarm = np.quantile(odds[~against_health.labels], 1 - HEALTHY_FALSE_ALARMS)
    against_dr = lesson_for(cohort, scaler, Diagnosis.OTHER, Diagnosis.DR)
    not_dr, _ = fit_svm_with_odds(against_dr.reading(against_dr.inputs[:, RETINA]), PENALTY)

    dr = cohort.rows(cohort.diagnoses == Diagnosis.DR)
    markers, folds = dr.features[:, 0, RETINA], deal_folds(dr.patients, dr.strata, INNER_FOLDS)
    excess = [_range(markers[folds != fold]).excess(markers[folds == fold]) for fold in set(folds)]
    return Differential(
        not_healthy=Linear(health.weights, health.bias - alarm),
        not_dr=not_dr,
        dr_range=_range(markers),
        max_excess=float(np.quantile(np.concatenate(excess), 1 - DR_OUTLIERS)),
    )


def _range(markers: Floats) -> Range:
    return Range(*np.quantile(markers, [DR_OUTLIERS, 1 - DR_OUTLIERS], axis=0))
