"""Fitted models as plain arrays. Each takes a row a scan, and gives a column a model."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from octdr.arrays import Floats
from octdr.classification.features import Features, matrix
from octdr.markers.macula import DECILES


def probability(log_odds: Floats) -> Floats:
    return np.asarray(expit(log_odds))


@dataclass(frozen=True)
class Scaler:
    mean: Floats
    spread: Floats
    limit: Floats | float
    """In deviations: no single marker, however wild, may decide a diagnosis alone."""

    def __call__(self, features: Floats) -> Floats:
        return ((features - self.mean) / self.spread).clip(-self.limit, self.limit)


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


class StackOdds(NamedTuple):
    """Log-odds of DR against a healthy retina, a row a scan."""

    markers: Floats
    """48 columns: the four markers of each layer in turn."""
    layers: Floats
    overall: Floats


@dataclass(frozen=True)
class LayerStack:
    """The 2021 paper's stack: 48 SVMs, a network for each layer, and one over the twelve.

    Every stage gives log-odds: each SVM has its Platt scaling folded into its weights. The
    networks are fitted with no negative weight, so more evidence never lowers their output.
    """

    marker_svms: BlockModel
    layer_networks: TanhNetworks
    global_network: TanhNetworks
    calibration: Linear
    side_input: BlockModel | None = None
    """A format 1 bundle's global network reads its whole-retina SVM beside the layers."""

    def __call__(self, features: Features) -> StackOdds:
        markers = self.marker_svms(features)
        layers = self.layer_networks(markers)
        inputs = np.hstack([layers, self.side_input(features)]) if self.side_input else layers
        return StackOdds(markers, layers, self.calibration(self.global_network(inputs)))


@dataclass(frozen=True)
class Encoder:
    """From a scan's features to the code of one marker of one layer."""

    block: str
    curves: int
    """How many runs of nine percentiles the block starts with: tortuosity has two."""
    grid: Floats
    """The marker's values at which its CDF is read."""
    hidden: Linear

    def __call__(self, features: Features) -> Floats:
        curves = percentile_runs(features[self.block], self.curves)
        return np.tanh(self.hidden(centred_cdf(curves, self.grid)))


@dataclass(frozen=True)
class DeepFusion:
    """The 2018 paper's network: an autoencoder for each marker of each layer, and their fusion.

    Gives the log-odds of one class, as a column.
    """

    encoders: list[Encoder]
    heads: list[Linear]
    scaler: Scaler
    fusion: TanhNetworks

    def __call__(self, features: Features) -> Floats:
        pairs = zip(self.encoders, self.heads, strict=True)
        odds = np.hstack([head(encoder(features)) for encoder, head in pairs])
        return self.fusion(self.scaler(probability(odds)))


def cdf(percentiles: Floats, grid: Floats) -> Floats:
    """(..., 9) to (..., grid): the share of values below each point of the grid.

    Each tenth is spread evenly between its percentiles. The two outer tenths, whose far ends
    are unknown, are as wide as their neighbours.
    """
    ends = 2 * percentiles[..., [0, -1]] - percentiles[..., [1, -2]]
    knots = np.concatenate([ends[..., :1], percentiles, ends[..., 1:]], axis=-1)[..., None]
    widths = np.maximum(np.diff(knots, axis=-2), 1e-9)
    return np.asarray(np.clip((grid - knots[..., :-1, :]) / widths, 0, 1).mean(axis=-2))


def centred_cdf(curves: Floats, grid: Floats) -> Floats:
    """From -1 to 1, like the units that read it."""
    return np.asarray(2 * cdf(curves, grid).mean(axis=1) - 1)


def percentile_runs(block: Floats, curves: int) -> Floats:
    """(scans, curves, 9)"""
    return block[:, : curves * len(DECILES)].reshape(len(block), curves, -1)
