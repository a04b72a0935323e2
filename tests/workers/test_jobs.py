import pytest

from octdr.errors import InvalidParameterError
from octdr.workers.jobs import Diagnose, gather


@pytest.mark.parametrize("include", ["markers, boundaries,", ["markers", "boundaries"]])
def test_include_is_a_list_or_has_commas(include):
    assert Diagnose.parse({"include": include}).include == {"markers", "boundaries"}


def test_repeats_that_agree_and_blanks_are_accepted():
    pairs = [("laterality", "R"), ("frame", ""), ("frame", "3"), ("laterality", "R")]
    job = Diagnose.parse(gather([*pairs, ("format", "pdf")]), "id", "subject")
    assert job == Diagnose(laterality="R", frame=3, format="pdf", id="id", subject="subject")


def test_repeats_may_not_contradict_each_other():
    with pytest.raises(InvalidParameterError, match="`laterality` has two"):
        gather([("laterality", "R"), ("laterality", "L")])
