"""scikit-learn's fits, returned as the plain arrays that serving evaluates."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from octdr.arrays import Floats, Ints, Mask
from octdr.classification.models import Linear, Scaler, TanhNetworks

Model = TypeVar("Model", bound=Callable[[Floats], Floats])

NETWORK_PENALTY = 3.0
FULL_PENALTY_SCANS = 300
"""With fewer scans the penalty shrinks in step, or it would flatten the network."""
NETWORK_ITERATIONS = 25
"""The networks have few inputs and a strong penalty: more iterations change nothing that counts."""


@dataclass(frozen=True)
class Lesson:
    """A two-class problem with a row an example. One patient's rows share one fold."""

    inputs: Floats
    labels: Mask
    weights: Floats
    folds: Ints

    def rows(self, kept: Mask) -> "Lesson":
        return Lesson(self.inputs[kept], self.labels[kept], self.weights[kept], self.folds[kept])

    def reading(self, inputs: Floats) -> "Lesson":
        return replace(self, inputs=inputs)


def cross_fit(fit: Callable[[Lesson], Model], lesson: Lesson) -> tuple[Model, Floats]:
    """The model fitted on every row, and for each row the output of one that never saw its fold."""
    held_out = np.empty((len(lesson.labels), 1))
    for fold in np.unique(lesson.folds):
        inside = lesson.folds == fold
        held_out[inside] = fit(lesson.rows(~inside))(lesson.inputs[inside])
    return fit(lesson), held_out


def fit_scaler(features: Floats, limit: float = 4.0) -> Scaler:
    spread = features.std(axis=0)
    return Scaler(features.mean(axis=0), np.where(spread > 1e-9, spread, 1), limit)


def fit_svm(lesson: Lesson, penalty: float) -> Linear:
    """`penalty` is the weights' cost against the total loss, where examples weigh 1 on average."""
    svm = LinearSVC(C=1 / penalty, dual=False, tol=1e-3, intercept_scaling=10)
    svm.fit(lesson.inputs, lesson.labels, sample_weight=lesson.weights)
    return Linear(svm.coef_.T, svm.intercept_)


def fit_platt(lesson: Lesson) -> Linear:
    """Scores to log-odds. The slight penalty keeps a separable sample from giving certainty."""
    spread = lesson.inputs.std() + 1e-9
    logistic = LogisticRegression(solver="newton-cholesky")
    logistic.fit(lesson.inputs / spread, lesson.labels, sample_weight=lesson.weights)
    # A single score that runs backward is chance: never turn it round.
    if logistic.coef_.size == 1 and logistic.coef_.item() <= 0:
        return Linear(np.zeros((1, 1)), np.zeros(1))
    return Linear(logistic.coef_.T / spread, logistic.intercept_)


def fit_svm_with_odds(lesson: Lesson, penalty: float) -> tuple[Linear, Floats]:
    """An SVM that gives log-odds, and its out-of-fold log-odds."""
    svm, margins = cross_fit(lambda part: fit_svm(part, penalty), lesson)
    platt = fit_platt(lesson.reading(margins))
    return Linear(svm.weights @ platt.weights, platt(svm.bias)), platt(margins)


def fit_network(lesson: Lesson, units: int) -> TanhNetworks:
    network = MLPClassifier(
        (units,),
        "tanh",
        solver="lbfgs",
        alpha=NETWORK_PENALTY * min(lesson.weights.sum() / FULL_PENALTY_SCANS, 1),
        max_iter=NETWORK_ITERATIONS,
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        # Single precision nearly halves the time.
        network.fit(lesson.inputs.astype(np.float32), lesson.labels, sample_weight=lesson.weights)
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    return TanhNetworks(hidden[None], hidden_bias[None], output.T, output_bias)
