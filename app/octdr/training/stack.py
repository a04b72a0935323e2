"""Fits the layer stack. Each stage learns from the out-of-fold output of the one before."""

from dataclasses import astuple
from functools import partial

import numpy as np

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.classification.features import layer_blocks, matrix
from octdr.classification.models import BlockModel, LayerStack, TanhNetworks
from octdr.markers import Marker
from octdr.training import learners
from octdr.training.cohort import TrainingSet
from octdr.training.learners import cross_fit, fit_monotone_network

LAYER_UNITS = 49
GLOBAL_UNITS = 30
MARKER_PENALTY = 100.0
HEALTHY_LIMIT = 2.0
"""Deviations from healthy past which a marker is simply abnormal. The lesions' own branch is
what counts a large cyst for more than a ripple."""


def fit_stack(examples: TrainingSet, paper_only: bool = False) -> tuple[LayerStack, Floats]:
    """The stack, and each row's out-of-fold calibrated log-odds."""
    blocks = 1 if paper_only else None
    svms, marker_odds = zip(
        *(
            fit_against_healthy(examples, layer_blocks(layer, marker)[:blocks], MARKER_PENALTY)
            for layer in Layer
            for marker in Marker
        ),
        strict=True,
    )
    networks, layer_odds = zip(
        *(
            cross_fit(partial(fit_monotone_network, units=LAYER_UNITS), examples.with_inputs(odds))
            for odds in np.hsplit(np.hstack(marker_odds), len(Layer))
        ),
        strict=True,
    )
    top, scores = cross_fit(
        partial(fit_monotone_network, units=GLOBAL_UNITS),
        examples.with_inputs(np.hstack(layer_odds)),
    )
    calibration = learners.fit_platt(examples.with_inputs(scores))
    layers = TanhNetworks(*map(np.concatenate, zip(*map(astuple, networks), strict=True)))
    return LayerStack(learners.side_by_side(svms), layers, top, calibration), calibration(scores)


def fit_against_healthy(
    examples: TrainingSet, names: list[str], penalty: float
) -> tuple[BlockModel, Floats]:
    """An SVM on the scale of the healthy rows' spread, where oedema cannot drown early change."""
    scaler = learners.fit_scaler(matrix(examples.inputs, names)[~examples.labels], HEALTHY_LIMIT)
    return learners.fit_block_svm(examples, names, scaler, penalty)
