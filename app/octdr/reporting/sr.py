"""A DICOM measurement report (TID 1500), in a new series of the scan's study."""

import io
from importlib.metadata import version
from uuid import UUID

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.codedict import codes as standard

from octdr.pipeline import Examination
from octdr.reporting import codes, findings
from octdr.reporting.codes import Concept, Scheme
from octdr.reporting.filing import NAMESPACE, Filing, file_under
from octdr.reporting.sr_source import blank_evidence, copy_identity, source_of
from octdr.result import Result

SERIES_NUMBER = 9000
"""High, so that viewers list the report after the scanner's own series."""


class _Document(sr.ComprehensiveSR):
    def copy_patient_and_study_information(self, dataset: Dataset) -> None:
        """Left to `copy_identity`: highdicom's own fails on a source of a private SOP class."""


def write(examination: Examination, subject: str | None) -> bytes:
    source = source_of(examination.scan)
    result, filing = examination.result, file_under(examination, subject)
    evidence = blank_evidence(source)
    document = _Document(
        evidence=[evidence],
        content=_report(result, evidence, filing),
        series_instance_uid=_uid(filing.identifier("series")),
        sop_instance_uid=_uid(filing.identifier("instance")),
        series_number=SERIES_NUMBER,
        instance_number=1,
        series_description="octdr report (research use)",
        manufacturer="octdr",
        software_versions=version("octdr"),
        is_complete=True,
        specific_character_set="ISO_IR 192",
        coding_schemes=[
            CodingSchemeIdentificationItem(Scheme.LOCAL.designator, "octdr", uid=_uid(NAMESPACE))
        ],
    )
    copy_identity(source, document, filing)
    buffer = io.BytesIO()
    document.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def _report(result: Result, evidence: Dataset, filing: Filing) -> sr.MeasurementReport:
    device = sr.DeviceObserverIdentifyingAttributes(uid=_uid(NAMESPACE), name="octdr")
    return sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_device_context=sr.ObserverContext(standard.DCM.Device, device)
        ),
        procedure_reported=_code(codes.OCT_STUDY),
        imaging_measurements=[
            _group(group, result, evidence, filing) for group in findings.groups(result)
        ],
    )


def _group(
    group: findings.Group, result: Result, evidence: Dataset, filing: Filing
) -> sr.MeasurementsAndQualitativeEvaluations:
    scan = result.scan
    side = _code(codes.SIDES[scan.laterality]) if scan.laterality else None
    one_frame_of_many = scan.frames > 1 and group.topic != codes.ETDRS_GRID
    image = sr.SourceImageForMeasurementGroup(
        evidence.SOPClassUID,
        evidence.SOPInstanceUID,
        referenced_frame_numbers=[scan.frame + 1] if one_frame_of_many else None,
    )
    template = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(
            _uid(filing.identifier(group.topic.code)), group.topic.meaning
        ),
        algorithm_id=sr.AlgorithmIdentification("octdr", result.model.version),
        finding_sites=[sr.FindingSite(_code(codes.RETINA), side)],
        source_images=[image],
    )
    # TID 1501 allows text beside numbers and codes, but highdicom has no argument for it.
    template[0].ContentSequence.extend([_item(statement) for statement in group.statements])
    return template


def _item(statement: findings.Statement) -> sr.ContentItem:
    name, value, contains = _code(statement.name), statement.value, "CONTAINS"
    if isinstance(value, findings.Quantity):
        return sr.NumContentItem(name, value.value, _code(value.unit), relationship_type=contains)
    if isinstance(value, Concept):
        return sr.CodeContentItem(name, _code(value), contains)
    return sr.TextContentItem(name, value, contains)


def _code(concept: Concept) -> sr.CodedConcept:
    return sr.CodedConcept(concept.code, concept.scheme.designator, concept.meaning)


def _uid(identifier: UUID) -> str:
    """The UID that DICOM derives from a UUID (PS3.5 B.2)."""
    return f"2.25.{identifier.int}"
