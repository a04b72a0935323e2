"""The 2021 method as its paper describes it, and the variants in its tables 4 to 6."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from octdr.anatomy import Layer
from octdr.arrays import Floats, Ints
from octdr.classification.features import (
    CURVATURE_FLOOR,
    PAPER,
    THICKNESS_FLOOR_UM,
    columns_of,
)
from octdr.evaluation.comparison.opinions import Family, Opinion, opinion_of, originals
from octdr.evaluation.comparison.stages import SVM_RIVALS, Learner, Level, network, stack, svm, vote
from octdr.markers import Marker
from octdr.markers.percentiles import LEVELS
from octdr.training.cohort import Cohort
from octdr.training.fusion import GLOBAL_UNITS, LAYER_UNITS
from octdr.training.learners import Lesson, fit_scaler

NAME = "2021 paper"
Z_95 = 1.96
DESCRIPTORS = [columns_of(layer, marker) for layer in Layer for marker in Marker]
SVMS = np.arange(len(DESCRIPTORS)).reshape(len(Layer), len(Marker))


def opinions(lesson: Lesson, held_out: Cohort) -> Iterator[Opinion]:
    """The 48 SVMs are fitted once, and so is each way of fusing a layer's four."""
    inputs, tested = normalised(lesson.inputs, originals(held_out))
    descriptors = Level(lesson.reading(inputs), tested)
    markers = stack(descriptors, svm, DESCRIPTORS)
    by_layer, overall = _fusers(LAYER_UNITS), _fusers(GLOBAL_UNITS)

    def fused(family: Family, name: str, layers: Level, fuser: str = "network") -> Opinion:
        return opinion_of(family, name, overall[fuser](layers)[1], held_out)

    for first, learner in by_layer.items():
        layers = stack(markers, learner, list(SVMS))
        for second in overall:
            opinion = fused(Family.FUSION, f"{first}, then {second}", layers, second)
            if first == second == "network":
                yield replace(opinion, family=Family.METHOD, method=NAME)
            yield opinion
    for marker, columns in zip(Marker, SVMS.T, strict=True):
        yield fused(Family.MARKER, f"{marker} alone", markers.columns(columns))
    for name, rival in SVM_RIVALS.items():
        layers = stack(stack(descriptors, rival, DESCRIPTORS), by_layer["network"], list(SVMS))
        yield fused(Family.CLASSIFIER, name, layers)


def normalised(training: Floats, tested: Floats) -> tuple[Floats, Floats]:
    """Both sets of descriptors on the paper's scales, which come from the training scans alone.

    Reflectivity is divided by the top of the 95% interval of its layer's mean, and a GLCM
    statistic by its maximum. The paper gives the other markers no scale: they are standardised.
    """
    training, tested = _as_measured(training), _as_measured(tested)
    scaler = fit_scaler(training)
    centre, scale = scaler.mean.copy(), scaler.spread.copy()
    for columns in _columns(Marker.REFLECTIVITY):
        first_order, glcm = np.split(columns, [len(LEVELS)])
        values = training[:, first_order]
        scale[first_order] = abs(values.mean()) + Z_95 * values.std() / np.sqrt(values.size)
        scale[glcm] = np.abs(training[:, glcm]).max(axis=0)
        centre[columns] = 0
    scale[scale == 0] = 1
    return (training - centre) / scale, (tested - centre) / scale


def _as_measured(features: Floats) -> Floats:
    """The papers' four markers, without the logarithms that the default takes."""
    measured = features[:, PAPER].copy()
    floors = {Marker.THICKNESS: THICKNESS_FLOOR_UM, Marker.TORTUOSITY: CURVATURE_FLOOR}
    for marker, floor in floors.items():
        measured[:, _columns(marker)] = np.exp(measured[:, _columns(marker)]) - floor
    return measured


def _columns(marker: Marker) -> Ints:
    return np.array([columns_of(layer, marker) for layer in Layer])


def _fusers(units: int) -> dict[str, Learner]:
    return {"network": partial(network, units=units), "SVM": svm, "vote": vote}
