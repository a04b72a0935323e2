"""Ties a DICOM report to the patient, study and image that it is about."""

from pydicom import DataElement, Dataset
from pydicom.config import IGNORE
from pydicom.datadict import dictionary_VR
from pydicom.uid import OphthalmicTomographyImageStorage

from octdr.errors import InputError
from octdr.reading.dicom.facts import clean_uid
from octdr.reporting.filing import Filing, header_text
from octdr.scan import Scan

_REFERENCES = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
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


def source_of(scan: Scan) -> Dataset:
    if scan.source is None:
        raise InputError(
            "A DICOM report is filed in the scan's study, so it needs a DICOM scan. "
            "For an image, ask for `pdf` or `fhir`."
        )
    return scan.source


def blank_evidence(source: Dataset) -> Dataset:
    """The source's UIDs alone: highdicom refuses the malformed dates and sexes of real files."""
    evidence = Dataset()
    for keyword in _REFERENCES:
        if not (uid := clean_uid(source, keyword)):
            raise InputError(
                f"A DICOM report must point to its scan, but this file has no valid {keyword}. "
                "Export it again, or ask for `pdf` or `fhir`."
            )
        setattr(evidence, keyword, uid)
    # Scripts often leave the class out, and a reference must have one.
    evidence.SOPClassUID = clean_uid(source, "SOPClassUID") or OphthalmicTomographyImageStorage
    for keyword in _ALWAYS_PRESENT:
        setattr(evidence, keyword, None)
    return evidence


def copy_identity(source: Dataset, report: Dataset, filing: Filing) -> None:
    """Copies values as they are, even malformed ones: an archive matches on them."""
    for keyword in (*_ALWAYS_PRESENT, *_OPTIONAL):
        if text := header_text(source, keyword):
            _put(report, keyword, text)
    _put(report, "PatientID", filing.patient_id or "")


def _put(dataset: Dataset, keyword: str, text: str) -> None:
    dataset.add(DataElement(keyword, dictionary_VR(keyword), text, validation_mode=IGNORE))
