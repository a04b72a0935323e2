import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.errors import InvalidParameterError
from octdr.workers.jobs import BLOCK_BYTES, Job, Payload, gather


@pytest.mark.parametrize("include", ["markers, boundaries,", ["markers", "boundaries"]])
def test_include_is_a_list_or_has_commas(include):
    assert Job.parse({"include": include}).include == {"markers", "boundaries"}


def test_repeats_that_agree_and_blanks_are_accepted():
    pairs = [("laterality", "R"), ("frame", ""), ("frame", "3"), ("laterality", "R")]
    job = Job.parse(gather([*pairs, ("format", "pdf")]), id="id", subject="subject")
    assert job == Job(laterality="R", frame=3, format="pdf", id="id", subject="subject")


@pytest.mark.parametrize(
    ("task", "name", "value"),
    [
        ("diagnose", "task", "segment"),
        ("diagnose", "segmenter", "atlas"),
        ("diagnose", "file.1.laterality", "R"),
        ("visit", "files", ()),
        ("segment", "format", "pdf"),
    ],
)
def test_a_caller_sets_only_the_parameters_of_the_task(task, name, value):
    with pytest.raises(InvalidParameterError, match=f"`{name}`"):
        Job.parse({name: value}, task)


def test_repeats_may_not_contradict_each_other():
    with pytest.raises(InvalidParameterError, match="`laterality` has two"):
        gather([("laterality", "R"), ("laterality", "L")])


@given(st.lists(st.sampled_from([0, 1, 70_000, BLOCK_BYTES - 1, 2 * BLOCK_BYTES]), max_size=4))
def test_bytes_come_out_as_they_went_in(sizes):
    chunks, payload = [random.Random(size).randbytes(size) for size in sizes], Payload()
    for chunk in chunks:
        payload.append(chunk)
    assert payload.size == sum(sizes)
    assert b"".join(payload.take()) == b"".join(chunks)
