"""DICOM files. Only importing this package imports pydicom."""

from octdr.reading.dicom.file import DicomFile

__all__ = ["DicomFile"]
