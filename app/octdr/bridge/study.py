"""A study's OCT scans as one visit, and its report in place of any earlier one."""

import io
import logging
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Self

from pydicom import Dataset, dcmread, uid

from octdr.bridge.peers import FailedError, GoneError, Octdr, Orthanc, RefusedError
from octdr.errors import InputError, VendorFileError
from octdr.options import ReportFormat
from octdr.reading.dicom.facts import unvalidated
from octdr.reading.dicom.series import volume_key
from octdr.reading.recording import parsing
from octdr.reading.sources import zipped
from octdr.reporting import wording
from octdr.result import Outcome
from octdr.signatures import EXPORT_AGAIN, Format

OCT_BY_MODALITY = {
    uid.RawDataStorage,
    *(f"{uid.SecondaryCaptureImageStorage}{end}" for end in ("", ".2", ".3", ".4")),
}
STANDARD_UIDS = "1.2.840.10008."
FORMATS = (ReportFormat.DICOM_SR, ReportFormat.DICOM_PDF)
MARK, REPORTS = "31850", "31851"
"""Metadata slots, which Orthanc leaves to its users from 1024 up: what became of an instance, and
the reports that the bridge filed in a study."""
UNSENT = "unsent"
ALL_CLEAR = wording.VISIT_VERDICTS[Outcome.NO_DR].label
log = logging.getLogger("bridge")

Instances = tuple[str, ...]
Files = dict[Instances, bytes]
"""The file of each scan, by its instances."""
Tags = dict[str, str]


def is_settled(metadata: dict[str, str]) -> bool:
    return metadata.get(MARK, "").startswith(("reported", "skipped"))


def is_oct(orthanc: Orthanc, instance: str, metadata: dict[str, str]) -> bool:
    """Scripts write a private SOP class, or none, around ordinary B-scans."""
    sop_class = metadata.get("SopClassUid", "")
    if sop_class in OCT_BY_MODALITY or not sop_class.startswith(STANDARD_UIDS):
        return bool(orthanc.get(f"{instance}/series")["MainDicomTags"].get("Modality") == "OPT")
    return sop_class == uid.OphthalmicTomographyImageStorage


class Study:
    """One try at reporting a study. It may stop anywhere: a report written again has its UID."""

    def __init__(self, orthanc: Orthanc, octdr: Octdr, resource: str) -> None:
        self.orthanc, self.octdr, self.resource = orthanc, octdr, resource
        self.reports: list[str] = []
        self.failure: FailedError | None = None  # Of a scan that is worth another try.
        self._unexamined: list[Instances] = []
        self._new: set[str] = set()  # The instances that are known to be in no earlier report.
        self._earlier: dict[str, Tags] = {}  # The reports that the study has so far.

    def report(self, forward_to: str | None) -> Self:
        for report in self.orthanc.metadata(self.resource).get(REPORTS, "").split():
            with suppress(GoneError):
                own, series = (self.orthanc.get(each) for each in (report, f"{report}/series"))
                self._earlier[report] = own["MainDicomTags"] | series["MainDicomTags"]
        written, covering = self._write(self._download()), dict[str, str]()
        for instances, documents in written.items():
            filed = [
                self._store(each, len(written) == 1 and self._replaces()) for each in documents
            ]
            self.reports += filed
            covering |= dict.fromkeys(instances, filed[0].removeprefix("instances/"))
        for report in self.reports:
            if forward_to and MARK not in self.orthanc.metadata(report):
                self.orthanc.set_metadata(report, MARK, UNSENT)
        outdated = set(self._outdated(bool(self.reports))).difference(self.reports)
        for report in outdated:
            with suppress(GoneError):
                self.orthanc.send("DELETE", report)
        kept = {*self._earlier, *self.reports} - outdated
        self.orthanc.set_metadata(self.resource, REPORTS, " ".join(sorted(kept)))
        if self.reports:
            log.info("Reported %s as %s", self.resource, " ".join(self.reports))
        for instance, report in covering.items():
            self.orthanc.set_metadata(instance, MARK, f"reported {report}")
        return self

    def _download(self) -> Files:
        """A volume that came as one instance a frame is one scan, as a ZIP."""
        volumes: dict[Hashable, dict[str, bytes]] = defaultdict(dict)
        raw = []
        for id in sorted(each["ID"] for each in self.orthanc.get(f"{self.resource}/instances")):
            instance, key = f"instances/{id}", None
            with self._left_out_on_failure((instance,)):
                metadata = self.orthanc.metadata(instance)
                if not metadata.get(MARK, "").startswith("reported"):
                    self._new.add(instance)
                if not is_oct(self.orthanc, instance, metadata):
                    continue
                if metadata.get("SopClassUid") == uid.RawDataStorage:
                    raw.append(instance)
                    continue
                file = self.orthanc.send("GET", f"{instance}/file").content
                with suppress(InputError), parsing(Format.DICOM):  # octdr will refuse it.
                    key = volume_key(io.BytesIO(file))
                volumes[key or instance][instance] = file
        self._skip_copies(raw, [min(files) for files in volumes.values()])
        return {
            tuple(files): zipped(files.items()) if len(files) > 1 else next(iter(files.values()))
            for files in volumes.values()
        }

    def _skip_copies(self, raw: list[str], scans: list[str]) -> None:
        """Some scanners send Raw Data, which only they can read, beside each scan. It makes the
        visit incomplete only if it may be of an eye that has no other scan.
        """

        @cache
        def eyes(instance: str) -> set[str]:
            tags = self.orthanc.get(f"{instance}/tags?simplify")
            return {
                eye for eye in "RL" if eye in (tags.get("Laterality"), tags.get("ImageLaterality"))
            }

        for instance in raw:
            with self._left_out_on_failure((instance,)):
                if (eyes(instance) or {"R", "L"}).difference(*map(eyes, scans)):
                    advice = f"Raw Data may be the only scan of an eye. {EXPORT_AGAIN}"
                    raise RefusedError(VendorFileError.code, advice)
                self.orthanc.set_metadata(instance, MARK, "skipped Raw Data of a scanned eye")

    def _write(self, files: Files) -> dict[Instances, list[bytes]]:
        """Each report in each format, by the instances that it covers.

        If the visit fails, each scan is tried alone, and those that fail again are left out. If
        the rest still make no visit, as when there are too many, each has a report of its own.
        """

        def visit(*scans: Instances, replaces: bool = False) -> dict[Instances, list[bytes]]:
            sent, left_out = [files[scan] for scan in scans], len(self._unexamined)
            documents = [self.octdr.report(sent, each, left_out, replaces) for each in FORMATS]
            return {sum(scans, ()): documents}

        with suppress(FailedError):
            return visit(*files, replaces=self._replaces()) if files else {}
        usable = []
        for scan in files:
            with self._left_out_on_failure(scan):
                visit(scan)
                usable.append(scan)
        with suppress(FailedError):
            return visit(*usable, replaces=self._replaces()) if usable else {}
        return {scan: visit(scan)[scan] for scan in usable}

    @contextmanager
    def _left_out_on_failure(self, instances: Instances) -> Iterator[None]:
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
                if instance in self._new:
                    with suppress(FailedError):  # It may be Orthanc that fails on it.
                        self.orthanc.set_metadata(instance, MARK, mark)

    def _outdated(self, has_successor: bool = True) -> list[str]:
        """The earlier reports that must go.

        One stays if a scan that it referred may be left out now. An all-clear never stays.
        """
        is_covered = has_successor and self._new.issuperset(sum(self._unexamined, ()))
        return [
            report
            for report, tags in self._earlier.items()
            if is_covered or ALL_CLEAR in tags.get("SeriesDescription", "")
        ]

    def _replaces(self) -> bool:
        """Whether a report of the whole visit would take the place of all the earlier ones."""
        return 0 < len(self._outdated()) == len(self._earlier)

    def _store(self, document: bytes, replaces: bool) -> str:
        """The other PACS may hold the earlier reports for good, so their successor cites them."""
        with unvalidated():
            report, cited = dcmread(io.BytesIO(document)), []
            for earlier, tags in self._earlier.items():
                if tags["SOPInstanceUID"] == report.SOPInstanceUID:
                    return earlier
                if replaces and tags["Modality"] == report.Modality:
                    cited.append(_reference(report, tags))
            if cited:
                report.PredecessorDocumentsSequence = cited
                report.save_as(buffer := io.BytesIO())
                document = buffer.getvalue()
        return self.orthanc.store(document)


def _reference(report: Dataset, earlier: Tags) -> Dataset:
    """To an earlier report of the same study and class (PS3.3 table C.17-3)."""
    study, series, instance = Dataset(), Dataset(), Dataset()
    study.StudyInstanceUID, study.ReferencedSeriesSequence = report.StudyInstanceUID, [series]
    series.SeriesInstanceUID = earlier["SeriesInstanceUID"]
    series.ReferencedSOPSequence = [instance]
    instance.ReferencedSOPClassUID = report.SOPClassUID
    instance.ReferencedSOPInstanceUID = earlier["SOPInstanceUID"]
    return study
