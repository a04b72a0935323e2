"""Reports as DICOM objects, each in a new series of the scan's study."""

import io
from importlib.metadata import version
from typing import Any

import highdicom as hd
from pydicom import DataElement, Dataset, uid
from pydicom.config import IGNORE, disable_value_validation
from pydicom.datadict import dictionary_VR

from octdr.errors import InputError
from octdr.pipeline import Examination
from octdr.reading.dicom.facts import clean_uid, header_text
from octdr.reporting import codes, statements, wording
from octdr.reporting.codes import Concept, Scheme
from octdr.reporting.filing import NAMESPACE, Filing, as_uid, file_under
from octdr.result import Result
from octdr.scan import Scan

SERIES_NUMBER = 9000
"""High, so that viewers list the report after the scanner's own series."""
_PATIENT = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex")
_STUDY = ("AccessionNumber", "ReferringPhysicianName", "StudyID", "StudyDate", "StudyTime")
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")
_CONTAINS = hd.sr.RelationshipTypeValues.CONTAINS


class _Report(hd.sr.ComprehensiveSR):
    def copy_patient_and_study_information(self, dataset: Dataset) -> None:
        """Left to `_encode`, since highdicom's own fails on a private SOP class."""


@disable_value_validation()  # A scanner's malformed UID must be cited as it is.
def write(examination: Examination, subject: str | None) -> bytes:
    """A TID 1500 measurement report."""
    result, source = examination.result, _source(examination.scan)
    filing, evidence = file_under(examination, subject), _evidence(source)
    device = hd.sr.DeviceObserverIdentifyingAttributes(as_uid(NAMESPACE), name="octdr")
    observer = hd.sr.ObserverContext(_code(codes.dicom("121007", "Device")), device)
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_device_context=observer),
        _code(codes.OCT_STUDY),
        [_group(group, result, evidence, filing) for group in statements.groups(result)],
    )
    for element in content[0].iterall():
        if element.keyword == "ContinuityOfContent":
            element.value = "SEPARATE"  # Viewers drop the names from running text.
    document = _Report(
        evidence=[evidence],
        content=content[0],
        series_number=SERIES_NUMBER,
        is_complete=True,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(Scheme.LOCAL.designator)],
        **_series(result, filing, "sr"),
    )
    return _encode(document, source, filing)


def _group(
    group: statements.Group, result: Result, evidence: Dataset, filing: Filing
) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    scan = result.scan
    side = _code(codes.SIDES[scan.laterality]) if scan.laterality else None
    frames = [scan.frame + 1] if scan.frames > 1 and group.topic != codes.ETDRS_GRID else None
    image = hd.sr.SourceImageForMeasurementGroup(
        evidence.SOPClassUID, evidence.SOPInstanceUID, frames
    )
    made = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(as_uid(filing.identifier(group.topic.code)), group.topic.meaning),
        algorithm_id=hd.sr.AlgorithmIdentification("octdr", result.model.version),
        finding_sites=[hd.sr.FindingSite(_code(codes.RETINA), side)],
        source_images=[image],
    )
    made[0].ContentSequence.extend(map(_item, group.statements))
    return made


def _item(statement: statements.Statement) -> hd.sr.ContentItem:
    name, value = _code(statement.name), statement.value
    if isinstance(value, statements.Quantity):
        return hd.sr.NumContentItem(name, float(value.value), _code(value.unit), None, _CONTAINS)
    if isinstance(value, Concept):
        return hd.sr.CodeContentItem(name, _code(value), _CONTAINS)
    return hd.sr.TextContentItem(name, value, _CONTAINS)


def _code(concept: Concept) -> hd.sr.CodedConcept:
    return hd.sr.CodedConcept(concept.code, concept.scheme.designator, concept.meaning)


def _series(result: Result, filing: Filing, kind: str) -> dict[str, Any]:
    verdict = wording.VERDICTS[result.outcome]
    return {
        "series_instance_uid": as_uid(filing.identifier(f"{kind} series")),
        "sop_instance_uid": as_uid(filing.identifier(kind)),
        "instance_number": 1,
        "series_description": f"octdr: {verdict.label} (research use)",
        "manufacturer": "octdr",
        "software_versions": version("octdr"),
        "specific_character_set": "ISO_IR 192",
        "transfer_syntax_uid": uid.ExplicitVRLittleEndian,
    }


def _source(scan: Scan) -> Dataset:
    if scan.source is None:
        raise InputError(
            "A DICOM report is filed in the scan's study, so it needs a DICOM scan. "
            "For an image, ask for a PDF or FHIR report."
        )
    return scan.source


def _evidence(source: Dataset) -> Dataset:
    """The scan's UIDs. Its other tags are left blank, since highdicom refuses malformed ones."""
    evidence = Dataset()
    for keyword in (*_PATIENT, *_STUDY):
        setattr(evidence, keyword, None)
    # Scripts often leave the class out, and a reference must have one.
    evidence.SOPClassUID = clean_uid(source, "SOPClassUID") or uid.OphthalmicTomographyImageStorage
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        if not (found := clean_uid(source, keyword)):
            raise InputError(
                f"A DICOM report must point to its scan, but this file has no valid {keyword}. "
                "Export it again, or ask for a PDF or FHIR report."
            )
        setattr(evidence, keyword, found)
    return evidence


def _encode(document: Dataset, source: Dataset, filing: Filing) -> bytes:
    """With the patient and study tags as they are, even malformed: an archive matches on them."""
    texts = {keyword: header_text(source, keyword) for keyword in (*_PATIENT, *_STUDY, *_OPTIONAL)}
    for keyword, text in (texts | {"PatientID": filing.patient_id or ""}).items():
        if text:
            document.add(DataElement(keyword, dictionary_VR(keyword), text, validation_mode=IGNORE))
    buffer = io.BytesIO()
    document.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
