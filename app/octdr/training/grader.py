"""Fits the grader: a logistic model of the whole-retina markers, for a manifest's own grades."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from octdr.classification.features import RETINA
from octdr.classification.grader import Grader
from octdr.classification.models import Linear, Scaler
from octdr.training.cohort import Cohort
from octdr.training.folds import balancing_weights
from octdr.training.lessons import MIN_PATIENTS

GRADER_PENALTY = 100.0


def gradable_labels(cohort: Cohort) -> list[str]:
    """The grades that enough patients have."""
    names = sorted(set(cohort.grades.tolist()) - {""})
    return [name for name in names if cohort.patient_count(cohort.grades == name) >= MIN_PATIENTS]


def fit_grader(cohort: Cohort, scaler: Scaler) -> Grader | None:
    """`cohort` holds gradable scans only. With fewer than two grades there is no grader."""
    labels = gradable_labels(cohort)
    if len(labels) < 2:
        return None
    graded = cohort.rows(np.isin(cohort.grades, labels))
    logistic = LogisticRegression(C=1 / GRADER_PENALTY, max_iter=500)
    weights = balancing_weights(graded.sites, graded.grades)
    logistic.fit(scaler(graded.features[:, 0])[:, RETINA], graded.grades, sample_weight=weights)
    # With two classes scikit-learn stores the second one's score alone; the first's is 0.
    missing = len(labels) - len(logistic.intercept_)
    slopes = np.pad(logistic.coef_.T, ((RETINA.start, 0), (missing, 0)))
    return Grader(labels, Linear(slopes, np.pad(logistic.intercept_, (missing, 0))))
