"""The default grader against the 2018 paper's second stage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from octdr.arrays import Floats
from octdr.classification import Classifier
from octdr.classification.models import Encoder, probability
from octdr.evaluation.comparison.answers import DEFAULT, Answers, Family, originals
from octdr.training.autoencoders import fit_deep_fusion
from octdr.training.cohort import Cohort
from octdr.training.folds import balancing_weights
from octdr.training.training_set import plain_set


def method_answers(
    default: Classifier, encoders: Sequence[Encoder], fitted: Cohort, held_out: Cohort
) -> Iterator[Answers]:
    """One for each grader and grade. There are none if the training scans have too few grades."""
    if default.grader is None:
        return
    labels, tested = default.grader.labels, originals(held_out)
    graded = fitted.rows(np.isin(fitted.grades, labels))
    sets = [plain_set(graded, graded.grades == label) for label in labels]
    weighted = [
        replace(examples, weights=balancing_weights(graded.sites, examples.labels))
        for examples in sets
    ]
    yield from _each_grade(DEFAULT, labels, default.grader(tested))
    for name, each in (("2018 paper", sets), ("2018 paper with site weights", weighted)):
        odds = np.hstack([fit_deep_fusion(encoders, examples)(tested) for examples in each])
        yield from _each_grade(name, labels, probability(odds))


def _each_grade(method: str, labels: list[str], chances: Floats) -> Iterator[Answers]:
    for index, label in enumerate(labels):
        chosen = chances.argmax(axis=1) == index
        yield Answers(Family.GRADER, method, chances[:, index], chosen, label)
