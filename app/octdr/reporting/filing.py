"""Whose scans a report is about, and what identifies the report."""

import re
from dataclasses import dataclass, field
from datetime import date
from hashlib import sha256
from uuid import UUID, uuid5

from pydicom import Dataset

from octdr.errors import InputError
from octdr.pipeline import Examination, VisitExamination
from octdr.pipeline.visit import EyeExamination
from octdr.reading.dicom.facts import header_text
from octdr.reading.patient import scan_date

NAMESPACE = UUID("6f0c7d52-3b1e-4c8a-9a57-0d2e5b7c41f3")
"""Stands for octdr: the root of report identifiers, and the name of its own code system."""
_PATIENT_ID = re.compile(r"[^\\]{1,64}")  # What a DICOM long string can hold.

Examined = Examination | VisitExamination


@dataclass(frozen=True)
class Filing:
    patient_id: str | None = field(repr=False)
    issuer: str | None = field(repr=False)
    """The authority that gave out `patient_id`."""
    scanned: date | None = field(repr=False)
    key: UUID
    """The same for the same scans, patient, options and model, so a retry makes no duplicate."""

    def identifier(self, part: str) -> UUID:
        return uuid5(self.key, part)


def scans_of(examined: Examined) -> list[Examination]:
    """Today's."""
    if isinstance(examined, Examination):
        return [examined]
    return [scan for eye in examined.eyes for scan in eye.scans]


def deciding_scan(eye: EyeExamination) -> Examination:
    """The one that best explains an eye's verdict: a volume rather than a line."""
    verdict = eye.result.outcome, eye.result.priority
    return max(
        eye.scans,
        key=lambda scan: (
            scan.result.priority == verdict[1],
            scan.result.outcome == verdict[0],
            scan.result.scan.frames,
        ),
    )


def file_under(examined: Examined, subject: str | None) -> Filing:
    """The pipeline has already refused a visit whose files name different patients."""
    scans = scans_of(examined)
    kind = examined.unexamined if isinstance(examined, VisitExamination) else "scan"
    eyes = examined.eyes if isinstance(examined, VisitExamination) else []
    priors = [prior for eye in eyes for prior in eye.priors]
    sources = [each.scan.source or Dataset() for each in (*scans, *priors)]
    source = max(sources, key=lambda source: bool(header_text(source, "PatientID")))
    patient_id = _agreed_patient_id(header_text(source, "PatientID"), (subject or "").strip())
    inputs = (sorted(map(_inputs, scans)), sorted(map(_inputs, priors)), kind, patient_id)
    return Filing(
        patient_id=patient_id or None,
        issuer=header_text(source, "IssuerOfPatientID") or None,
        scanned=max(filter(None, (scan_date(each.scan) for each in scans)), default=None),
        key=uuid5(NAMESPACE, ascii(inputs)),
    )


def as_uid(identifier: UUID) -> str:
    """The UID that DICOM derives from a UUID (PS3.5 B.2)."""
    return f"2.25.{identifier.int}"


def _agreed_patient_id(in_file: str, subject: str) -> str:
    if subject and not (subject.isprintable() and _PATIENT_ID.fullmatch(subject)):
        raise InputError("Give `subject` as at most 64 printable characters, with no backslash.")
    if subject and in_file and subject != in_file:
        raise InputError(
            "The file's own patient ID differs from the one given. Check that this is the right "
            "scan, and leave out `subject` to use the file's."
        )
    return in_file or subject


def _inputs(examination: Examination) -> tuple[str, str, str, bool]:
    """No measurement: its last digits may differ from one machine to the next."""
    result = examination.result
    return (
        sha256(examination.scan.pixels.tobytes()).hexdigest(),
        result.scan.model_dump_json(exclude={"fovea_column", "through_fovea"}),
        result.model.sha256,
        result.thickness_map is not None,
    )
