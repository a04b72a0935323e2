"""A Comprehensive SR document (PS3.3 A.35.3), in a new series of the scan's study."""

import io
from datetime import datetime
from importlib.metadata import version

from pydicom import Dataset, FileMetaDataset, uid

from octdr.pipeline import Examination
from octdr.reporting.codes import Scheme
from octdr.reporting.filing import Filing, as_uid, file_under
from octdr.reporting.sr_content import measurement_report
from octdr.reporting.sr_items import dataset
from octdr.reporting.sr_source import Evidence, evidence_of, identity, source_of

SERIES_NUMBER = 9000
"""High, so that viewers list the report after the scanner's own series."""
_VERSION = version("octdr")


def write(examination: Examination, subject: str | None) -> bytes:
    source = source_of(examination.scan)
    filing, evidence = file_under(examination, subject), evidence_of(source)
    document = measurement_report(examination.result, evidence, filing)
    for module in (
        identity(source, filing),
        _series(evidence, filing),
        _instance(evidence, filing),
    ):
        document.update(module)
    document.file_meta = FileMetaDataset()
    document.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    buffer = io.BytesIO()
    document.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def _series(evidence: Evidence, filing: Filing) -> Dataset:
    return dataset(
        StudyInstanceUID=evidence.study,
        SeriesInstanceUID=as_uid(filing.identifier("series")),
        SeriesNumber=SERIES_NUMBER,
        SeriesDescription="octdr report (research use)",
        Modality="SR",
        ReferencedPerformedProcedureStepSequence=[],
        Manufacturer="octdr",
        SoftwareVersions=_VERSION,
    )


def _instance(evidence: Evidence, filing: Filing) -> Dataset:
    now = datetime.now()
    own_codes = dataset(CodingSchemeDesignator=Scheme.LOCAL.designator, CodingSchemeName="octdr")
    return dataset(
        SOPClassUID=uid.ComprehensiveSRStorage,
        SOPInstanceUID=as_uid(filing.identifier("instance")),
        SpecificCharacterSet="ISO_IR 192",
        CodingSchemeIdentificationSequence=[own_codes],
        InstanceNumber=1,
        ContentDate=f"{now:%Y%m%d}",
        ContentTime=f"{now:%H%M%S}",
        CompletionFlag="COMPLETE",
        PreliminaryFlag="PRELIMINARY",
        VerificationFlag="UNVERIFIED",
        PerformedProcedureCodeSequence=[],
        CurrentRequestedProcedureEvidenceSequence=[evidence.hierarchy()],
    )
