"""A study's OCT scans as one visit, and its report in place of any earlier one."""

import io
import logging
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from pydicom import uid

from octdr.bridge.peers import FailedError, GoneError, Octdr, Orthanc, RefusedError
from octdr.errors import InputError
from octdr.options import ReportFormat
from octdr.reading.dicom.series import volume_key
from octdr.reading.recording import parsing
from octdr.reading.sources import zipped
from octdr.reporting import wording
from octdr.result import Outcome
from octdr.signatures import Format

OCT_BY_MODALITY = {
    uid.RawDataStorage,  # Only its maker can read it, but a report must say that it is left out.
    *(f"{uid.SecondaryCaptureImageStorage}{end}" for end in ("", ".2", ".3", ".4")),
}
FORMATS = (ReportFormat.DICOM_SR, ReportFormat.DICOM_PDF)
MARK, REPORTS = "31850", "31851"
"""Metadata slots, which Orthanc leaves to its users from 1024 up: what became of an instance, and
the reports that the bridge filed in a study."""
UNSENT = "unsent"
ALL_CLEAR = wording.VISIT_VERDICTS[Outcome.NO_DR].label
log = logging.getLogger("bridge")
_parser = threading.Lock()  # `parsing` changes settings that all threads share.

Files = dict[tuple[str, ...], bytes]
"""The file of each scan, by its instances."""


def is_reported(metadata: dict[str, str]) -> bool:
    return metadata.get(MARK, "").startswith("reported")


def is_oct(orthanc: Orthanc, instance: str, metadata: dict[str, str]) -> bool:
    if metadata.get("SopClassUid") in OCT_BY_MODALITY:
        return bool(orthanc.get(f"{instance}/series")["MainDicomTags"].get("Modality") == "OPT")
    return metadata.get("SopClassUid") == uid.OphthalmicTomographyImageStorage


class Study:
    """One try at reporting a study. It may stop anywhere: a report written again has its UID."""

    def __init__(self, orthanc: Orthanc, octdr: Octdr, resource: str) -> None:
        self.orthanc, self.octdr, self.resource = orthanc, octdr, resource
        self.reports: list[str] = []
        self.failure: FailedError | None = None  # Of a scan that is worth another try.
        self._unexamined: list[tuple[str, ...]] = []
        self._reported_before: set[str] = set()

    def report(self, forward_to: str | None) -> Self:
        covering: dict[str, str] = {}
        for instances, documents in self._write(self._download()).items():
            filed = [self.orthanc.store(document) for document in documents]
            self.reports += filed
            covering |= dict.fromkeys(instances, filed[0].removeprefix("instances/"))
        for report in self.reports:
            if forward_to and MARK not in self.orthanc.metadata(report):
                self.orthanc.set_metadata(report, MARK, UNSENT)
        self._replace_earlier_reports()
        if self.reports:
            log.info("Reported %s as %s", self.resource, " ".join(self.reports))
        for instance, report in covering.items():
            self.orthanc.set_metadata(instance, MARK, f"reported {report}")
        return self

    def _download(self) -> Files:
        """A volume that came as one instance a frame is one scan, as a ZIP."""
        volumes: dict[Hashable, dict[str, bytes]] = defaultdict(dict)
        for id in sorted(each["ID"] for each in self.orthanc.get(f"{self.resource}/instances")):
            instance, key = f"instances/{id}", None
            with self._left_out_on_failure((instance,)):
                metadata = self.orthanc.metadata(instance)
                if not is_oct(self.orthanc, instance, metadata):
                    continue
                if is_reported(metadata):
                    self._reported_before.add(instance)
                file = self.orthanc.send("GET", f"{instance}/file").content
                with _parser, suppress(InputError), parsing(Format.DICOM):  # octdr will refuse it.
                    key = volume_key(io.BytesIO(file))
                volumes[key or instance][instance] = file
        return {
            tuple(files): zipped(files.items()) if len(files) > 1 else next(iter(files.values()))
            for files in volumes.values()
        }

    def _write(self, files: Files) -> dict[tuple[str, ...], list[bytes]]:
        """Each report in each format, by the instances that it covers.

        If the visit fails, each scan is tried alone, and those that fail again are left out. If
        the rest still make no visit, as when there are too many, each has a report of its own.
        """

        def visit(*scans: tuple[str, ...]) -> dict[tuple[str, ...], list[bytes]]:
            sent, left_out = [files[scan] for scan in scans], len(self._unexamined)
            return {sum(scans, ()): [self.octdr.report(sent, each, left_out) for each in FORMATS]}

        with suppress(FailedError):
            return visit(*files) if files else {}
        usable = []
        for scan in files:
            with self._left_out_on_failure(scan):
                visit(scan)
                usable.append(scan)
        with suppress(FailedError):
            return visit(*usable) if usable else {}
        return {scan: visit(scan)[scan] for scan in usable}

    @contextmanager
    def _left_out_on_failure(self, instances: tuple[str, ...]) -> Iterator[None]:
        try:
            yield
        except FailedError as error:
            self.orthanc.check_ready()  # An outage is no fault of the scan's.
            self.octdr.check_ready()
            self._unexamined.append(instances)
            if isinstance(error, RefusedError):
                verb, mark = "Refused", f"refused {error}: {error.detail}"
            else:
                verb, mark, self.failure = "Left out", f"failed {error}", error
            for instance in instances:
                log.warning("%s %s: %s", verb, instance, error)
                if instance not in self._reported_before:
                    with suppress(FailedError):  # It may be Orthanc that fails on it.
                        self.orthanc.set_metadata(instance, MARK, mark)

    def _replace_earlier_reports(self) -> None:
        """One stays if a scan that it referred may be left out now. An all-clear never stays."""
        is_covered = self.reports and self._reported_before.isdisjoint(sum(self._unexamined, ()))
        kept = list(self.reports)
        for earlier in self.orthanc.metadata(self.resource).get(REPORTS, "").split():
            with suppress(GoneError):
                if earlier in kept:
                    continue
                tags = self.orthanc.get(f"{earlier}/series")["MainDicomTags"]
                if is_covered or ALL_CLEAR in tags.get("SeriesDescription", ""):
                    self.orthanc.send("DELETE", earlier)
                else:
                    kept.append(earlier)
        self.orthanc.set_metadata(self.resource, REPORTS, " ".join(kept))
