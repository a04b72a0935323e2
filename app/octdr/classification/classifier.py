"""Joins the fusion, the differential and the grader into one verdict."""

from dataclasses import dataclass

import numpy as np

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.classification.differential import Differential
from octdr.classification.features import feature_vector
from octdr.classification.fusion import Fusion
from octdr.classification.grader import Grader
from octdr.classification.models import Scaler, probability
from octdr.markers import Markers
from octdr.result import Grade, Outcome


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    dr_probability: float
    layer_probabilities: Floats
    marker_probabilities: Floats
    """(layers, markers)"""
    grade: Grade | None


@dataclass(frozen=True)
class Classifier:
    scaler: Scaler
    fusion: Fusion
    threshold: float
    differential: Differential | None = None
    grader: Grader | None = None

    def judge(self, markers: Markers) -> Verdict:
        return self.judge_features(feature_vector(markers))

    def judge_features(self, features: Floats) -> Verdict:
        scaled = self.scaler(features[None])
        evidence = self.fusion(scaled)
        dr_probability = float(probability(evidence.overall)[0])
        suspected = dr_probability >= self.threshold
        outcome = Outcome.DR if suspected else Outcome.NO_DR
        if self.differential and self.differential.is_other(features, scaled[0], suspected):
            outcome = Outcome.OTHER_ABNORMALITY
        return Verdict(
            outcome=outcome,
            dr_probability=dr_probability,
            layer_probabilities=probability(evidence.layers[0]),
            marker_probabilities=probability(evidence.markers).reshape(len(Layer), -1),
            grade=self._grade(scaled) if outcome is Outcome.DR else None,
        )

    def _grade(self, scaled: Floats) -> Grade | None:
        if self.grader is None:
            return None
        labels, chances = self.grader.labels, self.grader(scaled)[0]
        probabilities = dict(zip(labels, chances.round(4).tolist(), strict=True))
        return Grade(label=labels[np.argmax(chances)], probabilities=probabilities)
