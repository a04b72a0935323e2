"""The 2018 paper's network: an autoencoder for each marker of each layer, and their fusion."""

from dataclasses import dataclass

import numpy as np

from octdr.arrays import Floats
from octdr.classification.features import Features
from octdr.classification.models import Linear, Scaler, TanhNetworks, probability
from octdr.markers.percentiles import LEVELS


@dataclass(frozen=True)
class Encoder:
    """From a scan's features to the code of one marker of one layer."""

    block: str
    curves: int
    grid: Floats
    """The marker's values at which its CDF is read."""
    hidden: Linear

    def __call__(self, features: Features) -> Floats:
        curves = percentile_runs(features[self.block], self.curves)
        return np.tanh(self.hidden(centred_cdf(curves, self.grid)))


@dataclass(frozen=True)
class DeepFusion:
    """Gives the log-odds of one class, as a column."""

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
    return block[:, : curves * len(LEVELS)].reshape(len(block), curves, -1)
