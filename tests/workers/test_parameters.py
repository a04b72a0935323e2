import pytest

from octdr.options import Options
from octdr.workers.errors import InvalidParameterError
from octdr.workers.messages import Diagnose
from octdr.workers.parameters import DiagnoseParameters, gather


@pytest.mark.parametrize("include", ["markers, boundaries,", ["markers", "boundaries"]])
def test_include_is_a_list_or_has_commas(include):
    assert DiagnoseParameters.parse({"include": include}).include == {"markers", "boundaries"}


def test_repeats_that_agree_and_blanks_are_accepted():
    pairs = [("laterality", "R"), ("frame", ""), ("frame", "3"), ("laterality", "R")]
    job = DiagnoseParameters.parse(gather([*pairs, ("format", "pdf")])).job("id", "subject")
    assert job == Diagnose(Options(laterality="R", frame=3), "pdf", "id", "subject")


def test_repeats_may_not_contradict_each_other():
    with pytest.raises(InvalidParameterError, match="`laterality` has two"):
        gather([("laterality", "R"), ("laterality", "L")])
