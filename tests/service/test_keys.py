import httpx
import pytest

from tests.service.wire import answer, posting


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
