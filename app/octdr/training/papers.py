"""The two papers' own classifiers: 2018's autoencoders, and 2021's stack with its variants."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor

from octdr.anatomy import Layer
from octdr.arrays import Floats, Ints
from octdr.classification.features import CURVATURE_FLOOR, PAPER, THICKNESS_FLOOR_UM, Features
from octdr.classification.models import (
    DeepFusion,
    Encoder,
    Linear,
    centred_cdf,
    percentile_runs,
    probability,
)
from octdr.markers import Marker
from octdr.markers.macula import DECILES
from octdr.training.cohort import TrainingSet
from octdr.training.learners import cross_fit, fit_network, fit_platt, fit_scaler, fit_svm_with_odds

LAYER_UNITS, GLOBAL_UNITS = 49, 30
"""The hidden units of the 2021 paper's networks."""
CURVES = {Marker.REFLECTIVITY: 1, Marker.TORTUOSITY: 2, Marker.THICKNESS: 1}
"""The runs of percentiles that each marker starts with. Curvature has one for each boundary."""
CDF_POINTS = 16
AUTOENCODER = MLPRegressor(
    hidden_layer_sizes=(8,),
    activation="tanh",
    solver="lbfgs",
    alpha=0.01,
    max_iter=60,
    random_state=0,
)
SVM_RIVALS = {
    "k-nearest neighbours": KNeighborsClassifier(5),
    "random forest": RandomForestClassifier(25, random_state=0),  # Few trees, in each of 48.
    "naive Bayes": GaussianNB(),
}
LOGARITHMS = {Marker.THICKNESS: THICKNESS_FLOOR_UM, Marker.TORTUOSITY: CURVATURE_FLOOR}
"""The markers that are stored as logarithms, and what was added to each first."""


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
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = clone(AUTOENCODER).fit(inputs, inputs)
    return Encoder(block, curves, grid, Linear(fitted.coefs_[0], fitted.intercepts_[0]))


@dataclass(frozen=True)
class Level:
    """The inputs to one stage of the 2021 stack, for the training and the held-out scans."""

    examples: TrainingSet
    tested: Floats

    def columns(self, columns: Ints) -> "Level":
        inputs = self.examples.inputs[:, columns]
        return Level(self.examples.with_inputs(inputs), self.tested[:, columns])


Learner = Callable[[Level], tuple[Floats, Floats]]
"""Gives probabilities of DR: of the training scans, out of fold, and of the held-out ones."""


def variants_2021(examples: TrainingSet, held_out: Features) -> Iterator[tuple[str, str, Floats]]:
    """The paper's method, and the variants in its tables 4 to 6.

    Each is what it varies, its name, and its probability of DR for each held-out scan.
    """
    scaled = [normalised(name, examples.inputs, held_out) for name in PAPER]
    inputs, tested = (np.hstack(blocks) for blocks in zip(*scaled, strict=True))
    ends = np.cumsum([block.shape[1] for block, _ in scaled])
    by_block = np.split(np.arange(ends[-1]), ends[:-1])
    by_layer = list(np.arange(len(PAPER)).reshape(len(Layer), len(Marker)))
    descriptors = Level(examples.with_inputs(inputs), tested)
    markers = stack(descriptors, svm, by_block)
    layer_fusions, global_fusions = fusions(LAYER_UNITS), fusions(GLOBAL_UNITS)

    for first, layer_fusion in layer_fusions.items():
        layers = stack(markers, layer_fusion, by_layer)
        for second, global_fusion in global_fusions.items():
            _, probabilities = global_fusion(layers)
            if first == second == "network":
                yield "method", "2021 paper", probabilities
            yield "fusion", f"{first}, then {second}", probabilities
    for marker, columns in zip(Marker, np.transpose(by_layer), strict=True):
        yield "marker", f"{marker} alone", global_fusions["network"](markers.columns(columns))[1]
    for name, estimator in SVM_RIVALS.items():
        rivals = stack(descriptors, partial(rival, estimator), by_block)
        layers = stack(rivals, layer_fusions["network"], by_layer)
        yield "classifier", name, global_fusions["network"](layers)[1]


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
        top = abs(values.mean()) + 1.96 * values.std() / np.sqrt(values.size)
        scale = np.append(np.full(len(DECILES), top), np.abs(glcm).max(axis=0))
        scaler = replace(scaler, mean=0 * scale, spread=np.where(scale == 0, 1, scale))
    return scaler(known), scaler(unknown)


def stack(level: Level, learner: Learner, groups: Sequence[Ints]) -> Level:
    """The next level: one learner's output for each group of this level's columns."""
    trained, tested = zip(*(learner(level.columns(group)) for group in groups), strict=True)
    return Level(level.examples.with_inputs(np.hstack(trained)), np.hstack(tested))


def fusions(units: int) -> dict[str, Learner]:
    return {"network": partial(network, units=units), "SVM": svm, "vote": vote}


def svm(level: Level) -> tuple[Floats, Floats]:
    model, odds = fit_svm_with_odds(level.examples, penalty=1)
    return probability(odds), probability(model(level.tested))


def network(level: Level, units: int) -> tuple[Floats, Floats]:
    """Inputs are standardised: probabilities vary too little to overcome the weight penalty."""
    scaler = fit_scaler(level.examples.inputs)
    examples = level.examples.with_inputs(scaler(level.examples.inputs))
    model, odds = cross_fit(partial(fit_network, units=units), examples)
    return probability(odds), probability(model(scaler(level.tested)))


def vote(level: Level) -> tuple[Floats, Floats]:
    return _share_of_votes(level.examples.inputs), _share_of_votes(level.tested)


def _share_of_votes(probabilities: Floats) -> Floats:
    """The mean probability casts one more vote, in part, which can only break a tie."""
    votes = (probabilities >= 0.5).sum(axis=1) + probabilities.mean(axis=1)
    return np.asarray(votes[:, None] / (probabilities.shape[1] + 1))


def rival(estimator: Any, level: Level) -> tuple[Floats, Floats]:
    """A scikit-learn classifier in place of the SVM."""

    def fit(part: TrainingSet) -> Callable[[Floats], Floats]:
        fitted = clone(estimator).fit(part.inputs, part.labels)
        return lambda inputs: fitted.predict_proba(inputs)[:, 1:]

    model, held_out = cross_fit(fit, level.examples)
    return held_out, model(level.tested)
