"""The 2021 paper's stack: 48 SVMs, a network for each layer, and one over the twelve."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from octdr.arrays import Floats
from octdr.classification.features import Features
from octdr.classification.models import BlockModel, Linear, TanhNetworks


class StackOdds(NamedTuple):
    """Log-odds of DR against a healthy retina, a row a scan."""

    markers: Floats
    """48 columns: the four markers of each layer in turn."""
    layers: Floats
    overall: Floats


@dataclass(frozen=True)
class LayerStack:
    """Every stage gives log-odds: each SVM has its Platt scaling folded into its weights.

    The networks are fitted with no negative weight, so more evidence never lowers their output.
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
