"""Reports as DICOM objects, each in a new series of the scan's study."""

import io
from functools import cache
from importlib.metadata import version
from typing import Any

import highdicom as hd
from pydicom import DataElement, Dataset, uid
from pydicom.config import IGNORE, disable_value_validation
from pydicom.datadict import dictionary_VR

from octdr.errors import InputError
from octdr.reading.dicom.facts import clean_uid, header_text
from octdr.reporting import pdf, statements, wording
from octdr.reporting.filing import NAMESPACE, Examined, Filing, as_uid, file_under, scans_of
from octdr.reporting.statements import LOCAL_SCHEME, OCT_STUDY, RETINA, SIDES, Concept, dcm
from octdr.result import Priority
from octdr.scan import Scan

SR_SERIES, PDF_SERIES = 9000, 9001
"""High, so that viewers list a report after the scanner's own series."""
_PATIENT = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex")
_STUDY = ("AccessionNumber", "ReferringPhysicianName", "StudyID", "StudyDate", "StudyTime")
_CONTAINS = hd.sr.RelationshipTypeValues.CONTAINS


class _Report(hd.sr.ComprehensiveSR):
    def copy_patient_and_study_information(self, dataset: Dataset) -> None:
        """Left to `_encode`, since highdicom's own fails on a private SOP class."""


@disable_value_validation()  # A scanner's malformed UID must be cited as it is.
def write_sr(examined: Examined, subject: str | None) -> bytes:
    """A TID 1500 measurement report."""
    evidence = [_evidence(each.scan) for each in scans_of(examined)]
    filing = file_under(examined, subject)
    device = hd.sr.DeviceObserverIdentifyingAttributes(as_uid(NAMESPACE), name="octdr")
    observer = hd.sr.ObserverContext(_code(dcm("121007", "Device")), device)
    context = hd.sr.ObservationContext(observer_device_context=observer)
    first, *others = (_group(group, filing) for group in statements.groups(examined))
    (root,) = hd.sr.MeasurementReport(context, _code(OCT_STUDY), [first])
    document = _Report(
        evidence=evidence,
        content=root,
        is_complete=True,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(LOCAL_SCHEME)],
        **_series(examined, filing, SR_SERIES),
    )
    # highdicom copies what it is given, and searches it three times. The first group cites every
    # scan, so the others can be spared that.
    measurements = document.ContentSequence[-1]
    measurements.ContentSequence.extend(container for (container,) in others)
    for container in (document, measurements, *measurements.ContentSequence):
        container.ContinuityOfContent = "SEPARATE"  # Viewers drop the names from running text.
    return _encode(document, examined, filing)


@disable_value_validation()
def write_pdf(examined: Examined, subject: str | None) -> bytes:
    """An Encapsulated PDF (PS3.3 A.45.1), which more viewers show than an SR."""
    evidence = [_evidence(each.scan) for each in scans_of(examined)]
    filing, content = file_under(examined, subject), pdf.write(examined, subject)
    document = hd.SOPClass(
        study_instance_uid=evidence[0].StudyInstanceUID,
        sop_class_uid=uid.EncapsulatedPDFStorage,
        modality="DOC",
        **_series(examined, filing, PDF_SERIES),
    )
    document.ConversionType, document.BurnedInAnnotation = "WSD", "YES"
    document.AcquisitionDateTime = None
    document.DocumentTitle = "OCT analysis for diabetic retinopathy"
    document.ConceptNameCodeSequence = [_code(OCT_STUDY)]
    document.VerificationFlag = "UNVERIFIED"
    # highdicom's own sequence fails on a private SOP class, and on a file that was sent twice.
    document.SourceInstanceSequence = [Dataset() for _ in evidence]
    for cited, scan in zip(document.SourceInstanceSequence, evidence, strict=True):
        cited.ReferencedSOPClassUID = scan.SOPClassUID
        cited.ReferencedSOPInstanceUID = scan.SOPInstanceUID
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument, document.EncapsulatedDocumentLength = content, len(content)
    return _encode(document, examined, filing)


def _group(group: statements.Group, filing: Filing) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    result = group.scans[0].result
    side = _code(SIDES[group.laterality]) if group.laterality else None
    # Frames are numbered within one instance, and a series of files has several.
    source = group.scans[0].scan.source or Dataset()
    is_whole = result.scan.frames > 1 and result.scan.frames == source.get("NumberOfFrames")
    frames = [frame + 1 for frame in group.frames if is_whole] or None
    cited = (_uids(each.scan) for each in group.scans)
    images = [
        hd.sr.SourceImageForMeasurementGroup(uids["SOPClassUID"], uids["SOPInstanceUID"], frames)
        for uids in cited
    ]
    name = ": ".join(filter(None, (group.part, group.topic.meaning)))
    made = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(as_uid(filing.identifier(group.key)), name),
        algorithm_id=hd.sr.AlgorithmIdentification("octdr", result.model.version),
        finding_sites=[hd.sr.FindingSite(_code(RETINA), side)],
        source_images=images,
    )
    made[0].ContentSequence.extend(_item(_code(name), value) for name, value in group.statements)
    return made


def _item(name: hd.sr.CodedConcept, value: statements.Value) -> hd.sr.ContentItem:
    if isinstance(value, statements.Quantity):
        return hd.sr.NumContentItem(name, float(value.value), _code(value.unit), None, _CONTAINS)
    if isinstance(value, Concept):
        return hd.sr.CodeContentItem(name, _code(value), _CONTAINS)
    return hd.sr.TextContentItem(name, value, _CONTAINS)


@cache
def _code(concept: Concept) -> hd.sr.CodedConcept:
    return hd.sr.CodedConcept(concept.code, concept.scheme, concept.meaning)


def _series(examined: Examined, filing: Filing, number: int) -> dict[str, Any]:
    result = examined.result
    urgent = ", high priority" if result.priority is Priority.HIGH else ""
    eyes = "+".join({each.scan.laterality or "?": None for each in wording.results(result)})
    covers = "incomplete" if wording.is_incomplete(result) else eyes
    description = f"octdr (research): {wording.verdict(result).label}{urgent} ({covers})"
    return {
        "series_instance_uid": as_uid(filing.identifier(f"series {number}")),
        "sop_instance_uid": as_uid(filing.identifier(f"instance {number}")),
        "series_number": number,
        "instance_number": 1,
        "series_description": description,
        "manufacturer": "octdr",
        "software_versions": version("octdr"),
        "specific_character_set": "ISO_IR 192",
        "transfer_syntax_uid": uid.ExplicitVRLittleEndian,
    }


def _evidence(scan: Scan) -> Dataset:
    """The scan's UIDs. Its other tags are left blank, since highdicom refuses malformed ones."""
    evidence = Dataset()
    for keyword, value in (dict.fromkeys((*_PATIENT, *_STUDY)) | _uids(scan)).items():
        setattr(evidence, keyword, value)
    return evidence


def _uids(scan: Scan) -> dict[str, str]:
    if (source := scan.source) is None:
        raise InputError(
            "A DICOM report is filed in the scan's study, so it needs a DICOM scan. "
            "For an image, ask for a PDF or FHIR report."
        )
    # Scripts often leave the class out, and a reference must have one.
    sop_class = clean_uid(source, "SOPClassUID") or uid.OphthalmicTomographyImageStorage
    uids: dict[str, str] = {"SOPClassUID": sop_class}
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        if not (found := clean_uid(source, keyword)):
            raise InputError(
                f"A DICOM report must point to its scan, but this file has no valid {keyword}. "
                "Export it again, or ask for a PDF or FHIR report."
            )
        uids[keyword] = found
    return uids


def _encode(document: Dataset, examined: Examined, filing: Filing) -> bytes:
    """With the patient and study tags as they are, even malformed: an archive matches on them."""
    source = scans_of(examined)[0].scan.source or Dataset()
    texts = {each: header_text(source, each) for each in (*_PATIENT, *_STUDY, "StudyDescription")}
    whom = {"PatientID": filing.patient_id, "IssuerOfPatientID": filing.issuer}
    for keyword, text in (texts | whom).items():
        if text:
            document.add(DataElement(keyword, dictionary_VR(keyword), text, validation_mode=IGNORE))
    buffer = io.BytesIO()
    document.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
