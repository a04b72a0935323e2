"""Writes an examination in the format asked for."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from octdr.options import ReportFormat
from octdr.result import Result

if TYPE_CHECKING:
    from octdr.pipeline import Examination


@dataclass(frozen=True)
class Report:
    content: bytes = field(repr=False)
    media_type: str
    suffix: str
    """For a file name, with its dot."""
    result: Result = field(repr=False)


@dataclass(frozen=True)
class Writer:
    module: str
    """Has `write(examination, subject) -> bytes`. Imported on first use, as some are slow to."""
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
    examination: Examination, format: ReportFormat, subject: str | None = None
) -> Report:
    """`subject` is the patient ID to file the report under, if the scan has none of its own."""
    writer = WRITERS[format]
    content = import_module(f"{__package__}.{writer.module}").write(examination, subject)
    return Report(content, writer.media_type, writer.suffix, examination.result)
