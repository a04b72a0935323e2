"""Writes an examination in the format asked for."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from octdr.errors import InvalidParameterError
from octdr.options import ReportFormat
from octdr.result import Result
from octdr.visit_result import Visit

if TYPE_CHECKING:
    from octdr.pipeline import Examination, VisitExamination


@dataclass(frozen=True)
class Report:
    content: bytes = field(repr=False)
    media_type: str
    suffix: str
    """For a file name, with its dot."""
    result: Result | Visit = field(repr=False)


@dataclass(frozen=True)
class Writer:
    module: str
    """Has `write(examination, subject) -> bytes`, and may have `write_visit` likewise. Imported on
    first use, as some are slow to."""
    media_type: str
    suffix: str


WRITERS = {
    ReportFormat.JSON: Writer("plain", "application/json", ".json"),
    ReportFormat.PNG: Writer("png", "image/png", ".png"),
    ReportFormat.PDF: Writer("pdf", "application/pdf", ".pdf"),
    ReportFormat.FHIR: Writer("fhir", "application/fhir+json", ".fhir.json"),
    ReportFormat.DICOM_SR: Writer("sr", "application/dicom", ".sr.dcm"),
}


def write_report(
    examination: Examination | VisitExamination, format: ReportFormat, subject: str | None = None
) -> Report:
    """`subject` is the patient ID to file the report under, if the scan has none of its own."""
    writer, result = WRITERS[format], examination.result
    module = import_module(f"{__package__}.{writer.module}")
    write = getattr(module, "write_visit" if isinstance(result, Visit) else "write", None)
    if write is None:
        raise InvalidParameterError(
            f"`format`: A visit has no {format} report. Ask for each scan's."
        )
    return Report(write(examination, subject), writer.media_type, writer.suffix, result)
