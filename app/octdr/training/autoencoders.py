"""The 2018 paper's network: an autoencoder for each marker of each layer, and their fusion."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.classification.features import Features
from octdr.classification.models import Linear, Scaler, TanhNetworks, probability
from octdr.markers import Marker
from octdr.markers.percentiles import LEVELS
from octdr.training.learners import cross_fit, fit_network, fit_platt, fit_scaler
from octdr.training.stack import GLOBAL_UNITS
from octdr.training.training_set import TrainingSet

CURVES = {Marker.REFLECTIVITY: 1, Marker.TORTUOSITY: 2, Marker.THICKNESS: 1}
"""The runs of percentiles that each marker starts with. Curvature has one for each boundary."""
CDF_POINTS = 16
CODE_UNITS = 8
PENALTY = 0.01
ITERATIONS = 60


@dataclass(frozen=True)
class Encoder:
    """From a scan's features to the code of one marker of one layer."""

    block: str
    curves: int
    grid: Floats
    """The marker's values at which its CDF is read."""
    hidden: Linear

    def __call__(self, features: Features) -> Floats:
        curves = _percentiles(features[self.block], self.curves)
        return np.tanh(self.hidden(_centred_cdf(curves, self.grid)))


@dataclass(frozen=True)
class DeepFusion:
    """Gives the log-odds of one class, as a column."""

    encoders: Sequence[Encoder]
    heads: Sequence[Linear]
    scaler: Scaler
    fusion: TanhNetworks

    def __call__(self, features: Features) -> Floats:
        pairs = zip(self.encoders, self.heads, strict=True)
        odds = np.hstack([head(encoder(features)) for encoder, head in pairs])
        return self.fusion(self.scaler(probability(odds)))


def fit_encoders(features: Features) -> list[Encoder]:
    """The 36 encoders. They see no label, so both of the paper's stages can share them."""
    return [
        _fit_encoder(features, f"{layer.name}.{marker}", curves)
        for layer in Layer
        for marker, curves in CURVES.items()
    ]


def fit_deep_fusion(encoders: Sequence[Encoder], examples: TrainingSet) -> DeepFusion:
    """One stage: DR against no DR, or one grade against the rest."""
    fits = [
        cross_fit(fit_platt, examples.with_inputs(encoder(examples.inputs))) for encoder in encoders
    ]
    held_out = probability(np.hstack([odds for _, odds in fits]))
    scaler = fit_scaler(held_out)
    fusion = fit_network(examples.with_inputs(scaler(held_out)), GLOBAL_UNITS)
    return DeepFusion(encoders, [head for head, _ in fits], scaler, fusion)


def cdf(percentiles: Floats, grid: Floats) -> Floats:
    """(..., 9) to (..., grid): the share of values below each point of the grid.

    Each tenth is spread evenly between its percentiles. The two outer tenths, whose far ends
    are unknown, are as wide as their neighbours.
    """
    ends = 2 * percentiles[..., [0, -1]] - percentiles[..., [1, -2]]
    knots = np.concatenate([ends[..., :1], percentiles, ends[..., 1:]], axis=-1)[..., None]
    widths = np.maximum(np.diff(knots, axis=-2), 1e-9)
    return np.asarray(np.clip((grid - knots[..., :-1, :]) / widths, 0, 1).mean(axis=-2))


def _centred_cdf(curves: Floats, grid: Floats) -> Floats:
    """From -1 to 1, like the units that read it."""
    return np.asarray(2 * cdf(curves, grid).mean(axis=1) - 1)


def _percentiles(block: Floats, curves: int) -> Floats:
    """(scans, curves, 9)"""
    return block[:, : curves * len(LEVELS)].reshape(len(block), curves, -1)


def _fit_encoder(features: Features, block: str, curves: int) -> Encoder:
    percentiles = _percentiles(features[block], curves)
    grid = np.quantile(percentiles, (np.arange(CDF_POINTS) + 0.5) / CDF_POINTS)
    inputs = _centred_cdf(percentiles, grid)
    autoencoder = MLPRegressor(
        hidden_layer_sizes=(CODE_UNITS,),
        activation="tanh",
        solver="lbfgs",
        alpha=PENALTY,
        max_iter=ITERATIONS,
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        autoencoder.fit(inputs, inputs)
    return Encoder(block, curves, grid, Linear(autoencoder.coefs_[0], autoencoder.intercepts_[0]))
