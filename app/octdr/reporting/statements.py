"""A result as groups of coded statements, which FHIR and DICOM SR each write in their own way."""

from dataclasses import dataclass

from octdr.reporting import codes, wording
from octdr.reporting.codes import Concept
from octdr.result import LayerResult, Outcome, Result, ThicknessMap


@dataclass(frozen=True)
class Quantity:
    value: float
    unit: Concept


Value = Quantity | Concept | str


@dataclass(frozen=True)
class Statement:
    name: Concept
    value: Value


@dataclass(frozen=True)
class Group:
    topic: Concept
    statements: list[Statement]


def groups(result: Result) -> list[Group]:
    """The assessment first. An ungradable scan has nothing else: its measurements are unsafe."""
    if result.outcome is Outcome.UNGRADABLE:
        return [_assessment(result)]
    grid = [_etdrs(result.thickness_map)] if result.thickness_map else []
    found = [_assessment(result), *map(_layer, result.layers), *grid]
    return [group for group in found if group.statements]


def outcome(result: Result) -> Concept:
    return codes.local(result.outcome.value, wording.VERDICTS[result.outcome].headline)


def _assessment(result: Result) -> Group:
    graded = result.refer is not None
    return _group(
        codes.OUTCOME,
        (codes.OUTCOME, outcome(result)),
        (codes.REFERRAL, None if result.refer is None else codes.REFERRALS[result.refer]),
        (codes.DR_PROBABILITY, _quantity(result.dr_probability)),
        (codes.THRESHOLD, _quantity(result.threshold) if graded else None),
        (codes.GRADE, wording.grade_name(result.grade.label) if result.grade else None),
        (codes.CONCLUSION, wording.conclusion(result)),
        (codes.IMAGE_QUALITY, None if graded else codes.POOR_QUALITY),
        (codes.QUALITY_SCORE, _quantity(result.quality.score)),
        (codes.FOVEA, wording.FOVEA[result.scan.through_fovea] if graded else None),
        *((codes.PROBLEM, problem.advice) for problem in result.quality.problems),
        *((codes.NOTE, note.advice) for note in result.quality.notes),
        (codes.INTENDED_USE, result.model.intended_use),
    )


def _layer(layer: LayerResult) -> Group:
    return _group(
        codes.local(layer.name, wording.LAYERS[layer.name]),
        (codes.DR_PROBABILITY, _quantity(layer.dr_probability)),
        (codes.LAYER_THICKNESS, _quantity(layer.thickness_um, codes.MICROMETRE)),
    )


def _etdrs(thickness: ThicknessMap) -> Group:
    return _group(
        codes.ETDRS_GRID,
        *(
            (codes.SUBFIELDS[name], _quantity(um, codes.MICROMETRE))
            for name, um in thickness.etdrs["retina"]
        ),
    )


def _group(topic: Concept, *known: tuple[Concept, Value | None]) -> Group:
    return Group(topic, [Statement(name, value) for name, value in known if value is not None])


def _quantity(value: float | None, unit: Concept = codes.NO_UNITS) -> Quantity | None:
    return None if value is None else Quantity(value, unit)
