from contextlib import contextmanager

import pytest

from octdr.bridge.peers import Orthanc
from tests.bridge.pacs import LOGIN, Pacs, running
from tests.reporting.tools import require
from tests.server import OCTDR, environment, running_server

KEY = "key-for-the-bridge"


@pytest.fixture
def stopped_pacs(tmp_path):
    require("Orthanc"), require("storescu")
    return Pacs(tmp_path)


@pytest.fixture
def pacs(stopped_pacs):
    with stopped_pacs.running():
        yield stopped_pacs


@pytest.fixture
def orthanc(stopped_pacs):
    peer = Orthanc(stopped_pacs.url, *LOGIN)
    with peer.client:
        yield peer


@pytest.fixture(scope="module")
def service():
    require("Orthanc"), require("storescu")
    with running_server(env={"OCTDR_API_KEYS": KEY}) as server:
        yield server


@pytest.fixture
def bridge(stopped_pacs, service, tmp_path):
    """Starts the bridge. Yields a reader of its log."""

    @contextmanager
    def start(**overrides):
        settings = {
            "ORTHANC_URL": stopped_pacs.url,
            "ORTHANC_USER": LOGIN[0],
            "ORTHANC_PASSWORD": LOGIN[1],
            "BRIDGE_OCTDR_URL": service.url,
            "BRIDGE_API_KEY": KEY,
            "BRIDGE_POLL_S": "0.05",
        }
        log = tmp_path / "bridge.log"
        log.write_text("")
        with running([OCTDR, "bridge"], log, environment(settings | overrides)):
            yield log.read_text

    return start
