"""An examination as the result that JSON carries, in the uploaded image's pixels."""

from base64 import b64encode
from dataclasses import replace

import cv2
import numpy as np

from octdr.anatomy import Boundary, Layer
from octdr.arrays import Floats
from octdr.findings import FLUID, Outlines
from octdr.markers import Marker
from octdr.markers.morphology import tortuosity
from octdr.options import Include
from octdr.pipeline.analysis import FrameAnalysis
from octdr.pipeline.etdrs import against_normal
from octdr.pipeline.examination import Examination
from octdr.pipeline.judgement import Judgement, describe_finding
from octdr.pipeline.privacy import without_text
from octdr.pipeline.volume import FrameSummary
from octdr.result import (
    Curve,
    FrameResult,
    LayerResult,
    LesionOutline,
    MarkerProbabilities,
    Outcome,
    Result,
    ScanInfo,
    ThicknessMap,
    Tracing,
)
from octdr.scan import Scan
from octdr.segmentation.boundaries import Boundaries

PREVIEW_SIDE = 512
PREVIEW_QUALITY = 70


def as_result(examination: Examination) -> Result:
    judgement, scan, include = examination.judgement, examination.scan, examination.include
    verdict = judgement.verdict if judgement else None
    markers, units = (
        _markers(judgement) if judgement and Include.MARKERS in include else (None, None)
    )
    mapped = _thickness_map(examination) if Include.THICKNESS_MAP in include else None
    frames = examination.frames
    return Result(
        id=examination.id,
        outcome=examination.outcome,
        refer=verdict.outcome is not Outcome.NO_DR if verdict else None,
        priority=examination.priority,
        reasons=verdict.reasons if verdict else [],
        findings=examination.findings,
        central_thickness_px=examination.central_thickness_px,
        central_thickness_um=examination.central_thickness_um,
        dr_probability=verdict.dr_probability if verdict else None,
        threshold=examination.threshold,
        grade=verdict.grade if verdict else None,
        layers=_layers(judgement) if judgement else [LayerResult(name=x.name) for x in Layer],
        quality=examination.quality,
        scan=scan.info,
        model=examination.model,
        frames=[_frame(f, examination, bool(mapped)) for f in frames] if frames[1:] else None,
        lesions=_lesions(examination.lesions, scan.info) if Include.LESIONS in include else None,
        boundaries=_by_boundary(_in_upload(examination.shown.segmentation.boundaries, scan).rows)
        if Include.BOUNDARIES in include
        else None,
        markers=markers,
        marker_units=units,
        thickness_map=mapped,
        image=_base64(cv2.imencode(".png", examination.picture)[1].tobytes())
        if Include.IMAGE in include
        else None,
    )


def as_tracing(scan: Scan, boundaries: Boundaries, lesions: Outlines) -> Tracing:
    curves = _in_upload(boundaries, scan)
    return Tracing.model_construct(
        boundaries=_by_boundary(curves.rows),
        confidence=_by_boundary(curves.confidence),
        lesions=_lesions(lesions, scan.info),
        scan=scan.info,
    )


def preview(analysis: FrameAnalysis) -> bytes:
    pixels = without_text(analysis.scan.pixels, analysis.segmentation.boundaries)
    size = [min(side, PREVIEW_SIDE) for side in pixels.shape[::-1]]
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, PREVIEW_QUALITY])[1].tobytes()


def _in_upload(boundaries: Boundaries, scan: Scan) -> Boundaries:
    left, top = scan.origin
    curves = boundaries.at(np.arange(scan.info.width, dtype=float) - left)
    return replace(curves, rows=curves.rows + top)


def _by_boundary(values: Floats) -> dict[str, Curve]:
    return dict(zip(Boundary.__members__, _with_nulls(values, 2), strict=True))


def _layers(judgement: Judgement) -> list[LayerResult]:
    verdict = judgement.verdict
    return [
        LayerResult(
            name=layer.name,
            dr_probability=probability,
            thickness_px=round(rows, 2),
            thickness_um=_micrometres(rows, judgement.frame.info),
            marker_probabilities=MarkerProbabilities(**dict(zip(Marker, by_marker, strict=True))),
        )
        for layer, probability, rows, by_marker in zip(
            Layer,
            verdict.layer_probabilities.round(4).tolist(),
            judgement.measurements.markers.thickness_px.tolist(),
            verdict.marker_probabilities.round(4).tolist(),
            strict=True,
        )
    ]


def _markers(judgement: Judgement) -> tuple[dict[str, dict[str, list[float]]], dict[str, str]]:
    """The classifier's scale is a guess from the anatomy, so lengths are given in another."""
    macula, markers = judgement.measurements.macula, judgement.measurements.markers
    axial_um, lateral_um = judgement.frame.info.axial_um, judgement.frame.info.lateral_um
    across, down = (lateral_um / 1000, axial_um / 1000) if axial_um and lateral_um else (1, 1)
    values = {marker: getattr(markers, marker) for marker in Marker} | {
        Marker.THICKNESS: markers.thickness / macula.ruler_axial_um * (axial_um or 1),
        Marker.TORTUOSITY: tortuosity(
            macula, across / macula.estimated_lateral_um, down / macula.ruler_axial_um
        ),
    }
    units = {
        Marker.THICKNESS.value: "um" if axial_um else "px",
        Marker.TORTUOSITY.value: "1/mm" if axial_um and lateral_um else "1/px",
    }
    return {x.name: {m.value: values[m][x].tolist() for m in Marker} for x in Layer}, units


def _thickness_map(examination: Examination) -> ThicknessMap | None:
    maps, eye = examination.maps, examination.scan.info.laterality
    if maps is None or eye is None:
        return None
    named = dict(zip(Layer.__members__, maps.layers_um, strict=True))
    named, grid = {"retina": maps.layers_um.sum(axis=0)} | named, maps.etdrs(eye)
    etdrs = {name: grid.means(values) for name, values in named.items()}
    fluid_mm3 = sum(
        (examination.frames[frame].signs[finding.code].area_px or 0) * maps.voxel_mm3[frame]
        for finding in examination.findings
        if finding.code in FLUID
        for frame in finding.frames
    )
    return ThicknessMap.model_construct(
        column_um=maps.grid.cell_um,
        row_um=maps.grid.cell_um,
        fovea=maps.cell_of(maps.pit_um),
        maps={name: _with_nulls(values, 1) for name, values in named.items()},
        etdrs=etdrs,
        against_normal={name: against_normal(name, um) for name, um in etdrs["retina"]},
        macular_volume_mm3=grid.volume_mm3(etdrs["retina"]),
        fluid_volume_mm3=round(float(fluid_mm3), 4),
    )


def _frame(frame: FrameSummary, examination: Examination, mapped: bool) -> FrameResult:
    number, maps = frame.info.frame, examination.maps
    codes = [finding.code for finding in examination.findings if number in finding.frames]
    line, shown = None, examination.previews.get(number)
    if maps and mapped:
        start, end = maps.grid.position(number, np.array([0, frame.info.width - 1]))
        line = maps.cell_of(start), maps.cell_of(end)
    return FrameResult(
        frame=number,
        findings=[describe_finding(code, [frame], maps) for code in codes],
        problem=frame.problem,
        line=line,
        lesions=shown
        and _lesions([each for each in shown.lesions if each[0] in codes], frame.info),
        image=_base64(shown.jpeg) if shown and shown.jpeg else None,
    )


def _lesions(outlines: Outlines, info: ScanInfo) -> list[LesionOutline]:
    return [
        LesionOutline(code=code, outline=(curve + info.origin).round(1).tolist())
        for code, curve in outlines
    ]


def _micrometres(rows: float | None, info: ScanInfo) -> float | None:
    return round(rows * info.axial_um, 1) if rows is not None and info.axial_um else None


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


def _with_nulls(rows: Floats, decimals: int) -> list[Curve]:
    cells = rows.astype(float).round(decimals).astype(object)
    cells[np.isnan(rows)] = None
    return list(cells.tolist())
