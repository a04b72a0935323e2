"""Files one report for each study of OCT scans that reaches Orthanc.

Orthanc holds all the state: its log of changes says what arrived, and a mark on each scan and
report says what became of it. So the bridge can be stopped at any moment.
"""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime

from octdr.bridge import study
from octdr.bridge.peers import GoneError, NotReadyError, Octdr, Orthanc, PeerError
from octdr.bridge.study import MARK, UNSENT

LONGEST_WAIT_S = 300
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
        self._queue(self.orthanc.arrivals())
        for resource, retry in list(self._pending.items()):
            if retry.due <= time.monotonic():
                self._attempt(resource)

    def _queue(self, resources: Iterable[str]) -> None:
        for resource in resources:
            self._pending.setdefault(resource, Retry())

    def _attempt(self, resource: str) -> None:
        """What fails waits longer each time, so that it cannot hold up the rest."""
        try:
            look = self._look_at_study if resource.startswith("studies") else self._look_at_instance
            following = look(resource)
            del self._pending[resource]
            self._queue(following)
        except GoneError:
            del self._pending[resource]
        except PeerError as error:
            wait_s = min(2 * self._pending[resource].wait_s or self.poll_s, LONGEST_WAIT_S)
            self._pending[resource] = Retry(time.monotonic() + wait_s, wait_s)
            log.warning("Will try %s again in %g s: %s", resource, wait_s, error)
            self.orthanc.check_ready()

    def _look_at_instance(self, instance: str) -> list[str]:
        """Gives what is to be looked at next."""
        metadata = self.orthanc.metadata(instance)
        if metadata.get(MARK) == UNSENT and self.forward_to:
            self._forward(instance)
        received = datetime.fromisoformat(metadata["ReceptionDate"]).date()
        is_due = received >= self.since and not study.is_reported(metadata)
        if is_due and study.is_oct(self.orthanc, instance, metadata):
            return ["studies/" + self.orthanc.get(f"{instance}/study")["ID"]]
        return []

    def _look_at_study(self, resource: str) -> list[str]:
        """Orthanc's `StableStudy` change is lost if it restarts, so the study itself is asked."""
        if not self.orthanc.get(resource)["IsStable"]:
            return [resource]
        self.octdr.check_ready()
        try:
            return study.report(self.orthanc, self.octdr, resource, bool(self.forward_to))
        except GoneError:  # The study's other scans still need their report.
            raise PeerError("An instance was deleted while its study was read") from None

    def _forward(self, report: str) -> None:
        order = {"Resources": [report.removeprefix("instances/")], "Synchronous": True}
        try:
            self.orthanc.send("POST", f"modalities/{self.forward_to}/store", json=order)
        except GoneError:  # It is the destination that is missing, so the report must wait.
            raise PeerError(f"Orthanc knows no modality {self.forward_to!r}") from None
        self.orthanc.set_metadata(report, MARK, f"forwarded {self.forward_to}")
        log.info("Forwarded %s to %s", report, self.forward_to)
