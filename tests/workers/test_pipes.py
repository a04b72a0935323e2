import random

from hypothesis import given
from hypothesis import strategies as st

from octdr.workers.pipes import BLOCK_BYTES, Payload


@given(st.lists(st.sampled_from([0, 1, 70_000, BLOCK_BYTES - 1, 2 * BLOCK_BYTES]), max_size=4))
def test_bytes_come_out_as_they_went_in(sizes):
    chunks, payload = [random.Random(size).randbytes(size) for size in sizes], Payload()
    for chunk in chunks:
        payload.append(chunk)
    assert payload.size == sum(sizes)
    assert b"".join(payload.take()) == b"".join(chunks)
