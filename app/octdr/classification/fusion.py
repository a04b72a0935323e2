"""The 2021 paper's stack of SVMs and networks, with one whole-retina SVM beside its layers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from octdr.arrays import Floats
from octdr.classification.models import Linear, TanhNetworks


class Evidence(NamedTuple):
    """Log-odds of DR against a healthy retina, a row a scan."""

    markers: Floats
    """48 columns: the four markers of each layer in turn."""
    layers: Floats
    overall: Floats


@dataclass(frozen=True)
class Fusion:
    """Every stage gives log-odds: each SVM has its Platt scaling folded into its weights."""

    marker_svms: Linear
    layer_networks: TanhNetworks
    retina_svm: Linear
    global_network: TanhNetworks
    calibration: Linear

    def __call__(self, scaled: Floats) -> Evidence:
        markers = self.marker_svms(scaled)
        layers = self.layer_networks(markers)
        overall = self.global_network(global_inputs(layers, self.retina_svm(scaled)))
        return Evidence(markers, layers, self.calibration(overall)[:, 0])


def global_inputs(layers: Floats, retina: Floats) -> Floats:
    """The twelve layers together are given the scale of the one whole-retina input, so that the
    network's weight penalty does not favour them for their number.
    """
    return np.hstack([layers / layers.shape[1], retina])
