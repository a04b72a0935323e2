"""A result as groups of coded statements, which FHIR and DICOM SR each write in their own way."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from octdr.options import Laterality
from octdr.pipeline import Examination, VisitExamination
from octdr.reporting import codes, wording
from octdr.reporting.codes import Concept
from octdr.reporting.filing import Examined, scans_of
from octdr.result import Change, Finding, Outcome, Result


@dataclass(frozen=True)
class Quantity:
    value: float
    unit: Concept


Value = Quantity | Concept | str
Statements = Iterable[tuple[Concept, Value | None]]
"""Each a name and its value, if that is known."""


@dataclass(frozen=True)
class Group:
    topic: Concept
    statements: list[tuple[Concept, Value]]
    scans: Sequence[Examination]
    part: str
    """Which eye or scan of a visit it is about, in words; empty for the whole report."""
    frames: Sequence[int]
    """Those that it was measured on; none stands for the whole scan."""

    @property
    def laterality(self) -> Laterality | None:
        sides = {scan.result.scan.laterality for scan in self.scans}
        return sides.pop() if len(sides) == 1 else None

    @property
    def key(self) -> str:
        """Unique in its report."""
        return self.part + self.topic.code


def groups(examined: Examined) -> list[Group]:
    """The first, and no other, has the code `outcome`: it speaks for the whole report."""
    found = _of_scan(examined) if isinstance(examined, Examination) else _of_visit(examined)
    return [group for group in found if group.statements]


def outcome(judged: wording.Judged) -> Concept:
    return codes.local(judged.outcome.value, wording.verdict(judged).headline)


def _of_visit(visit: VisitExamination) -> Iterator[Group]:
    scans = scans_of(visit)
    notes = [(codes.NOTE, advice) for advice in wording.advice(visit.result)]
    use = (codes.INTENDED_USE, scans[0].result.model.intended_use)
    yield _group(codes.OUTCOME, [*_verdict(codes.OUTCOME, visit.result), *notes, use], scans)
    for eye, name in zip(visit.eyes, wording.eye_names(visit.result), strict=True):
        yield _group(codes.EYE_OUTCOME, _verdict(codes.EYE_OUTCOME, eye.result), eye.scans, name)
        if change := eye.result.change:
            yield _group(codes.CHANGE, _change(change), eye.scans, name)
        for number, scan in enumerate(eye.scans, 1):
            yield from _of_scan(scan, codes.SCAN_OUTCOME, f"{name}, scan {number}")


def _of_scan(scan: Examination, topic: Concept = codes.OUTCOME, part: str = "") -> Iterator[Group]:
    result, shown = scan.result, [scan.result.scan.frame]
    yield _group(topic, [*_verdict(topic, result), *_assessment(result)], [scan], part, shown)
    if result.outcome is Outcome.UNGRADABLE:  # Its measurements are unsafe.
        return
    for layer in result.layers:
        figures = [
            (codes.DR_PROBABILITY, _quantity(layer.dr_probability)),
            (codes.LAYER_THICKNESS, _quantity(layer.thickness_um, codes.MICROMETRE)),
        ]
        name = codes.local(layer.name, wording.LAYERS[layer.name])
        yield _group(name, figures, [scan], part, shown)
    for finding in result.findings:
        yield _group(codes.SIGNS[finding.code], _finding(finding), [scan], part, finding.frames)
    if thickness := result.thickness_map:
        subfields = [
            (codes.SUBFIELDS[name], _quantity(um, codes.MICROMETRE))
            for name, um in thickness.etdrs["retina"]
        ]
        volume = (codes.MACULAR_VOLUME, _quantity(thickness.macular_volume_mm3, codes.CUBIC_MM))
        yield _group(codes.ETDRS_GRID, [*subfields, volume], [scan], part)


def _verdict(topic: Concept, judged: wording.Judged) -> Statements:
    yield topic, outcome(judged)
    yield codes.REFERRAL, None if judged.refer is None else codes.REFERRALS[judged.refer]
    yield codes.PRIORITY, codes.PRIORITIES[judged.priority] if judged.priority else None
    yield codes.CONCLUSION, wording.conclusion(judged)


def _assessment(result: Result) -> Statements:
    graded = result.refer is not None
    yield from ((codes.REASON, codes.local(each, wording.REASONS[each])) for each in result.reasons)
    yield codes.CENTRAL_THICKNESS, _quantity(result.central_thickness_um, codes.MICROMETRE)
    yield codes.DR_PROBABILITY, _quantity(result.dr_probability)
    yield codes.THRESHOLD, _quantity(result.threshold) if graded else None
    yield codes.GRADE, wording.grade_name(result.grade.label) if result.grade else None
    yield codes.IMAGE_QUALITY, None if graded else codes.POOR_QUALITY
    yield codes.QUALITY_SCORE, _quantity(result.quality.score)
    yield codes.FOVEA, wording.FOVEA[result.scan.through_fovea] if graded else None
    yield from ((codes.PROBLEM, wording.plain(each.advice)) for each in result.quality.problems)
    yield from ((codes.NOTE, wording.plain(each.advice)) for each in result.quality.notes)
    yield codes.INTENDED_USE, result.model.intended_use


def _finding(finding: Finding) -> Statements:
    yield codes.FINDING, codes.SIGNS[finding.code]
    yield codes.CENTRE_INVOLVING, codes.ANSWERS.get(finding.centre_involving)
    yield codes.AREA, _quantity(finding.area_mm2, codes.SQUARE_MM)


def _change(change: Change) -> Statements:
    yield codes.THICKNESS_CHANGE, _quantity(change.central_thickness_um, codes.MICROMETRE)
    yield codes.REPEATABILITY, _quantity(change.repeatability_um, codes.MICROMETRE)
    for field, name in codes.CHANGED_FINDINGS.items():
        yield from ((name, codes.SIGNS[code]) for code in getattr(change, field))
    yield from ((codes.NOTE, wording.plain(note.advice)) for note in change.notes)


def _group(
    topic: Concept,
    statements: Statements,
    scans: Sequence[Examination],
    part: str = "",
    frames: Sequence[int] = (),
) -> Group:
    known = [(name, value) for name, value in statements if value is not None]
    return Group(topic, known, scans, part, frames)


def _quantity(value: float | None, unit: Concept = codes.NO_UNITS) -> Quantity | None:
    return None if value is None else Quantity(value, unit)
