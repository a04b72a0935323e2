"""The labelled figures that the PNG and the PDF print."""

from dataclasses import dataclass

from octdr.reporting import wording
from octdr.reporting.filing import Filing
from octdr.result import Result, ScanInfo

UNKNOWN = "Not stated"


@dataclass(frozen=True)
class Fact:
    label: str
    text: str


def eye(scan: ScanInfo) -> Fact:
    return Fact("Eye", wording.EYES[scan.laterality] if scan.laterality else UNKNOWN)


def assessment(result: Result) -> list[Fact]:
    if result.dr_probability is None:
        return []
    grade = result.grade
    return [
        Fact("DR probability", wording.percent(result.dr_probability)),
        Fact("Referral threshold", wording.percent(result.threshold)),
        *([Fact("Likeliest grade", wording.grade_name(grade.label))] if grade else []),
        Fact("Fovea", wording.FOVEA[result.scan.through_fovea]),
    ]


def record(scan: ScanInfo, filing: Filing) -> list[Fact]:
    issuer = f" ({filing.issuer})" if filing.issuer else ""
    frame = f", frame {scan.frame + 1} of {scan.frames}" if scan.frames > 1 else ""
    return [
        Fact("Patient ID", filing.patient_id + issuer if filing.patient_id else UNKNOWN),
        eye(scan),
        Fact("Scanned", filing.scanned.isoformat() if filing.scanned else UNKNOWN),
        Fact("Image", f"{scan.width} x {scan.height} pixels{frame}"),
        Fact("Pixel depth", f"{scan.axial_um:.3g} µm" if scan.axial_um else UNKNOWN),
    ]
