import http.client
import ssl
import subprocess

import httpx
import pytest

from tests.server import has_ended, running_server, wait_for
from tests.service.wire import KEY, answer, posting, posting_two

CLOSE = {"Connection": "close"}


def test_sigterm_finishes_what_was_accepted(png):
    with (
        running_server() as server,
        posting(server, png[:1000], len(png)) as uploading,
        posting_two(server, png) as (worker, running, queued),
    ):
        server.process.terminate()
        wait_for(lambda: "Waiting for connections" in server.log.read_text())
        with pytest.raises(httpx.ConnectError):
            httpx.get(f"{server.url}/health")
        worker.resume()
        uploading.send(png[1000:])
        assert [answer(request)[0] for request in (running, queued, uploading)] == [200] * 3
        assert server.process.wait() == 0
        assert has_ended(worker)
        assert {line["level"] for line in server.log_lines()} == {"info"}


def test_even_a_stuck_worker_dies_with_a_killed_server(png):
    with running_server() as server, posting_two(server, png) as (worker, running, _):
        server.process.kill()
        assert wait_for(lambda: has_ended(worker))
        with pytest.raises((http.client.RemoteDisconnected, ConnectionError)):
            answer(running)


def test_tls(tmp_path, png):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -nodes -subj /CN=octdr -addext subjectAltName=IP:127.0.0.1"
    curve = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    command = ["openssl", *request.split(), *curve.split(), "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    with running_server("--tls-cert", cert, "--tls-key", key) as server:
        trust = ssl.create_default_context(cafile=cert)
        assert httpx.post(f"{server.url}/diagnose", content=png, verify=trust).status_code == 200


def test_a_refusal_reaches_a_client_that_sends_everything_first(guarded):
    with posting(guarded, bytes(30_000_000), headers=CLOSE) as connection:
        assert answer(connection)[0] == 401


def test_an_answer_is_followed_by_the_close(guarded, png):
    with posting(guarded, png, headers=CLOSE | KEY) as connection:
        everything = b"".join(iter(lambda: connection.sock.recv(2**16), b""))
    assert everything.startswith(b"HTTP/1.1 200")
    assert everything.endswith(b"}")
