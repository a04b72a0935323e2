import os

from octdr.reading.limits import MAX_UPLOAD_BYTES
from octdr.workers.jobs import Job
from octdr.workers.process import perform


def test_a_missing_file_says_so(pipeline, tmp_path):
    failure = perform(pipeline, Job(), tmp_path / "gone.png")
    assert failure.code == "file_access"
    assert "No such file" in str(failure)


def test_a_pipe_is_refused_and_not_waited_for(pipeline, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "a pipe" in str(perform(pipeline, Job(), tmp_path / "pipe"))


def test_a_huge_file_is_refused_unread(pipeline, tmp_path):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(1000 * MAX_UPLOAD_BYTES)
    assert perform(pipeline, Job(), tmp_path / "huge").code == "too_large"


def test_a_bug_is_reported_without_its_message():
    class Broken:
        def examine(self, *_):
            raise KeyError("Quixote")

    failure = perform(Broken(), Job(), b"")
    assert (failure.status, failure.code) == (500, "internal_error")
    assert failure.origin.startswith("KeyError < test_process.py")
    assert "Quixote" not in repr([failure, vars(failure)])
