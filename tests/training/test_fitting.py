from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.classification.features import DR_LESIONS
from octdr.classification.models import Linear
from octdr.classification.npz import classifier_from_bytes, classifier_to_bytes
from octdr.errors import DatasetError
from octdr.evaluation.adaptation import describe
from octdr.findings import LIMIT_RANGES
from octdr.result import FindingCode
from octdr.training.fitting import fit_classifier, fit_limits
from tests.cohorts import made_up_cohort

COHORT = made_up_cohort(patients=20)
TRAINING = COHORT.rows(np.arange(len(COHORT)) < 96)


@pytest.fixture(scope="module")
def classifier():
    return fit_classifier(TRAINING)


def test_it_has_the_papers_shape(classifier):
    stack = classifier.stack
    assert stack.marker_svms.linear.bias.shape == (48,)
    assert ((stack.marker_svms.linear.weights != 0).sum(axis=1) <= 1).all()
    assert stack.layer_networks.hidden_weights.shape == (12, 4, 49)
    assert stack.global_network.hidden_weights.shape == (1, 12, 30)


def test_new_patients_with_disease_get_their_outcome(classifier):
    outcomes = [classifier.judge(row, {}).outcome for row in COHORT.features[96::2, 0]]
    assert outcomes[1::3] == ["dr"] * 4
    assert outcomes[2::3] == ["other_abnormality"] * 4
    assert outcomes[::3].count("no_dr") >= 3


def test_it_is_the_same_after_storage(classifier):
    stored = classifier_from_bytes(classifier_to_bytes(classifier))
    before, after = (model.judge(COHORT.features[2, 0], {}) for model in (classifier, stored))
    assert (after.dr_probability, after.grade) == (before.dr_probability, before.grade)
    assert set(after.grade.probabilities) == {"mild", "severe"}


def test_without_other_scans_or_grades_it_trains_and_says_what_it_lacks():
    cohort = made_up_cohort(patients=5, diagnoses=("no_dr", "dr"))
    plain = classifier_from_bytes(classifier_to_bytes(fit_classifier(cohort)))
    verdict = plain.judge(cohort.features[2, 0], {})
    assert (verdict.outcome, verdict.grade) == ("dr", None)
    assert [lack.split(":")[0] for lack in describe(plain, cohort, []).lacks] == [
        "other_abnormality",
        "grade",
    ]


def test_test_only_labels_change_nothing(classifier):
    extra = np.arange(len(COHORT)) >= 96
    cohort = replace(COHORT, fittable=~extra, diagnoses=np.where(extra, "dr", COHORT.diagnoses))
    assert (fit_classifier(cohort).retina.linear.weights == classifier.retina.linear.weights).all()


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


def test_a_retina_that_the_test_for_other_disease_refers_is_never_called_healthy(classifier):
    svm = classifier.differential.not_healthy
    always = replace(svm, linear=Linear(0 * svm.linear.weights, np.ones(1)))
    alarmed = replace(classifier, differential=replace(classifier.differential, not_healthy=always))
    verdicts = [alarmed.judge(COHORT.features[row, 0], {}) for row in (0, 2)]
    assert [verdict.outcome for verdict in verdicts] == ["other_abnormality", "dr"]
    assert verdicts[0].reasons == ["appearance"]


@pytest.mark.parametrize("code", FindingCode)
def test_any_finding_refers_a_scan_that_the_classifier_finds_healthy(classifier, code):
    assert classifier.judge(COHORT.features[0, 0], {}).outcome == "no_dr"
    verdict = classifier.judge(COHORT.features[0, 0], {code: 1.0})
    assert (verdict.outcome != "no_dr", verdict.reasons) == (True, [code])


def test_healthy_scans_with_fluid_cannot_raise_its_limit_past_plain_disease():
    cohort = made_up_cohort(patients=5, diagnoses=("no_dr", "dr"))
    cohort.features[FindingCode.INTRARETINAL_FLUID] = 0.5
    limits = fit_limits(cohort.features[:, 0])
    assert limits.sizes[0] == LIMIT_RANGES[FindingCode.INTRARETINAL_FLUID][1]


@given(row=st.integers(0, len(COHORT) - 1), svm=st.integers(0, 47), more=st.floats(0, 20))
def test_more_evidence_in_a_layer_never_lowers_the_probability(classifier, row, svm, more):
    svms = classifier.stack.marker_svms
    linear = replace(svms.linear, bias=svms.linear.bias + more * (np.arange(48) == svm))
    stack = replace(classifier.stack, marker_svms=replace(svms, linear=linear))
    before, after = (
        each.judge(COHORT.features[row, 0], {})
        for each in (classifier, replace(classifier, stack=stack))
    )
    assert (after.layer_probabilities >= before.layer_probabilities - 1e-9).all()
    assert after.dr_probability >= before.dr_probability - 1e-9


@given(row=st.integers(0, len(COHORT) - 1), name=st.sampled_from(DR_LESIONS), more=st.floats(0, 9))
def test_a_larger_lesion_never_lowers_the_probability(classifier, row, name, more):
    worse = COHORT.features[row].copy()
    worse[name] += more
    before, after = (classifier.judge(each, {}) for each in (COHORT.features[row], worse))
    assert after.dr_probability >= before.dr_probability - 1e-9
