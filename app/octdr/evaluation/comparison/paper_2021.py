"""The 2021 method as its paper describes it, and the variants in its tables 4 to 6."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.classification.features import (
    CURVATURE_FLOOR,
    PAPER,
    THICKNESS_FLOOR_UM,
    Features,
)
from octdr.evaluation.comparison.answers import Answers, Family, answers_of, originals
from octdr.evaluation.comparison.stages import SVM_RIVALS, Learner, Level, network, stack, svm, vote
from octdr.markers import Marker
from octdr.markers.macula import DECILES
from octdr.training.cohort import Cohort
from octdr.training.learners import fit_scaler
from octdr.training.stack import GLOBAL_UNITS, LAYER_UNITS
from octdr.training.training_set import TrainingSet

NAME = "2021 paper"
Z_95 = 1.96
LOGARITHMS = {Marker.THICKNESS: THICKNESS_FLOOR_UM, Marker.TORTUOSITY: CURVATURE_FLOOR}
"""The markers that the default takes logarithms of, and what it adds first."""
SVMS = np.arange(len(PAPER)).reshape(len(Layer), len(Marker))


def method_answers(examples: TrainingSet, held_out: Cohort) -> Iterator[Answers]:
    """The 48 SVMs are fitted once, and so is each way of fusing a layer's four."""
    scaled = [normalised(name, examples.inputs, originals(held_out)) for name in PAPER]
    inputs, tested = (np.hstack(blocks) for blocks in zip(*scaled, strict=True))
    ends = np.cumsum([block.shape[1] for block, _ in scaled])
    by_svm = np.split(np.arange(ends[-1]), ends[:-1])
    descriptors = Level(examples.with_inputs(inputs), tested)
    markers = stack(descriptors, svm, by_svm)
    by_layer, overall = _fusers(LAYER_UNITS), _fusers(GLOBAL_UNITS)

    def fused(family: Family, name: str, layers: Level, fuser: str = "network") -> Answers:
        return answers_of(family, name, overall[fuser](layers)[1], held_out)

    for first, learner in by_layer.items():
        layers = stack(markers, learner, list(SVMS))
        for second in overall:
            one = fused(Family.FUSION, f"{first}, then {second}", layers, second)
            if first == second == "network":
                yield replace(one, family=Family.METHOD, method=NAME)
            yield one
    for marker, columns in zip(Marker, SVMS.T, strict=True):
        yield fused(Family.MARKER, f"{marker} alone", markers.columns(columns))
    for name, rival in SVM_RIVALS.items():
        layers = stack(stack(descriptors, rival, by_svm), by_layer["network"], list(SVMS))
        yield fused(Family.CLASSIFIER, name, layers)


def normalised(name: str, training: Features, tested: Features) -> tuple[Floats, Floats]:
    """One descriptor of both sets on the paper's scale, which comes from the training scans alone.

    Reflectivity is divided by the top of the 95% interval of its layer's mean, and a GLCM
    statistic by its maximum. The paper gives the other markers no scale: they are standardised.
    """
    marker = Marker(name.partition(".")[2])
    known, unknown = (
        np.exp(features[name]) - LOGARITHMS[marker] if marker in LOGARITHMS else features[name]
        for features in (training, tested)
    )
    scaler = fit_scaler(known, limit=np.inf)
    if marker is Marker.REFLECTIVITY:
        values, glcm = np.hsplit(known, [len(DECILES)])
        top = abs(values.mean()) + Z_95 * values.std() / np.sqrt(values.size)
        scale = np.append(np.full(len(DECILES), top), np.abs(glcm).max(axis=0))
        scaler = replace(scaler, mean=0 * scale, spread=np.where(scale == 0, 1, scale))
    return scaler(known), scaler(unknown)


def _fusers(units: int) -> dict[str, Learner]:
    return {"network": partial(network, units=units), "SVM": svm, "vote": vote}
