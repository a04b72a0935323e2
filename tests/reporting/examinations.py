"""Examinations of a simulated scan with made-up verdicts, so that any outcome can be had."""

from dataclasses import replace
from functools import cache

import numpy as np

from octdr.anatomy import Layer
from octdr.bundle import Bundle
from octdr.pipeline import Pipeline, VisitExamination
from octdr.pipeline.visit import EyeExamination
from octdr.result import (
    Change,
    Crop,
    Eye,
    Finding,
    FindingCode,
    Grade,
    LayerResult,
    LesionOutline,
    MarkerProbabilities,
    ModelInfo,
    Outcome,
    Priority,
    Quality,
    QualityIssue,
    Result,
    ScanInfo,
    Subfields,
    ThicknessMap,
)
from octdr.scan import Scan
from octdr.simulation import simulate
from tests.dicoms import opt_dataset
from tests.scans import encode

MODEL = ModelInfo(version="9.8.7", sha256="ab" * 32, intended_use="For trying out reports.")
PROBLEM = QualityIssue(code="weak_signal", advice="The signal is weak. Refocus and scan again.")
NOTE = QualityIssue(code="cropped", advice="The B-scan was cut out of a screenshot.")
PROBABILITIES = {Outcome.NO_DR: 0.07, Outcome.DR: 0.93, Outcome.OTHER_ABNORMALITY: 0.66}
SUBFIELDS = Subfields(
    **{name: 301.0 + i for i, name in enumerate(Subfields.model_fields)} | {"outer_inferior": None}
)
CYST = np.array([[220.0, 200], [260, 200], [260, 230], [220, 230]])
CHANGE = Change(
    central_thickness_um=215,
    repeatability_um=19,
    within_repeatability=False,
    new_findings=[FindingCode.INTRARETINAL_FLUID],
)
truth = cache(simulate)


def examination(outcome=Outcome.DR, dicom=False, **tags):
    """The NFL has a DR probability of 0.02, rising to 0.9 in the RPE."""
    pixels, graded = truth().pixels, outcome is not Outcome.UNGRADABLE
    info = ScanInfo(width=pixels.shape[1], height=len(pixels), fovea_column=256, through_fovea=True)
    source = opt_dataset(pixels, **tags) if dicom else None
    if source:
        uids = {
            "study_uid": source.get("StudyInstanceUID"),
            "instance_uid": source.get("SOPInstanceUID"),
        }
        info = info.model_copy(update={"laterality": "R", "axial_um": 3.9, **uids})
    grade = Grade(label="dr_with_oedema", probabilities={"dr_with_oedema": 0.8, "other": 0.2})
    result = Result(
        id="request-1",
        outcome=outcome,
        refer=outcome is not Outcome.NO_DR if graded else None,
        dr_probability=PROBABILITIES.get(outcome),
        threshold=0.41,
        grade=grade if outcome is Outcome.DR else None,
        layers=[_layer(x, info.axial_um) if graded else LayerResult(name=x.name) for x in Layer],
        quality=Quality(score=0.9, problems=[] if graded else [PROBLEM], notes=[NOTE]),
        scan=info,
        model=MODEL,
    )
    return _showing(Scan(pixels, info, source=source), result)


@cache
def _examined():
    return Pipeline(Bundle.load()).examine(encode(truth().pixels))


def _showing(scan, result):
    """A real examination, whose cached views are replaced."""
    made = replace(_examined(), shown=replace(_examined().shown, scan=scan))
    vars(made).update(result=result, boundaries=truth().boundaries, lesions=[])
    return made


def _layer(layer, axial_um):
    rows, probability = (
        float(np.diff(truth().boundaries, axis=0)[layer].mean()),
        0.02 + 0.08 * layer,
    )
    return LayerResult(
        name=layer.name,
        dr_probability=probability,
        thickness_px=rows,
        thickness_um=rows * axial_um if axial_um else None,
        marker_probabilities=MarkerProbabilities(
            thickness=1 - probability, tortuosity=0.5, reflectivity=0.25, gibbs_energy=0.75
        ),
    )


def changed(examined, scan=None, **fields):
    """With these fields of the result, and those of `result.scan` in `scan`, replaced."""
    info = examined.result.scan.model_copy(update=scan or {})
    result = examined.result.model_copy(update={"scan": info, **fields})
    return _showing(replace(examined.scan, info=info), result)


def with_fluid(examined):
    """Referred at once for one cyst, outlined by `CYST`."""
    fluid = Finding(
        code=FindingCode.INTRARETINAL_FLUID,
        centre_involving=True,
        frames=[examined.result.scan.frame],
        area_px=1200,
        area_mm2=0.055,
    )
    hole = Finding(code=FindingCode.MACULAR_HOLE, centre_involving=None, frames=fluid.frames)
    made = changed(
        examined,
        priority=Priority.HIGH,
        reasons=[fluid.code, "layers"],
        findings=[fluid, hole],
        central_thickness_um=494,
        lesions=[LesionOutline(code=fluid.code, outline=(CYST + examined.scan.origin).tolist())],
    )
    vars(made).update(lesions=[(fluid.code, CYST)])
    return made


def visit(right=None, left=Outcome.NO_DR):
    """By default, the right eye has gained fluid since its earlier scan."""
    right = right or with_fluid(examination(dicom=True))
    study = right.scan.source.StudyInstanceUID
    left = changed(examination(left, dicom=True, StudyInstanceUID=study), scan={"laterality": "L"})
    prior = examination(Outcome.NO_DR, dicom=True, AcquisitionDateTime="20230506")
    eyes = [EyeExamination("R", [right], [prior]), EyeExamination("L", [left], [])]
    vars(eyes[0]).update(change=CHANGE)
    for eye in eyes:
        (scan,) = (each.result for each in eye.scans)
        verdict = {name: getattr(scan, name) for name in ("outcome", "refer", "priority")}
        result = Eye(laterality=eye.laterality, scans=[scan], change=eye.change, **verdict)
        vars(eye).update(result=result)
    return VisitExamination("visit-1", eyes, [NOTE])


def as_volume(examined):
    rows, columns = np.mgrid[-24:25, -24:25]
    depth = (320 - 90 * np.exp(-(rows**2 + columns**2) / 30)).tolist()
    parts = ["retina", *Layer.__members__]
    thickness = ThicknessMap(
        column_um=125,
        row_um=125,
        fovea=(24, 24),
        maps=dict.fromkeys(parts, depth),
        etdrs=dict.fromkeys(parts, SUBFIELDS),
        against_normal={"centre": "normal", "outer_superior": "thick"},
    )
    return changed(examined, scan={"frames": 49, "frame": 24}, thickness_map=thickness)


def in_screenshot(examined, left=300, top=40):
    """The same B-scan, as if it had been cut out of a larger image."""
    scan = examined.result.scan
    info = {
        "crop": Crop(left=left, top=top, width=scan.width, height=scan.height),
        "width": scan.width + left + 10,
        "height": scan.height + top + 10,
        "fovea_column": scan.fovea_column + left,
    }
    return changed(examined, scan=info)
