"""The 2018 paper's network: an autoencoder for each marker of each layer, and their fusion."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from octdr.anatomy import Layer
from octdr.arrays import Floats, Ints
from octdr.classification.features import columns_of
from octdr.classification.models import Linear, Scaler, TanhNetworks, probability
from octdr.markers import Marker
from octdr.markers.percentiles import LEVELS
from octdr.training.fusion import GLOBAL_UNITS
from octdr.training.learners import Lesson, cross_fit, fit_network, fit_platt, fit_scaler

CURVES = {Marker.REFLECTIVITY: 1, Marker.TORTUOSITY: 2, Marker.THICKNESS: 1}
"""The runs of percentiles that each marker starts with. Curvature has one for each boundary."""
CDF_POINTS = 16
CODE_UNITS = 8
PENALTY = 0.01
ITERATIONS = 60


@dataclass(frozen=True)
class Encoder:
    """From a scan's feature vector to the code of one marker of one layer."""

    columns: Ints
    """(curves, percentiles)"""
    grid: Floats
    """The marker's values at which its CDF is read."""
    hidden: Linear

    def __call__(self, features: Floats) -> Floats:
        return np.tanh(self.hidden(_centred_cdf(features[:, self.columns], self.grid)))


@dataclass(frozen=True)
class DeepFusion:
    """Gives the log-odds of one class, as a column, from unscaled feature vectors."""

    encoders: Sequence[Encoder]
    heads: Sequence[Linear]
    scaler: Scaler
    fusion: TanhNetworks

    def __call__(self, features: Floats) -> Floats:
        pairs = zip(self.encoders, self.heads, strict=True)
        odds = np.hstack([head(encoder(features)) for encoder, head in pairs])
        return self.fusion(self.scaler(probability(odds)))


def fit_encoders(features: Floats) -> list[Encoder]:
    """The 36 encoders. They see no label, so both of the paper's stages can share them."""
    runs = [
        columns_of(layer, marker)[: curves * len(LEVELS)].reshape(curves, -1)
        for layer in Layer
        for marker, curves in CURVES.items()
    ]
    return [_fit_encoder(features, columns) for columns in runs]


def fit_deep_fusion(encoders: Sequence[Encoder], lesson: Lesson) -> DeepFusion:
    """One stage: DR against no DR, or one grade against the rest."""
    fits = [cross_fit(fit_platt, lesson.reading(encoder(lesson.inputs))) for encoder in encoders]
    held_out = probability(np.hstack([odds for _, odds in fits]))
    scaler = fit_scaler(held_out)
    fusion = fit_network(lesson.reading(scaler(held_out)), GLOBAL_UNITS)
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


def _fit_encoder(features: Floats, columns: Ints) -> Encoder:
    grid = np.quantile(features[:, columns], (np.arange(CDF_POINTS) + 0.5) / CDF_POINTS)
    inputs = _centred_cdf(features[:, columns], grid)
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
    return Encoder(columns, grid, Linear(autoencoder.coefs_[0], autoencoder.intercepts_[0]))
