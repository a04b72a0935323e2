"""A result as groups of coded statements, which FHIR and DICOM SR each write in their own way."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from octdr.options import Laterality
from octdr.pipeline import Examination, VisitExamination
from octdr.reporting import wording
from octdr.reporting.filing import Examined, scans_of
from octdr.result import Change, FindingCode, Outcome, Result

LOCAL_SCHEME = "99OCTDR"


@dataclass(frozen=True)
class Concept:
    scheme: str
    """As DICOM designates it."""
    code: str
    meaning: str


loinc, snomed, dcm, local = (partial(Concept, each) for each in ("LN", "SCT", "DCM", LOCAL_SCHEME))

# Not LOINC 105914-6, which is for cleared autonomous AI and counts as a completed eye exam.
OCT_STUDY = loinc("87674-8", "Optical coherence tomography study")
RETINA = snomed("5665001", "Retina")
SIDES = {"R": snomed("24028007", "Right"), "L": snomed("7771000", "Left")}
ANSWERS = {True: snomed("373066001", "Yes"), False: snomed("373067005", "No"), None: None}
OUTCOME = local("outcome", "Outcome of OCT analysis for diabetic retinopathy")
REFERRALS = {True: local("refer", "Refer"), False: local("no_referral", "No referral on this scan")}
DR_PROBABILITY = local("dr_probability", "Probability of DR against a healthy retina")
NOTE = local("note", "Note on the scan")
INTENDED_USE = local("intended_use", "Intended use")
FINDINGS = {code: local(code.value, name) for code, name in wording.FINDINGS.items()} | {
    FindingCode.EPIRETINAL_MEMBRANE: snomed("367649002", "Epiretinal membrane"),
    FindingCode.MACULAR_HOLE: snomed("232006002", "Macular hole"),
}
SUBFIELD_CODES = {
    "centre": "57109-1",
    "inner_superior": "57110-9",
    "inner_nasal": "57111-7",
    "inner_inferior": "57112-5",
    "inner_temporal": "57113-3",
    "outer_superior": "57114-1",
    "outer_nasal": "57115-8",
    "outer_inferior": "57116-6",
    "outer_temporal": "57117-4",
}


@dataclass(frozen=True)
class Quantity:
    value: float
    unit: Concept


Value = Quantity | Concept | str
Statements = Iterable[tuple[Concept, Value | None]]
"""Each a name and its value, if that is known."""


class Group:
    def __init__(
        self,
        topic: Concept,
        statements: Statements,
        scans: Sequence[Examination],
        part: str = "",
        frames: Sequence[int] = (),
    ) -> None:
        """`part` names an eye or a scan of a visit. No `frames` stands for the whole scan."""
        self.topic, self.scans, self.part, self.frames = topic, scans, part, frames
        self.statements = [(name, value) for name, value in statements if value is not None]
        self.key = part + topic.code  # Unique in its report.
        sides = {scan.result.scan.laterality for scan in scans}
        self.laterality: Laterality | None = sides.pop() if len(sides) == 1 else None


def groups(examined: Examined) -> list[Group]:
    """The first, and no other, has the code `outcome`: it speaks for the whole report."""
    found = _of_scan(examined) if isinstance(examined, Examination) else _of_visit(examined)
    return [group for group in found if group.statements]


def outcome(judged: wording.Judged) -> Concept:
    return local(judged.outcome.value, wording.verdict(judged).headline)


def _of_visit(visit: VisitExamination) -> Iterator[Group]:
    scans = scans_of(visit)
    notes = [(NOTE, advice) for advice in wording.advice(visit.result)]
    use = (INTENDED_USE, scans[0].result.model.intended_use)
    yield Group(OUTCOME, [*_verdict(OUTCOME, visit.result), *notes, use], scans)
    for eye, name in zip(visit.eyes, wording.eye_names(visit.result), strict=True):
        topic = local("eye_outcome", "Outcome for one eye")
        yield Group(topic, _verdict(topic, eye.result), eye.scans, name)
        if change := eye.result.change:
            topic = local("change", "Change since the earlier scan")
            yield Group(topic, _change(change), eye.scans, name)
        for number, scan in enumerate(eye.scans, 1):
            topic = local("scan_outcome", "Outcome of one scan")
            yield from _of_scan(scan, topic, f"{name}, scan {number}")


def _of_scan(scan: Examination, topic: Concept = OUTCOME, part: str = "") -> Iterator[Group]:
    result, shown = scan.result, [scan.result.scan.frame]
    yield Group(topic, [*_verdict(topic, result), *_assessment(result)], [scan], part, shown)
    if result.outcome is Outcome.UNGRADABLE:  # Its measurements are unsafe.
        return
    thickness = local("layer_thickness", "Mean layer thickness along the B-scan")
    for layer in result.layers:
        figures = [
            (DR_PROBABILITY, _quantity(layer.dr_probability)),
            (thickness, _quantity(layer.thickness_um, "um")),
        ]
        yield Group(local(layer.name, wording.LAYERS[layer.name]), figures, [scan], part, shown)
    central = local("centre_involving", "Within 500 um of the fovea")
    for finding in result.findings:
        facts: Statements = [
            (dcm("121071", "Finding"), FINDINGS[finding.code]),
            (central, ANSWERS[finding.centre_involving]),
            (snomed("42798000", "Area"), _quantity(finding.area_mm2, "mm2")),
        ]
        yield Group(FINDINGS[finding.code], facts, [scan], part, finding.frames)
    if grid := result.thickness_map:
        figures = [(_subfield(name), _quantity(um, "um")) for name, um in grid.etdrs["retina"]]
        volume = loinc("57118-2", "Macular grid.total volume by OCT")
        figures.append((volume, _quantity(grid.macular_volume_mm3, "mm3")))
        topic = local("etdrs_grid", "Retinal thickness (ILM to BM) by ETDRS subfield")
        yield Group(topic, figures, [scan], part)


def _verdict(topic: Concept, judged: wording.Judged) -> Statements:
    yield topic, outcome(judged)
    if judged.refer is not None:
        yield local("referral", "Referral"), REFERRALS[judged.refer]
    if judged.priority:
        priority = local(judged.priority.value, f"{judged.priority.capitalize()} priority")
        yield local("priority", "Priority of the referral"), priority
    yield local("conclusion", "Conclusion"), wording.conclusion(judged)


def _assessment(result: Result) -> Statements:
    for reason in result.reasons:
        yield local("reason", "Reason for referral"), local(str(reason), wording.REASONS[reason])
    central = local("central_thickness", "Retinal thickness (ILM to BM) over the central 1 mm")
    yield central, _quantity(result.central_thickness_um, "um")
    yield DR_PROBABILITY, _quantity(result.dr_probability)
    if result.refer is None:
        yield dcm("111101", "Image Quality"), dcm("122742", "Poor image quality")
    else:
        yield local("threshold", "Referral threshold"), _quantity(result.threshold)
        yield local("fovea", "Fovea"), wording.FOVEA[result.scan.through_fovea]
    if result.grade:
        yield local("grade", "Likeliest grade"), wording.grade_name(result.grade.label)
    confidence = local("quality_score", "Mean confidence of the boundaries")
    yield confidence, _quantity(result.quality.score)
    for problem in result.quality.problems:
        yield local("problem", "Why the scan is ungradable"), wording.plain(problem.advice)
    yield from ((NOTE, wording.plain(note.advice)) for note in result.quality.notes)
    yield INTENDED_USE, result.model.intended_use


def _change(change: Change) -> Statements:
    difference = local("central_thickness_change", "Change in central thickness")
    limit = local("repeatability", "Largest change expected of an unchanged eye")
    yield difference, _quantity(change.central_thickness_um, "um")
    yield limit, _quantity(change.repeatability_um, "um")
    for field, words in wording.CHANGES.items():
        yield from ((local(field, words), FINDINGS[code]) for code in getattr(change, field))
    yield from ((NOTE, wording.plain(note.advice)) for note in change.notes)


def _subfield(name: str) -> Concept:
    place = name.replace("_", " ").replace("centre", "center")
    return loinc(SUBFIELD_CODES[name], f"Macular grid.{place} subfield thickness by OCT")


def _quantity(value: float | None, ucum: str = "1") -> Quantity | None:
    unit = Concept("UCUM", ucum, "no units" if ucum == "1" else ucum)
    return None if value is None else Quantity(value, unit)
