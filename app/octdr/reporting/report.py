"""Diagnoses a file and writes the result in the format asked for."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from octdr.options import Include, Options, ReportFormat
from octdr.result import Result

if TYPE_CHECKING:
    from octdr.pipeline import Pipeline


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
    needs: frozenset[Include] = frozenset()


_DRAWN = frozenset({Include.BOUNDARIES})
WRITERS = {
    ReportFormat.JSON: Writer("plain", "application/json", ".json"),
    ReportFormat.PNG: Writer("png", "image/png", ".png", _DRAWN),
    ReportFormat.PDF: Writer("pdf", "application/pdf", ".pdf", _DRAWN),
    ReportFormat.FHIR: Writer("fhir", "application/fhir+json", ".fhir.json"),
    ReportFormat.DICOM_SR: Writer("sr", "application/dicom", ".sr.dcm"),
}


def write_report(
    pipeline: Pipeline,
    data: bytes,
    options: Options,
    format: ReportFormat,
    id: str | None = None,
    subject: str | None = None,
) -> Report:
    """`subject` is the patient ID to file the report under, if the scan has none of its own."""
    writer = WRITERS[format]
    if writer.needs:
        options = options.model_copy(update={"include": options.include | writer.needs})
    examination = pipeline.examine(data, options, id)
    content = import_module(f"{__package__}.{writer.module}").write(examination, subject)
    return Report(content, writer.media_type, writer.suffix, examination.result)
