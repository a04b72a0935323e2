"""Whose scan a report is about, and what identifies the report."""

import re
from dataclasses import dataclass, field
from datetime import date
from hashlib import sha256
from uuid import UUID, uuid5

from pydicom import Dataset

from octdr.errors import InputError
from octdr.pipeline import Examination
from octdr.reading.dicom.facts import header_text
from octdr.reading.patient import scan_date

NAMESPACE = UUID("6f0c7d52-3b1e-4c8a-9a57-0d2e5b7c41f3")
"""Stands for octdr: the root of report identifiers, and the name of its own code system."""
_PATIENT_ID = re.compile(r"[^\\]{1,64}")  # What a DICOM long string can hold.


@dataclass(frozen=True)
class Filing:
    patient_id: str | None = field(repr=False)
    issuer: str | None = field(repr=False)
    """The authority that gave out `patient_id`."""
    scanned: date | None = field(repr=False)
    key: UUID
    """The same for the same scan, patient, options and model, so a retry makes no duplicate."""

    def identifier(self, part: str) -> UUID:
        return uuid5(self.key, part)


def file_under(examination: Examination, subject: str | None) -> Filing:
    source = examination.scan.source or Dataset()
    patient_id = _agreed_patient_id(header_text(source, "PatientID"), (subject or "").strip())
    return Filing(
        patient_id=patient_id or None,
        issuer=header_text(source, "IssuerOfPatientID") or None,
        scanned=scan_date(examination.scan),
        key=_key(examination, patient_id),
    )


def as_uid(identifier: UUID) -> str:
    """The UID that DICOM derives from a UUID (PS3.5 B.2)."""
    return f"2.25.{identifier.int}"


def _agreed_patient_id(in_file: str, subject: str) -> str:
    if subject and not (subject.isprintable() and _PATIENT_ID.fullmatch(subject)):
        raise InputError("Give `subject` as at most 64 printable characters, with no backslash.")
    if subject and in_file and subject != in_file:
        raise InputError(
            "`subject` differs from the patient ID in the DICOM file. Check that this is the "
            "right scan, and leave `subject` out to use the file's own ID."
        )
    return in_file or subject


def _key(examination: Examination, patient_id: str) -> UUID:
    # Inputs only: a probability's last digits may differ from one machine to the next.
    result = examination.result
    inputs = (
        sha256(examination.scan.pixels.tobytes()).hexdigest(),
        result.scan.model_dump_json(exclude={"fovea_column", "through_fovea"}),
        result.model.sha256,
        result.thickness_map is not None,
        patient_id,
    )
    return uuid5(NAMESPACE, ascii(inputs))
