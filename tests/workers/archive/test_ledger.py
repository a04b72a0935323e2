from pathlib import Path

import pytest

from octdr.errors import UnreadableFileError
from octdr.workers.archive.entry import Entry
from octdr.workers.archive.ledger import open_ledger
from octdr.workers.errors import OutputError
from octdr.workers.messages import Failure
from octdr.workers.worker import worker_lost

BAD = Failure.of(UnreadableFileError("bad"))
AWKWARD = ["=1+1.png", 'a "quote", a\nline and\r\nmore', "Zoë", "latin-\udce9"]


@pytest.fixture(params=["results.csv", "results.jsonl"])
def results(tmp_path, request):
    return tmp_path / request.param


def resume(results):
    with open_ledger(results) as ledger:
        for path in map(Path, AWKWARD):
            if path.absolute() not in ledger.done:
                ledger.add(Entry(path, BAD))
    return results.read_bytes()


def test_a_run_cut_off_anywhere_resumes_to_the_same_file(results):
    whole = resume(results)
    for length in [*range(0, len(whole), 7), len(whole) - 1, len(whole)]:
        results.write_bytes(whole[:length])
        assert resume(results) == whole


def test_only_errors_that_may_pass_are_tried_again(results):
    with open_ledger(results) as ledger:
        ledger.add(Entry(Path("/unlucky"), Failure.of(worker_lost())))
        ledger.add(Entry(Path("/bad"), BAD))
    with open_ledger(results) as ledger:
        assert ledger.done == {Path("/bad"): BAD.code}
    assert "unlucky" not in results.read_text()


def test_a_second_run_is_refused_and_costs_the_first_nothing(results):
    with open_ledger(results) as ledger:
        with pytest.raises(OutputError, match="Another run"):
            resume(results)
        ledger.add(Entry(Path("/bad"), BAD))
    with open_ledger(results) as ledger:
        assert list(ledger.done) == [Path("/bad")]


def test_a_draft_left_by_a_killed_run_is_not_kept(results):
    whole = resume(results)
    results.with_name(f".{results.name}.draft").write_bytes(whole[:-9])
    assert resume(results) == whole


@pytest.mark.parametrize("text", ["path,patient\na.png,7\n", '{"path": "a.png"}\n', "notes"])
def test_another_file_is_left_as_it_is(results, text):
    results.write_text(text)
    with pytest.raises(OutputError, match="something other than results"):
        resume(results)
    assert results.read_text() == text
    assert list(results.parent.iterdir()) == [results]
