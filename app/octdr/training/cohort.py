"""Labelled scans as a table, and the two-class training sets that are cut from it."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from octdr.arrays import Floats, Ints, Mask
from octdr.classification.features import Features
from octdr.errors import DatasetError
from octdr.markers.appearance import DIGEST_LENGTH
from octdr.training.manifest import Diagnosis
from octdr.training.views import TRAINING_VIEWS

Labels = NDArray[np.str_]

INNER_FOLDS = 4
MIN_PATIENTS = 5
"""Of each class that a model is fitted to."""
SMALL_GROUP = 20
"""Added to each group's size, so that a handful of scans cannot weigh as much as a site."""


@dataclass(frozen=True)
class Columns:
    """A dataclass whose fields are arrays with the same number of rows."""

    def rows(self, kept: Mask | Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[kept] for field in fields(self)))


@dataclass(frozen=True)
class Cohort(Columns):
    """One row for each scan."""

    paths: Labels
    digests: Labels
    """Each file's SHA-256."""
    patients: Labels
    sites: Labels
    diagnoses: Labels
    grades: Labels
    details: Labels
    fittable: Mask
    """False for scans whose labels are only ever tested against."""
    problems: Labels
    """Why the scan is of poor quality: a quality problem's code, or the reader's message."""
    features: Features
    """(scans, views): the scan itself, then altered copies. Zeros where it is unreadable."""
    gradable_views: Mask
    """(scans, views): of good quality. Only these are fitted to."""
    backgrounds: Floats
    """What the scanner leaves in the image away from the retina."""

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def gradable(self) -> Mask:
        return self.gradable_views[:, 0]

    @property
    def short_digests(self) -> list[str]:
        return [digest[:DIGEST_LENGTH] for digest in self.digests.tolist()]

    @property
    def occlusions(self) -> Mask:
        """Scans of a vein or artery occlusion, which one B-scan cannot tell from DR."""
        return np.asarray((self.diagnoses == Diagnosis.OTHER) & is_occlusion(self.details))

    @property
    def strata(self) -> Labels:
        return joined(self.diagnoses, self.sites, self.grades)

    def patient_count(self, kept: Mask) -> int:
        return len(set(self.patients[kept]))


@dataclass(frozen=True)
class TrainingSet(Columns):
    """One row for each example. A patient's rows share one fold."""

    inputs: NDArray[Any]
    """A matrix, or `Features`."""
    labels: Mask
    weights: Floats
    folds: Ints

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


def deal_folds(patients: Labels, strata: Labels, count: int, seed: int = 0) -> Ints:
    """Each row's fold. Patients are sorted by stratum, at random within it, and dealt in turn,
    so each stratum is spread as evenly as its size allows.
    """
    order = np.argsort(strata, kind="stable")
    names, first = np.unique(patients[order], return_index=True)
    shuffle = np.random.default_rng(seed).random(len(names))
    folds = np.empty(len(names), int)
    folds[np.lexsort((shuffle, strata[order][first]))] = np.arange(len(names)) % count
    return folds[np.searchsorted(names, patients)]


def balancing_weights(groups: Labels, classes: NDArray[np.generic]) -> Floats:
    """Weights that average 1, make the classes equal, and bring the groups close to equal."""
    _, group, sizes = np.unique(
        joined(groups, classes.astype(str)), return_inverse=True, return_counts=True
    )
    weights = 1 / (sizes[group] + SMALL_GROUP)
    _, label = np.unique(classes, return_inverse=True)
    weights /= np.bincount(label, weights)[label]
    return np.asarray(weights / weights.mean())


def joined(*columns: Labels) -> Labels:
    return np.array(["\n".join(cells) for cells in zip(*columns, strict=True)], str)


def distinct(labels: Labels) -> list[str]:
    """The labels that occur, in order, without the empty one."""
    return sorted(set(labels.tolist()) - {""})


def is_occlusion(details: Labels) -> Mask:
    return np.asarray(np.strings.endswith(details, "occlusion"))
