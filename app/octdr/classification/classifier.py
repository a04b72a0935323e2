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

CONVINCING_DR = 2 / 3
"""Below these odds of DR, a retina that is plainly diseased has some other disease."""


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
    healthy_scaler: Scaler
    """For the fusion. Against healthy eyes' own spread, oedema cannot drown early change."""
    fusion: Fusion
    threshold: float
    scaler: Scaler
    """For the differential and the grader, which must tell severe diseases apart."""
    differential: Differential | None = None
    grader: Grader | None = None

    def judge(self, markers: Markers) -> Verdict:
        return self.judge_features(feature_vector(markers))

    def judge_features(self, features: Floats) -> Verdict:
        scaled = self.scaler(features[None])
        evidence = self.fusion(self.healthy_scaler(features[None]))
        dr_probability = float(probability(evidence.overall)[0])
        outcome = self._outcome(features, scaled[0], dr_probability)
        return Verdict(
            outcome=outcome,
            dr_probability=dr_probability,
            layer_probabilities=probability(evidence.layers[0]),
            marker_probabilities=probability(evidence.markers).reshape(len(Layer), -1),
            grade=self._grade(scaled) if outcome is Outcome.DR else None,
        )

    def _outcome(self, features: Floats, scaled: Floats, dr_probability: float) -> Outcome:
        outcome = Outcome.DR if dr_probability >= self.threshold else Outcome.NO_DR
        if self.differential is None:
            return outcome
        weak = dr_probability < max(self.threshold, CONVINCING_DR)
        if weak and self.differential.is_diseased(scaled):
            return Outcome.OTHER_ABNORMALITY
        if outcome is Outcome.DR and self.differential.is_unlike_dr(features, scaled):
            return Outcome.OTHER_ABNORMALITY
        return outcome

    def _grade(self, scaled: Floats) -> Grade | None:
        if self.grader is None:
            return None
        labels, chances = self.grader.labels, self.grader(scaled)[0]
        probabilities = dict(zip(labels, chances.round(4).tolist(), strict=True))
        return Grade(label=labels[np.argmax(chances)], probabilities=probabilities)
