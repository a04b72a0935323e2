import httpx
import pytest

from tests.scans import simulated_png
from tests.server import running_server


@pytest.fixture(scope="session")
def png():
    return simulated_png()


@pytest.fixture(scope="session")
def server():
    with running_server() as server:
        yield server


@pytest.fixture(scope="session")
def client(server):
    with httpx.Client(base_url=server.url, timeout=60) as client:
        yield client


@pytest.fixture(scope="session")
def guarded():
    """Has keys, and holds two requests and a megabyte."""
    settings = {
        "OCTDR_API_KEYS": "first, second",
        "OCTDR_QUEUE_REQUESTS": "1",
        "OCTDR_QUEUE_BYTES": "1000000",
        "OCTDR_UPLOAD_TIMEOUT": "1",
    }
    with running_server(env=settings) as server:
        yield server
