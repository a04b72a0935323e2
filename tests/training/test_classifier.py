from dataclasses import replace

import numpy as np
import pytest

from octdr.classification.models import Linear
from octdr.classification.storage import classifier_from_bytes, classifier_to_bytes
from octdr.errors import DatasetError
from octdr.training.classifier import fit_classifier
from octdr.training.description import describe
from tests.cohorts import made_up_cohort

COHORT = made_up_cohort(patients=20)
TRAINING = COHORT.rows(np.arange(len(COHORT)) < 96)


@pytest.fixture(scope="module")
def classifier():
    return fit_classifier(TRAINING)


def test_it_has_the_papers_shape(classifier):
    fusion = classifier.fusion
    assert fusion.marker_svms.bias.shape == (48,)
    assert ((fusion.marker_svms.weights != 0).sum(axis=1) <= 1).all()
    assert fusion.layer_networks.hidden_weights.shape == (12, 4, 49)
    assert fusion.global_network.hidden_weights.shape[2] == 30


def test_new_patients_with_disease_get_their_outcome(classifier):
    outcomes = [classifier.judge_features(row).outcome for row in COHORT.features[96::2, 0]]
    assert outcomes[1::3] == ["dr"] * 4
    assert outcomes[2::3] == ["other_abnormality"] * 4
    assert outcomes[::3].count("no_dr") >= 3


def test_it_is_the_same_after_storage(classifier):
    stored = classifier_from_bytes(classifier_to_bytes(classifier))
    before, after = (model.judge_features(COHORT.features[2, 0]) for model in (classifier, stored))
    assert (after.dr_probability, after.grade) == (before.dr_probability, before.grade)
    assert set(after.grade.probabilities) == {"mild", "severe"}


def test_without_other_scans_or_grades_it_trains_and_says_what_it_lacks():
    cohort = made_up_cohort(patients=5, diagnoses=("no_dr", "dr"))
    plain = classifier_from_bytes(classifier_to_bytes(fit_classifier(cohort)))
    verdict = plain.judge_features(cohort.features[2, 0])
    assert (verdict.outcome, verdict.grade) == ("dr", None)
    assert [lack.split(":")[0] for lack in describe(plain, cohort, []).lacks] == [
        "other_abnormality",
        "grade",
    ]


def test_test_only_labels_change_nothing(classifier):
    extra = np.arange(len(COHORT)) >= 96
    cohort = replace(COHORT, fittable=~extra, diagnoses=np.where(extra, "dr", COHORT.diagnoses))
    assert (
        fit_classifier(cohort).fusion.retina_svm.weights == classifier.fusion.retina_svm.weights
    ).all()


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        (made_up_cohort(diagnoses=("no_dr",)), "there are 0 with dr"),
        (made_up_cohort(patients=4), "at least 5 patients"),
    ],
)
def test_too_few_patients_is_a_clear_error(cohort, message):
    with pytest.raises(DatasetError, match=message):
        fit_classifier(cohort)


def test_a_plainly_diseased_retina_is_never_called_healthy(classifier):
    always, never = (
        Linear(0 * svm.weights, np.array([sign]))
        for svm, sign in (
            (classifier.differential.not_healthy, 1),
            (classifier.differential.not_dr, -1),
        )
    )
    differential = replace(
        classifier.differential, not_healthy=always, not_dr=never, max_excess=np.inf
    )
    alarmed = replace(classifier, differential=differential)
    outcomes = [alarmed.judge_features(COHORT.features[row, 0]).outcome for row in (0, 2)]
    assert outcomes == ["other_abnormality", "dr"]
