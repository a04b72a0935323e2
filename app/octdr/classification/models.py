"""Fitted models as plain arrays. Each takes a row a scan, and gives a column a model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from octdr.arrays import Floats
from octdr.classification.features import Features, matrix


@dataclass(frozen=True)
class Scaler:
    mean: Floats
    spread: Floats
    limit: Floats | float
    """In deviations: no single marker, however wild, may decide a diagnosis alone."""

    def __call__(self, features: Floats) -> Floats:
        return np.clip((features - self.mean) / self.spread, -self.limit, self.limit)


@dataclass(frozen=True)
class Linear:
    weights: Floats
    """(inputs, models)"""
    bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return inputs @ self.weights + self.bias


@dataclass(frozen=True)
class BlockModel:
    """Linear models of named blocks of features, each feature scaled first."""

    names: list[str]
    scaler: Scaler
    linear: Linear

    def __call__(self, features: Features) -> Floats:
        return self.linear(self.scaler(matrix(features, self.names)))

    def shifted(self, log_odds: float) -> "BlockModel":
        return replace(self, linear=Linear(self.linear.weights, self.linear.bias + log_odds))


@dataclass(frozen=True)
class TanhNetworks:
    """Networks of one hidden layer, side by side. Each reads its own run of the inputs."""

    hidden_weights: Floats
    """(models, inputs of each, units)"""
    hidden_bias: Floats
    """(models, units)"""
    output_weights: Floats
    """(models, units)"""
    output_bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        own = inputs.reshape(len(inputs), len(self.output_bias), -1).swapaxes(0, 1)
        hidden = np.tanh(own @ self.hidden_weights + self.hidden_bias[:, None])
        return np.asarray((hidden @ self.output_weights[..., None])[..., 0].T + self.output_bias)


def probability(log_odds: Floats) -> Floats:
    return np.asarray(expit(log_odds))
