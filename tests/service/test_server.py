import http.client
import re
import ssl
import subprocess
import sys
import time

import httpx
import pytest

from octdr.errors import SettingsError
from octdr.service.server import KEEP_ALIVE_S, Settings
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


def test_an_idle_connection_outlasts_load_balancers(server, png):
    assert KEEP_ALIVE_S > 600  # Google Cloud's, the longest.
    with posting(server, png) as connection:
        answer(connection)
        time.sleep(6)  # Past uvicorn's default, which the setting must replace.
        connection.request("GET", "/health/live")
        assert answer(connection)[0] == 200


def test_an_answer_is_followed_by_the_close(guarded, png):
    with posting(guarded, png, headers=CLOSE | KEY) as connection:
        everything = b"".join(iter(lambda: connection.sock.recv(2**16), b""))
    assert everything.startswith(b"HTTP/1.1 200")
    assert everything.endswith(b"}")


def test_the_default_is_loopback():
    assert Settings.load().host == "127.0.0.1"


@pytest.mark.parametrize("host", ["127.0.0.2", "::1", "localhost"])
def test_loopback_needs_no_keys(host):
    assert Settings.load(host=host).api_keys == ()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.example.org"])
def test_any_other_address_needs_keys_or_a_gateway(host):
    with pytest.raises(SettingsError, match="OCTDR_API_KEYS"):
        Settings.load(host=host, api_keys=" , ")
    assert Settings.load(host=host, api_keys="key").host == host
    assert Settings.load(host=host, gateway_authenticates=True).host == host


def test_an_option_overrides_its_variable(monkeypatch):
    monkeypatch.setenv("OCTDR_PORT", "8001")
    assert Settings.load(port=None).port == 8001
    assert Settings.load(port=8002).port == 8002


def test_a_bad_value_is_named(monkeypatch):
    monkeypatch.setenv("OCTDR_JOB_TIMEOUT", "0")
    with pytest.raises(SettingsError, match=r"OCTDR_JOB_TIMEOUT: .*greater than 0"):
        Settings.load()


def test_keys_stay_out_of_the_repr():
    assert "hunter2" not in repr(Settings.load(api_keys="hunter2"))


def test_the_docs_page_needs_nothing_from_outside(client):
    page = client.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert "//" not in "".join(assets)
    assert '"validatorUrl": null' in page
    assert [client.get(asset).status_code for asset in assets] == [200, 200, 200]


def test_the_server_imports_no_numerical_library():
    code = "import sys, octdr.service.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "cv2", "onnxruntime", "pydicom"} & set(modules) == set()


def test_health_answers_as_ready_does(client, bundle):
    expected = {"status": "ok", "workers": 1, "model": bundle.info.model_dump()}
    assert client.get("/health").json() == client.get("/health/ready").json() == expected


def test_the_model_card_is_the_bundles_manifest(client, bundle):
    assert client.get("/model").json() == bundle.manifest.model_dump(mode="json")
