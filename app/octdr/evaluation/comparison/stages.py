"""The learners that the 2021 paper tries at each stage. All take and give probabilities of DR."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from octdr.arrays import Floats, Ints
from octdr.classification.models import probability
from octdr.training.classifier import EVEN_ODDS
from octdr.training.learners import cross_fit, fit_network, fit_scaler, fit_svm_with_odds
from octdr.training.training_set import TrainingSet

SVM_PENALTY = 1.0
NEIGHBOURS = 5
TREES = 25
"""Few, because each forest is one of 48 whose answers are fused."""


@dataclass(frozen=True)
class Level:
    """The inputs to one stage, for the training scans and for the held-out ones."""

    examples: TrainingSet
    tested: Floats

    def columns(self, columns: Ints) -> "Level":
        return Level(
            self.examples.with_inputs(self.examples.inputs[:, columns]), self.tested[:, columns]
        )


Learner = Callable[[Level], tuple[Floats, Floats]]
"""Gives a column for the training scans, out of fold, and a column for the held-out ones."""


def stack(level: Level, learner: Learner, groups: Sequence[Ints]) -> Level:
    """The next level: one learner's output for each group of this level's columns."""
    trained, tested = zip(*(learner(level.columns(group)) for group in groups), strict=True)
    return Level(level.examples.with_inputs(np.hstack(trained)), np.hstack(tested))


def svm(level: Level) -> tuple[Floats, Floats]:
    model, odds = fit_svm_with_odds(level.examples, SVM_PENALTY)
    return probability(odds), probability(model(level.tested))


def network(level: Level, units: int) -> tuple[Floats, Floats]:
    """Inputs are standardised: probabilities vary too little to overcome the weight penalty."""
    scaler = fit_scaler(level.examples.inputs)
    examples = level.examples.with_inputs(scaler(level.examples.inputs))
    model, odds = cross_fit(partial(fit_network, units=units), examples)
    return probability(odds), probability(model(scaler(level.tested)))


def vote(level: Level) -> tuple[Floats, Floats]:
    return _share_of_votes(level.examples.inputs), _share_of_votes(level.tested)


def _share_of_votes(probabilities: Floats) -> Floats:
    """The mean probability casts one more vote, in part, which can only break a tie."""
    votes = (probabilities >= EVEN_ODDS).sum(axis=1) + probabilities.mean(axis=1)
    return np.asarray(votes[:, None] / (probabilities.shape[1] + 1))


def _estimated(estimator: Any, level: Level) -> tuple[Floats, Floats]:
    def fit(part: TrainingSet) -> Callable[[Floats], Floats]:
        fitted = clone(estimator).fit(part.inputs, part.labels)
        return lambda inputs: fitted.predict_proba(inputs)[:, 1:]

    model, held_out = cross_fit(fit, level.examples)
    return held_out, model(level.tested)


SVM_RIVALS: dict[str, Learner] = {
    "k-nearest neighbours": partial(_estimated, KNeighborsClassifier(NEIGHBOURS)),
    "random forest": partial(_estimated, RandomForestClassifier(TREES, random_state=0)),
    "naive Bayes": partial(_estimated, GaussianNB()),
}
