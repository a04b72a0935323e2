"""The bridge's two peers, Orthanc and octdr, over HTTP."""

import json
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

TIMEOUT_S = 300
OPHTHALMIC_TOMOGRAPHY = "1.2.840.10008.5.1.4.1.1.77.1.5.4"
SECONDARY_CAPTURES = {f"1.2.840.10008.5.1.4.1.1.7{kind}" for kind in ("", ".2", ".3", ".4")}
MARK = "31850"
"""The metadata slot on a scan that says what became of it. Orthanc leaves 1024 up to its users."""
_UNUSABLE_SCAN = {413, 415, 422}
_OPENER = build_opener(ProxyHandler({}))  # A scan must not follow a stray http_proxy.


class PeerError(Exception):
    """A peer is down or said no. The message holds nothing from its reply, so it is safe to log."""

    def __init__(self, message: str, status: int | None = None, body: bytes = b"") -> None:
        super().__init__(message)
        self.status = status
        self.body = body


class NotReadyError(Exception):
    """A peer is down, through no fault of any one scan."""


class RefusedError(Exception):
    """octdr cannot use this file, and sending it again will not help."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code


@dataclass(frozen=True)
class Peer:
    name: str
    url: str
    authorization: str | None = field(repr=False)

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        request = Request(self.url.rstrip("/") + path, body, method=method)
        request.add_header("Content-Type", "application/octet-stream")
        if self.authorization:
            request.add_unredirected_header("Authorization", self.authorization)
        try:
            with _OPENER.open(request, timeout=TIMEOUT_S) as response:
                return bytes(response.read())
        except HTTPError as error:
            with error:
                message = f"{self.name} answered {error.code}"
                raise PeerError(message, error.code, error.read()) from error
        except (OSError, HTTPException) as error:
            raise PeerError(f"{self.name} cannot be reached: {error}") from error

    def probe(self, path: str) -> None:
        try:
            self.send("GET", path)
        except PeerError as error:
            raise NotReadyError(error) from error


class Orthanc:
    def __init__(self, url: str, user: str | None, password: str) -> None:
        login = b64encode(f"{user}:{password}".encode()).decode()
        self._peer = Peer("Orthanc", url, f"Basic {login}" if user else None)
        self._last_change = 0

    def check_ready(self) -> None:
        self._peer.probe("/system")

    def arrivals(self) -> Iterator[str]:
        """Each instance stored since the last call; on the first, all in the log of changes."""
        if self._json("/changes?last")["Last"] < self._last_change:
            self._last_change = 0  # The archive was replaced or restored.
        while True:
            page = self._json(f"/changes?since={self._last_change}&limit=1000")
            for change in page["Changes"]:
                if change["ChangeType"] == "NewInstance":
                    yield change["ID"]
                self._last_change = change["Seq"]
            if page["Done"]:
                return

    def awaits_report(self, instance: str, since: date) -> bool:
        """Whether this is an OCT scan, received on or after `since`, with no report."""
        try:
            metadata = self._json(f"/instances/{instance}/metadata?expand")
        except PeerError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return False  # Deleted since it arrived.
        received = datetime.fromisoformat(metadata["ReceptionDate"]).date()
        if received < since or metadata.get(MARK, "").startswith("reported"):
            return False
        if metadata.get("SopClassUid") in SECONDARY_CAPTURES:
            series = self._json(f"/instances/{instance}/series")
            return bool(series["MainDicomTags"].get("Modality") == "OPT")
        return bool(metadata.get("SopClassUid") == OPHTHALMIC_TOMOGRAPHY)

    def is_volume(self, instance: str) -> bool:
        frames = self._json(f"/instances/{instance}")["MainDicomTags"].get("NumberOfFrames", "")
        return frames.strip() not in ("", "1")

    def file(self, instance: str) -> bytes:
        return self._peer.send("GET", f"/instances/{instance}/file")

    def store(self, dicom: bytes) -> str:
        return str(json.loads(self._peer.send("POST", "/instances", dicom))["ID"])

    def mark(self, instance: str, text: str) -> None:
        self._peer.send("PUT", f"/instances/{instance}/metadata/{MARK}", text.encode())

    def _json(self, path: str) -> Any:
        return json.loads(self._peer.send("GET", path))


class Octdr:
    def __init__(self, url: str, key: str | None) -> None:
        self._peer = Peer("octdr", url, f"Bearer {key}" if key else None)

    def check_ready(self) -> None:
        self._peer.probe("/health/ready")

    def report(self, scan: bytes, with_thickness_map: bool) -> bytes:
        path = "/diagnose?format=dicom-sr" + "&include=thickness_map" * with_thickness_map
        try:
            return self._peer.send("POST", path, scan)
        except PeerError as error:
            if error.status not in _UNUSABLE_SCAN:
                raise
            raise _refusal(error) from error


def _refusal(error: PeerError) -> RefusedError:
    try:
        problem = json.loads(error.body)
        return RefusedError(problem["code"], problem["detail"])
    except (ValueError, KeyError):  # A proxy in front of octdr has its own error pages.
        return RefusedError(f"status_{error.status}", str(error))
