"""An examination, of one scan or of a visit, as JSON, PNG, PDF, FHIR or DICOM."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from octdr.options import Include, ReportFormat
from octdr.result import Result, Visit

if TYPE_CHECKING:
    from octdr.reporting.filing import Examined


@dataclass(frozen=True)
class Report:
    content: bytes = field(repr=False)
    media_type: str
    suffix: str
    """For a file name, with its dot."""
    result: Result | Visit = field(repr=False)


@dataclass(frozen=True)
class Writer:
    function: str | None
    """From `(examined, subject)` to bytes. Imported on first use, as some are slow to."""
    media_type: str
    suffix: str


WRITERS = {
    ReportFormat.JSON: Writer(None, "application/json", ".json"),
    ReportFormat.PNG: Writer("drawing:write_png", "image/png", ".png"),
    ReportFormat.PDF: Writer("pdf:write", "application/pdf", ".pdf"),
    ReportFormat.FHIR: Writer("fhir:write", "application/fhir+json", ".fhir.json"),
    ReportFormat.DICOM_SR: Writer("dicom:write_sr", "application/dicom", ".sr.dcm"),
    ReportFormat.DICOM_PDF: Writer("dicom:write_pdf", "application/dicom", ".pdf.dcm"),
}


def write_report(examined: Examined, format: ReportFormat, subject: str | None = None) -> Report:
    """`subject` is the patient ID to file the report under, if the scan has none of its own."""
    writer, result = WRITERS[format], examined.result
    if writer.function:
        content = resolve_name(f"{__package__}.{writer.function}")(_with_maps(examined), subject)
    else:
        content = result.model_dump_json().encode()
    return Report(content, writer.media_type, writer.suffix, result)


def _with_maps(examined: Examined) -> Examined:
    """A report shows a volume's thickness map without being asked."""
    from octdr.pipeline import Examination

    def mapped(scan: Examination) -> Examination:
        return replace(scan, include=scan.include | {Include.THICKNESS_MAP})

    if isinstance(examined, Examination):
        return mapped(examined)
    eyes = [replace(eye, scans=[*map(mapped, eye.scans)]) for eye in examined.eyes]
    return replace(examined, eyes=eyes)
