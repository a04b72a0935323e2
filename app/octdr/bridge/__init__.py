"""Diagnoses the OCT scans that reach Orthanc, and files the report in their study.

Orthanc holds all the state: its log of changes says what arrived, and a mark on each scan and
report says what became of it. So the bridge can be stopped at any moment.
"""

import logging
import time
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from octdr.bridge.peers import GoneError, NotReadyError, Octdr, Orthanc, PeerError, RefusedError

LONGEST_WAIT_S = 300
OPHTHALMIC_TOMOGRAPHY = "1.2.840.10008.5.1.4.1.1.77.1.5.4"
SECONDARY_CAPTURES = {f"1.2.840.10008.5.1.4.1.1.7{kind}" for kind in ("", ".2", ".3", ".4")}
MARK = "31850"
"""The metadata slot that says what became of an instance. Orthanc leaves 1024 up to its users."""
UNSENT = "unsent"
log = logging.getLogger("bridge")


@dataclass(frozen=True)
class Retry:
    due: float = 0
    wait_s: float = 0


@dataclass
class Bridge:
    orthanc: Orthanc
    octdr: Octdr
    since: date
    poll_s: float
    forward_to: str | None
    """One of Orthanc's `DicomModalities`."""
    _pending: dict[str, Retry] = field(default_factory=dict)
    """By resource: what is still to be looked at."""

    def run(self) -> None:
        logged = None
        while True:
            try:
                self.catch_up()
                level, state = logging.INFO, "Caught up"
            except (NotReadyError, PeerError) as error:
                level, state = logging.WARNING, f"Waiting: {error}"
            if state != logged:  # Once an outage, not once a poll.
                log.log(level, state)
            logged = state
            time.sleep(self.poll_s)

    def catch_up(self) -> None:
        """Raises if a peer is down, leaving the rest pending."""
        for instance in self.orthanc.arrivals():
            self._pending.setdefault(instance, Retry())
        for resource, retry in list(self._pending.items()):
            if retry.due <= time.monotonic():
                self._attempt(resource)

    def _attempt(self, resource: str) -> None:
        """What fails waits longer each time, so that it cannot hold up the rest."""
        try:
            self._look_at(resource)
            del self._pending[resource]
        except GoneError:
            del self._pending[resource]
        except PeerError as error:
            wait_s = min(2 * self._pending[resource].wait_s or self.poll_s, LONGEST_WAIT_S)
            self._pending[resource] = Retry(time.monotonic() + wait_s, wait_s)
            log.warning("Will try %s again in %g s: %s", resource, wait_s, error)
            self.orthanc.check_ready()

    def _look_at(self, instance: str) -> None:
        metadata = self.orthanc.get(f"{instance}/metadata?expand")
        mark = metadata.get(MARK, "")
        received = datetime.fromisoformat(metadata["ReceptionDate"]).date()
        if mark == UNSENT and self.forward_to:
            self._forward(instance)
        due = received >= self.since and not mark.startswith("reported")
        if due and self._is_oct(instance, metadata):
            self.octdr.check_ready()
            self._report(instance)

    def _is_oct(self, instance: str, metadata: dict[str, Any]) -> bool:
        if metadata.get("SopClassUid") in SECONDARY_CAPTURES:
            series = self.orthanc.get(f"{instance}/series")
            return bool(series["MainDicomTags"].get("Modality") == "OPT")
        return metadata.get("SopClassUid") == OPHTHALMIC_TOMOGRAPHY

    def _report(self, instance: str) -> None:
        orthanc = self.orthanc
        frames = orthanc.get(instance)["MainDicomTags"].get("NumberOfFrames", "").strip()
        scan = orthanc.send("GET", f"{instance}/file").content
        try:
            report = self.octdr.report(scan, "dicom-sr", frames not in ("", "1"))
        except RefusedError as refusal:
            orthanc.set_metadata(instance, MARK, f"refused {refusal.code}: {refusal}")
            log.warning("Refused %s: %s", instance, refusal.code)
            return
        # Stopping between these is harmless: the report written again has the same UID.
        stored = orthanc.store(report)
        if self.forward_to:
            orthanc.set_metadata(f"instances/{stored}", MARK, UNSENT)
            self._pending[f"instances/{stored}"] = Retry()
        orthanc.set_metadata(instance, MARK, f"reported {stored}")
        log.info("Reported %s as %s", instance, stored)

    def _forward(self, report: str) -> None:
        order = {"Resources": [report.removeprefix("instances/")], "Synchronous": True}
        try:
            self.orthanc.send("POST", f"modalities/{self.forward_to}/store", json=order)
        except GoneError:  # It is the destination that is missing, so the report must wait.
            raise PeerError(f"Orthanc knows no modality {self.forward_to!r}") from None
        self.orthanc.set_metadata(report, MARK, f"forwarded {self.forward_to}")
        log.info("Forwarded %s to %s", report, self.forward_to)
