"""Views of a result: JSON, an overlay, a PDF, FHIR and DICOM."""

from octdr.reporting.report import Report, write_report

__all__ = ["Report", "write_report"]
