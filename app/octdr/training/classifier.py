"""Fits a whole classifier, thresholds included, on the scans that it is given and no others."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from octdr.arrays import Floats, Mask
from octdr.classification import Classifier
from octdr.classification.differential import Differential
from octdr.classification.features import RETINA
from octdr.classification.grader import Grader
from octdr.classification.models import Linear, Scaler, probability
from octdr.errors import DatasetError
from octdr.training.cohort import Cohort
from octdr.training.folds import balancing_weights, deal_folds, joined
from octdr.training.fusion import fit_fusion
from octdr.training.learners import Lesson, fit_scaler, fit_svm_with_odds
from octdr.training.manifest import Diagnosis
from octdr.training.views import TRAINING_VIEWS

INNER_FOLDS = 4
MIN_PATIENTS = 5
"""Of each class that a model is fitted to."""
DR_FALSE_ALARMS = 0.08
"""The share of healthy training eyes that the screening threshold refers."""
OTHER_FALSE_ALARMS = 0.01
DIFFERENTIAL_PENALTY = 300.0
GRADER_PENALTY = 100.0


def fit_classifier(cohort: Cohort) -> Classifier:
    cohort = cohort.rows(cohort.fittable & cohort.gradable)
    require_both_classes(cohort, MIN_PATIENTS)
    scaler = fit_scaler(cohort.features[:, 0])
    lesson = lesson_for(cohort, scaler, Diagnosis.DR, Diagnosis.NO_DR)
    fusion, log_odds = fit_fusion(lesson)
    threshold = probability(_passed_by(DR_FALSE_ALARMS, log_odds[~lesson.labels]))
    return Classifier(
        scaler,
        fusion,
        round(float(threshold), 4),
        _fit_differential(cohort, scaler),
        fit_grader(cohort, scaler),
    )


def require_both_classes(cohort: Cohort, least: int) -> None:
    usable = cohort.fittable & cohort.gradable
    for diagnosis in (Diagnosis.NO_DR, Diagnosis.DR):
        count = cohort.patient_count(usable & (cohort.diagnoses == diagnosis))
        if count < least:
            raise DatasetError(
                f"This needs gradable scans of at least {least} patients with each of no_dr and "
                f"dr, and there are {count} with {diagnosis}. Add more to the manifest."
            )


def lesson_for(cohort: Cohort, scaler: Scaler, positive: Diagnosis, negative: Diagnosis) -> Lesson:
    """Each gradable training view is a row, with an equal part of its scan's weight."""
    cohort = cohort.rows(np.isin(cohort.diagnoses, [positive, negative]))
    labels, views = cohort.diagnoses == positive, cohort.features[:, : len(TRAINING_VIEWS)]
    usable = ~np.isnan(views[..., 0])
    weights = balancing_weights(joined(cohort.sites, cohort.grades), labels) / usable.sum(axis=1)
    folds, scan = deal_folds(cohort.patients, cohort.strata, INNER_FOLDS), np.nonzero(usable)[0]
    return Lesson(scaler(views[usable]), labels[scan], weights[scan], folds[scan])


def gradable_labels(cohort: Cohort) -> list[str]:
    """The grades that enough patients have."""
    names = sorted(set(cohort.grades.tolist()) - {""})
    return [name for name in names if cohort.patient_count(cohort.grades == name) >= MIN_PATIENTS]


def fit_grader(cohort: Cohort, scaler: Scaler) -> Grader | None:
    labels = gradable_labels(cohort)
    if len(labels) < 2:
        return None
    graded = cohort.rows(np.isin(cohort.grades, labels))
    logistic = LogisticRegression(C=1 / GRADER_PENALTY, max_iter=500)
    weights = balancing_weights(graded.sites, graded.grades)
    logistic.fit(scaler(graded.features[:, 0]), graded.grades, sample_weight=weights)
    # With two classes scikit-learn stores the second one's score alone; the first's is 0.
    missing = len(labels) - len(logistic.intercept_)
    scores = Linear(
        np.pad(logistic.coef_.T, ((0, 0), (missing, 0))), np.pad(logistic.intercept_, (missing, 0))
    )
    return Grader(labels, scores)


def _fit_differential(cohort: Cohort, scaler: Scaler) -> Differential | None:
    if cohort.patient_count(cohort.diagnoses == Diagnosis.OTHER) < MIN_PATIENTS:
        return None
    health, odds, is_other = _fit_other_against(Diagnosis.NO_DR, cohort, scaler)
    alarm = _passed_by(OTHER_FALSE_ALARMS, odds[~is_other])
    not_dr, _, _ = _fit_other_against(Diagnosis.DR, cohort, scaler)
    return Differential(Linear(health.weights, health.bias - alarm), not_dr)


def _fit_other_against(
    rival: Diagnosis, cohort: Cohort, scaler: Scaler
) -> tuple[Linear, Floats, Mask]:
    lesson = lesson_for(cohort, scaler, Diagnosis.OTHER, rival)
    svm, odds = fit_svm_with_odds(lesson.reading(lesson.inputs[:, RETINA]), DIFFERENTIAL_PENALTY)
    return svm, odds[:, 0], lesson.labels


def _passed_by(share: float, scores: Floats) -> Floats:
    return np.asarray(np.quantile(scores, 1 - share))
