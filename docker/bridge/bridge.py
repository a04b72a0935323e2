"""Diagnoses each OCT scan that reaches Orthanc, and stores the report in the scan's study.

Orthanc holds all the state: its log of changes says what arrived, and a mark on each scan says
whether it has a report. So the bridge can be stopped at any moment. It needs only the standard
library, and docs/integration.md lists its settings.
"""

import logging
import os
import signal
import sys
import time
from dataclasses import dataclass
from datetime import date

from peers import NotReadyError, Octdr, Orthanc, PeerError, RefusedError

LONGEST_WAIT_S = 300
log = logging.getLogger("bridge")


@dataclass(frozen=True)
class Retry:
    due: float = 0
    wait_s: float = 0


class Bridge:
    def __init__(self, orthanc: Orthanc, octdr: Octdr, since: date, poll_s: float) -> None:
        self._orthanc, self._octdr = orthanc, octdr
        self._since, self._poll_s = since, poll_s
        self._pending: dict[str, Retry] = {}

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
            time.sleep(self._poll_s)

    def catch_up(self) -> None:
        """Raises if a peer is down, leaving the rest of the scans pending."""
        for instance in self._orthanc.arrivals():
            self._pending.setdefault(instance, Retry())
        for instance, retry in list(self._pending.items()):
            if retry.due <= time.monotonic():
                self._attempt(instance)

    def _attempt(self, instance: str) -> None:
        """A scan that fails waits longer each time, so that it cannot hold up the others."""
        try:
            if self._orthanc.awaits_report(instance, self._since):
                self._octdr.check_ready()
                self._report(instance)
            del self._pending[instance]
        except PeerError as error:
            wait_s = min(2 * self._pending[instance].wait_s or self._poll_s, LONGEST_WAIT_S)
            self._pending[instance] = Retry(time.monotonic() + wait_s, wait_s)
            log.warning("Will try %s again in %g s: %s", instance, wait_s, error)
            self._orthanc.check_ready()

    def _report(self, instance: str) -> None:
        orthanc = self._orthanc
        try:
            report = self._octdr.report(orthanc.file(instance), orthanc.is_volume(instance))
        except RefusedError as refusal:
            orthanc.mark(instance, f"refused {refusal.code}: {refusal}")
            log.warning("Refused %s: %s", instance, refusal.code)
            return
        # Stopping between these two is harmless: the report written again has the same UID.
        stored = orthanc.store(report)
        orthanc.mark(instance, f"reported {stored}")
        log.info("Reported %s as %s", instance, stored)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # As PID 1 it has no default handler.
    setting = os.environ.get
    orthanc = Orthanc(
        setting("ORTHANC_URL", "http://127.0.0.1:8042"),
        setting("ORTHANC_USER"),
        setting("ORTHANC_PASSWORD", ""),
    )
    octdr = Octdr(setting("BRIDGE_OCTDR_URL", "http://127.0.0.1:8000"), setting("BRIDGE_API_KEY"))
    since = date.fromisoformat(setting("BRIDGE_SINCE") or date.min.isoformat())
    Bridge(orthanc, octdr, since, float(setting("BRIDGE_POLL_S", "2"))).run()


if __name__ == "__main__":
    main()
