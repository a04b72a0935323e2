"""What every method learns from, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from octdr.arrays import Floats, Mask
from octdr.classification.features import Features
from octdr.training.classifier import EVEN_ODDS
from octdr.training.cohort import Cohort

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
class Answers:
    """One method's answer to a yes-or-no question about each scan."""

    family: Family
    method: str
    scores: Floats
    says_yes: Mask
    grade: str = ""
    """The question is whether a scan has this grade, or, without one, whether it has DR."""


def answers_of(
    family: Family, method: str, scores: Floats, scans: Cohort, threshold: float = EVEN_ODDS
) -> Answers:
    """As in the main report, an ungradable scan is at the threshold."""
    scores = np.where(scans.gradable, scores.ravel(), threshold)
    return Answers(family, method, scores, scores >= threshold)


def joined_folds(folds: Sequence[Answers], tests: Sequence[Mask]) -> Answers:
    """The held-out scans of every fold, in the cohort's order."""
    order = np.argsort(np.nonzero(np.array(tests))[1])
    return replace(
        folds[0],
        scores=np.concatenate([fold.scores for fold in folds])[order],
        says_yes=np.concatenate([fold.says_yes for fold in folds])[order],
    )


def originals(cohort: Cohort) -> Features:
    """The unaltered scans' features. An unreadable scan has zeros, which every model takes."""
    return cohort.features[:, 0]
