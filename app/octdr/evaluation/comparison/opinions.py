"""What every method learns from, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from octdr.arrays import Floats, Mask
from octdr.training.cohort import Cohort
from octdr.training.folds import balancing_weights, deal_folds
from octdr.training.learners import Lesson
from octdr.training.lessons import INNER_FOLDS

EVEN_ODDS = 0.5
DEFAULT = "default"
"""The method that every other is measured against."""


class Family(StrEnum):
    METHOD = "method"
    DEPARTURE = "departure"
    MARKER = "marker"
    FUSION = "fusion"
    CLASSIFIER = "classifier"
    GRADER = "grader"


@dataclass(frozen=True)
class Opinion:
    """One method's answer to a yes-or-no question about each scan."""

    family: Family
    method: str
    scores: Floats
    says_yes: Mask
    grade: str = ""
    """The question is whether a scan has this grade, or, without one, whether it has DR."""


def opinion_of(
    family: Family, method: str, scores: Floats, scans: Cohort, threshold: float = EVEN_ODDS
) -> Opinion:
    """As in the main report, an ungradable scan is at the threshold."""
    scores = np.where(scans.gradable, scores.ravel(), threshold)
    return Opinion(family, method, scores, scores >= threshold)


def joined_folds(folds: Sequence[Opinion], tests: Sequence[Mask]) -> Opinion:
    """The held-out scans of every fold, in the cohort's order."""
    order = np.argsort(np.nonzero(np.array(tests))[1])
    return replace(
        folds[0],
        scores=np.concatenate([fold.scores for fold in folds])[order],
        says_yes=np.concatenate([fold.says_yes for fold in folds])[order],
    )


def originals(cohort: Cohort) -> Floats:
    """The unaltered scans' features. An ungradable scan gets zeros, which every model takes."""
    return np.nan_to_num(cohort.features[:, 0])


def plain_lesson(cohort: Cohort, labels: Mask) -> Lesson:
    """As the papers trained: no altered copies and no site weights, but on equal classes."""
    classes = labels.astype(str)
    folds = deal_folds(cohort.patients, classes, INNER_FOLDS)
    return Lesson(originals(cohort), labels, balancing_weights(classes, labels), folds)
