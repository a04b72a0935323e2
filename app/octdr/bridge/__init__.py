"""Files one report for each study of OCT scans that reaches Orthanc.

Orthanc holds all the state: its log of changes says what arrived, and a mark on each scan and
report says what became of it. So the bridge can be stopped at any moment.
"""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from multiprocessing.pool import AsyncResult, ThreadPool

from octdr.bridge.peers import GoneError, Octdr, Orthanc, PeerError
from octdr.bridge.study import MARK, UNSENT, Study, is_oct, is_settled
from octdr.errors import NotReadyError

STUDIES_AT_ONCE = 3
"""So that a study whose requests hang holds up no other."""
LONGEST_WAIT_S = 300
LONGEST_WAIT_FOR_A_SCAN_S = 24 * 3600
"""A scan that keeps failing may cost the service a worker at each try."""
log = logging.getLogger("bridge")


@dataclass
class Retry:
    due: float = 0
    wait_s: float = 0


class Bridge:
    def __init__(
        self, orthanc: Orthanc, octdr: Octdr, since: date, poll_s: float, forward_to: str | None
    ) -> None:
        """`forward_to` is one of Orthanc's `DicomModalities`."""
        self.orthanc, self.octdr = orthanc, octdr
        self.since, self.poll_s, self.forward_to = since, poll_s, forward_to
        self._pending: dict[str, Retry] = {}  # The instances and studies still to be looked at.
        self._reporting: dict[str, AsyncResult[Study]] = {}

    @cached_property
    def _threads(self) -> ThreadPool:
        """Unlike an executor's, they do not delay an exit."""
        return ThreadPool(STUDIES_AT_ONCE)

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
            if retry.due > time.monotonic():
                continue
            look = self._look_at_study if resource.startswith("studies") else self._look_at_instance
            try:
                if look(resource):
                    del self._pending[resource]
            except GoneError:
                del self._pending[resource]
            except PeerError as error:
                self._postpone(resource, error, LONGEST_WAIT_S)
                self.orthanc.check_ready()

    def _queue(self, resources: Iterable[str]) -> None:
        for resource in resources:
            self._pending.setdefault(resource, Retry())

    def _postpone(self, resource: str, error: PeerError, longest_s: float) -> None:
        wait_s = min(2 * self._pending[resource].wait_s or self.poll_s, longest_s)
        self._pending[resource] = Retry(time.monotonic() + wait_s, wait_s)
        log.warning("Will try %s again in %g s: %s", resource, wait_s, error)

    def _look_at_instance(self, instance: str) -> bool:
        """Forwards a report, or queues a scan's study. False if it must be looked at again."""
        metadata = self.orthanc.metadata(instance)
        if metadata.get(MARK) == UNSENT and self.forward_to:
            self._forward(instance)
        received = datetime.fromisoformat(metadata["ReceptionDate"]).date()
        is_due = received >= self.since and not is_settled(metadata)
        if is_due and is_oct(self.orthanc, instance, metadata):
            study = "studies/" + self.orthanc.get(f"{instance}/study")["ID"]
            if study in self._reporting:  # The report being written may not cover it.
                return False
            self._pending[study] = Retry()
        return True

    def _look_at_study(self, resource: str) -> bool:
        """Starts its report, or collects it. False if it must be looked at again."""
        # Orthanc's `StableStudy` change is lost if it restarts, so the study itself is asked.
        if resource not in self._reporting and self.orthanc.get(resource)["IsStable"]:
            self.octdr.check_ready()
            study = Study(self.orthanc, self.octdr, resource)
            self._reporting[resource] = self._threads.apply_async(study.report, [self.forward_to])
        if resource not in self._reporting or not self._reporting[resource].ready():
            return False
        try:
            study = self._reporting.pop(resource).get()
        except GoneError:  # The study's other scans still need their report.
            raise PeerError("An instance was deleted while its study was read") from None
        self._queue(study.reports)
        if study.failure:
            self._postpone(resource, study.failure, LONGEST_WAIT_FOR_A_SCAN_S)
        return not study.failure

    def _forward(self, report: str) -> None:
        order = {"Resources": [report.removeprefix("instances/")], "Synchronous": True}
        try:
            self.orthanc.send("POST", f"modalities/{self.forward_to}/store", json=order)
        except GoneError:  # It is the destination that is missing, so the report must wait.
            raise PeerError(f"Orthanc knows no modality {self.forward_to!r}") from None
        self.orthanc.set_metadata(report, MARK, f"forwarded {self.forward_to}")
        log.info("Forwarded %s to %s", report, self.forward_to)
