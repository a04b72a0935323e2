"""The bridge's two peers, Orthanc and octdr, over HTTP."""

import ssl
from collections import deque
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any

import httpx

from octdr.errors import NotReadyError, TimedOutError, WorkerLostError

TIMEOUT_S = 300
REMEMBERED_ARRIVALS = 10_000
_REFUSALS, _FAILURES = {413, 415, 422}, {500, 502, 504}


class PeerError(Exception):
    """A peer is down or said no. The message holds nothing from its reply, so it is safe to log."""


class FailedError(PeerError):
    """A peer took a request and crashed or ran out of time, perhaps because of a file."""


class GoneError(FailedError):
    """Orthanc no longer has what was asked for."""


class RefusedError(FailedError):
    """octdr cannot use a file, and sending it again will not help."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code)
        self.detail = detail


class Peer:
    name: str
    probe: str

    def __init__(self, url: str, **login: Any) -> None:
        # A scan must not follow a stray http_proxy. A site's own authorities are still trusted.
        trust = ssl.create_default_context()
        self.client = httpx.Client(
            base_url=url, timeout=TIMEOUT_S, trust_env=False, verify=trust, **login
        )

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            response = self.client.request(method, path, **request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise PeerError(f"{self.name} cannot be reached: {error}") from error
        except httpx.RequestError as error:
            raise FailedError(f"{self.name} gave no answer: {error}") from error
        if not response.is_success:
            raise self._error(response)
        return response

    def check_ready(self) -> None:
        try:
            self.send("GET", self.probe)
        except PeerError as error:
            raise NotReadyError(error) from error

    def _error(self, response: httpx.Response) -> PeerError:
        kind = FailedError if response.status_code in _FAILURES else PeerError
        return kind(f"{self.name} answered {response.status_code}")


class Orthanc(Peer):
    """A `resource` is a path of its REST API, such as `instances/ID`."""

    name, probe = "Orthanc", "system"

    def __init__(self, url: str, user: str | None, password: str) -> None:
        super().__init__(url, auth=(user, password) if user else None)
        self._read: deque[dict[str, Any]] = deque(maxlen=REMEMBERED_ARRIVALS)

    def get(self, path: str) -> Any:
        return self.send("GET", path).json()

    def arrivals(self) -> Iterator[str]:
        """Each instance stored since the last call; on the first, all in the log of changes.

        A sequence number alone does not say where to go on from: a new or restored archive uses
        the same numbers for other changes, and a deleted study takes its changes with it. So
        reading resumes after the newest arrival that was read and is still in the log.
        """
        while self._read and not self._is_logged(self._read[-1]):
            self._read.pop()
        page: Any = {"Last": self._read[-1]["Seq"] if self._read else 0, "Done": False}
        while not page["Done"]:
            page = self.get(f"changes?since={page['Last']}&limit=1000")
            for change in page["Changes"]:
                if change["ChangeType"] == "NewInstance":
                    yield f"instances/{change['ID']}"
                    self._read.append(change)

    def _is_logged(self, change: dict[str, Any]) -> bool:
        return bool(self.get(f"changes?since={change['Seq'] - 1}&limit=1")["Changes"] == [change])

    def store(self, dicom: bytes) -> str:
        return f"instances/{self.send('POST', 'instances', content=dicom).json()['ID']}"

    def metadata(self, resource: str) -> dict[str, str]:
        return dict(self.get(f"{resource}/metadata?expand"))

    def set_metadata(self, resource: str, slot: str, text: str) -> None:
        """With `CheckRevisions` on, replacing an entry needs its revision."""
        path = f"{resource}/metadata/{slot}"
        try:
            revision = self.send("GET", path).headers.get("ETag")
        except GoneError:
            revision = None
        self.send("PUT", path, content=text, headers={"If-Match": revision} if revision else {})

    def _error(self, response: httpx.Response) -> PeerError:
        error = super()._error(response)
        return GoneError(error) if response.status_code == HTTPStatus.NOT_FOUND else error


class Octdr(Peer):
    name, probe = "octdr", "health/ready"

    def __init__(self, url: str, key: str | None) -> None:
        super().__init__(url, headers={"Authorization": f"Bearer {key}"} if key else {})

    def report(self, scans: Sequence[bytes], format: str, unexamined: int, replaces: bool) -> bytes:
        params = {"format": format, "unexamined": unexamined, "replaces": replaces}
        return self.send("POST", "visit", params=params, files=[("file", s) for s in scans]).content

    def _error(self, response: httpx.Response) -> PeerError:
        try:
            code, detail = response.json()["code"], response.json()["detail"]
        except (ValueError, KeyError):  # A proxy in front of octdr has its own error pages.
            code, detail = f"status_{response.status_code}", response.reason_phrase
        if response.status_code in _REFUSALS:
            return RefusedError(code, detail)
        if code in (WorkerLostError.code, TimedOutError.code):
            return FailedError(f"{self.name} answered {code}")
        return super()._error(response)
