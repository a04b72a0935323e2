"""Fits the fusion stack. Each stage learns from the out-of-fold output of the one before."""

from dataclasses import astuple

import numpy as np

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.classification.features import columns_of
from octdr.classification.fusion import Fusion, global_inputs
from octdr.classification.models import Linear, TanhNetworks
from octdr.markers import Marker
from octdr.training.learners import Lesson, cross_fit, fit_network, fit_platt, fit_svm_with_odds

LAYER_UNITS = 49
GLOBAL_UNITS = 30
MARKER_PENALTY = 30.0
RETINA_PENALTY = 6000.0


def fit_fusion(lesson: Lesson) -> tuple[Fusion, Floats]:
    """The stack, and each row's out-of-fold calibrated log-odds."""
    marker_svms, marker_odds = fit_marker_svms(lesson)
    layer_networks, layer_odds = fit_layer_networks(lesson.reading(marker_odds))
    retina_svm, retina_odds = fit_svm_with_odds(lesson, RETINA_PENALTY)
    top = lesson.reading(global_inputs(layer_odds, retina_odds))
    global_network, calibration, log_odds = fit_global_network(top)
    return Fusion(marker_svms, layer_networks, retina_svm, global_network, calibration), log_odds


def fit_global_network(lesson: Lesson) -> tuple[TanhNetworks, Linear, Floats]:
    """The last network, its calibration, and each row's out-of-fold calibrated log-odds."""
    network, scores = cross_fit(lambda part: fit_network(part, GLOBAL_UNITS), lesson)
    calibration = fit_platt(lesson.reading(scores))
    return network, calibration, calibration(scores)[:, 0]


def fit_marker_svms(lesson: Lesson) -> tuple[Linear, Floats]:
    """The 48 SVMs as one matrix, in which each has weights for its own descriptor alone."""
    descriptors = [columns_of(layer, marker) for layer in Layer for marker in Marker]
    weights, biases, odds = np.zeros((lesson.inputs.shape[1], len(descriptors))), [], []
    for index, columns in enumerate(descriptors):
        svm, held_out = fit_svm_with_odds(lesson.reading(lesson.inputs[:, columns]), MARKER_PENALTY)
        weights[columns, index] = svm.weights[:, 0]
        biases.append(svm.bias)
        odds.append(held_out)
    return Linear(weights, np.concatenate(biases)), np.hstack(odds)


def fit_layer_networks(lesson: Lesson) -> tuple[TanhNetworks, Floats]:
    fitted = [
        cross_fit(lambda part: fit_network(part, LAYER_UNITS), lesson.reading(inputs))
        for inputs in np.hsplit(lesson.inputs, len(Layer))
    ]
    arrays = zip(*(astuple(network) for network, _ in fitted), strict=True)
    return TanhNetworks(*map(np.concatenate, arrays)), np.hstack([odds for _, odds in fitted])
