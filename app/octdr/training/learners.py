"""Fits of single models, returned as the plain arrays that serving evaluates."""

import warnings
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import Bounds, minimize
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from octdr.arrays import Floats
from octdr.classification.features import matrix
from octdr.classification.models import BlockModel, Linear, Scaler, TanhNetworks
from octdr.training.cohort import TrainingSet

Model = TypeVar("Model", bound=Callable[[Floats], Floats])

NETWORK_PENALTY = 3.0
FULL_PENALTY_SCANS = 300
"""With fewer scans the penalty shrinks in step, or it would flatten the network."""
NETWORK_ITERATIONS = 25
"""The networks have few inputs and a strong penalty: more iterations change nothing that counts."""


def cross_fit(fit: Callable[[TrainingSet], Model], examples: TrainingSet) -> tuple[Model, Floats]:
    """The model fitted on every row, and for each row the output of one that never saw its fold."""
    held_out = np.empty((len(examples.labels), 1))
    for fold in np.unique(examples.folds):
        inside = examples.folds == fold
        held_out[inside] = fit(examples.rows(~inside))(examples.inputs[inside])
    return fit(examples), held_out


def fit_scaler(features: Floats, limit: float = 4.0) -> Scaler:
    spread = features.std(axis=0)
    return Scaler(features.mean(axis=0), np.where(spread > 1e-9, spread, 1), limit)


def fit_svm(examples: TrainingSet, penalty: float) -> Linear:
    """`penalty` is the weights' cost against the total loss, where examples weigh 1 on average."""
    svm = LinearSVC(C=1 / penalty, dual=False, tol=1e-3, intercept_scaling=10)
    svm.fit(examples.inputs, examples.labels, sample_weight=examples.weights)
    return Linear(svm.coef_.T, svm.intercept_)


def fit_platt(examples: TrainingSet) -> Linear:
    """Scores to log-odds. The slight penalty keeps a separable sample from giving certainty."""
    spread = examples.inputs.std() + 1e-9
    logistic = LogisticRegression(solver="newton-cholesky")
    logistic.fit(examples.inputs / spread, examples.labels, sample_weight=examples.weights)
    # A single score that runs backward is chance: never turn it round.
    if logistic.coef_.size == 1 and logistic.coef_.item() <= 0:
        return Linear(np.zeros((1, 1)), np.zeros(1))
    return Linear(logistic.coef_.T / spread, logistic.intercept_)


def fit_svm_with_odds(examples: TrainingSet, penalty: float) -> tuple[Linear, Floats]:
    """An SVM that gives log-odds, and its out-of-fold log-odds."""
    svm, margins = cross_fit(lambda part: fit_svm(part, penalty), examples)
    platt = fit_platt(examples.with_inputs(margins))
    return Linear(svm.weights @ platt.weights, platt(svm.bias)), platt(margins)


def fit_network(examples: TrainingSet, units: int) -> TanhNetworks:
    network = MLPClassifier(
        (units,),
        "tanh",
        solver="lbfgs",
        alpha=_network_penalty(examples),
        max_iter=NETWORK_ITERATIONS,
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        # Single precision nearly halves the time.
        network.fit(
            examples.inputs.astype(np.float32), examples.labels, sample_weight=examples.weights
        )
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    return TanhNetworks(hidden[None], hidden_bias[None], output.T, output_bias)


def fit_block_svm(
    examples: TrainingSet, names: list[str], scaler: Scaler, penalty: float
) -> tuple[BlockModel, Floats]:
    """As `fit_svm_with_odds`, for `Features`."""
    scaled = examples.with_inputs(scaler(matrix(examples.inputs, names)))
    svm, held_out = fit_svm_with_odds(scaled, penalty)
    return BlockModel(names, scaler, svm), held_out


def side_by_side(models: Sequence[BlockModel]) -> BlockModel:
    """One model that gives the columns of all these, in a single matrix product."""
    scalers = [
        np.broadcast_arrays(model.scaler.mean, model.scaler.spread, model.scaler.limit)
        for model in models
    ]
    weights = block_diag(*(model.linear.weights for model in models))
    return BlockModel(
        [name for model in models for name in model.names],
        Scaler(*np.hstack(scalers)),
        Linear(weights, np.concatenate([model.linear.bias for model in models])),
    )


def fit_monotone_logistic(
    examples: TrainingSet, penalty: float, prior: Floats | float = 0
) -> Linear:
    """Logistic regression with no negative weight, penalised for departing from `prior`."""
    inputs, count = examples.inputs, examples.inputs.shape[1]

    def cost(values: Floats) -> tuple[float, Floats]:
        away = values[:-1] - prior
        loss, slope = _log_loss(inputs @ values[:-1] + values[-1], examples)
        gradient = np.append(slope @ inputs + penalty * away, slope.sum())
        return loss + penalty * float(away @ away) / 2, gradient

    bounds = Bounds(np.append(np.zeros(count), -np.inf))
    best = minimize(cost, np.zeros(count + 1), jac=True, bounds=bounds, method="L-BFGS-B").x
    return Linear(best[:-1, None], best[-1:])


def fit_monotone_network(examples: TrainingSet, units: int) -> TanhNetworks:
    """As `fit_network`, with no negative weight, which scikit-learn cannot ask for."""
    inputs, penalty = examples.inputs.astype(np.float32), _network_penalty(examples)
    size = (inputs.shape[1] + 1) * units

    def unpack(values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        hidden, output, hidden_bias, bias = np.split(values, [size - units, size, size + units])
        return hidden.reshape(-1, units), hidden_bias, output, bias

    def cost(values: Floats) -> tuple[float, Floats]:
        hidden, hidden_bias, output, bias = unpack(values.astype(np.float32))
        active = np.tanh(inputs @ hidden + hidden_bias)
        loss, slope = _log_loss(active @ output + bias, examples)
        slope = slope.astype(np.float32)
        back = np.outer(slope, output) * (1 - active * active)
        parts = [(inputs.T @ back).ravel(), slope @ active, back.sum(axis=0), [slope.sum()]]
        gradient = np.concatenate(parts) + penalty * values * (np.arange(len(values)) < size)
        return loss + penalty * float(values[:size] @ values[:size]) / 2, gradient

    rng = np.random.default_rng(0)
    start = np.append(rng.uniform(0, 2 / np.sqrt(size), size), rng.normal(0, 0.3, units + 1))
    bounds = Bounds(np.where(np.arange(len(start)) < size, 0, -np.inf))
    options = {"maxiter": NETWORK_ITERATIONS}
    best = minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B", options=options).x
    hidden, hidden_bias, output, bias = unpack(best)
    return TanhNetworks(hidden[None], hidden_bias[None], output[None], bias)


def _network_penalty(examples: TrainingSet) -> float:
    return NETWORK_PENALTY * min(float(examples.weights.sum()) / FULL_PENALTY_SCANS, 1)


def _log_loss(log_odds: Floats, examples: TrainingSet) -> tuple[float, Floats]:
    """The weighted sum, and its slope in each row's log-odds."""
    losses = np.logaddexp(0, np.where(examples.labels, -log_odds, log_odds))
    return float(examples.weights @ losses), examples.weights * (expit(log_odds) - examples.labels)
