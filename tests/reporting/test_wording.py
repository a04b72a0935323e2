import pytest

from octdr.anatomy import Layer
from octdr.reporting import wording
from octdr.result import MarkerProbabilities, Outcome


def test_every_outcome_layer_and_marker_has_words():
    assert list(wording.VERDICTS) == list(Outcome)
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
