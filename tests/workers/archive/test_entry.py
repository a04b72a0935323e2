import json
from pathlib import Path

import pytest

from octdr.errors import UnreadableFileError
from octdr.service.examples import DR
from octdr.workers.archive.entry import COLUMNS, Entry
from octdr.workers.messages import Answer, Failure


def answer(result):
    return Answer(result.model_dump_json().encode(), b"")


def test_a_json_line_is_the_response_plus_the_path():
    line = Entry(Path("a\nb.png"), answer(DR)).json_line()
    assert json.loads(line) == {"path": "a\nb.png", **DR.model_dump(mode="json")}
    assert line.count("\n") == 1


def test_every_column_is_filled_by_a_result_or_an_error():
    replies = answer(DR), Failure.of(UnreadableFileError("bad"))
    assert {name for r in replies for name in Entry(Path("a"), r).csv_row()} == set(COLUMNS)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_no_text_starts_a_formula(text):
    result = DR.model_copy(update={"scan": DR.scan.model_copy(update={"study_uid": text})})
    row = Entry(Path(text), answer(result)).csv_row()
    assert (row["path"], row["study_uid"]) == (f"./{text}", f"'{text}")
    assert Entry(Path("a"), Failure.of(UnreadableFileError(text))).csv_row()["detail"][0] == "'"
