"""Ties a DICOM report to the patient, study and image that it is about."""

from dataclasses import dataclass

from pydicom import DataElement, Dataset
from pydicom.config import IGNORE
from pydicom.datadict import dictionary_VR
from pydicom.uid import UID, OphthalmicTomographyImageStorage

from octdr.errors import InputError
from octdr.reading.dicom.facts import clean_uid
from octdr.reporting.filing import Filing, header_text
from octdr.reporting.sr_items import dataset
from octdr.scan import Scan

_ALWAYS_PRESENT = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "ReferringPhysicianName",
    "StudyID",
    "StudyDate",
    "StudyTime",
)
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")


@dataclass(frozen=True)
class Evidence:
    """The UIDs of the scan that a report is about."""

    study: UID
    series: UID
    instance: UID
    sop_class: UID

    def reference(self) -> Dataset:
        return dataset(ReferencedSOPClassUID=self.sop_class, ReferencedSOPInstanceUID=self.instance)

    def hierarchy(self) -> Dataset:
        series = dataset(SeriesInstanceUID=self.series, ReferencedSOPSequence=[self.reference()])
        return dataset(StudyInstanceUID=self.study, ReferencedSeriesSequence=[series])


def source_of(scan: Scan) -> Dataset:
    if scan.source is None:
        raise InputError(
            "A DICOM report is filed in the scan's study, so it needs a DICOM scan. "
            "For an image, ask for `pdf` or `fhir`."
        )
    return scan.source


def evidence_of(source: Dataset) -> Evidence:
    return Evidence(
        study=_required_uid(source, "StudyInstanceUID"),
        series=_required_uid(source, "SeriesInstanceUID"),
        instance=_required_uid(source, "SOPInstanceUID"),
        # Scripts often leave the class out, and a reference must have one.
        sop_class=clean_uid(source, "SOPClassUID") or OphthalmicTomographyImageStorage,
    )


def identity(source: Dataset, filing: Filing) -> Dataset:
    """The patient and study tags as they are, even malformed ones: an archive matches on them."""
    texts = {keyword: header_text(source, keyword) for keyword in (*_ALWAYS_PRESENT, *_OPTIONAL)}
    texts["PatientID"] = filing.patient_id or ""
    tags = Dataset()
    for keyword, text in texts.items():
        if text or keyword in _ALWAYS_PRESENT:
            tags.add(DataElement(keyword, dictionary_VR(keyword), text, validation_mode=IGNORE))
    return tags


def _required_uid(source: Dataset, keyword: str) -> UID:
    if not (uid := clean_uid(source, keyword)):
        raise InputError(
            f"A DICOM report must point to its scan, but this file has no valid {keyword}. "
            "Export it again, or ask for `pdf` or `fhir`."
        )
    return uid
