"""Made-up answers for the API docs, built from the real types so that they stay valid."""

from octdr.anatomy import Boundary, Layer
from octdr.result import (
    Finding,
    FindingCode,
    Grade,
    LayerResult,
    MarkerProbabilities,
    ModelInfo,
    Outcome,
    Priority,
    Quality,
    QualityIssue,
    Record,
    Result,
    ScanInfo,
    Tracing,
)

_MARKERS = MarkerProbabilities(thickness=0.6, tortuosity=0.5, reflectivity=0.8, gibbs_energy=0.7)

DR = Result(
    id="visit-1042",
    outcome=Outcome.DR,
    refer=True,
    priority=Priority.NORMAL,
    reasons=[FindingCode.HYPERREFLECTIVE_FOCI, "layers"],
    findings=[
        Finding(
            code=FindingCode.HYPERREFLECTIVE_FOCI, centre_involving=False, frames=[0], area_px=610
        )
    ],
    central_thickness_px=71.3,
    dr_probability=0.93,
    threshold=0.41,
    grade=Grade(
        label="dr_without_oedema", probabilities={"dr_without_oedema": 0.8, "dr_with_oedema": 0.2}
    ),
    layers=[
        LayerResult(
            name=layer.name, dr_probability=0.71, thickness_px=7.4, marker_probabilities=_MARKERS
        )
        for layer in Layer
    ],
    quality=Quality(score=0.97, problems=[]),
    scan=ScanInfo(width=1024, height=496, fovea_column=508, through_fovea=True, laterality="R"),
    model=ModelInfo(version="example", sha256="0" * 64, intended_use="See /model."),
)

UNGRADABLE = Result(
    id="visit-1043",
    outcome=Outcome.UNGRADABLE,
    refer=None,
    dr_probability=None,
    threshold=DR.threshold,
    grade=None,
    layers=[LayerResult(name=layer.name) for layer in Layer],
    quality=Quality(
        score=0, problems=[QualityIssue(code="not_a_bscan", advice="Retake the scan.")]
    ),
    scan=ScanInfo(width=1024, height=496),
    model=DR.model,
)

TRACING = Tracing(
    boundaries={name.name: [None, 180.5 + 6 * name, 180.75 + 6 * name] for name in Boundary},
    confidence={name.name: [None, 0.92, 0.95] for name in Boundary},
    scan=ScanInfo(width=3, height=496),
)

BY_ROUTE: dict[str, dict[str, Record]] = {
    "/diagnose": {"dr": DR, "ungradable": UNGRADABLE},
    "/segment": {"three columns": TRACING},
}
