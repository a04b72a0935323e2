"""The one record of an examined eye, and its JSON view, in the uploaded image's pixels."""

from base64 import b64encode
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from pydantic import TypeAdapter

from octdr.anatomy import Boundary, Layer
from octdr.arrays import Floats, Pixels
from octdr.findings import FLUID, Outlines
from octdr.markers import Marker
from octdr.markers.morphology import tortuosity
from octdr.options import Include
from octdr.pipeline.analysis import FrameAnalysis, FrameSummary
from octdr.pipeline.judgement import Judgement, describe_finding
from octdr.pipeline.privacy import without_text
from octdr.pipeline.thickness_map import Maps, against_normal
from octdr.result import (
    Curve,
    Finding,
    FindingCode,
    FrameResult,
    LayerResult,
    LesionOutline,
    ModelInfo,
    Outcome,
    Priority,
    Quality,
    Result,
    ScanInfo,
    ThicknessMap,
    Tracing,
)
from octdr.scan import Scan
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.quality import Problem

OUTER = {Problem.TOO_LITTLE_MACULA, Problem.DISC_SCAN}
"""Not faults in a frame of a volume, most of whose frames lie away from the fovea."""
_LAYER_NAMES, _MARKER_NAMES = list(Layer.__members__), [marker.value for marker in Marker]
_LAYERS = TypeAdapter(list[LayerResult])


@dataclass(frozen=True)
class Preview:
    """A frame as it is shown while scrolling through a volume."""

    jpeg: bytes | None = field(repr=False)
    lesions: Outlines


@dataclass(frozen=True)
class Examination:
    id: str
    model: ModelInfo
    threshold: float
    include: frozenset[Include]
    frames: list[FrameSummary] = field(repr=False)
    """In the order stored."""
    shown: FrameAnalysis = field(repr=False)
    """The frame that was asked for, or else the one that best explains the verdict."""
    judgement: Judgement | None = field(repr=False)
    """None if the eye is ungradable."""
    findings: list[Finding]
    quality: Quality
    central_thickness_px: float | None
    central_thickness_um: float | None
    maps: Maps | None = field(repr=False)
    previews: dict[int, Preview] = field(repr=False)
    """With `include=frames`."""

    @property
    def scan(self) -> Scan:
        return self.shown.scan

    @property
    def outcome(self) -> Outcome:
        return self.judgement.verdict.outcome if self.judgement else Outcome.UNGRADABLE

    @property
    def priority(self) -> Priority | None:
        if not self.outcome.refer:
            return None
        urgent = any(
            finding.code is FindingCode.MACULAR_HOLE
            or (finding.code in FLUID and finding.centre_involving)
            for finding in self.findings
        )
        return Priority.HIGH if urgent else Priority.NORMAL

    @cached_property
    def picture(self) -> Pixels:
        """The shown B-scan, fit to be passed on: text burned in around the retina is gone."""
        return without_text(self.scan.pixels, self.shown.segmentation.boundaries)

    @cached_property
    def boundaries(self) -> Floats:
        """(13, columns of `picture`), in its rows; NaN where there is no retina."""
        return self.shown.segmentation.boundaries.rows_over(self.scan.pixels)

    @cached_property
    def lesions(self) -> Outlines:
        frame = self.scan.info.frame
        return self.shown.outlines([each.code for each in self.findings if frame in each.frames])

    @cached_property
    def result(self) -> Result:
        judgement, scan, include = self.judgement, self.scan, self.include
        verdict = judgement.verdict if judgement else None
        included: dict[str, Any] = {}
        if Include.LESIONS in include:
            included["lesions"] = _lesions(self.lesions, scan.info)
        if Include.BOUNDARIES in include:
            curves = _in_upload(self.shown.segmentation.boundaries, scan)
            included["boundaries"] = _by_boundary(curves.rows)
        if Include.MARKERS in include and judgement:
            included["markers"], included["marker_units"] = _markers(judgement)
        if Include.IMAGE in include:
            included["image"] = b64encode(cv2.imencode(".png", self.picture)[1].data).decode()
        mapped = self._thickness_map() if Include.THICKNESS_MAP in include else None
        return Result(
            id=self.id,
            outcome=self.outcome,
            refer=self.outcome.refer,
            priority=self.priority,
            reasons=verdict.reasons if verdict else [],
            findings=self.findings,
            central_thickness_px=self.central_thickness_px,
            central_thickness_um=self.central_thickness_um,
            dr_probability=verdict.dr_probability if verdict else None,
            threshold=self.threshold,
            grade=verdict.grade if verdict else None,
            layers=_layers(judgement) if judgement else [LayerResult(name=x) for x in _LAYER_NAMES],
            quality=self.quality,
            scan=scan.info,
            model=self.model,
            frames=[self._frame(f, bool(mapped)) for f in self.frames] if self.frames[1:] else None,
            thickness_map=mapped,
            **included,
        )

    def _thickness_map(self) -> ThicknessMap | None:
        maps, eye = self.maps, self.scan.info.laterality
        if maps is None or eye is None:
            return None
        named = dict(zip(_LAYER_NAMES, maps.layers_um, strict=True))
        named, grid = {"retina": maps.layers_um.sum(axis=0)} | named, maps.etdrs(eye)
        etdrs = {name: grid.means(values) for name, values in named.items()}
        fluid_mm3 = sum(
            (self.frames[frame].signs[finding.code].area_px or 0) * maps.voxel_mm3[frame]
            for finding in self.findings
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

    def _frame(self, frame: FrameSummary, mapped: bool) -> FrameResult:
        number, maps = frame.info.frame, self.maps
        codes = [finding.code for finding in self.findings if number in finding.frames]
        problem = next((issue.code for issue in frame.quality.problems), None)
        line, shown = None, self.previews.get(number)
        if maps and mapped:
            start, end = maps.grid.position(number, np.array([0, frame.info.width - 1]))
            line = maps.cell_of(start), maps.cell_of(end)
        return FrameResult(
            frame=number,
            findings=[describe_finding(code, [frame], maps) for code in codes],
            problem=None if frame.readable and problem in OUTER else problem,
            line=line,
            lesions=shown
            and _lesions([each for each in shown.lesions if each[0] in codes], frame.info),
            image=b64encode(shown.jpeg).decode() if shown and shown.jpeg else None,
        )


def as_tracing(scan: Scan, boundaries: Boundaries, lesions: Outlines) -> Tracing:
    curves = _in_upload(boundaries, scan)
    return Tracing.model_construct(
        boundaries=_by_boundary(curves.rows),
        confidence=_by_boundary(curves.confidence),
        lesions=_lesions(lesions, scan.info),
        scan=scan.info,
    )


def _in_upload(boundaries: Boundaries, scan: Scan) -> Boundaries:
    left, top = scan.origin
    curves = boundaries.at(np.arange(scan.info.width, dtype=float) - left)
    return replace(curves, rows=curves.rows + top)


def _by_boundary(values: Floats) -> dict[str, Curve]:
    return dict(zip(Boundary.__members__, _with_nulls(values, 2), strict=True))


def _layers(judgement: Judgement) -> list[LayerResult]:
    verdict, axial_um = judgement.verdict, judgement.frame.info.axial_um
    return _LAYERS.validate_python(
        {
            "name": name,
            "dr_probability": probability,
            "thickness_px": round(rows, 2),
            "thickness_um": axial_um and round(rows * axial_um, 1),
            "marker_probabilities": dict(zip(_MARKER_NAMES, by_marker, strict=True)),
        }
        for name, probability, rows, by_marker in zip(
            _LAYER_NAMES,
            verdict.layer_probabilities.round(4).tolist(),
            judgement.measurements.markers.thickness_px.tolist(),
            verdict.marker_probabilities.round(4).tolist(),
            strict=True,
        )
    )


def _markers(judgement: Judgement) -> tuple[dict[str, dict[str, list[float]]], dict[str, str]]:
    """The values and their units. Lengths are in the stated scale, never the classifier's."""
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


def _lesions(outlines: Outlines, info: ScanInfo) -> list[LesionOutline]:
    return [
        LesionOutline(code=code, outline=(curve + info.origin).round(1).tolist())
        for code, curve in outlines
    ]


def _with_nulls(rows: Floats, decimals: int) -> list[Curve]:
    cells = rows.astype(float).round(decimals).astype(object)
    cells[np.isnan(rows)] = None
    return list(cells.tolist())
