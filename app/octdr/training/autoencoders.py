"""Fits the 2018 paper's autoencoders and their fusion."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from octdr.anatomy import Layer
from octdr.classification.features import Features
from octdr.classification.models import (
    DeepFusion,
    Encoder,
    Linear,
    centred_cdf,
    percentile_runs,
    probability,
)
from octdr.markers import Marker
from octdr.training.learners import cross_fit, fit_network, fit_platt, fit_scaler
from octdr.training.stack import GLOBAL_UNITS
from octdr.training.training_set import TrainingSet

CURVES = {Marker.REFLECTIVITY: 1, Marker.TORTUOSITY: 2, Marker.THICKNESS: 1}
"""The runs of percentiles that each marker starts with. Curvature has one for each boundary."""
CDF_POINTS = 16
CODE_UNITS = 8
PENALTY = 0.01
ITERATIONS = 60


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
    return DeepFusion(list(encoders), [head for head, _ in fits], scaler, fusion)


def _fit_encoder(features: Features, block: str, curves: int) -> Encoder:
    percentiles = percentile_runs(features[block], curves)
    grid = np.quantile(percentiles, (np.arange(CDF_POINTS) + 0.5) / CDF_POINTS)
    inputs = centred_cdf(percentiles, grid)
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
