"""The default, and the default with each of its departures from the 2021 paper taken away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from octdr.classification import Classifier
from octdr.classification.models import probability
from octdr.evaluation.comparison.answers import DEFAULT, Answers, Family, answers_of, originals
from octdr.training.classifier import fit_classifier
from octdr.training.cohort import Cohort


def method_answers(default: Classifier, fitted: Cohort, held_out: Cohort) -> Iterator[Answers]:
    """By the DR probability alone, since the papers know no findings and no other disease."""
    tested = originals(held_out)

    def answers(family: Family, name: str, classifier: Classifier) -> Answers:
        scores = np.array([classifier.judge(features, {}).dr_probability for features in tested])
        return answers_of(family, name, scores, held_out, classifier.threshold)

    yield answers(Family.METHOD, DEFAULT, default)
    alone = probability(default.stack(tested).overall)
    yield answers_of(Family.DEPARTURE, "the layer stack alone", alone, held_out)
    uncopied = replace(
        fitted, features=fitted.features[:, :1], gradable_views=fitted.gradable_views[:, :1]
    )
    yield answers(Family.DEPARTURE, "without altered copies", fit_classifier(uncopied))
    # With one site and no grades, the weights do no more than make the two classes equal.
    blank = np.full(len(fitted), "")
    unweighted = fit_classifier(replace(fitted, sites=blank, grades=blank))
    yield answers(Family.DEPARTURE, "without site weights", unweighted)
