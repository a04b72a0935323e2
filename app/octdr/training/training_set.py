"""The two-class problems that the models are fitted to, and how a cohort becomes one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from octdr.arrays import Floats, Ints, Mask
from octdr.errors import DatasetError
from octdr.training.cohort import Cohort
from octdr.training.folds import balancing_weights, deal_folds, joined
from octdr.training.manifest import Diagnosis
from octdr.training.views import TRAINING_VIEWS

INNER_FOLDS = 4
MIN_PATIENTS = 5
"""Of each class that a model is fitted to."""


@dataclass(frozen=True)
class TrainingSet:
    """A row an example. One patient's rows share one fold."""

    inputs: NDArray[Any]
    """A matrix, or `Features`."""
    labels: Mask
    weights: Floats
    folds: Ints

    def rows(self, kept: Mask) -> "TrainingSet":
        return TrainingSet(
            self.inputs[kept], self.labels[kept], self.weights[kept], self.folds[kept]
        )

    def with_inputs(self, inputs: NDArray[Any]) -> "TrainingSet":
        return replace(self, inputs=inputs)


def require_both_classes(cohort: Cohort, least: int) -> None:
    usable = cohort.fittable & cohort.gradable
    for diagnosis in (Diagnosis.NO_DR, Diagnosis.DR):
        count = cohort.patient_count(usable & (cohort.diagnoses == diagnosis))
        if count < least:
            raise DatasetError(
                f"This needs gradable scans of at least {least} patients with each of no_dr and "
                f"dr, and there are {count} with {diagnosis}. Of the "
                f"{len(usable)} scans, {(~cohort.gradable).sum()} are unreadable or ungradable."
            )


def training_set(cohort: Cohort, positive: Diagnosis, negative: Diagnosis) -> TrainingSet:
    """Each gradable training view is a row, with an equal part of its scan's weight."""
    cohort = cohort.rows(np.isin(cohort.diagnoses, [positive, negative]))
    labels, views = cohort.diagnoses == positive, cohort.features[:, : len(TRAINING_VIEWS)]
    usable = cohort.gradable_views[:, : len(TRAINING_VIEWS)]
    weights = balancing_weights(joined(cohort.sites, cohort.grades), labels) / usable.sum(axis=1)
    folds, scan = deal_folds(cohort.patients, cohort.strata, INNER_FOLDS), np.nonzero(usable)[0]
    return TrainingSet(views[usable], labels[scan], weights[scan], folds[scan])


def plain_set(cohort: Cohort, labels: Mask) -> TrainingSet:
    """As the papers trained: no altered copies and no site weights, but on equal classes."""
    classes = labels.astype(str)
    folds = deal_folds(cohort.patients, classes, INNER_FOLDS)
    return TrainingSet(cohort.features[:, 0], labels, balancing_weights(classes, labels), folds)
