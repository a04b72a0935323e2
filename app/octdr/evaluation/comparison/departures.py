"""The default, and the default with each of its departures from the 2021 paper taken away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from octdr.arrays import Floats
from octdr.classification import Classifier
from octdr.classification.models import Scaler, probability
from octdr.evaluation.comparison.opinions import (
    DEFAULT,
    EVEN_ODDS,
    Family,
    Opinion,
    opinion_of,
    originals,
)
from octdr.training.classifier import fit_classifier, screening_threshold
from octdr.training.cohort import Cohort
from octdr.training.fusion import fit_global_network, fit_layer_networks, fit_marker_svms
from octdr.training.lessons import lesson_for
from octdr.training.manifest import Diagnosis


def opinions(default: Classifier, fitted: Cohort, held_out: Cohort) -> Iterator[Opinion]:
    """The differential is left out, since the papers know no other disease."""
    tested = originals(held_out)

    def departure(name: str, scores: Floats, threshold: float) -> Opinion:
        return opinion_of(Family.DEPARTURE, f"without {name}", scores, held_out, threshold)

    scores, threshold = _judged(default, tested)
    yield opinion_of(Family.METHOD, DEFAULT, scores, held_out, threshold)
    yield departure("the whole-retina SVM", *_layers_alone(fitted, default.healthy_scaler, tested))
    yield departure("altered copies", *_judged(fit_classifier(_uncopied(fitted)), tested))
    yield departure("site weights", *_judged(fit_classifier(_unweighted(fitted)), tested))
    yield departure("the fitted threshold", scores, EVEN_ODDS)
    plain, _ = _layers_alone(_uncopied(_unweighted(fitted)), default.healthy_scaler, tested)
    yield departure("all four", plain, EVEN_ODDS)


def _judged(classifier: Classifier, tested: Floats) -> tuple[Floats, float]:
    scores = [classifier.judge_features(features).dr_probability for features in tested]
    return np.array(scores), classifier.threshold


def _layers_alone(cohort: Cohort, scaler: Scaler, tested: Floats) -> tuple[Floats, float]:
    """The default's stages and rule for its threshold, with twelve inputs to the last network."""
    lesson = lesson_for(cohort, scaler, Diagnosis.DR, Diagnosis.NO_DR)
    svms, marker_odds = fit_marker_svms(lesson)
    networks, layer_odds = fit_layer_networks(lesson.reading(marker_odds))
    network, calibration, log_odds = fit_global_network(lesson.reading(layer_odds))
    threshold = screening_threshold(log_odds[~lesson.labels])
    return probability(calibration(network(networks(svms(scaler(tested)))))), threshold


def _uncopied(cohort: Cohort) -> Cohort:
    return replace(cohort, features=cohort.features[:, :1])


def _unweighted(cohort: Cohort) -> Cohort:
    """With one site and no grades, the weights do no more than make the two classes equal."""
    blank = np.full(len(cohort), "")
    return replace(cohort, sites=blank, grades=blank)
