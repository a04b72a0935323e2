"""The review page's routes. test_review_page.py drives the page itself."""

import re

import httpx
import psutil
import pytest

from octdr.result import Outcome
from octdr.service.review import ASSETS
from tests.server import running_server


@pytest.fixture(scope="module")
def client():
    with running_server() as server, httpx.Client(base_url=server.url) as client:
        yield client


def test_the_page_may_load_nothing_from_elsewhere(client):
    page = client.get("/")
    assert page.headers["content-type"].startswith("text/html")
    assert page.headers["content-security-policy"].startswith("default-src 'self';")


@pytest.mark.parametrize("name", ASSETS)
def test_no_asset_turns_text_into_markup(client, name):
    response = client.get(f"/review/{name}")
    assert response.status_code == 200
    assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write", response.text)


@pytest.mark.parametrize("path", ["samples.py", "..%2Fsamples.py", "samples/unknown"])
def test_nothing_but_the_assets_is_served(client, path):
    assert client.get(f"/review/{path}").is_client_error


def test_every_outcome_has_words(client):
    assert set(client.get("/review/vocabulary.json").json()["words"]["VERDICTS"]) == set(Outcome)


def test_the_page_uses_no_word_or_colour_that_it_is_not_given(client):
    given = client.get("/review/vocabulary.json").json()
    scripts = "".join(path.read_text() for path in ASSETS.values())
    used = re.findall(r"\b(words|colours)\.(\w+)", scripts)
    assert used
    assert [name for table, name in used if name not in given[table]] == []


def test_serving_a_sample_loads_no_numpy_into_the_server():
    with running_server() as server:
        assert (
            httpx.get(f"{server.url}/review/samples/healthy", timeout=60).content[128:132]
            == b"DICM"
        )
        libraries = psutil.Process(server.process.pid).memory_maps()
    assert [library.path for library in libraries if "numpy" in library.path] == []
