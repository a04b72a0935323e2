"""The coded concepts of the FHIR and DICOM reports."""

from dataclasses import dataclass
from enum import Enum

from octdr.reporting import wording
from octdr.reporting.filing import NAMESPACE
from octdr.result import FindingCode, Priority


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
SQUARE_MM = Concept(Scheme.UCUM, "mm2", "mm2")
CUBIC_MM = Concept(Scheme.UCUM, "mm3", "mm3")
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
CENTRAL_THICKNESS = local(
    "central_thickness", "Retinal thickness (ILM to BM) over the central 1 mm"
)
MACULAR_VOLUME = Concept(Scheme.LOINC, "57118-2", "Macular grid.total volume by OCT")
REASON = local("reason", "Reason for referral")
PRIORITY = local("priority", "Priority of the referral")
PRIORITIES = {each: local(each.value, f"{each.capitalize()} priority") for each in Priority}

FINDING = dicom("121071", "Finding")
SIGNS = {code: local(code.value, name) for code, name in wording.FINDINGS.items()} | {
    FindingCode.EPIRETINAL_MEMBRANE: Concept(Scheme.SNOMED, "367649002", "Epiretinal membrane"),
    FindingCode.MACULAR_HOLE: Concept(Scheme.SNOMED, "232006002", "Macular hole"),
}
AREA = Concept(Scheme.SNOMED, "42798000", "Area")
CENTRE_INVOLVING = local("centre_involving", "Within 500 um of the fovea")
ANSWERS: dict[bool | None, Concept] = {
    True: Concept(Scheme.SNOMED, "373066001", "Yes"),
    False: Concept(Scheme.SNOMED, "373067005", "No"),
}

EYE_OUTCOME = local("eye_outcome", "Outcome for one eye")
SCAN_OUTCOME = local("scan_outcome", "Outcome of one scan")
CHANGE = local("change", "Change since the earlier scan")
THICKNESS_CHANGE = local("central_thickness_change", "Change in central thickness")
REPEATABILITY = local("repeatability", "Largest change expected of an unchanged eye")
CHANGED_FINDINGS = {field: local(field, words) for field, words in wording.CHANGES.items()}
