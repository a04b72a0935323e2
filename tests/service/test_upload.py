import select

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.errors import InputError, OverloadedError, TooLargeError
from octdr.service.upload import MAX_FIELDS, Admission, FormReader
from tests.server import running_server
from tests.service.wire import KEY, answer, metric, posting, reach

END = b"--edge--\r\n"


def test_a_stalled_upload_holds_no_worker_or_place_and_is_ended(guarded, png):
    with posting(guarded, b"x", 100) as first, posting(guarded, b"x", 100) as second:
        assert httpx.post(f"{guarded.url}/diagnose", content=png, headers=KEY).is_success
        assert answer(first)[0] == 408
        assert answer(second)[1]["code"] == "slow_upload"


def test_a_trickle_is_ended_too(guarded):
    with posting(guarded, b"x", 100) as connection:
        while not select.select([connection.sock], [], [], 0.3)[0]:
            connection.send(b"x")
        assert answer(connection)[0] == 408


def test_a_declared_size_over_the_limit_is_refused_before_the_body(server):
    with posting(server, b"x", 2**40) as connection:
        status, problem = answer(connection)
    assert (status, problem["code"]) == (413, "too_large")


def test_an_undeclared_size_is_refused_on_passing_the_limit(guarded):
    chunks = iter([bytes(100_000)] * 11)
    assert httpx.post(f"{guarded.url}/diagnose", content=chunks, headers=KEY).status_code == 413
    assert metric(guarded, "octdr_queue_bytes") == 0


def test_a_large_upload_never_touches_the_disk(tmp_path):
    """A temporary file, even one unlinked at once, changes its folder's time."""
    id = {"X-Request-ID": "large"}
    with running_server(env={"TMPDIR": str(tmp_path)}) as server:
        before = tmp_path.stat().st_mtime_ns
        httpx.post(f"{server.url}/diagnose", files={"file": bytes(5_000_000)}, headers=id)
        assert server.logged("large")[0]["input_bytes"] == 5_000_000
        assert tmp_path.stat().st_mtime_ns == before


def test_hanging_up_midway_frees_the_bytes(server):
    with posting(server, bytes(1000), 2000, {"X-Request-ID": "gone"}):
        reach(server, "octdr_queue_bytes", 1000)
    assert server.logged("gone")[0]["error"] == "client_hung_up"
    assert metric(server, "octdr_queue_bytes") == 0


def part(name, value, filename=""):
    disposition = f'form-data; name="{name}"' + (f'; filename="{filename}"' if filename else "")
    return f"--edge\r\nContent-Disposition: {disposition}\r\n\r\n".encode() + value + b"\r\n"


def read(body, step=2**16):
    file = bytearray()
    form = FormReader(b"edge", file.extend)
    for start in range(0, len(body), step):
        form.write(body[start : start + step])
    return bytes(file), form.finish()


@given(st.lists(st.sampled_from([b"\r\n", b"--", b"\r\n--edg", b"\0", b"x"])), st.integers(1, 90))
def test_the_file_survives_any_chunking(pieces, step):
    file = b"".join(pieces)
    body = part("frame", b"") + part("file", file, "a.png") + part("subject", "Zoë".encode()) + END
    assert read(body, step) == (file, [("frame", ""), ("subject", "Zoë")])


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (part("file", b"cut short"), "malformed_upload"),
        (b"--edge\r\nno header\r\n\r\n", "malformed_upload"),
        (part("image", b"scan", "a.png") + END, "missing_file"),
        (part("file", b"one") + part("file", b"two") + END, "invalid_parameter"),
        (part("subject", b"x" * 2000) + END, "invalid_parameter"),
        (part("subject", b"\xff") + END, "invalid_parameter"),
        (b"".join(part(name, b"x") for name in range(MAX_FIELDS + 1)) + END, "invalid_parameter"),
    ],
    ids=["cut", "bad header", "wrong field", "two files", "long", "not UTF-8", "many fields"],
)
def test_a_bad_form_is_refused(body, code):
    with pytest.raises(InputError) as caught:
        read(body)
    assert caught.value.code == code


def test_bytes_are_shared_and_given_back():
    admission = Admission(max_requests=9, max_bytes=100, max_upload_bytes=80)
    with admission.memory() as first, admission.memory() as second:
        first(70)
        second(30)
        with pytest.raises(OverloadedError):
            second(1)
        with pytest.raises(OverloadedError):
            admission.screen(1)
    assert admission.bytes == 0


def test_a_file_that_could_never_fit_is_not_told_to_retry():
    with pytest.raises(TooLargeError):
        Admission(max_requests=1, max_bytes=100, max_upload_bytes=1000).screen(101)


def test_a_place_is_checked_again_once_the_body_is_in():
    admission = Admission(max_requests=1, max_bytes=100, max_upload_bytes=100)
    admission.screen(10)
    with admission.place(), pytest.raises(OverloadedError), admission.place():
        pass
    assert admission.requests == 0
