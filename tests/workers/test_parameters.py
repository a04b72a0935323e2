import pytest

from octdr.options import Options
from octdr.workers.errors import InvalidParameterError
from octdr.workers.messages import Diagnose
from octdr.workers.parameters import DiagnoseParameters


@pytest.mark.parametrize("include", ["markers, boundaries,", ["markers", "boundaries"]])
def test_include_is_a_list_or_has_commas(include):
    assert DiagnoseParameters.parse({"include": include}).include == {"markers", "boundaries"}


def test_a_form_adds_to_the_query():
    query = DiagnoseParameters.parse({"laterality": "R", "format": "pdf"})
    job = query.with_fields({"frame": "3", "laterality": "R"}).job("id", "subject")
    assert job == Diagnose(Options(laterality="R", frame=3), "pdf", "id", "subject")


def test_a_form_may_not_contradict_the_query():
    with pytest.raises(InvalidParameterError, match="disagree on `laterality`"):
        DiagnoseParameters.parse({"laterality": "R"}).with_fields({"laterality": "L"})
