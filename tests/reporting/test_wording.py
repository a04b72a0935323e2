import pytest

from octdr.anatomy import Layer
from octdr.reporting import wording
from octdr.result import FindingCode, MarkerProbabilities, Outcome, Quality, QualityIssue
from tests.reporting.examinations import changed, examination


def test_every_outcome_layer_and_marker_has_words():
    assert list(wording.VERDICTS) == list(Outcome)
    assert list(wording.FINDINGS) == list(FindingCode)
    assert list(wording.LAYERS) == list(Layer.__members__)
    assert list(wording.MARKERS) == list(MarkerProbabilities.model_fields)


@pytest.mark.parametrize(
    ("probability", "text"),
    [(0, "<1%"), (0.01, "1%"), (0.125, "13%"), (0.996, ">99%"), (1, ">99%")],
)
def test_a_probability_never_reads_as_certain(probability, text):
    assert wording.percent(probability) == text


def test_a_sites_own_grade_keeps_its_label():
    assert wording.grade_name("moderate NPDR") == "moderate NPDR"


@pytest.mark.parametrize(
    ("codes", "action"),
    [
        (["false_colour"], "Export the scan again"),
        (["obscured"], "Export the scan again"),
        (["low_signal"], "Scan the patient again"),
        (["false_colour", "low_signal"], "Scan the patient again"),
    ],
)
def test_a_fault_of_the_export_does_not_call_the_patient_back(codes, action):
    quality = Quality(score=0, problems=[QualityIssue(code=code, advice="") for code in codes])
    assert (
        wording.action(changed(examination(Outcome.UNGRADABLE), quality=quality).result) == action
    )


def test_parameters_are_put_in_the_users_words():
    assert wording.plain("Send `axial_um`.") == "Send the pixel depth."
