import httpx
import pytest

from tests.server import running_server
from tests.service.wire import KEY, answer, posting


@pytest.mark.parametrize("path", ["/diagnose", "/segment", "/diagnose?frame=x"])
@pytest.mark.parametrize("key", [None, b"Bearer", b"Bearer firs", b"Basic first", b"Bearer \xe9"])
def test_a_scan_needs_a_key(guarded, path, key):
    headers = {"Authorization": key} if key else {}
    response = httpx.post(guarded.url + path, content=b"x", headers=headers)
    assert (response.status_code, response.json()["code"]) == (401, "unauthorized")
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_the_key_is_checked_before_the_body_is_read(guarded):
    with posting(guarded, b"", 1000, headers={}) as connection:
        assert answer(connection)[0] == 401


def test_the_log_says_which_key_without_showing_it(guarded, png):
    headers = {"Authorization": "Bearer second", "X-Request-ID": "keyed"}
    assert httpx.post(f"{guarded.url}/diagnose", content=png, headers=headers).is_success
    assert guarded.logged("keyed")[0]["caller"] == "key-2"
    assert "second" not in guarded.log.read_text()


def test_what_takes_no_scan_needs_no_key(guarded):
    with httpx.Client(base_url=guarded.url) as client:
        for path in "/health", "/health/live", "/health/ready", "/model", "/metrics", "/docs", "/":
            assert client.get(path).status_code == 200


FROM_ELSEWHERE = [
    {"Host": "clinic.example"},
    {"Host": "127.0.0.1.clinic.example:8000"},
    {"Origin": "https://clinic.example"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
]


@pytest.mark.parametrize("headers", FROM_ELSEWHERE, ids=str)
def test_without_keys_another_name_or_site_is_refused(client, png, headers):
    response = client.post("/diagnose", content=png, headers=headers)
    assert (response.status_code, response.json()["code"]) == (403, "forbidden")
    # A link from another site may still open the page.
    assert client.get("/", headers=headers).status_code == (403 if "Host" in headers else 200)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:9000", "[::1]:9000"])
def test_the_servers_own_page_may_post_under_any_loopback_name(client, png, host):
    for browser in {}, {"Origin": f"http://{host}"}, {"Sec-Fetch-Site": "same-origin"}:
        assert client.post("/diagnose", content=png, headers={"Host": host} | browser).is_success


def test_with_keys_or_a_gateway_any_name_and_site_is_served(guarded, png):
    """Compose calls the service by name, and Kubernetes probes the pod's address."""
    with running_server("--gateway-authenticates") as behind_gateway:
        for url in guarded.url, behind_gateway.url:
            assert httpx.get(f"{url}/health/ready", headers={"Host": "10.1.2.3:8000"}).is_success
            headers = {"Host": "octdr:8000", "Origin": "https://clinic.example"} | KEY
            assert httpx.post(f"{url}/diagnose", content=png, headers=headers).is_success
