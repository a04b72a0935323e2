"""The coded concepts of the FHIR and DICOM reports."""

from dataclasses import dataclass
from enum import Enum

from octdr.reporting.filing import NAMESPACE


class Scheme(Enum):
    """A code system, as DICOM designates it and as FHIR does."""

    LOINC = "LN", "http://loinc.org"
    SNOMED = "SCT", "http://snomed.info/sct"
    DICOM = "DCM", "http://dicom.nema.org/resources/ontology/DCM"
    UCUM = "UCUM", "http://unitsofmeasure.org"
    LANGUAGE = "RFC5646", "urn:ietf:bcp:47"
    LOCAL = "99OCTDR", NAMESPACE.urn

    def __init__(self, designator: str, uri: str) -> None:
        self.designator = designator
        self.uri = uri


@dataclass(frozen=True)
class Concept:
    scheme: Scheme
    code: str
    meaning: str


def dicom(code: str, meaning: str) -> Concept:
    return Concept(Scheme.DICOM, code, meaning)


def local(code: str, meaning: str) -> Concept:
    return Concept(Scheme.LOCAL, code, meaning)


# Not LOINC 105914-6, which is for cleared autonomous AI and counts as a completed eye exam.
OCT_STUDY = Concept(Scheme.LOINC, "87674-8", "Optical coherence tomography study")
RETINA = Concept(Scheme.SNOMED, "5665001", "Retina")
LATERALITY = Concept(Scheme.SNOMED, "272741003", "Laterality")
SIDES = {
    "R": Concept(Scheme.SNOMED, "24028007", "Right"),
    "L": Concept(Scheme.SNOMED, "7771000", "Left"),
}
IMAGE_QUALITY = dicom("111101", "Image Quality")
POOR_QUALITY = dicom("122742", "Poor image quality")
MICROMETRE = Concept(Scheme.UCUM, "um", "um")
NO_UNITS = Concept(Scheme.UCUM, "1", "no units")

SUBFIELDS = {
    name: Concept(Scheme.LOINC, code, f"Macular grid.{place} subfield thickness by OCT")
    for name, code, place in (
        ("centre", "57109-1", "center"),
        ("inner_superior", "57110-9", "inner superior"),
        ("inner_nasal", "57111-7", "inner nasal"),
        ("inner_inferior", "57112-5", "inner inferior"),
        ("inner_temporal", "57113-3", "inner temporal"),
        ("outer_superior", "57114-1", "outer superior"),
        ("outer_nasal", "57115-8", "outer nasal"),
        ("outer_inferior", "57116-6", "outer inferior"),
        ("outer_temporal", "57117-4", "outer temporal"),
    )
}

OUTCOME = local("outcome", "Outcome of OCT analysis for diabetic retinopathy")
CONCLUSION = local("conclusion", "Conclusion")
REFERRAL = local("referral", "Referral")
REFERRALS = {True: local("refer", "Refer"), False: local("no_referral", "No referral on this scan")}
DR_PROBABILITY = local("dr_probability", "Probability of DR against a healthy retina")
THRESHOLD = local("threshold", "Referral threshold")
GRADE = local("grade", "Likeliest grade")
QUALITY_SCORE = local("quality_score", "Mean confidence of the boundaries")
FOVEA = local("fovea", "Fovea")
PROBLEM = local("problem", "Why the scan is ungradable")
NOTE = local("note", "Note on the scan")
INTENDED_USE = local("intended_use", "Intended use")
LAYER_THICKNESS = local("layer_thickness", "Mean layer thickness along the B-scan")
ETDRS_GRID = local("etdrs_grid", "Retinal thickness (ILM to BM) by ETDRS subfield")
